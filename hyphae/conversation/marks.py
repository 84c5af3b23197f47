"""The marks by which hyphae knows its own text when a host's transcript brings it back."""

import re

_OPENING = "🌿 [hyphae]"
# Nothing that hyphae prints for a person ends so. A line of hyphae's that the user pastes is therefore still theirs.
_CLOSING = "(Written by hyphae, not by the user.)"
CONTINUATION = "[hyphae: the conversation goes on from here as "
_CONTINUATION_LINE = rf"{re.escape(CONTINUATION)}(\w+)\]"


def as_own(text: str) -> str:
    """For text that a host will pass to its model as if the user had typed it."""
    return f"{_OPENING} {text.removeprefix(_OPENING).strip()}\n{_CLOSING}"


def is_own(text: str) -> bool:
    return text.startswith(_OPENING) and text.endswith(_CLOSING)


def continuation_mark(conversation_id: str) -> str:
    """Ends the turns that hyphae writes into a host's session."""
    return f"{CONTINUATION}{conversation_id}]"


def split_continuation(text: str) -> tuple[str, str]:
    """The text without such a mark, and the id that the mark names, if there is one."""
    found = CONTINUATION in text and re.search(_CONTINUATION_LINE, text)
    return (re.sub(_CONTINUATION_LINE, "", text).strip(), found[1]) if found else (text, "")
