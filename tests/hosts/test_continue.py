"""`continue`, with stand-ins for the hosts' programs. tests/real_hosts has the hosts themselves."""

import json
import shlex
from pathlib import Path

import pytest
from support.agent_fixtures import without_hosts
from support.agent_sessions import Claude, wait_for_sender

from hyphae.api import Hyphae, UsageError

PROMPT, REPLY = """--model x '$(touch planted)' `touch planted` "Add" a discount""", "The discount is in."
STAND_IN = '#!/bin/sh\nprintf "%s\\0" "$PWD" "$0" "$@" > "$HOME/started"\nexit 7\n'


@pytest.fixture
def desk(world, origin):
    """It has had one turn, and has sent it."""
    clone = world.machine("desk").clone(origin, init=("--auto", "--code"))
    clone.env["PATH"] = without_hosts(clone.machine)
    clone.git("switch", "-qc", "discount")
    clone.write("cart.py", "DISCOUNT = 10\n")
    Claude(clone, "discount").start().prompt(PROMPT).edit("cart.py").end(REPLY)
    wait_for_sender(clone)
    yield clone
    wait_for_sender(clone)


@pytest.fixture
def laptop(world, origin, desk):
    clone = world.machine("laptop").clone(origin, "my shop", init=("--auto", "--code"))
    clone.env["PATH"] = without_hosts(clone.machine)
    yield clone
    wait_for_sender(clone)


def install(clone, *programs):
    for program in programs:
        clone.machine.write(f"programs/{program}", STAND_IN, executable=True)


def started(clone):
    """The folder, the program's name and its arguments; empty if no host was started."""
    if not (record := clone.machine.path / "started").exists():
        return []
    folder, program, *arguments = record.read_text().split("\0")[:-1]
    return [folder, Path(program).name, *arguments]


def brief_named_in(prompt):
    file = Path(prompt.partition(" the file ")[2].partition(", say ")[0])
    assert file.stat().st_mode & 0o077 == 0
    return file.read_text()


def rows_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_it_arrives_and_becomes_the_host_that_the_conversation_came_from(laptop):
    install(laptop, "codex", "claude")
    shown = laptop.hyphae("continue", code=7).stdout
    [file] = laptop.machine.path.glob(".claude/projects/*-my-shop/*.jsonl")
    assert started(laptop) == [str(laptop.path), "claude", "--resume", file.stem]
    assert laptop.read("cart.py") == "DISCOUNT = 10\n" and "Claude Code, with 1 turn" in shown
    asked, answered = rows_of(file)
    assert (asked["message"]["content"], answered["parentUuid"]) == (PROMPT, asked["uuid"])
    assert REPLY in answered["message"]["content"][0]["text"] and file.stat().st_mode & 0o077 == 0


def test_on_one_machine_it_changes_hosts_and_carries_no_setting(desk):
    install(desk, "codex")
    desk.machine.write(".codex/config.toml", 'model_provider = "local"\nsandbox_mode = "read-only"\n')
    with desk.inside():
        ready = Hyphae().continue_()
        with pytest.raises(UsageError, match="no host named"):
            Hyphae().continue_("ed")
    assert (ready["status"], ready["command"], started(desk)) == ("ready", ["codex", "resume", ready["session"]], [])
    [file] = desk.machine.path.glob(f".codex/sessions/*/*/*/rollout-*-{ready['session']}.jsonl")
    meta, *rows = rows_of(file)
    assert meta["payload"].pop("model_provider") == "local"  # Codex's terminal refuses a thread without one
    assert set(meta["payload"]) == {"id", "timestamp", "cwd", "history_mode", "originator", "cli_version", "source"}
    assert [row["payload"]["role"] for row in rows if row["type"] == "response_item"] == ["user", "assistant"]
    assert desk.json("continue", "codex")["session"] != ready["session"]


