"""One story from the drafts that several machines have of one branch. It is made for reading, and never stored."""

from __future__ import annotations

import zlib

from hyphae.records.draft import Draft, Entry


def command_checksum(command: str) -> str:
    """The same for two runs of one command. `command` has been redacted."""
    words = [word for word in command.split() if word != "2>&1"]
    return f"{zlib.crc32(' '.join(words).encode('utf-8', 'replace')):08x}"


def merge_drafts(drafts: list[Draft]) -> Draft:
    """The limits that the user set on the first machine still hold after a day on the second."""
    drafts = sorted(drafts, key=lambda draft: draft.updated_at)
    newest = drafts[-1]
    if len(drafts) == 1:
        return newest
    merged = Draft(newest.branch, newest.machine, newest.author)
    merged.host, merged.commit, merged.todos = newest.host, newest.commit, newest.todos
    merged.updated_at, merged.asked_at = newest.updated_at, newest.asked_at
    merged.prompts = _in_order([prompt for draft in drafts for prompt in draft.prompts])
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


def _in_order(entries: list[Entry]) -> list[Entry]:
    """By time, each text once."""
    return list({entry.text: entry for entry in sorted(entries, key=lambda entry: entry.at)}.values())
