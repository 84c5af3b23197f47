"""A conversation is a list of turns, in one form for all hosts. Times are microseconds since the epoch."""

import json
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, TypeVar

from hyphae.errors import RecordError
from hyphae.git.repo import DETACHED
from hyphae.text.lines import one_line

_SHORTEST_TELLING_PROMPT = 12  # "go on" and "yes please" say nothing about the work
_LATEST_TIME = 253_402_300_799_000_000  # the end of the year 9999

_Stored = TypeVar("_Stored")


class Kind(StrEnum):
    SAID = "said"  # by the agent
    PLAN = "plan"  # one that the user approved
    FINDINGS = "findings"  # a subagent's
    SUMMARY = "summary"  # of a compaction
    ANSWER = "answer"  # the user's, after the agent's question
    REFUSAL = "refusal"  # what the user refused, and their reason
    EDIT = "edit"
    COMMAND = "command"
    TODOS = "todos"  # the open ones, one a line
    CUT_SHORT = "cut_short"  # by an interrupt or an error


USERS_WORDS = (Kind.ANSWER, Kind.REFUSAL)
AGENTS_WORDS = (Kind.SAID, Kind.PLAN, Kind.FINDINGS, Kind.SUMMARY)


@dataclass
class Step:
    kind: str = Kind.SAID
    text: str = ""
    output: str = ""  # the end of a command's
    failed: bool = False
    exit_code: int = 0  # also 0 where the host does not give it


@dataclass
class Turn:
    """A prompt, and all that followed until the next."""

    at: int = 0
    machine: str = ""
    host: str = ""
    branch: str = ""
    prompt: str = ""  # empty where the agent went on unasked
    steps: list[Step] = field(default_factory=list)
    position: int = 0  # where it begins in its transcript, for a rewind
    n: int = 0  # its number among the turns that are shown with it; not stored

    @property
    def user(self) -> str:
        return "\n\n".join(filter(None, [self.prompt, *self.texts(*USERS_WORDS)]))

    @property
    def agent(self) -> str:
        """What is no plain reply says what it is."""
        words = (step for step in self.steps if step.kind in AGENTS_WORDS)
        return "\n\n".join(step.text if step.kind == Kind.SAID else f"[{step.kind}] {step.text}" for step in words)

    @property
    def identity(self) -> tuple[int, str, str]:
        """The same in every conversation that has a copy of this turn."""
        return self.at, self.machine, self.prompt

    def texts(self, *kinds: Kind) -> list[str]:
        return [step.text for step in self.steps if step.kind in kinds]


@dataclass
class BranchUse:
    """A conversation's work on one branch."""

    first_prompt: str = ""
    last_prompt: str = ""
    asked_at: int = 0  # when its last turn there began
    updated_at: int = 0
    commit: str = ""  # where the branch stood then


@dataclass
class Conversation:
    """What is known of one session's conversation without reading its turns."""

    id: str = ""
    machine: str = ""
    author: str = ""
    host: str = ""
    headless: bool = False  # a script ran it
    began_at: int = 0
    updated_at: int = 0  # 0 until its own session has added something
    length: int = 0  # in turns
    branches: dict[str, BranchUse] = field(default_factory=dict)
    renamed: dict[str, str] = field(default_factory=dict)  # the present name of a branch that its turns name
    continues: dict[str, int] = field(default_factory=dict)  # those whose turns it began with: their `updated_at` then

    @property
    def branch(self) -> str:
        """The one that it worked on last."""
        return max(self.branches, key=lambda name: self.branches[name].updated_at, default=DETACHED)

    def note(self, turn: Turn, at: int, commit: str = "") -> None:
        """Count in a turn that grew at this time."""
        self.began_at = self.began_at or turn.at
        self.updated_at = max(self.updated_at + 1, at)
        use = self.branches.setdefault(self.renamed.get(turn.branch, turn.branch), BranchUse())
        use.asked_at, use.updated_at, use.commit = turn.at, self.updated_at, commit or use.commit
        if asked := one_line(turn.prompt, 200):
            use.last_prompt = asked
            if len(use.first_prompt) < min(len(asked), _SHORTEST_TELLING_PROMPT):
                use.first_prompt = asked


def encode(value: object) -> bytes:
    """One line of JSON, without the fields that are empty."""

    def filled(stored: object) -> dict[str, object]:
        return {name: item for name, item in vars(stored).items() if item and name != "n"}

    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=filled)
    return text.encode("utf-8", "replace") + b"\n"


def decode_turns(page: bytes) -> list[Turn]:
    """A damaged line costs only its own turn."""
    turns = []
    for line in page.splitlines():
        try:
            turn = checked(Turn, json.loads(line))
            turn.steps = [checked(Step, step) for step in turn.steps]
        except (RecordError, ValueError, RecursionError):
            continue
        turns.append(turn)
    return turns


def decode_conversations(index: bytes) -> list[Conversation]:
    """A damaged line costs only its own conversation."""
    conversations = []
    for line in index.splitlines():
        try:
            one = checked(Conversation, json.loads(line))
            one.branches = {name: checked(BranchUse, use) for name, use in one.branches.items()}
        except (RecordError, ValueError, RecursionError):
            continue
        commits = "".join(use.commit for use in one.branches.values())  # these reach git's command line
        is_plain = one.id.isalnum() and not commits.strip("0123456789abcdef")
        if is_plain and {*map(type, one.renamed.values())} <= {str} and {*map(type, one.continues.values())} <= {int}:
            conversations.append(one)
    return conversations


def checked(kind: type[_Stored], saved: Any) -> _Stored:
    """Unknown keys are ignored, since a later release may add some."""
    if not isinstance(saved, dict):
        raise RecordError("it is not an object")
    made = kind()
    for name in vars(made).keys() & saved.keys():
        value, default = saved[name], getattr(made, name)
        fits = isinstance(value, str if isinstance(default, str) else type(default))
        if not fits or (isinstance(value, int) and abs(value) > _LATEST_TIME):
            raise RecordError(f"its {name} has the wrong kind of value")
        setattr(made, name, value)
    return made
