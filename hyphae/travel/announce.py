"""Tell the user what has arrived from another machine."""

from __future__ import annotations

import os

from hyphae.git.objects import describe
from hyphae.git.repo import Repo
from hyphae.machine.known_fruits import Fruits
from hyphae.records.thread_version import Version
from hyphae.store.layout import STORE
from hyphae.store.private_files import PrivateFiles
from hyphae.store.report import PREFIX
from hyphae.store.state import MIRROR
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.lines import one_line
from hyphae.text.times import age, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import germinated_stamps, is_pending, listed_threads

MOST_THREADS = 5
MOST_WARNINGS = 3
MOST_KNOWN = 2000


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


def store_versions(repo: Repo) -> list[str]:
    """The lines that `has_news` in githooks/common.sh computes: the store as each fetched branch and HEAD have it."""
    refs = repo.refs()
    commits = list({commit for ref, commit in refs.items() if ref.startswith("refs/remotes/")})
    head, *trees = (tree for tree, _, _ in describe(repo, [f"{commit}:{STORE}" for commit in ("HEAD", *commits)]))
    return [f"{head} head"][: bool(head)] + [f"{tip} tip" for tip in (*trees, refs.get(MIRROR)) if tip]


def known_versions(store: Store) -> list[str]:
    return [line for line in read_text(_known_file(store)).split("\n") if line]


def mark_known(store: Store, versions: list[str]) -> None:
    """Let the hooks see, without starting Python, that these hold no news."""
    current = set(versions)
    older = [line for line in known_versions(store)[-MOST_KNOWN:] if line not in current]
    write_file(_known_file(store), "".join(f"{line}\n" for line in dict.fromkeys(older + versions)), durable=False)


def mark_head_known(store: Store) -> None:
    """The store as this clone is about to push it is no news to it."""
    tree = store.repo.resolve(f"HEAD:{STORE}") if os.path.lexists(store.folder) else ""
    if tree and f"{tree} tip" not in known_versions(store):
        mark_known(store, [f"{tree} head", f"{tree} tip"])


def _known_file(store: Store) -> str:
    return PrivateFiles(store.here or store.repo).known
