"""What the index keeps of one file, and how a node's file gives that."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

from hyphae.records.node import read_node
from hyphae.text.times import parse_time

LONGEST_BORROWED_TITLE = 80


class Entry(NamedTuple):
    """Each field is a column of the table `versions`. Lists hold one item a line."""

    id: str
    time: int
    kind: str
    project: str
    title: str
    body: str
    tags: str = ""
    relations: str = ""
    timestamp: str = ""
    machine: str = ""
    author: str = ""
    session_id: str = ""


def node_entry(data: bytes, path: str) -> Entry:
    """`path` is the file's path inside the store."""
    node = read_node(data, path.rpartition("/")[2])
    node["title"] = node["title"] or node["body"].strip().partition("\n")[0][:LONGEST_BORROWED_TITLE]
    node |= {"time": parse_time(node["timestamp"]), **{key: "\n".join(node[key]) for key in ("tags", "relations")}}
    return Entry(**{key: node[key] for key in Entry._fields})


def text_key(title: str, body: str) -> int:
    """The same number for the same title and body, whatever file holds them. It fits an SQLite integer."""
    text = f"{title.strip()}\n{body.strip()}".encode("utf-8", "replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)
