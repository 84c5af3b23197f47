"""Keep text for an agent within a budget."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from hyphae.text.lines import first_lines

DEFAULT_BUDGET = 2000
CUT = "…"


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four ASCII characters make a token, and any other makes one."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return (ascii_length + 3) // 4 + len(text) - ascii_length


def most_that_fits(limit: int, fits: Callable[[int], bool]) -> int:
    """The largest amount up to `limit` that `fits` accepts, or 0. If an amount fits, every smaller one must."""
    low, high = 0, limit
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def fit(parts: list[str], fits: Callable[[list[str]], bool]) -> list[str]:
    """As much of `parts` as `fits` accepts. They come most useful first, so the last are cut first."""
    if fits(parts):
        return parts
    room = most_that_fits(sum(map(len, parts)) - 1, lambda room: fits(_first_characters(parts, room)))
    return _first_characters(parts, room)


def cut_end(text: str, length: int) -> str:
    """The first `length` characters, with a mark if there were more."""
    return text if len(text) <= length else text[:length] + CUT


def size_of(lines: Sequence[str]) -> int:
    """The characters that lines take, with their line ends."""
    return sum(len(line) + 1 for line in lines)


def lines_within(lines: Sequence[str], room: int, *, total: int = 0, indent: str = "", hint: str = "") -> list[str]:
    """As many whole lines as fit in `room` characters, together with the count of the rest."""

    def first(most: int) -> list[str]:
        return first_lines(lines, most, total=total, indent=indent, hint=hint)

    if size_of(first(len(lines))) <= room:
        return first(len(lines))
    return first(most_that_fits(len(lines) - 1, lambda most: size_of(first(most)) <= room))


def _first_characters(parts: list[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        kept.append(cut_end(part, room) if room else "")
        room = max(0, room - len(part))
    return kept
