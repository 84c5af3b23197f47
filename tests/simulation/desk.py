"""One person's machine: a clone, a clock that is wrong, and the git that they type."""

import contextlib
import time
import types
from pathlib import Path

from hyphae.store.store import open_store
from hyphae.text import times
from hyphae.threads.resolve import resolve

UNSTAGED = "README.md"
IN_THE_WAY = ("would be overwritten", "would be removed", "unstaged changes", "uncommitted changes", "could not detach")


class Desk:
    def __init__(self, machine, remote, notes, setup, skew, totals):
        self.name, self.setup, self.skew, self.totals = machine.name, setup, skew, totals
        self.author = machine.author
        self.now = int(time.time()) + skew
        self.notes = machine.clone(notes, init=None) if notes else None
        arguments = {"in-repo": ["--in-repo"], "side": ["--side"], "home": ["--home", "~/notes"]}[setup]
        self.clone = machine.clone(remote, init=arguments)
        self.branch = "main"
        self.unfinished = {}  # the user's files that are in no commit yet

    def set_clock(self, seconds):
        self.now = seconds + self.skew
        self.clone.env.update(GIT_AUTHOR_DATE=f"{self.now} +0000", GIT_COMMITTER_DATE=f"{self.now} +0000")

    @contextlib.contextmanager
    def store(self):
        """Actions run in this process, which spares an interpreter's start and lets them read this desk's clock."""
        times.time = types.SimpleNamespace(**vars(time) | {"time_ns": lambda: self.now * 10**9})
        try:
            with self.clone.inside():
                store = open_store()
                yield store
            assert not store.report.problems, f"hyphae cannot read its own files: {store.report.problems}"
        finally:
            times.time = time

    def content_folder(self):
        with self.store() as store:
            return Path(store.content_folder)

    def look(self):
        """HEAD, and all of the user's that is not committed: its state in the index and its bytes."""
        head, dirty = "", {}
        for line in self.clone.out("status", "--porcelain=v2", "--branch", "--no-renames", "-uall").split("\n"):
            file = line.rpartition(" ")[2]
            if line.startswith("# branch.oid"):
                head = file
            elif not line.startswith("#") and not (self.setup == "in-repo" and ".hyphae/" in line):
                dirty[line] = self.clone.read(file)
        return head, dirty

    def commit_capsules(self):
        if self.clone.out("status", "--porcelain", "--", ".hyphae"):
            self.clone.git("add", "-A", ".hyphae")
            self.clone.git("commit", "-q", "-m", "Keep my threads")

    def git_past_capsules(self, *args):
        """Run a git command that an uncommitted capsule can stop, and see it through conflicts in the store."""
        done = self.clone.git(*args, code=None)
        if done.returncode and not self.operation() and any(words in done.stderr for words in IN_THE_WAY):
            assert self.setup == "in-repo", done.stderr
            self.commit_capsules()
            done = self.clone.git(*args, code=None)
        assert not done.returncode or self.operation(), f"git {' '.join(args)} failed: {done.stderr}"
        self.settle()

    def operation(self):
        marks = {"MERGE_HEAD": "merge", "rebase-merge": "rebase"}
        return next((name for mark, name in marks.items() if (self.clone.path / ".git" / mark).exists()), "")

    def settle(self):
        stopped_at = None
        while operation := self.operation():
            self.totals["conflicts resolved"] += 1
            with self.store() as store:
                resolve(store)
            step = ("commit", "--no-edit") if operation == "merge" else ("rebase", "--continue")
            done = self.clone.git(*step, code=None)
            assert not done.returncode or done.stdout + done.stderr != stopped_at, f"stuck: {stopped_at}"
            stopped_at = done.stdout + done.stderr
