"""germinate --pull: fast-forward the listed repos where that is safe."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.objects import diff_commits
from hyphae.git.repo import Repo
from hyphae.git.status import Status
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.store.store import Store
from hyphae.system.parallel import in_parallel
from hyphae.system.paths import expand, home_as_tilde
from hyphae.travel.fetch import fetch_news
from hyphae.travel.replant import spare_ignored
from hyphae.travel.sync.transfer import StoppedError, Transfer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hyphae.records import Record
    from hyphae.results.sync import RepoOutcome, RepoOutcomes

STATUS_SECONDS = 30


def pull_repos(store: Store, paths: Sequence[str] = (), *, fetch: bool = True) -> RepoOutcomes:
    """`paths` are as the menu gave them, or as they are on this machine; with none, all repos of the menu."""
    if fetch and not paths:
        fetch_news(store)
    fruits, locator = Fruits(store), Locator(store)
    fruit = fruits.for_menu()
    entries = {entry["path"]: entry for entry in (fruit.read()["repos"] if fruit else [])}
    wanted = list(dict.fromkeys(paths or entries or [home_as_tilde(repo.root) for repo in locator.listed]))
    found = {path: _find(store, locator, path, entries.get(path)) for path in wanted}
    repos = list({repo.root: repo for repo in found.values() if isinstance(repo, Repo)}.values())
    pulled = dict(zip(repos, in_parallel(lambda repo: _fast_forward(repo, store.caller.terminal), repos), strict=True))
    results = [outcome(path, pulled[repo] if isinstance(repo, Repo) else repo) for path, repo in found.items()]
    return {"status": "repos_synced", "results": results}


def outcome(path: str, answer: tuple[str, str] | HyphaeError) -> RepoOutcome:
    if isinstance(answer, HyphaeError):
        status = "missing" if isinstance(answer, NotFoundError) else answer.status
        return {"path": path, "status": status, "message": _sentence(str(answer))}
    return {"path": path, "status": answer[0], "message": answer[1]}


def _sentence(text: str) -> str:
    return f"{text[0].upper()}{text[1:]}." if text.startswith(("it ", "the ", "no ")) else text


def require_settled(repo: Repo) -> None:
    """This also finds a stalled repo before a command starts there that must not be cut short."""
    try:
        conflicted = Status(repo, timeout=STATUS_SECONDS).conflicted
    except HyphaeError as error:
        raise StoppedError("error", f"{error} Try it there.") from None
    if conflicted:
        raise StoppedError("in_progress", "It has conflicts that are not settled. See git status there.")


def refuse_to_overwrite_ignored(repo: Repo, tip: str) -> None:
    try:
        spare_ignored(repo, tip)
    except HyphaeError as error:
        raise StoppedError("blocked", str(error)) from None


def blocked(repo: Repo, tip: str, reason: str) -> StoppedError:
    """Why git would not pull `tip`. Its own first line does not name the files."""
    base = repo.run("merge-base", repo.head, tip).text if repo.head else ""
    dirty = Status(repo, timeout=None).dirty
    files = sorted(set(dirty) & set(diff_commits(repo, base, tip)))
    cause = f"Your changes to {', '.join(files[:10])} are in the way" if files else f"Could not pull: {reason}"
    advice = "Commit or stash your changes, then try again." if dirty else "Run git pull there to see more."
    return StoppedError("blocked", f"{cause.rstrip('.')}. {advice}")


def _find(store: Store, locator: Locator, path: str, entry: Record | None) -> Repo | HyphaeError:
    local = os.path.realpath(expand(path.replace("\0", ""), store.cwd))
    at_path = next((repo for repo in locator.listed if repo.root == local), None)
    if repo := (entry and locator.among_listed(entry)) or at_path:
        return repo
    if (entry and locator.anywhere(entry)) or os.path.isdir(local):
        return StoppedError("not_listed", "This machine has not listed it. Run: git hyphae repos add PATH")
    return NotFoundError("It is not on this machine.")


def _fast_forward(repo: Repo, terminal: bool) -> tuple[str, str]:
    transfer, place = Transfer(repo, terminal), f"{repo.branch()} of {home_as_tilde(repo.root)}"
    with transfer.lock:
        tip = transfer.fetch_upstream()
        if not tip or (repo.head and repo.is_ancestor(tip, repo.head)):
            return "up_to_date", f"Nothing is new for {place}."
        if repo.head and not repo.is_ancestor(repo.head, tip):
            raise StoppedError("diverged", "It has commits that its upstream lacks. Run: git hyphae sync")
        require_settled(repo)
        refuse_to_overwrite_ignored(repo, tip)
        merged = repo.run("merge", "--ff-only", "--no-autostash", "--quiet", tip, hooks=True)
        if not merged.ok:
            raise blocked(repo, tip, merged.reason)
    repo.moved()
    return "pulled", f"Fast-forwarded {place} to {tip[:7]}."
