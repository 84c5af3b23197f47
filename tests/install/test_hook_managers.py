"""Beside the real husky, lefthook, pre-commit and git-lfs, and in shared, tracked and linked hooks folders."""

import pytest
from world import git_version

RECORD = "echo theirs >> .git/ran"
LEFTHOOK = f"""\
pre-push:
  scripts:
    "check.sh":
      runner: sh
pre-commit:
  commands:
    note:
      run: {RECORD}
"""
PRE_COMMIT = f"""\
repos:
- repo: local
  hooks:
  - {{id: note, name: note, entry: sh -c '{RECORD}', language: system, always_run: true, stages: [pre-push]}}
"""


def husky(clone, need):
    clone.commit(".husky/pre-push", f"{RECORD}\n")
    clone.run(need("husky"))


def lefthook(clone, need):
    if git_version() < (2, 31):
        pytest.skip("lefthook needs git 2.31")
    clone.write(".lefthook/pre-push/check.sh", f"{RECORD}\n", executable=True)
    clone.write("lefthook.yml", LEFTHOOK)
    clone.git("add", "-A")
    clone.git("commit", "-qm", "Use lefthook", "--allow-empty")
    clone.run(need("lefthook"), "install", "--force")


def pre_commit(clone, need):
    clone.commit(".pre-commit-config.yaml", PRE_COMMIT)
    clone.run(need("pre-commit"), "install", "--hook-type", "pre-push")


def global_folder(clone, _):
    clone.machine.write("my hooks/pre-push", f"#!/bin/sh\n{RECORD}\n", executable=True)
    clone.git("config", "--global", "core.hooksPath", "~/my hooks")


def commit_hook(clone):
    clone.write("hooks/pre-push", f"#!/bin/sh\n{RECORD}\n", executable=True)
    clone.git("add", "hooks")
    clone.git("commit", "-qm", "Share a hook")


def tracked_folder(clone, _):
    commit_hook(clone)
    clone.git("config", "core.hooksPath", "hooks")


def linked_hook(clone, _):
    commit_hook(clone)
    (clone.path / ".git/hooks/pre-push").unlink(missing_ok=True)
    (clone.path / ".git/hooks/pre-push").symlink_to("../../hooks/pre-push")


def linked_folder(clone, _):
    commit_hook(clone)
    (clone.path / ".git/hooks").rename(clone.path / ".git/samples")
    (clone.path / ".git/hooks").symlink_to("../hooks")


MANAGERS = [
    *(pytest.param(manager, marks=pytest.mark.slow) for manager in (husky, lefthook, pre_commit)),
    global_folder,
    tracked_folder,
    pytest.param(linked_hook, marks=pytest.mark.slow),
    pytest.param(linked_folder, marks=pytest.mark.slow),
]


def assert_both_run(clone, assert_carries):
    clone.commit()
    ran = clone.write(".git/ran", "")
    assert_carries(clone)
    assert ran.read_text() == "theirs\n"


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("manager", MANAGERS)
def test_theirs_first(plain, personal, need, assert_carries, set_up_of, manager):
    manager(plain, need)
    plain.commit()
    before = set_up_of(plain)
    plain.hyphae("init")
    assert plain.status() == ""
    assert_both_run(plain, assert_carries)
    personal.git("switch", "-q", "-c", "feat")
    personal.save("elsewhere", task="On another branch")
    personal.git("push", "-q", "-u", "origin", "feat")
    assert "On another branch" in plain.git("pull").stderr  # it is up to date, so only the listener hears it
    plain.hyphae("uninstall")
    after = set_up_of(plain)
    assert {path.name for path in before | after if before.get(path) != after.get(path)} == {"notes.txt"}


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("manager", MANAGERS)
def test_theirs_after_ours(work, need, assert_carries, manager):
    manager(work, need)
    displaced = git_version() < (2, 54) and manager is not pre_commit
    assert ("The hooks are not live" in work.hyphae("primordia").stderr) == displaced
    if displaced:
        assert "hooks" in [finding["check"] for finding in work.json("doctor", code=1)["findings"]]
    work.hyphae("doctor", "--fix")
    assert work.status() == ""
    assert_both_run(work, assert_carries)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("manager", "again"),
    [(husky, "husky"), (lefthook, "lefthook install -f"), (pre_commit, "pre-commit install -t pre-push")],
)
def test_reinstalling_theirs_does_not_displace_ours(plain, need, assert_carries, manager, again):
    manager(plain, need)
    plain.hyphae("init")
    plain.run(*again.split())
    assert_both_run(plain, assert_carries)


