"""What the words around a long value say about it."""

from __future__ import annotations

from hyphae.records.secrets.randomness import word_set, words_of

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
    if needed > ALONE and not any(
        map(around.__contains__, _TELLING_WORDS)
    ):  # spares a lock file's digests the closer look
        return False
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
