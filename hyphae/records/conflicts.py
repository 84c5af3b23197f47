"""Git's conflict markers. They count only at the start of a line, where a record's own text never is."""

from hyphae.errors import RecordError
from hyphae.text.decoding import decode

_SHORTEST_MARKER = 7


def first_marker_line(text: str) -> int:
    """The number of the first line with a conflict marker; 0 if none has one. A row of = alone does not count."""
    text = "\n" + text
    places = [at for sign in "<>" if (at := text.find("\n" + sign * _SHORTEST_MARKER)) >= 0]
    return text.count("\n", 0, min(places)) + 1 if places else 0


def split_conflict(data: bytes) -> tuple[bytes | None, bytes, bytes] | None:
    """Split a conflicted file into base, ours and theirs; None without markers.

    The base is None unless every conflict shows its own. A conflict inside another stays in its side, for the caller to
    split in turn.
    """
    text = decode(data)
    if not first_marker_line(text):
        return None
    sides: dict[str, list[str]] = {"|": [], "<": [], "=": []}
    section, size, nested, opened_at = "", 0, 0, 0
    conflicts = bases = 0
    for number, line in enumerate(text.removesuffix("\n").split("\n"), 1):
        sign, length = _marker(line)
        if not section and sign == "<":
            section, size, opened_at = sign, length, number
            conflicts += 1
        elif not section:
            if sign:
                raise RecordError("a conflict marker has no <<<<<<< before it; edit the file by hand", number)
            for side in sides.values():
                side.append(line)
        elif length != size or nested or sign == "<":
            if length == size:
                nested += (sign == "<") - (sign == ">")
            sides[section].append(line)
        elif section + sign in ("<|", "<=", "|=", "=>"):
            bases += sign == "|"
            section = "" if sign == ">" else sign
        else:
            raise RecordError("the conflict markers are out of order; edit the file by hand", number)
    if section or not conflicts:
        raise RecordError("a conflict's markers are incomplete; edit the file by hand", opened_at)
    base, ours, theirs = ("".join(f"{line}\n" for line in side).encode() for side in sides.values())
    return base if bases == conflicts else None, ours, theirs


def _marker(line: str) -> tuple[str, int]:
    if line.startswith(("<", "|", "=", ">")):
        label = line.lstrip(line[0])
        if len(line) - len(label) >= _SHORTEST_MARKER and label[:1] in ("", " "):
            return line[0], len(line) - len(label)
    return "", 0
