"""The key, as a user meets it: at a real terminal, and without one."""

import re

import pytest
from support.agent_fixtures import without_hosts
from support.repos import everything_in
from world import key_of

from hyphae.api import Hyphae

KEY = re.compile(r"hyphae(?:-[0-9a-z]{4}){8}")
KEY_FILE = ".local/state/hyphae/keys"


def keyless(world, origin, name):
    return world.machine(name, key=False).clone(origin, init=None)


def has_key(clone):
    return (clone.machine.path / KEY_FILE).exists()


def parcel_refs(remote):
    return remote.out("for-each-ref", "--format=%(refname)", "refs/hyphae/parcels").split()


@pytest.mark.slow
def test_the_first_machine_is_shown_a_key_and_the_second_pastes_it(world, origin, at_terminal):
    desk, laptop = keyless(world, origin, "desk"), keyless(world, origin, "laptop")
    init = ("git", "hyphae", "init", "--code")
    at_terminal(desk, *init, answers=[("first machine:", "\x04")])
    assert not has_key(desk)
    desk.write("draft.txt", "half done\n")
    (key,) = KEY.findall(at_terminal(desk, *init, answers=[("first machine:", "\n")]))
    assert parcel_refs(origin) and (desk.machine.path / KEY_FILE).stat().st_mode & 0o777 == 0o600
    assert not KEY.search(at_terminal(desk, *init))
    assert key in at_terminal(desk, "git", "hyphae", "key")
    assert not KEY.search(at_terminal(desk, "git", "hyphae", "key", env={"GEMINI_CLI": "1"}))

    assert "key add" in at_terminal(laptop, *init, answers=[("other machine):", "\n")]) and not has_key(laptop)
    mistyped = key[:-1] + ("0" if key[-1] != "0" else "1")
    answers = [("other machine):", f"{text}\n") for text in (mistyped, key_of("Kim"), f" {key.upper()} ")]
    shown = at_terminal(laptop, *init, answers=answers)
    assert re.search("typing mistake.*does not open.*That key fits.*desk.*git hyphae arrive", shown, re.DOTALL)
    assert not KEY.search(shown.lower()) and laptop.machine.read(KEY_FILE) == f"{key}\n"
    laptop.hyphae("arrive")
    assert laptop.read("draft.txt") == "half done\n" and key not in everything_in(origin)


@pytest.mark.slow
def test_without_a_terminal_nothing_is_asked_or_shown_and_no_second_key_is_made(world, origin):
    desk, laptop = keyless(world, origin, "desk"), keyless(world, origin, "laptop")
    said = [desk.hyphae("init"), desk.hyphae("key", "--json"), desk.hyphae("key", code=1), laptop.hyphae("init")]
    assert "git hyphae key" in said[0].stderr and "key add" in said[3].stderr and not has_key(laptop)
    assert [finding["check"] for finding in laptop.json("doctor", code=1)["findings"]] == ["key"]
    key = desk.hyphae("key", "--print").stdout
    for wrong in ("", key[:-3], key_of("Kim")):
        said.append(laptop.hyphae("key", "add", stdin=wrong, code=1))
    for words in (("key", "add"), ("key",), ("join",), ("init",), ()):
        said.append(laptop.in_process(*words, key.strip(), code=2))
    assert not has_key(laptop)
    said.append(laptop.hyphae("key", "add", stdin=key))
    assert "That key fits" in said[-1].stdout and laptop.json("doctor")["findings"] == []
    assert KEY.fullmatch(key.strip()) and not any(key[7:20] in done.stdout + done.stderr for done in said)


def test_no_key_is_made_blind_and_one_from_the_environment_is_not_stored(world, origin):
    clone = keyless(world, origin, "desk")
    assert clone.json("init", env={"HYPHAE_KEY": key_of("Dev")})["has_key"] and parcel_refs(origin)
    clone.hyphae("key", "new", env={"HYPHAE_KEY": key_of("Dev")}, code=1)
    clone.git("remote", "set-url", "origin", clone.machine.path / "gone.git")
    assert not clone.json("init")["has_key"] and not has_key(clone)


def test_a_damaged_key_can_be_pasted_again_and_a_lost_one_replaced(origin, work):
    work.machine.write(KEY_FILE, work.machine.key[:-2])
    assert "key add" in work.in_process("init", code=1).stderr
    work.hyphae("key", "add", stdin=work.machine.key)
    old = parcel_refs(origin)
    (work.machine.path / KEY_FILE).unlink()
    assert "git hyphae key new --force" in work.in_process("init").stderr
    work.in_process("key", "new", "--force")
    assert len(parcel_refs(origin)) == 1 and parcel_refs(origin) != old and work.json("doctor")["findings"] == []


def test_the_api_joins_with_a_key_and_never_returns_it(world, origin, work):
    machine = world.machine("laptop", key=False)
    machine.env["PATH"] = without_hosts(machine)
    with machine.inside():
        hyphae = Hyphae()
        replies = [
            hyphae.key_new(),
            hyphae.key_add(work.machine.key),
            hyphae.key(),
            hyphae.join(origin.url, dry_run=True),
        ]
    assert [reply["status"] for reply in replies] == ["created", "added", "ok", "joined"]
    assert replies[0]["id"] != replies[1]["id"] == replies[2]["id"] and not KEY.search(str(replies))


def test_two_keys_under_one_name_are_pointed_out_and_the_remedy_works(world, origin, work):
    laptop = world.machine("laptop", key=key_of("Second")).clone(origin, init=None)
    assert "another key" in laptop.in_process("init").stderr
    (finding,) = work.json("doctor", code=1)["findings"]
    assert finding["check"] == "key" and "key add" in finding["fix"]
    laptop.machine.hyphae("key", "add", stdin=work.machine.key)
    assert work.json("doctor")["findings"] == laptop.json("doctor")["findings"] == []


@pytest.mark.slow
def test_a_new_key_takes_the_old_parcels_off_and_keeps_what_only_they_held(world, origin):
    desk, laptop = (world.machine(name).clone(origin, init=["--code"]) for name in ("desk", "laptop"))
    laptop.git("switch", "-qc", "private")
    laptop.save("plan", task="Only in the parcel")
    laptop.write("draft.txt", "half done\n")
    laptop.hyphae("leave")
    old = parcel_refs(origin)
    assert "--force" in desk.hyphae("key", "new", code=1).stderr and parcel_refs(origin) == old
    assert desk.json("key", "new", "--force")["sealed"] == ["~/project"]
    assert parcel_refs(origin) and not set(old) & set(parcel_refs(origin))
    assert desk.machine.key not in desk.machine.read(KEY_FILE) and desk.threads() == ["plan"]

    laptop.hyphae("key", "add", stdin=desk.hyphae("key", "--print").stdout)
    desk.hyphae("arrive")
    assert desk.read("draft.txt") == "half done\n"
