"""The parts of git/ that can be checked without hooks."""

import os
import random

import pytest

from hyphae.git import objects
from hyphae.git.push_under_way import PushArguments, without_split_values
from hyphae.git.repo import NoRepoError, Repo


@pytest.mark.parametrize(
    ("line", "options", "dry_run", "refspecs"),
    [
        ("-o ci.skip -n origin main", ["ci.skip"], True, ["main"]),
        ("-o merge_request.title=Fix the queue origin main", [], False, ["main"]),
        ("-o title=Drop the -n flag -o ci.skip", ["ci.skip"], False, []),
        ("--push-option=title=Drop -n -u origin", [], False, []),
        ("origin -o ci.variable=A=1 -u main", ["ci.variable=A=1"], False, ["main"]),
    ],
)
def test_a_command_line_that_ps_has_split(line, options, dry_run, refspecs):
    asked = PushArguments(without_split_values(line.split(), "origin", {"refs/heads/main"}))
    assert (asked.push_options, asked.dry_run, asked.refspecs) == (options, dry_run, refspecs)


@pytest.mark.git_version
@pytest.mark.parametrize("hash_name", ["sha1", "sha256"])
def test_edited_trees_are_those_that_git_writes(world, hash_name):
    clone = world.machine("work").new_repo("trees", f"--object-format={hash_name}")
    paths = ["a.b", "a/x", "a-b/é", "a0", "a/b c/d", "z/1", "z/2"]
    chance, tree = random.Random(1), ""
    with clone.inside():
        repo = Repo(".")
        for _ in range(8):
            sizes = (0, 15, 16, 3000)
            changes = {
                path: chance.choice([None, chance.randbytes(chance.choice(sizes))]) for path in chance.sample(paths, 4)
            }
            tree = objects.edit_tree(repo, tree, changes)
            for path, data in changes.items():
                (clone.path / path).unlink(missing_ok=True) if data is None else clone.write(path, data)
            assert clone.git("fsck", "--strict", "--no-dangling").stdout == ""
            clone.git("add", "-A")
            assert (tree or objects.empty_tree(repo)) == clone.out("write-tree")


def test_a_linked_work_tree_opens_as_git_would_open_it(world, origin):
    clone = world.machine("work").clone(origin, init=None)
    tree = clone.work_tree("feat")
    tree.commit()
    with clone.inside():
        for start, other in ((clone, tree), (tree, clone)):
            quick, slow = Repo(str(start.path)).linked(str(other.path)), Repo(str(other.path))
            for name in ("root", "git_dir", "common_dir", "hooks_dir", "head"):
                assert getattr(quick, name) == getattr(slow, name)


def test_gits_remedy_for_a_repo_of_another_owner_is_passed_on(world, origin):
    clone = world.machine("work").clone(origin, init=None)
    with clone.inside():
        os.environ["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
        if clone.git("status", env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}, code=None).returncode == 0:
            pytest.skip("this git has no safe.directory")
        with pytest.raises(NoRepoError) as refusal:
            Repo(".")
    assert refusal.value.hint.endswith(f"git config --global --add safe.directory {clone.path}")
