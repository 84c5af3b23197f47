"""import, on the files that people keep."""

import json

import pytest

from hyphae.errors import HyphaeError
from hyphae.importing.files import import_files, stray_findings
from hyphae.knowledge.nodes import show_node
from hyphae.store.store import open_store
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate

TOKEN = "ghp_" + "aB3xK9mQ2vL7" * 3
HANDOFF = f"# Handoff\n## Goal\nSurvive a restart\n## Next steps\n- [ ] Test a crash\n## Notes\nCI uses {TOKEN}\n"
NOTES = {
    "docs/adr/0001-use-redis.md": "# 1. Use Redis\n## Status\nSuperseded by ADR-2\n## Decision\nQueue in Redis.\n",
    "docs/adr/0002-use-sqlite.md": "# 2. Use SQLite\n## Status\nSupersedes [the first](0001-use-redis.md)\n",
    "docs/Retry queue.md": "---\ntags: [billing, '#ops']\nowner: payments\n---\n[[backoff|it]] `[[no]]` ![[a.png]]",
    "docs/ideas/b.md": f"---\ntitle: Backoff\ntype: pattern\n---\n- [ ] Five tries, with {TOKEN}\n",
    "docs/.obsidian/workspace.md": "not a note",
}


def run(clone, *paths, **options):
    with clone.inside():
        store = open_store()
        return store.report.added_to(import_files(store, paths, **options))


def shown(clone, result):
    with clone.inside():
        return {row["title"]: show_node(open_store(), row["id"]) for row in result["nodes"]}


def relations(node):
    return [(relation["relation"], relation["title"]) for relation in node["relations"]]


def stored(clone):
    return {path: path.read_bytes() for path in clone.path.glob(".hyphae/*/*.yaml")}


def changes(result):
    return {row["change"] for row in result["threads"] + result["nodes"]}


@pytest.mark.slow
def test_a_hand_off_is_resumed_on_another_machine(work, personal):
    work.commit("HANDOFF.md", HANDOFF)
    work.write("photo.md", b"\x89PNG\0\0\0\r\0\0")
    done = work.hyphae("import", "missing.md", "photo.md", "HANDOFF.md")
    assert "missing.md cannot be read" in done.stderr and "photo.md cannot be read" in done.stderr
    work.git("push")
    personal.git("pull")
    brief = personal.run("sh", "-c", done.stdout.partition("To resume: ")[2]).stdout
    assert "Survive a restart" in brief and "Test a crash" in brief and TOKEN not in brief
    again = personal.json("import", "HANDOFF.md")
    assert (again["status"], changes(again), personal.status()) == ("imported", {"unchanged"}, "")


def test_a_second_import_follows_the_file_and_keeps_later_saves(work):
    work.write("HANDOFF.md", HANDOFF)
    work.write("api/HANDOFF.md", "Only some prose about the API.\n")
    planned = run(work, "HANDOFF.md", "api/HANDOFF.md", dry_run=True)["threads"]
    assert stored(work) == {} and [row["thread_name"] for row in planned] == ["handoff", "api-handoff"]
    assert run(work, "HANDOFF.md", "api/HANDOFF.md")["threads"] == planned

    work.write("HANDOFF.md", HANDOFF.replace("Test a crash", "Ship"))
    assert changes(run(work, "HANDOFF.md")) == {"updated"} and work.capsule("handoff")["next_steps"] == "- Ship"
    with work.inside():
        sporulate(open_store(), "handoff", {"next_steps": "Saved since"}, append=True)
    work.write("HANDOFF.md", HANDOFF.replace("Test a crash", "Announce it"))
    run(work, "HANDOFF.md")
    assert work.capsule("handoff")["next_steps"] == "- Ship\nSaved since\n- Announce it"

    with work.inside():
        senescence(open_store(), "handoff", "")
    before = stored(work)
    assert changes(run(work, "HANDOFF.md")) == {"unchanged"} and stored(work) == before


