import os
import threading
from pathlib import Path

import pytest
import yaml
from support.repos import (
    TOKEN,
    by_name,
    everything_with_the_key,
    listed,
    picture,
    push_from_elsewhere,
    start_a_rebase,
    statuses,
)

from hyphae.api import Hyphae

GOOSE = """extensions:
  developer: {enabled: true, envs: {KEY: hunter2}}
  memory: {enabled: %s}
  unused: {enabled: false}
"""


def repos_of(clone, **options):
    reply = clone.json("fruit", **options)
    return reply, by_name(yaml.safe_load(Path(reply["path"]).read_text())["repos"])


def orphan(clone):
    clone.git("switch", "-q", "-f", "--orphan", "pages")
    clone.commit("index.html")


def sent_fruit(remote):
    return yaml.safe_load(remote.notes()["work"]["fruit.yaml"])


def test_it_records_and_warns_of_all_that_is_only_here(world, work):
    lib, tools, site = (work.machine.clone(world.remote(name), init=None) for name in ("lib", "tools", "site"))
    work.hyphae("repos", "add", site.path)
    lib.git("switch", "-q", "-c", "wip")
    lib.commit()
    lib.commit()
    lib.write("README.md", "stashed\n")
    lib.git("stash", "-q")
    names = sorted(["README.md", " lead", "a -> b", 'say "hi"', "né/日本.txt", "two\nlines"])
    for name in names:
        tools.write(name, "new\n")
    start_a_rebase(site)
    work.save("retry", task="Retry")
    before = [picture(clone) for clone in (work, lib, tools, site)]

    reply, repos = repos_of(work, env={"HYPHAE_REPOS": f"~/lib::{work.path}", "HYPHAE_EXTRA_REPOS": f"{tools.path}/"})
    assert (reply["repos_captured"], reply["dirty_repos"], reply["threads_captured"]) == (4, 2, 1)
    assert set(reply["warnings"]) >= {
        *("lib: 2 commits on wip exist only on this machine", "lib: wip has no upstream"),
        *("lib: 1 stash exists only on this machine", "site: a rebase is half done on this machine"),
        "tools: 6 files left uncommitted on this machine",
    }
    assert repos["project"]["clean"] and repos["tools"]["dirty_files"] == names
    assert (repos["lib"]["path"], repos["lib"]["branch"]) == ("~/lib", "wip")
    assert repos["lib"]["last_commit"] == lib.out("log", "-1", "--format=%h %s")
    assert [picture(clone) for clone in (work, lib, tools, site)] == before


def test_each_move_of_a_listed_repos_refs_shows_in_the_next_fruit(world, work):
    lib = listed(work, world.remote("lib"))
    lib.git("switch", "-q", "-c", "deep/down/wip")
    moves = [
        (lib.commit, "1 commit on deep/down/wip"),
        (lib.commit, "2 commits on deep/down/wip"),
        (lambda: lib.git("push", "-q", "origin", "HEAD~1:refs/heads/deep/part"), "1 commit on deep/down/wip"),
        (lambda: lib.git("branch", "-m", "renamed"), "1 commit on renamed"),
    ]
    with work.inside(), pytest.MonkeyPatch.context() as patch:
        patch.setattr("hyphae.machine.repo_state.is_settled", lambda _: True)
        for move, expected in moves:
            move()
            for _ in range(2):  # from git, then from the cache
                assert f"lib: {expected} exist" in Hyphae().fruit()["warnings"][0]


def test_head_and_root_commit_follow_a_commit_a_reset_and_an_orphan_branch(work):
    moves = (work.commit, work.commit, lambda: work.git("reset", "-q", "HEAD~1"), lambda: orphan(work), work.commit)
    with work.inside():
        for move in moves:
            move()
            [entry] = yaml.safe_load(Path(Hyphae().fruit()["path"]).read_text())["repos"]
            assert entry["last_commit"] == work.out("log", "-1", "--format=%h %s")
            assert entry["root_commit"] == work.out("rev-list", "--max-parents=0", "HEAD")


def test_many_dirty_files_become_a_count_and_any_name_will_do(work):
    for number in range(230):
        work.write(f"many/{number}", "x")
    work.write(os.fsdecode(b"caf\xe9"), "not UTF-8\n")
    reply, repos = repos_of(work)
    assert (len(repos["project"]["dirty_files"]), repos["project"]["dirty_count"]) == (200, 231)
    assert reply["patches_created"] == 1


