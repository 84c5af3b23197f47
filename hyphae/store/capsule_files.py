"""Read the capsules of one folder through the cache, so that only a changed file needs the YAML parser."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.records.names import is_record_file
from hyphae.records.thread_version import Summary, summarise_file
from hyphae.store.store import Store


def scan_capsules(
    store: Store, folder: str, part: str, known: dict[bytes, Summary] | None = None
) -> tuple[dict[str, Summary], dict[str, RecordError]]:
    """By file name, the summary of each capsule in active/ or history/, and the error of each that cannot be read.

    `known` spares parsing what was just written.
    """

    def derive(data: bytes, name: str) -> Summary:
        return (known or {}).get(data) or summarise_file(data, f"{part}/{name}")

    return store.cache.scan("threads", f"{folder}/{part}", is_record_file, derive)
