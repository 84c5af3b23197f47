"""Tell the user what has arrived from another machine."""

from __future__ import annotations

from hyphae.machine.known_fruits import Fruits
from hyphae.records.thread_version import Version
from hyphae.store.report import PREFIX
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.lines import one_line
from hyphae.text.times import age, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import germinated_stamps, is_pending, listed_threads
from hyphae.travel.seen import known_versions as known_versions
from hyphae.travel.seen import mark_head_known as mark_head_known
from hyphae.travel.seen import mark_known as mark_known
from hyphae.travel.seen import store_versions

MOST_THREADS = 5
MOST_WARNINGS = 3


def headline(count: int) -> str:
    return f"{PREFIX} {count} thread(s) from another machine ready to germinate"


def is_announced(store: Store, author: str) -> bool:
    wanted = store.config.get("hyphae.announce", "all").lower()
    return wanted not in ("none", "false") and not (wanted == "mine" and store.identity.is_other_author(author))


def pending_threads(store: Store, threads: list[Version]) -> list[Version]:
    seen = germinated_stamps(store)
    return [version for version in threads if is_pending(store, version, seen) and is_announced(store, version.author)]


def thread_line(store: Store, version: Version, task_length: int = 70) -> str:
    author = f"{version.author} on " if store.identity.is_other_author(version.author) else ""
    origin = ", ".join(filter(None, (author + version.machine, age(version.written_at, now()))))
    return f"{one_line(version.name, 100)} ({one_line(origin, 80)}): {one_line(version.task, task_length)}"


def announce(store: Store, *, only_news: bool = True) -> str:
    """What is waiting. With `only_news` it is empty unless some of that has not been announced before."""
    versions = store_versions(store.repo)
    text = _announcement(store, only_news)
    mark_known(store, versions)
    return text


def _announcement(store: Store, only_news: bool) -> str:
    pending = pending_threads(store, listed_threads(store, Catalog(store)))
    fruit = next((fruit for fruit in Fruits(store).from_elsewhere() if is_announced(store, fruit.author)), None)
    # A thread is news when it is first fetched, and once more when it reaches this work tree.
    marks = {
        f"{version.key} {version.stamp}{suffix}"
        for version in pending
        for suffix in ("", " here")[: 1 + bool(version.folder)]
    }
    fruit_mark = f"{fruit.machine!a} {fruit.timestamp}" if fruit else ""
    before = set(read_text(store.private.announced).split("\n")) | {""}
    if only_news and marks | {fruit_mark} <= before:
        return ""
    kept = {mark for mark in before if mark.removesuffix(" here") in marks}
    write_file(store.private.announced, "\n".join(marks | kept | {fruit_mark}), durable=False)

    if pending:
        lines = [headline(len(pending)), *(f"   {thread_line(store, version)}" for version in pending[:MOST_THREADS])]
        lines += [f"   … and {len(pending) - MOST_THREADS} more"] if len(pending) > MOST_THREADS else []
    elif fruit and (fruit_mark not in before or not only_news):
        sender = (f"{fruit.author} on " if store.identity.is_other_author(fruit.author) else "") + fruit.machine
        lines = [f"{PREFIX} A fruit from {one_line(sender, 80)} ({age(fruit.time, now())}) is ready to germinate"]
    else:
        return ""
    lines += [f"   ! {one_line(warning, 100)}" for warning in (fruit.warnings[:MOST_WARNINGS] if fruit else [])]
    name = pending[0].name if len(pending) == 1 else ""
    plain = name.replace("-", "").replace("_", "").isalnum() and name[0] != "-"
    return "\n".join([*lines, f"   Run: git hyphae germinate{f' {name}' if plain else ''}"])
