"""One person carries half-done code between four clones on three machines, in random steps. No edit may be lost.

Each edit is a line that no other edit has. The machines differ in all that git lets them: the desk has CRLF line ends,
the laptop excludes notes/, and the cloud has a sparse cone, keeps no file modes and lacks the filter of *.secret.
"""

import collections
import contextlib
import os
import random
import re
from pathlib import Path
from unittest import mock

from simulation.watching import assert_still_dropped, moving_only_tracking_refs_of
from world import STATE_REF, Clone, World

from hyphae.api import Hyphae
from hyphae.errors import HyphaeError, NotFoundError
from hyphae.git.work_tree.writer import PreparedFiles

EDIT = re.compile(rb"(?:edit|rqvg)-(\d+)")  # as written, and as the filter stores it
MARKER = re.compile(rb"^[<=>]{7}.*\n", re.MULTILINE)
BRANCH = "feat/a"
FILES = ("src/a.txt", "src/b.txt", "src/new.txt", "src/c.secret", "src/run.sh", "notes/d.md", "far/e.txt")
COMMITTED = ("src/a.txt", "src/c.secret", "far/e.txt")
WEIGHTS = {
    "edit": 20, "commit": 6, "push": 3, "walk": 14, "leave": 5, "arrive": 7, "undo": 4, "save": 2, "resume": 1,
    "status": 1, "sync": 2, "force_push": 1, "work_tree": 2, "lose_state_ref": 1, "stash": 2, "park": 2, "carry": 2,
    "cut_download": 2, "edit_during_arrival": 3,
}  # fmt: skip
# With an even seed the person only ever works where they last arrived, and so nothing may block an arrival.
UNTIDY = ("arrive", "undo", "cut_download", "edit_during_arrival")
SETUP_ARGUMENTS = {"in-repo": ["--in-repo"], "side": ["--side"], "home": ["--home", "~/notes"]}
MOST_ROUNDS = 6


