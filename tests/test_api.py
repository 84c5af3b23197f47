import re
import sys
from pathlib import Path

import pytest
from world import HEADLINE

from hyphae.api import Hyphae, HyphaeError, NotFoundError

PAGE = (Path(__file__).parents[1] / "docs/reference/api.md").read_text("utf-8")


def test_the_example_in_the_docs_runs(work):
    shown = work.run(sys.executable, "-c", PAGE.partition("```python")[2].partition("```")[0]).stdout
    assert shown.startswith("retry-queue False\n") and "Keep the queue in SQLite" in shown


def test_the_docs_name_every_method():
    methods = [re.findall(r"`(\w+)`", row.split("|")[2]) for row in PAGE.splitlines() if row.startswith("|")]
    assert {name for row in methods for name in row} == {name for name in vars(Hyphae) if name[0] != "_"}


def test_a_hand_over_from_outside_the_folder(world, origin, personal):
    clone = world.machine("work").clone(origin, init=None)
    hyphae = Hyphae(clone.path)
    with type(clone)(clone.machine.path, clone.machine).inside():
        assert hyphae.init()["setup"] == "in-repo"
        hyphae.sporulate("a", task="t")
        hyphae.project_register()
        node = hyphae.know_add(kind="fact", title="Retries back off")["id"]
        assert hyphae.push("origin", "main")["status"] == "pushed"
        assert hyphae.primordia() == clone.json("primordia")
        assert hyphae.doctor()["status"] == "ok"
        with pytest.raises(NotFoundError):
            hyphae.germinate("missing", fetch=False)
    assert HEADLINE.format(1) in personal.git("pull").stderr
    assert [hit["id"] for hit in personal.json("know", "search", "retry")["results"]] == [node]


def test_code_goes_over_and_is_asked_for_from_outside_any_repo(work, personal):
    with work.inside():
        assert Hyphae().init(code=True)["code"]
        work.write("half.py", "def retry(\n")
        assert Hyphae().leave()["status"] == "left"
    with personal.machine.inside():
        assert [row["branch"] for row in Hyphae().status()["waiting"]] == ["main"]
        assert Hyphae().arrive(everywhere=True)["status"] == "arrived"
        assert personal.read("half.py") == "def retry(\n"
        assert Hyphae(personal.path).forget("work")["status"] == "forgotten"


def test_a_threads_life(work):
    with work.inside():
        hyphae = Hyphae()
        hyphae.sporulate("a", task="first")
        hyphae.sporulate("a", task="second")
        assert hyphae.log("a", patch=True) == work.json("log", "a", "--patch")
        hyphae.restore("a", 2)
        assert hyphae.germinate("a", fetch=False)["thread"]["task"] == "first"
        conflict = "<<<<<<< ours\ndecisions: left\n=======\ndecisions: right\n>>>>>>> theirs\n"
        work.write(".hyphae/active/b.yaml", f"task: t\n{conflict}")
        assert hyphae.resolve()["status"] == "resolved"
        assert sorted(work.capsule("b")["decisions"].split()) == ["left", "right"]
        assert hyphae.senescence("a", "Done")["status"] == "completed"
        assert hyphae.close_shipped() == work.json("senescence", "--shipped")
        assert hyphae.metrics()["threads"]["completed"] == 1
        assert hyphae.activity(limit=1) == work.json("activity", "--limit", "1")


