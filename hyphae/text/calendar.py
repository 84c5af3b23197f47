"""Import SECOND from hyphae.text.times."""

from hyphae.text.iso_times import SECOND

__all__ = ["SECOND"]
