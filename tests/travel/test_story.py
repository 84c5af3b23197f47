"""A thread rides a plain push, is announced by a plain pull, and germinates."""

import pytest
import yaml
from world import HEADLINE, STATE_REF, git_version


def hand_over(sender, receiver, name="retry-queue", **fields):
    sender.save(name, **(fields or {"task": "Make delivery survive a restart"}))
    pushed = sender.git("push")
    assert sender.in_sync()
    return pushed, receiver.git("pull")


def test_there_and_back(work, personal, origin):
    pushed, pulled = hand_over(work, personal, task="Make delivery survive a restart", next_steps="Test a crash")
    assert pushed.stdout == ""
    assert [line for line in pushed.stderr.splitlines() if "hyphae" in line] == [
        f"🌿 [hyphae] Sent 1 thread to origin; HEAD moved to {work.rev()[:7]}, hyphae's commit on top of main."
    ]
    assert origin.rev("main") == work.rev()
    assert "fruit.yaml" in origin.notes()["work"] and not origin.rev(STATE_REF)
    assert pulled.stderr.endswith(
        f"{HEADLINE.format(1)}\n   retry-queue (work, just now): Make delivery survive a restart\n"
        "   Run: git hyphae germinate retry-queue\n"
    )
    assert "hyphae]" not in pulled.stdout

    brief = personal.hyphae("germinate", "retry-queue").stdout
    assert "Make delivery survive a restart" in brief and "Test a crash" in brief
    tag = yaml.safe_load(personal.read(".hyphae/.last-germination.yaml"))
    assert list(tag) == ["germinated", "cross_machine", "thread", "timestamp", "session_id"]
    assert (tag["germinated"], tag["cross_machine"], tag["thread"]) == (True, True, "retry-queue")
    assert personal.status() == ""

    _, pulled = hand_over(personal, work, decisions="Keep the queue in SQLite")
    assert HEADLINE.format(1) in pulled.stderr
    thread = work.thread("retry-queue")
    assert (thread["decisions"], thread["next_steps"]) == ("Keep the queue in SQLite", "Test a crash")
    assert work.json("metrics")["transitions"]["work_to_personal"] == 1


def test_the_commit_holds_only_capsules_and_sits_on_the_pushed_one(work, origin):
    own = work.commit()
    work.save("a", task="t")
    work.write(".hyphae/active/a.yaml~", "an editor's backup")
    work.git("push")
    assert origin.rev("main^") == own
    assert origin.out("diff", "--name-only", "main^", "main") == ".hyphae/.gitattributes\n.hyphae/active/a.yaml"
    assert origin.out("log", "-1", "--format=%s", "main") == "chore(hyphae): save 1 thread"


def test_capsules_that_the_user_commits_need_no_commit_of_ours(work, personal, origin):
    work.save("a", task="t")
    work.git("add", "-A")
    work.git("commit", "-qm", "Work and notes")
    own = work.rev()
    assert "HEAD moved" not in work.git("push").stderr
    assert origin.rev("main") == work.rev() == own
    assert HEADLINE.format(1) in personal.git("pull").stderr


def test_nothing_new_sends_nothing_and_says_nothing(work, origin):
    work.save("a", task="t")
    work.git("push")
    work.hyphae("germinate", "a")  # an event alone is no reason for a push
    state = origin.own_refs()
    assert work.git("push").stderr == "Everything up-to-date\n"
    work.commit()
    assert "hyphae" not in work.git("push").stderr
    assert origin.own_refs() == state and work.in_sync()


def test_a_changed_fruit_moves_no_branch_and_is_announced(work, personal, origin):
    own = work.commit()
    work.write("draft.txt", "unsaved")
    assert "hyphae" not in work.git("push").stderr
    assert origin.rev("main") == work.rev() == own
    announced = personal.git("pull").stderr
    assert "Work was left behind on work (just now)" in announced
    assert "project: 1 file left uncommitted on work" in announced


