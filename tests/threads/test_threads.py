"""The thread commands, as a person or a script uses them."""

import json

import pytest
import yaml

KEYS = "thread_name task decisions open_questions next_steps relevant_files context timestamp machine session_id"


def test_a_capsule_has_the_contracts_keys_in_order(work):
    reply = work.save("retry-queue", task="Survive a restart", decisions="One\nTwo", context="Grünkohl")
    assert {"status": "sporulated", "thread": "retry-queue", "machine": "work", "redacted": []}.items() <= reply.items()
    text = (work.path / reply["path"]).read_text()
    assert list(yaml.safe_load(text))[:13] == [*KEYS.split(), "branch", "commit", "author"]
    assert "decisions: |" in text and "context: Grünkohl\n" in text and "format_version: " in text
    assert work.capsule("retry-queue")["commit"] == work.rev() == work.rev("origin/main")


def test_only_given_fields_change(work):
    first = work.save("a", task="t", decisions="One", next_steps="Next", context="Old")
    work.save("a", "--append", decisions="Two")
    last = work.save("A", context="")
    capsule = work.capsule("a")
    assert [capsule[key] for key in ("task", "decisions", "next_steps", "context")] == ["t", "One\nTwo", "Next", ""]
    assert last["timestamp"] > first["timestamp"] == capsule["created_at"] and work.threads() == ["a"]


def test_a_new_thread_needs_a_task_and_a_typo_gets_a_suggestion(work):
    work.save("retry-queue", task="t")
    for command in (
        ["sporulate", "retry-qeue", "--context", "x"],
        ["germinate", "retry-qeue"],
        ["close", "retyr"],
    ):
        assert "Did you mean 'retry-queue'?" in work.hyphae(*command, code=1).stderr
    missing = work.json("germinate", "nothing", code=1)
    assert (missing["status"], missing["thread"]) == ("not_found", "nothing")
    assert work.json("germinate", "ret")["thread"]["thread_name"] == "retry-queue"


def test_without_a_name_it_is_this_branchs_thread(work):
    work.git("switch", "-qc", "feat/x")
    assert work.json("sporulate", "--task", "t")["thread"] == "project-feat-x"
    assert work.json("sporulate", "--context", "more")["thread"] == "project-feat-x"
    assert work.json("that's shipped")["status"] == "completed"


@pytest.mark.parametrize(
    "text",
    [
        '{"thread_name": "a", "task": "t", "next_steps": ["x"]}',
        "name: a\ntask: t\nNext steps: x",
        "---\nthread_name: a\n---\n## Task\nt\n\n## Next steps\nx\n",
    ],
)
def test_fields_from_stdin(work, text):
    work.hyphae("sporulate", "--stdin", "--context", "flag", stdin=text)
    assert [work.capsule("a")[key] for key in ("task", "next_steps", "context")] == ["t", "x", "flag"]


def test_fields_from_the_editor(work):
    work.save("a", task="Old", context="Kept")
    editor = work.machine.write(
        "my editor", '#!/bin/sh\nsed s/Old/New/ "$1" > "$1.x" && mv "$1.x" "$1"\n', executable=True
    )
    work.hyphae("sporulate", "a", "--edit", env={"GIT_EDITOR": f"'{editor}'"})
    assert (work.capsule("a")["task"], work.capsule("a")["context"]) == ("New", "Kept")


def test_a_draft_that_cannot_be_saved_is_kept(work):
    failed = work.hyphae("sporulate", "new", "--edit", env={"GIT_EDITOR": "echo 'context: Hard-won words' >"}, code=1)
    assert "needs a task" in failed.stderr
    assert "Hard-won words" in work.machine.read(failed.stderr.rstrip().rpartition("< ~/")[2])


