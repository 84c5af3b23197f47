"""know add, show, delete and restore."""

import json
import re
import shutil
import subprocess

import pytest
import yaml


def test_a_node_is_one_yaml_file_that_says_who_wrote_it(app):
    node_id = app.add("Retry five times", "--kind", "pattern", "--body", "One\nTwo", "--tag", "queue, http")
    assert re.fullmatch("[0-9a-f]{12}", node_id)
    assert app.uncommitted_nodes() == f"?? .hyphae/knowledge/{node_id}.yaml"
    node = yaml.safe_load(app.read(f".hyphae/knowledge/{node_id}.yaml"))
    expected = {"id": node_id, "kind": "pattern", "title": "Retry five times", "body": "One\nTwo", "project": app.id}
    assert node.items() >= (expected | {"tags": ["queue", "http"], "machine": "work", "author": "Dev"}).items()
    assert app.show(node_id[:5]).items() >= (expected | {"timestamp": node["timestamp"]}).items()


def test_an_update_changes_only_what_is_given(app):
    app.type_node("abc123", "Old words", "kind: pattern\nbody: Kept\ntags: [a]\nticket: X-1\n")
    stored = app.json("know", "add", "--id", "abc", "--title", "New name")
    assert (stored["status"], stored["id"], stored["created"]) == ("stored", "abc123", False)
    node = yaml.safe_load(app.read(".hyphae/knowledge/abc123.yaml"))
    assert [node[key] for key in ("title", "kind", "body", "tags", "ticket")] == [
        "New name",
        "pattern",
        "Kept",
        ["a"],
        "X-1",
    ]
    assert (app.titles("old"), app.titles("name")) == ([], ["New name"])
    app.json("know", "add", "--id", "abc", "--tag", "", "--body", "")
    assert (app.show("abc")["tags"], app.show("abc")["body"]) == ([], "")


def test_an_update_is_newer_than_a_version_from_a_clock_that_runs_ahead(app):
    app.type_node("abc123", "Before", "timestamp: 2099-01-01T00:00:00Z\n")
    app.add("After", "--id", "abc123")
    assert app.show("abc123")["timestamp"] == "2099-01-01T00:00:00.000001+00:00"


def test_relations_take_a_prefix_and_show_from_both_ends(app):
    target = app.add("Target")
    origin = app.add("Origin", "--relate", f"supports:{target[:4].upper()}", "--relate", f"about:{app.id}")
    assert app.show(origin)["relations"] == [
        {"relation": "about", "id": app.id, "title": "app"},
        {"relation": "supports", "id": target, "title": "Target"},
    ]
    assert app.show(target)["referenced_by"] == [{"relation": "supports", "id": origin, "title": "Origin"}]
    assert f"← supports  {origin}  Origin" in app.hyphae("know", "show", target).stdout
    app.json("know", "add", "--id", origin, "--unrelate", f"supports:{target[:4]}")
    assert app.show(target)["referenced_by"] == []


@pytest.mark.parametrize(("target", "status"), [("aa", "error"), ("aa9", "not_found")])
def test_a_bad_target_fails_the_whole_write_and_names_the_candidates(app, target, status):
    app.type_node("aa1", "One")
    app.type_node("aa2", "Two")
    for update in ([], ["--id", "aa1"]):
        flags = ["--relate", "uses:aa2", "--relate", f"uses:{target}", *update]
        failed = app.json("know", "add", "--title", "Third", *flags, code=1)
        assert (failed["status"], failed["candidates"]) == (status, ["aa1", "aa2"])
        assert "aa1 (One), aa2 (Two)" in failed["message"] and "Nothing was saved" in failed["message"]
    assert app.node_files() == ["aa1.yaml", "aa2.yaml"]
    assert app.read(".hyphae/knowledge/aa1.yaml") == "title: One\n"
    assert app.json("activity")["events"] == []


@pytest.mark.parametrize(
    ("flags", "code", "said"),
    [
        ([], 2, "needs a title"),
        (["--title", " "], 2, "needs a title"),
        (["--title", "T", "--kind", "rumour"], 2, "fact, pattern, session"),
        (["--title", "T", "--relate", "abc"], 2, "TYPE:ID"),
        (["--title", "T", "--id", "abc"], 1, "no node 'abc'"),
        (["--title", "T", "--id", ""], 1, "no node ''"),
        (["--title", "T", "--body", "x " * 600_000], 1, "1 MiB"),
    ],
)
def test_a_refused_write_leaves_nothing(app, flags, code, said):
    app.commit_all()
    assert said in app.hyphae("know", "add", *flags, code=code).stderr
    assert app.status() == ""


