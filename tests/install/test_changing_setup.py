import itertools

import pytest
from support.repos import everything_in

pytestmark = pytest.mark.slow

FLAGS = {"in-repo": ("--in-repo",), "side": ("--side",), "home": ("--home", "~/notes")}


@pytest.fixture
def notes(world):
    return world.remote("notes")


def set_up(machine, origin, notes, setup):
    machine.clone(notes, init=None)
    return machine.clone(origin, init=FLAGS[setup])


@pytest.mark.parametrize(("old", "new"), list(itertools.permutations(FLAGS, 2)))
def test_open_threads_come_along(world, origin, notes, old, new):
    work = set_up(world.machine("work"), origin, notes, old)
    for name in ("sent", "edited", "closed"):
        work.save(name, task=f"The {name} one")
    work.git("push")
    work.hyphae("senescence", "closed")
    work.save("edited", decisions="After the push")
    work.save("unsent", task="The unsent one")
    reply = work.json("init", *FLAGS[new])
    assert (reply["setup"], reply["moved"]) == (new, ["edited", "sent", "unsent"])
    assert work.json("init")["moved"] == []
    assert ("?? .hyphae/active/unsent.yaml" in work.status()) == (new == "in-repo")
    assert ("??" in work.status()) == (new == "in-repo")
    work.hyphae("senescence", "sent")
    work.git("push")

    personal = set_up(world.machine("personal"), origin, notes, new)
    assert sorted(work.threads()) == sorted(personal.threads()) == ["edited", "unsent"]
    assert personal.thread("edited")["decisions"] == "After the push"


def test_there_and_back_keeps_the_newest_words(world, origin, notes):
    work = set_up(world.machine("work"), origin, notes, "in-repo")
    work.save("retry", task="Retry")
    work.save("done", task="Closed on the way")
    work.git("push")
    visited = ["home", "side", "home", "in-repo"]
    for setup in visited:
        work.hyphae("init", *FLAGS[setup])
        work.save("retry", "--append", decisions=f"{setup}-{len(work.thread('retry').get('decisions', '').split())}")
        if setup == "side":
            work.hyphae("senescence", "done")
    assert work.capsule("retry")["decisions"].split() == [f"{setup}-{n}" for n, setup in enumerate(visited)]
    assert work.threads() == ["retry"]


def test_what_was_closed_in_the_home_does_not_come_back(world, origin, notes):
    work = set_up(world.machine("work"), origin, notes, "in-repo")
    work.save("retry", task="Retry")
    work.git("push")
    work.hyphae("init", *FLAGS["home"])
    work.save("private", task="Never for the team")
    for name in ("retry", "private"):
        work.hyphae("senescence", name)
    work.hyphae("init", "--in-repo")
    assert (work.threads(), work.threads("--closed")) == ([], ["retry"])


def test_the_hint_to_drop_old_copies_loses_nothing(world, origin, notes):
    work = set_up(world.machine("work"), origin, notes, "in-repo")
    work.save("retry", task="Retry")
    work.git("push")
    work.save("retry", decisions="Not committed")
    work.write(".hyphae-project", "")
    work.hyphae("know", "add", "--kind", "fact", "--title", "Queues are durable")
    work.run("sh", "-c", work.hyphae("init", *FLAGS["home"]).stderr.partition("To drop them: ")[2].splitlines()[0])
    assert work.status() == "D  .hyphae/active/retry.yaml\n?? .hyphae-project"
    assert work.thread("retry")["decisions"] == "Not committed"
    assert [hit["title"] for hit in work.json("know", "search", "durable")["results"]] == ["Queues are durable"]


def test_other_projects_threads_stay_in_the_home(world, origin, notes):
    work = set_up(world.machine("work"), origin, notes, "home")
    work.machine.clone(world.remote("lib"), init=FLAGS["home"]).save("private", task="Another client's work")
    work.save("retry", task="Retry")
    assert work.json("init", "--in-repo")["moved"] == ["retry"]
    work.git("push")
    assert "Another client" not in everything_in(origin)


def test_a_colleagues_threads_stay_in_the_project(world, origin, notes):
    colleague = world.machine("desk", author="Kim").clone(origin)
    colleague.save("theirs", task="Kim's")
    colleague.git("push")
    work = set_up(world.machine("work"), origin, notes, "home")
    assert work.threads() == [] and work.status() == ""


@pytest.mark.parametrize("closed", [False, True])
def test_a_name_that_the_home_already_has(world, origin, notes, closed):
    work = set_up(world.machine("work"), origin, notes, "in-repo")
    work.save("auth", task="Log in", decisions="From the project")
    lib = work.machine.clone(world.remote("lib"), init=FLAGS["home"])
    lib.save("auth", task="Log in", decisions="From lib")
    if closed:
        lib.hyphae("senescence", "auth")
    assert work.json("init", *FLAGS["home"])["moved"] == ["auth" if closed else "auth (project)"]
    assert work.thread("auth")["decisions"] == "From the project" and work.status() == ""
    assert closed or lib.thread("auth")["decisions"] == "From lib"


def test_priorities_and_reminders_come_along_into_a_home(world, origin, notes):
    work = set_up(world.machine("work"), origin, notes, "in-repo")
    work.write("draft.txt", "draft\n")
    work.hyphae("fruit", "--priorities", "Ship it")
    work.in_process("remind", "Look at CI", "--in", "2h")
    work.hyphae("init", *FLAGS["home"])
    assert "Look at CI" in work.in_process("remind", "--list").stdout
    assert work.json("germinate")["priorities"] == "Ship it"
    assert work.status() == "?? draft.txt"
