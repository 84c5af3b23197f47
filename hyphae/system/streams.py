"""Read stdin or another stream up to a limit, so that endless input is refused and cannot fill the memory."""

from __future__ import annotations

import sys
from typing import IO

from hyphae.errors import HyphaeError, RecordError
from hyphae.system.files import MIB, too_large


def read_stream(stream: IO[bytes], limit: int = MIB) -> bytes:
    """All of the stream. Raises RecordError as soon as it has given more than `limit` bytes."""
    data = bytearray()
    while chunk := stream.read(min(limit + 1 - len(data), MIB)):
        data += chunk
        if len(data) > limit:
            raise too_large(limit)
        if stream.isatty():  # the read ended at Ctrl-D, and another would wait for a second one
            break
    return bytes(data)


def read_stdin(limit: int = MIB) -> bytes:
    """All of stdin; empty when it is closed. Past `limit` it raises an error that is ready to show."""
    try:
        return read_stream(sys.stdin.buffer, limit) if sys.stdin else b""
    except RecordError as error:
        raise HyphaeError(
            f"stdin cannot be read: {error}.", "Shorten the text, or name a file that holds it."
        ) from None
