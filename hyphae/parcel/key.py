"""The user's one key: its written form, where this machine keeps it, and sealing bytes with it."""

import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from enum import Enum
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.repo import KEY_VARIABLE
from hyphae.system.files import read_text, state_home, write_file
from hyphae.system.lock import Lock

PREFIX = "hyphae"
SECRET_BYTES = 16
CHECKSUM_BYTES = 4
ID_BYTES = 8
# Crockford's base32. It has no letter that looks like a digit, and reads one that is typed as that digit.
ALPHABET = "0123456789abcdefghjkmnpqrstvwxyz"
LOOK_ALIKES = str.maketrans("ilo", "110")
LETTERS = 32


class MistypedKeyError(HyphaeError):
    """Text that is no key. The message never repeats it, since it may be one letter away from the key."""


class NoKeyError(HyphaeError):
    def __init__(self) -> None:
        super().__init__(
            "This machine has no key, so it can neither send nor open your private work.",
            "Paste the key of your other machines into `git hyphae key add`. "
            "If this is your first machine, run `git hyphae init`.",
        )


class Key(NamedTuple):
    """Only `encode` gives the secret as text, so a key that slips into a message or a log shows nothing."""

    secret: bytes

    def __repr__(self) -> str:
        return "Key()"

    @property
    def id(self) -> str:
        """A public name for the key, which tells nothing of it."""
        return self._derive(b"hyphae key id", ID_BYTES).hex()

    @property
    def cipher_key(self) -> bytes:
        return self._derive(b"hyphae cipher", 32)

    def name_for(self, text: str) -> str:
        """A public name for private text. Whoever lacks the key cannot test a guess against it."""
        return self._derive(b"hyphae name", 8, text.encode("utf-8", "surrogateescape")).hex()

    def _derive(self, purpose: bytes, size: int, data: bytes = b"") -> bytes:
        return hashlib.blake2b(data, digest_size=size, key=self.secret, person=purpose).digest()


def make_key() -> Key:
    return Key(os.urandom(SECRET_BYTES))


def encode(key: Key) -> str:
    """The key as the user sees it: `hyphae-` and eight groups of four."""
    number = int.from_bytes(key.secret + _checksum(key.secret))
    letters = "".join(ALPHABET[(number >> 5 * place) % 32] for place in reversed(range(LETTERS)))
    return "-".join([PREFIX, *(letters[start : start + 4] for start in range(0, LETTERS, 4))])


def decode(text: str) -> Key:
    """Read a key that was pasted or typed. Case, spaces, dashes and quotes around it do not matter."""
    hint = "`git hyphae key` shows it on a machine that has it."
    letters = "".join(text.lower().replace("-", " ").split()).strip("\"'`").removeprefix(PREFIX).translate(LOOK_ALIKES)
    if len(letters) != LETTERS:
        raise MistypedKeyError("That is not a whole key, which is `hyphae-` and eight groups of four characters.", hint)
    if set(letters) <= set(ALPHABET):
        number = sum(ALPHABET.index(letter) << 5 * place for place, letter in enumerate(reversed(letters)))
        data = number.to_bytes(SECRET_BYTES + CHECKSUM_BYTES)
        if data[SECRET_BYTES:] == _checksum(data[:SECRET_BYTES]):
            return Key(data[:SECRET_BYTES])
    raise MistypedKeyError("That key has a typing mistake.", hint)


def has_key_form(text: str) -> bool:
    """Whether text holds a key, even one with a letter too many or too few, or without its dashes."""
    return bool(re.search(rf"{PREFIX}((-[0-9a-z]{{3,5}}){{8}}|-?[0-9a-z]{{{LETTERS}}})\b", text, re.IGNORECASE))


def _checksum(secret: bytes) -> bytes:
    return hashlib.sha256(secret).digest()[:CHECKSUM_BYTES]


def key_file() -> str:
    """One key a line. The first seals, and those that it replaced are kept for reading."""
    return f"{state_home()}/keys"


def environment_key() -> Key | None:
    if not (text := os.environ.get(KEY_VARIABLE, "").strip()):
        return None
    try:
        return decode(text)
    except MistypedKeyError as error:
        raise MistypedKeyError(f"{KEY_VARIABLE} cannot be used. {error.message}", error.hint) from None


def stored_keys() -> list[Key]:
    try:
        return [decode(line) for line in read_text(key_file()).split()]
    except MistypedKeyError:
        raise MistypedKeyError(
            f"The key in {key_file()} is damaged.", "Paste it again into `git hyphae key add`."
        ) from None


def reading_keys() -> list[Key]:
    """Every key that may open a parcel here, with the one that seals first."""
    given = environment_key()
    return list(dict.fromkeys([given, *stored_keys()] if given else stored_keys()))


def current_key() -> Key | None:
    """The key that seals. `HYPHAE_KEY` outranks the stored one."""
    return next(iter(reading_keys()), None)


