"""Sealing bytes, so that only the key's owner can read them or can have written them. PyNaCl does the cryptography.

A blob is `MAGIC, version, key id`, then XChaCha20-Poly1305 of the compressed and padded content. The header and the
blob's place are its associated data, so a blob opens only where it was sealed for.
"""

import json
import zlib
from collections.abc import Iterable, Sequence
from enum import Enum

from hyphae.errors import HyphaeError
from hyphae.parcel.key import ID_BYTES, Key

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
