"""Text shaped for one line of a message."""

from hyphae.text.decoding import printable


def one_line(text: str, length: int) -> str:
    line = " ".join(printable(text[: length * 4]).split())
    return line if len(line) <= length else line[: length - 1] + "…"
