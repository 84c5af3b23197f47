"""The files under `branches/` on the state ref: what a thread's branch changes, for clones that never fetched it.

By the time such a clone looks, the branch may be squashed and deleted. Each machine keeps one file for each of its
branches that has a thread. It holds paths, ids and short checksums, and no code.
"""

from __future__ import annotations

import zlib
from typing import Any

from hyphae.errors import RecordError
from hyphae.git.history.landing import Work
from hyphae.store.layout import BRANCHES
from hyphae.store.store import Store

_SUMMARY = ("branch", "machine", "author", "project", "tip", "is_fresh", "threads", "time")


class Evidence:
    """One machine's word on one branch."""

    branch: str
    machine: str
    author: str
    project: str
    tip: str
    is_fresh: bool  # the branch had no commit of its own
    threads: list[int]  # when each of its threads was begun, which tells them from later ones of the same name
    time: int
    digest: int  # equal for two records of the same changes

    def __init__(self, file: str, summary: dict[str, Any]) -> None:
        self.__dict__ = summary.copy()
        self.file = f"{BRANCHES}/{file}"

    def work(self, store: Store) -> Work:
        from hyphae.git.history.landing import Work

        record = read_evidence(store.state.read(self.file) or b"")
        files = {path: (before, after) for path, (before, after, _) in record["files"].items()}
        work = Work(record["tip"], record["fork"], files, record["commits"].split())
        work.marks = {path: marks.split() for path, (_, _, marks) in record["files"].items()}
        work.earlier = record["earlier"].split()
        return work


def known_evidence(store: Store, just_written: dict[bytes, dict[str, Any]] | None = None) -> list[Evidence]:
    """Every machine's. `just_written` spares parsing those files again."""

    def derive(data: bytes, _file: str) -> dict[str, Any]:
        record = (just_written or {}).get(data) or read_evidence(data)
        changes = ascii(sorted((path, entry[1]) for path, entry in record["files"].items()))
        return {key: record[key] for key in _SUMMARY} | {"digest": zlib.crc32(changes.encode())}

    folder = store.state.path(BRANCHES)
    summaries, errors = store.cache.scan("branch-records", folder, lambda file: file.endswith(".json"), derive)
    for file, error in sorted(errors.items()):
        store.report_unreadable(f"{folder}/{file}", error)
    return [Evidence(file, summary) for file, summary in summaries.items()]


def write_evidence(record: dict[str, Any]) -> bytes:
    import json

    return json.dumps(record, indent=1).encode() + b"\n"


def read_evidence(data: bytes) -> dict[str, Any]:
    """Anyone who can push can write such a file, and its ids and paths are given to git."""
    import json

    try:
        record: dict[str, Any] = json.loads(data)
        texts = [record[key] for key in ("branch", "machine", "author", "project", "commits", "earlier")]
        texts += [text for before, after, marks in record["files"].values() for text in (before, after, marks)]
        is_sound = (
            all(isinstance(text, str) for text in texts)
            and all(isinstance(number, int) for number in (record["time"], record["is_fresh"], *record["threads"]))
            and all(map(is_commit_id, (record["tip"], record["fork"], *record["commits"].split())))
            and all({"", ".", ".."}.isdisjoint(path.split("/")) and "\0" not in path for path in record["files"])
        )
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        is_sound = False
    if not is_sound:
        raise RecordError("it is not hyphae's record of a branch")
    return record


def is_commit_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")
