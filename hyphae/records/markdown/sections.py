"""Sort the lines of a Markdown hand-off into a capsule's fields. What belongs to no other field is context."""

from __future__ import annotations

import re

from hyphae.records import Record
from hyphae.records.fields import TEXT_FIELDS, as_text
from hyphae.records.markdown.headings import meaning_of, rules_out
from hyphae.records.markdown.outline import Heading, Outline

CONTEXT = "context"
# A label does a heading's work: `**Goal:** text`, `**Goal**`, `Goal: text`, also as a list's item.
_LABEL = re.compile(
    r"(?:(?:[-*+]|\d{1,3}[.)]) +)?[^\w*]{0,4}"
    r"(?:(?:\*\*|__)(?P<bold>[^*\n]{1,80}?)(?::(?:\*\*|__)|(?:\*\*|__)(?::|\s*$))|(?P<plain>\w[\w '’-]{1,30}):(?= |$))"
    r" *(?P<rest>.*)"
)
_UNTICKED = re.compile(r"(\s*(?:[-*+]|\d+[.)]) +)\[ \] +")
_RULE = re.compile(r"\s*(?:[-*_] *){3,}")
_PATH = re.compile(r"(?<![\w:/.@~-])(?:[\w.@~-]*+/[\w.@/\[\]-]++|[\w@-][\w.@-]*\.[A-Za-z]\w{0,5}\b|\w*file\b(?=`))")
_ABBREVIATION = re.compile(r"(?i)\W*(?:e\.g|i\.e|n\.b|a\.k\.a)\W*")
_PATH_WITH_SPACES = re.compile(r"`([\w.-]++/[\w/-]++(?: [\w/-]++){1,5}\.[A-Za-z]\w{0,5})(?::[\d-]++)?`")
# An item that is one path, such as "- docs/My Notes.md".
_LISTED_WITH_SPACES = re.compile(
    r"(?m)^[ \t]*[-*+] +([\w.-]++/(?:[\w-]++/)*+[\w-]++(?: [\w-]++){1,3}\.[A-Za-z]\w{0,5})$"
)
_GENERIC_TITLE = re.compile(
    r"(?i)\W*(?:(?:session|project|agent) )?(?:hand[- ]?o(?:ff|ver))?(?: ?(?:notes?|doc\w*|\.md))?\W*"
)


