"""The push and the repo are the user's: where hyphae must make no commit, and what it must leave alone."""

import pytest

STAYS = "?? .hyphae/active/a.yaml"


@pytest.fixture
def saved(work):
    work.save("a", task="t")
    return work


def assert_no_commit(clone, remote, head):
    assert clone.rev() == head and STAYS in clone.status()
    assert remote.out("log", "--branches", "--format=%h", "--", ".hyphae") == ""


def test_a_dry_run_sends_and_says_nothing(saved, origin):
    head = saved.commit()
    assert "hyphae" not in saved.git("push", "--dry-run").stderr
    assert_no_commit(saved, origin, head)
    assert not origin.sealed_records()


def test_a_tag_and_a_deletion_carry_the_parcel_and_another_remote_gets_nothing(world, saved, origin):
    backup = world.remote("backup", empty=True)
    saved.git("remote", "add", "backup", backup.url)
    for branch in ("old", "older"):
        origin.git("branch", branch, "main")
    saved.git("tag", "v1")
    head = saved.rev()
    assert "Threads stay behind" in saved.git("push", "backup", "main").stderr
    for arguments in ("origin v1", "--tags", "origin :old", "--delete origin older"):
        saved.save("a", task=arguments)
        assert "Sent 1 thread to origin, for your own" in saved.git("push", *arguments.split()).stderr
    for remote in (origin, backup):
        assert_no_commit(saved, remote, head)
    assert not backup.own_refs()


def another_branch(clone):
    clone.git("branch", "other")
    return "origin", "other"


def a_new_branch_on_the_same_commit(clone):
    clone.git("switch", "-qc", "feat", "--track", "origin/main")
    clone.git("config", "push.default", "upstream")
    return "origin", "main"


def an_older_commit(clone):
    older = clone.commit()
    clone.commit()
    return "origin", f"{older}:refs/heads/main"


def a_detached_head(clone):
    clone.git("switch", "-q", "--detach")
    clone.commit()
    return "origin", "HEAD:main"


def a_tagged_head(clone):
    clone.commit()
    clone.git("tag", "-am", "Release", "v1")
    return ()


def a_merge_in_progress(clone):
    clone.git("switch", "-qc", "other")
    clone.commit("other.txt")
    clone.git("switch", "-q", "main")
    clone.commit()
    clone.git("merge", "--no-commit", "other")
    return ()


def a_rebase_in_progress(clone):
    clone.commit()
    clone.git("rebase", "--exec", "false", "HEAD~1", code=1)
    return "origin", "main"


@pytest.mark.parametrize(
    "situation",
    [
        another_branch,
        a_new_branch_on_the_same_commit,
        an_older_commit,
        a_detached_head,
        a_tagged_head,
        a_merge_in_progress,
        a_rebase_in_progress,
    ],
)
def test_no_commit_but_the_parcel_goes(saved, origin, situation):
    arguments = situation(saved)
    head, status = saved.rev(), saved.status()
    assert "for your own machines only" in saved.git("push", *arguments).stderr
    assert_no_commit(saved, origin, head)
    assert saved.status() == status and origin.sealed_records() == ["active/a.yaml"]


def test_a_submodule_leaves_its_superproject_unmodified(world, work):
    library = world.remote("library")
    work.git("submodule", "add", "-q", library.url, "library")
    inner = type(work)(work.path / "library", work.machine)
    inner.hyphae("init")
    head = inner.commit()
    work.git("commit", "-qam", "Add the library")
    inner.save("a", task="t")
    said = work.git("push", "--recurse-submodules=on-demand").stderr
    assert "A commit in a submodule" in said and "Bad file descriptor" not in said
    assert library.rev("main") == head and "active/a.yaml" in library.sealed_records()
    assert_no_commit(inner, library, head)


def test_staged_unstaged_and_untracked_files_stay_as_they_were(saved, origin):
    saved.commit("app.py", "one\n")
    saved.write("app.py", "two\n")
    saved.git("add", "app.py")
    saved.write("app.py", "three\n")
    saved.write("new.txt", "new\n")
    saved.git("push")
    assert saved.status() == "MM app.py\n?? new.txt"
    assert (origin.out("show", "main:app.py"), saved.out("show", ":app.py")) == ("one", "two")
    assert saved.read("app.py") == "three\n"


@pytest.mark.git_version
def test_porcelain_output_is_gits_alone(saved, origin):
    before, head = saved.rev(), saved.commit()
    assert saved.git("push", "--porcelain").stdout == (
        f"To {origin.url}\n \trefs/heads/main:refs/heads/main\t{before[:7]}..{head[:7]}\nDone\n"
    )
    assert saved.in_sync()


