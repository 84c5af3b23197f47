"""Clones that hand work over in the test's own process, and how a clone stands."""

import os
import shlex
import subprocess

import pytest

from hyphae.handoff import arrive as arriving
from hyphae.handoff import forget as forgetting
from hyphae.handoff import leave as leaving
from hyphae.machine.what_stays import what_stays
from hyphae.store.store import open_store

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def clone_with_code(world, origin, machine, *options):
    """It has agreed to send code. It has no hooks, which `leave` and `arrive` do not need."""
    return world.machine(machine).clone(origin, None, "-c", "hyphae.code=true", *options, init=None)


def clone_fixture(machine):
    """A fixture of that name, for a test module to assign."""
    return pytest.fixture(lambda world, origin: clone_with_code(world, origin, machine), name=machine)


def act(clone, action, *arguments, **options):
    with clone.inside():
        store = open_store()
        return store.report.added_to(action(store, *arguments, **options))


def leave(clone, status="left", **options):
    result = act(clone, leaving.leave, **options)
    assert status in (None, result["status"]), result
    return result


def arrive(clone, name=None, status="arrived", **options):
    result = act(clone, arriving.arrive, name, **options)
    assert result["status"] == status, result
    return result


def follow(clone, blocked, flag, code=0):
    """Run the hint of a blocked arrival that has this flag."""
    ways = (way for obstacle in blocked["in_the_way"] for way in obstacle["remedy"].split("\n"))
    hint = next(way.rpartition(": ")[2] for way in ways if flag in way)
    return clone.in_process(*shlex.split(hint)[2:], code=code)


def stays(clone, kind):
    found = act(clone, lambda store: {"stays": what_stays(store)})["stays"]
    return [item for item in found if item["kind"] == kind]


def killed_at(clone, count, only=(), **options):
    """Run `arrive` in a child that dies, with no cleaning up, before its `count`th step. False if it had fewer.

    With `only`, the steps are the git commands that have one of these words.
    """
    if not (child := os.fork()):
        steps = iter(range(count, -1, -1))

        def fatal(function, is_step):
            def counted(*arguments, **named):
                if is_step(*arguments) and not next(steps):
                    os._exit(9)
                return function(*arguments, **named)

            return counted

        def is_written(*paths):
            return "/.git/hyphae/" not in os.fspath(paths[-1]) or os.fspath(paths[-1]).endswith(
                ("move.json", "take-overs.json")
            )

        if not only:
            os.replace, os.unlink = fatal(os.replace, is_written), fatal(os.unlink, is_written)
        writers = set(only) or {"update-ref", "symbolic-ref", "--replace-all", "--unset-all"}
        subprocess.Popen = fatal(subprocess.Popen, lambda argv: writers.intersection(argv) and "--stdin" not in argv)
        try:
            act(clone, arriving.arrive, **options)
            os._exit(0)
        finally:
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9


def forget(clone, machine, **options):
    return act(clone, forgetting.forget, machine, **options)


def files_of(clone):
    """Each file's bytes and run bit, and each link's target."""
    found = {}
    for folder, folders, names in os.walk(clone.path):
        for name in {".git", ".hyphae"}.intersection(folders):
            folders.remove(name)
        for path in (os.path.join(folder, name) for name in [*folders, *names] if name != ".git"):
            if os.path.islink(path):
                found[os.path.relpath(path, clone.path)] = os.readlink(path)
            elif os.path.isfile(path):
                with open(path, "rb") as file:
                    found[os.path.relpath(path, clone.path)] = (file.read(), bool(os.stat(path).st_mode & 0o100))
    return found


def standing(clone):
    """HEAD, the branch, its upstream, what `git status` shows, the index and the files."""
    status = ("--no-optional-locks", "status", "--porcelain=v2", "--branch", "-z", "-uall", "--", ".", ":!.hyphae")
    return clone.out(*status).split("\0"), clone.out("ls-files", "--stage", "-z").split("\0"), files_of(clone)


def everything(clone):
    """As `standing`, with every ref but the state ref's mirror, and the config."""
    refs = [line for line in clone.out("for-each-ref").split("\n") if "refs/hyphae/" not in line]
    return standing(clone), refs, clone.out("config", "--local", "--list")


def parcel_refs(remote):
    """The large parts, of code and conversations. Every clone that has sent has notes."""
    listed = remote.out("for-each-ref", "--format=%(refname) %(objectname)", "refs/hyphae/parcels/*/co*/*").split()
    return dict(zip(listed[::2], listed[1::2], strict=True))


def half_done(clone, branch="feature"):
    """A pushed branch with two unpushed commits, a half-staged file, a deletion and an untracked file."""
    clone.git("switch", "-q", "-c", branch)
    clone.commit("queue.py", "pushed\n")
    clone.git("push", "-q", "--no-verify", "-u", "origin", branch)
    clone.commit("queue.py", "first\n")
    clone.commit("retry.py", "second\n")
    clone.write("queue.py", "staged\n")
    clone.git("add", "queue.py")
    clone.write("queue.py", "staged\nand unstaged\n")
    (clone.path / "retry.py").unlink()
    clone.write("tools/run.sh", "#!/bin/sh\n", executable=True)
