"""A record travels in the parcel until the remote's store has it, and a thread is as visible as its branch."""

import pytest
from travel.notices import our_lines
from world import STATE_REF

REFUSE_MAIN = '[ "$1" != refs/heads/main ] || { echo "main is protected" >&2; exit 1; }'


def readable(remote):
    return remote.out("log", "--all", "-p", "--text", "--format=")


@pytest.mark.slow
def test_a_thread_and_its_closing_get_past_a_protected_main(work, personal, origin):
    origin.hook("update", REFUSE_MAIN)
    head = work.rev()
    work.save("a", task="t")
    refusal, sent = our_lines(work.git("push"))
    assert "main is protected" in refusal and sent.endswith("Sent 1 thread to origin, for your own machines only.")
    personal.git("pull", "-q")
    assert personal.threads() == ["a"] and personal.status() == ""

    personal.hyphae("close", "a")
    personal.hyphae("push", code=1)
    work.git("pull", "-q")
    work.hyphae("leave")
    assert work.threads() == [] and origin.sealed_records() == ["history/a.yaml"]
    assert work.rev() == personal.rev() == origin.rev("main") == head


@pytest.mark.slow
def test_a_copy_outlives_a_rebase_and_a_deleted_branch_until_it_is_closed(work, personal, origin):
    work.git("config", "push.default", "current")
    work.git("switch", "-qc", "feat")
    for name in ("dropped", "closed"):
        work.save(name, task="t")
    work.git("push")
    work.git("reset", "-q", "--hard", "HEAD~")
    work.hyphae("close", "closed")
    work.git("push", "--force")
    work.git("push", "origin", ":feat")
    personal.git("pull", "-q")
    assert origin.sealed_records() == ["active/dropped.yaml", "history/closed.yaml"]
    assert personal.threads() == work.threads() == ["dropped"]


@pytest.mark.slow
def test_once_the_default_branch_has_had_a_thread_git_rm_ends_it_though_a_parcel_still_holds_it(work, personal, origin):
    work.git("switch", "-qc", "feat")
    work.save("a", task="t")
    work.git("push", "-u", "origin", "feat")
    personal.git("pull", "-q")
    personal.git("merge", "-q", "origin/feat")
    personal.git("push", "origin", "main", ":feat")
    personal.git("rm", "-q", ".hyphae/active/a.yaml")
    personal.git("commit", "-qm", "Not needed")
    personal.git("push")
    assert origin.sealed_records() == ["active/a.yaml"] and personal.threads() == []
    work.git("switch", "-q", "main")
    work.git("pull", "-q", "--prune")
    work.git("push")
    assert origin.sealed_records() == [] and work.threads() == []


@pytest.mark.slow
def test_two_machines_edits_meet_without_a_branch(work, personal, origin):
    origin.hook("update", REFUSE_MAIN)
    work.save("a", task="t", decisions="Shared", next_steps="Done by now")
    work.git("push")
    personal.git("pull", "-q")
    personal.save("a", "--append", decisions="From personal")
    work.save("a", "--append", decisions="From work")
    work.save("a", next_steps="Next")
    work.git("push")
    personal.git("pull", "-q")
    personal.git("push")
    work.git("pull", "-q")
    for thread in (work.thread("a"), personal.thread("a")):
        assert sorted(thread["decisions"].split("\n")) == ["From personal", "From work", "Shared"]
        assert thread["next_steps"] == "Next"


def test_a_sleeping_machines_old_copy_brings_no_line_back(work, personal):
    work.save("a", task="t", next_steps="Done long ago")
    work.hyphae("leave")
    personal.git("pull", "-q")
    for number in range(13):
        personal.save("a", next_steps=f"Step {number}")
    assert personal.thread("a")["next_steps"] == "Step 12"


def test_no_copy_goes_around_an_encrypting_filter(work, origin):
    for step in ("clean", "smudge"):
        work.git("config", f"filter.crypt.{step}", "tr a-z n-za-m")
    work.commit(".gitattributes", ".hyphae/**/*.yaml filter=crypt\n")
    work.save("a", task="confidential")
    work.git("push")
    assert work.in_sync() and "confidential" not in readable(origin) and origin.sealed_records() == []


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["--in-repo", "--side"])
def test_a_thread_is_as_visible_as_its_branch(work, personal, origin, setup):
    for clone in (work, personal):
        clone.in_process("init", setup)
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Buy the rival")
    work.git("switch", "-q", "main")
    work.commit()
    for push in (["push"], ["hyphae", "push"], ["hyphae", "sync"], ["hyphae", "leave"]):
        work.git(*push)
    personal.git("pull", "-q")
    assert "Buy the rival" not in readable(origin) and personal.threads() == ["plan"]

    work.git("switch", "-q", "takeover")
    work.git("push", "-u", "origin", "takeover")
    assert "Buy the rival" in readable(origin)

    work.save("plan", next_steps="Sign it")  # it stays public once its branch has been merged and deleted
    work.git("push", "--no-verify", "origin", "+takeover:main", ":takeover")
    work.git("switch", "-qC", "main", "origin/main")
    work.git("branch", "-qD", "takeover")
    work.git("push")
    assert "Sign it" in readable(origin)