@pytest.mark.slow
def test_the_printed_command_keeps_the_users_words_as_text(laptop):
    install(laptop, "goose")
    (laptop.path / "src").mkdir()
    line = laptop.hyphae("continue", "goose", "--print", cwd="src").stdout
    assert started(laptop) == [] and shlex.split(line)[0] == "cd"
    laptop.run("sh", "-c", line, cwd="src", code=7)
    *words, prompt = started(laptop)
    brief = brief_named_in(prompt)
    assert REPLY not in line
    assert words == [str(laptop.path), "goose", "run", "--interactive", "--text"]
    assert PROMPT in brief and REPLY in brief and not list(laptop.path.rglob("planted"))


@pytest.mark.slow
def test_nothing_starts_without_a_host_or_when_the_arrival_is_blocked(laptop):
    assert "No agent host is on your PATH" in laptop.hyphae("continue", code=1).stderr
    install(laptop, "gemini")
    assert "git hyphae continue gemini" in laptop.hyphae("continue", "codex", code=1).stderr
    assert laptop.out("branch", "--show-current") == "main"

    laptop.write("cart.py", "mine\n")
    assert "Nothing was changed" in laptop.hyphae("continue", code=1).stdout
    blocked = laptop.json("continue", "claude", code=1)
    assert (blocked["status"], blocked["command"], started(laptop)) == ("blocked", [], [])
    assert laptop.read("cart.py") == "mine\n" and not (laptop.machine.path / ".claude").exists()


def test_older_work_of_another_branch_does_not_take_the_user_away(desk, laptop):
    laptop.git("switch", "-qc", "receipt")
    laptop.write("receipt.py", "")
    Claude(laptop, "receipt").start().prompt("Print a receipt").end()
    ready = laptop.json("continue", "gemini")
    assert (ready["status"], laptop.out("branch", "--show-current")) == ("ready", "receipt")
    assert rows_of(Path(ready["command"][-1]))[1]["content"] == [{"text": "Print a receipt"}]


@pytest.mark.slow
def test_what_has_arrived_goes_on_without_the_remote(origin, laptop):
    laptop.in_process("arrive")
    wait_for_sender(laptop)
    origin.path.rename(origin.path.with_name("away"))
    ready = laptop.json("continue")
    assert (ready["status"], ready["host"], ready["turns"]) == ("ready", "claude", 1)
    assert any("may have newer work" in notice for notice in ready["notices"])


def test_with_no_conversation_a_thread_is_the_brief(work):
    work.env["PATH"] = without_hosts(work.machine)
    install(work, "claude")
    assert "no conversation or thread" in work.hyphae("continue").stdout and started(work) == []
    work.save("cart", task="Discount the cart")
    work.hyphae("continue", code=7)
    assert "Discount the cart" in brief_named_in(started(work)[2])


@pytest.mark.slow
def test_older_work_that_waits_does_not_come_before_what_has_just_arrived(desk, laptop):
    desk.git("switch", "-qc", "older")
    desk.save("older", task="Can wait")
    desk.git("switch", "-q", "discount")
    Claude(desk, "discount").start().prompt("And a coupon").end()
    wait_for_sender(desk)
    laptop.hyphae("arrive", "discount")
    ready = laptop.json("continue", "gemini")
    assert (ready["status"], laptop.out("branch", "--show-current")) == ("ready", "discount") and ready["turns"]


@pytest.mark.slow
def test_it_says_that_the_branch_has_earlier_conversations(desk, laptop):
    Claude(desk, "discount").start().prompt("And a test").end("Added.")
    wait_for_sender(desk)
    assert "the latest of 2 on this branch" in laptop.hyphae("continue", "codex", "--print").stderr
    assert laptop.json("continue", "codex")["earlier"] == 1


@pytest.mark.slow
def test_a_conversation_whose_branch_cannot_come_waits_only_to_be_read(desk, laptop):
    (desk.path / "cart.py").unlink()
    desk.git("switch", "-q", "main")
    desk.in_process("leave")
    assert [row["command"] for row in laptop.json("status")["waiting"]] == ["git hyphae germinate discount"]
    assert "a discount" in laptop.in_process("germinate", "discount").stdout
    assert laptop.json("status")["waiting"] == []
