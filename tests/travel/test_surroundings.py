"""The hooks over each transport, and in the environments that git runs them in."""

import getpass
import os
import time
from pathlib import Path

import pytest
from support.http_remote import served
from world import GIT, HEADLINE

from hyphae.git.repo import Repo


def assert_hand_over(work, personal, origin, env=None):
    work.commit()
    work.save("café", task="Grünkohl → 日本語")
    assert "HEAD moved" in work.run(GIT, "push", env=env).stderr
    assert work.in_sync() and origin.rev("main") == work.rev() and origin.own_refs()
    announced = personal.run(GIT, "pull", env=env).stderr
    assert HEADLINE.format(1) in announced and "café (work, just now): Grünkohl → 日本語" in announced


def test_over_smart_http(world, origin):
    with served(origin) as proxy:
        assert_hand_over(*(world.machine(name).clone(proxy.url) for name in ("work", "personal")), origin)


@pytest.mark.slow
def test_over_ssh(world, origin, need):
    """A real sshd, started by ssh on a pipe."""
    sshd, host = need("sshd"), world.host
    for key in ("host_key", "user_key"):
        host.run(need("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", key)
    settings = host.write(
        "sshd_config",
        f"HostKey {host.path}/host_key\nAuthorizedKeysFile {host.path}/user_key.pub\nStrictModes no\nUsePAM no\n"
        f"PermitUserRC no\nSetEnv HOME={host.path} PATH={Path(GIT).parent}:/usr/bin:/bin\n",
    )
    if (refusal := host.run(sshd, "-t", "-f", settings, code=None)).returncode:
        need(f"an sshd that starts ({refusal.stderr.strip()})")
    client = host.write(
        "ssh_config",
        f"ProxyCommand {sshd} -i -f {settings}\nIdentityFile {host.path}/user_key\nIdentitiesOnly yes\nBatchMode yes\n"
        "UserKnownHostsFile /dev/null\nStrictHostKeyChecking no\nLogLevel error\n",
    )
    machines = [world.machine(name) for name in ("work", "personal")]
    for machine in machines:
        machine.git("config", "--global", "core.sshCommand", f"ssh -F {client}")
    url = f"ssh://{getpass.getuser()}@remote.invalid{origin.path}"
    assert_hand_over(*(machine.clone(url) for machine in machines), origin)


def test_from_a_graphical_clients_bare_path_and_the_c_locale(work, personal, origin):
    assert_hand_over(work, personal, origin, {"PATH": "/usr/bin:/bin", "LANG": None, "LC_ALL": "C"})


@pytest.mark.slow
def test_in_a_cp1252_locale(world, work, personal, origin, need):
    made = world.host.run(need("localedef"), "-i", "en_US", "-f", "CP1252", "./en_US.CP1252", code=None)
    if made.returncode:
        need("the locale sources")
    locale = {"LOCPATH": str(world.host.path), "LC_ALL": "en_US.CP1252"}
    assert_hand_over(work, personal, origin, locale)
    typed = os.fsdecode("café".encode("cp1252"))
    listed = personal.hyphae("primordia", env=locale).stdout
    assert typed in listed and "???" in listed
    personal.hyphae("sporulate", typed, "--context", typed, env=locale)
    assert personal.capsule("café")["context"] == "café"


def test_nothing_is_imported_from_the_work_tree(work, personal, origin):
    for clone in (work, personal):
        for name in ("yaml.py", "json.py", "hyphae/__init__.py", "sitecustomize.py"):
            clone.write(name, "open('imported', 'w')")
    work.save("a", task="t")
    assert "HEAD moved" in work.git("push", env={"PYTHONPATH": "."}).stderr
    assert HEADLINE.format(1) in personal.git("pull", env={"PYTHONPATH": "."}).stderr
    assert not (work.path / "imported").exists() and not (personal.path / "imported").exists()


def test_no_hook_loads_click_or_pygit2(work, personal):
    def imported_by(clone, command):
        said = clone.git(command).stderr
        modules = [line.rpartition("|")[2].strip() for line in said.splitlines() if line.startswith("import time")]
        assert "hyphae.store.store" in modules
        return set(modules)

    for clone in (work, personal):
        script = clone.path / ".git/hyphae/hooks/common.sh"
        script.write_text(script.read_text().replace("-X utf8", "-X utf8 -X importtime"))
    work.save("a", task="t")
    slow = {"click", "pygit2"}
    assert not imported_by(work, "push") & slow and work.in_sync()
    assert not imported_by(personal, "pull") & slow


def test_a_moved_repo_keeps_its_hooks(work, personal, origin):
    for clone in (work, personal):
        clone.path = clone.path.rename(clone.path.with_name("moved 'here'"))
    assert_hand_over(work, personal, origin)


@pytest.mark.slow
@pytest.mark.parametrize("shell", ["dash", "busybox", "bash"])
def test_under_other_shells(work, personal, origin, need, shell):
    """With busybox, its cat and grep stand in too."""
    tools = work.machine.path / "tools"
    tools.mkdir()
    for name in ("sh", "cat", "grep", "rm") if shell == "busybox" else ("sh",):
        (tools / name).symlink_to(need(shell))
    for clone in (work, personal):
        clone.hook("pre-push", "cat > .git/given")
        clone.hyphae("init")
        for path in (*(clone.path / ".git/hyphae/hooks").iterdir(), *(clone.path / ".git/hooks").iterdir()):
            path.write_text(path.read_text().replace("#!/bin/sh", f"#!{tools}/sh"))
    assert_hand_over(work, personal, origin, {"PATH": f"{tools}:{work.env['PATH']}"})
    assert work.read(".git/given").startswith("refs/heads/main ")


@pytest.mark.slow
def test_a_helper_that_waits_at_a_prompt_ends_with_its_git(work, need):
    need("ps")
    work.git("config", "alias.ask", "!sh -c 'trap \"echo restored > .git/ended\" TERM; sleep 60 & wait'; true")
    with work.inside():
        assert Repo(".").run("ask", terminal=True, timeout=3).reason == "no answer within 3 s"
    for _ in range(100):
        time.sleep(0 if (work.path / ".git/ended").exists() else 0.1)
    assert (work.path / ".git/ended").exists()
