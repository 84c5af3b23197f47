"""Waiting work in words, for the pull's announcement, session start, `status` and the menu."""

from __future__ import annotations

from hyphae.machine.fruit_info import FruitInfo
from hyphae.records.thread_version import Version
from hyphae.store.report import PREFIX
from hyphae.store.store import Store
from hyphae.text.lines import counted, one_line
from hyphae.text.times import age, now
from hyphae.travel.waiting.work import Waiting

TASK_LENGTH = 70
MOST_WARNINGS = 3


def headline(count: int) -> str:
    """Other tools match this line, so it never changes."""
    return f"{PREFIX} {count} thread(s) from another machine ready to germinate"


def work_headline(items: list[Waiting]) -> str:
    """For work that has no thread."""
    return f"{PREFIX} Work from another machine is waiting on {counted(len(items), 'branch', 'branches')}"


def thread_line(store: Store, version: Version, item: Waiting | None = None) -> str:
    """`item` adds the branch, when that is not the one checked out, and the code that comes with the thread."""
    facts = _origin(store, version.machine, version.author, version.written_at)
    if item:
        facts += [f"in {item.project}"] if item.project else []
        facts += [f"branch {item.branch}"] if item.branch and not (item.is_checked_out or item.project) else []
        facts += [_parcel(item)] if item.code else []
    return f"{one_line(version.name, 100)} ({_joined(facts)}): {one_line(version.task, TASK_LENGTH)}"


def branch_line(store: Store, item: Waiting) -> str:
    """For work that has no thread."""
    facts = _origin(store, item.machine, item.author, item.time)
    facts += [f"in {item.project}"] if item.project else []
    facts += [f"{len(item.new_commits)} pushed"] if len(item.new_commits) > 1 else []
    facts += [_parcel(item)] if item.code else []
    facts += ["draft"] if item.draft else []
    place = f"branch {one_line(item.branch, 100)}" if item.branch else "detached HEAD"
    return f"{place} ({_joined(facts)})" + (f": {one_line(item.summary, TASK_LENGTH)}" if item.summary else "")


def item_lines(store: Store, item: Waiting, most: int) -> list[str]:
    return [thread_line(store, version, item) for version in item.threads[:most]] or [branch_line(store, item)]


def fruit_origin(store: Store, fruit: FruitInfo) -> str:
    """Such as "desk (2h ago)"."""
    sender, *when = _origin(store, fruit.machine, fruit.author, fruit.time)
    return f"{sender} ({when[0]})" if when else sender


def commits_and_files(commits: int, files: int) -> str:
    """Such as "2 commits and 1 file"; empty for none of either."""
    return " and ".join(counted(count, noun) for count, noun in ((commits, "commit"), (files, "file")) if count)


def _origin(store: Store, machine: str, author: str, time: int) -> list[str]:
    sender = f"{author} on {machine}" if store.identity.is_other_author(author) else machine
    return [one_line(fact, 70) for fact in (sender, age(time, now())) if fact] or [""]


def _parcel(item: Waiting) -> str:
    return f"{commits_and_files(item.unpushed, item.uncommitted) or 'code'} in a parcel"


def _joined(facts: list[str]) -> str:
    return ", ".join(one_line(fact, 110) for fact in facts if fact)