def test_a_nodes_life(work):
    with work.inside():
        hyphae = Hyphae()
        first = hyphae.know_add(title="Retries back off", tags=["queue"])["id"]
        second = hyphae.know_add(title="Jitter helps", kind="pattern", relations=[f"supports:{first}"])["id"]
        assert hyphae.know_show(first)["referenced_by"][0]["id"] == second
        assert [node["id"] for node in hyphae.know_list(tag="queue")["nodes"]] == [first]
        assert [node["id"] for node in hyphae.know_walk(second, depth=1)["nodes"]] == [second, first]
        assert [note["id"] for note in hyphae.know_context(query="jitter")["patterns"]] == [second]
        hyphae.know_delete(first)
        assert hyphae.know_search("retry")["results"] == []
        hyphae.know_restore(first)
        assert [hit["id"] for hit in hyphae.know_search("retry")["results"]] == [first]
        work.write("notes/sqlite.md", "# Use SQLite\n\nOne file is enough.\n")
        hyphae.import_files(["notes/sqlite.md"], kind="node")
        assert hyphae.know_search("sqlite")["results"][0]["title"] == "Use SQLite"
        with pytest.raises(HyphaeError, match=r"no file|not installed"):
            hyphae.know_enable_meaning(folder="notes")
        assert hyphae.know_disable_meaning() == {"status": "disabled"}


def test_projects(work):
    library = work.machine.new_repo("library")
    library.commit()
    with work.inside():
        hyphae = Hyphae()
        hyphae.project_register(name="app")
        hyphae.project_register(str(library.path), name="library")
        hyphae.project_update("library", description="Parses invoices")
        hyphae.project_link("app", "library", "depends_on")
        assert [row["name"] for row in hyphae.project_list("invoices")["projects"]] == ["library"]
        assert [row["name"] for row in Hyphae(library.path).know_context()["dependency_impact"]] == ["app"]
        assert hyphae.project_clean() == work.json("project", "clean")
        package = work.write("packages/old/x.py", "").parent
        hyphae.project_register(str(package), name="package")
        hyphae.project_remap("package", str(package.rename(package.with_name("new"))))
        assert [row["name"] for row in hyphae.project_list("packages/new")["projects"]] == ["package"]
        hyphae.project_delete("package")
        assert {row["name"] for row in hyphae.project_list()["projects"]} == {"app", "library"}


def test_reminders_sessions_and_playbooks(work):
    with work.inside():
        hyphae = Hyphae()
        reminder = hyphae.remind("Check the deploy", delay="2h")["id"]
        assert [row["text"] for row in hyphae.remind_list()["reminders"]] == ["Check the deploy"]
        hyphae.remind_cancel(reminder[:4])
        assert hyphae.remind_list()["reminders"] == []
        assert hyphae.sessions() == work.json("sessions")
        assert hyphae.protocol("multi_agent")["risk"] == "medium"


def test_repos_patches_and_set_up(world, work):
    upstream = world.remote("library")
    library, other = work.machine.clone(upstream, init=None), world.machine("other").clone(upstream, init=None)
    with work.inside():
        hyphae = Hyphae()
        before = hyphae.repos_list()["repos"]
        hyphae.repos_add(str(library.path))
        assert "~/library" in [row["path"] for row in hyphae.repos_list()["repos"]]
        for bring in (hyphae.sync, lambda: hyphae.pull_repos([str(library.path)])):
            other.commit()
            other.git("push", "-q")
            bring()
            assert library.rev() == other.rev()
        hyphae.repos_remove(str(library.path))
        assert hyphae.repos_list()["repos"] == before
        work.write("README.md", "edited\n")
        hyphae.fruit(priorities="Ship it")
        work.git("checkout", "README.md")
        hyphae.apply()
        assert work.read("README.md") == "edited\n"
        hyphae.allow(values=["hunter22x"])
        assert hyphae.sporulate("a", task="password=hunter22x")["redacted"] == []
        assert hyphae.uninstall()["status"] == "uninstalled" and not (work.path / ".git/hooks/pre-push").exists()


def test_a_second_machine_takes_the_key_and_joins(world, origin, work):
    work.in_process("leave")
    laptop = world.machine("laptop", key=False)
    with laptop.inside():
        hyphae = Hyphae()
        hyphae.key_add(work.machine.key)
        shared = hyphae.key()
        assert shared == work.json("key") and work.machine.key not in str(shared)
        assert hyphae.join(origin.url)["status"] == "joined" and (laptop.path / "project/.git/hooks/pre-push").exists()
        hyphae.key_new(force=True)
        assert hyphae.key() != shared
