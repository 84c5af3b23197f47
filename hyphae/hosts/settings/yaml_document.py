"""YAML mappings, edited as text at the positions that the parser reports, since a load and dump would drop comments."""

import json
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from hyphae.hosts.settings.document import Document, KeyPath, line_start
from hyphae.hosts.table import parse_yaml


@dataclass
class _Node:
    start: int
    end: int
    scalar: str | None = None
    flow: bool = False
    children: list["_Node"] = field(default_factory=list)  # in a mapping, keys and values in turn

    def position(self, key: str | int) -> int | None:
        """The index of a key among the children. One that came through an alias or a merge has none."""
        indexes = range(len(self.children) - 2, -1, -2)
        return next((index for index in indexes if self.children[index].scalar == key), None)


class YamlDocument(Document):
    def _parse(self, text: str) -> object:
        data = parse_yaml(text)
        return {} if data is None else data

    def _inserted(self, path: KeyPath, value: object) -> Iterator[str]:
        text, member = self.text, {path[-1]: value}
        parent = self._node(path[:-1])
        if parent is None or not (parent.flow or parent.children):
            yield text + _block(member, 0) + "\n" if text[-1:] in ("", "\n") else f"{text}\n{_block(member, 0)}"
        elif parent.flow:
            end, comma = (parent.children[-1].end, ", ") if parent.children else (parent.start + 1, "")
            yield text[:end] + comma + _flow(member)[1:-1] + text[end:]
        else:
            first = parent.children[0].start
            block = _block(member, first - line_start(text, first))
            yield _below(text, parent.end, block)
            # A last value that is a `|` block may change with what follows it.
            yield f"{text[: line_start(text, first)]}{block}\n{text[line_start(text, first) :]}"

    def _replaced(self, path: KeyPath, value: object) -> Iterator[str]:
        text, parent = self.text, self._node(path[:-1])
        if parent is None or (index := parent.position(path[-1])) is None:
            yield from self._inserted(path, value)
            return
        key, old = parent.children[index : index + 2]
        if isinstance(value, dict) and old.start == old.end and not parent.flow:
            yield _below(text, old.end, _block(value, key.start - line_start(text, key.start) + 2))
        yield f"{text[: key.end]}: {_flow(value)}{text[old.end :]}"

    def _deleted(self, path: KeyPath) -> Iterator[str]:
        text, parent = self.text, self._node(path[:-1])
        if parent is None or (index := parent.position(path[-1])) is None:
            return
        start, end = parent.children[index].start, parent.children[index + 1].end
        if not parent.flow:
            before, after = text[: line_start(text, start)], text[_line_end(text, end) :]
            yield before[:-1] + after if before else after[1:]
            yield before + after
        elif index:
            yield text[: parent.children[index - 1].end] + text[end:]
        else:
            yield text[:start] + text[parent.children[2].start if parent.children[2:] else parent.end - 1 :]

    def _node(self, path: KeyPath) -> _Node | None:
        node = _tree(self.text)
        for key in path:
            if node is None or (index := node.position(key)) is None:
                return None
            node = node.children[index + 1]
        return node


def _tree(text: str) -> _Node | None:
    """Built from events, because a composed node has an alias at its anchor's position."""
    top = _Node(0, 0)
    unclosed = [top]
    events: Any = yaml.parse(text, yaml.SafeLoader)
    for event in events:
        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.CollectionEndEvent):
            node = unclosed.pop()
            node.end = end if node.flow else node.children[-1].end
        elif isinstance(event, yaml.NodeEvent):
            node = _Node(start, start + len(text[start:end].rstrip()), getattr(event, "value", None))
            unclosed[-1].children.append(node)
            if isinstance(event, yaml.CollectionStartEvent):
                node.flow = bool(event.flow_style)
                unclosed.append(node)
    return top.children[0] if top.children else None


def _line_end(text: str, position: int) -> int:
    end = text.find("\n", position)
    return len(text) if end < 0 else end


def _below(text: str, position: int, block: str) -> str:
    end = _line_end(text, position)
    return f"{text[:end]}\n{block}{text[end:]}"


def _block(mapping: object, indent: int) -> str:
    dumped = yaml.safe_dump(mapping, sort_keys=False, allow_unicode=True, width=float("inf"))
    return textwrap.indent(dumped.rstrip("\n"), " " * indent)


def _flow(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
