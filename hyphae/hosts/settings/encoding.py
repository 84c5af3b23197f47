"""A settings file's bytes as text, and back the way its editor saved it."""

from __future__ import annotations

from hyphae.errors import RecordError

_BYTE_ORDER_MARKS = {b"\xef\xbb\xbf": "utf-8", b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be", b"": "utf-8"}


class Decoded:
    """`text` has no byte-order mark, and its lines end in a line feed unless the file mixes endings."""

    def __init__(self, data: bytes) -> None:
        self._mark = next(mark for mark in _BYTE_ORDER_MARKS if data.startswith(mark))
        self._codec = _BYTE_ORDER_MARKS[self._mark]
        body = data[len(self._mark) :]
        try:
            text = body.decode(self._codec)
        except UnicodeDecodeError as error:
            raise RecordError(f"it is not {self._codec.upper()} text", body.count(b"\n", 0, error.start) + 1) from None
        self._newline = "\n"
        if "\r" in text and text.count("\n") == text.count("\r\n"):
            self._newline = "\r\n" if "\n" in text else "\r"
        self.text = text.replace(self._newline, "\n")

    def encode(self, text: str) -> bytes:
        return self._mark + text.replace("\n", self._newline).encode(self._codec)
