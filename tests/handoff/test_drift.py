import pytest
from support.threads import RETRY, close, lines, resume, rows, save


def drift(clone, name="retry", **options):
    result = resume(clone, name, **options)
    assert all(note in result["brief"] for note in result["drift"]["notes"])
    return result["drift"]


def test_a_hand_over_alone_is_no_drift(arrived):
    assert not any(drift(arrived).values())


def test_commits_and_files_since(work):
    for name in ("queue.py", "old name.py", "same.py", "lib/a.py", "lib/b.py", "Makefile"):
        work.write(name, "first")
    work.git("add", ".")
    work.git("commit", "-m", "Add files")
    files = f"- `queue.py`: the worker\n- old name.py (old)\nsame.py:12, {work.path}/lib, Makefile - builds, never.py"
    save(work, task="Retry", relevant_files=f"{files}\nsee the design notes, none, ../outside.py, /x.py, *.md")
    work.commit("queue.py", message="Back off")
    work.git("rm", "-q", "old name.py", "lib/a.py", "Makefile")
    work.git("commit", "-m", "Drop files")
    work.write("lib/b.py", "uncommitted")
    found = drift(work)
    assert found["commits_since"] == 2
    assert [line.partition(" ")[2] for line in found["commits"]] == ["Drop files", "Back off"]
    assert found["changed_files"] == ["lib/b.py", "queue.py"]
    assert found["missing_files"] == ["Makefile", "lib/a.py", "old name.py", "never.py"]


def test_long_lists_give_their_true_count(work):
    save(work, task="Retry", relevant_files="src")
    for number in range(30):
        work.write(f"src/{number}.py", "new")
    work.git("add", "src")
    assert drift(work)["notes"][0].endswith(" and 25 more")


def test_another_branch(work):
    save(work, task="Retry")
    work.git("switch", "-c", "other")
    found = drift(work)
    assert found["branch_changed"] and found["notes"] == ["It was saved on branch main; other is checked out here."]


def test_a_thread_on_a_branch_that_is_only_fetched(work, personal):
    work.git("switch", "-c", "feature")
    save(work, task="Retry")
    work.hyphae("push", "-u", "origin", "feature")
    personal.git("fetch")
    found = drift(personal)
    assert found["switch_to"] == "feature" and "git switch feature" in found["notes"][0]


@pytest.mark.slow
def test_a_commit_that_never_came_and_files_left_over_there(world, origin):
    work, personal = (world.machine(name).clone(origin, init=["--side"]) for name in ("work", "personal"))
    commit = work.commit()
    work.write("draft.py", "half done")
    save(work, task="Retry")
    work.hyphae("push", "origin", "HEAD~:refs/heads/spare")
    personal.git("fetch")
    found = drift(personal)
    assert found["commit_missing"] and f"{commit[:10]} never reached this clone" in found["notes"][0]
    assert found["uncommitted_there"] == ["draft.py"]
    work.git("push")
    personal.git("fetch")
    found = drift(personal)
    assert not found["commit_missing"] and "not pulled yet" in found["notes"][0]


def test_a_capsules_commit_is_never_an_option(work):
    work.write(".hyphae/active/retry.yaml", "task: Retry\ncommit: --output=written\nrelevant_files: --output=written\n")
    assert not any(drift(work).values()) and not (work.path / "written").exists()


def test_work_that_was_uncommitted_at_the_save_has_not_changed_since(work):
    work.write("README.md", "Half done")
    save(work, task="Retry", relevant_files="README.md")
    assert drift(work)["notes"] == []


@pytest.mark.git_version
def test_it_is_measured_on_the_threads_branch_and_against_its_base(world, origin, work):
    colleague = world.machine("desk", author="Ann").clone(origin, init=None)
    for name in ("core.py", "far.py"):
        colleague.commit(name, lines())
    colleague.git("push", "-q")
    work.git("pull", "-q")
    work.git("switch", "-q", "-c", "feat")
    for name in ("core.py", "far.py", "new.py"):
        work.commit(name, lines(n3="Ours"))
    save(work, task="Retry", relevant_files="core.py, new.py")
    work.git("switch", "-q", "main")
    work.commit("unrelated.py")
    found = drift(work)
    assert found["notes"] == ["It was saved on branch feat; main is checked out here."]
    assert found["base"] == {"branch": "origin/main", "commits": 0, "files": [], "authors": [], "conflicts": []}

    colleague.commit("core.py", lines(n3="Theirs"))
    colleague.commit("far.py", lines(n20="Theirs"))
    colleague.commit("other.py")
    colleague.git("push", "-q")
    tracked = work.rev("origin/main")
    found = drift(work, fetch=True)
    assert found["base"] == {
        **{"branch": "origin/main", "commits": 3, "authors": ["Ann"]},
        **{"files": ["core.py", "far.py"], "conflicts": ["core.py"]},
    }
    assert found["commits_since"] == 0 and work.rev("origin/main") == tracked

    work.git("fetch", "-q")
    work.git("rebase", "-q", "-X", "theirs", "origin/main", "feat")
    found = drift(work)
    assert found["base"]["commits"] == 0 and not any("other.py" in commit for commit in found["commits"])


def test_a_branch_that_was_never_pushed_is_said_to_be_over_there(world, origin):
    work, personal = (world.machine(name).clone(origin, init=["--side"]) for name in ("work", "personal"))
    work.git("switch", "-q", "-c", "feat")
    save(work, task="Retry", relevant_files="new.py")
    work.commit("new.py")
    work.hyphae("push", "origin", "main")
    personal.commit()
    found = drift(personal, fetch=True)
    assert (found["commits_since"], found["unpushed_there"], found["missing_files"]) == (0, 1, [])
    assert found["notes"][1:] == ["1 commit on feat exists only on work."]


def test_the_hint_for_a_branch_works_before_any_git_fetch_and_whatever_its_name(work, personal):
    work.git("update-ref", "refs/heads/--discard-changes", "HEAD")
    work.git("symbolic-ref", "HEAD", "refs/heads/--discard-changes")
    save(work, task="Retry")
    work.hyphae("push", "origin", "HEAD")
    personal.run("sh", "-c", drift(personal, fetch=True)["notes"][0].rpartition(": ")[2])
    assert personal.rev() == work.rev()


@pytest.mark.slow
def test_on_a_protected_main_the_back_up_carries_saves_and_the_closing(shared, origin, work, personal):
    origin.hook("update", 'test "$1" != refs/heads/main')
    save(work, decisions="Only this")
    work.git("push")
    assert drift(personal, fetch=True)["notes"] == []
    save(personal, next_steps="Go on")
    personal.git("push")
    assert drift(work, fetch=True)["notes"] == []
    save(work, context="Back again")
    assert [work.capsule("retry")[key] for key in ("decisions", "next_steps")] == ["Only this", "Go on"]
    close(work)
    work.git("push")
    assert resume(personal, fetch=True)["closed"] and rows(personal) == {} and RETRY in origin.files("main")


def test_a_file_that_is_named_by_the_end_of_its_path_is_not_missing(work):
    work.commit("src/shop/cart.py")
    save(work, task="Retry", relevant_files="cart.py, shop/cart.py, art.py")
    assert drift(work)["missing_files"] == ["art.py"]
