"""The store's policy file. It decides whether code may leave a machine, so every doubt means no."""

from hyphae.errors import RecordError
from hyphae.records.fields import line_of, with_known_keys
from hyphae.records.reader import read_document
from hyphae.text.decoding import is_true

_SETTING = "patches_cross_machine"


def patches_allowed(data: bytes) -> bool:
    """Patches travel only when the policy says yes."""
    return read_answer(data) is True


def read_answer(data: bytes) -> bool | None:
    """What the policy says about code leaving a machine; None when it says nothing. Anything but a yes is a no."""
    document = with_known_keys(read_document(data), ("policy", _SETTING))
    section = document.get("policy") or {}
    if isinstance(section, str) and ":" in section:  # no plain space after the colon, so YAML saw one word
        key, _, answer = section.partition(":")
        section = {key: answer}
    if not isinstance(section, dict):
        raise RecordError(f"policy must hold an indented `{_SETTING}: true` or `false`", line_of("policy", data))
    # The top level counts too, for a setting that lost its indentation.
    answers = [place[_SETTING] for place in (document, with_known_keys(section, (_SETTING,))) if _SETTING in place]
    if not answers:
        return None
    return all(isinstance(answer, str) and all(map(is_true, answer.strip().split("\n"))) for answer in answers)
