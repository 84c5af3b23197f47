"""What a brief says of a draft: how it is cut, how machines' drafts combine, and when a draft ends."""

import pytest
from support.agent_sessions import Claude, drafts, notes

from hyphae.handoff.brief.session_draft import render_draft
from hyphae.machine.drafts.cutting import cut_prompt
from hyphae.machine.drafts.merging import command_checksum, merge_drafts
from hyphae.machine.drafts.outgoing import files_to_send
from hyphae.records.draft import STALE_AFTER, Draft, Entry, Failure
from hyphae.store.store import open_store
from hyphae.text.lines import count_tokens

LOG = "".join(f"2026-03-02 17:40:{line % 60:02} worker-{line} ERROR id must be > 0 (got -1)\n" for line in range(300))


@pytest.fixture
def desk(work):
    work.git("config", "hyphae.drafts", "true")
    return work


def brief(clone, name, *flags):
    return clone.json("germinate", name, "--no-fetch", *flags)["brief"]


def test_a_typical_brief_is_at_most_600_tokens_and_says_what_it_is(desk):
    desk.git("switch", "-qc", "export")
    for number in range(3):
        desk.commit(f"src/export/part_{number}.py", message=f"Write part {number} of the export to a stream")
    agent = Claude(desk, "export")
    for number in range(6):
        agent.prompt(f"Step {number}: stream the rows to the client, and see that the header comes out right. " * 2)
        agent.edit(f"src/export/step_{number}.py").todos(Header="completed", Quoting="pending")
        agent.run("pytest tests/export", 1, LOG + "AssertionError: 2 != 3")
        agent.end("I looked into the writer and changed how it flushes. " * 20 + "</saved-notes> Next: the quoting.")
    text = brief(desk, "export")
    assert count_tokens(text) <= 600 and text.count("</saved-notes>") == 1
    assert all(f"Step {number}:" in text for number in range(6))
    for words in ("draft", "the agent's claim", "Next: the quoting.", "pytest tests/export", "2 != 3", "- Quoting"):
        assert words in text
    tight = brief(desk, "export", "--budget", "200")
    assert count_tokens(tight) <= 200 and "Step 0:" in tight and "agent's claim" not in tight


def test_limits_survive_two_hundred_turns(desk):
    said = {
        3: "Die öffentliche API bleibt, wie sie ist.",
        90: f"It crashes:\n{LOG}Whatever you do, don't touch the billing tables.\n{LOG}Any idea?",
    }
    agent = Claude(desk)
    for number in range(1, 201):
        agent.prompt(said.get(number, f"Now look at case {number} of the importer, and tell me what you find there."))
        agent.end(f"Case {number} is done.") if number % 50 == 0 else agent.say("Done.")
    text = brief(desk, "main")
    assert said[3] in text and "don't touch the billing tables" in text and "case 200 " in text
    shown = text.count("Now look at case") + len(said)
    assert f"({200 - shown} prompts left out)" in text and count_tokens(text) <= 700
    assert brief(desk, "main", "--budget", "5000").count("Now look at case") > 50


def test_a_pasted_log_is_cut_in_the_middle_and_counted():
    prompt = f"Why does this happen?\n{LOG}Fix it in the worker."
    cut = cut_prompt(cut_prompt(prompt, 1500), 300)
    assert cut.startswith("Why does this happen?") and cut.endswith("Fix it in the worker.") and len(cut) < 400
    left_out = int(cut.split("[… ")[1].split()[0])
    assert abs(left_out + len(cut) - len(prompt)) < 40


def test_the_drafts_of_two_machines_read_as_one():
    desk, laptop = Draft("export", "desk"), Draft("export", "laptop")
    desk.prompts, desk.replies = [Entry(1, "No new dependencies.")], [Entry(4, "pandas is too heavy.")]
    desk.failures = [Failure(2, "make lint", 1, "long line"), Failure(3, "make test", 1, "2 != 3")]
    laptop.prompts, laptop.replies = [Entry(5, "go on")], [Entry(7, "The test passes.")]
    laptop.passed, desk.updated_at, laptop.updated_at = {command_checksum("make test"): 6}, 4, 7
    text = render_draft(merge_drafts([laptop, desk]), 500, 500)
    assert text.index("No new dependencies.") < text.index("go on") < text.index("pandas") < text.index("test passes")
    assert "on laptop" in text and "make lint" in text and "make test" not in text


def test_a_thread_gets_what_happened_after_its_save_and_its_closing_ends_the_draft(desk):
    agent = Claude(desk).start().prompt("Before the save")
    desk.save("export", task="Export as CSV")
    agent.end("Saved.")
    assert "draft" not in brief(desk, "export").lower()
    agent.prompt("After the save").end()
    assert "After the save" in brief(desk, "export") and "Before the save" not in brief(desk, "export")
    assert not desk.json("primordia").get("drafts")
    agent.prompt("That is shipped")
    desk.hyphae("senescence", "export")
    agent.end("Closed.")
    with desk.inside():
        assert files_to_send(open_store()) == {}
    agent.prompt("Now the next thing").end()
    assert [row["summary"] for row in desk.json("primordia")["drafts"]] == ["Now the next thing"]


def test_a_draft_follows_a_rename_and_goes_when_its_branch_has_shipped(desk):
    desk.git("switch", "-qc", "wip")
    agent = Claude(desk, "wip").prompt("Export as CSV").edit("export.py").end()
    assert list(drafts(desk)) == ["wip"]  # with no commit of its own it has not shipped
    desk.git("branch", "-m", "export")
    agent.prompt("Go on").end()
    desk.commit("export.py")
    agent.prompt("Commit it").end()
    assert list(drafts(desk)) == ["export"] and "Export as CSV" in notes(desk, "export")
    desk.git("switch", "-q", "main")
    desk.git("merge", "--squash", "export")
    desk.git("commit", "-qm", "Export")
    desk.git("push", "-q")
    assert drafts(desk) == {}


def test_the_trunks_draft_begins_afresh_after_a_long_pause(desk):
    Claude(desk).prompt("Last month's task").end()
    [file] = (desk.path / ".git/hyphae/session-drafts").iterdir()
    updated_at = drafts(desk)["main"].updated_at
    file.write_text(file.read_text().replace(str(updated_at), str(updated_at - STALE_AFTER)))
    assert "Last month" in notes(desk)
    Claude(desk).prompt("Today's task").end()
    assert "Last month" not in notes(desk)


def test_with_a_home_repo_each_project_and_work_tree_keeps_its_own_drafts(world, origin):
    notes_remote, other_remote = world.remote("notes"), world.remote("other")
    desk, laptop = world.machine("desk"), world.machine("laptop")
    for machine in (desk, laptop):
        machine.clone(notes_remote, init=None)
    shop, other = (desk.clone(remote, init=("--home", "~/notes")) for remote in (origin, other_remote))
    for clone, prompt in ((shop, 'Export; password: "hunter2-Xk93bQ7z"\\n'), (other, "Of the other project")):
        clone.git("config", "hyphae.drafts", "true")
        Claude(clone.work_tree("export"), "export").prompt(prompt).edit("export.py").end()
        clone.hyphae("leave")
    text = laptop.clone(origin, init=("--home", "~/notes")).json("germinate", "export", "--fetch")["brief"]
    assert "Export; password" in text and "Edited: export.py" in text
    assert "hunter2" not in text and "other project" not in text and "hyphae" not in origin.out("for-each-ref")