def test_a_colleagues_hand_off_of_the_same_name_is_another_thread(work):
    work.write("HANDOFF.md", HANDOFF)
    run(work, "HANDOFF.md")
    work.git("config", "user.name", "Colleague")
    assert changes(run(work, "HANDOFF.md")) == {"unchanged"}
    work.write("HANDOFF.md", "## Goal\nOther work\n")
    assert run(work, "HANDOFF.md")["threads"][0]["thread_name"] == "handoff-2"
    assert work.capsule("handoff")["task"] == "Survive a restart"


def test_a_folder_of_notes_and_a_memory_bank(work):
    for name, text in NOTES.items():
        work.write(name, text)
    work.write("docs/memory-bank/activeContext.md", "# Active Context\n## Current Work Focus\nBilling\n")
    (work.path / "docs/link.md").symlink_to(work.machine.path / ".gitconfig")
    result = run(work, "docs")
    assert [(row["thread_name"], row["task"]) for row in result["threads"]] == [("active-context", "Billing")]
    assert [problem["file"] for problem in result["problems"]] == ["docs/link.md"]
    nodes = shown(work, result)
    assert {title: relations(node) for title, node in nodes.items()} == {
        "1. Use Redis": [("superseded_by", "2. Use SQLite")],
        "2. Use SQLite": [("supersedes", "1. Use Redis")],
        "Retry queue": [("links_to", "Backoff")],
        "Backoff": [],
    }
    assert nodes["Retry queue"]["tags"] == ["billing", "ops"] and "owner: payments" in nodes["Retry queue"]["body"]
    assert (nodes["Backoff"]["kind"], nodes["Backoff"]["body"]) == ("pattern", "- [ ] Five tries, with [redacted]")
    assert "git hyphae allow docs/ideas/b.md" in " ".join(result["notices"])
    before = stored(work)
    assert changes(run(work, "docs")) == {"unchanged"} and stored(work) == before


def test_the_memory_servers_file_with_bad_lines(work):
    lines = [
        {"type": "relation", "from": "Billing", "to": "Stripe", "relationType": "depends On"},
        {"type": "entity", "name": "Billing", "entityType": "MicroService", "observations": ["Runs at night", "In Go"]},
        "{cut",
        {"type": "entity", "name": "Stripe", "entityType": "vendor", "observations": []},
        {"type": "relation", "from": "Billing", "to": "Nobody", "relationType": "knows"},
    ]
    work.write("memory.jsonl", "\r\n".join(line if line == "{cut" else json.dumps(line) for line in lines))
    result = run(work, "memory.jsonl")
    assert [problem["line"] for problem in result["problems"]] == [3, 5]
    billing = shown(work, result)["Billing"]
    assert (billing["body"], billing["tags"]) == ("Runs at night\nIn Go", ["micro_service"])
    assert relations(billing) == [("depends_on", "Stripe")]
    work.write("package.json", '{"private": true}')
    with pytest.raises(HyphaeError, match="Nothing was imported"):
        run(work, "package.json")


def test_a_stray_file_is_pointed_out_until_it_is_imported(work):
    work.write(".hyphae/active/my notes.md", HANDOFF)
    work.write(".hyphae/plan.yaml", "task: Plan\nticket: 7\n")
    work.write(".hyphae/.DS_Store", b"\0")
    with work.inside():
        (finding,) = stray_findings(open_store())
    work.run("sh", "-c", finding["fix"])
    assert work.capsule("plan")["context"] == "ticket: 7" and work.capsule("my-notes")["task"] == "Survive a restart"
    with work.inside():
        assert list(stray_findings(open_store())) == []


