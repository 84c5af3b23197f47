"""Whether a file may leave this machine, as far as secrets go. Parcels and patches both ask here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable

from hyphae.records.secrets import has_secret, is_secret_file, scannable, secret_values
from hyphae.store.allowed_secrets import allowed_digests
from hyphae.store.store import Store


class SecretScreen:
    def __init__(self, store: Store) -> None:
        self.allowed = allowed_digests(store)

    def refuses_name(self, path: str) -> bool:
        return is_secret_file(path) or self.refuses_text(path)

    def refuses_text(self, text: str) -> bool:
        return has_secret(text, self.allowed)

    def refuses_content(self, data: bytes, earlier: Callable[[], Iterable[bytes]] = tuple) -> bool:
        """Whether `data` holds a secret that none of its `earlier` versions did. Those have left already."""
        found = set(secret_values(_text_of(data), self.allowed))
        if not found:
            return False
        texts = [_text_of(version) for version in earlier()]
        return any(all(value not in text for text in texts) for value in found)


def _text_of(data: bytes) -> str:
    """Of a binary file only the readable stretches are searched, which is much faster."""
    if b"\0" in data:
        data = b"\n".join(re.findall(rb"[ -~\t\r\n]{12,}", data.replace(b"\0", b"")))
    return scannable(data)
