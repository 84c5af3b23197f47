"""Find secrets by their looks: providers' tokens, and long random values, alone or near a telling word."""

from __future__ import annotations

from hyphae.records.secrets import labels
from hyphae.records.secrets.providers import provider_token
from hyphae.records.secrets.randomness import is_hexadecimal, is_random, is_uuid, is_word, pieces_of, shape_of
from hyphae.records.secrets.values import is_placeholder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SHORTEST = 15
_LONGEST_ALONE = 300  # a longer run with no name is data, such as an image
_IN_A_RUN = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.~%"
_RUN_MASK = bytes(ord("x") if code in _IN_A_RUN else ord(" ") for code in range(256))
_DIGEST_LABELS = tuple(f"sha{bits}{sign}" for bits in (1, 256, 384, 512) for sign in "-=")
_COMMIT_LENGTHS = (40, 64)
# Prefixes of the ids that payment and model APIs give their objects. They look random, and belong in a note.
_ID_PREFIXES = frozenset(
    "acct asst batch call ch chatcmpl cs cus dp dpl evt file ftjob ic ii il in msg org pi pk plan pm po price prj "
    "prod proj py re req resp run seti session si src srvtoolu sub team thread toolu tr txn user vs we".split()
)
_TOKEN_PREFIX_WORDS = frozenset(("sk", "pat", "live", "api", "apikey", "secret", "tok"))
# The beginnings of an SSH public key, a DER certificate or public key, and an IPFS address.
_PUBLIC_BEGINNINGS = ("AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "MII", "MFkw", "MCow", "Qm", "bafy", "age1", "_Z", "__Z")
_DRAWING_COMMANDS = frozenset("mlhvcsqtazMLHVCSQTAZ0123456789.-")  # of an SVG path


def find_long_values(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each. Runs are found with `bytes.find` on a mask, which needs no regular expression."""
    mask = text.encode("ascii", "replace").translate(_RUN_MASK) + b" "
    end = 0
    while (start := mask.find(b"x" * _SHORTEST, end)) >= 0:
        end = mask.find(b" ", start)
        if text[start - 1 : start] == "\\" and text[start] in "nrt":  # an escaped line break
            start += 1
        run = text[start:end].rstrip(".")
        shape = shape_of(run[:_LONGEST_ALONE])
        if _is_plain_name(shape) or run.startswith(_DIGEST_LABELS) or text.endswith(_DIGEST_LABELS, 0, start):
            continue
        if token := provider_token(run):
            yield start + token[0], _after_padding(text, start + token[1])
        elif _may_be_generated(shape):
            if run.startswith("+") and text[start - 1 : start] in ("", "\n"):  # a line of a diff
                start, run = start + 1, run[1:]
            if _is_secret(text, start, run):
                yield start, _after_padding(text, start + len(run))


def _after_padding(text: str, end: int) -> int:
    """Base64 may end in one or two `=`."""
    return end + len(text[end : end + 2]) - len(text[end : end + 2].lstrip("="))


def _is_plain_name(shape: str) -> bool:
    """A quick test that passes over most identifiers and paths in source code."""
    return "9" not in shape and shape.count("A") < 4 and "a" * 16 not in shape


def _may_be_generated(shape: str) -> bool:
    """Whether letters of either case and digits take turns often enough."""
    return shape.count("9a") + shape.count("9A") + shape.count("aA") >= 2 + ("9" not in shape) * len(shape) // 12


def _is_secret(text: str, start: int, run: str) -> bool:
    """The more harmless things look like a value, the more its surroundings must say."""
    needed = _evidence_needed(text, start, run)
    if needed is None or is_placeholder(run[:_LONGEST_ALONE]):
        return False
    return labels.evidence_for(text, start, start + len(run)) >= needed


def _evidence_needed(text: str, start: int, run: str) -> int | None:
    """None for a value that is no secret whatever is said of it."""
    if is_uuid(run):
        return labels.ASSIGNED
    if is_hexadecimal(run):
        return labels.ASSIGNED if len(run) in _COMMIT_LENGTHS or len(run) < 32 else labels.NEAR
    if _is_path(text, start, run) or run.startswith(("pk_live_", "pk_test_", "pk.", "0x")):
        return None
    prefix, body = _split_prefix(run)
    if is_hexadecimal(plain := "".join(pieces_of(body[:_LONGEST_ALONE]))):
        is_token = len(plain) >= 32 and body.isalnum() and not _TOKEN_PREFIX_WORDS.isdisjoint(prefix)
        return labels.ALONE if is_token and len(prefix) <= 3 and "_" in run else labels.ASSIGNED
    if len(body) < _SHORTEST - 1:
        return None
    if not is_random(body):
        # One draw in a hundred looks orderly by chance. It still has more digits among its letters than a name has.
        shape = shape_of(body[:_LONGEST_ALONE])
        is_mixed = shape.count("9a") + shape.count("9A") >= 3 and max(map(len, pieces_of(shape))) >= _SHORTEST
        return labels.GIVEN if is_mixed else None
    if len(body) < 20 or _has_harmless_form(text, start, run, prefix):
        return labels.GIVEN
    shape = shape_of(body[:_LONGEST_ALONE])
    has_both_cases = min(shape.count("a"), shape.count("A")) * 10 >= len(shape)
    return labels.ALONE if len(body) >= (24 if has_both_cases else 32) else labels.NEAR


def _split_prefix(run: str) -> tuple[list[str], str]:
    """The short lower-case or word-like pieces at the start of a run, and the rest."""
    prefix, at = [], 0
    for piece in pieces_of(run[:100])[:-1]:
        if not (is_word(piece) or (len(piece) <= 5 and piece == piece.lower())):
            break
        prefix.append(piece.lower())
        at = run.find(piece, at) + len(piece) + 1
    return prefix, run[at:]


def _is_path(text: str, start: int, run: str) -> bool:
    """Also a URL, a file's name and a branch. Base64 has slashes too, but no words between them."""
    if run.startswith(("//", "./", "../", "~/")) or (text[start - 1 : start] == "\\" and text[start - 2] != "\\"):
        return True
    stem, _, ending = run.rpartition(".")
    if stem and ending.isalnum() and ending.islower() and len(ending) <= 5:
        return True
    if "/" not in run or "+" in run:
        return False
    segments = [pieces_of(segment) for segment in run[:_LONGEST_ALONE].split("/")]
    return any(pieces and len(pieces[0]) >= 3 + (not pieces[0].islower()) and is_word(pieces[0]) for pieces in segments)


def _has_harmless_form(text: str, start: int, run: str, prefix: list[str]) -> bool:
    """An object's id, a name that ends in a random part, a URL's parameter, a public key, or a piece of data."""
    if _TOKEN_PREFIX_WORDS.isdisjoint(prefix) and prefix:
        if prefix[0] in _ID_PREFIXES and len(pieces_of(run[:100])) <= 3:
            return True
        if len(prefix) >= 2 and "-" in run[: len(prefix[0]) + 1] and all(map(is_word, prefix[:2])):
            return True
    if run.startswith(_PUBLIC_BEGINNINGS):
        return True
    if (len(run) > _LONGEST_ALONE and not prefix) or _DRAWING_COMMANDS.issuperset(run):
        return True
    word = text[max(0, start - 200) : start].rpartition(" ")[2].rpartition("\n")[2]
    return "://" in word or word.endswith("base64,") or _is_in_block(text, start, run)


def _is_in_block(text: str, start: int, run: str) -> bool:
    """Whether the run is a line of wrapped base64, such as a certificate."""
    above = text[max(0, start - 200) : start].replace("\\n", "\n").split("\n")
    below = text[start + len(run) : start + len(run) + 200].replace("\\n", "\n").split("\n")
    if len(above[-1].strip(" \t+-\"'b#")) or len(below[0].strip(" \r\"',=\\n+")):
        return False
    neighbours = [line.strip(" \t\r+\"',\\") for line in (*above[-2:-1], *below[1:2])]
    is_full = [len(line) >= 58 and " " not in line and "_" not in line and ":" not in line for line in neighbours]
    return any(is_full) or any(line.startswith("-----") for line in neighbours)
