import shutil

import pytest
import yaml
from support.threads import LONG_SUMMARY, RETRY, close, commit_store, publish, pull_and_resolve, save, store_files

BOTH_WAYS = pytest.mark.parametrize("how", ["--no-rebase", "--rebase"])
CLOSINGS = pytest.mark.parametrize("summary", ["Shipped", LONG_SUMMARY], ids=["rename", "delete"])


def every_way(clone):
    """The store after merging and rebasing `main` and `origin/main`, each from both sides."""
    clone.git("fetch", "-q")
    results = []
    for ours, theirs in (("main", "origin/main"), ("origin/main", "main")):
        for command in ("merge", "rebase"):
            clone.git("switch", "-q", "--detach", ours)
            clone.git(command, theirs)
            results.append(store_files(clone))
    return results


def test_fields_and_lines_merge_the_same_every_way(shared, work, personal):
    save(work, task="Survive a crash", decisions="Use SQLite\nBack off", context="From work", ticket="OPS-1")
    publish(work)
    saved = save(personal, task="Survive a reboot", decisions="Use SQLite\nFive tries\nPark it", reviewer="Ann")
    commit_store(personal)
    first, *others = every_way(personal)
    assert others == [first] * 3
    merged = personal.capsule("retry")
    assert merged["task"] == "Survive a reboot\nSurvive a crash"
    assert sorted(merged["decisions"].split("\n")) == ["Back off", "Park it", "Use SQLite"]
    assert (merged["context"], merged["next_steps"]) == ("From work", "Write the test")
    assert (merged["ticket"], merged["reviewer"]) == ("OPS-1", "Ann")
    assert (merged["machine"], merged["timestamp"]) == ("personal", saved["timestamp"])


def test_both_began_a_thread_of_one_name(work, personal):
    save(work, task="Retry", decisions="From work")
    publish(work)
    save(personal, task="Retry", decisions="From personal")
    commit_store(personal)
    first, *others = every_way(personal)
    assert others == [first] * 3
    assert [personal.capsule("retry")[key] for key in ("task", "decisions")] == ["Retry", "From personal\nFrom work"]


def test_names_that_differ_in_case_become_one_file(work, personal):
    save(work, "Retry", task="Retry", decisions="From work")
    publish(work)
    save(personal, task="Retry", decisions="From personal")
    commit_store(personal)
    personal.git("pull")
    assert personal.threads() == ["retry"]
    assert personal.thread("RETRY")["decisions"] == "From personal\nFrom work"
    save(personal, next_steps="Go on")
    assert list(store_files(personal)) == ["active/retry.yaml"]
    assert personal.capsule("retry")["decisions"] == "From personal\nFrom work"


@pytest.mark.parametrize("gone", ["scripts", "package"])
def test_without_the_program_it_is_an_ordinary_conflict(shared, work, personal, tmp_path, gone):
    save(work, context="From work")
    publish(work)
    save(personal, context="From personal")
    commit_store(personal)
    if gone == "scripts":
        shutil.rmtree(personal.path / ".git/hyphae/hooks")
    else:
        personal.write(".git/hyphae/hooks/paths.sh", "python=/gone package=/gone program=/gone\n")
    (bare := tmp_path / "bin").mkdir()
    for program in ("git", "sh", "cat", "grep", "sed", "uname", "basename", "dirname"):
        (bare / program).symlink_to(shutil.which(program))
    personal.git("pull", code=1, env={"PATH": str(bare)})
    assert personal.status() == f"UU {RETRY}"
    assert all(words in personal.read(RETRY) for words in ("<<<<<<<", "From work", "From personal"))
    assert personal.json("resolve")["files"] == [RETRY]
    assert personal.capsule("retry")["context"] == "From personal\nFrom work"


@BOTH_WAYS
@CLOSINGS
@pytest.mark.parametrize("closer_pulls", [False, True])
def test_closed_then_edited_elsewhere_is_open(shared, work, personal, how, summary, closer_pulls):
    close(work, summary=summary)
    save(personal, decisions="One more", append=True)
    pusher, puller = (personal, work) if closer_pulls else (work, personal)
    publish(pusher)
    commit_store(puller)
    assert pull_and_resolve(puller, how) == (summary == LONG_SUMMARY)
    assert puller.threads() == ["retry"]
    assert puller.thread("retry")["decisions"] == "Use SQLite\nFive tries\nOne more"
    assert puller.capsule("retry", "history")["completion_summary"] == summary


