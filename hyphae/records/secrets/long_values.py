"""Find secrets by their looks: providers' tokens, and long random values, alone or near a telling word."""

from collections.abc import Iterator

from hyphae.records.secrets.providers import provider_token
from hyphae.records.secrets.values import (
    is_hexadecimal,
    is_placeholder,
    is_random,
    is_uuid,
    is_word,
    pieces_of,
    reads_as_word,
    shape_of,
    word_set,
    words_of,
)

_SHORTEST = 15
_IN_A_RUN = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+/.~%"
_RUN_MASK = bytes(ord("x") if code in _IN_A_RUN else ord(" ") for code in range(256))
_DIGEST_LABELS = tuple(f"sha{bits}{sign}" for bits in (1, 256, 384, 512) for sign in "-=")
_SYMBOLS = "!@#$%^&*"
_WORD_MASK = bytes(ord("x") if 32 < code < 127 and chr(code) not in "\"'`\\" else ord(" ") for code in range(256))
_PASSWORD_CHARACTERS = frozenset(_IN_A_RUN.decode() + _SYMBOLS + "=?") - set("/.")


def find_long_values(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each. Values are found with `bytes.find` on a mask, which needs no regular expression."""
    data = text.encode("ascii", "replace")  # one byte for each character
    yield from _tokens(text, data)
    yield from _generated_passwords(text, data)


def _tokens(text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """A run is a stretch of letters, digits and the punctuation that joins a token's parts."""
    mask = data.translate(_RUN_MASK) + b" "
    end = 0
    while (start := mask.find(b"x" * _SHORTEST, end)) >= 0:
        end = mask.find(b" ", start)
        if text[start - 1 : start] == "\\" and text[start] in "nrt":  # an escaped line break
            start += 1
        run = text[start:end].rstrip(".")
        shape = shape_of(run[:LONGEST_ALONE])
        if _is_plain_name(shape) or run.startswith(_DIGEST_LABELS) or text.endswith(_DIGEST_LABELS, 0, start):
            continue
        if token := provider_token(run):
            yield start + token[0], _end_of_token(text, mask, start + token[1])
        elif _may_be_generated(shape):
            if run.startswith("+") and text[start - 1 : start] in ("", "\n"):  # a line of a diff
                start, run = start + 1, run[1:]
            if _is_secret(text, start, run):
                yield start, _end_of_token(text, mask, start + len(run))


def _end_of_token(text: str, mask: bytes, end: int) -> int:
    """Base64 may end in one or two `=`, and some tokens have a checksum after that."""
    padding = len(text[end : end + 2]) - len(text[end : end + 2].lstrip("="))
    stop = mask.find(b" ", end + padding, end + 20) if padding else -1
    return stop if stop > 0 and text[end + padding : stop].isalnum() else end + padding


def _is_plain_name(shape: str) -> bool:
    """A quick test that passes over most identifiers and paths in source code."""
    return "9" not in shape and shape.count("A") < 4 and "a" * 16 not in shape


def _may_be_generated(shape: str) -> bool:
    """Whether letters of either case and digits take turns often enough."""
    return shape.count("9a") + shape.count("9A") + shape.count("aA") >= 2 + ("9" not in shape) * len(shape) // 12


def _is_secret(text: str, start: int, run: str) -> bool:
    needed = evidence_needed(text, start, run)
    if needed is None or is_placeholder(run[:LONGEST_ALONE]):
        return False
    return has_evidence(text, start, start + len(run), needed)


def _generated_passwords(text: str, data: bytes) -> Iterator[tuple[int, int]]:
    """Words of letters, digits and symbols, as a password manager makes them."""
    mask, end = data.translate(_WORD_MASK) + b" ", 0
    while (start := mask.find(b"x" * 16, end)) >= 0:
        end = mask.find(b" ", start)
        word = text[start:end].rstrip(".,")
        if len(word) > 64 or not _PASSWORD_CHARACTERS.issuperset(word) or not any(map(word.__contains__, _SYMBOLS)):
            continue
        if _is_generated_password(word) and has_evidence(text, start, end, ALONE):
            yield start + _length_of_variable(word), start + len(word)


def _length_of_variable(word: str) -> int:
    """Of a leading `SMTP_PASS=`, which is no part of the secret."""
    name, sign, _ = word.partition("=")
    return len(name + sign) if sign and "_" in name and name.isidentifier() and name.isupper() else 0


def _is_generated_password(word: str) -> bool:
    """Random as a whole, with no word or commit id in it, and neither minified code nor an escaped URL."""
    pieces = "".join(character if character.isalnum() else " " for character in word).split()
    plain = "".join(pieces)
    if set(shape_of(plain)) != set("aA9") or 2 * len(plain) <= len(word) or "&&" in word or word.count("%") >= 3:
        return False
    has_meaning = any(
        (len(piece) >= 5 and is_word(piece)) or (len(piece) >= 7 and is_hexadecimal(piece)) for piece in pieces
    )
    is_assignment = is_word(word.partition("=")[0])
    return is_random(plain) and not (has_meaning or is_assignment or is_placeholder(word))


# How much evidence a long value needs, by its form. The more harmless things look like it, the more it needs.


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
        return ASSIGNED
    if is_hexadecimal(run):
        return ASSIGNED if len(run) in _COMMIT_LENGTHS or len(run) < 32 else NEAR
    if _is_path(text, start, run) or run.startswith(("pk_live_", "pk_test_", "pk.", "0x", "phc_")):
        return None
    prefix, body = _split_prefix(run)
    has_token_prefix = _is_token_prefix(prefix, run.removesuffix(body))
    if is_hexadecimal(plain := "".join(pieces_of(body[:LONGEST_ALONE]))):
        return ALONE if has_token_prefix and len(plain) >= 32 and "-" not in run else ASSIGNED
    if _is_id_with_words(run[:LONGEST_ALONE]):
        return ASSIGNED
    if len(body) < _SHORTEST_BODY:
        return None
    if not is_random(body):
        # Now and then a draw looks orderly by chance. It still has more digits among its letters than a name has.
        shape = shape_of(body[:LONGEST_ALONE])
        is_mixed = shape.count("9a") + shape.count("9A") >= 3 and max(map(len, pieces_of(shape))) > _SHORTEST_BODY
        return GIVEN if is_mixed else None
    if _has_harmless_form(text, start, run, prefix, body):
        return GIVEN
    if has_token_prefix and len(body) >= 16 and body.isalnum():
        return ALONE
    if len(body) < 20:
        return GIVEN
    shape = shape_of(body[:LONGEST_ALONE])
    has_both_cases = min(shape.count("a"), shape.count("A")) * 10 >= len(shape)
    return ALONE if len(body) >= (24 if has_both_cases else 32) else NEAR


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


# What the words around a long value say about it.


# From the weakest evidence to the strongest.
HARMLESS = 0  # `checksum: X`
ALONE = 1  # nothing is said of it
NEAR = 2  # `the token that they sent, X`
GIVEN = 3  # `key: X`, which may be a cache's key
ASSIGNED = 4  # `API_KEY=X`

_SECRET_WORDS = word_set(
    "password passwd passphrase pwd pw pass secret secrets token apikey apitoken accesskey secretkey privatekey "
    "authtoken accesstoken credential credentials creds bearer pat psk sessionid appid"
)
# These name a secret only in some company, as in `api key`.
_VAGUE_WORDS = frozenset(("key", "auth", "authorization", "cookie", "login", "sig", "jwt", "hmac"))
_SECRET_KEYS = word_set(
    "api access secret private admin master app auth license signing encryption account subscription service client "
    "deploy write staging production prod live test"
)
# Before "key" or "token", these make it no secret.
HARMLESS_KINDS = word_set(
    "public pub publishable cache primary foreign sort partition idempotency storage host object row map dedup page "
    "next continuation sync site gpg pgp fingerprint lock restore s3 translation change import cancel"
)
_OTHER_NAMES = word_set(
    "id ids uuid guid sid kid hash hashed hashes digest checksum integrity fingerprint md5 etag h1 nonce cursor commit "
    "commits rev revision head branch trace span request tenant ipfs cid address wallet tx txn ssh rsa ed25519 public "
    "publishable pubkey certificate cert signature boundary sri pin thumbprint file path folder dir name"
)
_GIT_WORDS = word_set(
    "commit commits committed revert reverted merge merged fix fixed fixes cherry rebase rebased git bisect head "
    "introduced broke landed sha"
)
# What may stand between a name and its value.
_FILLERS = word_set(
    "is was now str string bytes value default base64 b64 hex base new old current prod production staging dev test "
    "live key token secret b bash sh text basic body read only 1 2"
)
_DIGEST_WORDS = ("md5", "sha1", "sha256", "sha512", "checksum", "digest", "hash")
_PREPOSITIONS = ("for", "of", "on", "to", "from")
_SIGNS = ":=|>\"'`→"
_REACH = 8  # words
_CHARACTERS_BEFORE, _CHARACTERS_AFTER = 120, 50
_TELLING_WORDS = _SECRET_WORDS | _VAGUE_WORDS


def has_evidence(text: str, start: int, end: int, needed: int) -> bool:
    """Whether the surroundings of `text[start:end]` say that it is a secret, at least as strongly as `needed`."""
    around = (text[max(0, start - _CHARACTERS_BEFORE) : start] + text[end : end + _CHARACTERS_AFTER]).lower()
    if needed > ALONE and not any(map(around.__contains__, _TELLING_WORDS)):
        return False  # spares a lock file's digests the closer look
    return _evidence_for(text, start, end) >= needed


def _evidence_for(text: str, start: int, end: int) -> int:
    """The nearest word before the value that says anything about it decides."""
    before = text[max(0, start - _CHARACTERS_BEFORE) : start]
    line = before.rpartition("\n")[2]
    if "arn:" in line.rpartition(" ")[2]:  # the name of something at AWS
        return HARMLESS
    if _gives_a_files_digest(line):
        return HARMLESS
    words = words_of(line)
    on_own_line = all(word in _FILLERS and word not in ("key", "token", "secret") for word in words)
    if on_own_line:  # its name may stand above it
        line = "\n".join(before.split("\n")[-4:])
        words = words_of(line)
    words = words[-_REACH - 1 :]
    after = words_of(text[end : end + _CHARACTERS_AFTER].partition("\n")[0])[:6]
    for distance, word in enumerate(reversed(words[-_REACH:])):
        at = len(words) - 1 - distance
        if word in _OTHER_NAMES or (word.startswith(("sha", "blake")) and word[-1] in "0123456789ab"):
            return HARMLESS if distance < 4 else ALONE
        if word in _SECRET_WORDS or word in _VAGUE_WORDS:
            found = _evidence_of_name(line, words[:at], word, words[at + 1 :])
            if found == ASSIGNED and not _GIT_WORDS.isdisjoint(words + after):
                return GIVEN
            return ALONE if on_own_line and found == NEAR else found
    is_named_after = after[:1] in (["as"], ["is"]) and not {"key", "token", "secret", "password"}.isdisjoint(after)
    return NEAR if is_named_after and HARMLESS_KINDS.isdisjoint(after) and _OTHER_NAMES.isdisjoint(after) else ALONE


def _gives_a_files_digest(line: str) -> bool:
    """As in `md5 of secrets.yaml is X`, where the file's name says nothing of the value."""
    pieces = line.lower().split()
    pieces = pieces[:-1] if pieces[-1:] in (["is"], ["was"], ["="]) else pieces
    kind, joint, file = ["", "", "", *pieces][-3:]
    is_path = "/" in file or "." in file.rstrip(".")
    return kind.startswith(_DIGEST_WORDS) and joint in ("of", "for") and is_path and "=" not in file


def _evidence_of_name(line: str, earlier: list[str], name: str, between: list[str]) -> int:
    """Weigh the telling word `name`, given the words before it and those `between` it and the value."""
    kind = earlier[-1] if earlier else ""
    if kind in HARMLESS_KINDS or (kind in _OTHER_NAMES and kind not in ("ssh", "name", "rsa")):
        return HARMLESS
    at = line.replace("İ", "I").lower().rfind(name)
    gap = line[at + len(name) :]
    has_sign = any(sign in gap for sign in _SIGNS) or between[-1:] in (["is"], ["was"], ["now"])
    is_direct = all(word in _FILLERS for word in between) or (between[0] in _PREPOSITIONS and has_sign)
    if not is_direct or ". " in gap:
        return NEAR if name not in ("auth", "login", "pass") and ". " not in gap else ALONE
    # `FirebaseAuth: X` is a package and its checksum.
    is_camel_case = name != "auth" and line[at].isupper() and line[at - 1].isalpha()
    is_compound = at > 0 and (line[at - 1] in "_-" or is_camel_case)
    if name in _VAGUE_WORDS and not (is_compound or kind in _SECRET_KEYS):
        return GIVEN
    is_label = has_sign or is_compound or name in ("bearer", "key") or line.lstrip().startswith("#")
    return ASSIGNED if is_label or "authorization" in earlier else GIVEN
