"""Text for a terminal or a pipe. All that is printed passes through `emit`, which defuses control characters."""

import os
import sys
from collections.abc import Iterator, Sequence
from typing import TextIO

from hyphae.text.decoding import printable

STYLES = {"bold": "1", "dim": "2", "red": "31", "green": "32", "yellow": "33", "cyan": "36", "": "0"}
# Stands for a style until `emit`. It is random, so that no pulled text can hold it.
MARK = os.urandom(5).hex()
GAP = "  "
NARROWEST_COLUMN = 8

Cell = str | tuple[str, str]
# Why stdout could not be written. The command goes on, and fails with this at its end.
output_errors: list[OSError] = []


def emit(text: str, *, err: bool = False) -> None:
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    coloured = MARK in text and uses_colour(stream)
    text = printable(text if coloured else plain(text))
    for code in STYLES.values() if coloured else ():
        text = text.replace(f"{MARK}{code};", f"\x1b[{code}m")
    try:
        stream.write(text + "\n")
        stream.flush()
    except OSError as error:
        stop_writing(stream)
        if not err and not isinstance(error, BrokenPipeError):  # a reader that has seen enough is no error
            output_errors.append(error)


def stop_writing(stream: TextIO) -> None:
    """Discard all further output to a stream, so that the command can still finish its work."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def plain(text: str) -> str:
    for code in STYLES.values() if MARK in text else ():
        text = text.replace(f"{MARK}{code};", "")
    return text


def paint(text: str, style: str) -> str:
    return f"{MARK}{STYLES[style]};{text}{MARK}0;" if style and text else text


def uses_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def is_interactive() -> bool:
    return all(stream is not None and stream.isatty() for stream in (sys.stdin, sys.stdout))


def columns() -> int | None:
    """The width to keep to; None in a pipe, where nothing is cut."""
    if os.environ.get("COLUMNS", "").isdecimal() and int(os.environ["COLUMNS"]):
        return int(os.environ["COLUMNS"])
    try:
        return os.get_terminal_size(sys.stdout.fileno()).columns or 80
    except (OSError, ValueError):
        return None


def width_of(text: str) -> int:
    return len(text) if text.isascii() else sum(map(_char_width, text))


def clip(text: str, width: int) -> str:
    if width_of(text) <= width:
        return text
    kept, room = [], width - 1
    for char in text:
        if (room := room - _char_width(char)) < 0:
            break
        kept.append(char)
    return "".join(kept) + "…"


def one_line(text: str) -> str:
    return " ".join((text if text.isprintable() else printable(text)).split())


def wrap(text: str, indent: str = "", hanging: str | None = None) -> str:
    """`text` broken to the terminal's width, at spaces and between wide characters. Its own line breaks stay."""
    limit, hanging = columns(), indent if hanging is None else hanging
    lines: list[str] = []
    for paragraph in printable(text).split("\n"):
        line, *pieces = _pieces(paragraph) if limit else [paragraph]
        line = (hanging if lines else indent) + line
        for piece in pieces:
            if limit and width_of(line) + width_of(piece) > limit:
                lines.append(line)
                line = hanging + piece.removeprefix(" ")
            else:
                line += piece
        lines.append(line)
    return "\n".join(line.rstrip() for line in lines)


def _pieces(paragraph: str) -> list[str]:
    """What a line must not be broken inside."""
    pieces = [""]
    for char in paragraph:
        if char == " " or (not char.isascii() and _char_width(char) == 2 and pieces[-1].strip()):
            pieces.append("")
        pieces[-1] += char
    return pieces


def table(rows: Sequence[Sequence[Cell]], headers: Sequence[str] = (), indent: str = "") -> str:
    """Aligned columns. A cell is text, or text and a style. At a terminal the widest columns give way."""
    all_rows = [[(header, "dim") for header in headers], *rows] if headers else rows
    cells = list(zip(*all_rows, strict=True))
    # A long listing repeats most of its cells, so each distinct one is worked out once.
    texts = [{cell: one_line(cell if isinstance(cell, str) else cell[0]) for cell in set(column)} for column in cells]
    widths = [max(map(width_of, column.values())) for column in texts]
    if limit := columns():
        widths = _narrowed(widths, limit - len(indent) - len(GAP) * (len(widths) - 1))
    shown: list[Iterator[str]] = []
    for column, text_of, width in zip(cells, texts, widths, strict=True):
        padded = {
            cell: _padded(text, "" if isinstance(cell, str) else cell[1], width) for cell, text in text_of.items()
        }
        shown += [map(padded.__getitem__, column)] if width else []
    return "\n".join((indent + GAP.join(row)).rstrip() for row in zip(*shown, strict=True))


def _padded(text: str, style: str, width: int) -> str:
    if (spare := width - width_of(text)) < 0:
        text = clip(text, width)
        spare = width - width_of(text)
    return (paint(text, style) if style else text) + " " * spare


def _narrowed(widths: list[int], room: int) -> list[int]:
    """The last column, which holds prose, gives way first."""
    widths = [min(width, max(room, 1)) for width in widths]
    if widths:
        widths[-1] = min(widths[-1], max(room - sum(widths[:-1]), 3 * NARROWEST_COLUMN))
    while sum(widths) > room and max(widths) > NARROWEST_COLUMN // 2:
        widths[widths.index(max(widths))] -= 1
    return widths


def _char_width(char: str) -> int:
    import unicodedata

    if unicodedata.category(char) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(char) in "WF" else 1
