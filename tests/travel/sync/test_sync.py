import pytest
from support.repos import (
    LINES,
    TOKEN,
    by_name,
    everything_in,
    listed,
    picture,
    push_from_elsewhere,
    start_a_rebase,
    statuses,
)
from travel.notices import follow_advice
from world import HEADLINE, STATE_REF, Clone

pytestmark = pytest.mark.slow


def only(reply):
    (entry,) = reply["results"]
    return entry


def test_it_commits_the_store_alone_and_lists_the_rest(work, personal, origin):
    work.save("retry", task="Retry webhooks")
    work.write("staged.txt", "staged\n")
    work.git("add", "staged.txt")
    work.write("README.md", "edited\n")
    entry = only(work.json("sync"))
    assert (entry["status"], entry["uncommitted"]) == ("synced", ["README.md", "staged.txt"])
    assert origin.files("main") == [".hyphae/.gitattributes", ".hyphae/active/retry.yaml", "README.md"]
    assert work.status() == " M README.md\nA  staged.txt"
    arrived = personal.hyphae("sync")
    assert (arrived.stdout + arrived.stderr).count(HEADLINE.format(1)) == 1
    assert "README.md, staged.txt" in personal.hyphae("germinate").stdout

    refs = origin.out("for-each-ref")
    assert only(work.json("sync"))["steps"] == []
    assert origin.out("for-each-ref") == refs


@pytest.mark.parametrize("rebase", ["false", "true"])
def test_it_follows_the_pull_setting_and_settles_the_store(work, personal, origin, rebase):
    for name in ("edited", "closed"):
        work.save(name, task=f"The {name} one", decisions="First")
    work.hyphae("sync")
    personal.hyphae("sync")
    work.save("edited", "--append", decisions="From work")
    work.hyphae("senescence", "closed")
    work.commit("work.txt")
    work.hyphae("sync")
    personal.git("config", "pull.rebase", rebase)
    personal.commit("personal.txt")
    personal.save("edited", "--append", decisions="From personal")
    personal.save("closed", next_steps="One more thing")
    assert personal.json("sync")["status"] == "synced"
    assert personal.in_sync()
    assert sorted(personal.capsule("edited")["decisions"].splitlines()) == ["First", "From personal", "From work"]
    assert personal.thread("closed")["next_steps"] == "One more thing"
    assert origin.out("log", "--merges", "--format=%B", "main") == (
        "" if rebase == "true" else "Merge origin/main into main"
    )


def test_capsules_alone_need_no_merge_commit_and_no_clean_tree(world, work, origin):
    theirs = push_from_elsewhere(world, origin)
    work.git("config", "pull.rebase", "true")
    work.write("README.md", "edited\n")
    work.save("retry", task="Retry")
    work.hyphae("sync")
    assert (origin.rev("main^"), work.status()) == (theirs, " M README.md")


def test_each_repo_that_cannot_go_on_is_left_as_it_was(world, work):
    names = ("conflict", "offline", "unpublished", "rebasing", "detached", "dirty", "ff", "gone", "ignored", "fine")
    remotes = {name: world.remote(name) for name in names}
    clones = {name: listed(work, remote) for name, remote in remotes.items()}
    for name in ("conflict", "dirty", "ff", "fine"):
        push_from_elsewhere(world, remotes[name], "README.md")
    clones["conflict"].commit("README.md")
    clones["conflict"].write("untracked.txt", "mine\n")
    clones["offline"].commit()
    remotes["offline"].path.rename(world.root / "unplugged")
    clones["unpublished"].git("switch", "-q", "-c", "wip")
    start_a_rebase(clones["rebasing"])
    clones["detached"].git("switch", "-q", "--detach")
    clones["dirty"].write("README.md", "mine\n")
    clones["ff"].git("config", "pull.ff", "only")
    clones["ff"].commit()
    clones["gone"].git("switch", "-q", "-c", "merged")
    clones["gone"].git("push", "-q", "-u", "origin", "merged")
    clones["gone"].commit()
    remotes["gone"].git("branch", "-D", "merged")
    push_from_elsewhere(world, remotes["ignored"], "local.ini")
    clones["ignored"].write(".git/info/exclude", "local.ini\n")
    clones["ignored"].write("local.ini", "mine\n")
    fine = clones.pop("fine")
    fine.commit()
    before = {name: picture(clone) for name, clone in clones.items()}

    reply = work.json("sync", code=1, env={"HYPHAE_REPOS": "~/absent:~/.local"})
    assert reply["status"] == "partial"
    assert statuses(reply) == {
        **{"project": "synced", "fine": "synced", "absent": "missing", ".local": "error", "conflict": "conflict"},
        **{"offline": "offline", "unpublished": "no_upstream", "rebasing": "in_progress", "detached": "detached"},
        **{"dirty": "blocked", "ff": "diverged", "gone": "no_upstream", "ignored": "blocked"},
    }
    results = by_name(reply["results"])
    assert "README.md" in results["conflict"]["message"] and "README.md" in results["dirty"]["message"]
    assert {name: picture(clone) for name, clone in clones.items()} == before
    assert fine.in_sync() and not remotes["gone"].rev("merged")
    assert not (fine.path / ".git/hyphae").exists()


