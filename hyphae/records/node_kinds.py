"""The kinds of node. Kept apart from node.py, so that a search can name them without loading the file readers."""

from hyphae.errors import UsageError

FACT, PATTERN, SESSION = KINDS = ("fact", "pattern", "session")


def checked_kind(typed: str, kinds: tuple[str, ...] = KINDS) -> str:
    """A kind that was given as an argument."""
    kind = typed.strip().lower().removesuffix("_summary")
    if kind not in kinds:
        raise UsageError(f"'{typed}' is not a kind of node.", f"Choose from: {', '.join(kinds)}.")
    return kind