class HandoverSimulation:
    def __init__(self, root, seed, setup):
        self.random, self.setup, self.is_tidy = random.Random(seed), setup, seed % 2 == 0
        self.totals, self.story, self.step = collections.Counter(), ["0 set up"], 0
        self.edits = set()
        self.dropped = []  # the commits that a force-push took off the remote
        world = World(root)
        self.remote = world.remote()
        self.store_remote = world.remote("notes") if setup == "home" else self.remote
        first = world.machine("first").clone(self.remote, init=None)
        first.commit(".gitattributes", "*.secret filter=cipher\n")
        first.commit(".gitignore", ".env\n")
        for file in COMMITTED:
            first.commit(file, "".join(f"{number}\n" for number in range(10)))
        first.git("push", "-q")
        self.clones = []
        for name, folders in (("desk", ("project", "second")), ("laptop", ("project",)), ("cloud", ("project",))):
            machine = world.machine(name)
            if setup == "home":
                machine.clone(self.store_remote, init=None)
            self.clones += [self.set_up(machine, folder) for folder in folders]
        self.here = self.clones[0]
        self.here.git("switch", "-qc", BRANCH)
        self.here.git("config", "hyphae.carry", ".env")

    def set_up(self, machine, folder):
        for step in ("clean", "smudge") if machine.name != "cloud" else ():
            machine.git("config", "--global", f"filter.cipher.{step}", "tr a-z n-za-m")
        if machine.name == "desk":
            machine.git("config", "--global", "core.autocrlf", "true")
        clone = machine.clone(self.remote, folder, init=[*SETUP_ARGUMENTS[self.setup], "--code"])
        if machine.name == "laptop":
            clone.write(".git/info/exclude", "notes/\n")
        if machine.name == "cloud":
            clone.git("config", "core.fileMode", "false")
            clone.git("sparse-checkout", "init", "--cone")
            clone.git("sparse-checkout", "set", "src", "notes", ".hyphae")
        return clone

    def run(self, steps):
        try:
            for self.step in range(1, steps + 1):
                action = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
                # People mostly work where they arrived, and sometimes go on in a clone that they had left.
                strays = not self.is_tidy and self.random.random() < 0.3
                clone = self.random.choice(self.clones) if strays else self.here
                action = "walk" if self.is_tidy and action in UNTIDY else action
                self.story.append(f"{self.step} {label(clone)} on {branch_of(clone)}: {action}")
                getattr(self, action)(clone)
                assert_still_dropped(self.remote, self.dropped)
                self.totals.update(["steps", action])
            self.check_edits()
            self.come_together()
        except BaseException as error:
            error.add_note("\n".join(["The steps:", *self.story]))
            raise
        self.totals["edits"] = len(self.edits)
        return self.totals

    def tell(self, detail):
        self.story[-1] += f" {detail}"

    def check_edits(self):
        """Each edit is in a work tree, an index, a branch or a stash. What is only in a parcel or a record is lost."""
        found = set().union(*map(edits_in, self.clones))
        assert not self.edits - found, f"edits are lost: {sorted(self.edits - found)}"

    def come_together(self):
        """Everyone leaves and arrives, and merges where told of a conflict. Then every machine has every edit."""
        for _ in range(MOST_ROUNDS):
            statuses = set()
            for clone in self.clones:
                self.story.append(f"at last {label(clone)}:")
                # `--all` would go on to the other clone of the machine.
                with mock.patch("hyphae.handoff.arrive.known_stores", list):
                    statuses.add(self.arrive(clone, everywhere=True, merge=True))
                self.leave(clone)
            if statuses == {"empty"} or all(self.edits <= edits_in(clone) for clone in self.clones):
                break
        for clone in self.clones:
            assert not (lacking := self.edits - edits_in(clone)), f"{label(clone)} lacks the edits {sorted(lacking)}"
            clone.git("fsck", "--no-dangling")

    def ask(self, clone, method, *arguments, takes_in=(), **options):
        """Call hyphae in this process. `takes_in` names the branches whose tracking refs may move."""
        may_move = list(takes_in)
        with moving_only_tracking_refs_of(clone, may_move), clone.inside():
            reply = getattr(Hyphae(clone.path), method)(*arguments, **options)
            each = reply.get("results", [reply]) if method == "arrive" else []
            may_move += [its["branch"] for its in each if its["status"] in ("arrived", "conflict")]
        self.tell(reply["status"])
        return reply

    # What the user does with git alone.

    def edit(self, clone, files=FILES):
        """Add a line at one end of a new or a known file, and perhaps stage it."""
        file = self.random.choice([file for file in files if can_edit(clone, file)] or FILES[:1])
        if branch_of(clone) == "main":
            return
        path, number = clone.path / file, max(self.edits, default=0) + 1
        line = f"edit-{number}\r\n" if clone.machine.name == "desk" and "secret" not in file else f"edit-{number}\n"
        old = path.read_bytes() if path.exists() else b""
        clone.write(file, line.encode() + old if self.random.random() < 0.5 else old + line.encode())
        if file.endswith(".sh") and not old and clone.machine.name != "cloud":
            path.chmod(0o755)
        self.edits.add(number)
        self.tell(f"[{number} in {file}]")
        if self.random.random() < 0.3:
            clone.git("update-index", "--add", file)

    def commit(self, clone):
        if clone.out("status", "--porcelain", "--", "src"):
            clone.git("add", "src")
            clone.git("commit", "-qm", f"Change {self.step}", "--", "src")

    def stash(self, clone):
        if clone.out("status", "--porcelain", "-uno", "--", "src/a.txt"):
            clone.git("stash", "-q", "--", "src/a.txt")

    def carry(self, _clone):
        desk, number = self.clones[0], max(self.edits, default=0) + 1
        desk.write(".env", (desk.read(".env") if (desk.path / ".env").exists() else "") + f"edit-{number}\n")
        self.edits.add(number)

    def push(self, clone):
        if branch_of(clone) != "main":
            with moving_only_tracking_refs_of(clone, [branch_of(clone)]):
                done = clone.git("push", "-u", "origin", "HEAD", code=None)
            assert not done.returncode or "[rejected]" in done.stderr, done.stderr
            assert "gave up" not in done.stderr and "git goes on" not in done.stderr, done.stderr

    def force_push(self, clone):
        """Push a commit by mistake, let another clone take it in, then drop it from the remote."""
        branch, owners = f"mistake-{self.step}", (clone, self.another(clone))
        author, other = trees = [self.new_work_tree(one, branch) for one in owners]
        if self.random.random() < 0.5:
            author.commit("kept.txt")
        mistake = author.commit("oops.txt")
        author.git("push", "-u", "origin", branch)
        other.git("pull", "-q", "origin", branch)
        other.git("branch", "-qu", f"origin/{branch}")
        own = other.commit("own.txt") if self.random.random() < 0.5 else ""
        author.git("reset", "-q", "--hard", f"{mistake}^")
        author.commit("mended.txt")
        author.git("push", "--force-with-lease")
        self.dropped.append(mistake)
        self.ask(other, "sync", takes_in=[branch, "main"])
        assert other.rev() == own if own else not (other.path / "oops.txt").exists()
        for tree, owner in zip(trees, owners, strict=True):
            owner.git("worktree", "remove", "--force", tree.path)
            owner.git("branch", "-qD", branch)

    def work_tree(self, clone):
        """Begin other work in a linked work tree. It must travel too."""
        tree = self.new_work_tree(clone, f"aside-{self.step}")
        self.edit(tree)
        self.ask(clone, "leave")
        other = self.another(clone)
        assert branch_of(tree) in str(self.ask(other, "status")["waiting"]), "a linked work tree was not offered"

    def park(self, clone):
        """Commit on a branch that is then checked out nowhere."""
        tree = self.new_work_tree(clone, f"parked-{self.step}")
        self.edit(tree, ["src/a.txt"])
        self.commit(tree)
        clone.git("worktree", "remove", "--force", tree.path)

    def lose_state_ref(self, _clone):
        """Someone deletes or rewinds the remote's state ref."""
        earlier = self.store_remote.rev(f"{STATE_REF}^") if self.random.random() < 0.5 else ""
        self.store_remote.git("update-ref", *([STATE_REF, earlier] if earlier else ["-d", STATE_REF]))

    def new_work_tree(self, clone, branch):
        path = clone.path.parent / f"{clone.path.name}-{branch}"
        clone.git("worktree", "add", "-q", "--no-track", "-b", branch, path, "origin/main")
        return Clone(path, clone.machine)

    def another(self, clone):
        return self.random.choice([other for other in self.clones if other is not clone])

    # What is said to hyphae.

    def leave(self, clone):
        before = picture(clone)
        assert self.ask(clone, "leave")["status"] == "left"
        assert picture(clone) == before, "leave changed the clone"

    def arrive(self, clone, *name, must_arrive=False, **options):
        before = picture(clone)
        reply = self.ask(clone, "arrive", *name, **options)
        assert not must_arrive or reply["status"] == "arrived", reply
        for each in reply.get("results", [reply]):
            assert each["status"] != "error" and "set_aside" not in each, each
            self.totals.update([f"arrivals {each['status']}", *["merges"] * ("merged" in each)])
            if each["status"] == "conflict":
                root = clone.machine.path / each["path"][2:] if "path" in each else clone.path
                self.resolve(Clone(root, clone.machine), each["conflicts"])
        if "results" in reply or reply["status"] in ("arrived", "conflict"):
            self.check_edits()
        else:
            assert picture(clone) == before, f"an arrive that was {reply['status']} changed the clone"
        return reply["status"]

    def resolve(self, tree, files):
        """Keep both sides."""
        for file in files:
            tree.write(file, MARKER.sub(b"", (tree.path / file).read_bytes()))
            tree.git("update-index", "--add", file)
        if tree.rev("MERGE_HEAD"):
            tree.git("commit", "-q", "--no-edit")

    def walk(self, clone):
        """Leave here, and arrive in another clone. Where that is blocked, merge."""
        if (branch := branch_of(clone)) == "main":
            return
        self.edit(clone)
        self.leave(clone)
        other = self.another(clone)
        self.tell(f"to {label(other)}")
        status = self.arrive(other, branch, must_arrive=self.is_tidy)
        if (self.arrive(other, branch, merge=True) if status == "blocked" else status) != "blocked":
            self.here = other
        if self.is_tidy:
            assert as_git_sees(other) == as_git_sees(clone), "the clones differ after a hand-over"

    def undo(self, clone):
        before = picture(clone)
        reply = self.ask(clone, "arrive", **{self.random.choice(["merge", "set_aside"]): True})
        if picture(clone) != before:
            assert reply["status"] in ("arrived", "conflict")
            assert self.ask(clone, "arrive", undo=True, takes_in=self.all_branches())["status"] == "undone"
            assert picture(clone) == before, "--undo did not bring the clone back"

    def cut_download(self, clone):
        self.edit(other := self.another(clone))
        self.leave(other)
        hook = clone.machine.write(
            "cut", f'#!/bin/sh\n"$@" | head -c {self.random.randrange(20, 900)}\n', executable=True
        )
        clone.git("config", "--global", "uploadpack.packObjectsHook", hook)
        with contextlib.suppress(HyphaeError):
            self.arrive_on_the_branch(clone)
        clone.git("config", "--global", "--unset", "uploadpack.packObjectsHook")
        self.arrive_on_the_branch(clone)
        clone.git("fsck", "--no-dangling")

    def edit_during_arrival(self, clone):
        """An editor saves while the files are made, or just before they are put in place."""
        self.edit(other := self.another(clone), FILES[:2])
        self.leave(other)
        step, saves = self.random.choice(["__init__", "put_in_place"]), [FILES[:2]]
        original = getattr(PreparedFiles, step)

        def saving_first(*arguments):
            if saves:
                self.edit(clone, saves.pop())
            return original(*arguments)

        with mock.patch.object(PreparedFiles, step, saving_first), contextlib.suppress(HyphaeError):
            self.ask(clone, "arrive", BRANCH)
        self.check_edits()

    def arrive_on_the_branch(self, clone):
        with contextlib.suppress(NotFoundError):
            self.arrive(clone, BRANCH)

    def save(self, clone):
        if branch_of(clone) != "main":
            self.ask(clone, "sporulate", "work", task="Go on", decisions=f"decided in {self.step}", append=True)

    def resume(self, clone):
        self.ask(clone, "germinate", force_fetch=True)

    def status(self, clone):
        self.ask(clone, "status")

    def sync(self, clone):
        self.ask(clone, "sync", takes_in=[branch_of(clone)])
        self.check_edits()

    def all_branches(self):
        return self.remote.out("for-each-ref", "--format=%(refname:short)", "refs/heads").split()