def test_from_a_subfolder_a_new_branch_and_a_linked_work_tree(work, origin):
    work.commit("src/app.py")
    work.hyphae("sporulate", "a", "--task", "t", cwd="src")
    work.git("push", cwd="src")
    assert ".hyphae/active/a.yaml" in origin.files("main") and work.in_sync()

    linked = work.work_tree("feat/x")
    linked.save("b", task="t")
    assert linked.git("push", "-u", "origin", "feat/x").stdout.count("\n") == 1
    assert ".hyphae/active/b.yaml" in origin.files("feat/x") and linked.in_sync()
    assert ".hyphae/active/b.yaml" not in origin.files("main") and work.in_sync()


@pytest.mark.parametrize(
    "arguments",
    [
        ["origin", "HEAD"],
        ["origin", "main:main"],
        ["--all"],
        ["origin", "main", "v1"],
        ["--force-with-lease"],
        ["--atomic", "origin", "main", "other"],
        ["-q", "--recurse-submodules", "check", "origin"],
    ],
    ids=" ".join,
)
@pytest.mark.parametrize("up_to_date", [True, False])
def test_every_way_to_push_the_branch(work, origin, arguments, up_to_date):
    work.git("tag", "v1")
    work.git("branch", "other")
    work.commit()
    if up_to_date:
        work.git("push", "--no-verify")
    work.save("a", task="t")
    work.git("push", *arguments)
    assert ".hyphae/active/a.yaml" in origin.files("main") and work.in_sync()
    assert origin.rev("other") in ("", work.rev("other"))


def test_an_alias_and_another_name_on_the_remote(work, origin):
    work.git("config", "alias.up", "push origin HEAD:review")
    before = origin.rev("main")
    for name in ("a", "b"):  # the second time, the branch is up to date
        work.save(name, task="t")
        work.git("up")
        assert f".hyphae/active/{name}.yaml" in origin.files("review")
    assert origin.rev("main") == before


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_repos_that_libgit2_cannot_open(world, option):
    if "reftable" in option and git_version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    origin = world.remote("project", option)
    cloning = [option] if "reftable" in option else []
    work, personal = (world.machine(name).clone(origin, None, *cloning) for name in ("work", "personal"))
    assert HEADLINE.format(1) in hand_over(work, personal)[1].stderr
    assert personal.json("germinate", "retry-queue")["cross_machine"]


def test_the_first_push_of_a_new_repo(world):
    origin, clone = world.remote(empty=True), world.machine("work").new_repo("fresh")
    assert "no commit yet" in clone.hyphae("init").stderr
    assert "no commit yet" in clone.hyphae("sporulate", "a", "--task", "t").stderr
    clone.git("remote", "add", "origin", origin.url)
    clone.commit()
    clone.git("push", "-u", "origin", "main")
    assert ".hyphae/active/a.yaml" in origin.files("main") and clone.in_sync()
    assert clone.json("doctor")["status"] == "ok"


def test_git_hyphae_push_moves_the_branch_once(work, origin):
    origin.hook("post-receive", "grep refs/heads >> received")
    work.commit()
    work.save("a", task="t")
    work.hyphae("push", "origin", "main")
    assert origin.read("received").count("\n") == 1
    assert ".hyphae/active/a.yaml" in origin.files("main") and work.in_sync()


def test_git_hyphae_push_has_gits_status_and_a_dry_run_changes_nothing(work, origin):
    work.save("a", task="t")
    head = work.rev()
    work.hyphae("push", "--dry-run")
    assert work.rev() == head and not origin.sealed_records()
    assert work.hyphae("push", "--no-such-flag", code=None).returncode == 129
    assert work.json("push", "nowhere", code=128)["status"] == "error"


def test_the_push_flag(work, origin):
    assert work.json("sporulate", "a", "--task", "t", "--push")["pushed"]
    assert ".hyphae/active/a.yaml" in origin.files("main")
    work.hyphae("fruit", "--priorities", "Ship it", "--push")
    assert "Ship it" in origin.notes()["work"]["fruit.yaml"]


def test_the_line_lists_all_that_went(work):
    work.save("a", task="t")
    work.hyphae("project", "register")
    work.hyphae("know", "add", "--title", "Learned")
    assert "Sent 1 thread and 1 knowledge node to origin;" in work.git("push").stderr
