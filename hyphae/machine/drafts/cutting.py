"""Which of the user's words to keep when not all of them fit. The same rules cut a draft and its brief."""

from __future__ import annotations

import re

from hyphae.text.lines import CUT

FIRST_PROMPTS = 5
LAST_PROMPTS = 2
MOST_RESCUED_SENTENCES = 3
LONGEST_RESCUED_SENTENCE = 240
# English only. A limit in another language survives by its place: at the start of a session, or at a prompt's ends.
_LIMIT_WORDS = (
    r"(?i)\b(?:never|always|must|mustn['’]?t|do ?n['’]?t|do not|shouldn['’]?t|should not|may not|not allowed|"
    r"can['’]?t (?:use|change|touch|add|break)|avoid|without|only|at most|no more than|at least|instead of|"
    r"rather than|has to|have to|needs? to stay|keep|leave \S+(?: \S+)? alone|off.limits|no new|forbidden|"
    r"stick (?:to|with)|stay (?:on|under|within|compatible)|make sure|under no|constraint|important|remember)\b"
    r"|^no\b"
)


def by_importance(prompts: list[str]) -> tuple[list[int], list[int]]:
    """The positions of the prompts that matter most, and of the others. Each list begins with the last to go.

    The first prompts set the task and its limits, and the last say what was under way.
    """
    positions = range(len(prompts))
    limits = [position for position in positions if _limits_in(prompts[position])]
    early_limits = [position for position in limits if position < FIRST_PROMPTS]
    # Limits from both ends in turn: early ones are the likeliest to be forgotten, late ones to be corrections.
    limits = [position for pair in zip(limits, reversed(limits), strict=True) for position in pair]
    opening, closing = positions[:FIRST_PROMPTS], positions[::-1][:LAST_PROMPTS]
    key = dict.fromkeys([*opening[:1], *early_limits, *closing[:1], *opening, *closing, *limits])
    return list(key), [position for position in reversed(positions) if position not in key]


def cut_middle(text: str, length: int) -> str:
    """About `length` characters: both ends of `text`, with a count of what was between them."""
    head, middle, tail = _split(text, length)
    return f"{head} {_count(len(middle))} {tail}" if middle else text


def cut_prompt(text: str, length: int) -> str:
    """As `cut_middle`, but sentences from the middle that state a limit stay too."""
    head, middle, tail = _split(text, length)
    if not middle:
        return text
    # An earlier cut has left its own count in the middle.
    earlier = re.findall(rf"\[{CUT} (\d+) characters {CUT}\]", middle)
    middle_text = re.sub(rf"\[{CUT} \d+ characters {CUT}\]", "\n", middle)
    limits = [sentence for sentence in _limits_in(middle_text) if len(sentence) <= LONGEST_RESCUED_SENTENCE]
    rescued = list(dict.fromkeys(limits))[:MOST_RESCUED_SENTENCES]
    left_out = len(middle_text) + sum(int(count[:12]) for count in earlier) - sum(map(len, rescued))
    return "\n".join([f"{head} {_count(left_out)}", *rescued, tail])


def keep_end(text: str, length: int) -> str:
    """The last `length` characters, from the start of a line or a sentence if one is near."""
    if len(text) <= length:
        return text
    end = text[-length:]
    start = re.search(r"\n|(?<=[.!?]) ", end[: length // 2]) or re.search(" ", end[: length // 2])
    return f"{CUT} {end[start.end() if start else 0 :]}"


def _split(text: str, length: int) -> tuple[str, str, str]:
    """The head, middle and tail, divided between sentences or lines where possible. No middle if all fits."""
    if len(text) <= length + 40:  # the count itself takes about that much
        return text, "", ""
    half = length // 2
    head_breaks = [found.end() for found in re.finditer(r"[.!?:](?=\s)|(?=\n)", text[: half + 1])]
    head_end = head_breaks[-1] if head_breaks and head_breaks[-1] > half // 3 else half
    tail_break = re.search(r"\n|(?<=[.!?]) ", text[-half : -half // 3])
    tail_start = len(text) - half + (tail_break.end() if tail_break else 0)
    return text[:head_end].rstrip(), text[head_end:tail_start], text[tail_start:].lstrip()


def _limits_in(text: str) -> list[str]:
    """The sentences that seem to state a limit."""
    sentences = (sentence.strip() for line in text.split("\n") for sentence in re.split(r"(?<=[.!?]) ", line))
    may_be_pasted = len(text) > LONGEST_RESCUED_SENTENCE
    return [one for one in sentences if (not may_be_pasted or _is_prose(one)) and re.search(_LIMIT_WORDS, one)]


def _is_prose(sentence: str) -> bool:
    """Log lines say "must" and "only" too, but among numbers and punctuation."""
    words = sentence.split()
    return sum(word.strip(".,!?;:").replace("'", "").isalpha() for word in words) * 5 >= len(words) * 3


def _count(characters: int) -> str:
    return f"[{CUT} {characters} characters {CUT}]"
