"""A thread is as visible as its branch, whatever is saved, merged or committed elsewhere."""

import pytest

pytestmark = pytest.mark.slow
SECRET = "Buy the rival"
both_setups = pytest.mark.parametrize("setup", ["--in-repo", "--side"])


def readable(remote):
    return remote.out("cat-file", "--batch-all-objects", "--batch")


def set_up(setup, *clones):
    for clone in clones:
        clone.in_process("init", setup)


@both_setups
@pytest.mark.parametrize("place", ["deleted", "detached", "closed", "once public"])
def test_only_a_save_with_here_publishes_the_thread_of_abandoned_work(work, origin, setup, place):
    set_up(setup, work)
    if place == "once public":
        work.save("plan", task="Grow")
        work.git("push")
    work.git("switch", "-q", *(["--detach"] if place == "detached" else ["-c", "takeover"]))
    work.commit()
    work.save("plan", task=SECRET)
    if place == "closed":
        work.in_process("close", "plan")
    work.git("switch", "-q", "main")
    if place in ("deleted", "once public"):
        work.git("branch", "-qD", "takeover")
    saved = work.save("plan", *["--reopen"] * (place == "closed"), next_steps="Later")
    work.git("push")
    assert SECRET not in readable(origin) and any("--here" in notice for notice in saved["notices"])
    work.save("plan", "--here")
    work.git("push")
    assert SECRET in readable(origin)


@both_setups
def test_a_save_on_another_machine_leaves_the_thread_private(work, personal, origin, setup):
    set_up(setup, work, personal)
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.git("switch", "-q", "main")
    work.in_process("leave")
    personal.git("pull", "-q")
    personal.save("plan", next_steps="Later")
    personal.git("push")
    assert SECRET not in readable(origin) and personal.thread("plan")["branch"] == "takeover"


@pytest.mark.parametrize("how", ["merge", "squash"])
@pytest.mark.parametrize("saves_again", [False, True])
def test_a_thread_goes_public_with_the_work_of_its_merged_branch(work, origin, how, saves_again):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.commit()
    work.git("switch", "-q", "main")
    work.git("merge", "-q", *["--squash"] * (how == "squash"), "takeover")
    if how == "squash":
        work.git("commit", "-qm", "Take over")
    work.git("branch", "-qD", "takeover")
    if saves_again:
        work.save("plan", next_steps="Tell all")
    work.git("push")
    assert SECRET in readable(origin)


@pytest.mark.parametrize("how", ["--ff", "--no-ff"])
def test_a_merged_branch_does_not_publish_the_thread_of_a_later_namesake(work, origin, how):
    work.git("switch", "-qc", "fix")
    work.commit()
    work.git("switch", "-q", "main")
    work.git("merge", "-q", how, "fix", env={"GIT_COMMITTER_DATE": "2020-01-01T00:00:00Z"})
    work.git("branch", "-qd", "fix")
    work.git("switch", "-qc", "fix")
    work.save("plan", task=SECRET)
    work.git("switch", "-q", "main")
    work.git("branch", "-qd", "fix")
    work.save("plan", next_steps="Later")
    work.git("push")
    assert SECRET not in readable(origin)


@both_setups
@pytest.mark.parametrize("other", ["on main", "on a pushed branch", "begun apart"])
def test_a_merge_is_as_private_as_its_more_private_side(work, personal, origin, setup, other):
    set_up(setup, work, personal)
    if other != "begun apart":
        work.save("plan", task="Grow")
        work.git("push")
        personal.git("pull", "-q")
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Grow", decisions=SECRET)
    work.in_process("leave")
    if other == "on a pushed branch":
        personal.git("switch", "-qc", "open")
    personal.save("plan", task="Grow", next_steps="Hire")
    personal.git("push", "-u", "origin", "HEAD")
    work.in_process("status")
    work.save("plan", "--append", context="Still secret")
    work.in_process("leave")
    personal.git("pull", "-q")
    personal.save("plan", "--append", next_steps="Train")
    personal.git("push")
    assert SECRET not in readable(origin) and personal.thread("plan")["decisions"] == SECRET
    work.git("push", "-u", "origin", "takeover")
    assert SECRET in readable(origin)


@both_setups
def test_a_public_closing_does_not_publish_the_summary_of_a_private_namesake(work, origin, setup):
    set_up(setup, work)
    work.save("fix", task="Mend it")
    work.in_process("close", "fix", "--summary", "Mended")
    work.git("switch", "-qc", "takeover")
    work.save("fix", task=SECRET)
    work.in_process("close", "fix", "--summary", "Bought")
    work.git("switch", "-q", "main")
    work.git("push")
    assert SECRET not in readable(origin) and "fix: Mended" in readable(origin)


def test_a_stale_tracking_ref_does_not_make_a_new_branch_of_its_name_public(work, personal, origin):
    set_up("--side", work, personal)
    work.git("switch", "-qc", "fix")
    work.commit()
    work.git("push", "-q", "--no-verify", "origin", "fix", "fix:main")
    personal.git("pull", "-q")
    origin.git("branch", "-D", "fix")
    work.git("switch", "-q", "--detach")
    work.git("branch", "-qD", "fix")
    work.git("switch", "-qc", "fix")
    work.commit()
    work.save("plan", task=SECRET)
    work.in_process("leave", code=None)
    personal.git("pull", "-q")
    personal.save("plan", "--append", context="Seen")
    personal.in_process("leave")
    assert SECRET not in readable(origin)
    work.git("push", "origin", "fix")
    assert SECRET in readable(origin)


