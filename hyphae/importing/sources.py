"""Find and read the files that an import names."""

from __future__ import annotations

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hyphae.errors import RecordError
from hyphae.records.secrets import is_secret_file
from hyphae.store.store import Store
from hyphae.system.files import MIB, expand, home_as_tilde, read_file
from hyphae.text.decoding import decode

MARKDOWN_ENDINGS = (".md", ".markdown", ".mdx", ".mdc")
TEXT_ENDINGS = (*MARKDOWN_ENDINGS, ".txt", ".text")
MEMORY_ENDINGS = (".jsonl", ".ndjson", ".json")
YAML_ENDINGS = (".yaml", ".yml")
MEMORY_LIMIT = 50 * MIB
SKIPPED_FOLDERS = ("node_modules", "site-packages", "__pycache__")
_ASCII_WORD = re.compile(r"[A-Za-z]{3}")
_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


@dataclass
class Source:
    path: str
    name: str  # the same on every machine: the path from the top of the project, else from `~`
    in_folder: bool  # found in a folder, and not named by itself
    text: str = ""

    @property
    def ending(self) -> str:
        return os.path.splitext(self.path)[1].lower()

    @property
    def stem(self) -> str:
        return os.path.splitext(os.path.basename(self.path))[0]

    @property
    def folder(self) -> str:
        return os.path.basename(os.path.dirname(self.path))


def read_sources(store: Store, paths: Sequence[str]) -> Iterator[Source]:
    """Each named file and each note in a named folder, once. One that cannot be read is reported."""
    seen = set()
    for given in paths:
        path = expand(given, store.cwd)
        is_folder = os.path.isdir(path)
        files = list(_files_in(store, path)) if is_folder else [path]
        if not files:
            store.report_unreadable(path, RecordError("it holds no Markdown file and no memory.jsonl"))
        for file in files:
            source = Source(file, source_name(store, file), is_folder)
            if source.name in seen:
                continue
            seen.add(source.name)
            try:
                source.text = _read_text(source)
            except RecordError as error:
                store.report_unreadable(file, error)
            else:
                yield source


def source_name(store: Store, path: str) -> str:
    path = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    top = (store.here or store.repo).root + "/"
    return path.removeprefix(top) if path.startswith(top) else home_as_tilde(path)


def _files_in(store: Store, folder: str) -> Iterator[str]:
    """Hidden entries, such as `.obsidian` and `.trash`, are passed over, and no symlink to a folder is followed."""

    def report(error: OSError) -> None:
        store.report_unreadable(error.filename, RecordError(error.strerror or "it cannot be opened"))

    for parent, folders, names in os.walk(folder, onerror=report):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in SKIPPED_FOLDERS)
        for name in sorted(names):
            if name[0] != "." and name.lower().endswith(
                (*MARKDOWN_ENDINGS, "memory.jsonl", "memory.json", "issues.jsonl")
            ):
                yield os.path.join(parent, name)


def _read_text(source: Source) -> str:
    if is_secret_file(source.path):
        raise RecordError("a file of this name holds secrets, so it is never imported")
    data = read_file(source.path, MEMORY_LIMIT if source.ending in MEMORY_ENDINGS else MIB)
    if data is None:
        raise RecordError("there is no such file")
    text = decode(data)
    # Binary data may pass for UTF-16 without a byte-order mark, but then has no word in ASCII.
    if "\0" in text or (b"\0" in data and not _ASCII_WORD.search(text) and not data.startswith(_MARKS)):
        raise RecordError("it is binary or damaged; save it as text")
    if source.ending not in ("", *TEXT_ENDINGS, *MEMORY_ENDINGS, *YAML_ENDINGS):
        raise RecordError("import reads Markdown (.md, .txt), YAML and memory.jsonl; rename it if it is one of those")
    if not text.strip():
        raise RecordError("it is empty")
    return text
