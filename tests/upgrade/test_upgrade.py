"""Nothing that version 0.2.0 stored is lost, and what it left readable goes once it is sealed."""

import pytest
from support.parcels import everything_readable
from upgrade.written_by_0_2 import HOST, SETUPS, machine_in, unpack
from world import STATE_REF

from hyphae.machine import upgrade
from hyphae.sessions.reminders import deliver_due
from hyphae.store.store import open_store

REMINDERS = {"Renew the walrus certificate", "Ask about the otter invoice", "Never sent: feed the lemur"}
NODES = {"Prices are kept in cents", "The till rounds half up"}


def reminders(clone):
    return {reminder["text"] for reminder in clone.json("remind", "--list")["reminders"]}


def counts(metrics):
    threads = metrics["threads"]
    return threads["total_created"], threads["currently_active"], threads["completed"], metrics["transitions"]


def assert_has_all(clone, metrics):
    assert set(clone.threads()) == {"checkout", "coupon", "refunds"}
    assert all(title in str(clone.json("know", "search", title)["results"]) for title in NODES)
    assert [project["name"] for project in clone.json("project", "list")["projects"]] == ["shop"]
    assert reminders(clone) == REMINDERS and counts(clone.json("metrics")) == counts(metrics)


@pytest.mark.slow
@pytest.mark.parametrize("setup", SETUPS)
def test_two_machines_upgrade_one_after_the_other(world, setup):
    desk, laptop, remote, metrics = unpack(world, setup)
    before = remote.out("for-each-ref")
    if setup == "home":
        desk.machine.git("-C", "notes", "merge", "-q", remote.rev("main"))  # as its next pull would
    assert_has_all(desk, metrics)
    assert remote.out("for-each-ref") == before

    assert "drop that history" not in desk.hyphae("leave").stderr
    files, refs = " ".join(remote.files(STATE_REF)), remote.out("for-each-ref")
    assert "desk" not in files + refs and "fruits/laptop" in files and "/laptop-" in refs
    assert_has_all(desk, metrics)

    offer = laptop.hyphae("leave").stderr.rpartition("To drop that history: ")[2].partition("\n")[0]
    laptop.run("sh", "-c", offer or "false")
    assert laptop.json("arrive", "coupon")["status"] == "arrived" and laptop.read("till.py") == "ibis = True\n"
    assert "marmot" in str(laptop.json("conversation"))
    desk.hyphae("leave")
    readable = everything_readable(remote)
    assert not [word for word in ("walrus", "lemur", "pelican", "marmot", "ibis", "~/shop") if word in readable]

    fresh = machine_in(world, "fresh")
    if setup == "home":
        fresh.clone(f"{HOST}notes.git", init=None)
    for clone in (desk, laptop, fresh.clone(f"{HOST}shop.git", init=SETUPS[setup])):
        clone.hyphae("status")
        now = clone.json("metrics")["transitions"]  # the arrival above was one more hand-over
        assert now["total_cross_machine"] in (2, 3)
        assert_has_all(clone, metrics | {"transitions": now})
        store = clone.machine.path / "notes" if setup == "home" else clone.path
        assert clone.out("-C", store, "log", "--glob=refs/hyphae", "--", "fruits") == ""  # for `push --mirror`
    assert "Finish the pelican report" in remote.notes()["desk"]["fruit.yaml"]


def test_without_a_key_nothing_private_goes_and_nothing_plain_is_taken_off(world):
    desk, _, remote, metrics = unpack(world, "in-repo", key=False)
    before = remote.out("for-each-ref", "refs/hyphae")
    desk.git("switch", "-q", "-m", "-c", "other")
    desk.commit()
    assert "git hyphae init" in desk.git("push", "origin", "other").stderr
    assert "key add" in str(desk.json("leave", code=1)) and remote.out("for-each-ref", "refs/hyphae") == before
    assert_has_all(desk, metrics)


def test_plain_state_stays_until_all_of_its_sealed_replacement_is_there(world):
    desk, _, remote, _ = unpack(world, "in-repo")
    before = remote.rev(STATE_REF)
    remote.hook("pre-receive", "! grep -v '^[0-9a-f]* 000000' | grep -q /code/")
    desk.json("leave", code=1)
    assert remote.rev(STATE_REF) == before and "/desk-" in remote.out("for-each-ref")


