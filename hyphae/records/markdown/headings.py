"""Which field of a capsule a heading stands for."""

from __future__ import annotations

import re
from typing import NamedTuple

from hyphae.records.fields import plain_key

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
