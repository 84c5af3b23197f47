"""One titled block of a brief. Capsules, drift, knowledge and drafts each supply some."""

from __future__ import annotations

# Ranks for the parts that are not a capsule's own. Those of a capsule are in records/capsule_fields.py.
USER_WORDS, NEXT, FAILURE, DRIFT, CLAIMS, BACKGROUND = 15, 20, 25, 30, 45, 75


class Part:
    def __init__(self, heading: str, text: str, rank: int) -> None:
        """`text` is plain lines, which the brief indents and makes safe. It cuts the highest `rank` first."""
        self.heading, self.text, self.rank = heading, text, rank
