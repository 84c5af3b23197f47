"""A knowledge node's kinds, and its file."""

from hyphae.errors import UsageError
from hyphae.records import Record, fields
from hyphae.records.fields import VERSION_KEY
from hyphae.records.names import name_from_file
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document

FACT, PATTERN, SESSION = KINDS = ("fact", "pattern", "session")


def checked_kind(typed: str, kinds: tuple[str, ...] = KINDS) -> str:
    """A kind that was given as an argument."""
    kind = typed.strip().lower().removesuffix("_summary")
    if kind not in kinds:
        raise UsageError(f"'{typed}' is not a kind of node.", f"Choose from: {', '.join(kinds)}.")
    return kind


_ALWAYS = ("id", "kind", "title", "body")
_OPTIONAL = ("tags", "relations", "project", "timestamp", "created_at", "machine", "author", "session_id")
_SINGLE = ("id", "kind", "project", "machine", "author", "session_id", VERSION_KEY)


def read_node(data: bytes, file_name: str) -> Record:
    node = dict.fromkeys(_ALWAYS + _OPTIONAL, "") | fields.with_known_keys(
        read_document(data), (*_ALWAYS, *_OPTIONAL, VERSION_KEY)
    )
    fields.tidy_single_values(node, _SINGLE, data)
    fields.tidy_times(node, ("timestamp", "created_at"), data)
    return node | {
        "id": node["id"] or name_from_file(file_name),
        "kind": _kind(node["kind"]),
        "title": fields.as_text(node["title"]),
        "body": fields.as_text(node["body"]),
        "tags": fields.as_items(node["tags"]),
        "relations": _relations(node["relations"]),
    }


def _kind(typed: str) -> str:
    """The kind, however it was typed. One that this version does not know is kept as it is."""
    kind = fields.plain_key(typed).rstrip(".").removesuffix("_summary").removesuffix("s") or FACT
    return kind if kind in KINDS else typed


def _relations(value: object) -> list[str]:
    """From `TYPE:ID`, `TYPE: ID`, `TYPE: [ID, ...]` or `{type: TYPE, id: ID}`."""
    if isinstance(value, list):
        return [relation for item in value for relation in _relations(item)]
    if not isinstance(value, dict):
        return [":".join(part.strip() for part in item.split(":", 1)) for item in fields.as_items(value)]
    entry = fields.with_known_keys(value, ("type", "id"), {"target": "id", "to": "id"})
    if entry.keys() == {"type", "id"}:
        value = {fields.as_text(entry["type"]): entry["id"]}
    return [f"{kind}:{target}" for kind, targets in value.items() for target in fields.as_items(targets)]


def write_node(node: Record) -> bytes:
    return write_document(fields.in_order(fields.on_one_line(node, _SINGLE), _ALWAYS, _OPTIONAL, "this node"))