class Sections:
    """Gives each line a field: first by heading, then by label, then by tick box."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._lines: list[str | None] = list(outline.lines)  # None for a heading that only names its field
        self._field_of = [CONTEXT] * len(outline.lines)
        self._title: Heading | None = None
        self._not_to_do: set[int] = set()  # the lines below a heading such as "Out of scope"
        self.named: set[str] = set()  # the fields, other than context, that the text names
        self._sort_by_headings()
        self._sort_by_labels()
        self.headed = set(self.named) - {CONTEXT}  # those named by a heading or a label
        self._sort_by_boxes()
        self.named.discard(CONTEXT)

    def fields(self) -> Record:
        """The fields that have text. Without a goal, a title that says something is the task."""
        lines: dict[str, list[str]] = {field: [] for field in TEXT_FIELDS}
        front_matter = dict(self._outline.front_matter)
        name = as_text(front_matter.pop("thread_name", ""))
        for key, value in front_matter.items():
            meaning = meaning_of(key)
            field = meaning.field if meaning.is_only_name else CONTEXT
            lines[field].append(as_text(value if meaning.is_only_name else {key: value}))
        title_lines = range(0)
        if not lines["task"] and "task" not in self.named:
            title = self._title.text if self._title else as_text(front_matter.get("title"))
            if not _GENERIC_TITLE.fullmatch(title[:200]):
                lines["task"], title_lines = [title], self._title.lines if self._title else title_lines
        for number, (line, field) in enumerate(zip(self._lines, self._field_of, strict=True)):
            if line is not None and number not in title_lines:
                lines[field].append(line)
        fields = {field: _joined(its_lines) for field, its_lines in lines.items()}
        fields["relevant_files"], described = _paths_in(fields["relevant_files"])
        fields[CONTEXT] = _joined([fields[CONTEXT], "", described])
        return {field: text for field, text in {"thread_name": name, **fields}.items() if text}

    def _assign(self, lines: range, field: str) -> None:
        self._field_of[lines.start : lines.stop] = [field] * len(self._field_of[lines.start : lines.stop])
        self.named.add(field)

    def _sort_by_headings(self) -> None:
        headings = self._outline.headings
        ends = [heading.lines.start for heading in headings[1:]] + [len(self._lines)]
        above: list[tuple[int, str]] = []  # the level and field of each heading that encloses this one
        ruled_out_at: int | None = None  # the level of the enclosing heading that says not to do something
        for heading, end in zip(headings, ends, strict=False):
            above = [(level, field) for level, field in above if level < heading.level]
            name, colon, rest = heading.text.partition(":")
            is_label = bool(colon and rest.strip()) and meaning_of(name).is_only_name  # "## Goal: ship it"
            field, is_only_name = meaning_of(name if is_label else heading.text)
            if (
                heading is headings[0]
                and heading.level == 1
                and not is_only_name
                and (self._outline.title or not field)
            ):
                self._title, field = heading, CONTEXT
            # A part of a list of steps or decisions belongs to that list, but the task stays short.
            field = field or (above[-1][1] if above and above[-1][1] != "task" else CONTEXT)
            above.append((heading.level, field))
            self._assign(range(heading.lines.start, end), field)
            if ruled_out_at is None or heading.level <= ruled_out_at:
                ruled_out_at = heading.level if heading is not self._title and rules_out(heading.text) else None
            if ruled_out_at is not None:
                self._not_to_do.update(range(heading.lines.start, end))
            if is_only_name and (field != CONTEXT or name.strip().lower() == CONTEXT):
                for number in heading.lines:
                    self._lines[number] = None
                self._lines[heading.lines.start] = rest.strip() or None

    def _sort_by_labels(self) -> None:
        """Labels count only in context: within a list of steps, `**Goal:**` is the goal of one step."""
        outline = self._outline
        items = {item.lines.start: item.lines for item in outline.items if not item.is_nested}
        labels = {
            number: label
            for number in sorted((*outline.paragraph_lines, *items))
            if self._field_of[number] == CONTEXT and (label := _LABEL.fullmatch(outline.lines[number].strip()))
        }
        stops = {*(number for number in labels if number not in items), *(h.lines.start for h in outline.headings)}
        for number, label in labels.items():
            field, is_only_name = meaning_of(label["bold"] or label["plain"])
            # "Question: ..." and "**Blockers:**" are labels. "The remaining cost: ..." and "File: a.py" are prose.
            is_label = is_only_name or label["bold"] or not label["rest"]
            if field in ("", CONTEXT) or not is_label or self._field_of[number] != CONTEXT:
                continue
            self._assign(items.get(number) or range(number, self._end_of_label(number, label, stops)), field)
            if is_only_name:
                self._lines[number] = label["rest"] or None

    def _end_of_label(self, number: int, label: re.Match[str], stops: set[int]) -> int:
        """A label with text beside it covers its paragraph. One that stands alone covers all up to the next."""
        lines, end = self._outline.lines, number + 1
        while end < len(lines) and end not in stops and (lines[end].strip() or not label["rest"]):
            end += 1
        return end

    def _sort_by_boxes(self) -> None:
        """Unticked boxes are next steps, unless they are listed as questions or as things not to do."""
        for item in self._outline.items:
            first, field = item.lines.start, self._field_of[item.lines.start]
            if item.box == " " and field != "open_questions" and first not in self._not_to_do:
                self._assign(item.lines, "next_steps")
                line = _UNTICKED.sub(r"\1", self._lines[first] or "", count=1)
                self._lines[first] = line if field == "next_steps" else line.lstrip()
            elif item.box == "x" and field == "next_steps":
                self._assign(item.lines, CONTEXT)


def _joined(lines: list[str]) -> str:
    """Lines as one text, without the blank lines and rules at its ends."""
    filled = [at for at, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line[:200])]
    return "\n".join(lines[filled[0] : filled[-1] + 1]).rstrip() if filled else ""


def _paths_in(section: str) -> tuple[str, str]:
    """The paths that a list of files names, and the list itself if it says more than those."""
    quoted = _LISTED_WITH_SPACES.sub(r"`\1`", section)
    words = [word for word in _PATH_WITH_SPACES.sub("", quoted).split() if len(word) < 300]
    # "read/write" is no path, unless it is set as code.
    likely = [word for word in words if "`" in word or "." in word.rstrip(".") or word.endswith("/")]
    likely = [word for word in likely if not _ABBREVIATION.fullmatch(word)]
    found = [path.rstrip(".") for word in likely for path in _PATH.findall(word)]
    paths = dict.fromkeys(found + _PATH_WITH_SPACES.findall(quoted))
    has_more = bool(re.search(r"[^\W\d]", " ".join(word for word in section.split() if word.strip("`,") not in paths)))
    heading = "" if section.startswith(("#", "**")) else "## Files\n"
    return ", ".join(paths), heading + section if has_more else ""
