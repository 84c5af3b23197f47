"""Whatever is wrong with a transcript or a hook's input costs only that part."""

import json
import os
import random

import pytest
from support.agent_sessions import WITH_TRANSCRIPTS, Claude, Codex, Gemini, prompts, turns

from hyphae.conversation import capture
from hyphae.conversation.following import capture_report
from hyphae.conversation.model import Conversation, Step, Turn, decode_conversations, decode_turns, encode
from hyphae.store.store import open_store

MEGABYTE = 1_000_000
ODD_VALUES = [
    None,
    True,
    -1,
    10**30,
    1e999,
    "",
    "\0",
    "\ud83c",
    "../" * 50,
    "x" * 5000,
    [],
    [None],
    [[]],
    {},
    {"type": 1},
]


def report(clone):
    with clone.inside():
        return capture_report(open_store())


def mutated(value, chance):
    """With one value somewhere inside it replaced or removed."""
    if not (isinstance(value, dict | list) and value) or chance.random() < 0.1:
        return chance.choice(ODD_VALUES)
    copy = value.copy()
    key = chance.choice([*copy] if isinstance(copy, dict) else range(len(copy)))
    copy[key] = mutated(copy[key], chance)
    if chance.random() < 0.1:
        del copy[key]
    return copy


@pytest.mark.parametrize("Host", WITH_TRANSCRIPTS)
def test_mutated_rows_and_hook_input_never_cost_a_sound_turn(desk, Host, capsys):
    chance, model = random.Random(Host.host), Host(desk)
    model.prompt("Model").edit("a.py").run("cd src && make | tail", 2, "no").todos(A="pending").say("Yes").compact("So")
    rows = [json.loads(line) | {"uuid": None} for line in model.noise("text").path.read_text().splitlines()]
    agent = Host(desk)
    for number in range(12):
        agent.raw(b'{"$patch":{}}\n').prompt(f"Sound {number}")
        for row in rows * 5:
            line = json.dumps(mutated(row, chance) if chance.random() < 0.7 else row).encode()
            agent.raw((line[: chance.randrange(len(line))] if chance.random() < 0.05 else line) + b"\n")
        given = json.loads(agent.end_input("Done."))
        agent.call("turn-end", json.dumps(given | {chance.choice([*given][3:]): chance.choice(ODD_VALUES)}))
    agent.raw(b'{"$patch":{}}\n').prompt("Sound 12").end()
    assert [text for text in prompts(desk, "main") if "Sound" in text] == [f"Sound {number}" for number in range(13)]
    assert capsys.readouterr().err == "" and "Sound 12" in desk.json("germinate", "main", "--no-fetch")["brief"]


def test_a_mutated_page_or_index_costs_only_its_own_line():
    chance, turn, about = (
        random.Random(1),
        Turn(1, "desk", "codex", "main", "Naïve", [Step(text="Yes")]),
        Conversation("a1"),
    )
    about.note(turn, 2, "abc")
    for sound, decode in ((turn, decode_turns), (about, decode_conversations)):
        for _ in range(300):
            found = decode(json.dumps(mutated(json.loads(encode(sound)), chance)).encode() + b"\n" + encode(sound))
            assert found[-1] == sound and decode(encode(found[0]))
    assert decode_conversations(encode(about).replace(b"abc", b"--all") + encode(about).replace(b"a1", b"../a")) == []


@pytest.mark.parametrize("Host", WITH_TRANSCRIPTS)
def test_huge_lines_and_a_torn_end(desk, Host):
    agent = Host(desk).raw(b"\xef\xbb\xbf").prompt("First")
    marks = b'"message","event_msg","type"'
    for line in (b"", b"\xff\0" + marks, b"[" * 100_000 + marks, b"[" + marks + b"]"):
        agent.raw(line + b"\r\n")
    agent.run("make", 2, "noise\n" * (MEGABYTE // 3) + "the end").prompt("x" * 7 * MEGABYTE).prompt("Half \ud83c")
    whole = agent.path.stat().st_size
    agent.prompt("Second")
    rest = agent.path.read_bytes()[whole:]
    os.truncate(agent.path, whole + len(rest) - 20)
    agent.end(on_disk=False)
    assert prompts(desk) == ["First", "Half ?"] and turns(desk)[0]["steps"][0]["output"].endswith("the end")
    agent.raw(rest[-20:]).end()
    agent.raw(rest[:-20]).prompt("After a kill").end()
    assert prompts(desk) == ["First", "Half ?", "Second", "After a kill"] and report(desk).problems == []


def test_a_rewritten_transcript_and_damaged_private_files_double_nothing(desk):
    agent = Claude(desk).prompt("First").say("Padding " * 50).end()
    for damage in ("\0" * 100, json.dumps({f"claude:{agent.id}": {"offset": "far"}, "branch": []})):
        for path in (desk.path / ".git/hyphae").rglob("*.json"):
            path.write_text(damage)
        agent.end()
        assert prompts(desk) == ["First"]
    for padding in ("", "\n" * 9000):  # shorter than before, then longer
        agent.path.write_text(padding + agent.path.read_text().strip().splitlines()[0] + "\n")
        agent.prompt(f"After rewrite {len(padding)}").end()
    assert prompts(desk) == ["First", "After rewrite 0", "After rewrite 9000"]


def test_a_transcript_that_yields_nothing_is_reported_until_one_does(desk, told):
    desk.in_process("init")
    assert "no agent's turn" in report(desk).lines[0]
    agent = Claude(desk).prompt("First").end()
    for spoil, cause in [(lambda: None, "no such file"), (lambda: os.mkfifo(agent.path), "not a regular file")]:
        agent.path.unlink(missing_ok=True)
        spoil()
        agent.end(f"Seen: {cause}", on_disk=False)
        assert cause in report(desk).problems[0].message and turns(desk)[-1]["agent"].endswith(cause)
    Claude(desk).prompt("Second").end()
    assert report(desk).problems == [] and report(desk).lines == ["Last capture from Claude Code: just now, on main."]

    future = Codex(desk).row(type="session_meta", payload={"cwd": str(desk.path)}).row(type="event_msg", payload={})
    future.call("turn-step", future.hook_input("UserPromptSubmit", prompt="Only the hook knows this"))
    future.end(on_disk=False)
    assert (
        "Codex's transcript cannot be read" in told(desk) and "none of its rows" in desk.hyphae("doctor", code=1).stdout
    )
    agent = Gemini(desk).prompt("And this")
    agent.path.unlink()
    agent.end(on_disk=False)
    assert prompts(desk)[-2:] == ["Only the hook knows this", "And this"]
    agent.prompt("And this").say("Done.")  # the file was only late
    assert [(turn["user"], turn["agent"]) for turn in turns(desk)][-2:] == [
        ("Only the hook knows this", "Done."),
        ("And this", "Done."),
    ]


def test_endless_input_is_refused_and_the_host_goes_on(desk):
    done = desk.run("sh", "-c", "yes | git hyphae turn-end")
    assert done.stdout == "" and "over the limit of 8 MiB" in done.stderr


def test_what_a_hook_had_no_time_for_is_read_later(desk, monkeypatch):
    monkeypatch.setattr(capture, "READ_SECONDS", -1)
    Claude(desk).prompt("First").say("One.").prompt("Second").end("Two.")
    assert b"Second" not in b"".join(page.read_bytes() for page in desk.path.glob(".git/hyphae/conversations/*/*"))
    assert [(turn["user"], turn["agent"]) for turn in turns(desk)] == [("First", "One."), ("Second", "Two.")]
