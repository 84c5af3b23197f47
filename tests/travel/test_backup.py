"""In the default set-up the state ref backs up the branch."""

from travel.notices import follow_advice, our_lines
from world import STATE_REF

REFUSE_MAIN = '[ "$1" != refs/heads/main ] || { echo "main is protected" >&2; exit 1; }'


def copies(remote):
    return [name for name in remote.files(STATE_REF) if name.startswith(("active/", "history/", "knowledge/"))]


def test_a_thread_and_its_closing_get_past_a_protected_main(work, personal, origin):
    origin.hook("update", REFUSE_MAIN)
    head = work.rev()
    work.save("a", task="t")
    refusal, sent = our_lines(work.git("push"))
    assert "main is protected" in refusal and sent.endswith("to origin, on the state ref.")
    personal.git("pull", "-q")
    assert personal.threads() == ["a"] and personal.status() == ""

    personal.hyphae("close", "a")
    personal.hyphae("push", code=1)
    work.git("pull", "-q")
    assert work.threads() == [] and copies(origin) == ["history/a.yaml"]
    assert work.rev() == personal.rev() == origin.rev("main") == head


def test_a_copy_outlives_a_rebase_and_a_deleted_branch_but_not_a_deletion(work, personal, origin):
    work.git("config", "push.default", "current")
    work.git("switch", "-qc", "feat")
    work.save("dropped", task="t")
    work.git("push")
    work.git("reset", "-q", "--hard", "HEAD~")
    work.git("push", "--force")
    for name in ("removed", "unlinked"):
        work.save(name, task="t")
    work.git("push")
    assert len(copies(origin)) == 3
    work.git("branch", "old")

    work.git("rm", "-q", ".hyphae/active/removed.yaml")
    work.git("commit", "-qm", "Not needed")
    (work.path / ".hyphae/active/unlinked.yaml").unlink()
    work.git("push")
    work.git("switch", "-q", "old")
    work.git("push")  # this branch still has both files
    work.git("push", "origin", ":feat", ":old")
    personal.git("pull", "-q")
    assert copies(origin) == ["active/dropped.yaml"] and personal.threads() == ["dropped"]


def test_idle_pushes_move_only_the_default_branch(work, origin):
    work.git("config", "hyphae.idlePush", "state")
    work.save("a", task="On main")
    assert "HEAD moved" in work.git("push").stderr
    work.git("switch", "-qc", "feat")
    approved = work.commit()
    work.git("push", "-u", "origin", "feat")
    work.save("a", task="In review")
    work.hyphae("know", "add", "--kind", "fact", "--title", "A fact")
    (line,) = our_lines(work.git("push"))
    assert "1 thread, 1 knowledge node" in line and our_lines(work.git("push")) == []
    assert work.save("a", "--push", task="Still in review")["pushed"]
    assert work.rev() == origin.rev("feat") == approved and len(copies(origin)) == 2
    assert "Still in review" in origin.out("show", f"{STATE_REF}:active/a.yaml")
    work.commit()
    work.git("push")
    assert work.in_sync()


def test_two_machines_edits_meet_on_the_ref(work, personal, origin):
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
        assert sorted(thread["decisions"].split("\n")[:3]) == ["From personal", "From work", "Shared"]
        assert thread["next_steps"] == "Next"


def test_no_copy_goes_around_an_encrypting_filter(work, origin):
    for step in ("clean", "smudge"):
        work.git("config", f"filter.crypt.{step}", "tr a-z n-za-m")
    work.commit(".gitattributes", ".hyphae/** filter=crypt\n")
    work.save("a", task="confidential")
    work.git("push")
    assert work.in_sync() and "confidential" not in origin.out("log", "--all", "-p")


def test_the_advice_for_an_odd_branch_works_once(work, origin):
    work.git("update-ref", "refs/heads/--discard-changes", "HEAD")
    work.git("symbolic-ref", "HEAD", "refs/heads/--discard-changes")
    work.save("a", task="t")
    follow_advice(work, our_lines(work.git("push", "origin", "main"))[0])
    assert ".hyphae/active/a.yaml" in origin.files("refs/heads/--discard-changes")
