"""Whether a Markdown file is a hand-off, which becomes a thread, or a note, which becomes a node."""

from __future__ import annotations

import re

from hyphae.importing.sources import Source
from hyphae.records.fields import as_text, plain_key
from hyphae.records.markdown.outline import Outline
from hyphae.records.markdown.sections import Sections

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
