"""Keep text for an agent within a budget of tokens."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

DEFAULT_BUDGET = 2000
CUT = "…"


def count_tokens(text: str) -> int:
    """An estimate that needs no tokenizer: four ASCII characters make a token, and any other makes one."""
    ascii_length = len(text.encode("ascii", "ignore"))
    return (ascii_length + 3) // 4 + len(text) - ascii_length


def fit(parts: list[str], fits: Callable[[list[str]], bool]) -> list[str]:
    """As much of `parts` as `fits` accepts. They come most useful first, so the last are cut first."""
    if fits(parts):
        return parts
    low, high = 0, sum(map(len, parts)) - 1
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(_first_characters(parts, middle)) else (low, middle - 1)
    return _first_characters(parts, low)


def _first_characters(parts: list[str], room: int) -> list[str]:
    kept = []
    for part in parts:
        kept.append(part if len(part) <= room else part[:room] + CUT if room > 0 else "")
        room = max(0, room - len(part))
    return kept
