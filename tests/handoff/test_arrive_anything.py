"""Random work trees go from A to B to C and back, changing on the way, and arrive as they left."""

import os
import random
import shutil

import pytest
from support.handover import act, arrive, clone_with_code, everything, files_of, leave, standing

from hyphae.handoff.arrive import arrive as arrive_in

NAMES = [
    "a", "b.txt", "src", "with space", "-dash", "é日本", 'quo"te', "back\\slash", "new\nline", "*", ":(top)x", "tab\t",
    os.fsdecode(b"\xff\xfe"), " lead", "CaSe", "case",
]  # fmt: skip
SEEDS = range(int(os.environ.get("HYPHAE_TEST_SEEDS", "3")))


class Editor:
    """Does to a work tree what people do."""

    def __init__(self, clone, dice):
        self.clone, self.dice = clone, dice

    def work(self, steps):
        actions = [self.write] * 4 + [self.stage] * 3 + [self.edit] * 2
        actions += [self.link, self.remove, self.rename, self.flip_mode, self.intend, self.untrack, self.commit]
        for _ in range(steps):
            self.dice.choice(actions)()

    def write(self):
        self.free_path().write_bytes(self.content())

    def edit(self):
        if (path := self.some_file()) and not path.is_symlink():
            path.write_bytes(path.read_bytes() + self.content())

    def link(self):
        self.free_path().symlink_to(self.dice.choice(["../outside", "/nowhere", "elsewhere", "."]))

    def remove(self):
        if path := self.some_file():
            path.unlink()

    def rename(self):
        if path := self.some_file():
            parked = path.rename(self.clone.path.parent / "parked")
            parked.rename(self.free_path())
            self.git("add", "-A") if self.dice.random() < 0.3 else None

    def flip_mode(self):
        if (path := self.some_file()) and not path.is_symlink():
            path.chmod(path.stat().st_mode ^ 0o111)

    def stage(self):
        self.git("add", "--", self.some_file() or ".")

    def intend(self):
        self.git("add", "-N", "--", self.some_file() or ".")

    def untrack(self):
        self.git("rm", "-q", "-f", "--cached", "--", self.some_file() or "none")

    def commit(self):
        self.git("commit", "-q", "-m", "Step", *self.dice.choice([(), (), ("--amend",)]))

    def git(self, *arguments):
        self.clone.git("--literal-pathspecs", *arguments, code=None)

    def content(self):
        kinds = [b"", b"line\n" * 3, b"dos\r\nlines\r\n", b"no end", self.dice.randbytes(200) + b"\0"]
        return self.dice.choice(kinds) + self.dice.choice([b"", b"%d\n" % self.dice.randrange(99)])

    def some_file(self):
        names = sorted(files_of(self.clone))
        return self.clone.path / self.dice.choice(names) if names else None

    def free_path(self):
        """It replaces whatever was there, so that files become folders and folders files."""
        path = self.clone.path
        for name in self.dice.choices(NAMES, k=self.dice.choice([1, 1, 2, 3])):
            if path.is_symlink() or path.is_file():
                path.unlink()
            path.mkdir(exist_ok=True)
            path /= name
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
        return path


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_work_tree_goes_round(world, origin, seed):
    dice = random.Random(seed)
    a, b, c = (clone_with_code(world, origin, name) for name in "abc")
    a.git("switch", "-q", "-c", "feature")
    Editor(a, dice).work(8)
    a.git("add", "-A")
    a.git("commit", "-q", "--allow-empty", "-m", "Begin the feature")
    a.git("push", "-q", "-u", "origin", "feature")
    for here, there in ((a, b), (b, c), (c, a)):
        Editor(here, dice).work(14)
        here.write("progress", here.machine.name)
        left = standing(here)
        assert leave(here)["stays"] == []
        assert standing(here) == left
        before = everything(there)
        arrive(there)
        assert standing(there) == left
    arrive(a, undo=True, status="undone")
    assert everything(a) == before
    a.git("fsck", "--no-dangling")


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("seed", SEEDS)
def test_random_work_on_both_sides_is_merged_or_set_aside_and_undone(world, origin, seed):
    dice = random.Random(seed)
    a, b = (clone_with_code(world, origin, name) for name in "ab")
    a.git("switch", "-q", "-c", "feature")
    a.commit()
    Editor(a, dice).work(12)
    leave(a)
    arrive(b)
    for clone in (a, b):
        Editor(clone, dice).work(8)
    b.write("progress", "b")
    leave(b)
    before = everything(a)
    for wish in ("merge", "set_aside"):
        result = act(a, arrive_in, **{wish: True})
        assert result["status"] in ("arrived", "conflict") and a.read("progress") == "b", result
        arrive(a, undo=True, status="undone")
        assert everything(a) == before
    a.git("fsck", "--no-dangling")
