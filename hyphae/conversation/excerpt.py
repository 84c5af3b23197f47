"""Turns as text: whole, or as an excerpt within a budget.

Nothing here guesses from the words what matters. "Do 2" means nothing without the reply before it, so turns are shown
whole and in their order, and only their length is cut.
"""

from collections.abc import Iterator

from hyphae.conversation.model import Kind, Step, Turn
from hyphae.hosts.table import title_of
from hyphae.text.lines import CUT, count_tokens, keep_both_ends, keep_end, one_line, some_of
from hyphae.text.times import age, now

LAST_TURNS = 8
# How many characters of a reply are shown. A prompt gets more, since it is the user's.
TINY, SHORT, MEDIUM, LONG, WHOLE = 110, 240, 550, 1500, 10**9
_SHORTEST_PROMPT = 400
_TURNING_POINTS = (Kind.PLAN, Kind.ANSWER, Kind.REFUSAL, Kind.SUMMARY)
_LABELS: dict[str, str] = {
    Kind.SAID: "Agent",
    Kind.PLAN: "Plan",
    Kind.FINDINGS: "Subagent",
    Kind.SUMMARY: "Summary so far",
    Kind.ANSWER: "User's answer",
    Kind.REFUSAL: "User",
    Kind.EDIT: "Edited",
    Kind.TODOS: "Open to-dos",
    Kind.CUT_SHORT: "Cut short",
}
_GAP_TOKENS = 6


def excerpt(turns: list[Turn], budget: int) -> str:
    """The turns that `choose` picks, with the gaps marked."""
    last = turns[-1]
    source = f"{title_of(last.host)} on {one_line(last.machine, 60)}, {age(last.at, now())}"
    heading = f"The last turn was with {source}. What the agent says is its own claim."
    ending = _open_ends(turns)
    if _tokens(ending) > budget // 4:
        ending = keep_both_ends(ending, budget)
    lines, next_place = [heading], 0
    for place, size in choose(turns, budget - _tokens(heading) - _tokens(ending)).items():
        lines += [f"{CUT} {_span(turns[next_place].n, turns[place - 1].n)} left out"] if place > next_place else []
        lines.append(turn_text(turns[place], size, branch=last.branch))
        next_place = place + 1
    return "\n".join(filter(None, [*lines, ending]))


def choose(turns: list[Turn], budget: int) -> dict[int, int]:
    """The places of the turns that fit, in order, each with its size."""
    sizes: dict[int, int] = {}
    costs: dict[int, int] = {}
    for place, size in _wishes(turns):
        if size > sizes.get(place, 0) and budget > 0:
            cost = _tokens(turn_text(turns[place], size, branch=turns[-1].branch)) + _GAP_TOKENS
            if cost - costs.get(place, 0) <= budget:
                budget -= cost - costs.get(place, 0)
                sizes[place], costs[place] = size, cost
    return dict(sorted(sizes.items()))


def _wishes(turns: list[Turn]) -> Iterator[tuple[int, int]]:
    """Each turn's place with a size, the most useful first."""
    newest_first = range(len(turns))[::-1]
    last, *recent = newest_first[:LAST_TURNS]
    yield from [(last, TINY), (0, TINY), (last, MEDIUM)]
    yield from ((place, SHORT) for place in recent[:3])
    yield last, LONG
    yield from ((place, MEDIUM) for place in recent[:1])
    yield from ((place, TINY) for place in recent)
    turning_points = [place for place in newest_first if turns[place].texts(*_TURNING_POINTS)]
    yield from ((place, SHORT) for place in [*turning_points[:4], 0])
    yield from ((place, MEDIUM) for place in recent[:2])
    yield from ((place, TINY) for place in turning_points)
    yield from ((place, TINY) for place in sorted(newest_first, key=lambda place: -len(turns[place].prompt)))
    for size in (SHORT, MEDIUM, LONG, WHOLE):
        yield from ((place, size) for place in (last, *recent, 0, *turning_points, *newest_first))


def turn_text(turn: Turn, size: int = WHOLE, *, branch: str = "") -> str:
    """The turn's branch is named if it is not `branch`."""
    place = f" (on {one_line(turn.branch, 60)})" if branch and turn.branch != branch else ""
    asked = keep_both_ends(turn.prompt, max(size, _SHORTEST_PROMPT)) or "(no prompt)"
    return "\n".join([_labelled(f"[{turn.n}]{place} User", asked), *step_lines(turn, size)])


def step_lines(turn: Turn, size: int = WHOLE) -> list[str]:
    """All that followed the prompt."""
    if size == WHOLE:
        return [step_text(step) for step in turn.steps]
    lines = []
    for step in turn.steps:
        if step.kind in (Kind.ANSWER, Kind.REFUSAL):
            lines.append(step_text(step, max(size, _SHORTEST_PROMPT)))
        elif step.kind in (Kind.PLAN, Kind.SUMMARY) or (step.kind == Kind.FINDINGS and size >= MEDIUM):
            lines.append(step_text(step, size * 2))
    commands = {step.text: step for step in turn.steps if step.kind == Kind.COMMAND}  # each one's last run
    if size > TINY:
        edited = list(dict.fromkeys(turn.texts(Kind.EDIT)))
        lines += [f"Edited: {some_of(edited, size // 100 + 1)}"] if edited else []
        shown = [step for step in commands.values() if step.failed or size >= MEDIUM]
        lines += [step_text(step, size) for step in shown[-(size // MEDIUM + 1) :]]
    if said := turn.texts(Kind.SAID):
        # What came before the final reply is mostly commentary on the way.
        text = said[-1] if len(said[-1]) >= size else "\n".join(said)
        lines.append(step_text(Step(Kind.SAID, text), size))
    return lines + [step_text(step, size) for step in turn.steps[-1:] if step.kind == Kind.CUT_SHORT]


def step_text(step: Step, size: int = WHOLE) -> str:
    if step.kind != Kind.COMMAND:
        return _labelled(_LABELS.get(step.kind, "Note"), keep_both_ends(step.text, size) or "none")
    outcome = f"Failed (exit {step.exit_code})" if step.exit_code else "Failed" if step.failed else "Ran"
    return _labelled(outcome, f"{keep_both_ends(step.text, size)}\n{keep_end(step.output, size // 3)}")


def _open_ends(turns: list[Turn]) -> str:
    """What the last turns leave open, wherever it was said."""
    steps = [(turn.n, step) for turn in turns for step in turn.steps]
    lines = []
    if todos := [(n, step) for n, step in steps if step.kind == Kind.TODOS][-1:]:
        lines += [_labelled(f"Open to-dos, as of turn {n}", step.text) for n, step in todos if step.text]
    if not turns[-1].texts(Kind.SAID, Kind.CUT_SHORT):
        lines.append("The last prompt has no reply: that turn was cut short, or is still under way.")
    return "\n".join(lines)


def _labelled(label: str, text: str) -> str:
    """Further lines are indented, so that none can pass for another speaker's."""
    return f"{label}: " + "\n  ".join(line for line in text.splitlines() if line.strip())


def _span(first: int, last: int) -> str:
    return f"{first}-{last}" if last > first else str(first)


def _tokens(text: str) -> int:
    """As it will stand in a brief, which indents each line."""
    return count_tokens(f"  {text}\n".replace("\n", "\n  "))
