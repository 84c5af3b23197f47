"""From a session's events to a draft: what to keep, redacted and cut."""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from hyphae.machine.drafts.cutting import by_importance, cut_middle, cut_prompt, keep_end
from hyphae.machine.drafts.merging import command_checksum, settles, without_repeats
from hyphae.machine.drafts.reader import EDIT, FAILED, OWN_MARK, PASSED, PROMPT, REPLY, TODOS, Event
from hyphae.records.draft import Draft, Entry, Failure
from hyphae.system.files import home_as_tilde

MOST_PROMPTS, MOST_REPLIES, MOST_FILES, MOST_TODOS, MOST_FAILURES, MOST_PASSED = 60, 6, 40, 20, 3, 30
LONGEST_PROMPT, LONGEST_REPLY, LONGEST_LINE, END_OF_OUTPUT, END_OF_EARLIER_REPLY = 1500, 1500, 200, 800, 400
# Past this many characters, a batch drops what no draft would keep. That bounds the memory of a first read.
_BATCH_SIZE = 3_000_000
_SIZE_OF_AN_EVENT = 500
# Long enough that redaction sees the whole of any secret that reaches into what the final cut keeps.
_PROMPT_BEFORE_REDACTION = 10_000
# Commands that only look, and fail whenever they find nothing.
_LOOKUPS = ("grep", "egrep", "rg", "ls", "cat", "head", "tail", "find", "which", "command", "test", "[", "diff", "sed")


