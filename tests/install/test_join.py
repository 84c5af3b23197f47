import json
import re
from pathlib import Path

import pytest
from support.agent_fixtures import without_hosts
from support.agent_sessions import Claude, wait_for_sender
from world import Clone

GUIDE = Path(__file__).parents[2] / "docs/containers.md"


def new_machine(world, name, **options):
    machine = world.machine(name, **options)
    machine.env["PATH"] = without_hosts(machine)
    return machine


def config(clone):
    return sorted(clone.out("config", "--local", "--get-regexp", r"^hyphae\.", code=None).splitlines())


def leave_work(clone, text="half done\n"):
    clone.git("switch", "-qC", "retry")
    clone.write("draft.txt", text)
    clone.in_process("leave")


def clones_on(remote):
    return {ref.rpartition("/")[2] for ref in remote.out("for-each-ref", "--format=%(refname)", "refs/hyphae").split()}


def everything_under(place):
    return {path: path.is_file() and path.read_bytes() for path in place.path.rglob("*")}


@pytest.mark.slow
def test_one_command_and_one_paste_make_an_empty_machine_like_the_first(world, origin, at_terminal):
    desk = world.machine("desk").clone(origin, init=["--side", "--code"])
    desk.write(".git/info/exclude", desk.read(".git/info/exclude") + ".env\n")
    desk.write(".env", "PORT=1\n")
    desk.in_process("carry", ".env")
    desk.save("retry", task="Survive a restart")
    leave_work(desk)
    laptop = new_machine(world, "laptop", key=False)
    laptop.write(".cursor/mcp.json", "{}\n")
    paste = [("Paste your key", f"{desk.machine.key}\n")]
    assert "no key" in laptop.hyphae("join", origin.url, code=1).stderr
    assert "would be cloned" in at_terminal(laptop, "git", "hyphae", "join", origin.url, "--dry-run", answers=paste)
    assert not (laptop.path / "project").exists() and laptop.read(".cursor/mcp.json") == "{}\n"
    laptop.hyphae("key", "--print", code=1)

    laptop.write(".project.hyphae-join/.git/HEAD", "left by a clone that was killed")
    shown = at_terminal(laptop, "git", "hyphae", "join", origin.url, answers=paste)
    clone = Clone(laptop.path / "project", laptop)
    assert "cd ~/project && git hyphae continue" in shown and "git-hyphae" in laptop.read(".cursor/mcp.json")
    assert (clone.read("draft.txt"), clone.read(".env"), clone.threads()) == ("half done\n", "PORT=1\n", ["retry"])
    assert config(clone) == config(desk)

    clone.in_process("init", "--no-code")
    clone.write("draft.txt", "edited here\n")
    for place, words in ((clone, ()), (laptop, (origin.url,))):
        (row,) = place.json("join", *words)["results"]
        assert (row["path"], row["cloned"], row["code"]) == ("~/project", False, False)
    assert (clone.read("draft.txt"), clone.out("branch", "--show-current")) == ("edited here\n", "retry")


def test_a_join_that_was_cut_short_after_the_hooks_still_repeats_the_set_up(world, origin):
    clone = new_machine(world, "laptop").clone(origin, init=None)
    clone.in_process("doctor", "--fix", code=None)
    world.machine("desk").clone(origin, init=["--side"])
    assert [row["setup"] for row in clone.json("join")["results"]] == ["side"]


@pytest.mark.slow
def test_where_the_user_has_sent_nothing_it_changes_nothing_and_asks(world, origin):
    world.machine("theirs", author="Kim").clone(origin, init=["--code"])
    laptop = new_machine(world, "laptop")
    clone = laptop.clone(origin, "team", init=None)
    before = everything_under(laptop)
    for place, words in ((clone, ()), (laptop, (origin.url,))):
        said = place.hyphae("join", *words, code=1).stderr
        assert "join HOME_URL" in said and "git hyphae init" in said
    assert "cannot be read" in laptop.hyphae("join", world.root / "gone.git", code=1).stderr
    laptop.hyphae("join", code=2)
    assert everything_under(laptop) == before


@pytest.mark.slow
def test_a_home_brings_every_project_and_one_failure_stops_no_other(world, at_terminal):
    notes, remotes = world.remote("notes", empty=True), {name: world.remote(name) for name in ("api", "gone", "shop")}
    desk = world.machine("desk")
    desk.clone(notes, "private/notes", init=None)
    for name, remote in remotes.items():
        leave_work(desk.clone(remote, f"code/{name}", init=["--home", "~/private/notes", "--code"]), name)
    remotes["gone"].path.rename(world.root / "away.git")
    laptop = new_machine(world, "laptop")
    laptop.write("code/api/mine.txt", "something else\n")

    assert "not cloned" in at_terminal(
        laptop, "git", "hyphae", "join", notes.url, answers=[("Clone 3 projects?", "n\n")]
    )
    assert [path.name for path in (laptop.path / "code").iterdir()] == ["api"]
    for cloned in (True, False):
        reply = laptop.json("join", notes.url, code=1)
        assert reply["home"] == "~/private/notes"
        assert [(row["path"], row["status"], row["cloned"]) for row in reply["results"]] == [
            ("~/code/api-2", "joined", cloned),
            ("~/code/gone", "failed", False),
            ("~/code/shop", "joined", cloned),
        ]
    assert [laptop.read(f"code/{name}/draft.txt") for name in ("api-2", "shop")] == ["api", "shop"]
    assert all(remotes[name].out("for-each-ref", "refs/hyphae") == "" for name in ("api", "shop"))

    container = new_machine(world, "container").clone(remotes["shop"], "workspace", init=None)
    assert [row["path"] for row in container.json("join", notes.url, "--ephemeral")["results"]] == ["~/workspace"]


