import os

import pytest
from world import HEADLINE


@pytest.fixture
def plain(world, origin):
    """A clone that has not seen hyphae."""
    return world.machine("work").clone(origin, init=None)


@pytest.fixture
def assert_carries(personal):
    """Check that a clone's plain push takes a thread along, and that its plain pull announces one."""

    def check(clone):
        name = os.urandom(3).hex()
        clone.save(name, task="t")
        assert "HEAD moved" in "".join(outputs(clone.git("push"))) and clone.in_sync()
        personal.git("pull")
        personal.save(name, context="seen")
        personal.git("push")
        assert HEADLINE.format(1) in "".join(outputs(clone.git("pull")))
        clone.hyphae("germinate", name)
        assert clone.json("doctor")["findings"] == []

    def outputs(done):
        return done.stdout, done.stderr  # lefthook prints its scripts' stderr with its own output

    return check


@pytest.fixture
def set_up_of():
    """Every byte of a clone's hooks, config, ignore rules and attributes, and of its work tree outside the store."""

    def snapshot(clone):
        found = {}
        for path in clone.path.rglob("*"):
            top, *rest = path.relative_to(clone.path).parts
            if top != ".hyphae" and (top != ".git" or rest[:1] in (["config"], ["info"], ["hooks"], ["hooks.prev"])):
                content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes()
                found[path] = (content, path.lstat().st_mode)
        return found

    return snapshot
