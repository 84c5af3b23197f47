"""`leave`, `arrive`, and a push with `--code`, each beside its target."""

import os
import time

from benchmark import stores
from benchmark.targets import COLUMNS, row
from benchmark.timing import Command

__all__ = ["CASES", "COLUMNS"]
CHANGED_FILES = 20


class Pair:
    """Two machines that send code, and a clone without hyphae for the bare transfers."""

    def __init__(self, bench, files=200):
        sources = {f"src/{n % 250}/file{n}.py": f"# {stores.sentence(n)}\n" * 20 for n in range(files)}
        self.desk = stores.filled(bench, {**stores.threads(10), **sources})
        remote = self.desk.out("remote", "get-url", "origin")
        self.desk.hyphae("init", "--code")
        self.laptop = bench.clone(remote, "laptop", init=["--code"])
        self.plain, self.other = (bench.clone(remote, init=None) for _ in range(2))
        self.changed = list(sources)[:CHANGED_FILES]
        self.desk.git("switch", "-c", "feature")
        self.desk.git("push", "-u", "origin", "feature")
        for _ in range(2):
            self.desk.commit()
        time.sleep(1.1)  # until git trusts the times in its index
        self.laptop.git("status")

    def edit(self, clone=None):
        for name in self.changed:
            (clone or self.desk).write(name, f"# {stores.sentence(os.urandom(4))}\n" * 20)

    def leave(self):
        return Command(self.desk, "git", "hyphae", "leave", before=self.edit, expect="20 uncommitted files")

    def arrive(self):
        return Command(self.laptop, "git", "hyphae", "arrive", before=self.leave(), expect="20 uncommitted files")

    def bare_push(self):
        """Of two refs, as `leave` sends the notes and the code."""
        refspecs = ("HEAD:refs/other/one", "HEAD:refs/other/two")
        return Command(self.plain, "git", "push", "origin", *refspecs, before=self.plain.commit)

    def bare_fetch(self):
        return Command(self.other, "git", "fetch", "origin", "refs/other/*:refs/other/*", before=self.bare_push())


def handover(bench):
    pair = Pair(bench)
    leave, arrive = pair.leave(), pair.arrive()
    left, pushed, arrived, fetched = bench.units(leave, pair.bare_push(), arrive, pair.bare_fetch())
    yield row("`leave` beyond its push, 20 changed files", left - pushed, 18, leave)
    yield row("`arrive` beyond its fetch, 20 changed files", arrived - fetched, 25, arrive)


def idle_push(bench):
    pair = Pair(bench)
    pair.edit()
    pair.desk.git("push")
    pair.desk.git("push")
    push = Command(pair.desk, "git", "push", expect="Everything up-to-date")
    with_hooks, without = bench.units(push, Command(pair.plain, "git", "push"))
    yield row("added to a push with nothing new, with `--code` and 20 changed files", with_hooks - without, 8, push)


CASES = [handover, idle_push]
