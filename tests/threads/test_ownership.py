"""A name means the user's own thread of this project. Those of colleagues and other projects live beside it."""

import json

import pytest
from support.threads import publish, rows

from hyphae.handoff import status


def refused(clone, *arguments):
    return clone.in_process(*arguments, code=1).stderr


def exchange(*clones):
    for clone in (*clones, clones[0]):
        clone.hyphae("sync")


@pytest.fixture
def projects(world):
    """Two projects of one machine that share a home, where only `api` has the thread `release`."""
    machine = world.machine("work")
    notes = machine.clone(world.remote("notes"), init=None)
    api, web = (machine.clone(world.remote(name), init=("--home", "~/notes")) for name in ("api", "web"))
    api.git("switch", "-qc", "tagging")
    api.commit()
    api.save("release", task="Tag the API", next_steps="Sign it")
    return api, web, notes


def test_another_projects_thread_is_never_changed_by_name(projects):
    api, web, notes = projects
    web.thread("release")
    for words in ("save release --next-steps x", "save release --append --context x", "close rel", "restore release"):
        assert "the thread of the project api" in refused(web, *words.split())
    assert web.save("release", task="Tag the site")["thread"] == "release (web)"
    web.save("release", next_steps="Upload it")
    assert [clone.thread("release")["next_steps"] for clone in (api, web)] == ["Sign it", "Upload it"]
    assert web.thread("release (api)")["task"] == "Tag the API"
    web.in_process("close", "release")
    assert api.threads() == ["release"]
    notes.save("release", context="Written in the home")
    assert [api.thread("release")[key] for key in ("project_name", "branch")] == ["api", "tagging"]


def test_an_agent_hears_of_another_project_only_through_a_link_or_by_asking(projects, told, hook, serve):
    api, web, _ = projects
    api.in_process("know", "add", "--title", "The API signs its tags")
    call = serve(web)
    assert hook(web, "claude") is None and call("intelligence_search", query="tags", here=False)["results"] == []
    assert call("intelligence_search", query="signs", all=True)["results"]
    assert web.json("know", "search", "signs")["results"]
    assert "thread" not in call("hyphae_germinate")
    web.in_process("project", "register")
    web.in_process("project", "link", "web", "api", "--relation", "depends_on")
    assert "Tag the API" in told(web) and call("intelligence_search", query="signs")["results"]


@pytest.mark.slow
def test_a_shared_home_tells_nothing_false_of_its_projects(world, projects):
    api, web, notes = projects
    for clone in (api, web):
        clone.in_process("init", "--code")
    api.write("half.py", "done")
    api.hyphae("leave")
    assert "gone" not in notes.json("resume", "release")["brief"] and "branch_gone" not in rows(notes)["release"]
    for clone in (web, notes):
        assert [row["machine"] for row in clone.json("status")["machines"]] == ["work"]

    laptop = world.machine("laptop")
    laptop.clone(notes.out("remote", "get-url", "origin"), init=None)
    other = laptop.clone(web.out("remote", "get-url", "origin"), init=("--home", "~/notes", "--code"))
    reply = other.json("status")
    assert [(row["project"], row["code"]) for row in reply["waiting"]] == [("api", True)]
    assert [(row["machine"], row["only_there"]) for row in reply["machines"]] == [("laptop", []), ("work", [])]


