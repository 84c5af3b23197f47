"""One story from several drafts of one branch: those of several machines, or from before and after a renaming."""

from __future__ import annotations

import zlib

from hyphae.records.draft import Draft, Entry

# These change what a run prints, and not whether it passes.
_NO_DIFFERENCE = ("2>&1", "-x", "-q", "-qq", "-v", "-vv", "-xq", "-xvs", "--quiet", "--verbose")
_TEST_RUNNERS = ("pytest", "jest", "vitest", "rspec")  # with no argument, each runs every test


def command_checksum(command: str) -> str:
    """The same for two runs of one command. `command` has been redacted."""
    return f"{zlib.crc32(' '.join(_essence(command)).encode('utf-8', 'replace')):08x}"


def settles(passed: str, failed: str) -> bool:
    """Whether a command that passed ran all the tests, of which the one that failed ran some."""
    words = _essence(passed)
    return bool(words) and words[-1] in _TEST_RUNNERS and words == _essence(failed)[: len(words)]


def _essence(command: str) -> list[str]:
    return [word for word in command.split() if word not in _NO_DIFFERENCE]


def merge_drafts(drafts: list[Draft]) -> Draft:
    """The limits that the user set on the first machine still hold after a day on the second."""
    drafts = sorted(drafts, key=lambda draft: draft.updated_at)
    newest = drafts[-1]
    if len(drafts) == 1:
        return newest
    merged = Draft(newest.branch, newest.machine, newest.author)
    merged.host, merged.commit, merged.todos = newest.host, newest.commit, newest.todos
    merged.updated_at, merged.asked_at = newest.updated_at, newest.asked_at
    merged.prompts = without_repeats([prompt for draft in drafts for prompt in draft.prompts])
    merged.files = _in_order([file for draft in drafts for file in draft.files])
    merged.replies = sorted((reply for draft in drafts for reply in draft.replies), key=lambda reply: reply.at)
    merged.prompts_left_out = sum(draft.prompts_left_out for draft in drafts)
    merged.files_left_out = max(draft.files_left_out for draft in drafts)
    merged.failures = [
        failure
        for failure in sorted((failure for draft in drafts for failure in draft.failures), key=lambda one: one.at)
        if all(draft.passed.get(command_checksum(failure.command), 0) <= failure.at for draft in drafts)
    ]
    return merged


def without_repeats(prompts: list[Entry]) -> list[Entry]:
    """By time. A repeated prompt keeps its first and its last place, since it may reverse what came between."""
    prompts = sorted(prompts, key=lambda prompt: prompt.at)
    ends = {*{one.text: one for one in prompts}.values(), *{one.text: one for one in reversed(prompts)}.values()}
    kept = [prompt for prompt in prompts if prompt in ends]
    return [
        prompt for before, prompt in zip([None, *kept], kept, strict=False) if not before or before.text != prompt.text
    ]


def _in_order(entries: list[Entry]) -> list[Entry]:
    """By time, each text once."""
    return list({entry.text: entry for entry in sorted(entries, key=lambda entry: entry.at)}.values())
