"""germinate --pull: fast-forward the listed repos where that is safe."""

from __future__ import annotations

import os
from collections.abc import Sequence

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.branch_updates import BranchUpdates
from hyphae.git.history.rewrite import Relation
from hyphae.git.repo import Repo
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.records import Record
from hyphae.results.sync import RepoOutcome, RepoOutcomes
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import shell_word
from hyphae.travel.fetch import fetch_news
from hyphae.travel.sync import obstacles
from hyphae.travel.sync.outcomes import RepoStatus, StoppedError, finished, stopped
from hyphae.travel.sync.transfer import Transfer
from hyphae.travel.sync.upstream import Upstream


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
    answers = dict(zip(repos, in_parallel(lambda repo: _fast_forward(store, repo), repos), strict=True))
    results = []
    for path, repo in found.items():
        answer = answers[repo] if isinstance(repo, Repo) else repo
        if isinstance(answer, HyphaeError):
            answer = stopped(home_as_tilde(repo.root) if isinstance(repo, Repo) else path, answer, store.cwd)
        answer["path"] = path  # as the menu gave it
        results.append(answer)
    return {"status": "repos_synced", "results": results}


def _find(store: Store, locator: Locator, path: str, entry: Record | None) -> Repo | HyphaeError:
    """This machine's clone of a repo of the menu, or why there is none to pull."""
    local = os.path.realpath(expand(path.replace("\0", ""), store.cwd))
    at_path = next((repo for repo in locator.listed if repo.root == local), None)
    if repo := (entry and locator.among_listed(entry)) or at_path:
        return repo
    unlisted = locator.anywhere(entry) if entry else None
    if unlisted or os.path.isdir(local):
        folder = shell_word(home_as_tilde(unlisted.root if unlisted else local))
        return StoppedError(
            RepoStatus.NOT_LISTED, f"This machine has not listed it. Run: git hyphae repos add {folder}"
        )
    return NotFoundError("It is not on this machine.")


def _fast_forward(store: Store, repo: Repo) -> RepoOutcome:
    """Bring the checked-out branch to its upstream's tip, also after a rewrite, if it has no commit of its own."""
    path, transfer = home_as_tilde(repo.root), Transfer(repo, store.caller.terminal)
    with transfer.lock:
        upstream = Upstream(Store(repo, repo), transfer)
        upstream.require_no_lost_commits()
        relation, place = upstream.standing.relation, f"{upstream.branch} of {path}"
        if relation in (Relation.SAME, Relation.AHEAD):
            upstream.mark_taken_in()
            return finished(path, RepoStatus.UP_TO_DATE, f"Nothing is new for {place}.")
        if relation not in (Relation.BEHIND, Relation.REWRITTEN):
            raise StoppedError(RepoStatus.DIVERGED, "It has commits that its upstream lacks. Run: git hyphae sync")
        obstacles.require_no_conflicts(repo)
        obstacles.require_ignored_files_safe(repo, upstream.tip)
        if upstream.was_rewritten:
            message = f"The branch {place} {upstream.follow_rewrite()}."
        elif (merged := BranchUpdates(repo).fast_forward(upstream.tip)).ok:
            message = f"Fast-forwarded {place} to {upstream.tip[:7]}."
        else:
            raise obstacles.blocked(repo, upstream.tip, merged.reason)
        upstream.mark_taken_in()
    return finished(path, RepoStatus.PULLED, message)