def test_a_thread_that_is_open_again_in_history_can_lose_lines_and_close(shared, work, personal):
    close(work, summary="Shipped")
    publish(work)
    save(personal, decisions="One more", append=True)
    commit_store(personal)
    personal.git("pull")
    save(personal, decisions="Only this")
    save(personal, context="Later")
    assert personal.capsule("retry")["decisions"] == personal.thread("retry")["decisions"] == "Only this"
    assert personal.capsule("retry", "history")["completion_summary"] == "Shipped"
    close(personal)
    assert personal.threads() == [] and personal.threads("--closed") == ["retry", "retry"]


@BOTH_WAYS
@CLOSINGS
def test_edited_then_closed_elsewhere_is_closed_with_the_edit(shared, work, personal, how, summary):
    save(personal, decisions="One more", append=True)
    commit_store(personal)
    close(work, summary=summary)
    publish(work)
    pull_and_resolve(personal, how)
    assert personal.threads() == [] and list(store_files(personal)) == ["history/retry.yaml"]
    assert personal.capsule("retry", "history")["decisions"] == "Use SQLite\nFive tries\nOne more"


@pytest.mark.parametrize("reopen", [False, True])
def test_an_edit_that_arrives_after_the_closing_outlives_the_next_save(work, personal, reopen):
    save(personal, task="Retry", decisions="From personal")
    commit_store(personal)
    save(work, task="Retry", decisions="From work")
    close(work)
    publish(work)
    personal.git("pull")
    assert personal.threads() == []
    save(personal, task="Again", reopen=reopen)
    assert personal.capsule("retry", "history")["decisions"] == "From work\nFrom personal"
    assert personal.capsule("retry")["decisions"] == ("From work\nFrom personal" if reopen else "")


@pytest.mark.parametrize("setup", ["--in-repo", "--side"])
def test_a_fresh_start_takes_nothing_out_of_the_closed_thread(world, origin, setup):
    work, personal = (world.machine(name).clone(origin, init=[setup]) for name in ("work", "personal"))
    save(work, task="Retry", decisions="First life")
    work.hyphae("sync")
    personal.hyphae("sync")
    close(personal)
    save(personal, task="Retry", decisions="Second life")
    close(work)
    work.hyphae("sync")
    personal.hyphae("sync")
    assert {"First life", "Second life"} == set(personal.thread("retry")["decisions"].split("\n"))


def test_beside_the_branches_an_edit_merges_into_a_later_closing(world, origin):
    work, personal = (world.machine(name).clone(origin, init=["--side"]) for name in ("work", "personal"))
    save(work, task="Retry", decisions="Keep\nDrop")
    work.git("push")
    personal.git("pull")
    save(personal, decisions="Keep\nAdded")
    close(work)
    work.git("push")
    personal.git("push")
    work.git("pull")
    assert work.threads() == [] and work.thread("retry")["decisions"] == "Keep\nAdded"


@BOTH_WAYS
@pytest.mark.parametrize("other_side", ["edits", "closes"])
def test_a_new_thread_that_git_takes_for_a_renamed_one(shared, work, personal, how, other_side):
    close(work, summary=LONG_SUMMARY)
    save(work, "export", task="Survive a restart", decisions="Use SQLite\nFive tries", next_steps="Write the test")
    export = work.read(".hyphae/active/export.yaml")
    publish(work)
    assert "export.yaml" in work.out("show", "-M", "--diff-filter=R", "--name-only", "--format=")
    save(personal, decisions="One more", append=True)
    if other_side == "closes":
        close(personal)
    commit_store(personal)
    assert pull_and_resolve(personal, how)
    assert personal.read(".hyphae/active/export.yaml") == export
    assert sorted(personal.threads()) == (["export", "retry"] if other_side == "edits" else ["export"])
    assert "One more" in personal.thread("retry")["decisions"]
    assert personal.capsule("retry", "history")["completion_summary"] == LONG_SUMMARY


