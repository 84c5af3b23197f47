"""What a save is given is what the thread then says, through every front end."""

import shlex

import pytest
from support.threads import RETRY, ask, close, commit_store, publish, resume, rows, save

from hyphae.api import Hyphae
from hyphae.errors import HyphaeError, UsageError
from hyphae.threads.history import log, restore
from hyphae.threads.sporulate import sporulate


def paste(clone, text):
    """Run the command that a message ends with."""
    return clone.run("sh", "-c", text.strip().rpartition(": ")[2])


def test_the_repos_own_path_is_taken_off_only_where_a_path_begins(work):
    save(work, task="t", relevant_files=f"src{work.path}/page.tsx, {work.path}/a.py\n- `{work.path}/b.py`")
    assert work.capsule("retry")["relevant_files"] == f"src{work.path}/page.tsx, a.py\n- `b.py`"


def test_every_front_end_names_what_a_save_dropped_and_the_way_back(work, serve):
    call = serve(work)
    assert (
        save(work, "-v2", task="t", decisions="Use SQLite\nFive tries", relevant_files="a.py, b.py")["replaced"] == {}
    )
    reply = call("hyphae_sporulate", thread_name="-v2", add_decisions="Park it", relevant_files='["b.py", "c.py"]')
    assert reply["replaced"] == {"relevant_files": "a.py"} and work.capsule("-v2")["relevant_files"] == "b.py\nc.py"
    reply = call("hyphae_sporulate", thread_name="-v2", decisions="Five tries, then stop")
    assert reply["replaced"] == {"decisions": "Use SQLite\nPark it"} and "add_decisions" in reply["hint"]
    work.run(*shlex.split(reply["undo"]))
    assert work.capsule("-v2")["decisions"] == "Use SQLite\nFive tries\nPark it"
    assert "  - Park it" in work.hyphae("save", "--decisions", "-", "--", "-v2", stdin="From\r\nstdin\n").stdout
    assert work.capsule("-v2")["decisions"] == "From\nstdin"
    assert "stdin is empty" in work.hyphae("save", "--decisions", "-", "--", "-v2", code=1).stderr


def test_the_api_takes_lists_and_refuses_before_it_writes(work):
    with work.inside():
        Hyphae().sporulate("retry", task="t", decisions=["a", "b"], context=None, next_steps=7)
        for wrong in ({"context": {"a": 1}}, {"context": b"bytes"}, {"ticket": object()}, {"clear": ["machine"]}):
            with pytest.raises(UsageError):
                Hyphae().sporulate("retry", decisions="Lost?", **wrong)
    assert [work.capsule("retry")[key] for key in ("decisions", "context", "next_steps")] == ["a\nb", "", "7"]


def test_what_models_send_for_nothing_and_for_lists_and_by_mistake(work, serve):
    call = serve(work)
    call("hyphae_sporulate", thread_name="retry", task="t", context="Kept", next_steps='["One", "Two"]')
    call("hyphae_sporulate", thread_name="retry", context="null", task="undefined", clear="null", cwd="null")
    assert [work.capsule("retry")[key] for key in ("task", "context", "next_steps")] == ["t", "Kept", "One\nTwo"]
    before = work.read(RETRY)
    for leak in ('</decisions><parameter name="next_steps">Test', "</decisions>\n<next_steps>Test</next_steps>"):
        reply = call("hyphae_sporulate", thread_name="retry", decisions=f"Use SQLite{leak}")
        assert reply["status"] == "error" and "next_steps as arguments of their own" in reply["message"]
    assert call("hyphae_senescence", thread_name="retry", summary="Done</summary>")["status"] == "error"
    assert work.read(RETRY) == before
    for note in ("Wrap it in <context>…</context>", 'Set <parameter name="task">x</parameter>', "[1, 2] is null"):
        call("hyphae_sporulate", thread_name="retry", context=note)
        assert work.capsule("retry")["context"] == note


def test_a_nameless_save_says_when_it_replaces_a_task_and_keeps_packages_apart(work):
    save(work, task="Fix the queue")
    paste(work, save_and_hear(work, "Write the docs")[0])
    assert work.capsule("retry")["task"] == "Fix the queue"
    for package in ("api", "web"):
        work.write(f"packages/{package}/.hyphae-project", "")
        assert not ask(work, sporulate, None, {"task": f"In {package}"}, cwd=f"packages/{package}")["replaced"]
    assert ask(work, sporulate, None, {"context": "More"}, cwd="packages/api")["thread"] == "project-packages-api-main"
    assert {row["folder"]: row["task"] for row in rows(work).values()} == {
        "~/project": "Fix the queue",
        "~/project/packages/api": "In api",
        "~/project/packages/web": "In web",
    }


def save_and_hear(clone, task):
    return ask(clone, sporulate, None, {"task": task})["notices"]