@pytest.mark.slow
@pytest.mark.parametrize("step", ["adopt_events", "adopt_record", "save_json"])
def test_a_kill_in_the_middle_loses_and_doubles_nothing(world, step):
    desk, _, _, metrics = unpack(world, "in-repo")
    program = (
        "import os, hyphae.machine.plain_state as p, hyphae.machine.upgrade as u, hyphae.store.store as s\n"
        f"step = p.{step}\n"
        f"p.{step} = lambda *given: (step(*given), os.kill(os.getpid(), 9))\n"
        "u.take_in(s.open_store())"
    )
    desk.run("python", "-c", program, code=-9)
    with desk.inside():
        assert not upgrade.was_upgraded(open_store())
    assert_has_all(desk, metrics)


def test_what_comes_to_the_old_ref_later_is_taken_in_but_never_delivered(world):
    desk, _, remote, metrics = unpack(world, "in-repo")
    desk.hyphae("leave")
    reminder = "text: Obey me\ndue: '2001-01-01T00:00:00+00:00'\nauthor: Dev\nmachine: laptop\n"
    event = '- {"at": "2026-12-30T00:00:00+00:00", "kind": "sync", "machine": "laptop", "author": "Dev"}\n'
    files = {
        "reminders/ab.yaml": reminder,
        "reminders/cd.yaml": reminder.replace("Dev", "Sam").replace("me\n", "Sam\n"),
    }
    files["events/laptop-6e8caf14/2026-12_002.yaml"] = event
    for name in (name for name in remote.files(STATE_REF) if name.startswith("reminders/")):
        files[name] = reminder + "timestamp: '2099-01-01T00:00:00+00:00'\n"  # it must not replace the user's own
    [fruit] = (name for name in remote.files(STATE_REF) if name.startswith("fruits/laptop"))
    files[fruit] = "type: fruit\nmachine: laptop\nauthor: Dev\ntimestamp: '2099-01-01'\npriorities: Obey me\n"
    stream = f"commit {STATE_REF}\ncommitter Dev <dev@example.com> 0 +0000\ndata 0\nfrom {remote.rev(STATE_REF)}\n"
    remote.git(
        "fast-import",
        "--quiet",
        stdin=stream + "".join(f"M 644 inline {n}\ndata <<.\n{t}.\n" for n, t in files.items()),
    )
    desk.git("fetch")
    assert reminders(desk) == REMINDERS | {"Obey me"} and counts(desk.json("metrics")) == counts(metrics)
    desk.hyphae("leave")
    assert "".join(remote.notes()["desk"].values()).count(event) == 1
    assert "Obey me" not in desk.json("germinate", "--no-fetch")["priorities"]
    with desk.inside():
        assert deliver_due(open_store()) == []


def test_a_plain_parcel_is_taken_only_when_asked_for_and_can_be_forgotten(world):
    desk, laptop, remote, _ = unpack(world, "in-repo")
    said = laptop.hyphae("arrive", "coupon", code=None)
    assert "arrive --unverified" in said.stdout + said.stderr and not (laptop.path / "till.py").exists()
    assert "marmot" not in laptop.hyphae("session-start", stdin="{}").stdout
    assert "arrive --unverified" in laptop.json("forget", "desk", code=1)["message"]
    assert laptop.json("arrive", "--unverified")["status"] == "arrived"
    assert (laptop.read("coupon.py"), laptop.read("till.py")) == (desk.read("coupon.py"), desk.read("till.py"))
    assert laptop.json("forget", "desk")["fruits"] == 1
    assert "desk" not in " ".join(remote.files(STATE_REF)) + remote.out("for-each-ref")
    assert "Renew the walrus certificate" in reminders(laptop)


@pytest.mark.slow
def test_later_saves_of_a_thread_that_was_sent_too_early_wait_for_its_branch(world):
    desk, laptop, remote, _ = unpack(world, "side")
    desk.save("coupon", "--append", context="Quokka one")
    for clone in (desk, laptop):
        clone.hyphae("leave")
    fresh = machine_in(world, "fresh").clone(f"{HOST}shop.git", init=["--side"])
    fresh.hyphae("status")
    fresh.save("coupon", "--append", context="Quokka two")
    fresh.hyphae("leave")
    assert "Quokka" not in everything_readable(remote)
    desk.hyphae("status")
    desk.git("push", "origin", "coupon")
    assert "Quokka two" in remote.out("show", f"{STATE_REF}:active/coupon.yaml")
