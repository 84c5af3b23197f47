"""The MCP memory server's file: one JSON object a line, each an entity or a relation."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from hyphae.errors import RecordError
from hyphae.importing.sources import Source
from hyphae.knowledge.batch import SourcedNode
from hyphae.records.fields import as_text, plain_key
from hyphae.records.names import name_key

LONGEST_TYPE = 40


@dataclass
class _Entity:
    name: str
    types: list[str] = field(default_factory=list)
    observations: list[str] = field(default_factory=list)
    relations: list[tuple[str, str]] = field(default_factory=list)


def read_memory(source: Source) -> tuple[list[SourcedNode], list[RecordError]]:
    """A node for each entity, and an error for each line that was left out."""
    entities: dict[str, _Entity] = {}
    errors: list[RecordError] = []
    relations = []
    for line, entry in _entries(source.text, errors):
        if entry.get("type") == "relation" or {"from", "to"} <= entry.keys():
            relations.append((line, entry))
        elif isinstance(name := entry.get("name"), str) and name.strip() and _is_entity(entry):
            entity = entities.setdefault(name, _Entity(name))
            entity.types += filter(None, [_snake_case(entry.get("entityType"))])
            entity.observations += _observations(entry.get("observations"))
        else:
            errors.append(RecordError("this is neither an entity with a `name` nor a relation", line))
    loosely = {name_key(name.strip()): entity for name, entity in entities.items()}
    for line, entry in relations:
        names = [as_text(entry.get(end)) for end in ("from", "to")]
        start, end = (entities.get(name) or loosely.get(name_key(name.strip())) for name in names)
        if start and end:
            kind = _snake_case(entry.get("relationType")) or "related_to"
            start.relations.append((kind, f"{source.name}#{end.name}"))
        else:
            side = "to" if start else "from"
            errors.append(RecordError(f"this relation's `{side}` names no entity of the file", line))
    nodes = [
        SourcedNode(
            f"{source.name}#{entity.name}",
            entity.name,
            "\n".join(dict.fromkeys(entity.observations)),
            tags=entity.types,
            relations=entity.relations,
        )
        for entity in entities.values()
    ]
    return nodes, sorted(errors, key=lambda error: error.line)


def what_it_is(source: Source) -> str:
    """For a JSON file with no entity: what it holds instead."""
    first = next(_entries(source.text, []), (0, {}))[1]
    if source.folder == ".beads" or {"id", "title", "issue_type"} <= first.keys():
        return "it is the issue list of Beads, which import does not read"
    if {"sessionId", "session_id", "payload", "leafUuid"} & first.keys():
        return "it is an agent's transcript, which import does not read"
    return "it has no entity of the MCP memory server, and import reads no other JSON"


def _is_entity(entry: dict[str, Any]) -> bool:
    """A `name` is not enough: package.json has one."""
    return entry.get("type") == "entity" or "entityType" in entry or "observations" in entry


def _entries(text: str, errors: list[RecordError]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object with its line. The whole graph as one object, as `read_graph` gives it, has no lines."""
    whole = _parsed(text)
    if isinstance(whole, dict) and isinstance(whole.get("entities"), list):
        whole = whole["entities"] + (whole["relations"] if isinstance(whole.get("relations"), list) else [])
    lines = ((number, line.strip().removesuffix(",")) for number, line in enumerate(text.split("\n"), 1))
    if isinstance(whole, (list, dict)):
        numbered = [(0, entry) for entry in (whole if isinstance(whole, list) else [whole])]
    else:
        numbered = [(number, _parsed(line)) for number, line in lines if line]
    for number, entry in numbered:
        if isinstance(entry, dict):
            yield number, entry
        else:
            errors.append(RecordError("this is not a JSON object; mend it and import the file again", number))


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _observations(value: Any) -> list[str]:
    """Some variants of the server keep each observation as an object."""
    items = value if isinstance(value, list) else [value]
    texts = (as_text(item.get("content", item) if isinstance(item, dict) else item).strip() for item in items)
    return [text for text in texts if text]


def _snake_case(value: Any) -> str:
    return "_".join(re.findall(r"[^\W_]+", plain_key(as_text(value)[:200])))[:LONGEST_TYPE]