def require_key() -> Key:
    if key := current_key():
        return key
    raise NoKeyError


def store_key(key: Key, *, keep_earlier: bool = True) -> None:
    """Make this the key that seals. Without `keep_earlier`, nothing sealed with an earlier one is trusted any more."""
    path = key_file()
    with Lock(f"{path}.lock"):
        try:
            earlier = stored_keys() if keep_earlier else []
        except MistypedKeyError:
            earlier = []
            os.replace(path, f"{path}.damaged")  # its owner may still be able to mend it
        write_file(path, "".join(f"{encode(each)}\n" for each in dict.fromkeys([key, *earlier])), 0o600)


def is_shared(key: Key) -> bool:
    """Whether a second machine is known to have the key, so that losing this one does not lose it."""
    return os.path.exists(_shared_marker(key))


def mark_shared(key: Key) -> None:
    if not is_shared(key):
        write_file(_shared_marker(key), b"", durable=False)


def _shared_marker(key: Key) -> str:
    return f"{state_home()}/key-{key.id}.shared"


# Sealing bytes, so that only the key's owner can read them or can have written them. PyNaCl does the cryptography.
#
# A blob is `MAGIC, version, key id`, then XChaCha20-Poly1305 of the compressed and padded content. The header and the
# blob's place are its associated data, so a blob opens only where it was sealed for.


MAGIC = b"HYPH"
VERSION = 1
HEADER_BYTES = len(MAGIC) + 1 + ID_BYTES
SMALLEST_PADDED = 256


class Flaw(Enum):
    """Why a parcel is refused. The value ends a sentence about it."""

    DAMAGED = "is damaged, or was not sealed by you for this place"
    OTHER_KEY = "was sealed with another key than this machine's"
    OTHER_REPO = "was sealed for another repository"
    NEWER = "was sealed by a newer version of hyphae"
    TOO_LARGE = "is larger than any that hyphae sends"
    REPLAYED = "is older than one that this clone has already seen"


REMEDIES = {
    Flaw.OTHER_KEY: "Run `git hyphae key` on the machine that sent it, and `git hyphae key add` here.",
    Flaw.NEWER: "Upgrade hyphae here.",
    Flaw.OTHER_REPO: "If it is this one, run `git fetch`, or give the remote the same URL on both machines.",
}
SEND_AGAIN = "`git hyphae leave` on the machine that it came from sends a new one."


class RefusedError(HyphaeError):
    def __init__(self, flaw: Flaw, what: str = "A parcel", remedy: str = "") -> None:
        super().__init__(f"{what} {flaw.value}, so it was not used.", REMEDIES.get(flaw, remedy or SEND_AGAIN))
        self.flaw = flaw


def seal(key: Key, content: bytes, place: Sequence[str]) -> bytes:
    """`place` is what the blob is bound to, such as the project, the clone and the blob's role."""
    from nacl.secret import Aead

    header = MAGIC + bytes([VERSION]) + bytes.fromhex(key.id)
    packed = zlib.compress(content)
    padded = packed.ljust(padded_size(len(packed)), b"\0")  # a zlib stream marks its own end
    return header + Aead(key.cipher_key).encrypt(padded, _associated(header, place))


def unseal(keys: Iterable[Key], blob: bytes, place: Sequence[str], limit: int) -> bytes:
    """The content, of at most `limit` bytes. Nothing is unpacked before the seal has been verified."""
    from nacl.exceptions import CryptoError
    from nacl.secret import Aead

    header, body = blob[:HEADER_BYTES], blob[HEADER_BYTES:]
    if not header.startswith(MAGIC) or len(body) < Aead.NONCE_SIZE + Aead.MACBYTES:
        raise RefusedError(Flaw.DAMAGED)
    if (version := header[len(MAGIC)]) != VERSION:
        raise RefusedError(Flaw.NEWER if version > VERSION else Flaw.DAMAGED)
    key = next((key for key in keys if key.id == header[-ID_BYTES:].hex()), None)
    if key is None:
        raise RefusedError(Flaw.OTHER_KEY)
    unpacker = zlib.decompressobj()
    try:
        content = unpacker.decompress(Aead(key.cipher_key).decrypt(body, _associated(header, place)), limit + 1)
    except (CryptoError, zlib.error):
        raise RefusedError(Flaw.DAMAGED) from None
    if len(content) > limit:
        raise RefusedError(Flaw.TOO_LARGE)
    if not unpacker.eof:
        raise RefusedError(Flaw.DAMAGED)
    return content


def padded_size(size: int) -> int:
    """Round up to one of sixteen steps between two powers of two, so that a blob shows only its rough size."""
    step = max(SMALLEST_PADDED, 1 << max(size.bit_length() - 5, 0))
    return -(-size // step) * step


def _associated(header: bytes, place: Sequence[str]) -> bytes:
    return header + json.dumps(list(place)).encode()
