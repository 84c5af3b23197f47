"""A settings file's bytes as text, and back the way its editor saved it."""

from __future__ import annotations

from hyphae.text.decoding import DecodedFile


class Decoded:
    """`text` has no byte-order mark, and its lines end in a line feed unless the file mixes endings."""

    def __init__(self, data: bytes) -> None:
        self._file = DecodedFile(data)
        text = self._file.text
        self._newline = "\n"
        if "\r" in text and text.count("\n") == text.count("\r\n"):
            self._newline = "\r\n" if "\n" in text else "\r"
        self.text = text.replace(self._newline, "\n")

    def encode(self, text: str) -> bytes:
        return self._file.mark + text.replace("\n", self._newline).encode(self._file.encoding)