def test_storing_registers_the_whole_repo_under_one_id_on_every_machine(work, personal):
    first = work.sub("src/deep").json("know", "add", "--title", "Ours")
    second = personal.json("know", "add", "--title", "Theirs")
    assert first["project"] == second["project"] == work.projects()["project"]["id"]
    assert work.projects()["project"]["path"] == str(work.path)


def test_the_same_title_and_body_give_the_same_node(app, lib):
    node_id = app.add("Webhooks retry five times", "--body", "Then they are parked.", "--tag", "queue")
    app.commit_all()
    again = ("know", "add", "--title", " Webhooks  retry five times", "--body", "Then they are parked.\n")
    assert app.hyphae(*again).stdout.startswith(f"Already stored as fact {node_id}") and app.status() == ""
    assert app.json(*again, "--tag", "mail")["id"] == node_id and app.show(node_id)["tags"] == ["queue", "mail"]
    assert lib.json(*again)["id"] != node_id
    assert "itself" in app.hyphae(*again, "--supersedes", node_id, code=2).stderr

    with_secret = ("know", "add", "--title", "Deploy key", "--body", "ghp_" + "a1B2c3D4e5F6" * 3)
    first, second = app.json(*with_secret), app.json(*with_secret)
    assert (second["id"], second["redacted"]) == (first["id"], ["body"])


def test_a_near_twin_is_pointed_out_and_the_hint_supersedes_it(app):
    old = app.add("Webhooks retry five times", "--body", "Then the message is parked.")
    assert app.json("know", "add", "--title", "Webhooks are signed")["similar"] == []
    said = app.hyphae("know", "add", "--title", "Webhooks retry seven times", "--body", "Then it is parked.").stdout
    assert f"Nearly the same as {old}" in said
    new = app.json(*said.partition("git hyphae ")[2].split())["id"]

    assert app.show(old)["superseded_by"] == new
    assert old not in str(app.context("--query", "five")) and app.context()["omitted"] == 0
    hits = app.hits("webhooks", "five")
    assert (len(hits), hits[-1]["id"], hits[-1]["superseded_by"]) == (3, old, new)

    app.add("Webhooks retry five times", "--id", old, "--supersedes", new)  # a circle: the later word stands
    assert "superseded_by" not in app.show(old) and app.show(new)["superseded_by"] == old
    app.json("know", "delete", old)
    assert "superseded_by" not in app.show(new)


def test_list_shows_this_projects_nodes_newest_first(app, lib):
    assert app.hyphae("know", "list").stdout == "No nodes.\n"
    first, second = app.add("First", "--tag", "Queue"), app.add("Second", "--kind", "pattern", "--tag", "queues")
    other = lib.add("Other")

    def listed(*flags):
        return [node["id"] for node in app.json("know", "list", *flags)["nodes"]]

    assert (listed(), listed("--all")) == ([second, first], [other, second, first])
    assert (listed("--kind", "pattern"), listed("--tag", "queue")) == ([second], [first])
    assert app.hyphae("know", "list", "--limit", "1").stdout.endswith(
        "Second\n… and 1 more. Raise --limit to see them.\n"
    )
    assert app.tool("intelligence_admin", action="list", limit=1)["omitted"] == 1


def test_a_false_alarm_is_put_back_and_endless_input_is_refused(app):
    body = "The sample key is ghp_" + "a1B2c3D4e5F6" * 3
    stored = app.json("know", "add", "--title", "Docs", "--body", body)
    assert app.show(stored["id"])["body"] != body
    app.hyphae(*next(line for line in stored["notices"] if "allow" in line).rpartition("git hyphae ")[2].split())
    assert app.show(stored["id"])["body"] == body
    assert "1 MiB" in app.run("sh", "-c", "yes | git hyphae know add --title T --body -", code=1).stderr


def test_a_deleted_node_leaves_no_edge_in_any_answer(app):
    gone = app.add("Doomed")
    kept = app.add("Survivor", "--relate", f"needs:{gone}")
    app.commit_all()
    app.work_tree("old")  # which still holds its file
    assert app.json("know", "delete", gone[:6]) | {"notices": 0} == {
        "status": "deleted",
        "id": gone,
        "title": "Doomed",
        "notices": 0,
    }
    assert app.node_files() == [f"{kept}.yaml"]
    assert app.show(gone, code=1)["status"] == "not_found"
    answers = [app.show(kept), app.context(), app.hits("doomed survivor"), app.json("know", "walk", kept)]
    answers += [app.json("know", "walk"), app.json("know", "add", "--id", kept, "--body", "More")]
    assert [answer for answer in answers if gone in json.dumps(answer)] == []


def test_restore_undoes_a_deletion_and_git_clean(app):
    deleted, cleaned = app.add("Deleted"), app.add("Cleaned")
    app.json("know", "delete", deleted)
    app.git("clean", "-fdq")
    assert [node["id"] for node in app.json("know", "restore")["nodes"]] == [cleaned]
    assert app.hyphae("know", "restore", deleted[:6]).stdout == f"Restored fact {deleted}: Deleted\n"
    assert sorted(app.titles("deleted cleaned")) == ["Cleaned", "Deleted"]
    assert app.hyphae("know", "restore").stdout == "No node is missing.\n"


