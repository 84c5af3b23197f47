"""One person carries half-done code between four clones, in random steps. No edit may ever be lost.

Two of the clones are on one machine. Each edit is a line that no other edit has.
"""

import collections
import random
import re

from simulation.watching import assert_still_dropped, moving_only_tracking_refs_of
from world import STATE_REF, Clone, World

from hyphae.api import Hyphae

EDIT = re.compile(r"edit-\d+")
BRANCHES = ("feat/a", "feat/b")
WEIGHTS = {
    "edit": 20, "commit": 7, "push": 5, "walk": 14, "leave": 6, "arrive": 8, "undo": 3, "save": 5, "resume": 3,
    "status": 2, "sync": 3, "force_push": 3, "work_tree": 2, "lose_state_ref": 1,
}  # fmt: skip
SETUP_ARGUMENTS = {"in-repo": [], "side": ["--side"], "home": ["--home", "~/notes"]}


class HandoverSimulation:
    def __init__(self, root, seed, setup):
        self.random, self.setup = random.Random(seed), setup
        self.totals, self.story, self.step = collections.Counter(), [], 0
        # With an even seed the person only ever works where they last arrived, and so nothing may block an arrival.
        self.is_tidy = seed % 2 == 0
        self.edits = set()  # those that the user has not thrown away
        self.dropped = []  # the commits that a force-push took off the remote
        world = World(root)
        self.remote = world.remote()
        self.store_remote = world.remote("notes") if setup == "home" else self.remote
        self.clones = []
        for name, folders in (("desk", ("project", "second")), ("laptop", ("project",)), ("cloud", ("project",))):
            machine = world.machine(name)
            if setup == "home":
                machine.clone(self.store_remote, init=None)
            for folder in folders:
                self.clones.append(machine.clone(self.remote, folder, init=[*SETUP_ARGUMENTS[setup], "--code"]))
        self.here = self.clones[0]
        self.here.git("switch", "-qc", BRANCHES[0])

    def run(self, steps):
        try:
            for self.step in range(1, steps + 1):
                action = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
                # People mostly work where they arrived, and sometimes go on in a clone that they had left.
                strays = not self.is_tidy and self.random.random() < 0.15
                clone = self.random.choice(self.clones) if strays else self.here
                action = "walk" if self.is_tidy and action in ("arrive", "undo") else action
                self.story.append(f"{self.step} {label(clone)} on {branch_of(clone)}: {action}")
                getattr(self, action)(clone)
                assert_still_dropped(self.remote, self.dropped)
                self.totals.update(["steps", action])
            self.check_edits()
        except BaseException as error:
            error.add_note("\n".join(["The steps:", *self.story]))
            raise
        self.totals["edits"] = len(self.edits)
        return self.totals

    def tell(self, detail):
        self.story[-1] += f" {detail}"

    def check_edits(self):
        """Each edit is in a work tree, an index or a branch. What is only set aside, or only in a parcel, is lost."""
        found = set().union(*map(edits_in, self.clones))
        assert not self.edits - found, f"edits are lost: {sorted(self.edits - found)}"

    def ask(self, clone, method, *arguments, takes_in=(), **options):
        """Call hyphae in this process. `takes_in` names the branches whose tracking refs may move."""
        may_move = list(takes_in)
        with moving_only_tracking_refs_of(clone, may_move), clone.inside():
            reply = getattr(Hyphae(clone.path), method)(*arguments, **options)
            if reply["status"] == "arrived":
                may_move.append(reply["branch"])
        self.tell(reply["status"])
        return reply

    # What the user does with git alone.

    def edit(self, clone):
        """Add a line to a new or a known file, and perhaps stage it."""
        if branch_of(clone) == "main":
            return
        file, line = f"src/{self.random.choice('abc')}.txt", f"edit-{self.step}"
        clone.write(file, (clone.read(file) if (clone.path / file).exists() else "") + f"{line}\n")
        self.edits.add(line)
        if self.random.random() < 0.4:
            clone.git("add", file)

    def commit(self, clone):
        if clone.out("status", "--porcelain", "--", "src"):
            clone.git("add", "src")
            clone.git("commit", "-qm", f"Change {self.step}", "--", "src")

    def push(self, clone):
        if branch_of(clone) != "main":
            with moving_only_tracking_refs_of(clone, [branch_of(clone)]):
                done = clone.git("push", "-u", "origin", "HEAD", code=None)
            assert not done.returncode or "[rejected]" in done.stderr, done.stderr
            assert "gave up" not in done.stderr and "git goes on" not in done.stderr, done.stderr

    def force_push(self, clone):
        """Push a commit by mistake, let another clone take it in, then drop it from the remote."""
        branch = f"mistake-{self.step}"
        author, other = (self.new_work_tree(one, branch) for one in (clone, self.another(clone)))
        if self.random.random() < 0.5:
            author.commit("kept.txt")
        mistake = author.commit("oops.txt")
        author.git("push", "-u", "origin", branch)
        other.git("pull", "-q", "origin", branch)
        other.git("branch", "-qu", f"origin/{branch}")
        has_own_commit = self.random.random() < 0.5
        own = other.commit("own.txt") if has_own_commit else ""
        author.git("reset", "-q", "--hard", f"{mistake}^")
        author.commit("mended.txt")
        author.git("push", "--force-with-lease")
        self.dropped.append(mistake)
        self.ask(other, "sync", takes_in=[branch, "main"])
        assert other.rev() == own if own else not (other.path / "oops.txt").exists()
        for tree, owner in ((author, clone), (other, other.owner)):
            owner.git("worktree", "remove", "--force", tree.path)
            owner.git("branch", "-qD", branch)

    def work_tree(self, clone):
        """Begin other work in a linked work tree. It must travel too."""
        tree = self.new_work_tree(clone, f"aside-{self.step}")
        self.edit(tree)
        self.ask(clone, "leave")
        other = self.another(clone)
        assert branch_of(tree) in str(self.ask(other, "status")["waiting"]), "a linked work tree was not offered"

    def lose_state_ref(self, _clone):
        """Someone deletes or rewinds the remote's state ref."""
        earlier = self.store_remote.rev(f"{STATE_REF}^") if self.random.random() < 0.5 else ""
        self.store_remote.git("update-ref", *([STATE_REF, earlier] if earlier else ["-d", STATE_REF]))

    def new_work_tree(self, clone, branch):
        path = clone.path.parent / f"{clone.path.name}-{branch}"
        clone.git("worktree", "add", "-q", "--no-track", "-b", branch, path, "origin/main")
        tree = Clone(path, clone.machine)
        tree.owner = clone
        return tree

    def another(self, clone):
        return self.random.choice([other for other in self.clones if other is not clone])

    # What is said to hyphae.

    def leave(self, clone):
        before = picture(clone)
        assert self.ask(clone, "leave")["status"] == "left"
        assert picture(clone) == before, "leave changed the clone"

    def arrive(self, clone, *name, must_arrive=False):
        before = picture(clone)
        reply = self.ask(clone, "arrive", *name)
        if reply["status"] == "arrived":
            self.check_edits()
        else:
            assert not must_arrive, reply
            assert picture(clone) == before, f"an arrive that was {reply['status']} changed the clone"
        self.totals[f"arrivals {reply['status']}"] += 1
        return reply["status"]

    def walk(self, clone):
        """Leave here, and arrive in another clone."""
        if (branch := branch_of(clone)) == "main":
            return
        self.edit(clone)
        self.leave(clone)
        other = self.another(clone)
        self.tell(f"to {label(other)}")
        untracked = [] if self.is_tidy else other.out("ls-files", "--others", "--", "src").split()
        if self.arrive(other, branch, must_arrive=self.is_tidy) == "arrived":
            kept = [file for file in untracked if not (clone.path / file).exists()]  # an arrival leaves these alone
            assert picture(other, without=kept) == picture(clone), "the clones differ after a hand-over"
            self.here = other

    def undo(self, clone):
        before = picture(clone)
        if self.arrive(clone) == "arrived":
            assert self.ask(clone, "arrive", undo=True, takes_in=self.all_branches())["status"] == "undone"
            assert picture(clone) == before, "--undo did not bring the clone back"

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


def picture(clone, without=()):
    """The branch, its commit, the index and the files, outside the store."""
    files = {path.name: path.read_bytes() for path in clone.path.glob("src/*") if f"src/{path.name}" not in without}
    return branch_of(clone), clone.rev(), clone.out("ls-files", "--stage", "--", ":!.hyphae"), files


def edits_in(clone):
    roots = [line[9:] for line in clone.out("worktree", "list", "--porcelain").splitlines() if line[:9] == "worktree "]
    texts = [clone.out("log", "--branches", "--remotes", "-p", "--format=", "--", "src")]
    for root in roots:
        texts += [clone.out("-C", root, "diff", "--cached"), *map(read, Clone(root, clone.machine).path.glob("src/*"))]
    return set(EDIT.findall("\n".join(texts)))


def read(path):
    return path.read_text("utf-8")