@pytest.mark.slow
def test_the_dev_container_of_the_docs_takes_the_work_and_is_gone_once_it_has_handed_it_back(world, origin):
    desk = world.machine("desk").clone(origin, init=["--auto", "--code"])
    desk.commit()
    desk.git("push")
    leave_work(desk)
    before = clones_on(origin)

    machine = new_machine(world, "4f2a9c", author="agent[bot]", key=False)
    machine.git("config", "--global", "user.email", "bot@example.com")
    snippet = json.loads(re.search(r"```json\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1])
    machine.env |= dict.fromkeys(snippet["remoteEnv"], desk.machine.key)
    container = machine.clone(f"file://{origin.path}", "workspace", "--depth=1", init=None)
    container.run("sh", "-c", snippet["postStartCommand"])
    assert container.read("draft.txt") == "half done\n"
    container.write("draft.txt", "done\n")
    container.hyphae("save", "retry", "--task", "Written in the container")
    Claude(container, "retry").prompt("Finish the draft").end("It is done.", process=True)
    assert not any(desk.machine.key.encode() in (data or b"") for data in everything_under(machine).values())

    assert "4f2a9c" in desk.hyphae("status").stdout
    desk.hyphae("arrive")
    wait_for_sender(desk)
    assert desk.read("draft.txt") == "done\n" and desk.thread("retry")["task"] == "Written in the container"
    assert "4f2a9c" not in [row["machine"] for row in desk.json("status")["machines"]]
    assert clones_on(origin) == before
    assert "Finish the draft" in desk.hyphae("conversation").stdout

    kept = Path(desk.json("arrive", "--undo")["set_aside"]["folder"].replace("~", str(desk.machine.path), 1))
    wait_for_sender(desk)
    assert (kept / "files/draft.txt").read_text() == "done\n" and "only copy" in desk.hyphae("status").stdout


@pytest.mark.slow
@pytest.mark.git_version
def test_in_a_container_a_commit_has_been_sent_when_it_returns_and_only_hooks_get_the_key(world, origin):
    desk = world.machine("desk").clone(origin, init=["--auto", "--code"])
    machine = new_machine(world, "container", key=False)
    machine.env["HYPHAE_KEY"] = desk.machine.key
    container = machine.clone(origin, init=None)
    container.git("config", "remote.origin.receivepack", 'echo "$HYPHAE_KEY" >>~/seen; sleep 1; git receive-pack')
    container.hyphae("join", "--ephemeral")
    container.write("README.md", "done\n")
    container.git("commit", "-qam", "Finish")
    desk.git("config", "hyphae.autoSend", "false")
    desk.in_process("arrive")
    assert desk.rev() == container.rev() and desk.status() == ""
    wait_for_sender(container)
    assert machine.read("seen").strip() == ""
    assert "hooks" not in [finding["check"] for finding in container.json("doctor", code=None)["findings"]]
    assert not list((desk.path / ".git").rglob("post-commit"))
    origin.path.rename(origin.path.with_name("away"))
    assert "send failed" in container.git("commit", "-q", "--allow-empty", "-m", "Offline").stderr


@pytest.mark.slow
def test_a_container_is_gone_also_where_nothing_is_sent_by_itself(world, origin):
    desk = world.machine("desk").clone(origin, init=["--code"])
    container = new_machine(world, "container").clone(origin, init=None)
    container.in_process("join", "--ephemeral")
    leave_work(container)
    desk.in_process("arrive")
    assert "container" not in [row["machine"] for row in desk.json("status")["machines"]]


@pytest.mark.slow
def test_a_clone_with_unfinished_work_keeps_its_branch_and_hears_what_waits(world, origin):
    leave_work(world.machine("desk").clone(origin, init=["--code"]))
    clone = new_machine(world, "laptop").clone(origin, init=None)
    clone.git("switch", "-qc", "lap")
    clone.write("lap.py", "mine\n")
    assert "Waiting: retry. For example: git hyphae arrive --work-tree retry" in clone.in_process("join").stdout
    assert (clone.out("branch", "--show-current"), clone.out("config", "hyphae.code")) == ("lap", "true")
    clone.in_process("arrive", "--work-tree", "retry")
    assert clone.machine.read("project-retry/draft.txt") == "half done\n"
