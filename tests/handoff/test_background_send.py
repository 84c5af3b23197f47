"""The lid closes: what an agent's turn and a save send with nothing typed."""

import time

import pytest
from support.agent_sessions import Claude, Codex, Gemini, turns, wait_for_sender

from hyphae.handoff import background_send
from hyphae.handoff.background_send import BURST_SENDS, pause_before_send
from hyphae.system.lock import Lock
from hyphae.text.times import SECOND


@pytest.fixture
def desk(world, origin):
    return world.machine("desk").clone(origin, init=("--auto", "--code"))


def wait_for_first_send(desk):
    """For one that another background process asks for."""
    deadline = time.monotonic() + 90
    while not (desk.path / ".git/hyphae/send.started").exists():
        assert time.monotonic() < deadline, "no send began"
        time.sleep(0.05)
    wait_for_sender(desk)


@pytest.mark.slow
def test_two_quick_turns_then_the_lid_and_the_other_machine_has_both(origin, desk, personal, told):
    desk.git("switch", "-qc", "export")
    agent = Claude(desk, "export")
    for prompt in ("Export as CSV, without pandas", "And the last line"):
        desk.write("export.py", f"# {prompt}\n")
        agent.prompt(prompt).run("make test", 2, "2 != 3").end("Quoting is next.", process=True)
    wait_for_sender(desk)

    personal.git("config", "hyphae.autoSend", "true")
    announcement = told(personal)
    assert all(words in announcement for words in ("export", "without pandas", "hyphae_arrive"))
    brief = personal.json("arrive")["brief"]
    assert all(words in brief for words in ("without pandas", "And the last line", "2 != 3", "Quoting is next."))
    assert personal.read("export.py") == "# And the last line\n"

    desk.hyphae("init", "--no-auto")
    assert not (desk.path / ".git/hyphae/conversations").exists()
    assert personal.json("conversation")["turns"] == []


def test_a_commit_by_hand_is_sent(desk, personal):
    commit = desk.commit("export.py")
    wait_for_first_send(desk)
    personal.in_process("arrive")
    assert personal.rev() == commit


def test_only_a_sustained_burst_is_slowed_down():
    quick = [second * SECOND for second in range(BURST_SENDS)]
    assert pause_before_send(quick[:-1], quick[-1]) == 0 and pause_before_send(quick, quick[-1] + SECOND) == 9
    assert pause_before_send([time * 11 for time in quick], quick[-1] * 11) == 0


@pytest.mark.slow
def test_on_an_ephemeral_machine_each_way_of_ending_has_been_sent_when_the_hook_returns(desk, personal):
    desk.git("config", "hyphae.ephemeral", "true")
    for Host, event in ((Claude, "StopFailure"), (Codex, "Interrupt"), (Gemini, "SessionEnd")):
        agent = Host(desk).prompt(f"Until {event}")
        agent.call("turn-end", agent.hook_input(event))
        assert personal.json("conversation")["turns"][-1]["user"] == f"Until {event}"


def test_the_watcher_sends_during_a_turn_and_at_an_interrupt_that_has_no_hook(desk, monkeypatch):
    desk.git("config", "hyphae.autoSend", "false")
    agent, sent = Claude(desk).submit("Export as CSV"), []

    def send(store):
        sent.append([step["kind"] for step in turns(desk)[-1]["steps"]])
        agent.edit("export.py") if len(sent) == 1 else agent.interrupt()

    monkeypatch.setattr(background_send, "start_if_allowed", send)
    monkeypatch.setattr(background_send, "POLL_SECONDS", 0)
    monkeypatch.setattr(background_send, "MID_TURN_SECONDS", 0)
    with desk.inside():
        background_send.watch(str(desk.path))
    assert sent == [[], ["edit"], ["edit", "cut_short"]]


@pytest.mark.slow
def test_a_prompt_starts_the_watcher_which_ends_by_itself(desk, personal):
    Claude(desk).submit("Export as CSV").interrupt()
    wait_for_first_send(desk)
    with Lock(str(desk.path / ".git/hyphae/watcher.lock"), 90):
        assert personal.json("conversation")["turns"][0]["steps"][0]["kind"] == "cut_short"


@pytest.mark.slow
@pytest.mark.parametrize("contact", ["pull", "session"])
def test_a_failed_send_is_tried_again_at_the_next_contact(origin, desk, personal, contact):
    origin.hook("pre-receive", "exit 1")
    Claude(desk).prompt("Export as CSV").end()
    wait_for_sender(desk)
    (origin.path / "hooks/pre-receive").unlink()
    personal.commit()
    personal.git("push", "-q")
    desk.git("pull", "-q") if contact == "pull" else Codex(desk).start()
    wait_for_sender(desk)
    assert len(personal.json("conversation")["turns"]) == 1
    assert not (desk.path / ".git/hyphae/send.owed").exists()


@pytest.mark.slow
def test_a_failure_is_told_once_and_a_save_sends_too(origin, desk, personal, serve):
    origin.hook("pre-receive", "echo 'closed for repairs' >&2; exit 1")
    Claude(desk).prompt("Export as CSV").end(process=True)
    wait_for_sender(desk)
    assert "background send failed" in desk.hyphae("primordia").stderr
    assert "background" not in desk.hyphae("primordia").stderr
    (origin.path / "hooks/pre-receive").unlink()
    serve(desk)("hyphae_sporulate", thread_name="export", task="Export as CSV")
    wait_for_sender(desk)
    assert personal.json("germinate", "export")["thread"]["task"] == "Export as CSV"
    assert origin.rev("main") == desk.rev() and "background" not in desk.hyphae("primordia").stderr


def test_what_is_held_back_at_every_turn_is_told_once(desk):
    for number in range(1001):
        desk.write(f"node_modules/{number}.js", "")
    for is_told in (True, False):
        Claude(desk).prompt("Export as CSV").end(process=True)
        wait_for_sender(desk)
        assert ("node_modules" in desk.hyphae("primordia").stderr) == is_told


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


@pytest.mark.slow
def test_an_arrival_tells_the_other_machine_of_its_take_over(world, origin, desk):
    laptop = world.machine("laptop").clone(origin, init=("--auto", "--code"))
    desk.write("export.py", "half done\n")
    desk.hyphae("leave")
    assert "taken over" in laptop.hyphae("forget", "desk", code=1).stderr
    laptop.hyphae("arrive")
    wait_for_sender(laptop)
    assert "laptop" in [row["machine"] for row in desk.json("status")["machines"]]
    assert world.machine("cloud").clone(origin).json("arrive")["machine"] == "laptop"