class Batch:
    """Events on their way into a draft. Only those that it will keep are redacted, which is the slow part."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.prompts_left_out = 0
        self._size = 0

    def add(self, *events: Event) -> None:
        for event in events:
            if event.kind == PROMPT and len(event.text) > 2 * _PROMPT_BEFORE_REDACTION:
                event.text = cut_prompt(event.text, _PROMPT_BEFORE_REDACTION)
        self.events += events
        self._size += sum(len(event.text) + len(event.output) + _SIZE_OF_AN_EVENT for event in events)
        if self._size > _BATCH_SIZE:
            self.thin_out()

    def absorb(self, other: Batch) -> None:
        self.prompts_left_out += other.prompts_left_out
        self.add(*other.events)

    def thin_out(self) -> None:
        events = self.events
        prompts = [event for event in events if event.kind == PROMPT]
        distinct = list({event.text: event for event in reversed(prompts)}.values())[::-1]
        important = _most_important([event.text for event in distinct])
        self.prompts_left_out += len(distinct) - len(important)
        spoken = [event for event in events if event.kind in (PROMPT, REPLY)]
        last_replies = [
            event
            for event, following in zip(spoken, [*spoken[1:], None], strict=False)
            if event.kind == REPLY and not (following and following.kind == REPLY)
        ]
        commands = _latest_of_each(events, PASSED, FAILED)
        failures = [event for event in commands if event.kind == FAILED]
        kept = {
            *(distinct[position] for position in important),
            *prompts[-MOST_REPLIES:],  # they tell the last turns' replies apart
            *last_replies[-MOST_REPLIES:],
            *_latest_of_each(events, EDIT)[-10 * MOST_FILES :],
            *[event for event in commands if event.kind == PASSED][-10 * MOST_PASSED :],
            *failures[-MOST_FAILURES:],
            *[event for event in failures if not _is_lookup(event.text)][-MOST_FAILURES:],
            *[event for event in events if event.kind == TODOS][-1:],
        }
        self.prompts_left_out -= len({event.text for event in kept if event.kind == PROMPT}) - len(important)
        self.events, self._size = [event for event in events if event in kept], 0


class Noter:
    """Writes events into drafts. `root` is the top of the work tree that the session ran in."""

    def __init__(self, root: str, redact: Callable[[str], str]) -> None:
        self._root, self._redact = root, redact

    def note(self, draft: Draft, batch: Batch) -> None:
        batch.thin_out()
        draft.prompts_left_out += batch.prompts_left_out
        new_turn = not draft.replies or draft.asked_at > draft.replies[-1].at
        for event in batch.events:
            if event.kind == PROMPT:
                self._prompt(draft, event)
                new_turn = True
            elif event.kind == REPLY:
                self._reply(draft, event, new_turn)
                new_turn = False
            elif event.kind == EDIT:
                self._edit(draft, event)
            elif event.kind == TODOS:
                self._todos(draft, event)
            else:
                self._command(draft, event)
        _keep_within_limits(draft)

    def _prompt(self, draft: Draft, event: Event) -> None:
        # The user may paste one of hyphae's lines, and type their question after it.
        text = cut_prompt(self._clean(event.text) or self._clean(event.text.removeprefix(OWN_MARK)), LONGEST_PROMPT)
        may_be_known = event.is_reread or event.at <= draft.asked_at
        if text and not (may_be_known and any(prompt.text == text for prompt in draft.prompts)):
            draft.prompts.append(Entry(event.at, text))
        draft.asked_at = max(draft.asked_at, event.at)

    def _reply(self, draft: Draft, event: Event, new_turn: bool) -> None:
        """A turn keeps only its last reply."""
        if draft.replies and event.at <= draft.replies[-1].at:
            return  # the hook's input gave it before the transcript did, or another session has gone on since
        text = cut_middle(self._clean(_without_code_blocks(event.text)), LONGEST_REPLY)
        if new_turn:
            draft.replies = [*(reply for reply in draft.replies if reply.text != text), Entry(event.at, text)]
        elif draft.replies[-1].text != text:
            draft.replies[-1] = Entry(event.at, text)

    def _edit(self, draft: Draft, event: Event) -> None:
        folder, name = os.path.split(os.path.join(self._root, event.text.replace("\0", "")))
        path = os.path.relpath(os.path.join(os.path.realpath(folder), name), self._root)
        if not path.startswith(("../", ".git/")):
            path = self._line(path)
            draft.files = [*(file for file in draft.files if file.text != path), Entry(event.at, path)]

    def _todos(self, draft: Draft, event: Event) -> None:
        if event.at >= draft.updated_at:
            draft.todos = [self._line(todo) for todo in event.text.splitlines()[:MOST_TODOS]]

    def _command(self, draft: Draft, event: Event) -> None:
        if "hyphae" in event.text and re.match(r"(git[ -])?hyphae\b", event.text):
            return  # its output is hyphae's own text
        command = self._line(event.text.replace(f"cd {self._root} && ", "").replace(f"{self._root}/", ""))
        checksum = command_checksum(command)

        def is_outdated(failure: Failure) -> bool:
            is_run_again = command_checksum(failure.command) == checksum
            is_settled = event.kind == PASSED and settles(command, failure.command)
            return failure.at <= event.at and (is_run_again or is_settled)

        draft.failures = [failure for failure in draft.failures if not is_outdated(failure)]
        if event.kind == PASSED:
            draft.passed[checksum] = event.at
        elif not _is_lookup(command) or all(_is_lookup(failure.command) for failure in draft.failures):
            output = self._clean(_as_shown(event.output).replace(f"{self._root}/", ""))
            if _is_lookup(command):  # what it printed before its complaint is a file's contents
                complaint = f"{_programs(command)[-1]}: "
                output = "\n".join(line for line in output.splitlines() if line.startswith(complaint))
            others = [failure for failure in draft.failures if not _is_lookup(failure.command)]
            draft.failures = [*others, Failure(event.at, command, event.exit_code, keep_end(output, END_OF_OUTPUT))]

    def _line(self, text: str) -> str:
        return cut_middle(" ".join(self._clean(text).split()), LONGEST_LINE)

    def _clean(self, text: str) -> str:
        """Redact before any cut: half a secret is no longer recognised."""
        if OWN_MARK in text:
            text = "\n".join(line for line in text.split("\n") if not line.startswith(OWN_MARK))
        return home_as_tilde(self._redact(text)).strip()


def _keep_within_limits(draft: Draft) -> None:
    draft.prompts = without_repeats(draft.prompts)
    important = _most_important([prompt.text for prompt in draft.prompts])
    draft.prompts_left_out += len(draft.prompts) - len(important)
    draft.prompts = [draft.prompts[position] for position in important]
    earlier = [Entry(one.at, keep_end(one.text, END_OF_EARLIER_REPLY)) for one in draft.replies[-MOST_REPLIES:-1]]
    draft.replies = earlier + draft.replies[-1:]
    draft.files_left_out += len(draft.files[:-MOST_FILES])
    draft.files = draft.files[-MOST_FILES:]
    draft.failures = sorted(draft.failures, key=lambda failure: failure.at)[-MOST_FAILURES:]
    draft.passed = dict(sorted(draft.passed.items(), key=lambda pair: pair[1])[-MOST_PASSED:])


def _most_important(prompts: list[str]) -> list[int]:
    """The positions of the prompts that a draft has room for, in order."""
    if len(prompts) <= MOST_PROMPTS:
        return list(range(len(prompts)))
    key, others = by_importance(prompts)
    return sorted([*key, *others][:MOST_PROMPTS])


def _latest_of_each(events: list[Event], *kinds: str) -> list[Event]:
    latest = {event.text: event for event in events if event.kind in kinds}
    return sorted(latest.values(), key=lambda event: event.at)


def _programs(command: str) -> list[str]:
    """Those of a pipeline or a list. The last one gives the exit code."""
    pieces = command.replace(" && ", " | ").replace("; ", " | ").split(" | ")
    return [piece.split()[0] for piece in pieces if piece.strip()] or [""]


def _is_lookup(command: str) -> bool:
    *first, last = _programs(command)
    return last in _LOOKUPS and all(program in (*_LOOKUPS, "cd", "echo", "env", "git", "ps") for program in first)


def _as_shown(output: str) -> str:
    """Without colours, and without the earlier states of a line that a progress bar redrew."""
    if "\x1b" in output:
        output = re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]", "", output)
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))


def _without_code_blocks(reply: str) -> str:
    """A block of more than three lines is mostly a file's contents, which travel only with the consent to code."""
    if "```" not in reply and "~~~" not in reply:
        return reply
    return re.sub(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", lambda block: _short_block(block[0]), reply)


def _short_block(block: str) -> str:
    lines = block.count("\n") - 1
    return block if lines <= 3 else f"[{lines} lines of code]"