def test_a_thread_keeps_its_branch_while_that_exists(work):
    def branch_after(**fields):
        save(work, **fields)
        return work.capsule("retry")["branch"]

    save(work, task="Begun on main")
    work.git("switch", "-q", "-c", "feat")
    assert branch_after(context="A note", append=True) == "main"
    assert branch_after(next_steps="The work goes on here") == "feat"
    work.commit()
    work.git("switch", "-q", "--detach")
    assert branch_after(next_steps="Mid-rebase") == "feat"
    work.git("switch", "-q", "-c", "other", "main")
    assert branch_after(context="A note", append=True) == "feat"
    paste(work, ask(work, sporulate, "retry", {"next_steps": "From elsewhere"})["notices"][0])
    assert work.capsule("retry")["branch"] == "other"
    work.git("switch", "-q", "main")
    work.git("branch", "-D", "other")
    assert branch_after(context="A note", append=True) == "other"  # it was never pushed


def test_a_save_made_while_the_editor_is_open_is_merged(work):
    save(work, task="t", decisions="First\nTo go")
    script = 'git hyphae save retry --append --decisions Meanwhile --context Too\nsed "s/To go/Edited/" "$1" >"$1.x"'
    editor = work.machine.write("editor", f'#!/bin/sh\n{script}\nmv "$1.x" "$1"\n', executable=True)
    work.hyphae("save", "retry", "--edit", env={"GIT_EDITOR": str(editor)})
    capsule = work.capsule("retry")
    assert (sorted(capsule["decisions"].split("\n")), capsule["context"]) == (["Edited", "First", "Meanwhile"], "Too")


def test_the_save_that_will_stop_a_switch_says_so_once(work):
    work.git("switch", "-q", "-c", "feat")
    assert "notices" not in ask(work, sporulate, "retry", {"task": "t"})
    commit_store(work)
    (notice,) = ask(work, sporulate, "retry", {"context": "More"})["notices"]
    assert all(words in notice for words in ("switch to main", "commitOnSave", "--side"))
    work.git("switch", "main", code=1)
    assert "notices" not in ask(work, sporulate, "retry", {"context": "And more"})


def test_close_log_and_restore_take_a_prefix_and_log_shows_changes(work):
    save(work, "retry-queue", task="t", decisions="Old\nKept")
    save(work, "retry-queue", decisions="Kept\nNew")
    save(work, "report", task="t")
    with pytest.raises(HyphaeError, match="fits several threads"):
        close(work, "re")
    assert "decisions:\n- Old\n+ New\n" in work.hyphae("log", "-p", "ret").stdout
    assert ask(work, restore, "ret", 2)["thread"] == close(work, "ret")["thread"] == "retry-queue"
    work.git("clean", "-fdq")
    assert ask(work, restore, "rep")["thread"] == "report" and len(ask(work, log, "ret")["versions"]) == 4


def test_log_names_a_huge_version_and_reads_a_long_history(work):
    texts = [f"task: Version {number}\n" for number in range(250)] + ["task: " + "x" * 3_000_000 + "\n"]
    commit = "commit refs/heads/old\ncommitter Dev <dev@example.com> 1700000000 +0000\ndata 1\nx\nM 644 inline"
    work.git("fast-import", "--quiet", stdin="".join(f"{commit} {RETRY}\ndata {len(text)}\n{text}\n" for text in texts))
    done = work.hyphae("log", "retry", env={"HYPHAE_TRACE": "1"})
    assert "over the limit of 1 MiB" in done.stderr and "pygit2 read 250 blob" in done.stderr
    assert len(done.stdout.splitlines()) == 251


@pytest.mark.slow
def test_merged_next_steps_say_whose_is_whose_until_one_plan_is_left(shared, work, personal):
    save(work, next_steps="Ship it")
    publish(work)
    save(personal, next_steps="Revert it")
    commit_store(personal)
    personal.git("pull", "-q")
    save(personal, next_steps="Ask first", append=True)
    reply = resume(personal)
    assert "merged from two machines" in reply["brief"]
    assert reply["drift"]["merged_steps"] == "Revert it [personal]\nShip it [work]\nAsk first"
    save(personal, next_steps="Ship it")
    assert "merged" not in resume(personal)["brief"] and "next_steps_by" not in personal.capsule("retry")


def test_hints_answer_in_the_word_that_was_typed(work):
    assert "git hyphae save NAME" in work.hyphae("list").stdout
    save(work, task="t")
    close(work)
    assert "git hyphae save --reopen retry" in work.hyphae("resume", "retry", "--no-fetch").stdout
    assert "git hyphae sporulate --reopen retry" in resume(work)["brief"]


def test_files_may_be_listed_as_python_prints_a_list(work):
    save(work, task="t", relevant_files="['a.py', 'b c.py']")
    assert work.capsule("retry")["relevant_files"] == "a.py\nb c.py"
