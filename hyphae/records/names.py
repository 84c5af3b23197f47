"""Thread names, and the names of the files that hold them."""

import hashlib
from unicodedata import normalize

from hyphae.errors import HyphaeError
from hyphae.text.decoding import escape_controls

MAX_NAME_LENGTH = 100
MAX_STEM_BYTES = 200
_CLOSED = "--closed-"
# A fixed list, since `isprintable` differs between Python versions. macOS ignores the invisible ones in a file name.
_UNSAFE = frozenset('/\\:*?"<>|%\ufeff\ufffe\uffff').union(
    map(chr, (*range(32), *range(0x7F, 0xA0), *range(0x200B, 0x2010), *range(0x2028, 0x202F), *range(0x2060, 0x2070)))
)
_DEVICES = frozenset(("con", "prn", "aux", "nul", "conin$", "conout$")).union(
    port + digit for port in ("com", "lpt") for digit in "0123456789¹²³"
)


def name_key(name: str) -> str:
    """One key for names that differ only in case or Unicode form."""
    return normalize("NFC", normalize("NFD", name).casefold())


def check_name(name: str) -> str:
    """The name as it is stored, or a HyphaeError."""
    name = normalize("NFC", name.strip())
    if not name:
        raise HyphaeError("The name is empty.", "Give a short one, such as retry-queue.")
    if len(name) > MAX_NAME_LENGTH:
        raise HyphaeError(
            f"The name has {len(name)} characters, and the limit is {MAX_NAME_LENGTH}.",
            "Shorten it, and put the details in the task.",
        )
    if escape_controls(name) != name or "\n" in name or "\t" in name:
        raise HyphaeError(f"The name {name!r} holds a control character.", "Use letters, digits and spaces.")
    if "\\" in name or name.startswith("/") or not {".", ".."}.isdisjoint(name.split("/")):
        raise HyphaeError(
            f"The name '{name}' looks like a path.", "Leave out backslashes, a leading / and the segments . and .."
        )
    return name


def with_label(name: str, label: str) -> str:
    """`NAME (LABEL)`, for a thread whose plain name is that of another project's or a colleague's."""
    label = label[-40:].replace("\\", "-")
    return f"{name[: MAX_NAME_LENGTH - len(label) - 3]} ({label})"


def file_stem(name: str) -> str:
    """A file name, less its extension, that Linux, macOS and Windows all accept."""
    name = normalize("NFC", name)
    pieces = [_escape(char) if char in _UNSAFE or "\ud800" <= char <= "\udfff" else char for char in name]
    if name.startswith((".", " ")) or name.partition(".")[0].rstrip().lower() in _DEVICES:
        pieces[0] = _escape(name[0])
    if name.endswith((".", " ")):
        pieces[-1] = _escape(name[-1])
    if _is_litter("".join(pieces)):
        pieces = [_escape(piece) if piece in "._~" else piece for piece in pieces]
    for at in range(len(name) if _CLOSED in name.lower() else 0):
        if name[at : at + len(_CLOSED)].lower() == _CLOSED:
            pieces[at] = _escape("-")
    stem = "".join(pieces)
    return stem if _size(stem) <= MAX_STEM_BYTES else _shorten(pieces, name)


def _shorten(pieces: list[str], name: str) -> str:
    # No other stem holds `%~`, since a name's own % is escaped.
    checksum = "%~" + hashlib.sha256(name_key(name).encode("utf-8", "surrogatepass")).hexdigest()[:16]
    stem = ""
    for piece in pieces:
        if _size(stem + piece + checksum) > MAX_STEM_BYTES:
            break
        stem += piece
    return stem + checksum


def name_from_file(file_name: str) -> str:
    stem = _split_extension(file_name)[0]
    name, closed, stamp = stem.rpartition(_CLOSED)
    if name and closed and stamp[:8].isdigit() and len(stamp) >= 8 and " " not in stamp:
        stem = name
    return normalize("NFC", _unescape(stem))


def is_record_file(file_name: str) -> bool:
    stem, extension = _split_extension(file_name)
    return bool(stem and extension) and not _is_litter(stem)


def _split_extension(file_name: str) -> tuple[str, str]:
    file_name = file_name.rpartition("/")[2]
    stem, dot, extension = file_name.rpartition(".")
    return (stem, extension) if dot and extension.lower() in ("yaml", "yml") else (file_name, "")


def _is_litter(stem: str) -> bool:
    """Whether this is an editor's or a merge tool's spare file.

    Only those that keep the extension count: `x.yaml~`, `#x.yaml#` and `x.yaml.orig` never get this far.
    """
    if stem.startswith((".", "~$", "flycheck_")) or stem.endswith(("_flymake", ".orig", ".bak", ".tmp")):
        return True
    before_pid = stem.rstrip("0123456789")  # git mergetool writes x_LOCAL_1234.yaml
    return before_pid != stem and before_pid.replace(".", "_").endswith(("_BACKUP_", "_BASE_", "_LOCAL_", "_REMOTE_"))


def _escape(char: str) -> str:
    return "".join(f"%{byte:02X}" for byte in char.encode("utf-8", "surrogatepass"))


def _unescape(stem: str) -> str:
    if "%" not in stem:
        return stem
    from urllib.parse import unquote  # few names need it, and it takes as long to load as a git process

    try:
        return unquote(stem, errors="surrogatepass")
    except UnicodeDecodeError:
        return stem  # a typed name, such as 50%faster


def _size(stem: str) -> int:
    return max(len(stem.encode()), len(normalize("NFD", stem).encode()))
