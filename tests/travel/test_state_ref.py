"""The state ref when the remote purges, rewinds, moves or refuses it, and when its local files are damaged."""

import pytest
from travel.notices import follow_advice, our_lines
from world import STATE_REF

from hyphae.places.events import events_by_month
from hyphae.store.events import FULL_FILE, record_event
from hyphae.store.ignored_files import machine_file
from hyphae.store.store import open_store
from hyphae.travel import remote_state

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


def remote_kind(clone):
    with clone.inside():
        return remote_state.inspect_remote(open_store()).kind


def history(remote):
    return remote.out("log", "-p", STATE_REF)


@pytest.mark.git_version
def test_a_purge_holds_when_another_clone_pushes(work, personal, origin):
    for clone in (work, personal):
        clone.git("config", "hyphae.side", "true")
    assert remote_kind(work) == remote_state.NEVER_SENT
    for words in ("Regretted", "Current"):
        work.save("a", "--push", task=words)
    assert remote_kind(personal) == remote_state.AHEAD
    personal.git("pull", "-q")
    origin.git("update-ref", "-d", STATE_REF)
    assert remote_kind(work) == remote_state.DELETED
    personal.save("b", "--push", task="t")
    assert origin.out("rev-list", "--count", STATE_REF) == "1"
    assert remote_kind(work) == remote_state.REWOUND
    work.save("c", "--push", task="Later")
    assert "Regretted" not in history(origin) and "Current" in history(origin) and "Later" in history(origin)
    assert remote_kind(work) == remote_state.IN_STEP


def test_a_rewound_ref_brings_no_withdrawn_line_back(world, origin):
    work = world.machine("work").clone(origin, init=["--side"])
    work.save("gone", task="Closed later")
    work.save("t", "--push", task="First", next_steps="Withdrawn")
    first = origin.rev(STATE_REF)
    work.hyphae("close", "gone")
    work.save("t", "--push", task="Second", next_steps="Also withdrawn")
    personal = world.machine("personal").clone(origin)
    origin.git("update-ref", STATE_REF, first)
    work.save("t", "--push", task="Third", next_steps="Current")
    personal.git("pull", "-q")
    personal.git("push")
    for clone in (work, personal):
        thread = clone.thread("t")
        assert (thread["task"], thread["next_steps"]) == ("Third", "Current")
    assert "active/gone.yaml" not in origin.files(STATE_REF)


def test_state_waits_at_a_new_place_but_not_at_a_renamed_one(world, work, origin):
    for words in ("Old words", "Current"):
        work.hyphae("fruit", "--priorities", words, "--push")
    renamed = type(origin)(origin.path.rename(origin.path.with_name("renamed.git")), origin.env)
    work.git("remote", "set-url", "origin", renamed.url)
    work.save("a", task="t")
    assert "HEAD moved" in work.git("push").stderr

    public = world.remote("public", empty=True)
    work.git("remote", "set-url", "origin", public.url)
    work.save("b", task="t")
    for push in (["push"], ["hyphae", "push"]):
        (line,) = our_lines(work.git(*push))
        assert f"origin is now {public.url}" in line
    assert not public.own_refs() and ".hyphae/active/b.yaml" not in public.files("main")
    follow_advice(work, line)
    work.git("push")
    assert "Current" in public.notes()["work"]["fruit.yaml"] and work.in_sync()


def test_withdrawing_a_parcel_sends_no_unsent_thread(world, origin):
    work = world.machine("work").clone(origin, init=["--side", "--code"])
    work.write("draft.py", "half done\n")
    work.hyphae("leave")
    assert "/code/" in origin.own_refs()
    work.save("a", task="Private")
    work.hyphae("init", "--no-code")
    assert "/code/" not in origin.own_refs() and "Private" not in history(origin)
    work.git("push")
    assert "Private" in history(origin)


def test_a_push_url_that_leads_to_a_fork(world, origin):
    world.machine("theirs", author="Other").clone(origin, init=["--side"]).save("theirs", "--push", task="t")
    fork, theirs = world.remote("fork", empty=True), origin.rev(STATE_REF)
    work = world.machine("work").clone(origin, init=None)
    work.git("remote", "set-url", "--push", "origin", fork.url)
    assert work.json("init")["setup"] == "side"
    for words in ("One", "Two"):
        assert work.save("a", "--push", task=words)["pushed"]
        work.git("fetch", "-q", "--prune")
    assert "task: Two" in history(fork) and origin.rev(STATE_REF) == theirs
    assert "active/theirs.yaml" not in fork.files(STATE_REF)


def test_every_way_to_name_another_remote_keeps_threads_off_it(world, work):
    public = world.remote("pub", empty=True)
    work.git("remote", "add", "pub", public.url)
    work.git("config", "push.default", "current")
    work.git("config", "hyphae.inRepo", "true")
    work.save("a", task="t")
    ways = [["pub"], ["--repo=pub"], ["--rep", "pub"], [public.url, "main"], []]
    for arguments in ways:
        if not arguments:
            work.git("config", "branch.main.pushRemote", "pub")
        work.hyphae("push", *arguments)
    assert public.files("main") == ["README.md"] and not public.own_refs()