def test_a_shared_folder_is_never_written_and_all_its_hooks_still_run(plain, world, origin):
    global_folder(plain, None)
    shared = plain.machine.path / "my hooks"
    plain.hyphae("init")
    plain.machine.write("my hooks/commit-msg", '#!/bin/sh\ngrep -q Signed "$1"\n', executable=True)
    plain.git("commit", "--allow-empty", "-m", "Unchecked", code=1)
    linked = plain.work_tree("feat")
    linked.git("commit", "--allow-empty", "-m", "Unchecked", code=1)
    plain.git("commit", "--allow-empty", "-m", "Signed")
    origin.git("config", "receive.maxInputSize", "1")
    plain.git("push", code=1)  # leaves its plan behind
    assert sorted(path.name for path in shared.iterdir()) == ["commit-msg", "pre-push"]

    plain.path = plain.path.rename(plain.path.with_name("moved"))
    plain.git("commit", "--allow-empty", "-m", "Unchecked", code=1)
    assert plain.machine.clone(origin, "other", init=None).out("config", "core.hooksPath") == "~/my hooks"


@pytest.mark.slow
@pytest.mark.parametrize("lfs_first", [True, False])
def test_large_files_still_upload(plain, origin, need, assert_carries, lfs_first):
    need("git-lfs")
    plain.git("remote", "set-url", "origin", f"file://{origin.path}")
    if not lfs_first:
        plain.hyphae("init")
    plain.git("lfs", "install", "--local", code=None)  # it refuses to replace a hook, but sets its filters
    if lfs_first:
        plain.hyphae("init")
    plain.git("lfs", "track", "*.bin")
    plain.commit(".gitattributes", plain.read(".gitattributes"))
    plain.commit("large.bin", "x" * 5000)
    assert_carries(plain)
    assert [path.stat().st_size for path in (origin.path / "lfs/objects").rglob("*") if path.is_file()] == [5000]

    plain.hyphae("uninstall")
    assert "git lfs pre-push" in plain.read(".git/hooks/pre-push")


@pytest.mark.slow
@pytest.mark.parametrize("command", ["init", "uninstall"])
def test_a_hook_that_is_written_into_the_forwarding_folder_is_kept(plain, command):
    global_folder(plain, None)
    plain.hyphae("init")
    plain.git("config", "--global", "--unset", "core.hooksPath")
    assert "no longer needed" in plain.hyphae("doctor", code=1).stdout
    plain.write(f"{plain.out('rev-parse', '--git-path', 'hooks')}/pre-commit", "#!/bin/sh\nexit 1\n", executable=True)
    plain.hyphae(command)
    plain.git("commit", "--allow-empty", "-m", "Refused", code=1)
    plain.git("config", "core.hooksPath", code=1)


@pytest.mark.slow
def test_beside_lefthook_in_a_new_work_tree_and_after_git_clean(plain, need, origin):
    lefthook(plain, need)
    plain.write(".lefthook/pre-push/check.sh", "true\n", executable=True)
    plain.git("commit", "-qam", "Check nothing", env={"LEFTHOOK": "0"})
    plain.hyphae("init")
    plain.git("clean", "-fdX")
    for clone, branch in ((plain, "main"), (plain.work_tree("feat"), "feat")):
        clone.save(branch, task="t")
        clone.git("push", "-u", "origin", branch)
        assert f".hyphae/active/{branch}.yaml" in origin.files(branch)
