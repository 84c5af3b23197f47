"""The lid closes: what an agent's turn and a save send with nothing typed."""

import os

import pytest
from support.agent_sessions import Claude, Gemini, wait_for_sender


@pytest.fixture
def desk(world, origin):
    return world.machine("desk").clone(origin, init=("--auto", "--code"))


def let_half_a_minute_pass(clone):
    os.utime(clone.path / ".git/hyphae/send.started", (0, 0))


def test_turns_go_at_once_then_together_and_the_other_machine_hears(origin, desk, personal, told):
    origin.hook("post-receive", "echo >> pushes")
    desk.git("switch", "-qc", "export")
    desk.write("export.py", "half done\n")
    agent = Claude(desk, "export").prompt("Export as CSV, without pandas").end(process=True)
    wait_for_sender(desk)
    first = origin.read("pushes")
    for prompt in ("Quote the header", "And the last line"):
        os.utime(desk.path / ".git/hyphae/send.started")  # however slow this machine is
        agent.prompt(prompt).run("make test", 2, "2 != 3").end("Quoting is next.", process=True)
    assert origin.read("pushes") == first
    let_half_a_minute_pass(desk)
    wait_for_sender(desk)
    assert origin.read("pushes") == first + "\n"

    personal.git("config", "hyphae.autoSend", "true")
    announcement = told(personal)
    assert all(words in announcement for words in ("export", "without pandas", "hyphae_arrive"))
    brief = personal.json("arrive")["brief"]
    assert all(words in brief for words in ("without pandas", "And the last line", "2 != 3", "Quoting is next."))
    assert personal.read("export.py") == "half done\n"

    desk.hyphae("init", "--no-auto")
    assert "drafts" not in origin.out("for-each-ref") and not (desk.path / ".git/hyphae/session-drafts").exists()


def test_a_failure_is_told_once_and_a_save_sends_too(origin, desk, personal, serve):
    origin.hook("pre-receive", "echo 'closed for repairs' >&2; exit 1")
    Claude(desk).prompt("Export as CSV").end(process=True)
    wait_for_sender(desk)
    assert "background send failed" in desk.hyphae("primordia").stderr
    assert "background" not in desk.hyphae("primordia").stderr
    (origin.path / "hooks/pre-receive").unlink()
    let_half_a_minute_pass(desk)
    serve(desk)("hyphae_sporulate", thread_name="export", task="Export as CSV")
    wait_for_sender(desk)
    assert personal.json("germinate", "export")["thread"]["task"] == "Export as CSV"
    assert origin.rev("main") == desk.rev() and "background" not in desk.hyphae("primordia").stderr


def test_what_is_held_back_at_every_turn_is_told_once(desk):
    desk.write(".env", "MODE=test\n")
    for is_told in (True, False):
        Claude(desk).prompt("Export as CSV").end(process=True)
        wait_for_sender(desk)
        assert (".env" in desk.hyphae("primordia").stderr) == is_told
        let_half_a_minute_pass(desk)


def test_without_consent_a_turn_starts_nothing(origin, work):
    before = origin.out("for-each-ref")
    Claude(work).prompt("Export as CSV").end(process=True)
    work.save("export", task="Export as CSV")
    assert origin.out("for-each-ref") == before and not list((work.path / ".git/hyphae").glob("send*"))


def test_gemini_hears_at_its_first_prompt_what_a_resume_kept_from_it(arrived):
    agent = Gemini(arrived)
    agent.call("session-start", agent.hook_input("SessionStart", source="resume"))
    prompt = agent.hook_input("BeforeAgent", prompt="go on")
    reply = arrived.hyphae("turn-step", stdin=prompt).stdout
    assert '"hookEventName": "BeforeAgent"' in reply and "retry" in reply
    assert arrived.hyphae("turn-step", stdin=prompt).stdout == ""


def test_an_arrival_tells_the_other_machine_of_its_take_over(world, origin, desk):
    laptop = world.machine("laptop").clone(origin, init=("--auto", "--code"))
    desk.write("export.py", "half done\n")
    desk.hyphae("leave")
    assert "taken over" in laptop.hyphae("forget", "desk", code=1).stderr
    laptop.hyphae("arrive")
    wait_for_sender(laptop)
    assert "laptop" in [row["machine"] for row in desk.json("status")["machines"]]
    assert world.machine("cloud").clone(origin).json("arrive")["machine"] == "laptop"