@pytest.mark.parametrize("rebase", ["false", "true"])
def test_a_conflict_takes_its_commits_back_and_the_fruit_still_goes(world, work, origin, rebase):
    push_from_elsewhere(world, origin, "README.md")
    work.git("config", "pull.rebase", rebase)
    work.save("retry", task="Retry")
    work.write("README.md", "staged\n")
    work.git("add", "README.md")
    work.write("README.md", "unstaged\n")
    work.write("intended.txt", "new\n")
    work.git("add", "-N", "intended.txt")
    before = picture(work)
    assert only(work.json("sync", "--commit-all", code=1))["status"] == "conflict"
    assert picture(work) == before
    assert "fruit.yaml" in origin.notes()["work"]


def test_conflict_markers_are_never_committed(work):
    work.write("README.md", "stashed\n")
    work.git("stash", "-q")
    work.commit("README.md")
    work.git("stash", "pop", code=1)
    before = picture(work)
    assert only(work.json("sync", "--commit-all", code=1))["status"] == "in_progress"
    assert picture(work) == before


def test_a_rebase_stashes_only_when_the_user_has_set_that(world, work, origin):
    push_from_elsewhere(world, origin)
    work.git("config", "pull.rebase", "true")
    work.commit()
    work.write("README.md", "edited\n")
    assert "Commit or stash your changes to README.md" in only(work.json("sync", code=1))["message"]
    work.git("config", "rebase.autoStash", "true")
    work.hyphae("sync")
    assert (work.status(), work.out("stash", "list"), origin.rev("main")) == (" M README.md", "", work.rev())


def test_a_staged_file_that_stops_a_merge_is_named(world, work, origin):
    push_from_elsewhere(world, origin)
    work.commit()
    work.write("staged.txt", "half done\n")
    work.git("add", "staged.txt")
    assert "your changes to staged.txt" in only(work.json("sync", code=1))["message"]
    assert work.status() == "A  staged.txt"


def test_commit_all_takes_every_kind_of_change_but_secrets(work, origin):
    for name in ("deleted", "renamed", "folder/file", "file"):
        work.commit(name)
    work.git("rm", "-q", "deleted")
    work.git("mv", "renamed", "moved")
    work.run("rm", "-r", "folder", "file")
    for name in ("folder", "file/inside", ":odd *.txt", "fleeting"):
        work.write(name, "new\n")
    work.git("add", "fleeting")
    work.run("rm", "fleeting")
    work.git("init", "-q", "nested")
    work.write(".env", "DEBUG=1\n")
    work.write("settings.py", f'KEY = "{TOKEN}"\n')
    work.git("add", "settings.py")
    work.hook("pre-commit", "git diff --cached --name-only -- '*.txt' > .git/checked")
    reply = work.json("sync", "--commit-all")
    assert origin.files("main") == [":odd *.txt", "README.md", "file/inside", "folder", "moved"]
    assert only(reply)["uncommitted"] == [".env", "nested/", "settings.py"]
    assert ".env, settings.py" in reply["notices"][0]
    assert work.read(".git/checked") == ":odd *.txt\n"
    assert TOKEN not in everything_in(origin)


def test_commit_all_as_a_setting_holds_for_that_repo_alone(world, work):
    lib = listed(work, world.remote("lib"))
    lib.git("config", "hyphae.commitAll", "true")
    for clone in (work, lib):
        clone.write("new.txt", "new\n")
    work.hyphae("sync")
    assert lib.in_sync() and work.status() == "?? new.txt"


def test_commit_all_leaves_a_submodule_alone(world, work):
    work.git("submodule", "add", "-q", world.remote("lib").url, "lib")
    work.git("commit", "-q", "-m", "Add lib")
    Clone(work.path / "lib", work.machine).commit()
    assert only(work.json("sync", "--commit-all"))["uncommitted"] == ["lib"]


@pytest.mark.parametrize(("hook", "status"), [("pre-commit", "commit_failed"), ("pre-push", "rejected")])
def test_the_users_hooks_can_refuse(world, work, hook, status):
    lib = listed(work, world.remote("lib"))
    lib.hook(hook, "echo lint failed >&2; exit 1")
    lib.write("new.txt", "new\n")
    before = picture(lib)
    assert statuses(work.json("sync", "--commit-all", code=1))["lib"] == status
    assert picture(lib) == before


def test_a_lost_race_is_retried(world, origin):
    rival = world.host.clone(origin, "rival", init=None)
    theirs = rival.commit("theirs.txt")
    work = world.machine("work").clone(origin, init=None)
    work.hook("pre-push", f"echo >> .git/pushes; git -C '{rival.path}' push -q")
    work.hyphae("init")
    work.commit()
    work.save("retry", task="Retry")
    work.hyphae("sync")
    assert work.in_sync() and work.read(".git/pushes") == "\n\n"
    origin.git("merge-base", "--is-ancestor", theirs, "main")
    assert "hook" not in {event["kind"] for event in work.json("activity")["events"]}