def test_a_rewritten_hand_off_names_what_it_drops_and_a_ticked_step_goes(work):
    work.write("HANDOFF.md", "## Goal\nFirst job\n## Decisions\n- Use SQLite\n")
    run(work, "HANDOFF.md")
    work.write("HANDOFF.md", "## Goal\nSecond job\n## Next steps\n- [ ] Quote commas\n- [ ] Add a header\n")
    [row] = run(work, "HANDOFF.md")["threads"]
    assert row["replaced"] == {"task": "First job", "decisions": "- Use SQLite"} and "restore --id" in row["undo"]

    work.save("handoff", decisions="Stream it")
    work.write("HANDOFF.md", "## Goal\nThird job\n## Next steps\n- [x] Quote commas\n- [ ] Add a header\n")
    run(work, "HANDOFF.md")
    thread = work.thread("handoff")
    assert (thread["task"], thread["decisions"], thread["next_steps"]) == ("Third job", "Stream it", "- Add a header")


@pytest.mark.parametrize("status", ["## Status\n\nRejected", "**Status:** Proposed", "- Status: draft"])
def test_a_record_that_is_not_in_force_supersedes_nothing(work, status):
    work.write("adr/1-postgres.md", "# Use Postgres\n## Status\nAccepted\n")
    work.write("adr/2-oracle.md", f"# Use Oracle\n{status}\n\nSupersedes ADR-1\n")
    assert relations(shown(work, run(work, "adr"))["Use Oracle"]) == [("links_to", "Use Postgres")]


def test_a_deleted_node_stays_deleted_until_it_is_restored(work):
    work.write("note.md", '+++\ntitle = "Queue"\ntags = ["ops"]\ndate = 2026-01-02\n+++\nIt is in SQLite.\n')
    [row] = run(work, "note.md")["nodes"]
    work.hyphae("know", "delete", row["id"])
    again = work.hyphae("import", "note.md")
    assert work.json("know", "list")["nodes"] == []
    work.run(*again.stderr.rpartition(": ")[2].split())
    node = work.json("know", "show", row["id"])
    assert (node["title"], node["tags"]) == ("Queue", ["ops"])


def test_standing_rules_are_nodes_and_finished_work_is_never_the_task(work):
    rules = ["CLAUDE.md", "api/AGENTS.md", "GEMINI.md", ".cursorrules", ".github/copilot-instructions.md"]
    for name in rules:
        work.write(name, f"# {name}\n## Goal\nA fast shop\n## To do before a commit\n- Run the tests\n")
    work.write("progress.md", "## Current Work Focus\n### Login\nThe form was rebuilt.\n**Status**: Completed\n")
    result = run(work, *rules, "progress.md")
    assert [row["file"] for row in result["nodes"]] == rules
    assert [row["task"] for row in result["threads"]] == ["Go on from progress.md"]


def test_unknown_headings_are_named_and_a_cut_keeps_both_ends(work, serve):
    middle = "\n".join(f"- 記録 {number}: 長い説明がここに続きます" for number in range(300))
    work.write("HANDOFF.md", f"# 引き継ぎ\n## 目的\n最初の行\n## 経緯\n{middle}\n## 次の作業\n最後の行\n")
    assert "No heading of HANDOFF.md" in run(work, "HANDOFF.md")["notices"][0]
    whole, call = work.capsule("handoff")["context"], serve(work)
    cut = call("hyphae_germinate", thread_name="handoff")["thread"]["context"]
    for text in (work.json("resume", "handoff")["brief"], cut):
        assert "最初の行" in text and "最後の行" in text and "記録 150:" not in text
    call("hyphae_sporulate", thread_name="handoff", context=cut + "\nOne more")
    assert work.capsule("handoff")["context"] == whole + "\nOne more"


@pytest.mark.parametrize(
    ("name", "line", "told"),
    [
        (".beads/issues.jsonl", {"id": "bd-1", "title": "Fix it", "status": "open"}, "issue list of Beads"),
        ("session.jsonl", {"type": "user", "sessionId": "1"}, "transcript"),
        ("package.json", {"name": "shop"}, "no other JSON"),
    ],
)
def test_another_tools_json_is_named_and_not_read(work, name, line, told):
    work.write(name, json.dumps(line) + "\n")
    said = work.in_process("import", name, code=1).stderr
    assert told in said and "Mend" not in said and stored(work) == {}
