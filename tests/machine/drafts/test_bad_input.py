"""Whatever is wrong with a transcript or a hook's input costs only that part."""

import json
import math
import os
import tracemalloc

import pytest
from support.agent_sessions import WITH_TRANSCRIPTS, Claude, Gemini, drafts, texts

from hyphae.errors import RecordError
from hyphae.machine.drafts import session_news
from hyphae.machine.drafts.health import capture_report
from hyphae.records.draft import Draft, Entry, Failure, read_draft, write_draft
from hyphae.store.store import open_store

MEGABYTE = 1_000_000


def prompts(clone):
    return texts(drafts(clone)["main"].prompts)


def report(clone):
    with clone.inside():
        return capture_report(open_store())


@pytest.mark.parametrize("Host", WITH_TRANSCRIPTS)
def test_strange_rows_huge_lines_and_a_torn_end(desk, Host):
    agent = Host(desk).raw(b"\xef\xbb\xbf").prompt("First")
    marks = b'"message","item_completed","type"'
    for line in (b"", b"\xff\0" + marks, b"[" * 100_000 + marks, b"[" + marks + b"]"):
        agent.raw(line + b"\r\n")
    for odd in (None, 7, [], [None], {"type": "item_completed", "content": 1, "item": {"type": "FileChange"}}):
        for kind in ("user", "assistant", "gemini", "event_msg", "never seen", None):
            agent.row(type=kind, message=odd, payload=odd, content=odd, toolCalls=odd, cwd=odd)
    agent.run("make", 2, "noise\n" * (MEGABYTE // 3) + "the end").prompt("x" * 7 * MEGABYTE).prompt("Half \ud83c")
    whole = agent.path.stat().st_size
    agent.prompt("Second")
    with agent.path.open("rb+") as file:
        file.seek(whole)
        rest = file.read()
        file.truncate(whole + len(rest) - 20)
    agent.last_prompt = ""
    agent.end(on_disk=False)
    assert prompts(desk)[0] == "First" and "Second" not in prompts(desk)
    assert drafts(desk)["main"].failures[0].output.endswith("the end")
    agent.raw(rest[-20:]).end()
    agent.raw(rest[:-20]).prompt("After a kill").end()
    assert prompts(desk) == ["First", "Half \ud83c", "Second", "After a kill"] and report(desk).problems == []


def test_a_rewritten_transcript_is_read_again_and_nothing_doubles(desk):
    agent = Claude(desk).prompt("First").say("Padding " * 50).end()
    for kept in (1, 20):  # shorter than before, then longer
        agent.path.unlink()
        for _ in range(kept):
            agent.prompt("First")
        agent.prompt(f"After rewrite {kept}").end()
    assert prompts(desk) == ["First", "After rewrite 1", "After rewrite 20"]


def test_an_unreadable_transcript_is_reported_until_one_can_be_read(desk):
    assert "no agent's turn" in report(desk).lines[0]
    agent = Claude(desk).prompt("First").end()
    for spoil, cause in [(lambda: None, "no such file"), (lambda: os.mkfifo(agent.path), "not a regular file")]:
        agent.path.unlink(missing_ok=True)
        spoil()
        agent.end(f"Seen: {cause}", on_disk=False, process=True)
        assert cause in report(desk).problems[0].message and drafts(desk)["main"].replies[-1].text.endswith(cause)
    Claude(desk).raw(b"a format of the future\n").end(on_disk=False)
    assert "none of its rows" in report(desk).problems[0].message
    Claude(desk).prompt("Second").end()
    healthy = report(desk)
    assert (healthy.problems, healthy.lines) == ([], ["Last capture from Claude Code: just now, on main."])


def test_geminis_hook_stands_in_for_a_missing_transcript(desk):
    agent = Gemini(desk).prompt("Only the hook knows this")
    agent.path.unlink()
    agent.end(on_disk=False).end(on_disk=False)
    assert (prompts(desk), texts(drafts(desk)["main"].replies)) == (["Only the hook knows this"], ["Done."])


def test_damaged_private_files_are_replaced(desk):
    agent = Claude(desk).prompt("First").end()
    for damage in ("\0" * 100, json.dumps({str(agent.path): {"offset": "far"}, "claude": 1, "branch": []})):
        for path in (desk.path / ".git/hyphae").rglob("*.json"):
            path.write_text(damage)
        agent.end()
        assert prompts(desk) == ["First"]


def test_endless_input_is_refused_and_the_host_goes_on(desk):
    for hook in ("session-start", "turn-end"):
        done = desk.run("sh", "-c", f"yes | git hyphae {hook}")
        assert done.stdout == "" and "over the limit of 8 MiB" in done.stderr


def test_what_a_hook_had_no_time_for_is_read_by_the_next(desk, monkeypatch):
    agent = Claude(desk).prompt("First").say("Done.").prompt("Second").say("Done.").prompt("Third")
    with monkeypatch.context() as hurried:
        hurried.setattr(session_news, "READ_SECONDS", -1)
        agent.end()
    assert prompts(desk) == ["First"]
    agent.end()
    assert prompts(desk) == ["First", "Second", "Third"]


@pytest.mark.slow
def test_a_first_read_keeps_little_in_memory(desk, monkeypatch):
    monkeypatch.setattr(session_news, "READ_SECONDS", math.inf)  # tracing memory makes the read slow
    agent = Claude(desk)
    for number in range(500):
        agent.prompt(f"Step {number} " + "log " * 5000).say("Done.")
    tracemalloc.start()
    try:
        agent.end()
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    draft = drafts(desk)["main"]
    assert peak < agent.path.stat().st_size and len(draft.prompts) + draft.prompts_left_out == 500


@pytest.mark.parametrize(
    "changes",
    [{"branch": ""}, {"prompts": ["text"]}, {"updated_at": 10**30}, {"commit": "--all"}, {"format_version": 2},
     {"failures": [{"output": 1}]}, {"passed": {"a": "b"}}],
    ids=lambda changes: next(iter(changes)),
)  # fmt: skip
def test_a_pulled_draft_is_checked(changes):
    draft = Draft("main")
    draft.prompts, draft.failures = [Entry(1, "Naïve")], [Failure(2, "make", 2, "no rule")]
    data = write_draft(draft)
    assert write_draft(read_draft(json.dumps(json.loads(data) | {"later": 1}).encode())) == data
    with pytest.raises(RecordError):
        read_draft(json.dumps(json.loads(data) | changes).encode())