def test_a_new_thread_that_git_moves_to_history_stays_open(shared, work, personal):
    close(work)
    (work.path / ".hyphae/active/.gitkeep").unlink()  # as an older tool closes it
    publish(work)
    save(personal, "export", task="Export")
    commit_store(personal)
    assert pull_and_resolve(personal)
    assert sorted(store_files(personal)) == ["active/export.yaml", "history/retry.yaml"]


def test_two_threads_typed_into_files_of_one_name_both_stay(work, personal):
    work.write(".hyphae/active/today.yaml", "thread_name: retry\ntask: From work\n")
    publish(work)
    personal.write(".hyphae/active/today.yaml", "thread_name: export\ntask: From personal\n")
    commit_store(personal)
    assert pull_and_resolve(personal)
    assert [personal.thread(name)["task"] for name in ("retry", "export")] == ["From work", "From personal"]


@CLOSINGS
def test_a_closing_meets_an_edit_in_a_sparse_checkout(shared, work, personal, summary):
    personal.git("sparse-checkout", "init", "--cone")
    save(personal, decisions="One more", append=True)
    personal.git("hyphae", "push", "origin", "HEAD:refs/heads/aside")
    close(work, summary=summary)
    publish(work)
    pull_and_resolve(personal)
    assert personal.threads() == [] and personal.thread("retry")["decisions"].endswith("One more")


@pytest.fixture
def no_driver(world, origin, shared):
    return world.machine("bare").clone(origin, init=None)


def edit_both(work, clone):
    save(work, decisions="From work", append=True)
    publish(work)
    save(clone, decisions="From elsewhere", append=True)
    commit_store(clone)


def test_resolve_touches_nothing_else(no_driver, work):
    work.commit("code.py", "theirs\n")
    no_driver.commit("code.py", "ours\n")
    edit_both(work, no_driver)
    no_driver.write("README.md", "unstaged\n")
    no_driver.git("pull", code=1)
    code, stages = no_driver.read("code.py"), no_driver.out("ls-files", "-u", "code.py")
    reply = no_driver.json("resolve")
    assert reply["files"] == [RETRY] and "your own conflicts" in reply["next"]
    assert (no_driver.read("code.py"), no_driver.out("ls-files", "-u")) == (code, stages)
    assert no_driver.read("README.md") == "unstaged\n" and " M README.md" in no_driver.status()
    assert no_driver.capsule("retry")["decisions"] == "Use SQLite\nFive tries\nFrom elsewhere\nFrom work"


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_resolve_ends_markers_that_were_committed(no_driver, work, style):
    edit_both(work, no_driver)
    no_driver.git("-c", f"merge.conflictStyle={style}", "pull", code=1)
    publish(no_driver)
    work.git("pull")
    assert "git hyphae resolve" in work.hyphae("primordia").stderr
    assert work.json("resolve")["files"] == [RETRY]
    assert work.capsule("retry")["decisions"] == "Use SQLite\nFive tries\nFrom elsewhere\nFrom work"
    assert work.json("resolve")["files"] == []


def test_the_driver_merges_a_side_with_committed_markers(no_driver, work):
    edit_both(work, no_driver)
    no_driver.git("pull", code=1)
    publish(no_driver)
    save(work, context="Meanwhile")
    commit_store(work)
    work.git("pull")
    merged = work.capsule("retry")
    assert "From elsewhere" in merged["decisions"] and merged["context"] == "Meanwhile"


@pytest.mark.parametrize("keeps_markers", [False, True])
def test_resolve_keeps_what_was_typed_during_the_conflict(no_driver, work, keeps_markers):
    edit_both(work, no_driver)
    no_driver.git("pull", code=1)
    text = no_driver.read(RETRY) if keeps_markers else work.read(RETRY)
    no_driver.write(RETRY, text.replace("Write the test", "Typed meanwhile"))
    no_driver.hyphae("resolve")
    assert no_driver.capsule("retry")["next_steps"] == "Typed meanwhile"
    assert ("From elsewhere" in no_driver.read(RETRY)) == keeps_markers
    assert no_driver.status() == f"M  {RETRY}"