def test_a_store_that_does_not_answer_is_not_taken_for_none(world, work, monkeypatch):
    def stalling(work_on, roots, seconds):
        return [status.HyphaeError("no answer within 20 s") if "project" in root else work_on(root) for root in roots]

    monkeypatch.setattr(status, "in_parallel", stalling)
    assert "~/project was not read (no answer" in refused(work.machine, "status", "--no-fetch")
    work.machine.clone(world.remote("lib"))
    [item] = json.loads(work.machine.in_process("status", "--no-fetch", "--json").stdout)["stays"]
    assert (item["kind"], item["repo"]) == ("unreadable_repo", "~/project")
    work.machine.run("sh", "-c", item["command"])


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["--in-repo", pytest.param("--side", marks=pytest.mark.slow)])
def test_a_colleagues_thread_of_the_same_name_lives_beside_the_users(world, origin, setup):
    ann, bob = (world.machine(name.lower(), author=name).clone(origin, init=[setup]) for name in ("Ann", "Bob"))
    ann.save("release", task="Tag the API", next_steps="Sign it")
    exchange(ann, bob)
    for words in ("save release --next-steps x", "save release --here", "close release", "restore release"):
        assert "the thread of Ann" in refused(bob, *words.split())
    assert bob.save("release", task="Tag the site")["thread"] == "release (Bob)"
    bob.save("release", next_steps="Upload it")
    exchange(bob, ann)
    assert [clone.thread("release")["next_steps"] for clone in (ann, bob)] == ["Sign it", "Upload it"]

    hint = refused(bob, "save", "release (Ann)", "--task", "Mine now").rpartition(": ")[2]
    assert "Tag the API" in bob.run("sh", "-c", hint).stdout
    assert bob.save("release (Ann)", context="Bob has the key")["thread"] == "release"
    assert bob.save("release", context="Still his own")["thread"] == "release (Bob)"
    bob.in_process("close", "release")
    exchange(bob, ann)
    laptop = world.machine("laptop", author="Ann").clone(origin, init=[setup])
    assert laptop.save("release", task="Tag the API today")["thread"] == "release"
    assert laptop.threads() == ["release"] and laptop.thread("release")["context"] == "Bob has the key"


@pytest.mark.slow
def test_the_phrases_end_with_the_work_sent_and_arrived(work, personal):
    work.in_process("init", "--code")
    for number, phrase in enumerate(("switching machines", "I'm done for the day")):
        work.write("half.py", f"try {number}")
        work.hyphae(phrase)
        personal.hyphae("pick up where I left off")
        assert personal.read("half.py") == f"try {number}"


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["--in-repo", pytest.param("--side", marks=pytest.mark.slow)])
@pytest.mark.parametrize("first_to_send", ["Ann", pytest.param("Bob", marks=pytest.mark.slow)])
def test_two_people_who_begin_one_name_unseen_get_two_threads(world, origin, setup, first_to_send):
    ann, bob = (world.machine(name.lower(), author=name).clone(origin, init=[setup]) for name in ("Ann", "Bob"))
    ann.save("release", task="Tag the API", next_steps="Sign it")
    bob.save("release", task="Tag the site", next_steps="Upload it")
    exchange(*((ann, bob) if first_to_send == "Ann" else (bob, ann)))
    assert [clone.thread("release")["next_steps"] for clone in (ann, bob)] == ["Sign it", "Upload it"]
    assert "vanished" not in bob.json("list")
    assert bob.save("release", next_steps="Announce it")["thread"] == "release (Bob)"
    ann.in_process("close", "release")
    exchange(ann, bob)
    assert ann.threads() == bob.threads() == ["release (Bob)"]
    assert ann.thread("release (Bob)")["next_steps"] == "Announce it"


def test_namesakes_on_two_branches_stay_apart_through_a_merge(world, origin):
    ann, bob = (world.machine(name.lower(), author=name).clone(origin) for name in ("Ann", "Bob"))
    for clone, branch in ((ann, "api"), (bob, "site")):
        clone.git("switch", "-qc", branch)
        clone.save("release", task=f"Tag the {branch}")
        publish(clone)
    ann.git("fetch")
    for _ in ("before the merge", "after it"):
        tasks = {name: row["task"] for name, row in rows(ann).items()}
        assert tasks == {"release": "Tag the api", "release (Bob)": "Tag the site"}
        ann.git("merge", "--no-edit", "origin/site")


@pytest.mark.slow
def test_two_projects_that_begin_one_name_on_two_machines_get_two_threads(world):
    notes, machines = world.remote("notes"), [world.machine(name) for name in ("work", "laptop")]
    api, web = (
        machine.clone(world.remote(name), init=("--home", machine.clone(notes, init=None).path))
        for machine, name in zip(machines, ("api", "web"), strict=True)
    )
    api.save("release", task="Tag the API")
    web.save("release", task="Tag the site")
    for clone in (api, web):
        clone.hyphae("leave")
    exchange(api, web)
    assert [clone.thread("release")["task"] for clone in (api, web)] == ["Tag the API", "Tag the site"]
    assert sorted(api.threads()) == ["release", "release (web)"]
