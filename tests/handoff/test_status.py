"""status: what waits, what stays behind, and on which machines."""

import pytest
from support.repos import listed, start_a_rebase


def kinds(reply):
    return sorted((item["kind"], item["repo"], item["branch"]) for item in reply["stays"])


def push_branch(clone, branch, message):
    clone.git("switch", "-q", "-c", branch)
    clone.commit(f"{branch}.txt", message=message)
    clone.git("push", "-q", "-u", "origin", branch)


@pytest.mark.slow
def test_all_that_exists_only_here_is_named_and_its_remedy_works(world, work):
    assert work.hyphae("status").stdout.startswith("Nothing is waiting for you.\nNothing stays behind here.\n")
    tree, idle = work.work_tree("feature"), work.work_tree("idle")
    tree.write("half-done.py", "x")
    tree.commit()
    idle.git("switch", "-q", "--detach")
    work.write("README.md", "stashed\n")
    work.git("stash", "-q")
    work.git("update-ref", "refs/heads/--discard-changes", tree.rev())
    work.save("retry", task="Retry")
    start_a_rebase(listed(work, world.remote("lib")))

    reply = work.json("status", "--no-fetch", env={"HYPHAE_REPOS": "~/absent"})
    assert set(kinds(reply)) >= {
        *(("threads", "~/project", ""), ("stash", "~/project", ""), ("unreadable_repo", "~/absent", "")),
        *(("unpushed", "~/project", "feature"), ("unpushed", "~/project", "--discard-changes")),
        *(("uncommitted", "~/project-feature", "feature"), ("operation", "~/lib", "")),
    }
    assert all(item["cause"] and item["remedy"] for item in reply["stays"])
    assert len(work.hyphae("status", "--no-fetch").stdout.splitlines()) <= 24
    fruit = work.json("fruit")
    assert "project-feature: 1 file left uncommitted on this machine" in fruit["warnings"]

    for item in reply["stays"]:
        if item["kind"] in ("threads", "operation") or (item["kind"], item["repo"]) == ("unpushed", "~/project"):
            work.run("sh", "-c", item["remedy"].partition(": ")[2])
    left = [(kind, repo) for kind, repo, _ in kinds(work.json("status", "--no-fetch")) if repo != "~/lib"]
    assert left == [("stash", "~/project"), ("uncommitted", "~/project-feature")]


def test_the_remedy_also_ends_the_warning_in_a_single_branch_clone(world, origin):
    cloud = world.machine("cloud").clone(origin, None, "--single-branch")
    push_branch(cloud, "feature", "Begin")
    [item] = [item for item in cloud.json("status", "--no-fetch")["stays"] if item["kind"] == "unpushed"]
    assert "does not track" in item["cause"] and "does not track" in cloud.json("fruit")["warnings"][0]
    cloud.run("sh", "-c", item["command"])
    assert cloud.json("status", "--no-fetch")["stays"] == []


@pytest.mark.slow
def test_what_a_parcel_carries_waits_there_and_does_not_stay_here(work, personal):
    work.hyphae("init", "--code")
    work.git("switch", "-q", "-c", "parser")
    work.commit(message="Parse dates")
    work.work_tree("docs").write("guide.md", "half done")
    assert {item["command"] for item in work.json("status")["stays"]} == {"git hyphae leave"}
    work.hyphae("leave")
    assert work.json("status", "--no-fetch")["stays"] == []
    work.write("later.py", "")
    assert kinds(work.json("status", "--no-fetch")) == [("uncommitted", "~/project", "parser")]

    said = personal.git("pull", "-q").stderr
    assert "branch parser (work, just now, 1 commit in a parcel): Parse dates" in said and "only on" not in said
    personal.hyphae("arrive", "parser")
    reply = personal.json("status", "--no-fetch")
    assert [(row["branch"], row["code"]) for row in reply["waiting"]] == [("docs", True)]
    assert reply["machines"][1]["only_there"] == []

    personal.git("push", "-q", "-u", "origin", "parser")
    assert "taken over there" in work.git("pull", "-q", "origin", "main").stderr


@pytest.mark.slow
def test_own_work_comes_first_from_every_machine_and_from_any_folder(world, work, personal, origin):
    cloud = world.machine("cloud").clone(origin)
    colleague = world.machine("desk", author="Colleague").clone(origin)
    work.hyphae("fruit", "--priorities", "Finish the parser")
    work.write("lexer.py", "half done")
    push_branch(work, "parser", "Parse dates")
    cloud.git("switch", "-q", "-c", "queue")
    cloud.save("retry", task="Survive a restart")
    cloud.git("push", "-q", "-u", "origin", "queue")
    colleague.save("theirs", task="Not mine")
    colleague.git("push", "-q")

    assert personal.json("status", "--no-fetch")["waiting"] == []
    reply = personal.json("status")
    assert [(row["branch"], row["machine"], row["summary"], row["command"]) for row in reply["waiting"]] == [
        ("queue", "cloud", "Survive a restart", "git hyphae arrive queue"),
        ("parser", "work", "Parse dates", "git hyphae arrive parser"),
        ("main", "desk", "Not mine", "git hyphae germinate theirs"),
    ]
    assert [(row["machine"], row["branch"], row["only_there"]) for row in reply["machines"]] == [
        ("personal", "main", []),
        ("cloud", "queue", []),
        ("work", "parser", ["project: 1 file left uncommitted on work"]),
    ]
    screen = personal.hyphae("status", "--no-fetch").stdout
    assert [line for line in screen.splitlines() if "Colleague" in line] == [
        "Colleagues: Colleague (1 thread, just now)"
    ]

    menu = personal.hyphae("germinate", "--no-fetch").stdout
    assert (
        menu.startswith("🌿 Last heard from cloud")
        and "Finish the parser" in menu
        and "git hyphae arrive parser" in menu
    )
    assert menu.index("retry") < menu.index("theirs")
    personal.git("config", "hyphae.announce", "mine")
    assert "theirs" not in personal.hyphae("germinate", "--no-fetch").stdout

    personal.machine.clone(world.remote("lib")).write("new.txt", "")
    outside = personal.machine.json("status", "--no-fetch")
    assert outside["stores"] == ["~/code/elsewhere", "~/lib"] and kinds(outside) == [("uncommitted", "~/lib", "main")]
    assert outside["waiting"][0]["command"] == "git -C ~/code/elsewhere hyphae arrive queue"
    assert "git hyphae status" in personal.machine.hyphae("list", code=1).stderr


@pytest.mark.slow
def test_with_a_home_each_project_has_its_own_waiting_work(world):
    notes, remotes = world.remote("notes"), [world.remote(name) for name in ("app", "lib")]
    projects = {}
    for machine in map(world.machine, ("work", "personal")):
        machine.clone(notes, init=None)
        projects[machine.name] = [machine.clone(remote, init=("--home", "~/notes")) for remote in remotes]
    app, lib = projects["work"]
    push_branch(app, "parser", "Parse dates")
    lib.save("tidy", task="Tidy up")
    lib.git("push", "-q")

    def rows(place, *flags):
        return [(row["project"], row["branch"], row["folder"]) for row in place.json("status", *flags)["waiting"]]

    assert rows(projects["personal"][0]) == [("app", "parser", "~/app"), ("lib", "main", "")]
    assert sorted(rows(projects["personal"][0].machine)) == [("app", "parser", "~/app"), ("lib", "main", "~/lib")]
