"""How much evidence a long value needs, by its form. The more harmless things look like it, the more it needs."""

from __future__ import annotations

from hyphae.records.secrets import labels
from hyphae.records.secrets.randomness import (
    is_hexadecimal,
    is_random,
    is_uuid,
    is_word,
    pieces_of,
    reads_as_word,
    shape_of,
    word_set,
)

LONGEST_ALONE = 300  # a longer run with no name is data, such as an image
_SHORTEST_BODY = 14
_COMMIT_LENGTHS = (40, 64)
# Prefixes of the ids that payment and model APIs give their objects. They look random, and belong in a note.
_ID_PREFIXES = word_set(
    "acct asst batch call ch chatcmpl conv cs cus dp dpl evt file ftjob ic ii il in msg org pi pk plan pm po price prj "
    "prod proj py re req resp run ses seti session si src srvtoolu sub team thread toolu tr txn user vs we"
)
# Abbreviations that people put before a commit id or a digest.
_ORDINARY_PREFIXES = word_set(
    "bak cfg ckpt cmd ctx dbg doc env exp feat fix func git idx img job lib log npm obj old pkg ref rev sha snap "
    "svc tag tbl tmp uid usr wip"
)
_TOKEN_PREFIX_WORDS = frozenset(("sk", "pat", "live", "api", "apikey", "secret", "tok"))
# The beginnings of an SSH public key, a DER certificate or public key, and an IPFS address.
_PUBLIC_BEGINNINGS = ("AAAAB3Nza", "AAAAC3Nza", "AAAAE2Vj", "MII", "MFkw", "MCow", "Qm", "bafy", "age1", "_Z", "__Z")
_DRAWING_COMMANDS = frozenset("mlhvcsqtazMLHVCSQTAZ0123456789.-")  # of an SVG path


def evidence_needed(text: str, start: int, run: str) -> int | None:
    """The least evidence that makes a secret of the run at `start`. None if nothing does."""
    if is_uuid(run):
        return labels.ASSIGNED
    if is_hexadecimal(run):
        return labels.ASSIGNED if len(run) in _COMMIT_LENGTHS or len(run) < 32 else labels.NEAR
    if _is_path(text, start, run) or run.startswith(("pk_live_", "pk_test_", "pk.", "0x", "phc_")):
        return None
    prefix, body = _split_prefix(run)
    has_token_prefix = _is_token_prefix(prefix, run.removesuffix(body))
    if is_hexadecimal(plain := "".join(pieces_of(body[:LONGEST_ALONE]))):
        return labels.ALONE if has_token_prefix and len(plain) >= 32 and "-" not in run else labels.ASSIGNED
    if _is_id_with_words(run[:LONGEST_ALONE]):
        return labels.ASSIGNED
    if len(body) < _SHORTEST_BODY:
        return None
    if not is_random(body):
        # Now and then a draw looks orderly by chance. It still has more digits among its letters than a name has.
        shape = shape_of(body[:LONGEST_ALONE])
        is_mixed = shape.count("9a") + shape.count("9A") >= 3 and max(map(len, pieces_of(shape))) > _SHORTEST_BODY
        return labels.GIVEN if is_mixed else None
    if _has_harmless_form(text, start, run, prefix, body):
        return labels.GIVEN
    if has_token_prefix and len(body) >= 16 and body.isalnum():
        return labels.ALONE
    if len(body) < 20:
        return labels.GIVEN
    shape = shape_of(body[:LONGEST_ALONE])
    has_both_cases = min(shape.count("a"), shape.count("A")) * 10 >= len(shape)
    return labels.ALONE if len(body) >= (24 if has_both_cases else 32) else labels.NEAR


def _is_id_with_words(run: str) -> bool:
    """Such as `COMMIT-dirty`, `v1.2-14-gCOMMIT` and `UUID_copy`: besides hexadecimal pieces it has only words."""
    pieces = [piece.removeprefix("g") for piece in pieces_of(run)]
    others = [piece for piece in pieces if piece.strip("0123456789abcdef") and piece.strip("0123456789ABCDEF")]
    has_id = sum(map(len, pieces)) - sum(map(len, others)) >= 12
    return has_id and all(len(piece) <= 8 or is_word(piece) for piece in others)


def _split_prefix(run: str) -> tuple[list[str], str]:
    """The short lower-case or word-like pieces at the start of a run, and the rest."""
    prefix, at = [], 0
    for piece in pieces_of(run[:100])[:-1]:
        if not (is_word(piece) or (len(piece) <= 5 and piece == piece.lower())):
            break
        prefix.append(piece.lower())
        at = run.find(piece, at) + len(piece) + 1
    return prefix, run[at:]


def _is_token_prefix(prefix: list[str], as_typed: str) -> bool:
    """Providers mark tokens with an abbreviation and an underscore (`abc_`), or with words such as `live` and `api`."""
    if not 0 < len(prefix) <= 3 or not _ORDINARY_PREFIXES.isdisjoint(prefix):
        return False
    if not _TOKEN_PREFIX_WORDS.isdisjoint(prefix):
        return "-" not in as_typed or len(prefix) <= 2
    is_abbreviation = prefix[0].isalpha() and 3 <= len(prefix[0]) <= 6 and not reads_as_word(prefix[0])
    return is_abbreviation and as_typed.endswith("_") and prefix[0] not in _ID_PREFIXES


def _is_path(text: str, start: int, run: str) -> bool:
    """Whether a run is a path, a URL, a file's name or a branch. Base64 has no words between its slashes."""
    if run.startswith(("//", "./", "../", "~/")) or (text[start - 1 : start] == "\\" and text[start - 2] != "\\"):
        return True
    stem, _, ending = run.rpartition(".")
    if stem and ending.isalnum() and ending.islower() and len(ending) <= 5:
        return True
    if "/" not in run or "+" in run:
        return False
    segments = [pieces_of(segment) for segment in run[:LONGEST_ALONE].split("/")]
    return any(pieces and len(pieces[0]) >= 3 + (not pieces[0].islower()) and is_word(pieces[0]) for pieces in segments)


def _has_harmless_form(text: str, start: int, run: str, prefix: list[str], body: str) -> bool:
    """Whether a run is an object's id, a name with a random ending, a URL's parameter, a public key or data."""
    if _TOKEN_PREFIX_WORDS.isdisjoint(prefix) and prefix:
        if prefix[0] in _ID_PREFIXES and "_" not in body:
            return True
        if len(prefix) >= 2 and "-" in run[: len(prefix[0]) + 1] and all(map(is_word, prefix[:2])):
            return True
    if run.startswith(_PUBLIC_BEGINNINGS):
        return True
    if (len(run) > LONGEST_ALONE and not prefix) or _DRAWING_COMMANDS.issuperset(run):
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
