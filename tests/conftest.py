import os
import shutil

import pytest
from support.required import missing
from support.threads import publish, save
from world import World

pytest_plugins = ["support.agent_fixtures", "support.mcp_fixtures", "support.terminal_fixtures"]

FOREIGN = ("GIT_", "HYPHAE_", "AGENT_", "SPORE_", "CLAUDE", "CODEX", "CURSOR", "GEMINI", "GOOSE", "XDG_")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since a test often waits: for the disk, a time limit or a server."""
    return (os.cpu_count() or 1) + 1


@pytest.fixture(autouse=True)
def sealed(tmp_path, monkeypatch):
    """Code that runs in the test's own process never sees the developer's settings."""
    for name in list(os.environ):
        if name.startswith(FOREIGN):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "nobody"))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def need():
    """The path of a program that a test drives. Without it the test is skipped, by that name."""

    def find(program):
        path = shutil.which(program) or shutil.which(program, path="/usr/sbin")
        if not path:
            missing(program)
        return path

    return find


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)


@pytest.fixture
def origin(world):
    return world.remote()


@pytest.fixture
def work(world, origin):
    return world.machine("work").clone(origin)


@pytest.fixture
def personal(world, origin):
    return world.machine("personal").clone(origin, "code/elsewhere")


@pytest.fixture
def shared(work, personal):
    """Both clones have the thread `retry`, committed."""
    save(work, task="Survive a restart", decisions="Use SQLite\nFive tries", next_steps="Write the test")
    publish(work)
    personal.git("pull", "-q")