def test_the_servers_own_reason_and_fitting_advice(world, origin):
    work = world.machine("work").clone(origin, init=["--side"])
    for reason, advice in (
        ("Repository is over its quota", "Once the server accepts it"),
        ("User permission denied for writing", "init --home"),
        ("Only refs/heads and refs/tags may be pushed", "config hyphae.ref"),
    ):
        origin.hook("pre-receive", f"echo '{reason}' >&2; exit 1")
        saved = work.json("save", "a", "--task", reason, "--push", code=1)
        assert saved["pushed"] is False and any(reason in line and advice in line for line in saved["notices"])

    origin.hook("pre-receive", "! grep -q refs/heads/main")
    work.commit()
    assert "Sent 1 thread" in work.hyphae("save", "a", "--task", "Goes", "--push", code=1).stderr
    assert "task: Goes" in history(origin)


def test_a_key_in_a_file_name_or_a_session_id_stays(work, origin):
    work.write(f".hyphae/active/{KEY}.yaml", "thread_name: plain\ntask: t\n")
    env = {"SPORE_SESSION_ID": KEY}
    work.hyphae("save", "a", "--task", "t", env=env)
    work.hyphae("resume", "a", "--no-fetch", env=env)
    said = work.git("push", env=env).stderr
    assert "seems to hold a secret" in said and KEY not in said
    everything = origin.out("log", "--branches", "-p") + str(origin.notes())
    assert KEY not in everything and "thread_name: a" in everything


def test_no_tracked_rule_exposes_a_machines_own_files(work):
    work.commit(".gitignore", "*\n!*/\n!*.yaml\n!*.patch\n!.gitignore\n")
    with work.inside():
        for name in ("fruit.yaml", "patches/one.patch"):
            work.write(machine_file(open_store(), name), "private")
        assert work.status() == ""
        work.write(".hyphae/.gitignore", "!patches\n!fruit.yaml\n")
        work.git("add", "-f", ".hyphae/.gitignore")
        assert machine_file(open_store(), "fruit.yaml") == ""
    assert work.status() == "A  .hyphae/.gitignore"


def test_damaged_and_oversized_state_files_stop_nothing(world, origin):
    work = world.machine("work").clone(origin, init=["--side"])
    work.save("a", "--push", task="Sent")
    work.save("b", task="Unsent")
    work.save("a", task="Edited")
    for name in (".base", ".unsent"):
        work.write(f".git/hyphae/state/{name}", "\0" * 40)
    assert {row["thread_name"]: row["task"] for row in work.json("list")["threads"]} == {"a": "Edited", "b": "Unsent"}

    work.write(".git/hyphae/state/active/large.yaml", "task: " + "x" * 2**20)
    with work.inside():
        store = open_store()
        store.state.set_unsent([*store.state.unsent(), "active/large.yaml"])
    assert "large.yaml stays behind (it is over the limit of 1 MiB)" in work.git("push").stderr
    assert origin.files(STATE_REF) == ["active/a.yaml", "active/b.yaml", "side.yaml"]


def test_a_full_file_of_events_goes_on_in_another(work):
    work.save("a", task="t")
    (events,) = (work.path / ".git/hyphae/notes/events").iterdir()
    events.write_bytes(events.read_bytes() + b"\n" * FULL_FILE)
    with work.inside():
        record_event(open_store(), "sync")
        (month,) = events_by_month(open_store())
    assert [event["kind"] for event in month] == ["begun", "sync"] and events.with_stem(f"{events.stem}_002").exists()


def purge(clone):
    clone.git("push", "-q", "--no-verify", "origin", f":{STATE_REF}")
    clone.in_process("leave")


@pytest.mark.slow
def test_a_colleagues_purge_takes_no_thread_from_its_owner(world, origin):
    dev, sam = (world.machine(name, author=name).clone(origin, init=["--side"]) for name in ("dev", "sam"))
    sam.git("switch", "-qc", "open")
    for name in ("going", "done"):
        sam.save(name, task="t")
    sam.in_process("close", "done", "--summary", "Mended")
    sam.git("push", "-u", "origin", "open")
    records = origin.files(STATE_REF)
    dev.git("config", "--replace-all", "remote.origin.fetch", "+refs/heads/main:refs/remotes/origin/main", "origin/")
    dev.in_process("status")
    purge(dev)
    assert "active/going.yaml" not in origin.files(STATE_REF)
    sam.in_process("leave")
    assert origin.files(STATE_REF) == records
    assert (sam.threads(), sam.threads("--closed")) == (["going"], ["done"])


@pytest.mark.slow
@pytest.mark.parametrize("how", ["public", "between", "private", "closed", "closed in private"])
def test_words_taken_back_do_not_return_from_the_users_other_clone(work, personal, origin, how):
    for clone in (work, personal):
        clone.in_process("init", "--side")
    work.save("a", "--push", task="Regretted")
    personal.git("pull", "-q")
    if "private" in how:
        work.git("switch", "-qc", "unpushed")
    work.save("a", "--here", task="Current")
    if "closed" in how:
        work.in_process("close", "a")
    work.git("push", "-q", "--no-verify", "origin", f":{STATE_REF}")
    if how == "between":
        personal.in_process("status")
    work.in_process("leave")
    personal.save("b", task="t")
    personal.in_process("leave")
    assert "Regretted" not in history(origin) and ("Current" in history(origin)) == ("private" not in how)
    assert personal.thread("a")["task"] == "Current" and ("a" in personal.threads()) == ("closed" not in how)
