"""Fill in what hyphae records about a save: when, by whom, and to which project and branch the thread belongs."""

from __future__ import annotations

from hyphae.git.repo import HEADS, Repo
from hyphae.records import Record
from hyphae.records.thread_version import Version
from hyphae.store.project_identity import REMOTE_SEPARATOR
from hyphae.store.sessions import session_id
from hyphae.text.lines import command
from hyphae.threads.catalog import Catalog
from hyphae.threads.shipping import Shipping


def stamp_save(catalog: Catalog, capsule: Record, timestamp: str) -> None:
    identity = catalog.store.identity
    capsule["created_at"] = capsule.get("created_at") or capsule.get("timestamp") or timestamp
    if identity.is_other_author(earlier := capsule.get("author", "")):
        known = [*capsule.get("co_authors", "").splitlines(), earlier, identity.author]
        capsule["co_authors"] = "\n".join(dict.fromkeys(known))
    capsule.update(timestamp=timestamp, machine=identity.machine, author=identity.author)
    capsule["session_id"] = session_id(catalog.store)


def stamp_place(catalog: Catalog, capsule: Record, start: Version | None, *, here: bool, is_note: bool) -> None:
    """A new or reopened thread belongs `here`. A save that `is_note` only adds lines, and never moves a thread."""
    move = here or not (start and start.is_open)
    store, repo = catalog.store, catalog.store.here
    if not repo:
        return
    project = catalog.ownership.project
    if start and not move and not catalog.ownership.is_in_project(start):
        return
    project.remember()
    capsule.update(project=project.cached_id(store.cache), project_name=project.name)
    if store.is_home:
        urls = [*project.remotes, *([] if move else capsule.get("project_remotes", "").split(REMOTE_SEPARATOR))]
        capsule["project_remotes"] = REMOTE_SEPARATOR.join(list(dict.fromkeys(filter(None, urls)))[:5])
    if move:
        capsule["project_folder"] = catalog.ownership.package()
    branch = capsule.get("branch", "")
    if move or not start or branch in ("", repo.branch()) or not _keeps_branch(catalog, repo, start, is_note):
        capsule.update(branch=repo.branch(), commit=repo.head)
    elif repo.branch() and not is_note:
        moving = command("git hyphae sporulate --here", capsule["thread_name"])
        store.report.notify(f"The thread stays with its branch {branch}. To move it here: {moving}", routine=True)


def _keeps_branch(catalog: Catalog, repo: Repo, start: Version, is_note: bool) -> bool:
    """A thread keeps its branch while that exists, unless its work has gone on in a branch that was cut from it.

    A branch that has a thread of its own is other work, such as the next pull request of a stack.
    """
    shipping, branch = Shipping(catalog.store, catalog.ownership), start.branch
    is_from_elsewhere = catalog.store.identity.is_elsewhere(start.machine, start.author)
    if not shipping.exists(branch, start.written_at if is_from_elsewhere else 0):
        return False
    if is_note or not repo.branch() or repo.branch() in shipping.defaults:
        return True
    if branch in shipping.defaults:
        return False
    on_this_branch = (version for version in catalog.open_threads() if version.branch == repo.branch())
    if any(version.key != start.key and catalog.ownership.is_in_project(version) for version in on_this_branch):
        return True
    tip = repo.refs().get(HEADS + branch) or next(iter(shipping.tips_of(branch).values()), "")
    is_stacked = tip and repo.is_ancestor(tip, repo.head)
    return not is_stacked or any(repo.is_ancestor(tip, base.commit) for base in shipping.bases)