@pytest.mark.parametrize(
    ("key", "value", "flags"),
    [
        ("push.followTags", "true", ["--no-follow-tags"]),
        ("push.recurseSubmodules", "only", ["--recurse-submodules=no"]),
        ("remote.origin.mirror", "true", []),
    ],
)
def test_push_settings_do_not_reach_the_second_push(saved, origin, key, value, flags):
    if "mirror" not in key:
        saved.git("tag", "-am", "Private", "private")
    saved.git("config", key, value)
    saved.commit()
    saved.git("push", *flags)
    assert ".hyphae/active/a.yaml" in origin.files("main") and origin.own_refs()
    assert origin.out("tag") == ""


@pytest.mark.parametrize("meanwhile", ["commit -q --allow-empty -m Private", "switch -qc elsewhere"])
def test_the_user_works_on_during_a_slow_push(saved, origin, meanwhile):
    pushed = saved.commit()
    origin.hook("post-receive", f"rm hooks/post-receive; unset GIT_DIR; git -C '{saved.path}' {meanwhile}")
    assert "HEAD moved during the push" in saved.git("push").stderr
    assert origin.rev("main") == pushed and STAYS in saved.status()
    assert saved.out("log", "-1", "--format=%s") == ("Private" if "commit" in meanwhile else "Edit notes.txt")


def test_a_take_back_never_undoes_the_users_commit(saved, origin):
    origin.hook(
        "update",
        f"""git log -1 --format=%s "$3" | grep -q 'save 1 thread' || exit 0
        for name in $(git rev-parse --local-env-vars) GIT_QUARANTINE_PATH; do unset "$name"; done
        git -C '{saved.path}' commit -q --allow-empty -m Private; exit 1""",
    )
    assert "stays, since main has moved on" in saved.git("push").stderr
    assert saved.out("log", "-1", "--format=%s") == "Private"


def test_the_users_own_hooks_run_once(saved):
    for event in ("pre-push", "pre-commit", "commit-msg", "post-commit"):
        saved.hook(event, f"echo {event} >> .git/ran")
    saved.hyphae("init")
    saved.git("push")
    assert saved.in_sync() and saved.read(".git/ran") == "pre-push\n"


def test_amending_our_commit_draws_a_warning_whose_advice_works(saved):
    saved.commit()
    assert "hyphae" not in saved.git("commit", "--amend", "-qm", "My own").stderr
    saved.git("push")
    saved.write("notes.txt", "more")
    warning = saved.git("commit", "--amend", "-qam", "Better").stderr
    assert "You amended hyphae's commit" in warning
    saved.run(*warning.rpartition(": ")[2].split())
    assert saved.rev() == saved.rev("origin/main") and saved.status() == "M  notes.txt"


@pytest.mark.parametrize("switch", ["variable", "setting", "no-verify"])
def test_hooks_that_are_off_do_nothing(saved, personal, origin, switch):
    env = {"HYPHAE_SKIP": "1"} if switch == "variable" else {}
    for clone in (saved, personal):
        clone.git("config", "hyphae.enabled", "no" if switch == "setting" else "yes")
    head = saved.commit()
    assert "hyphae" not in saved.git("push", *["--no-verify"] * (switch == "no-verify"), env=env).stderr
    assert_no_commit(saved, origin, head)
    saved.hyphae("push")
    assert ("ready to germinate" in personal.git("pull", env=env).stderr) == (switch == "no-verify")


def test_push_options_hold_for_our_commit_too(saved, origin):
    origin.git("config", "receive.advertisePushOptions", "true")
    origin.hook("post-receive", 'echo "$GIT_PUSH_OPTION_0|$GIT_PUSH_OPTION_1|$GIT_PUSH_OPTION_2" >> options')
    saved.commit()
    saved.git("push", "-o", "title=Drop the -n flag", "-qoci.skip", "--push-option=third")
    assert origin.read("options") == "title=Drop the -n flag|ci.skip|third\n" * 2 and saved.in_sync()


def test_git_hyphae_push_of_a_tag_makes_no_commit(saved, origin):
    saved.git("tag", "v1")
    assert "for your own machines only" in saved.hyphae("push", "origin", "v1").stderr
    assert_no_commit(saved, origin, saved.rev("v1"))


def test_untracked_files_that_the_user_hides_stay_private(saved, origin):
    saved.git("config", "status.showUntrackedFiles", "no")
    saved.write("Documents/private.pdf", "x")
    saved.write("README.md", "changed")
    saved.git("push")
    assert ".hyphae/active/a.yaml" in origin.files("main")
    fruit = origin.notes()["work"]["fruit.yaml"]
    assert "- README.md" in fruit and "private.pdf" not in fruit


def test_a_work_tree_of_a_bare_clone_still_pulls(world, origin):
    bare = world.machine("work").clone(origin, "bare.git", "--bare", init=None)
    bare.git("worktree", "add", "../main", "main")
    clone = type(bare)(bare.path.parent / "main", bare.machine)
    clone.hyphae("init")
    assert clone.git("pull").stdout.startswith("Already up to date")
    assert "hyphae" not in bare.git("push", "origin", "main").stderr