@pytest.mark.slow
def test_a_repo_that_is_missing_plain_or_stalled_is_named(world, work):
    stalled = listed(work, world.remote("stalled"))
    stalled.git("config", "core.fsmonitor", stalled.hook("monitor", "exec sleep 600"))
    (work.machine.path / "plain").mkdir()
    reply, _ = repos_of(work, env={"HYPHAE_REPOS": "~/absent:~/plain"})
    absent, plain, slow = reply["warnings"]
    assert absent == "~/absent was not read: the folder is missing"
    assert plain == "~/plain was not read: it is not a git repository"
    assert slow.startswith("~/stalled was not read") and "no answer" in slow
    assert reply["repos_captured"] == 1


def test_a_mount_that_hangs_costs_only_its_own_repo(work, monkeypatch):
    """Every look at a path on such a mount waits for ever, before any git is started."""
    mount, released, real_stat, real_lstat = f"{work.machine.path}/nfs", threading.Event(), os.stat, os.lstat

    def hanging(look):
        return lambda path, **options: (str(path).startswith(mount) and released.wait(60), look(path, **options))[1]

    work.git("config", "hyphae.repo", "~/nfs/lib")
    monkeypatch.setattr("hyphae.machine.repos.DISK_SECONDS", 0.1)
    monkeypatch.setattr("hyphae.machine.repo_state.STATUS_SECONDS", 1.5)
    monkeypatch.setattr(os, "stat", hanging(real_stat))
    monkeypatch.setattr(os, "lstat", hanging(real_lstat))
    with work.inside():
        reply = Hyphae().fruit()
        released.set()
    assert reply["repos_captured"] == 1 and reply["warnings"][0].startswith("~/nfs/lib was not read: no answer")


def test_it_says_that_a_patch_stays(work):
    work.write("draft.txt", "half done\n")
    assert "1 patch(es) kept on this machine" in work.hyphae("fruit").stdout


def test_a_hook_in_a_linked_work_tree_reads_each_repo_as_itself(world, work, origin):
    lib = listed(work, world.remote("lib"))
    lib.git("switch", "-q", "-c", "wip")
    lib.write("only-in-lib", "new\n")
    tree = work.work_tree("feature")
    tree.commit()
    tree.git("push", "-q", "-u", "origin", "feature")
    seen = {name: (repo["branch"], repo["dirty_files"]) for name, repo in by_name(sent_fruit(origin)["repos"]).items()}
    assert seen == {"project": ("main", []), "project-feature": ("feature", []), "lib": ("wip", ["only-in-lib"])}
    row = by_name(work.json("germinate", "--no-fetch")["repos"])["project-feature"]
    assert (row["local_path"], row["notes"]) == ("~/project-feature", [])


def test_no_credential_and_no_home_path_travels(world, work, origin):
    lib = listed(work, world.remote("lib"))
    lib.git("remote", "set-url", "origin", f"https://dev:{TOKEN}@example.invalid/lib.git")
    work.hyphae("fruit")
    lib.write(f"{TOKEN}.txt", "")
    work.write(".hyphae/active/typed.yaml", f"thread_name: {TOKEN}\ntask: Typed by hand\n")
    work.hyphae("fruit")
    work.hyphae("fruit", "--working-memory", f"See {work.path}/README.md", "--push", env={"HYPHAE_REPOS": "~/absent"})
    assert by_name(sent_fruit(origin)["repos"])["lib"]["remote"] == "https://example.invalid/lib.git"
    assert TOKEN not in everything_with_the_key(origin) and str(work.machine.path) not in everything_with_the_key(
        origin
    )


def test_repos_add_remove_and_list(world, work):
    lib = work.machine.clone(world.remote("lib"), init=None)
    lib.write("src/file", "")
    work.hyphae("repos", "add", "../lib/src")
    assert work.json("repos", "add", "~/lib")["repos"] == [
        {"path": "~/project", "source": "store", "status": "present"},
        {"path": "~/lib", "source": "hyphae.repo", "status": "present"},
    ]
    assert work.json("repos", "add", "~", code=1)["status"] == "error"
    lib.path.rename(world.root / "moved")
    assert work.json("repos", "list")["repos"][1]["status"] == "missing"
    assert len(work.json("repos", "remove", "~/lib")["repos"]) == 1
    assert work.json("repos", "remove", "~/lib", code=1)["status"] == "not_found"
    assert "HYPHAE_REPOS" in work.json("repos", "remove", "~/lib", code=1, env={"HYPHAE_REPOS": "~/lib"})["message"]


