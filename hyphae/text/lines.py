"""Text shaped for the lines of a message: cut to length, counted, listed in part, or made into a command."""

from __future__ import annotations

from collections.abc import Sequence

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
    if word.isascii() and word.replace("-", "").replace("_", "").replace("/", "").replace(".", "").isalnum():
        return word  # spares a hook the import of shlex, which loads re
    if word.startswith("~/") and word[2:]:
        return f"~/{shell_word(word[2:])}"
    from shlex import quote

    quoted = quote(word)
    return f"'{word}'" if quoted.startswith("=") else quoted  # zsh expands =NAME


def command(start: str, *names: str) -> str:
    """A command that works when pasted: `start` with its options, then the names, which cannot become options."""
    end_of_options = ["--"] if any(name.startswith("-") for name in names) else []
    return " ".join([start, *end_of_options, *map(shell_word, names)])
