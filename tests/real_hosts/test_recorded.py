"""The readers, on rows that the hosts themselves wrote against the scripted model.

`recorded/` has one session for each host: a question, a plan, a refusal, a turn that is rewound, a subagent and a
compaction, as far as the host could be brought to them. Paths are invented, and the makers' long texts are cut.
"""

import json
from pathlib import Path

import pytest
from support.agent_sessions import wait_for_sender

RECORDED = Path(__file__).parent / "recorded"
PLAN, SUMMARY = "1. Keep money in cents.\n2. Add the discount.", "The discount is planned, in integer cents."
TIME = "2026-03-02T08:15:00.000Z"
FINDINGS = "The totals are off by one cent."


@pytest.fixture
def replay(world, origin):
    """Lays a host's files out, ends a turn in each of the session's in order, and returns what `conversation` gives."""
    clone = world.machine("desk").clone(origin, init=("--auto",))

    def run(host, session, pattern, **own_keys):
        folder = clone.machine.path / "sessions"
        for file in filter(Path.is_file, (RECORDED / host).rglob("*")):
            text = file.read_text("utf-8").replace("/home/dev/shop", str(clone.path))
            clone.write(folder / file.relative_to(RECORDED / host), text)
        files = sorted(folder.glob(pattern))
        given = {"session_id": session, "cwd": str(clone.path), **own_keys}
        start = {"hook_event_name": "SessionStart", "source": "startup", "transcript_path": str(files[0])}
        clone.hyphae("session-start", stdin=json.dumps(given | start))
        for file in files:
            end = {"hook_event_name": "AfterAgent" if host == "gemini" else "Stop", "transcript_path": str(file)}
            assert clone.hyphae("turn-end", stdin=json.dumps(given | end)).stderr == ""
        wait_for_sender(clone)
        return clone.json("conversation")["turns"], clone.in_process("conversation", "--turns", "1-9").stdout

    return run


def prompts_of(turns):
    return [turn["user"].partition("\n")[0] for turn in turns if turn["user"] and turn["user"] != "/compact"]


def agents_words(turns):
    return "\n".join(turn["agent"] for turn in turns)


def test_claude_code(replay):
    turns, shown = replay("claude", next((RECORDED / "claude").glob("*.jsonl")).stem, "*.jsonl")
    assert prompts_of(turns) == ["Plan a discount", "Have the totals checked", "Use integers", "Now the receipt"]
    assert all(words in turns[0]["user"] for words in ("cents round?", "Half up", "finance still reads them"))
    assert [agents_words(turns).count(words) for words in (PLAN, FINDINGS, SUMMARY, "Floats")] == [1, 1, 1, 0]
    assert "totals.py" in shown and "expected 8.99" in shown and "system-reminder" not in shown


def test_codex(replay):
    session = "01a2c415-194a-7e20-8a52-ce635102add6"
    turns, _ = replay("codex", session, f"*{session}*.jsonl", turn_id="t1")
    assert prompts_of(turns) == ["Plan a discount", "Implement the plan.", "Use integers", "Have the totals checked"]
    assert "Half up" in turns[0]["user"] and "rm prices.csv" in turns[1]["user"]
    assert [agents_words(turns).count(words) for words in (PLAN, FINDINGS, SUMMARY, "Floats")] == [1, 1, 1, 0]


def test_gemini_cli(replay):
    [session] = [path.name for path in (RECORDED / "gemini").iterdir() if path.is_dir()]
    turns, shown = replay("gemini", session, "session-*.jsonl", timestamp=TIME)
    assert prompts_of(turns) == ["Plan a discount", "Use integers", "Have the totals checked", "Now the receipt"]
    assert "Half up" in turns[0]["user"] and "rm prices.csv" in turns[0]["user"]
    assert [agents_words(turns).count(words) for words in (PLAN, FINDINGS, SUMMARY, "Floats")] == [1, 1, 1, 0]
    assert "totals.py" in shown and "The previous response was interrupted" not in shown


def test_copilot_cli(replay):
    turns, shown = replay("copilot", "a1", "events.jsonl", timestamp=TIME)
    assert prompts_of(turns) == ["Have the totals checked", "Now the receipt"]
    assert [agents_words(turns).count(words) for words in (FINDINGS, SUMMARY)] == [1, 1]
    assert all(words in shown for words in ("totals.py", "expected 8.99", "credit balance is too low"))
