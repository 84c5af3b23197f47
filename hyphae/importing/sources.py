"""The files that an import names: find them, read them, and tell a hand-off from a note."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hyphae.errors import RecordError
from hyphae.records.fields import as_text, plain_key
from hyphae.records.markdown.outline import Outline
from hyphae.records.markdown.sections import Sections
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


# Whether a Markdown file is a hand-off, which becomes a thread, or a note, which becomes a node.


_HANDOFF = re.compile(r"(?i)\bhand[-_ ]?o(?:ff|ver)s?\b")
_MEMORY_BANK_FOLDERS = ("memory_bank", "memorybank", "cline_docs")
_MEMORY_BANK_FILES = ("active_context", "activecontext", "progress", "projectbrief", "project_brief")
# Files that tell every agent or contributor how to work here. They have goals and to-dos too, and never end.
_STANDING_RULES = re.compile(
    r"(?i)/(?:(?:claude|agents?|gemini|qwen|warp|crush|conventions|contributing|skill)(?:\.\w+)?\.md"
    r"|[^/]*instructions\.md|[^/]*\.mdc|\.\w+rules(?:\.md|/.*)?|\.goosehints|\.\w+/(?:rules|steering)/.*)$"
)
_DECISION_FOLDERS = ("adr", "adrs", "decisions", "decision_records", "architecture_decisions")
_DECISION_NAME = re.compile(r"(?i)\W*adr(?![a-z])")
_DECISION_PARTS = re.compile(r"(?im)^[\W\d]*(status|consequences|considered options|decision)\b")


def is_handoff(source: Source, outline: Outline) -> bool:
    if _STANDING_RULES.search(source.path) or is_decision_record(source, outline):
        return False
    front = outline.front_matter
    is_memory_bank = plain_key(source.folder.lstrip(".")) in _MEMORY_BANK_FOLDERS
    if is_memory_bank or "thread_name" in front or _HANDOFF.search(as_text(front.get("type"))):
        return True
    sections = Sections(outline)
    # A note may be about hand-offs. So with front matter, the name is not enough.
    if _HANDOFF.search(plain_key(f"{source.folder} {source.stem}").replace("_", " ")):
        return not front or bool(sections.named) or bool(_HANDOFF.fullmatch(source.stem))
    if front:
        return False
    if plain_key(source.stem) in _MEMORY_BANK_FILES:
        return True
    if source.in_folder:  # among many notes, one with a tick box or a heading "Goals" is still a note
        return "next_steps" in sections.headed and len(sections.headed) > 1
    return bool(sections.named) or "[[" not in outline.prose()


def is_decision_record(source: Source, outline: Outline) -> bool:
    title = outline.headings[0].text if outline.headings else ""
    if _DECISION_NAME.match(title) or _DECISION_NAME.match(source.stem):
        return True
    if plain_key(source.folder) in _DECISION_FOLDERS:
        return True
    # A hand-off has "Status" and "Decisions" too, but neither the singular nor "Consequences".
    headings = "\n".join(heading.text[:100] for heading in outline.headings)
    parts = {part.lower() for part in _DECISION_PARTS.findall(headings)}
    has_steps = "next_steps" in Sections(outline).headed
    return "decision" in parts and len(parts) > 1 and ("consequences" in parts or not has_steps)