def test_closing_reading_reopening_and_starting_afresh(work):
    work.save("a", task="First life", decisions="Kept")
    closed = work.json("senescence", "a", "--summary", "Shipped")
    assert (closed["status"], closed["summary"]) == ("completed", "Shipped") and closed["moved_to"].endswith(
        "history/a.yaml"
    )
    assert (work.json("primordia")["status"], work.threads("--closed")) == ("empty", ["a"])
    brief = work.hyphae("germinate", "a").stdout
    assert "This thread is closed" in brief and "Shipped" in brief
    assert "--reopen" in work.hyphae("sporulate", "a", "--context", "x", code=1).stderr

    work.save("a", "--reopen")
    assert work.thread("a")["decisions"] == "Kept"
    assert "a--closed-" in work.json("senescence", "a")["moved_to"]
    work.save("a", task="Second life")
    assert work.thread("a")["decisions"] == ""


def test_germinate_with_no_name_and_with_several(work, personal):
    assert work.json("germinate")["status"] == "empty"
    for name in "abc":
        work.save(name, task=name)
    assert work.json("germinate")["thread"]["thread_name"] == "c"
    work.hyphae("fruit", "--priorities", "b first", "--push")
    everything, menu = personal.json("germinate", "--all"), personal.json("germinate")
    assert [capsule["thread_name"] for capsule in (everything["thread"], *everything["also"])] == ["c", "b", "a"]
    assert (menu["status"], menu["origin"], menu["priorities"]) == ("fruit_available", "work", "b first")
    assert work.json("germinate", "a", "c")["also"][0]["thread_name"] == "c"


@pytest.mark.slow
def test_pending_until_germinated_and_again_after_a_new_version(work, personal):
    for version in ("one", "two"):
        work.save("a", task=version)
        work.git("push")
        personal.git("pull")
        assert (
            personal.json("primordia")["threads"][0]["pending"] and not work.json("primordia")["threads"][0]["pending"]
        )
        personal.hyphae("germinate", "a")
        assert not personal.json("primordia")["threads"][0]["pending"]


@pytest.mark.slow
def test_metrics_count_hand_overs_between_machines_of_any_name(world, origin):
    desk, laptop = (world.machine(name).clone(origin) for name in ("desk", "Zoë's laptop"))
    for sender, receiver in ((desk, laptop), (laptop, desk), (desk, laptop)):
        sender.save("a", task=sender.machine.name)
        sender.git("push")
        receiver.git("pull")
        for _ in range(2):
            receiver.hyphae("germinate", "a")
    assert laptop.json("metrics")["transitions"] == {
        "total_cross_machine": 3,
        "desk_to_Zoë's laptop": 2,
        "Zoë's laptop_to_desk": 1,
    }


def test_a_lifespan_runs_from_when_the_thread_began(work):
    began = "task: t\ncreated_at: 2026-01-01 00:00\ntimestamp: 2026-01-02 00:00\ncompleted_at: 2026-01-02 06:00\n"
    work.write(".hyphae/history/a.yaml", began)
    assert work.json("metrics")["threads"]["avg_lifespan_hours"] == 30


@pytest.mark.slow
def test_aliases_and_phrases(work):
    work.write(".hyphae/active/a.yaml", "task: t\nbranch: main\n")
    for words, status in (
        (["save where I am", "a", "--task", "t"], "sporulated"),
        (["save", "where", "I", "am", "--context", "x"], "sporulated"),
        (["Package this."], "sporulated"),
        (["pick up where I left off"], "empty"),
        (["resume", "a"], "germinated"),
        (["I’m done for the day"], "left"),
        (["snapshot"], "fruited"),
        (["what's", "active?"], "active"),
        (["list"], "active"),
        (["close a"], "completed"),
        (["save", "a", "--reopen"], "sporulated"),
        (["close", "a"], "completed"),
        (["what can hyphae do?"], "help"),
    ):
        assert json.loads(work.run("hyphae", *words, "--json").stdout)["status"] == status, words
        assert not (work.path / ".hyphae/active/where.yaml").exists()