def test_resolve_keeps_a_save_made_during_a_modify_delete_conflict(shared, work, personal):
    close(work, summary=LONG_SUMMARY)
    publish(work)
    save(personal, decisions="One more", append=True)
    commit_store(personal)
    personal.git("pull", code=1)
    save(personal, context="Saved meanwhile")
    personal.hyphae("resolve")
    assert personal.capsule("retry")["context"] == "Saved meanwhile"


def test_resolve_ends_a_conflict_with_the_stash(no_driver, work):
    save(work, context="From work")
    publish(work)
    save(no_driver, context="Stashed")
    no_driver.git("stash")
    no_driver.git("pull")
    no_driver.git("stash", "pop", code=1)
    no_driver.hyphae("resolve")
    assert no_driver.capsule("retry")["context"] == "Stashed\nFrom work"


def test_a_newer_format_is_left_in_conflict(shared, work, personal):
    work.write(RETRY, work.read(RETRY).replace("format_version: 1", "format_version: 2").replace("Write", "Run"))
    publish(work)
    save(personal, next_steps="Other steps")
    commit_store(personal)
    assert "upgrade" in personal.git("pull", code=1).stderr
    before = personal.read(RETRY)
    assert "upgrade" in personal.hyphae("resolve", code=1).stderr
    assert personal.read(RETRY) == before and personal.status() == f"UU {RETRY}"


def test_policies_merge_to_the_stricter(work, personal):
    work.write(".hyphae/policy.yaml", "policy:\n  patches_cross_machine: true\n")
    publish(work)
    personal.write(".hyphae/policy.yaml", "policy:\n  patches_cross_machine: false\n")
    commit_store(personal)
    personal.git("fetch")
    for ours, theirs in (("main", "origin/main"), ("origin/main", "main")):
        personal.git("switch", "--detach", ours)
        personal.git("merge", theirs)
        assert yaml.safe_load(personal.read(".hyphae/policy.yaml")) == {"policy": {"patches_cross_machine": False}}


def test_branches_that_carried_state_merge_with_no_driver(no_driver, work, personal):
    for clone in (work, personal):
        clone.git("switch", "-q", "-c", f"feat/{clone.machine.name}")
        clone.commit(f"{clone.machine.name}.py")
        save(clone, clone.machine.name, task="A task")
        clone.hyphae("germinate", "retry", "--no-fetch")
        clone.hyphae("fruit")
    close(work)
    close(work, "work")  # the last open one of its branch
    for clone in (work, personal):
        clone.git("push", "-u", "origin", "HEAD")
    no_driver.git("fetch")
    no_driver.git("merge", "--no-ff", "origin/feat/work")
    no_driver.git("merge", "--no-ff", "origin/feat/personal")
    assert sorted(store_files(no_driver)) == ["active/personal.yaml", "history/retry.yaml", "history/work.yaml"]


@pytest.mark.slow
@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_resolve_parts_two_peoples_threads_that_were_committed_with_markers(world, origin, work, style):
    sam = world.machine("sams", "Sam").clone(origin, init=None)
    save(work, task="Retry webhooks")
    publish(work)
    save(sam, task="Retry payments")
    commit_store(sam)
    sam.git("-c", f"merge.conflictStyle={style}", "pull", code=1)
    publish(sam)
    work.git("pull")
    work.json("resolve")
    assert [work.thread(name)["task"] for name in ("retry", "retry (Sam)")] == ["Retry webhooks", "Retry payments"]


@pytest.mark.slow
def test_a_closing_keeps_its_summary_when_another_machine_edited_and_closed_the_thread(work, personal):
    for clone in (work, personal):
        clone.in_process("init", "--side")
    save(work, task="Survive a restart")
    work.in_process("leave")
    personal.git("pull", "-q")
    save(personal, decisions="Use SQLite")
    close(personal, summary="Done there")
    personal.in_process("leave")
    close(work, summary="Done here")
    work.in_process("leave")
    closed = work.read(".git/hyphae/state/history/retry.yaml")
    assert all(words in closed for words in ("Use SQLite", "Done there", "Done here"))
