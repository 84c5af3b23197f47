"""The nodes that an import makes: of notes and decision records, with their links, and of a memory graph."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from hyphae.errors import RecordError
from hyphae.importing.sources import MARKDOWN_ENDINGS, Source, is_decision_record
from hyphae.knowledge.batch import SourcedNode
from hyphae.records.fields import as_items, as_text, plain_key
from hyphae.records.markdown.outline import Outline
from hyphae.records.names import name_key
from hyphae.records.node import KINDS

LINKS_TO = "links_to"
_LINK = re.compile(
    r"\[\[(?P<wiki>[^\[\]\n|#^\\]{1,200})[^\[\]\n]{0,200}\]\]"
    r"|\[[^\[\]\n]{0,200}\]\(<?(?P<file>[^()\n:#>]{1,300}\.md)>?(?:#[^()\s]{0,200})?\)"
    r"|\bADR[- #]{0,2}(?P<number>\d{1,6})\b"
)
_SUPERSESSION = re.compile(r"(?i)(?<!not )\bsuper[sc]ede(?:(?P<by>d[ _]by)|s)[\s:*_]*$")
_NOT_IN_FORCE = re.compile(r"(?im)^\W{0,6}status\W{1,12}(?:proposed|draft|rejected|withdrawn|declined|abandoned)\b")
_INLINE_TAG = re.compile(r"(?<!\S)#(?![0-9a-fA-F]{3,8}\b)([^\W\d][\w/-]{0,60})")
_RECORD_NUMBER = re.compile(r"(?i)(?:adr[-_ ]?)?(\d{1,6})[-_ .](?!\d\d-\d\d)")
_ATTACHMENT = re.compile(r"(?i)\.(?:png|jpe?g|gif|svg|webp|pdf|mp[34]|canvas)$")


@dataclass
class Note:
    source: Source
    outline: Outline


def nodes_of(notes: list[Note]) -> list[SourcedNode]:
    """One node for each note, in the same order."""
    nodes = [_node_of(note) for note in notes]
    targets = _Targets(notes, nodes)
    for note, node in zip(notes, nodes, strict=True):
        node.relations = [pair for pair in dict.fromkeys(_links(note, targets)) if pair[1] != node.source]
    return nodes


def _node_of(note: Note) -> SourcedNode:
    """Front matter that a node has no field for goes to the end of its body."""
    outline, front = note.outline, dict(note.outline.front_matter)
    heading = outline.headings[0] if outline.headings and outline.headings[0].level == 1 else outline.title
    heading = heading if heading and not "".join(outline.lines[: heading.lines.start]).strip() else outline.title
    title = as_text(front.pop("title", "")).strip() or (heading.text if heading else "")
    title = title or as_text(front.pop("name", "")).strip() or note.source.stem
    title_lines = heading.lines if heading and heading.text == title else range(0)
    body = "\n".join(line for number, line in enumerate(outline.lines) if number not in title_lines)
    listed = [item for key in ("tags", "tag", "keywords") for item in as_items(front.pop(key, ""))]
    tags = [tag.strip() for item in listed for tag in item.split("#") if tag.strip()]
    tags += _INLINE_TAG.findall(outline.prose())
    if not tags and is_decision_record(note.source, outline):
        tags = ["decision"]
    kind = next((front.pop(key) for key in ("kind", "type") if front.get(key) in KINDS), "fact")
    parts = (body.strip("\n").rstrip(), as_text(front.pop("body", "")), as_text(front))
    return SourcedNode(note.source.name, title, "\n\n".join(filter(None, parts)), kind, tags)


def _links(note: Note, targets: _Targets) -> Iterator[tuple[str, str]]:
    """The type and the target's source name for each link."""
    folder = os.path.dirname(note.source.name)
    text = f"{as_text(note.outline.front_matter)}\n{note.outline.prose()}"
    is_in_force = not _NOT_IN_FORCE.search(text)
    for link in _LINK.finditer(text):
        said = _SUPERSESSION.search(text[max(0, link.start() - 40) : link.start()])
        kind = LINKS_TO if not said else "superseded_by" if said["by"] else "supersedes" if is_in_force else LINKS_TO
        if link["number"]:
            target = targets.by_number.get((folder, int(link["number"])), "")
        elif link["file"]:
            target = os.path.normpath(os.path.join(folder, unquote(link["file"])))
        else:
            target = targets.of_wiki_link(folder, link["wiki"].strip())
        if target:
            yield kind, target


class _Targets:
    """The names by which the notes of one import may be linked."""

    def __init__(self, notes: list[Note], nodes: list[SourcedNode]) -> None:
        self._by_name: dict[str, str] = {}
        self.by_number: dict[tuple[str, int], str] = {}
        for note in notes:
            name = note.source.name
            parts = os.path.splitext(name)[0].split("/")
            for start in range(len(parts)):
                self._by_name.setdefault(_link_key("/".join(parts[start:])), name)
            if numbered := _RECORD_NUMBER.match(os.path.basename(name)):
                self.by_number.setdefault((os.path.dirname(name), int(numbered[1])), name)
        for note, node in zip(notes, nodes, strict=True):  # a file's name comes before any title or alias
            for alias in (node.title, *as_items(note.outline.front_matter.get("aliases"))):
                self._by_name.setdefault(_link_key(alias), node.source)

    def of_wiki_link(self, folder: str, link: str) -> str:
        """A note that is not in this import is taken to lie beside the one that links to it."""
        if not link or _ATTACHMENT.search(link):
            return ""
        stem = os.path.splitext(link)[0] if link.lower().endswith(MARKDOWN_ENDINGS) else link
        beside = os.path.normpath(os.path.join(folder, stem))
        return self._by_name.get(_link_key(beside)) or self._by_name.get(_link_key(stem)) or f"{beside}.md"


def _link_key(name: str) -> str:
    return name_key(" ".join(name.replace("-", " ").replace("_", " ").split()))


# The MCP memory server's file: one JSON object a line, each an entity or a relation.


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
