"""A hand-off in Markdown, YAML or JSON as a capsule's fields. What belongs to no other field is context."""

import re
from bisect import bisect_right
from collections.abc import Callable

from hyphae.errors import ConflictMarkersError, RecordError
from hyphae.records import Record
from hyphae.records.capsule import read_fields
from hyphae.records.fields import TEXT_FIELDS, as_text
from hyphae.records.markdown.outline import Heading, Outline, meaning_of, rules_out
from hyphae.records.writer import check_size
from hyphae.text.decoding import decode

CONTEXT = "context"
# A label does a heading's work: `**Goal:** text`, `**Goal**`, `Goal: text`, also as a list's item.
_LABEL = re.compile(
    r"(?:(?:[-*+]|\d{1,3}[.)]) +)?[^\w*]{0,4}"
    r"(?:(?:\*\*|__)(?P<bold>[^*\n]{1,80}?)(?::(?:\*\*|__)|(?:\*\*|__)(?::|\s*$))|(?P<plain>\w[\w '’-]{1,30}):(?= |$))"
    r" *(?P<rest>.*)"
)
_UNTICKED = re.compile(r"(\s*(?:[-*+]|\d+[.)]) +)\[ \] +")
_AFTER_NAME = re.compile(r":|[—–→]| --? ")
_DONE = r"(?:completed?|done|finished|shipped|merged|resolved)\b(?!.{0,20}\b(?:except|but|apart|once|when|pending)\b)"
_TICK = "[✅✔☑✓🗹]"
# The ways to tick a line off without a box: a mark before or after it or in a table's cell, or a stroke through it.
_TICKED_OFF = re.compile(
    rf"^(?:\s*+(?:[-*+]|\d+[.)]) +|\s*+)[*_]*+(?:{_TICK}|\[[xX]\]|:white_check_mark:|(?-i:DONE\b)|done:|~~[^~]+~~\W*$)"
    rf"|(?:{_TICK}\W{{0,4}}(?:{_DONE})?|[(\[]{_DONE}[^()]{{0,20}}[)\]]|[—–:-] \**+(?:done|completed))\W{{0,4}}$"
    rf"|\| *+(?:{_TICK}|{_DONE} *+\|)",
    re.IGNORECASE,
)
_STATUS_DONE = re.compile(rf"\b(?:status|state)[*_]*+:\W{{0,8}}(?:{_DONE}|{_TICK}\W{{0,4}}$)", re.IGNORECASE)
_ONLY_STATUS = re.compile(r"(?i)\W*+(?:status|state)\b")
# The first line of a log's entry, where that is no heading: bold text that is not a label such as `**Date:**`.
_ENTRY_TITLE = re.compile(r"\W{0,4}?\*\*[^*]+(?<!:)\*\*(?!:)|\W{0,4}?\*\*[^*]*\d[^*]*\*\*")
_DRAWN_BRANCH = re.compile(r"[├└│┣┗┃╰]|^[\s|]*+[|`+\\]--")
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
    """Gives each line a field: first by heading, then by label, then by whether it is finished."""

    def __init__(self, outline: Outline) -> None:
        self._outline = outline
        self._lines: list[str | None] = list(outline.lines)  # None for a heading that only names its field
        self._field_of = [CONTEXT] * len(outline.lines)
        self._title: Heading | None = None
        self._not_to_do: set[int] = set()  # the lines below a heading such as "Out of scope"
        self._heading_starts = [heading.lines.start for heading in outline.headings]
        self._field_headings: set[Heading] = set()  # those that name a field
        self._task_entries: list[Heading] = []  # the others, right below the goal's
        self.named: set[str] = set()  # the fields, other than context, that the text names
        self._sort_by_headings()
        self._sort_by_labels()
        self.headed = set(self.named) - {CONTEXT}  # those named by a heading or a label
        self._finished: set[int] = set()
        self._sort_out_finished()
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
        fields["task"] = fields["task"] or self._entry_in_hand()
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
            name, rest = [*_AFTER_NAME.split(heading.text, maxsplit=1), ""][:2]
            is_label = bool(rest.strip()) and meaning_of(name).is_only_name  # "## Goal: ship it"
            field, is_only_name = meaning_of(name if is_label else heading.text)
            if (
                heading is headings[0]
                and heading.level == 1
                and not is_only_name
                and (self._outline.title or not field)
            ):
                self._title, field = heading, CONTEXT
            if field:
                self._field_headings.add(heading)
            elif above and above[-1][1] == "task":
                self._task_entries.append(heading)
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

    def _sort_out_finished(self) -> None:
        """Finished work is context, though it stands below the goal or among the next steps."""
        outline = self._outline
        items = {item.lines.start: item.lines for item in outline.items}
        entries = [
            self._below(heading)
            for heading in outline.headings
            if self._is_entry(heading) and _TICKED_OFF.search(heading.text[:300])
        ]
        for number in outline.text_lines:
            line = outline.lines[number][:1000]
            if _STATUS_DONE.search(line):
                entries.append(self._entry_around(number))
            elif _TICKED_OFF.search(line) and self._lines[number] == outline.lines[number]:
                entries.append(items.get(number) or range(number, number + 1))
        for entry in entries:
            # The steps that a finished job lists under a heading of their own are still to do.
            ended = ("task", "next_steps") if self._field_of[entry.start] == "next_steps" else ("task",)
            self._finished.update(entry)
            for number in entry:
                if self._field_of[number] in ended:
                    self._field_of[number] = CONTEXT

    def _is_entry(self, heading: Heading) -> bool:
        """Whether a heading names a piece of work, and not a field or the whole text."""
        return heading is not self._title and heading not in self._field_headings

    def _below(self, heading: Heading) -> range:
        """A heading with its text and its subsections."""
        later = self._outline.headings[bisect_right(self._heading_starts, heading.lines.start) :]
        ends = (other.lines.start for other in later if other.level <= heading.level)
        return range(heading.lines.start, next(ends, len(self._lines)))

    def _entry_around(self, number: int) -> range:
        """The lines that a `Status:` on this line speaks of: a list's item, a subsection, or a titled paragraph."""
        outline, lines = self._outline, self._outline.lines
        stands_alone = _ONLY_STATUS.match(lines[number])
        around = [item.lines for item in outline.items if number in item.lines]
        if items := [item for item in around if item.start < number or not stands_alone]:
            return items[-1]
        if not stands_alone:
            return range(number, number + 1)
        position = bisect_right(self._heading_starts, number)
        heading = outline.headings[position - 1] if position else None
        first = heading.lines.stop if heading else 0
        last = self._heading_starts[position] if position < len(outline.headings) else len(lines)

        def parted_by(is_start: Callable[[int], object]) -> range:
            start = next((at for at in range(number - 1, first, -1) if is_start(at)), first)
            return range(start, next((at for at in range(number + 1, last) if is_start(at)), last))

        if heading and self._is_entry(heading):
            return self._below(heading)
        if any(_ENTRY_TITLE.match(line) or _RULE.fullmatch(line[:200]) for line in lines[first:number]):
            return parted_by(lambda at: _ENTRY_TITLE.match(lines[at]) or _RULE.fullmatch(lines[at][:200]))
        return parted_by(lambda at: lines[at].strip() and not lines[at - 1].strip())

    def _entry_in_hand(self) -> str:
        """Where the goal's section holds only subsections: the title of the first that is not finished."""
        return next((entry.text for entry in self._task_entries if entry.lines.start not in self._finished), "")

    def _sort_by_boxes(self) -> None:
        """Unticked boxes are next steps, unless they are listed as questions or as things not to do."""
        for item in self._outline.items:
            first, field = item.lines.start, self._field_of[item.lines.start]
            if item.box == " " and field != "open_questions" and first not in self._not_to_do:
                self._assign(item.lines, "next_steps")
                line = _UNTICKED.sub(r"\1", self._lines[first] or "", count=1)
                self._lines[first] = line if field == "next_steps" else line.lstrip()


