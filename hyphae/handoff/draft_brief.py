"""The part of a brief that comes from agents' sessions: the drafts of one branch, from all of the user's machines."""

from __future__ import annotations

from collections.abc import Callable

from hyphae.hosts.table import title_of
from hyphae.machine.drafts.catalog import known_drafts
from hyphae.machine.drafts.cutting import by_importance, cut_middle, cut_prompt, keep_end
from hyphae.machine.drafts.merging import merge_drafts
from hyphae.records.draft import Draft
from hyphae.store.store import Store
from hyphae.text.budget import CUT, count_tokens
from hyphae.text.lines import counted, one_line, some_of
from hyphae.text.times import age, now

# With the frame and the part from git, a brief then stays within 600 tokens.
USUAL_TOKENS = 430
# Lengths in characters. A part is first given its short length, and its long one if there is room later.
TIGHT_PROMPT, SHORT_PROMPT, SHORT_REPLY, SHORT_OUTPUT = 120, 360, 360, 240
LONG_REPLY, LONG_OUTPUT, END_OF_REPLY, WHOLE = 700, 500, 240, 100_000
FEW_FILES, FEW_TODOS = 6, 4


def draft_notes(store: Store, branch: str, room_tokens: int, since: int = 0, *, generous: bool = False) -> str:
    """Plain text, for the caller to frame; empty when there is no draft. `since` is the time of the thread's last save.

    It fills `room_tokens` only when `generous`, or for the prompts that matter most.
    """
    drafts = [draft for draft in known_drafts(store) if draft.branch == branch]
    for draft in drafts if since else ():
        draft.forget_until(since)
    drafts = [draft for draft in drafts if not draft.is_empty]
    return render_draft(merge_drafts(drafts), room_tokens, after_save=bool(since), generous=generous) if drafts else ""


def render_draft(draft: Draft, room_tokens: int, *, after_save: bool = False, generous: bool = False) -> str:
    """Adds one part after another, the most useful first, and keeps each that fits."""
    page = _Page(draft, after_save)
    usual = room_tokens if generous else min(room_tokens, USUAL_TOKENS)
    key_prompts, other_prompts = by_importance([prompt.text for prompt in draft.prompts])
    last_reply = len(draft.replies) - 1

    def show_prompts(positions: list[int], lengths: tuple[int, ...], room: int) -> None:
        for position in positions:
            any(page.show("prompt", position, length, room) for length in lengths)

    show_prompts(key_prompts[:7], (SHORT_PROMPT, TIGHT_PROMPT), room_tokens)
    any(page.show("failure", 0, length, room_tokens) for length in (SHORT_OUTPUT, 80))
    any(page.show("reply", last_reply, length, room_tokens) for length in (SHORT_REPLY, 120))
    page.show("todos", 0, FEW_TODOS, room_tokens)
    page.show("files", 0, FEW_FILES, room_tokens)
    show_prompts(key_prompts[7:], (SHORT_PROMPT,), min(room_tokens, 2 * usual))
    show_prompts(other_prompts, (SHORT_PROMPT,), usual)
    show_prompts([*key_prompts, *other_prompts], (WHOLE,), usual)
    page.show("reply", last_reply, LONG_REPLY, usual)
    for position in reversed(range(last_reply)):
        page.show("reply", position, END_OF_REPLY, usual)
    for part, position, size in (("failure", 0, LONG_OUTPUT), ("todos", 0, WHOLE), ("files", 0, 20)):
        page.show(part, position, size, usual)
    for part, position in (("reply", last_reply), ("failure", 0), ("files", 0)) if generous else ():
        page.show(part, position, WHOLE, usual)
    return page.text if count_tokens(page.text) <= room_tokens else ""


class _Page:
    """The draft's text as it stands, and the pieces that it is made of."""

    def __init__(self, draft: Draft, after_save: bool) -> None:
        self._draft, self._after_save = draft, after_save
        self._shapes: dict[str, Callable[[int, int], str]] = {
            "prompt": lambda position, length: cut_prompt(draft.prompts[position].text, length),
            "reply": self._reply,
            "failure": self._failure,
            "todos": self._todos,
            "files": self._files,
        }
        self._shown: dict[str, dict[int, str]] = {part: {} for part in self._shapes}
        self.text = self._render()

    def show(self, part: str, position: int, size: int, room: int) -> bool:
        """Show a piece at this size, if the page then fits in `room` tokens. Returns whether it is shown so."""
        piece, before = self._shapes[part](position, size), self._shown[part]
        if not piece or piece == before.get(position):
            return bool(piece)
        self._shown[part] = {**before, position: piece}
        if count_tokens(text := self._render()) > room:
            self._shown[part] = before
            return False
        self.text = text
        return True

    def _render(self) -> str:
        draft, shown = self._draft, self._shown
        when = "since the last save, " if self._after_save else ""
        source = f"{title_of(draft.host)} on {one_line(draft.machine, 60)}, {age(draft.updated_at, now())}"
        lines = [f"Draft, noted by hyphae from the agent's session ({when}{source}); nobody has checked it."]
        if draft.prompts:
            left_out = draft.prompts_left_out + len(draft.prompts) - len(shown["prompt"])
            count = f" ({counted(left_out, 'prompt')} left out)" if left_out else ""
            lines += [f"The user's prompts, oldest first{count}:", *_bullets(shown["prompt"])]
        earlier = dict(shown["reply"])
        last = earlier.pop(len(draft.replies) - 1, "")
        if earlier:
            lines += ["How earlier replies ended:", *_bullets(earlier)]
        lines += [piece for part in ("files", "todos", "failure") for piece in shown[part].values()]
        if last:
            lines.append(f"Last reply (the agent's claim):\n{_indented(last)}")
        if draft.prompts and draft.asked_at > (draft.replies[-1].at if draft.replies else 0):
            lines.append("The last prompt has no reply: that turn was cut short.")
        return "\n".join(lines)

    def _reply(self, position: int, length: int) -> str:
        if position < 0:
            return ""
        text = self._draft.replies[position].text
        return cut_middle(text, length) if position == len(self._draft.replies) - 1 else keep_end(text, length)

    def _failure(self, _: int, length: int) -> str:
        if not self._draft.failures:
            return ""
        failure = self._draft.failures[-1]
        later = sum(prompt.at > failure.at for prompt in self._draft.prompts)
        facts = [f"exit {failure.exit_code}"] if failure.exit_code else []
        facts += [f"{counted(later, 'prompt')} ago"] if later else []
        heading = f"Last failing command ({', '.join(facts)})" if facts else "Last failing command"
        output = f"\n{_indented(keep_end(failure.output, length))}" if failure.output else ""
        return f"{heading}: {failure.command}{output}"

    def _todos(self, _: int, most: int) -> str:
        todos = self._draft.todos
        rest = [f"  {CUT} and {len(todos) - most} more"] if todos[most:] else []
        return "\n".join(["Open to-dos:", *_bullets(dict(enumerate(todos[:most]))), *rest]) if todos else ""

    def _files(self, _: int, most: int) -> str:
        paths = [file.text for file in reversed(self._draft.files)]
        return f"Edited: {some_of(paths, most, total=len(paths) + self._draft.files_left_out)}" if paths else ""


def _bullets(pieces: dict[int, str]) -> list[str]:
    return ["- " + _indented(pieces[position]).lstrip() for position in sorted(pieces)]


def _indented(text: str) -> str:
    """So that no line of a prompt or an output can pass for a heading."""
    return "\n".join(f"  {line}" for line in text.splitlines() if line.strip())
