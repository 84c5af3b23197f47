import pytest
from support.threads import RETRY, close, commit_store, publish, resume, rows, save, store_files
from world import HEADLINE, git_version

KINDS = {
    "plain": ([], []),
    "sparse": ([], []),
    "sparse-index": ([], []),
    "shallow": ([], ["--depth=1", "--no-single-branch"]),
    "partial": ([], ["--filter=blob:none"]),
    "sha256": (["--object-format=sha256"], []),
    "reftable": ([], ["--ref-format=reftable"]),
}
NEEDS_GIT = {"sparse-index": (2, 34), "reftable": (2, 45)}


def on_branch(clone, branch, name="retry", **fields):
    clone.git("switch", "-q", "-c", branch)
    save(clone, name, **fields)
    publish(clone)


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize(
    "kind", [kind if kind == "sparse" else pytest.param(kind, marks=pytest.mark.slow) for kind in KINDS]
)
def test_a_thread_on_another_branch_in_every_kind_of_clone(world, kind):
    if git_version() < NEEDS_GIT.get(kind, ()):
        pytest.skip(f"this git has no {kind}")
    remote_options, clone_options = KINDS[kind]
    remote = world.remote("project", *remote_options)
    remote.git("config", "uploadpack.allowFilter", "true")
    work = world.machine("work").clone(remote)
    save(work, "old", task="On main", decisions="Committed")
    save(work, "done", task="To be closed")
    publish(work)
    here = world.machine("personal").clone(f"file://{remote.url}", None, *clone_options)
    if kind.startswith("sparse"):
        here.git("sparse-checkout", "init", "--cone", *["--sparse-index"] * (kind == "sparse-index"))
        assert not (here.path / ".hyphae/active").exists()
    work.git("switch", "-q", "-c", "feat/x")
    save(work, task="Survive a restart", decisions="Use SQLite")
    work.git("push", "-u", "origin", "feat/x")

    reply = here.json("germinate", "retry")
    assert (reply["thread"]["decisions"], reply["drift"]["switch_to"]) == ("Use SQLite", "feat/x")
    assert "git switch feat/x" in reply["brief"]
    rows = {row["thread_name"]: row.get("found_on") for row in here.json("primordia")["threads"]}
    assert rows == {"retry": "feat/x", "old": None, "done": None}
    assert here.status() == "" and here.out("branch", "--show-current") == "main"

    save(here, decisions="From personal", append=True)
    save(here, "old", decisions="Added", append=True)
    close(here, "done")
    assert sorted(here.threads()) == ["old", "retry"]
    here.git("push")
    assert here.in_sync()
    assert sorted(remote.files("main")) == [
        ".hyphae/.gitattributes",
        *(f".hyphae/active/{name}" for name in (".gitkeep", "old.yaml", "retry.yaml")),
        *(".hyphae/history/done.yaml", "README.md"),
    ]
    assert len(here.json("log", "retry")["versions"]) == 2
    save(work, decisions="From work", append=True)
    publish(work)
    here.git("pull", "origin", "feat/x")
    assert here.thread("retry")["decisions"] == "Use SQLite\nFrom work\nFrom personal"
    assert here.thread("old")["decisions"] == "Committed\nAdded"


def test_it_is_in_the_menu_and_the_next_announcement(work, personal):
    work.git("switch", "-q", "-c", "feat/x")
    save(work, task="Survive a restart")
    work.git("push", "-u", "origin", "feat/x")
    personal.git("fetch")
    assert HEADLINE.format(1) in personal.git("switch", "-c", "other").stderr
    [row] = personal.json("germinate")["threads"]
    assert (row["thread_name"], row["found_on"], row["pending"]) == ("retry", "feat/x", True)


def test_germinate_fetches_once_a_minute_and_not_when_told(work, personal):
    on_branch(work, "feat/x", task="First")
    personal.hyphae("germinate", "retry", "--no-fetch", code=1)
    assert personal.json("germinate")["thread"]["task"] == "First"
    on_branch(work, "feat/y", "export", task="Second")
    missed = personal.json("germinate", "export", code=1)
    assert missed["status"] == "not_found" and "s ago" in missed["notices"][0] and "--fetch" in missed["notices"][0]
    work.git("switch", "-q", "feat/x")
    save(work, task="Changed")
    publish(work)
    assert personal.json("germinate", "retry", "--fetch")["thread"]["task"] == "Changed"