def test_a_refused_commit_is_taken_back_and_points_to_side(work, origin):
    origin.hook("update", 'test "$1" != refs/heads/main')
    work.save("retry", task="Retry")
    before = picture(work)
    assert "init --side" in only(work.json("sync", code=1))["message"]
    assert picture(work) == before


def test_a_refused_parcel_makes_it_partial(work, origin):
    origin.hook("update", 'test "$1" = refs/heads/main')
    work.hyphae("fruit", "--priorities", "Ship it")
    entry = only(work.json("sync", code=1))
    assert entry["status"] == "state_not_sent" and "refused by origin" in entry["message"]


def test_a_dry_run_shows_the_plan_and_changes_nothing(world, work, origin):
    push_from_elsewhere(world, origin)
    work.git("fetch", "-q")
    work.commit()
    work.write("new.txt", LINES)
    work.save("retry", task="Retry")
    before = picture(work), origin.out("for-each-ref")
    entry = only(work.json("sync", "--dry-run"))
    assert entry["steps"] == [
        *("fetch origin", "commit 1 thread", "merge 1 commit(s)", "push 2 commit(s) of main to origin"),
        "send what your other machines lack",
    ]
    assert entry["uncommitted"] == ["new.txt"]
    assert (picture(work), origin.out("for-each-ref")) == before


def test_repos_are_fetched_side_by_side(world, work):
    """Each fetch waits until the other has begun."""
    for name, other in (("one", "two"), ("two", "one")):
        wait = f"touch ~/{name}.began; for _ in $(seq 300); do [ -e ~/{other}.began ] && break; sleep 0.1; done"
        command = f"{wait}; [ -e ~/{other}.began ] && git upload-pack"
        listed(work, world.remote(name)).git("config", "remote.origin.uploadpack", command)
    assert work.json("sync")["status"] == "synced"


def test_in_a_fork_pushed_commits_are_never_rewritten(world, work, origin):
    fork = world.remote("fork", empty=True)
    work.git("remote", "add", "fork", fork.url)
    work.git("config", "remote.pushDefault", "fork")
    work.git("config", "hyphae.inRepo", "true")
    work.save("retry", task="Retry")
    work.hyphae("sync")
    pushed = fork.rev("main")
    theirs = push_from_elsewhere(world, origin)
    work.hyphae("sync")
    assert fork.out("rev-parse", "main^@").split() == [pushed, theirs]
    assert origin.out("for-each-ref", "--format=%(objectname)", "refs/heads") == theirs and not origin.sealed_records()

    push_from_elsewhere(world, fork, "other.txt")
    work.commit()
    assert only(work.json("sync", code=1))["message"].endswith("Run: git pull fork main")


def test_state_is_exchanged_even_when_the_branch_cannot_be(work, personal):
    work.hyphae("fruit", "--priorities", "Ship it")
    personal.git("switch", "-q", "-c", "wip")
    personal.hyphae("sync", code=1)
    work.hyphae("sync")
    personal.hyphae("sync", code=1)
    assert "Ship it" in personal.hyphae("status", "--no-fetch").stdout


def test_a_listed_repos_own_store_travels_too(world, work):
    remote = world.remote("lib")
    lib = listed(work, remote)
    lib.hyphae("init", "--side")
    lib.save("parser", task="Parse")
    work.hyphae("sync")
    assert "active/parser.yaml" in remote.files(STATE_REF)


def test_an_empty_remote_gets_its_first_commit(world):
    remote = world.remote("notes", empty=True)
    notes = world.machine("work").clone(remote)
    notes.save("retry", task="Retry")
    notes.hyphae("sync")
    assert remote.files("main") == [".hyphae/.gitattributes", ".hyphae/active/retry.yaml"]


def test_two_work_trees_of_one_repo(world, work, origin):
    tree = work.work_tree("feature")
    tree.git("push", "-q", "-u", "origin", "feature")
    work.hyphae("repos", "add", tree.path)
    for clone, branch in ((work, "main"), (tree, "feature")):
        push_from_elsewhere(world, origin, branch=branch)
        clone.save(branch, task="Work")
    work.hyphae("sync")
    assert work.in_sync() and tree.in_sync()


def test_the_way_off_a_deleted_branch_works_with_a_saved_thread(work, origin):
    work.git("switch", "-qc", "merged")
    work.save("plan", task="First")
    work.git("push", "-u", "origin", "merged")
    work.save("plan", task="Second")
    origin.git("branch", "-D", "merged")
    follow_advice(work, only(work.json("sync", code=None))["message"])
    assert work.out("branch", "--show-current") == "main" and work.thread("plan")["task"] == "Second"
