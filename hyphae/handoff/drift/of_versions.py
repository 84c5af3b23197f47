"""The part of drift that is about the thread's own file: where the version shown is, and what other copies add."""

from __future__ import annotations

from hyphae.git.history.branches import work_trees_by_branch
from hyphae.git.history.drift import has_held
from hyphae.git.objects import object_id
from hyphae.git.remotes import state_remote, tracking_ref
from hyphae.git.repo import HEADS, Repo
from hyphae.records import Record
from hyphae.records.fields import TEXT_FIELDS
from hyphae.records.thread_version import Version
from hyphae.results.threads import Drift
from hyphae.store.after_save import merging_command
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.layout import STORE
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command
from hyphae.threads.catalog import Catalog, holding_branch
from hyphae.threads.shipped.shipping import Shipping

MOST_COMPARED = 20
# A commit that holds a version is younger than it, give or take the machines' clocks.
CLOCK_SLACK_SECONDS = 2 * 86400


def add_where_to_go(catalog: Catalog, shipping: Shipping, shown: Version, drift: Drift) -> None:
    """Say what to type to stand where the thread does."""
    store, repo, notes = catalog.store, catalog.store.here, drift["notes"]
    holder = holding_branch(store, shown)
    if holder and (store.is_home or holder == store.repo.branch()):
        pull = merging_command(store) if store.is_home else "git pull"
        notes.append(f"This version is fetched but not merged. Before you save, run: {pull}")
    if not (repo and drift["branch_changed"]):
        return
    branch = shown.branch
    if folder := work_trees_by_branch(repo).get(branch):
        notes.append(f"Its branch {branch} is checked out in {home_as_tilde(folder)}.")
    elif store.commits_on_branch and shown.folder != catalog.here and shipping.tips_of(branch):
        drift["switch_to"] = branch
        notes.append(f"It was saved on branch {branch}. To work on it: {_switch_command(repo, branch, shipping)}")
    else:
        notes.append(f"It was saved on branch {branch}; {repo.branch() or 'no branch'} is checked out here.")


def _switch_command(repo: Repo, branch: str, shipping: Shipping) -> str:
    """Hyphae's own fetch moves no remote-tracking ref, so git may not know the branch yet."""
    tips, switch = shipping.tips_of(branch), command("git switch", branch)
    if local := tips.get(HEADS + branch):
        is_behind = any(tip != local and repo.is_ancestor(local, tip) for tip in tips.values())
        return command("git hyphae arrive", branch) if is_behind else switch
    if not (tracking := tracking_ref(repo, state_remote(repo), HEADS + branch)):  # a single-branch clone
        return command("git hyphae arrive", branch)
    if branch.startswith("-"):  # git makes no local branch of such a name
        switch = command("git switch --detach", tracking)
    return switch if tips.items() <= repo.refs().items() else f"git fetch && {switch}"


def add_other_versions(catalog: Catalog, shown: Version, capsule: Record, drift: Drift) -> None:
    """Name the places whose copy of the thread has lines that the version shown never had."""
    store = catalog.store
    words, compared = _lines(capsule), {shown.stamp}
    for other in catalog.named(shown.name)[:MOST_COMPARED]:
        # A back-up only repeats what some work tree or branch has, or had.
        is_stale = other.closed_at or other.folder == catalog.backup or not catalog.is_in_present_run(other)
        if other.stamp in compared or is_stale or shown.is_based_on(other):
            continue
        compared.add(other.stamp)
        if _lines(catalog.read(other)) - words and not _was_committed_before(catalog, other, shown):
            place = holding_branch(store, other) or (store.repo.branch() if other.folder == catalog.here else "")
            drift["other_versions"].append(place or store.display(other.folder))
    if places := drift["other_versions"]:
        is_fetched = store.repo.branch() in places and shown.folder == catalog.here
        advice = f" To merge what was fetched: {merging_command(store)}" if is_fetched else ""
        verb = "has" if len(places) == 1 else "have"
        drift["notes"].append(f"{', '.join(places)} {verb} notes on this thread that this version lacks.{advice}")


def _was_committed_before(catalog: Catalog, older: Version, newer: Version) -> bool:
    """Whether git's history shows that `newer` was written from `older`."""
    repo = catalog.store.repo
    tip = refs_as_fetched(repo).get(newer.refs[0], repo.head) if newer.refs else repo.head
    since = max(older.written_at // 1_000_000 - CLOCK_SLACK_SECONDS, 0)
    blob = older.blob or object_id(repo, catalog.content(older))
    return bool(tip) and has_held(repo, [tip], blob, STORE, since)


def _lines(capsule: Record) -> set[str]:
    return {line.strip() for field in TEXT_FIELDS for line in capsule.get(field, "").split("\n")} - {""}