def test_a_stale_branch_never_revives_a_closed_thread(shared, work, personal):
    on_branch(work, "feat/x", context="Earlier")
    close(personal)
    publish(personal)
    for clone in (work, personal):
        clone.git("fetch")
        assert clone.threads() == [] and clone.json("germinate", "retry")["closed"]
    assert (work.path / RETRY).exists()


def test_a_later_edit_on_a_branch_opens_it_again(shared, work, personal):
    close(personal)
    commit_store(personal)
    on_branch(work, "feat/x", context="Later")
    personal.git("fetch")
    assert personal.threads() == ["retry"] and personal.thread("retry")["context"] == "Later"


def test_germinate_names_a_branch_with_words_that_the_newest_lacks(shared, work, personal):
    on_branch(work, "feat/x", context="Only on the branch")
    personal.git("fetch")
    save(personal, decisions="Only on main", append=True)
    reply = personal.json("germinate", "retry")
    assert reply["thread"]["context"] == "" and reply["drift"]["other_versions"] == ["feat/x"]
    commit_store(personal)
    personal.git("merge", "origin/feat/x")
    reply = personal.json("germinate", "retry")
    assert reply["thread"]["context"] == "Only on the branch" and reply["thread"]["decisions"].endswith("Only on main")
    assert reply["drift"]["other_versions"] == []


def test_a_thread_that_is_only_on_a_branch_can_be_closed_from_main(work, personal):
    on_branch(work, "feat/x", task="Retry", decisions="Use SQLite")
    personal.git("fetch")
    close(personal)
    commit_store(personal)
    personal.git("merge", "origin/feat/x")
    assert personal.threads() == []
    closed = store_files(personal)["history/retry.yaml"]
    save(personal, task="Afresh")
    assert store_files(personal)["history/retry.yaml"] == closed and "Use SQLite" in closed


def test_a_deleted_capsule_is_not_brought_back_by_a_merged_branch_or_a_copy(shared, work):
    save(work, context="Backed up")
    work.git("push")
    work.git("branch", "merged")
    work.git("rm", "-q", RETRY)
    work.git("commit", "-m", "Drop it")
    assert work.threads() == []


@pytest.mark.parametrize("branch", ["main", "topic"])
def test_a_thread_outlives_a_rebase_that_drops_its_commit(work, personal, branch):
    work.git("switch", "-qC", branch)
    save(work, task="Retry")
    work.git("push", "-u", "origin", branch)
    work.git("reset", "-q", "--hard", "HEAD~")
    work.git("push", "--force")
    assert resume(personal, fetch=True)["thread"]["task"] == "Retry" and list(rows(work)) == ["retry"]


def test_a_bad_file_on_a_branch_is_named_and_hides_nothing(work, personal):
    work.write(".hyphae/active/bad.yaml", 'task: "cut short\n')
    work.write(
        ".hyphae/active/lfs.yaml", f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
    )
    on_branch(work, "feat/x", task="Retry")
    personal.git("fetch")
    for _ in ("cold", "cached"):
        reply = personal.json("primordia")
        assert [row["thread_name"] for row in reply["threads"]] == ["retry"]
        assert [problem["file"] for problem in reply["problems"]] == ["remotes/origin/feat/x:.hyphae/active/bad.yaml"]


def test_a_linked_work_tree_shares_unpushed_threads(work):
    linked = work.work_tree("feat/x")
    save(linked, task="In the linked one")
    assert work.thread("retry")["task"] == "In the linked one" and work.status() == ""


def test_a_single_branch_clone_sees_the_others_once_it_fetches_them(world, origin, work):
    on_branch(work, "feat/x", task="Retry")
    shallow = world.machine("shallow").clone(f"file://{origin.url}", None, "--depth=1")
    assert shallow.threads() == []
    shallow.git("remote", "set-branches", "--add", "origin", "*")
    assert shallow.json("germinate", "retry")["drift"]["switch_to"] == "feat/x"