def test_a_commit_names_the_machine_only_if_its_files_do(world, origin):
    desk = world.machine("anns-desk").clone(origin, init=["--side"])
    desk.in_process("leave")
    assert origin.rev("refs/hyphae/state") and "anns-desk" not in readable(origin)
    desk.save("plan", task="Grow")
    desk.in_process("leave")
    assert "Hyphae-Machine: anns-desk" in readable(origin)


def commit_all(clone):
    clone.write("code.txt", clone.rev())
    clone.git("add", "-A")
    clone.git("commit", "-qm", "All of it")
    return clone.git("push", "-u", "origin", "HEAD").stderr


@pytest.mark.parametrize("then", ["nothing", "note", "close"])
def test_git_add_takes_a_private_thread_only_on_its_own_branch(work, origin, then):
    work.git("switch", "-qc", "takeover")
    work.save("plan [a]", task=SECRET)
    work.git("switch", "-q", "main")
    if then == "note":
        work.git("clean", "-qfdx")
        work.save("plan [a]", "--append", context="Noted on main")
    elif then == "close":
        work.in_process("close", "plan [a]", "--summary", "Bought")
    work.save("open", task="For everyone")
    said = commit_all(work)
    assert SECRET not in readable(origin) and "For everyone" in readable(origin) and "ignore rule" not in said
    assert work.in_sync() and any("plan" in name for name in origin.sealed_records())
    work.git("switch", "-q", "takeover")
    assert "publishes" not in commit_all(work) and SECRET in work.out("log", "-p", "--grep=All of it")
    assert not list(work.path.glob(".hyphae/*/.gitignore"))


def test_a_hidden_thread_is_committed_once_its_branch_is_pushed(work, origin):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.git("switch", "-q", "main")
    work.git("push", "-q", "--no-verify", "-u", "origin", "takeover")
    work.git("push")
    assert SECRET in readable(origin) and work.in_sync()


def test_private_changes_of_a_tracked_capsule_are_named_at_the_switch_and_the_push(work):
    work.save("plan", task="Grow")
    work.git("push")
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    assert "plan.yaml has changes from a branch that is not pushed" in work.git("switch", "-q", "main").stderr
    assert "publishes the thread 'plan' of the unpushed branch takeover" in commit_all(work)


def test_a_hidden_thread_moves_to_the_state_folder_with_the_others(work):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.git("switch", "-q", "main")
    set_up("--side", work)
    assert work.threads() == ["plan"] and not (work.path / ".hyphae/active").exists()


@pytest.mark.parametrize("pulled", ["older", "newer"])
def test_a_hidden_thread_outlives_a_pull_that_brings_a_file_of_its_name(work, personal, origin, pulled):
    if pulled == "older":
        personal.save("plan", task="Grow")
    work.git("switch", "-qc", "takeover")
    work.save("plan", task="Grow", decisions=SECRET)
    work.git("switch", "-q", "main")
    if pulled == "newer":
        personal.save("plan", task="Grow")
    personal.git("push")
    work.git("pull", "-q")
    work.git("push")
    assert work.thread("plan")["decisions"] == SECRET and SECRET not in readable(origin)
    work.git("switch", "-q", "takeover")
    work.save("plan", next_steps="Go on")
    work.git("push", "-u", "origin", "takeover")
    assert SECRET in readable(origin)


@pytest.mark.parametrize("way", ["reset", "cherry-pick", "rebase"])
def test_a_branch_with_no_work_of_its_own_does_not_pass_for_merged(work, origin, way):
    set_up("--side", work)
    picked = work.commit()
    work.git("push")
    work.git("switch", "-qc", "takeover", "HEAD~")
    if way == "reset":
        work.commit("plan.txt")
        work.git("reset", "-q", "HEAD~")
    else:
        work.git(way, picked)
    work.save("plan", task=SECRET)
    work.in_process("leave")
    work.git("switch", "-q", "main")
    work.git("branch", "-D", "takeover")
    work.in_process("leave")
    assert SECRET not in readable(origin)


def test_a_private_thread_stays_hidden_when_a_stash_brings_it_to_another_branch(work, origin):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.git("stash", "-qu")
    work.git("switch", "-q", "main")
    work.git("stash", "pop", "-q")
    commit_all(work)
    assert SECRET not in readable(origin) and work.capsule("plan")["task"] == SECRET


def test_a_hidden_thread_is_read_only_until_its_branch_is_merged(work):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.commit()
    work.git("switch", "-q", "main")
    capsule = work.path / ".hyphae/active/plan.yaml"
    assert not capsule.stat().st_mode & 0o200 and "plan.yaml" not in work.status()
    work.git("merge", "-q", "takeover")
    assert capsule.stat().st_mode & 0o200 and "plan.yaml" in work.status()


def test_uninstall_names_the_rules_that_go_on_hiding_a_thread(work):
    work.git("switch", "-qc", "takeover")
    work.save("plan", task=SECRET)
    work.git("switch", "-q", "main")
    assert any(".hyphae/active/.gitignore" in item for item in work.json("uninstall")["left"])
