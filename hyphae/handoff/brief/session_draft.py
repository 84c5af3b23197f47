"""The part of a brief that comes from agents' sessions: the drafts of one branch, from all of the user's machines."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hyphae.hosts.table import title_of
from hyphae.machine.drafts.catalog import known_drafts
from hyphae.machine.drafts.cutting import FIRST_PROMPTS, LAST_PROMPTS, by_importance, cut_middle, cut_prompt, keep_end
from hyphae.machine.drafts.merging import merge_drafts
from hyphae.records.draft import DETACHED, Draft
from hyphae.store.store import Store
from hyphae.text.lines import CUT, count_tokens, counted, one_line, some_of
from hyphae.text.times import age, now

USUAL_BRIEF_TOKENS = 600
USUAL_OTHER_TOKENS = 170  # the frame, and the part from git
LEAST_TOKENS = 300
# The prompts that may stretch a brief beyond its usual size: the first, the last, and a few that state limits.
MOST_KEY_PROMPTS = FIRST_PROMPTS + LAST_PROMPTS + 4
# Lengths in characters. A piece is first shown short, and longer if there is room in the end.
TIGHT_PROMPT, SHORT_PROMPT = 120, 360
REPLY_LENGTHS, OUTPUT_LENGTHS = (100, 240, 400, 700), (80, 160, 300, 500)
END_OF_REPLY = 240
FEW_FILES, FEW_TODOS = 4, 3
WHOLE = 100_000


def draft_notes(
    store: Store,
    branch: str,
    room_tokens: int,
    since: int = 0,
    *,
    generous: bool = False,
    other_tokens: int = USUAL_OTHER_TOKENS,
) -> str:
    """Plain text, for the caller to frame; empty when there is no draft. `since` is the time of the thread's last save.

    Unless `generous`, it aims for a usual brief, of which the caller takes `other_tokens`.
    """
    drafts = [draft for draft in known_drafts(store) if draft.branch == (branch or DETACHED)]
    for draft in drafts if since else ():
        draft.forget_until(since)
    if not (drafts := [draft for draft in drafts if not draft.is_empty]):
        return ""
    aim = room_tokens if generous else min(room_tokens, max(LEAST_TOKENS, USUAL_BRIEF_TOKENS - other_tokens))
    return render_draft(merge_drafts(drafts), aim, room_tokens, after_save=bool(since))


def render_draft(draft: Draft, aim: int, room: int, *, after_save: bool = False) -> str:
    """Adds one piece after another, the most useful first. The essentials may take `room` tokens, the rest `aim`."""
    page = _Page(draft, after_save)
    key_prompts, other_prompts = by_importance([prompt.text for prompt in draft.prompts])
    last_reply = len(draft.replies) - 1

    def show_first_that_fits(part: str, position: int, sizes: Sequence[int], limit: int) -> None:
        for size in sizes:
            if page.show(part, position, size, limit):
                return

    for position in key_prompts[:MOST_KEY_PROMPTS]:
        show_first_that_fits("prompt", position, (SHORT_PROMPT, TIGHT_PROMPT), room)
    show_first_that_fits("failure", 0, OUTPUT_LENGTHS[1::-1], room)
    show_first_that_fits("reply", last_reply, REPLY_LENGTHS[1::-1], room)
    page.show("todos", 0, FEW_TODOS, room)
    page.show("files", 0, FEW_FILES, room)

    for position in [*key_prompts[MOST_KEY_PROMPTS:], *other_prompts]:
        page.show("prompt", position, SHORT_PROMPT, aim)
    page.show("reply", last_reply, REPLY_LENGTHS[2], aim)
    page.show("failure", 0, OUTPUT_LENGTHS[2], aim)
    for position in reversed(range(last_reply)):
        page.show("reply", position, END_OF_REPLY, aim)
    for position in [*key_prompts, *other_prompts]:
        page.show("prompt", position, WHOLE, aim)
    show_first_that_fits("reply", last_reply, (WHOLE, REPLY_LENGTHS[3]), aim)
    show_first_that_fits("failure", 0, (WHOLE, OUTPUT_LENGTHS[3]), aim)
    page.show("todos", 0, WHOLE, aim)
    page.show("files", 0, WHOLE, aim)
    return page.text if _tokens(page.text) <= room else ""


def _tokens(text: str) -> int:
    """As it will stand in a brief, which indents each line."""
    return count_tokens(text.replace("\n", "\n  "))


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
        if _tokens(text := self._render()) > room:
            self._shown[part] = before
            return False
        self.text = text
        return True

    def _render(self) -> str:
        draft, shown = self._draft, self._shown
        when = ", since the last save" if self._after_save else ""
        source = f"{title_of(draft.host)} on {one_line(draft.machine, 60)}, {age(draft.updated_at, now())}"
        lines = [f"Unchecked draft{when} ({source})."]
        if draft.prompts:
            left_out = draft.prompts_left_out + len(draft.prompts) - len(shown["prompt"])
            count = f" ({counted(left_out, 'prompt')} left out)" if left_out else ""
            lines += [f"The user's prompts, oldest first{count}:", *_bullets(_with_gaps(shown["prompt"]))]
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


def _with_gaps(pieces: dict[int, str]) -> dict[int, str]:
    """With a mark wherever pieces between two others are left out."""
    last = max(pieces, default=0)
    return {position + 1: CUT for position in pieces if position < last} | pieces


def _bullets(pieces: dict[int, str]) -> list[str]:
    return ["- " + _indented(pieces[position]).lstrip() for position in sorted(pieces)]


def _indented(text: str) -> str:
    """So that no line of a prompt or an output can pass for a heading."""
    return "\n".join(f"  {line}" for line in text.splitlines() if line.strip())
