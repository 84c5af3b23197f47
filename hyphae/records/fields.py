"""The fields of records: a capsule's table of them, the format version, and how keys and values are read."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from hyphae.errors import HyphaeError, RecordError
from hyphae.records import COMMENTS, Record
from hyphae.text.decoding import decode
from hyphae.text.times import format_time, read_iso, read_time

# What a value is. Prose may span lines and merges line by line. The other two hold one value, and the newer wins.
PROSE, LABEL, TIME = "prose", "label", "time"
# Who fills a field in. SAVE describes the latest save, THREAD the thread as a whole, and CLOSING how it ended.
USER, SAVE, THREAD, CLOSING = "user", "save", "thread", "closing"


class Field(NamedTuple):
    name: str
    kind: str
    source: str
    always: bool = False  # written even when empty, since other tools grep for it
    heading: str = ""  # in the brief
    rank: int = 0  # a brief shows the lowest first, and cuts the highest first
    option_help: str = ""
    tool_help: str = ""


# The one table of a capsule's fields, in the order of the file. A new row is read, written and merged. A row of prose
# with a `heading` is also an option of `sporulate`, an argument of its MCP tool, and a part of the brief.
FIELDS = (
    Field("thread_name", LABEL, THREAD, always=True),
    Field("task", PROSE, USER, always=True, heading="Task", rank=10,
          option_help="What the work is for. A new thread needs one.", tool_help="The goal; a new thread needs it"),
    Field("decisions", PROSE, USER, always=True, heading="Decisions", rank=40,
          option_help="What was decided and why, and what was tried and failed.",
          tool_help="Replaces ALL earlier ones; prefer add_decisions"),
    Field("open_questions", PROSE, USER, always=True, heading="Open questions", rank=50,
          option_help="What is still undecided."),
    Field("next_steps", PROSE, USER, always=True, heading="Next steps", rank=20,
          option_help="What to do first on coming back.", tool_help="Concrete, in order"),
    Field("relevant_files", PROSE, USER, always=True, heading="Files", rank=60,
          option_help="Paths, with commas between them.", tool_help="Comma-separated paths"),
    Field("context", PROSE, USER, always=True, heading="Context", rank=65,
          option_help="Anything else that a cold reader needs.", tool_help="What was tried and failed, and why"),
    Field("timestamp", TIME, SAVE, always=True),
    Field("machine", LABEL, SAVE, always=True),
    Field("session_id", LABEL, SAVE, always=True),
    Field("branch", LABEL, SAVE),
    Field("commit", LABEL, SAVE),
    Field("author", LABEL, SAVE),
    Field("handoff_effort", PROSE, USER, heading="Effort", rank=70,
          option_help="The larger effort that the thread is part of.", tool_help="The larger effort, if any"),
    Field("project", LABEL, THREAD),
    Field("project_name", LABEL, THREAD),
    Field("project_remotes", LABEL, THREAD),  # in a home store: where the project is, then where it was
    Field("project_folder", LABEL, THREAD),  # the registered package of a monorepo
    Field("created_at", TIME, THREAD),
    Field("based_on", PROSE, SAVE),  # see capsule.py
    Field("merged_from", PROSE, THREAD),  # BRANCH:COMMIT on each line; see store/visibility.py
    Field("next_steps_by", PROSE, THREAD),  # see merge.py
    Field("co_authors", PROSE, THREAD),  # who else has saved it, one on each line
    Field("false_alarms", PROSE, THREAD),  # see store/allowed_secrets.py
    Field("completed_at", TIME, CLOSING),
    Field("completed_on", LABEL, CLOSING),
    Field("completion_summary", PROSE, CLOSING, heading="Closed with", rank=12),
)  # fmt: skip


def names_of(*, kind: str = "", source: str = "") -> tuple[str, ...]:
    """The names of the fields of one kind, or from one source."""
    return tuple(field.name for field in FIELDS if kind in ("", field.kind) and source in ("", field.source))


USER_FIELDS = tuple(field for field in FIELDS if field.source == USER)
TEXT_FIELDS = names_of(source=USER)
CLOSING_FIELDS = names_of(source=CLOSING)
# What hyphae fills in. A save ignores these when it is given them.
BOOKKEEPING = (*(field.name for field in FIELDS if field.source != USER), "format_version")


# The format version. A newer record is read as far as it is understood, and never rewritten.


FORMAT_VERSION = 1
VERSION_KEY = "format_version"


def is_newer(record: Record) -> bool:
    """Whether a later hyphae wrote a record. A version that is no whole number counts, as no release wrote one."""
    version = str(record.get(VERSION_KEY) or FORMAT_VERSION).strip().removesuffix(".0")
    return not (version.isdecimal() and len(version) < 10 and int(version) <= FORMAT_VERSION)


def require_writable(record: Record, what: str) -> None:
    if is_newer(record):
        raise HyphaeError(
            f"Cannot rewrite {what}: it has the newer format {str(record[VERSION_KEY])[:20]!r}, "
            f"and this hyphae writes format {FORMAT_VERSION}.",
            "Please upgrade git-hyphae.",
        )


# What every kind of record shares: the spelling of keys, the types of values, and the order on disk.


# After these keys' values, `#note` is a comment. Elsewhere it is text, as in `Fix issue #12`.
NEVER_PROSE = frozenset(
    (
        *("timestamp", "created_at", "completed_at", "machine", "session_id", "branch", "commit", "format_version"),
        *("id", "kind", "type", "project", "clean", "thread_count", "policy", "patches_cross_machine"),
    )
)
# Where text cannot be meant, as in a time or a list, YAML's words for nothing mean nothing.
_NOTHING = ("", "~", "null", "Null", "NULL", "None")


def plain_key(key: str) -> str:
    """A key in snake_case: `Next steps`, `next-steps` and `nextSteps` all give `next_steps`."""
    if key.islower() and key.isidentifier():
        return key
    spaced = "".join(f" {c}" if c.isupper() and before.islower() else c for before, c in zip(f" {key}", key))  # noqa: B905
    return "_".join(spaced.lower().replace("-", " ").replace("_", " ").split())


def from_pairs(pairs: Iterable[tuple[str, Any]]) -> Record:
    """A mapping in which a key given twice keeps both values."""
    grouped: dict[str, list[Any]] = {}
    for key, value in pairs:
        grouped.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else _combine(values) for key, values in grouped.items()}


def _combine(values: list[Any]) -> Any:
    values = [value for value in values if value != ""] or [""]
    if all(isinstance(value, str) for value in values):
        *earlier, last = dict.fromkeys(values)
        return "".join(text.removesuffix("\n") + "\n" for text in earlier) + last
    if all(isinstance(value, dict) for value in values):
        return from_pairs(pair for value in values for pair in value.items())
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def with_known_keys(record: Record, known: tuple[str, ...], aliases: dict[str, str] | None = None) -> Record:
    """Known keys in their proper spelling, others as typed. An alias counts only where its key is missing."""
    spelled = {key: plain_key(key) for key in record}
    present = set(spelled.values())
    proper = {alias: key for alias, key in (aliases or {}).items() if key not in present}
    proper.update((key, key) for key in known)
    return from_pairs((proper.get(spelled[key], key), value) for key, value in record.items())


def as_text(value: object) -> str:
    """Any value as text. A list or a mapping becomes lines."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        return "\n".join(_entry_as_text(key, item) for key, item in value.items())
    if isinstance(value, list):
        return "\n".join(as_text(item).removesuffix("\n") for item in value if item != "")
    return "" if value is None else str(value)


