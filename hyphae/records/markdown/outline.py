"""The structure of a Markdown text, as places in its lines, and the field that each heading stands for."""

from __future__ import annotations

import json
import re
import tomllib
from typing import TYPE_CHECKING, NamedTuple

from markdown_it import MarkdownIt

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, Record
from hyphae.records.fields import plain_key
from hyphae.records.yaml_reader import read_yaml

if TYPE_CHECKING:
    from markdown_it.token import Token


_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(?P<yaml>(?:[^\n]*\n){0,500}?)(?:---|\.\.\.)[ \t]*(?:\n|\Z)")
_TOML_FRONT_MATTER = re.compile(r"\s*\+\+\+[ \t]*\n(?P<toml>(?:[^\n]*\n){0,500}?)\+\+\+[ \t]*(?:\n|\Z)")
_HAS_KEY = re.compile(r"^[\w\"'][^\n:]{0,60}:(?: |$)", re.MULTILINE)
_BOX = re.compile(r"\[([ xX])\]\s")
_HEADING_WITHOUT_SPACE = re.compile(r"(#{2,6})([^\W\d].*)")
_MARKS_BEFORE_NO_BREAK_SPACE = re.compile(r"(?m)^(#{1,6})\xa0")  # as a Mac types it, with Option still held
_CODE_SPAN = re.compile(r"`[^`\n]*`")


class Heading(NamedTuple):
    lines: range
    level: int
    text: str


class Item(NamedTuple):
    """A list item, with the items nested in it."""

    lines: range
    box: str  # " " when unticked, "x" when ticked, empty without a box
    is_nested: bool


class Outline:
    """`lines` is the text below the front matter. The other attributes point into it."""

    def __init__(self, text: str) -> None:
        self.front_matter, body = _split_front_matter(text)
        body = _MARKS_BEFORE_NO_BREAK_SPACE.sub(r"\1 ", body)
        self.lines = body.split("\n")
        self.headings: list[Heading] = []
        self.items: list[Item] = []
        self.paragraph_lines: list[int] = []  # outside lists and quotes
        self.text_lines: dict[int, None] = {}  # all but headings and code, in order
        self._inline_texts: list[str] = []
        tokens = MarkdownIt("commonmark").enable("table").disable("inline").parse(body)
        for at, token in enumerate(tokens):
            if token.map:
                self._note(token, range(*token.map), tokens[at + 1 : at + 3])

    @property
    def title(self) -> Heading | None:
        """The first heading, if it stands above all the others."""
        stands_above = all(other.level > self.headings[0].level for other in self.headings[1:])
        return self.headings[0] if self.headings and stands_above else None

    def prose(self) -> str:
        """The text without its code, where brackets are no links."""
        return _CODE_SPAN.sub("", "\n".join(self._inline_texts))

    def _note(self, token: Token, lines: range, following: list[Token]) -> None:
        if token.type == "inline":
            self._inline_texts.append(token.content)
            if not following or following[0].type != "heading_close":
                self.text_lines.update(dict.fromkeys(lines))
        elif token.type == "list_item_open":
            box = _BOX.match(following[-1].content) if following[0].type == "paragraph_open" else None
            self.items.append(Item(lines, box[1].lower() if box else "", is_nested=token.level > 1))
        elif token.type == "heading_open" and token.level == 0 and not _is_paragraph_above_rule(token, following[0]):
            self.headings.append(Heading(lines, int(token.tag[1]), following[0].content))
        elif token.type in ("heading_open", "paragraph_open"):
            # Markdown counts an unindented line right below a list as part of its last item. Writers do not.
            for number in lines if token.level == 0 else filter(self._is_unindented, lines[1:]):
                if typed := _HEADING_WITHOUT_SPACE.fullmatch(self.lines[number]):
                    self.headings.append(Heading(range(number, number + 1), len(typed[1]), typed[2].strip("# ")))
                else:
                    self.paragraph_lines.append(number)

    def _is_unindented(self, number: int) -> bool:
        return not self.lines[number].startswith((" ", "\t", ">"))


def _is_paragraph_above_rule(heading: Token, inline: Token) -> bool:
    """Markdown makes a heading of any text right above `---`, where the writer often meant a rule."""
    return heading.markup == "-" and ("\n" in inline.content or inline.content.endswith("."))


def _split_front_matter(text: str) -> tuple[Record, str]:
    """Front matter that is not valid YAML or TOML stays in the text."""
    try:
        if found := _TOML_FRONT_MATTER.match(text):
            given = read_yaml(json.dumps(tomllib.loads(found["toml"]), default=str, ensure_ascii=False))
        elif (found := _FRONT_MATTER.match(text)) and _HAS_KEY.search(found["yaml"]):
            given = read_yaml(found["yaml"])
        else:
            return {}, text
    except (RecordError, tomllib.TOMLDecodeError, RecursionError):
        return {}, text
    spelled = {plain_key(key) if key != COMMENTS else "comments": value for key, value in given.items()}
    return (spelled if len(spelled) == len(given) else given), text[found.end() :]