def test_the_menu_finds_each_repo_whatever_its_path(world, work, personal, origin):
    remotes = {name: world.remote(name) for name in ("behind", "mirrored", "branched", "absent")}
    there = {name: listed(work, remote) for name, remote in remotes.items()}
    listed(personal, remotes["behind"], "src/b")
    listed(personal, remotes["branched"], "src/c")
    listed(personal, remotes["mirrored"], "src/m").git("remote", "set-url", "origin", "/another/host.git")
    there["behind"].commit()
    there["behind"].git("push", "-q")
    there["branched"].git("switch", "-q", "-c", "wip")
    there["branched"].commit()
    there["mirrored"].write("draft.txt", "draft\n")
    for clone, memory in ((work, "true"), (personal, "false")):
        clone.machine.write(".config/goose/config.yaml", GOOSE % memory)
    work.hyphae("fruit", "--push")
    assert sent_fruit(origin)["goose_extensions"] == ["developer", "memory"]
    assert "hunter2" not in everything_with_the_key(origin)

    menu = personal.json("germinate")
    repos = by_name(menu["repos"])
    assert (menu["origin"], menu["cross_machine"], menu["extension_gaps"]) == ("work", True, ["memory"])
    only_there = ["1 commit on wip exists only on work", "push wip from work first"]
    assert {name: (repo["status"], repo["local_path"], repo["notes"]) for name, repo in repos.items()} == {
        "project": ("present", "~/code/elsewhere", []),
        "behind": ("present", "~/src/b", ["behind here"]),
        "mirrored": ("present", "~/src/m", ["1 file left uncommitted on work"]),
        "branched": ("present", "~/src/c", ["on main here, on wip there", *only_there]),
        "absent": ("missing", "", ["missing here"]),
    }
    keys = ("current_branch", "fruit_branch", "branch_mismatch", "fruit_clean", "fruit_dirty_files")
    assert [repos["branched"][key] for key in keys] == ["main", "wip", True, True, []]
    assert [repos["mirrored"][key] for key in keys] == ["main", "main", False, False, ["draft.txt"]]
    personal.run("sh", "-c", repos["absent"]["action"])
    assert by_name(personal.json("germinate")["repos"])["absent"]["status"] == "present"


@pytest.mark.git_version
def test_the_menus_switch_works_for_a_branch_that_is_not_fetched_or_looks_like_an_option(world, work, personal):
    remote = world.remote("lib")
    there, here = listed(work, remote), listed(personal, remote)
    there.git("switch", "-q", "-c", "wip")
    there.commit()
    there.git("push", "-q", "-u", "origin", "wip")
    work.hyphae("fruit", "--push")
    personal.run("sh", "-c", by_name(personal.json("germinate")["repos"])["lib"]["action"])
    assert here.rev() == there.rev()

    for clone in (there, here):
        clone.git("update-ref", "refs/heads/--discard-changes", "HEAD")
    there.git("symbolic-ref", "HEAD", "refs/heads/--discard-changes")
    work.hyphae("fruit", "--push")
    here.write("README.md", "mine\n")
    personal.run("sh", "-c", by_name(personal.json("germinate", "--fetch")["repos"])["lib"]["action"])
    assert (here.out("branch", "--show-current"), here.read("README.md")) == ("--discard-changes", "mine\n")


@pytest.mark.slow
def test_pull_fast_forwards_what_it_safely_can(world, work, personal):
    remotes = {name: world.remote(name) for name in ("behind", "diverged", "dirty", "offline", "unlisted", "absent")}
    for remote in remotes.values():
        listed(work, remote)
    here = {name: listed(personal, remotes[name], f"src/{name}") for name in ("behind", "diverged", "dirty", "offline")}
    here["unlisted"] = personal.machine.clone(remotes["unlisted"], init=None)
    for name in here:
        push_from_elsewhere(world, remotes[name], "README.md")
    work.hyphae("fruit", "--push")
    here["diverged"].commit()
    here["dirty"].write("README.md", "mine\n")
    remotes["offline"].path.rename(world.root / "unplugged")
    behind = here.pop("behind")
    behind.write("untracked.txt", "mine\n")
    before = [picture(clone) for clone in here.values()]

    reply = personal.json("germinate", "--pull")
    assert reply["status"] == "repos_synced"
    assert statuses(reply) == {
        **{"project": "up_to_date", "behind": "pulled", "diverged": "diverged", "dirty": "blocked"},
        **{"offline": "offline", "unlisted": "not_listed", "absent": "missing"},
    }
    assert (behind.rev(), behind.status()) == (remotes["behind"].rev("main"), "?? untracked.txt")
    assert [picture(clone) for clone in here.values()] == before