def label(clone):
    return f"{clone.machine.name}/{clone.path.name}"


def branch_of(clone):
    return clone.out("branch", "--show-current")


def can_edit(clone, file):
    """The cloud cannot read a secret, and nobody begins a file where git would not see it."""
    is_hidden = (clone.machine.name, file.partition("/")[0]) in (("laptop", "notes"), ("cloud", "far"))
    is_locked = clone.machine.name == "cloud" and file.endswith(".secret")
    return not is_locked and (not is_hidden or (clone.path / file).exists())


def files_in(root):
    return {file: path for file in (*FILES, ".env") if (path := Path(root, file)).exists()}


def picture(clone):
    """The branches, the stashes, the index, and every byte and mode of the files."""
    files = {file: (path.read_bytes(), os.stat(path).st_mode) for file, path in files_in(clone.path).items()}
    refs = clone.out("for-each-ref", "--format=%(HEAD) %(refname) %(objectname)", "refs/heads", "refs/stash")
    return refs, clone.out("ls-files", "--stage", "--", ":!.hyphae"), files


def as_git_sees(clone):
    """What is the same on every machine: the commit, the index, and the edits in the files that all can see."""
    edits = {file: EDIT.findall(path.read_bytes()) for file, path in files_in(clone.path).items() if "src/" in file}
    return branch_of(clone), clone.rev(), clone.out("ls-files", "--stage", "--", ":!.hyphae"), edits


def edits_in(clone):
    roots = [line[9:] for line in clone.out("worktree", "list", "--porcelain").splitlines() if line[:9] == "worktree "]
    tips = [*clone.out("rev-parse", "--branches").split(), *clone.out("stash", "list", "--format=%H").split()]
    texts = [clone.out("grep", "-h", "-e", "edit-", "-e", "rqvg-", *tips, "--", ":!.hyphae", code=None).encode()]
    for root in roots:
        texts += [clone.out("-C", root, "diff", "--cached").encode(), *map(Path.read_bytes, files_in(root).values())]
    return set(map(int, EDIT.findall(b"\n".join(texts))))
