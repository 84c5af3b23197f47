"""What someone who saves a thread may not know about it."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.git import objects
from hyphae.git.history.branches import default_branch
from hyphae.git.repo import HEADS
from hyphae.records.thread_version import Version, save_id
from hyphae.store.after_save import merging_command
from hyphae.store.layout import STORE
from hyphae.text.lines import command
from hyphae.threads.catalog import Catalog, holding_branch
from hyphae.threads.writing import last_save_time

MOST_BRANCHES = 20


def cautions(catalog: Catalog, name: str, start: Version | None, replaced: Collection[str]) -> list[str]:
    """For a save that is about to be written. `start` is the version that it was made from."""
    store, versions = catalog.store, catalog.named(name)
    log, said = command("git hyphae log", name), []
    if last_save_time(store, name) > max((version.time for version in versions), default=0):
        said.append(f"The save of '{name}' before this one was gone. To see it: {log}")
    if not (start and start.is_open):
        return said
    newest = versions[0]
    if not newest.is_open:
        said.append(f"'{name}' was closed. This save opens it again, from the older copy on this branch.")
    elif newest.stamp != start.stamp and (branch := holding_branch(store, newest)):
        can_merge = store.is_home or branch == store.repo.branch()
        merging = f"Run: {merging_command(store)}" if can_merge else "A merge keeps both."
        said.append(f"This save lacks a newer version of '{name}', from {newest.machine} on {branch}. {merging}")
    if replaced and (owner := catalog.ownership.other_owner(start)):
        said.append(f"This replaced {', '.join(replaced)} in the thread of {owner}. To see the earlier text: {log}")
    return said


def way_back(catalog: Catalog, name: str, start: Version) -> str:
    """The command that undoes a save which is about to be written."""
    is_latest = start.time >= max(catalog.named(name)[0].time, last_save_time(catalog.store, name))
    return restore_command(name, start.time) if is_latest else command("git hyphae log -p", name)


def restore_command(name: str, time: int) -> str:
    return command(f"git hyphae restore --id {save_id(time)}", name)


def blocked_switch(catalog: Catalog, name: str) -> str:
    """A warning, for the save that turns a committed capsule into a changed file which another branch lacks."""
    store, repo = catalog.store, catalog.store.repo
    if not store.commits_on_branch or repo.config.flag("hyphae.commitonsave"):
        return ""
    here = next((version for version in catalog.writable(name) if version.folder and not version.closed_at), None)
    others = [ref[len(HEADS) :] for ref, tip in repo.refs().items() if ref.startswith(HEADS) and tip != repo.head]
    if not (here and others and repo.head):
        return ""
    others = sorted(others, key=default_branch(repo).__ne__)[:MOST_BRANCHES]
    tips = [repo.head, *(repo.refs()[HEADS + branch] for branch in others)]
    committed, *blobs = (blob for blob, _, _ in objects.describe(repo, [f"{tip}:{STORE}/{here.file}" for tip in tips]))
    differing = [branch for branch, blob in zip(others, blobs, strict=True) if blob != committed]
    if not differing or committed != objects.object_id(repo, catalog.content(here)):
        return ""
    return (
        f"Git will refuse to switch to {differing[0]} until this save is pushed or committed. To avoid that, "
        "run git config hyphae.commitOnSave true, or keep threads off your branches with: git hyphae init --side"
    )
