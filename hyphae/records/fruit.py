"""Read and write a fruit: the snapshot of one machine."""

from typing import Any

from hyphae.records import Record, fields
from hyphae.records.fields import VERSION_KEY
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document
from hyphae.text.decoding import is_true

_KEYS = (
    *("type", "timestamp", "machine", "session_id", "author", "installation", "priorities", "working_memory"),
    *("threads", "thread_count", "repos", "patches", "goose_extensions"),
)
# A capture sets these. The other keys hold what the user wrote, and carry over from one fruit to the next.
MEASURED_KEYS = frozenset(_KEYS) - {"priorities", "working_memory"}
_SINGLE = ("type", "machine", "session_id", "author", "installation", VERSION_KEY)
_LISTS = ("threads", "patches", "goose_extensions")
_REPO_ALWAYS = ("path", "branch", "last_commit", "clean", "dirty_files")
_REPO_EXTRAS = (
    *("dirty_count", "unpushed", "no_upstream", "unpushed_branches", "unpushed_tips", "earlier_branches", "stashes"),
    *("pushed_as", "operation", "problem", "remote", "root_commit", "work_tree_of"),
)
_REPO_TEXT = (
    *("path", "branch", "last_commit", "pushed_as"),
    *("remote", "root_commit", "operation", "problem", "work_tree_of"),
)
_EARLIER_BRANCH = ("branch", "left_at", "last_commit", "pushed_as")


def read_fruit(data: bytes) -> Record:
    given = fields.with_known_keys(read_document(data), (*_KEYS, VERSION_KEY), {"threads_active": "thread_count"})
    fruit: Record = dict.fromkeys(_KEYS, "") | given
    fields.tidy_single_values(fruit, _SINGLE, data)
    fields.tidy_times(fruit, ("timestamp",), data)
    fruit.update({key: fields.as_text(fruit[key]) for key in ("priorities", "working_memory")})
    fruit.update({key: fields.as_items(fruit[key]) for key in _LISTS})
    fruit["type"] = fruit["type"] or "fruit"
    fruit["thread_count"] = fields.as_count(fruit["thread_count"], len(fruit["threads"]))
    fruit["repos"] = [_read_repo(entry) for entry in _entries(fruit["repos"], "path", _REPO_ALWAYS + _REPO_EXTRAS)]
    return fruit


def _entries(value: Any, name_key: str, known: tuple[str, ...]) -> list[Record]:
    """A list of mappings, also from one mapping without its dash or from bare names."""
    items = (
        value if isinstance(value, list) else [value] if value and isinstance(value, dict) else fields.as_items(value)
    )
    return [
        fields.with_known_keys(item, known) if isinstance(item, dict) else {name_key: fields.as_text(item)}
        for item in items
        if item
    ]


def _read_repo(entry: Record) -> Record:
    repo: Record = dict.fromkeys(_REPO_ALWAYS + _REPO_EXTRAS, "") | entry
    repo.update({key: fields.as_text(repo[key]) for key in _REPO_TEXT})
    repo.update({key: fields.as_count(repo[key]) for key in ("unpushed", "stashes")})
    repo.update({key: fields.as_items(repo[key]) for key in ("dirty_files", "unpushed_tips")})
    repo["dirty_count"] = max(fields.as_count(repo["dirty_count"]), len(repo["dirty_files"]))
    repo["clean"] = is_true(repo["clean"]) if repo["clean"] else not repo["dirty_count"]
    repo["no_upstream"] = is_true(repo["no_upstream"])
    repo["unpushed_branches"] = [
        {**branch, "branch": fields.as_text(branch.get("branch")), "commits": fields.as_count(branch.get("commits"))}
        for branch in _entries(repo["unpushed_branches"], "branch", ("branch", "commits"))
    ]
    repo["earlier_branches"] = [
        {**branch, **{key: fields.as_text(branch.get(key)) for key in _EARLIER_BRANCH}}
        for branch in _entries(repo["earlier_branches"], "branch", _EARLIER_BRANCH)
    ]
    return repo


def write_fruit(fruit: Record) -> bytes:
    defaults: Record = {"type": "fruit", "thread_count": len(fruit.get("threads", ())), **{key: [] for key in _LISTS}}
    filled = defaults | fields.on_one_line(fruit, _SINGLE) | {"repos": [_trim(r) for r in fruit.get("repos", ())]}
    return write_document(fields.in_order(filled, _KEYS, (), "this fruit"))


def _trim(repo: Record) -> Record:
    always = {"path": "", "branch": "", "last_commit": "", "clean": not repo.get("dirty_files"), "dirty_files": []}
    return always | {key: value for key, value in repo.items() if value or key not in _REPO_EXTRAS}