def _entry_as_text(key: str, value: object) -> str:
    text = as_text(value).removesuffix("\n")
    if text and (not isinstance(value, str) or "\n" in text):
        return f"{key}:\n  " + text.replace("\n", "\n  ")
    return f"{key}: {text}".rstrip()


def as_items(value: object) -> list[str]:
    """A list of text, also from text with one item a line or commas between them."""
    if isinstance(value, list):
        return [as_text(item) for item in value if item != ""]
    text = as_text(value).strip()
    if text in _NOTHING:
        return []
    items = (item.strip().removeprefix("- ") for item in text.split("\n" if "\n" in text else ","))
    return [item for item in items if item]


def as_count(value: object, default: int = 0) -> int:
    """A whole number, also when typed as `1,200` or `3.0`; `default` for anything else."""
    text = as_text(value).strip().removesuffix(".0").replace(",", "")
    return int(text) if text.isdecimal() and len(text) < 19 else default


def tidy_single_values(record: Record, keys: tuple[str, ...], data: bytes) -> None:
    """Make each name or id one line of text, in place. Two values for one key cannot both be kept, so they raise."""
    for key in keys:
        if key in record:
            record[key] = as_text(record[key]).strip()
            if "\n" in record[key]:
                raise RecordError(f"{key} has more than one value; keep one", line_of(key, data))


def tidy_times(record: Record, keys: tuple[str, ...], data: bytes) -> None:
    """Rewrite each time as ISO text, in place. Raises for one that is no date or is ambiguous."""
    tidy_single_values(record, keys, data)
    for key in keys:
        text = record.get(key)
        if text is None or read_iso(text) is not None:
            continue
        moment = None if text in _NOTHING else read_time(text)
        if moment is None and text not in _NOTHING:
            raise RecordError(
                f"{key} {text[:40]!r} is not a date, or is ambiguous; write it like 2026-03-02 17:40",
                line_of(key, data),
            )
        record[key] = "" if moment is None else format_time(moment).replace(".000000", "")


def line_of(key: str, data: bytes) -> int:
    """The number of the line that gives `key`, for an error message; 0 if none does."""
    found = [
        (len(line.lstrip()) - len(line), number)
        for number, line in enumerate(decode(data).split("\n"), 1)
        if ":" in line and plain_key(line[:80].partition(":")[0].strip(" \t\"'{")) == key
    ]
    return max(found)[1] if found else 0


def in_order(record: Record, always: tuple[str, ...], optional: tuple[str, ...], what: str) -> Record:
    """The record as it is written: known keys, the format version, then unknown keys."""
    require_writable(record, what)
    ordered = {key: record.get(key, "") for key in always}
    ordered.update((key, record[key]) for key in optional if record.get(key))
    ordered[VERSION_KEY] = FORMAT_VERSION
    ordered.update((key, value) for key, value in record.items() if key not in ordered and key not in optional)
    if COMMENTS in ordered:
        ordered[COMMENTS] = as_text(ordered[COMMENTS])
    return ordered


def on_one_line(record: Record, keys: tuple[str, ...]) -> Record:
    """A copy with the line breaks in these keys' values made spaces. One could come from an environment variable."""
    return {k: v.replace("\n", " ") if k in keys and isinstance(v, str) else v for k, v in record.items()}
