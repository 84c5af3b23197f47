import json
import shutil
from pathlib import Path

import pytest
from world import BIN

from hyphae.hosts.setup import check

CALLS = json.loads((Path(__file__).parents[1] / "hosts/fixtures/calls.json").read_text())


@pytest.fixture
def hook():
    """Runs a session hook as a host would: from HOME, with the host's input naming the project."""

    def run(clone, host, event="start", *, session="a1", env=None, **changes):
        text = json.dumps(CALLS[host][event]).replace("/shop", str(clone.path)).replace('"a1"', json.dumps(session))
        stdin = json.dumps(json.loads(text) | changes)
        done = clone.hyphae(f"session-{event}", stdin=stdin, env=env, cwd=clone.env["HOME"])
        assert done.stderr == ""
        return json.loads(done.stdout) if done.stdout else None

    return run


@pytest.fixture
def told(hook):
    """What Claude Code's model is told at the start."""
    return lambda clone, **options: hook(clone, "claude", **options)["hookSpecificOutput"]["additionalContext"]


@pytest.fixture
def arrived(work, personal):
    """`personal`, once it has pulled the thread `retry` from `work`."""
    work.save("retry", task="Make delivery survive a restart", next_steps="Test a crash before the acknowledgement")
    work.hyphae("push")
    personal.git("pull")
    return personal


def without_hosts(machine):
    """A PATH with git and hyphae but none of the developer's agent hosts. Stand-ins for those go in ~/programs."""
    programs = machine.path / "programs"
    programs.mkdir(exist_ok=True)
    for name in ("git", "git-upload-pack", "git-receive-pack", "sh", "env", "cat", "ps", "node"):
        if (found := shutil.which(name)) and not (programs / name).exists():
            (programs / name).symlink_to(found)
    return f"{programs}:{BIN}"


def faults_in_settings(project_root=None):
    """What `doctor` finds, but for Codex's wait for approval, which follows every new setup."""
    return [finding for finding in check(project_root) if finding["fix"] != "codex"]
