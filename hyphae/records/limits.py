"""The limits of a record. The writer checks them too, so that whatever is written can be read."""

from hyphae.errors import RecordError

MAX_BYTES = 1024 * 1024
MAX_DEPTH = 20
# A mebibyte of one-letter values would take more than a second to refuse.
MAX_VALUES = 100_000


def check_size(size: int, line: int = 0) -> None:
    if size > MAX_BYTES:
        raise RecordError("the record is over the limit of 1 MiB; move long text to a file of its own", line)


def check_shape(depth: int, values: int, line: int = 0) -> None:
    if depth > MAX_DEPTH:
        raise RecordError(f"nesting is over the limit of {MAX_DEPTH} levels; flatten it", line)
    if values > MAX_VALUES:
        raise RecordError(f"the record is over the limit of {MAX_VALUES:,} keys and values; shorten its lists", line)
