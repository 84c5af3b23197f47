"""Notes and decision records as nodes, and the links between them as relations."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote

from hyphae.importing.kinds import is_decision_record
from hyphae.importing.sources import MARKDOWN_ENDINGS, Source
from hyphae.knowledge.batch import SourcedNode
from hyphae.records.fields import as_items, as_text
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
