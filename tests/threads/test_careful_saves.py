"""A save never costs words by surprise, and a thread that stays behind is named."""

import shutil

import pytest
from support.threads import commit_store, rows, save


@pytest.fixture
def colleague(world, work, origin):
    work.hyphae("save", "--task", "Mine", "--decisions", "Kept", "--push")
    return world.machine("desk", author="Colleague").clone(origin)


def test_with_no_name_a_colleagues_thread_is_left_alone(colleague):
    assert colleague.json("close", code=1)["status"] == "not_found"
    name = colleague.json("save", "--task", "Theirs")["thread"]
    assert colleague.json("save", "--context", "More")["thread"] == name != "project-main"
    assert colleague.capsule("project-main")["task"] == "Mine"


def test_replacing_a_colleagues_words_is_said(colleague):
    colleague.thread("project-main")
    notices = colleague.save("project-main", decisions="Other")["notices"]
    assert any("replaced decisions in the thread of Dev" in notice for notice in notices)
    assert "notices" not in colleague.save("project-main", "--append", decisions="Added")


def test_own_threads_come_first(colleague, personal):
    save(personal, "older", task="Mine too")
    save(colleague, "newest", task="Theirs")
    colleague.git("push")
    personal.git("fetch")
    assert list(rows(personal)) == ["older", "project-main", "newest"]


def test_a_repeated_option_gives_lines_and_a_repeated_task_does_not(work):
    for _ in range(2):
        work.hyphae("save", "a", "--append", "--task", "t", "--decisions", "one", "--decisions", "two")
    assert (work.capsule("a")["task"], work.capsule("a")["decisions"]) == ("t", "one\ntwo\none\ntwo")


def test_text_that_a_reply_cut_comes_back_whole_but_a_typed_ellipsis_stays(work, serve):
    whole, call = "\n".join(f"Decision number {number}…" for number in range(50)), serve(work)
    for edit in ("{}\nNew… really", "First\n{}"):
        save(work, "a", task="t", decisions=whole)
        call("hyphae_sporulate", thread_name="a", decisions=edit.format(whole[:300] + "…"))
        assert work.capsule("a")["decisions"] == edit.format(whole)
    call("hyphae_sporulate", thread_name="a", decisions=whole[: whole.index("\nDecision number 5")])
    assert work.capsule("a")["decisions"].count("\n") == 4
    work.save("a", decisions=whole[:50] + "…")
    assert work.capsule("a")["decisions"] == whole[:50] + "…"


def test_a_closed_thread_is_not_begun_afresh_or_reopened_unawares(work):
    work.save("a", "--push", task="t", decisions="Old")
    work.git("branch", "stale")
    work.hyphae("close", "", code=1)
    work.hyphae("close", "a")
    work.git("push")
    assert "starts afresh" in work.hyphae("save", "a", "--append", "--task", "t", "--quiet").stderr
    work.hyphae("close", "a")
    work.git("push")
    work.git("switch", "stale")
    assert "This save opens it again" in work.save("a", task="New")["notices"][0]


def test_saving_beside_a_newer_version_says_how_to_get_both(work, personal):
    work.save("a", "--push", task="t")
    personal.git("pull")
    work.save("a", "--push", next_steps="Newer")
    personal.git("fetch")
    (notice,) = personal.save("a", decisions="Mine")["notices"]
    assert "git hyphae sync" in personal.hyphae("germinate", "a").stdout
    personal.run(*notice.rpartition(": ")[2].split())
    assert (personal.capsule("a")["next_steps"], personal.capsule("a")["decisions"]) == ("Newer", "Mine")


def test_a_vanished_thread_is_pointed_to_restore(work):
    save(work, "a", task="t")
    work.git("clean", "-fd")
    assert work.threads() == ["a"]
    shutil.rmtree(work.path / ".git/hyphae/journal/kept")
    for command in ("germinate", "germinate a", "save a --append --context x"):
        assert "git hyphae restore a" in work.hyphae(*command.split(), code=None).stderr


def test_files_are_named_from_the_top_and_an_unknown_field_is_pointed_out(work):
    work.write("src/app.py", "")
    fields = "task: t\nnext_step: x\nrelevant_files: app.py, README.md, gone.py"
    assert "no brief shows: next_step." in work.hyphae("save", "a", "--stdin", stdin=fields, cwd="src").stderr
    assert work.capsule("a")["relevant_files"] == "src/app.py, README.md, gone.py"


def test_a_thread_on_an_unpushed_branch_is_named_until_the_parcel_has_it(work, personal):
    work.git("switch", "-qc", "feat")
    save(work, "a", task="t")
    commit_store(work)
    work.git("switch", "-q", "main")
    assert "threads" in [item["kind"] for item in work.json("status", "--no-fetch")["stays"]]
    assert "for your own machines only" in work.git("push").stderr
    assert "threads" not in [item["kind"] for item in work.json("status", "--no-fetch")["stays"]]
    assert personal.json("resume", "a")["thread"]["task"] == "t"


def test_doctor_names_a_capsule_that_a_secret_keeps_behind(work):
    work.write(".hyphae/active/a.yaml", "task: Use ghp_" + "a1B2" * 9)
    assert "git hyphae allow .hyphae/active/a.yaml" in work.json("doctor", code=1)["findings"][0]["fix"]


@pytest.mark.slow
def test_a_home_catches_up_without_pushing_the_project(world, origin):
    notes, machines = world.remote("notes"), map(world.machine, ("work", "personal"))
    work, personal = (one.clone(origin, init=["--home", one.clone(notes, init=None).path]) for one in machines)
    work.save("a", task="t")
    work.hyphae("leave")
    assert "not merged" not in personal.hyphae("germinate", "a", "--fetch").stdout

    personal.commit()
    personal.save("a", decisions="Mine")
    work.save("a", next_steps="Newer")
    work.hyphae("leave")
    (note,) = (line for line in personal.hyphae("germinate", "a", "--fetch").stdout.split("\n") if "git hyphae" in line)
    personal.run(*note.rpartition(": ")[2].split())
    brief = personal.hyphae("germinate", "a").stdout
    assert "Newer" in brief and "Mine" in brief and "git hyphae" not in brief
    assert "ahead 1" in personal.git("status", "-sb").stdout


def test_the_way_back_holds_after_later_saves_and_names_what_it_drops(work):
    work.save("retry", task="Survive a restart", decisions="Use SQLite")
    undo = work.save("retry", decisions="Use Redis")["undo"]
    work.save("retry", next_steps="Test a crash")
    restored = work.json(*undo.split()[2:])
    assert work.capsule("retry")["decisions"] == "Use SQLite"
    assert restored["replaced"] == {"decisions": "Use Redis", "next_steps": "Test a crash"}
    work.run(*restored["undo"].split())
    assert (work.capsule("retry")["decisions"], work.capsule("retry")["next_steps"]) == ("Use Redis", "Test a crash")
    assert "no version with the id" in work.hyphae("restore", "--id", "nothing", "retry", code=1).stderr


def test_a_fruit_and_a_node_name_the_lines_that_they_lose(work):
    work.hyphae("fruit", "--priorities", "-", stdin="Ship the export\n")
    assert work.json("fruit", "--priorities", "Rest")["replaced"] == {"priorities": "Ship the export"}
    node = work.json("know", "add", "--title", "Queue", "--body", "It is in Redis")["id"]
    assert "- It is in Redis" in work.hyphae("know", "add", "--id", node, "--body", "It is in SQLite").stdout
