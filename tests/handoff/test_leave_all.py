"""leave --all: every repo of a machine at once, and one line on whether the lid may be closed."""

import pytest

from hyphae.api import Hyphae
from hyphae.mcp.service import Caller, Service


@pytest.fixture
def desk(world):
    return world.machine("desk")


def dirty_clones(world, machine, *init):
    clones = [machine.clone(world.remote(name), init=["--code", *init]) for name in ("app", "lib")]
    for clone in clones:
        clone.write("draft.txt", f"{clone.path.name}\n")
    return clones


def test_every_repo_leaves_and_the_last_line_says_whether_anything_stays(world, desk):
    app, lib = dirty_clones(world, desk)
    assert not app.json("leave", "--all", "--dry-run")["safe"]
    done = desk.in_process("leave")  # outside a repo
    assert done.stdout.splitlines()[-1] == "Safe to close the lid: all work of 2 repos has been sent."
    assert "[2/2]" in done.stderr and "1 uncommitted file" in done.stdout

    lib.git("config", "hyphae.code", "false")
    reply = app.json("leave", "--all")
    assert (reply["status"], reply["safe"]) == ("left", False) and "work in lib stays" in reply["message"]
    assert reply["stays"][0]["remedy"].endswith("git -C ~/lib hyphae init --code")
    assert {its["path"]: len(its["stays"]) for its in reply["results"]} == {"~/app": 0, "~/lib": 1}


def test_a_repo_that_is_offline_takes_one_line_and_stops_no_other(world, desk):
    app, lib = dirty_clones(world, desk)
    (world.host.path / "app.git").rename(world.host.path / "away")
    [line] = app.in_process("leave", code=1).stdout.splitlines()
    assert line.startswith("Your work was not sent to origin")
    first, second, last = lib.in_process("leave", "--all", code=1).stdout.splitlines()
    assert first.startswith("lib: Sent to origin") and second == f"app: {line} --all"
    assert last == "Not safe to close the lid: work in app stays here."


def test_the_projects_of_a_home_leave_through_the_api_and_the_tool(world, desk):
    notes = desk.clone(world.remote("notes"), init=None)
    app, _ = dirty_clones(world, desk, "--home", notes.path)
    with desk.inside():
        reply = Hyphae().leave()
        assert reply["safe"] and sorted(its["path"] for its in reply["results"]) == ["~/app", "~/lib"]
        app.write("draft.txt", "more\n")
        reply = Service().call("hyphae_leave", {}, Caller())
    assert reply["safe"] and [its["path"] for its in reply["results"] if "1 uncommitted file" in its["sent"]] == [
        "~/app"
    ]