def test_a_deleted_file_that_git_puts_back_waits_for_restore(app):
    node_id = app.add("Reverted")
    app.commit_all()
    app.json("know", "delete", node_id)
    shutil.rmtree(app.path / ".git/hyphae/journal")
    assert "git log" in app.hyphae("know", "restore", node_id, code=1).stderr
    app.git("checkout", "-q", "--", ".hyphae")
    assert f"git hyphae know restore {node_id}" in app.show(node_id, code=1)["message"]
    app.hyphae("know", "restore", node_id)
    assert app.titles("reverted") == ["Reverted"]


def test_secrets_and_the_home_folder_stay_out_of_the_file(app):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    stored = app.json("know", "add", "--title", "Token", "--body", f"{token} is in {app.machine.path}/keys")
    assert stored["redacted"] == ["body"]
    text = app.read(f".hyphae/knowledge/{stored['id']}.yaml")
    assert token not in text and "is in ~/keys" in text


def test_the_body_can_come_from_standard_input(app):
    app.run("git", "hyphae", "know", "add", "--title", "Piped", "--body", "-", stdin="é\r\nline two\n")
    assert app.show(app.hits("piped")[0]["id"])["body"] == "é\nline two\n"


def test_a_file_that_is_unreadable_or_newer_is_never_overwritten(app):
    files = {
        "aa1": "title: A\n<<<<<<< HEAD\nbody: x\n=======\nbody: y\n>>>>>>> b\n",
        "bb1": "title: B\nformat_version: 9\n",
    }
    for node_id, text in files.items():
        app.write(f".hyphae/knowledge/{node_id}.yaml", text)
    assert "conflict markers" in app.hyphae("know", "add", "--id", "aa1", "--body", "z", code=1).stderr
    assert "upgrade" in app.hyphae("know", "add", "--id", "bb1", "--body", "z", code=1).stderr
    assert {node_id: app.read(f".hyphae/knowledge/{node_id}.yaml") for node_id in files} == files


def test_writers_and_readers_at_once_lose_nothing(app):
    target = app.add("Target")
    commands = [["add", "--title", f"Parallel {n}", "--relate", f"uses:{target}"] for n in range(4)]
    commands += [["search", "parallel"], ["add", "--id", target, "--body", "B"], ["add", "--id", target, "--tag", "t"]]
    started = [
        subprocess.Popen(["git", "hyphae", "know", *words, "-q"], cwd=app.path, env=app.env) for words in commands
    ]
    assert [process.wait() for process in started] == [0] * len(commands)
    shown = app.show(target)
    assert (len(shown["referenced_by"]), shown["body"], shown["tags"]) == (4, "B", ["t"])


def test_pulled_text_cannot_move_the_cursor(app):
    app.type_node("aa1", '"Evil \\e[2J title"', 'body: "\\e]0;x\\a"\ntags: ["\\e[1m"]\n')
    for command in (["show", "aa1"], ["search", "evil"], ["context"], ["walk"], ["walk", "--format", "mermaid"]):
        printed = app.hyphae("know", *command).stdout
        assert "Evil" in printed and "\x1b" not in printed


def test_a_node_that_only_another_branch_has_is_updated_on_this_one(app):
    app.git("switch", "-qc", "topic")
    node_id = app.add("On a branch", "--body", "Kept")
    app.commit_all()
    app.git("switch", "-q", "main")
    assert app.hyphae("know", "add", "--id", node_id, "--title", "Here").stdout == (
        f"Updated fact {node_id}: Here\nReplaced in title:\n  - On a branch\n"
    )
    assert (app.show(node_id)["body"], app.node_files()) == ("Kept", [f"{node_id}.yaml"])


def test_a_node_stays_in_a_file_that_was_named_by_hand(app):
    app.write(".hyphae/knowledge/my notes.yml", "id: abc123\ntitle: Old\n")
    app.add("New", "--id", "abc123")
    assert (app.node_files(), app.show("abc")["title"]) == (["my notes.yml"], "New")
    app.json("know", "delete", "abc")
    assert app.node_files() == []


def test_a_colleagues_twin_is_named_only_by_its_id(app):
    app.git("config", "user.name", "Sam")
    theirs = app.add("Webhooks retry five times", "--body", "Then the message is parked.")
    app.git("config", "user.name", "Dev")
    [twin] = app.json("know", "add", "--title", "Webhooks retry seven times", "--body", "Then it is parked.")["similar"]
    assert twin["id"] == theirs and "five" not in twin["title"]