# Which field of a capsule a heading stands for.


# Headings that only name their field. A plural counts as its singular.
_SYNONYMS = {
    "task": "task, goal, objective, aim, mission, purpose, focus, work focus, task description",
    "decisions": "decision, decision made, decision taken, decision log, decision so far, design decision",
    "open_questions": "question, open question, unresolved question, outstanding question",
    "next_steps": "next, next step, next up, up next, what next, what is next, next action, action item, todo, to do",
    "relevant_files": "file, relevant file",
    "context": "context, note",
    "handoff_effort": "handoff effort",
}
_FILLERS = frozenset(("the", "our", "my", "key", "main", "current", "important", "active", "overall", "immediate"))
_FIELD_OF = {synonym: field for field, synonyms in _SYNONYMS.items() for synonym in synonyms.split(", ")}
# Headings that say more than that, and so are kept. The first pattern that fits decides.
_TELLING = {
    "task": r"^((project|session|primary|original) )?(goal|objective)\b(?!.*\b(non goal|context|background|status)\b)"
    r"|^what (we|i) (are|were|am|was) (doing|working|trying|building)|^(original|user|primary) request",
    "open_questions": r"^(?!answered|resolved).*\b(question|unknown|unresolved|undecided|blocker)\b"
    r"|\bopen (issue|point|decision)\b"
    r"|\b(pending decision|decision (needed|pending|to))\b",
    "context": r"^(completed|done|finished|resolved)\b|\b(non goal|context|note|background|status|state|gotcha)\b",
    "decisions": r"\b(decision|decided|what (worked|did not work|failed|we tried)|dead end|rejected)\b"
    r"|\b(failed (approache?|attempt)|tried|not to do|to avoid)\b",
    "next_steps": r"\b(next (step|action|task|goal)|todo|(?<!how )to do|remaining|follow up|action item)\b"
    r"|\bwhat (is )?(left|next)\b|\b(to be|not yet) done\b|^next session priorit"
    r"|^((pending|open|outstanding|upcoming|planned) (task|work|item)|how to (resume|continue)|(upcoming|coming up)$)"
    r"|^next (session$|phase|sprint|week|month|milestone|iteration|time|priorit|up|for)",
    "relevant_files": r"^(\w+ )?file( (changed|modified|touched|involved|created|edited|to \w+( at)?|of interest))*$",
}
_RULED_OUT = (
    r"\b(out of scope|not in scope|non goal|not to do|not doing|to avoid)\b"
    r"|\b(do|wo|will) not( (do|touch|change)\b|$)|^rejected"
)
_LONGEST_TELLING = 10  # words; a longer heading is a sentence that happens to hold one of them


class Meaning(NamedTuple):
    field: str  # empty when the heading names none
    is_only_name: bool = False


def meaning_of(heading: str) -> Meaning:
    words = _words(heading)
    if field := _FIELD_OF.get(" ".join(word for word in words if word not in _FILLERS)):
        return Meaning(field, is_only_name=not re.search(r"\w.*\d", re.sub(r"^[\W\d]+", "", heading)))
    if len(words) > _LONGEST_TELLING:
        return Meaning("")
    phrase = " ".join(words)
    if re.match(r"(next step|(key |active )?decision(?! (needed|pending|to))) ", phrase):  # "Decisions and context"
        return Meaning("next_steps" if phrase.startswith("next") else "decisions")
    if field := next((field for field, pattern in _TELLING.items() if re.search(pattern, phrase)), ""):
        return Meaning(field)
    name, *remark = re.split(r" [(\[|]", heading, maxsplit=1)  # "Next (week 3)"
    return Meaning(named.field if remark and (named := meaning_of(name)).is_only_name else "")


def rules_out(heading: str) -> bool:
    """Whether a heading says that what follows it is not to be done."""
    return bool(re.search(_RULED_OUT, " ".join(_words(heading))))


def _words(heading: str) -> list[str]:
    """Lower-case words in the singular, without numbers, emoji or punctuation."""
    text = plain_key(heading[:200].replace("’", "'").replace("TODO", "todo").replace("ToDo", "todo"))
    text = text.replace("n't", " not").replace("'s", " is").replace("'re", " are")
    words = re.findall(r"[^\W\d_]+", text)
    return [word if word in ("is", "was", "focus", "status") else re.sub(r"(?<!s)s$", "", word) for word in words]
