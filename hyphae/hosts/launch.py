"""Telling our command lines from other people's."""

import os
import re
import shlex

PORTABLE = ["git", "hyphae"]
_SCRIPTS = ("git-hyphae", "hyphae")


def words_of(command: object, arguments: object = None, *, shell: bool = False) -> list[str]:
    """An entry's command line; empty when it has none."""
    if not isinstance(command, str):
        return []
    if isinstance(arguments, list):
        return [command, *map(str, arguments)]
    try:
        return shlex.split(command) if shell else [command]
    except ValueError:
        return []


def arguments_after(words: list[str], subcommand: str, launcher: list[str] | None = None) -> list[str] | None:
    """What follows `subcommand`, if `words` start hyphae directly with it. `launcher` may have any name."""
    script = words[:1] if words and os.path.basename(words[0]) in _SCRIPTS else None
    for start in (PORTABLE, script, launcher):
        if start and words[: len(start) + 1] == [*start, subcommand]:
            return words[len(start) + 1 :]
    return None


def mentions(words: list[str], subcommand: str) -> bool:
    """Whether `words` run the subcommand at all, perhaps inside a wrapper of the user's."""
    return bool(re.search(rf"""\bhyphae['"]? {subcommand}(?![\w-])""", " ".join(words)))
