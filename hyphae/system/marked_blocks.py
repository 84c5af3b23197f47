"""Keep a marked block of hyphae's lines in someone else's file. Removing it restores that file byte for byte."""

import os

from hyphae.system.files import read_text, remove_file, write_file

BEGIN, END = "# hyphae: begin", "# hyphae: end\n"
# Notes on the first marker: hyphae created the file, or added the line break that its last line lacked.
NEW_FILE, NEW_LINE = " (new file)", " (new line)"


def block_lines(path: str) -> list[str]:
    return _split(read_text(path))[2]


def add_lines(path: str, lines: list[str]) -> None:
    present = block_lines(path)
    if missing := [line for line in lines if line not in present]:
        set_lines(path, present + missing)


def set_lines(path: str, lines: list[str]) -> None:
    """Make the block hold these lines, at the end of the file if it is new. No lines remove it."""
    path = os.path.realpath(path)
    exists = os.path.exists(path)
    before, note, present, after = _split(read_text(path))
    if lines == present:
        return
    if not present:
        note = NEW_FILE if not exists else NEW_LINE if before and not before.endswith("\n") else ""
        before += "\n" if note == NEW_LINE else ""
    if lines:
        text = before + "".join(f"{line}\n" for line in (BEGIN + note, *lines)) + END + after
    else:
        text = (before[:-1] if note == NEW_LINE and not after else before) + after
    if not text and note == NEW_FILE:
        remove_file(path)
    else:
        write_file(path, text, os.stat(path).st_mode & 0o777 if exists else None)


def _split(text: str) -> tuple[str, str, list[str], str]:
    """The text before the block, the note on its first marker, its lines, and the text after it."""
    before, begun, rest = text.partition(BEGIN)
    inside, ended, after = rest.partition(END)
    if not (begun and ended):
        return text, "", [], ""
    note, *lines = inside.removesuffix("\n").split("\n")
    return before, note, lines, after
