"""The format version. A newer record is read as far as it is understood, and never rewritten."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.records import Record

FORMAT_VERSION = 1
VERSION_KEY = "format_version"


def is_newer(record: Record) -> bool:
    """Whether a later hyphae wrote a record. A version that is no whole number counts, as no release wrote one."""
    version = str(record.get(VERSION_KEY) or FORMAT_VERSION).strip().removesuffix(".0")
    return not (version.isdecimal() and len(version) < 10 and int(version) <= FORMAT_VERSION)


def require_writable(record: Record, what: str) -> None:
    if is_newer(record):
        raise HyphaeError(
            f"Cannot rewrite {what}: it has the newer format {str(record[VERSION_KEY])[:20]!r}, "
            f"and this hyphae writes format {FORMAT_VERSION}.",
            "Please upgrade git-hyphae.",
        )