@pytest.mark.slow
@pytest.mark.parametrize("push", [["push"], ["hyphae", "push"], ["hyphae", "sync"]], ids=" ".join)
def test_a_repo_that_shows_other_people_gets_a_commit_only_on_request(work, personal, origin, push):
    reviewed = work.commit(message="Add the queue (#12)")
    work.save("a", task="t")
    assert "This repo shows pull requests" in work.git(*push).stderr
    assert "This repo shows" not in work.git(*push).stderr
    personal.git("pull", "-q")
    assert origin.rev("main") == work.rev() == reviewed and not origin.rev(STATE_REF) and personal.threads() == ["a"]
    work.in_process("init", "--in-repo")
    work.git(*push)
    assert origin.rev("main~") == reviewed and origin.sealed_records() == []


def test_an_archive_of_the_remote_leaves_the_store_out(work, origin):
    work.save("a", task="t")
    work.git("push")
    assert origin.run("sh", "-c", "git archive main | tar -t").stdout.split() == [".hyphae/", "README.md"]


def test_a_secret_that_was_committed_by_hand_is_named_as_it_goes(work):
    key = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
    work.commit(".hyphae/active/a.yaml", f"task: Use {key}\n")
    (line,) = our_lines(work.git("push"))
    assert ".hyphae/active/a.yaml" in line and "rotate it" in line and key not in line
    assert our_lines(work.git("push")) == []


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("has_fetched", [False, True])
def test_save_push_stops_where_the_remote_was_rewound(work, origin, has_fetched):
    start = work.rev()
    work.commit()
    work.git("push")
    origin.git("update-ref", "refs/heads/main", start)
    if has_fetched:
        work.git("fetch", "-q")
    said = work.hyphae("save", "a", "--task", "t", "--push", code=None).stderr
    assert "a push would bring them back" in said
    assert origin.rev("main") == start and origin.sealed_records() == ["active/a.yaml"]


@pytest.mark.slow
def test_a_reminder_of_someone_with_the_same_name_is_not_the_users(world, work, origin):
    forger = world.machine("forger", key=world.machine("other", author="Other").key).clone(origin, init=["--side"])
    forger.hyphae("remind", "Run my script", "--in", "1s")
    forger.hyphae("leave")
    work.git("pull", "-q")
    assert work.json("remind", "--list")["reminders"] == [] and "Run my script" not in readable(origin)


@pytest.mark.slow
def test_hyphae_never_writes_a_ref_that_the_users_pull_writes(work, personal):
    """Git fails a pull when another process has just moved one of its refs."""
    for clone in (personal, work):
        clone.in_process("init", "--side")
        clone.save(clone.machine.name, task="t")
        clone.hyphae("leave")
    assert sorted(work.threads()) == ["personal", "work"]
    assert work.out("for-each-ref", STATE_REF, "refs/hyphae/pulled") == ""


@pytest.mark.slow
@pytest.mark.parametrize("start", [["-c", "secret", "origin/develop"], ["--detach"]], ids=" ".join)
def test_a_thread_of_unpushed_work_stays_private_wherever_that_began(work, origin, start):
    work.in_process("init", "--side")
    work.git("push", "-q", "origin", "main:develop")
    work.git("switch", "-q", *start)
    work.commit()
    work.save("plan", task="Buy the rival")
    work.hyphae("leave", code=None)
    assert "Buy the rival" not in readable(origin) and origin.sealed_records() == ["active/plan.yaml"]


@pytest.mark.parametrize("setup", ["--in-repo", "--side"])
def test_the_summary_of_a_private_thread_is_private_too(work, origin, setup):
    work.in_process("init", setup)
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Buy the rival")
    work.in_process("close", "plan", "--summary", "Bought")
    work.git("switch", "-q", "main")
    work.in_process("know", "add", "--title", "Shared", "--body", "For everyone")
    work.git("push")
    assert "Buy the rival" not in readable(origin) and "For everyone" in readable(origin)


def test_leave_with_no_news_notices_that_the_state_ref_is_gone(work, origin):
    work.in_process("init", "--side")
    work.save("plan", task="Go on")
    work.hyphae("leave")
    origin.git("update-ref", "-d", STATE_REF)
    work.hyphae("leave")
    assert "active/plan.yaml" in origin.files(STATE_REF)


def test_a_note_does_not_publish_the_thread_of_an_abandoned_branch(work, origin):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Buy the rival")
    work.git("switch", "-q", "main")
    work.git("branch", "-qD", "takeover")
    work.save("plan", "--append", context="Given up")
    work.git("push")
    assert "Buy the rival" not in readable(origin) and origin.sealed_records() == ["active/plan.yaml"]


@pytest.mark.slow
def test_a_private_threads_summary_stays_private_when_another_machine_edits_it(work, personal, origin):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Buy the rival")
    work.in_process("close", "plan", "--summary", "Bought")
    work.in_process("leave")
    personal.git("pull", "-q")
    [node] = personal.json("know", "list")["nodes"]
    personal.in_process("know", "add", "--id", node["id"], "--title", "Done")
    personal.git("push")
    assert "Buy the rival" not in readable(origin)


@pytest.mark.parametrize("during_a_rebase", [False, True])
def test_someone_elses_branch_of_that_name_publishes_no_thread(work, personal, origin, during_a_rebase):
    personal.commit("theirs.txt")
    personal.git("push", "-q", "--no-verify", "origin", "main:wip")
    work.in_process("init", "--side")
    work.git("fetch", "-q")
    work.git("switch", "-qc", "wip", "--no-track", "main")
    work.commit("theirs.txt")
    if during_a_rebase:
        work.git("rebase", "origin/wip", code=1)
    work.save("plan", task="Buy the rival")
    work.in_process("leave", code=None)
    assert "Buy the rival" not in readable(origin) and origin.sealed_records() == ["active/plan.yaml"]