def is_finished(line: str) -> bool:
    """Whether a line marks its work as done."""
    return bool(_TICKED_OFF.search(line[:1000]) or _STATUS_DONE.search(line[:1000]))


def _without_trees(section: str) -> str:
    """A folder tree, drawn or indented, has only bare names, and may begin above or below the project's top."""
    lines, kept, folder_indent = section.split("\n"), [], None
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        indent = len(line) - len(line.lstrip())
        if folder_indent is not None and indent <= folder_indent:
            folder_indent = None
        is_folder = re.match(r"[\s*+`-]*+[^\s`*]+/(?![^\s`*:])", line)
        if is_folder and folder_indent is None and len(following) - len(following.lstrip()) > indent:
            folder_indent = indent
        elif folder_indent is None and not (_DRAWN_BRANCH.search(line) or _DRAWN_BRANCH.search(following)):
            kept.append(line)
    return "\n".join(kept)


def _joined(lines: list[str]) -> str:
    """Lines as one text, without the blank lines and rules at its ends."""
    filled = [at for at, line in enumerate(lines) if line.strip() and not _RULE.fullmatch(line[:200])]
    return "\n".join(lines[filled[0] : filled[-1] + 1]).rstrip() if filled else ""


def _paths_in(section: str) -> tuple[str, str]:
    """The paths that a list of files names, and the list itself if it says more than those."""
    quoted = _LISTED_WITH_SPACES.sub(r"`\1`", _without_trees(section))
    words = [word for word in _PATH_WITH_SPACES.sub("", quoted).split() if len(word) < 300]
    # "read/write" is no path, unless it is set as code.
    likely = [word for word in words if "`" in word or "." in word.rstrip(".") or word.endswith("/")]
    likely = [word for word in likely if not _ABBREVIATION.fullmatch(word)]
    found = [path.rstrip(".") for word in likely for path in _PATH.findall(word)]
    paths = dict.fromkeys(found + _PATH_WITH_SPACES.findall(quoted))
    has_more = bool(re.search(r"[^\W\d]", " ".join(word for word in section.split() if word.strip("`,") not in paths)))
    heading = "" if section.startswith(("#", "**")) else "## Files\n"
    return ", ".join(paths), heading + section if has_more else ""


# A hand-off as a capsule's fields, whether it is written in YAML, JSON or Markdown.


_YAML_START = re.compile(rf"(?:[ \t]*(?:#.*|```\w*)?\n)*+\s*(?:\{{|(?:thread_name|{'|'.join(TEXT_FIELDS)}):)")


def read_typed_fields(data: bytes) -> Record:
    """The fields that a text gives. What is not recognisably Markdown is read, or refused, as YAML."""
    check_size(len(data))
    text = decode(data)
    if _YAML_START.match(text) or "\0" in text:
        return read_fields(data)
    outline = Outline(text)
    sections = Sections(outline)
    try:
        as_yaml = read_fields(data)
    except RecordError as error:
        if isinstance(error, ConflictMarkersError) or not (outline.headings or outline.front_matter or sections.named):
            raise
        return sections.fields()
    # YAML takes a heading for a comment, and a line such as `Goal: ship it` for a key that no brief shows.
    return sections.fields() if sections.named - as_yaml.keys() else as_yaml
