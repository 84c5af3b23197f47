"""Text shaped for a message: cut to a length or a budget, counted, listed in part, or made into a command."""

import shlex
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from hyphae.errors import HyphaeError
from hyphae.text.decoding import printable

MOST_NAMED = 5
MOST_CANDIDATES = 10


def one_line(text: str, length: int) -> str:
    """`text` on one line of at most `length` characters, with nothing in it that a terminal would act on."""
    line = " ".join(printable(text[: length * 4]).split())
    return line if len(line) <= length else line[: length - 1] + "…"


def counted(number: int, noun: str, plural: str = "") -> str:
    """Such as "1 file" and "2 files"."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Sequence[str], most: int = MOST_NAMED, *, total: int = 0) -> str:
    """Such as "a, b and 3 more". Give `total` when `names` is only the start of a longer list."""
    shown = [one_line(name, 200) for name in names[:most]]
    rest = max(total, len(names)) - len(shown)
    return ", ".join(shown) + (f" and {rest} more" if rest else "")


def first_lines(lines: Sequence[str], most: int, *, total: int = 0, indent: str = "", hint: str = "") -> list[str]:
    """The first `most` lines, then "… and 3 more (hint)" if any are left out. Each begins with `indent`."""
    shown = list(lines[:most])
    if rest := max(total, len(lines)) - len(shown):
        shown.append(f"… and {rest} more" + (f" ({hint})" if hint else ""))
    return [indent + line for line in shown]


def fits_several(
    typed: str, plural: str, candidates: Sequence[str], *, labels: Sequence[str] = (), hint: str = "Type more of it."
) -> HyphaeError:
    """The error for a prefix that is not unique. The message shows `labels` in place of the candidates, if given."""
    message = f"'{typed}' fits several {plural}: {some_of(labels or candidates, MOST_CANDIDATES)}."
    return HyphaeError(message, hint, candidates=list(candidates[:MOST_CANDIDATES]))


def shell_word(word: str) -> str:
    """`word` quoted for a shell. A leading `~/` stays outside the quotes, so that the shell expands it."""
    if word.startswith("~/") and word[2:]:
        return f"~/{shell_word(word[2:])}"
    quoted = shlex.quote(word)
    return f"'{word}'" if quoted.startswith("=") else quoted  # zsh expands =NAME


def command(start: str, *names: str) -> str:
    """A command that works when pasted: `start` with its options, then the names, which cannot become options."""
    end_of_options = ["--"] if any(name.startswith("-") for name in names) else []
    return " ".join([start, *end_of_options, *map(shell_word, names)])


# Keep text for an agent within a budget.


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


def cut_middle(text: str, length: int) -> str:
    """As `cut_end`, but given the room it keeps the end too, where a long note has its latest news."""
    if len(text) <= length or length < 300:
        return cut_end(text, length)
    return text[: length - length // 3] + CUT + text[-(length // 3) :]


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
        kept.append(cut_middle(part, room) if room else "")
        room = max(0, room - len(part))
    return kept


# The lines that a change takes out of a record's fields, so that a reply can name them.


# How much of a field's dropped text a reply repeats, and how many lines are looked for inside longer ones.
MOST_REPEATED, MOST_SOUGHT = 2000, 200
MOST_SHOWN = 3


def dropped_by_field(before: Mapping[str, Any], after: Mapping[str, Any], fields: Iterable[str]) -> dict[str, str]:
    """For each of `fields` that has lost some, the lines that it lost."""
    dropped = {field: _dropped(field, before.get(field, ""), after.get(field, "")) for field in fields}
    return {field: text for field, text in dropped.items() if text}


def replaced_lines(replaced: Mapping[str, str], undo: str = "") -> list[str]:
    """What a command prints of `dropped_by_field`."""
    lines = []
    for field, dropped in replaced.items():
        shown = [f"- {one_line(line, 100)}" for line in dropped.split("\n")]
        lines += [f"Replaced in {field}:", *first_lines(shown, MOST_SHOWN, indent="  ")]
    return [*lines, f"To go back: {undo}"] if undo else lines


def _dropped(field: str, old: str, new: str) -> str:
    old_items, new_items = (
        [item.strip() for item in (text.replace(",", "\n") if field == "relevant_files" else text).split("\n")]
        for text in (old, new)
    )
    kept = {"", *new_items}
    missing = [item for item in old_items if item not in kept]
    # A line that was only made longer is still there.
    lost = [item for at, item in enumerate(missing) if at >= MOST_SOUGHT or not _holds_words(new, item)]
    return cut_end("\n".join(lost), MOST_REPEATED)


def _holds_words(text: str, words: str) -> bool:
    before, found, after = text.partition(words)
    return bool(found) and not (before[-1:].isalnum() or after[:1].isalnum())


def keep_both_ends(text: str, length: int) -> str:
    """About `length` characters: both ends of `text`, with a count of what was between them.

    The end gets more, since that is where a reply concludes and asks.
    """
    if len(text) <= length + 30:  # the count itself takes about that much
        return text
    head, tail = text[: length * 2 // 5], text[-length * 3 // 5 :]
    head, tail = head.rpartition(" ")[0] or head, tail.partition(" ")[2] or tail
    return f"{head} {left_out_mark(len(text) - len(head) - len(tail))} {tail}"


def keep_end(text: str, length: int) -> str:
    """The last `length` characters, from the start of a line if one is near."""
    if len(text) <= length:
        return text
    end = text[-length:]
    return f"{CUT} {end[end.find(chr(10), 0, length // 2) + 1 :]}"


def left_out_mark(characters: int) -> str:
    return f"[{CUT}{characters} chars{CUT}]"
