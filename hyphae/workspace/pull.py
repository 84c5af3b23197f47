"""germinate --pull: fast-forward the listed repos where that is safe."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.store.identity import expand, shorten
from hyphae.store.store import Store
from hyphae.workspace.arrival import fetch_news
from hyphae.workspace.fruits import Fruits
from hyphae.workspace.locate import Locator
from hyphae.workspace.parallel import in_parallel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hyphae.records import Record
    from hyphae.results import RepoOutcome, RepoOutcomes

TRANSFER_SECONDS = 120


class StoppedError(HyphaeError):
    """A repo is left as it is. `status` says why in one word."""

    def __init__(self, status: str, message: str) -> None:
        super().__init__(message)
        self.status = status


def pull_repos(store: Store, paths: Sequence[str] = (), *, fetch: bool = True) -> RepoOutcomes:
    """`paths` are as the menu gave them, or as they are on this machine; with none, all repos of the menu."""
    if fetch and not paths:
        fetch_news(store)
    fruits, locator = Fruits(store), Locator(store)
    fruit = next(iter(fruits.from_elsewhere()), None) or fruits.own()
    entries = {entry["path"]: entry for entry in (fruit.read()["repos"] if fruit else [])}
    wanted = list(dict.fromkeys(paths or entries or [shorten(repo.root) for repo in locator.listed]))
    found = {path: _find(store, locator, path, entries.get(path)) for path in wanted}
    repos = list({repo.root: repo for repo in found.values() if isinstance(repo, Repo)}.values())
    pulled = dict(zip(repos, in_parallel(lambda repo: _fast_forward(repo, store.terminal), repos), strict=True))
    results = [outcome(path, pulled[repo] if isinstance(repo, Repo) else repo) for path, repo in found.items()]
    return {"status": "repos_synced", "results": results}


def outcome(path: str, answer: tuple[str, str] | HyphaeError) -> RepoOutcome:
    if isinstance(answer, HyphaeError):
        status = "missing" if isinstance(answer, NotFoundError) else answer.status
        return {"path": path, "status": status, "message": str(answer)}
    return {"path": path, "status": answer[0], "message": answer[1]}


def fetch_upstream(repo: Repo, terminal: bool) -> str:
    """Fetch the checked-out branch's upstream and return its tip. Raises StoppedError where that cannot be done."""
    branch = require_upstream(repo)
    remote, ref = remotes.upstream(repo, branch)
    fetched = remotes.fetch(repo, remote, terminal=terminal, timeout=TRANSFER_SECONDS)
    if not fetched.ok:
        raise StoppedError("offline", f"Could not fetch from {remote}: {fetched.reason}.")
    if not (tip := repo.refs().get(remotes.tracking_ref(repo, remote, ref))):
        raise StoppedError(
            "no_upstream", f"The upstream of {branch} is not fetched or is gone. Run: git push -u {remote} HEAD"
        )
    return tip


def require_upstream(repo: Repo) -> str:
    if operation := repo.operation():
        raise StoppedError("in_progress", f"A {operation} is in progress. Finish or abort it first.")
    if not (branch := repo.branch()):
        raise StoppedError("detached", "HEAD is detached. Switch to a branch first.")
    remote, ref = remotes.upstream(repo, branch)
    if not ref or remote == ".":
        raise StoppedError(
            "no_upstream", f"{branch} has no upstream. Run: git push -u {remotes.state_remote(repo) or 'origin'} HEAD"
        )
    return branch


def _find(store: Store, locator: Locator, path: str, entry: Record | None) -> Repo | HyphaeError:
    local = os.path.realpath(expand(path.replace("\0", ""), store.cwd))
    at_path = next((repo for repo in locator.listed if repo.root == local), None)
    if repo := (entry and locator.among_listed(entry)) or at_path:
        return repo
    if (entry and locator.anywhere(entry)) or os.path.isdir(local):
        return StoppedError("not_listed", "This machine has not listed it. Run: git hyphae repos add PATH")
    return NotFoundError("It is not on this machine.")


def _fast_forward(repo: Repo, terminal: bool) -> tuple[str, str]:
    tip = fetch_upstream(repo, terminal)
    if repo.head and repo.is_ancestor(tip, repo.head):
        return "up_to_date", "Already up to date."
    if repo.head and not repo.is_ancestor(repo.head, tip):
        raise StoppedError("diverged", "It has commits that its upstream lacks. Run: git hyphae sync")
    merged = repo.run("merge", "--ff-only", "--no-autostash", "--quiet", tip, hooks=True)
    if not merged.ok:
        raise StoppedError("blocked", f"{merged.reason}.")
    repo.moved()
    return "pulled", f"Fast-forwarded to {tip[:7]}."
