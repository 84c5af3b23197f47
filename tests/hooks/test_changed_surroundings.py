"""After an upgrade, a move or a change of git, a push still carries state or says why not."""

import shutil
import subprocess

import pytest
from world import Clone, git_version

from hyphae.install import program
from hyphae.install.hooks import installing
from hyphae.install.init import init
from hyphae.install.program import shipped_hook

CAPSULE = ".hyphae/active/retry.yaml"
SCRIPTS = ".git/hyphae/hooks"


@pytest.mark.parametrize("value", ["", "0", "false", "FALSE", "No", "off", "1", "true", "anything"])
def test_sh_and_python_read_the_skip_variable_alike(monkeypatch, value):
    monkeypatch.setenv("HYPHAE_SKIP", value)
    in_sh = subprocess.run(["sh", "-c", f"scripts=.\n{shipped_hook('common.sh')}\nis_skipped"], check=False)
    assert program.is_skipped() == (in_sh.returncode == 0) == (value in ("1", "true", "anything"))


def test_a_push_says_so_when_the_installation_has_gone(work, origin):
    work.write(f"{SCRIPTS}/paths.sh", "python='/moved/python'\npackage='/moved/hyphae'\nprogram='/moved/git-hyphae'\n")
    folders = work.env["PATH"].split(":")
    without_it = {"PATH": ":".join(folder for folder in folders if not shutil.which("git-hyphae", path=folder))}
    assert "hyphae" not in work.git("push", env=without_it).stderr
    work.write(CAPSULE, "task: Retry\n")
    assert "hyphae is no longer at /moved/hyphae" in work.git("push", env=without_it).stderr
    work.git("push")  # it is found on PATH
    assert CAPSULE in origin.files("main") and "/moved" not in work.read(f"{SCRIPTS}/paths.sh")


@pytest.mark.git_version
def test_a_moved_clone_with_a_forwarding_folder_still_carries(world, origin):
    machine = world.machine("work")
    machine.write("hooks/pre-push", "#!/bin/sh\necho theirs >&2\n", executable=True)
    machine.git("config", "--global", "core.hooksPath", "~/hooks")
    clone = machine.clone(origin)
    clone.save("retry", task="t")
    moved = Clone(clone.path.rename(machine.path / "moved"), machine)
    assert moved.git("push").stderr.count("theirs") == 1 and CAPSULE in origin.files("main")
    assert moved.work_tree("feat").out("rev-parse", "--git-path", "hooks") == f"{moved.path}/.git/hyphae/forward"


@pytest.mark.git_version
@pytest.mark.skipif(git_version() >= installing.CONFIG_HOOKS_SINCE, reason="this git runs hooks from its config")
def test_a_git_that_ignores_hooks_in_the_config_carries_all_the_same(world, origin, monkeypatch):
    clone = world.machine("work").clone(origin, init=None)
    monkeypatch.setattr(installing, "CONFIG_HOOKS_SINCE", (2, 0))  # init does as under a newer git
    with clone.inside():
        assert init()[1]["hooks"] == "git config"
    clone.commit()
    clone.write(f"{SCRIPTS}/in-config", "/the/newer/git-core\n")
    clone.write(CAPSULE, "task: Retry\n")
    assert "This git ignores hooks in the config" in clone.git("push").stderr
    assert CAPSULE in origin.files("main") and clone.in_sync()
    with clone.inside():
        assert init()[1]["hooks"] == "the hooks folder"


def test_a_clone_without_the_listener_gains_it_at_the_next_command(work):
    for name in (".git/hooks/reference-transaction", f"{SCRIPTS}/listener.sh", f"{SCRIPTS}/announce.sh"):
        (work.path / name).unlink()
    work.write(f"{SCRIPTS}/paths.sh", "# 0.1.0 0\n" + work.read(f"{SCRIPTS}/paths.sh").partition("\n")[2])
    assert work.hyphae("primordia").stderr == ""
    assert (work.path / ".git/hooks/reference-transaction").exists() and (work.path / SCRIPTS / "announce.sh").exists()


@pytest.mark.git_version
def test_a_submodule_that_its_parent_pushes_sends_its_threads(world, work):
    remote = world.remote("lib")
    work.git("submodule", "add", "-q", remote.url, "lib")
    lib = Clone(work.path / "lib", work.machine)
    lib.hyphae("init", "--side")
    lib.commit()
    lib.save("retry", task="t")
    work.git("commit", "-qam", "Add lib")
    said = work.git("push", "--recurse-submodules=on-demand").stderr
    assert "descriptor" not in said and "active/retry.yaml" in remote.files("refs/hyphae/state")
