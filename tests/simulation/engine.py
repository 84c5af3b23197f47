"""Three real clones take random steps, then meet. One seed gives one sequence of choices."""

import collections
import random
import signal
import time
from pathlib import Path

import yaml
from simulation.desk import UNSTAGED, Desk
from simulation.killing import run_and_kill, sweep_after_git
from simulation.ledger import LINE, Ledger
from simulation.watching import moving_only_tracking_refs_of
from world import STATE_REF, World

from hyphae.errors import HyphaeError, NotFoundError
from hyphae.handoff.germinate import germinate
from hyphae.handoff.leave import leave
from hyphae.knowledge.adding import add_node
from hyphae.knowledge.nodes import show_node
from hyphae.threads.history import restore
from hyphae.threads.listing import primordia
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate
from hyphae.travel.sync.all_repos import sync

SETUPS = ("in-repo", "side", "home")
THREADS = {"Dev": ("retry", "Café menu", "feat/export", "billing"), "Sam": ("release", "audit log")}
BRANCHES = ("main", "main", "feat/a", "feat/b")
SKEWS = (0, 90, -90, 1800, -1800, 3 * 86400, -3 * 86400)
WEIGHTS = {
    "save": 26, "rewrite": 4, "close": 8, "resume": 2, "note": 3, "edit_note": 3, "work": 5, "commit": 7, "switch": 6,
    "push": 9, "hyphae_push": 1, "pull": 6, "pull_rebase": 5, "merge": 4, "rebase": 2, "sync": 6, "kill": 3,
    "accident": 2, "late_push": 2, "lose_a_ref": 1, "leave": 3,
}  # fmt: skip
# In these steps the user is the one who moves HEAD or changes their files.
USERS_OWN = ("work", "commit", "switch", "pull", "pull_rebase", "merge", "rebase", "accident")
PUSH_OR_PULL = ("push", "hyphae_push", "sync", "kill", "late_push")
# The server keeps what a push of hyphae's commit sent, and drops the connection without an answer.
ANSWER_NO_MORE = """
while read -r old new ref; do
  [ "$ref" != "${ref#refs/heads/}" ] && git log -1 --format=%B "$new" | grep -q '^Hyphae-Machine: ' || continue
  cp -Rf "$GIT_QUARANTINE_PATH"/. objects/ && echo "$ref $new $old" > late && kill -9 $PPID
done
"""


def hidden_files(desk):
    rules = desk.clone.path.glob(".hyphae/*/.gitignore")
    return [f".hyphae/{path.parent.name}{rule}" for path in rules for rule in path.read_text("utf-8").splitlines()[2:]]


def lines_in(desk, *patterns):
    paths = (path for pattern in patterns for path in desk.clone.path.glob(pattern))
    return {line for path in paths for line in LINE.findall(path.read_text("utf-8"))}


class Simulation:
    def __init__(self, root, seed, setup):
        self.random, self.setup, self.ledger = random.Random(seed), setup, Ledger()
        self.totals, self.story, self.step = collections.Counter(), [], 0
        world = World(root)
        self.remote = world.remote()
        self.notes = world.remote("notes") if setup == "home" else None
        skews = self.random.sample(SKEWS, 3)
        authors = ("Dev", "Dev", self.random.choice(("Dev", "Sam")))
        self.desks = [
            Desk(world.machine(name, author), self.remote, self.notes, setup, skew, self.totals)
            for name, author, skew in zip(("work", "laptop", "desk"), authors, skews, strict=True)
        ]
        for desk in self.desks:
            desk.clone.hyphae("project", "register")
        self.desks[1].clone.git("config", "pull.rebase", "true")
        self.desks[2].clone.git("config", "hyphae.commitOnSave", self.random.choice(("true", "false")))
        self.private = {}  # by line, the unpushed branch of the thread that it was saved in
        self.began = int(time.time())

    def run(self, steps):
        try:
            for _ in range(steps):
                action = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))[0]
                self.take(self.random.choice(self.desks), action)
                self.check_privacy()
                self.totals.update(["steps", action])
            self.meet()
        except BaseException as error:
            error.add_note("\n".join(["The steps:", *self.story]))
            raise
        self.totals["lines saved"] = self.ledger.saved
        return self.totals

    def take(self, desk, action, *arguments):
        self.step += 1
        desk.set_clock(self.began + 60 * self.step)
        self.story.append(f"{self.step} {desk.name} on {desk.branch}: {action}")
        if action in USERS_OWN:
            hidden = lines_in(desk, *hidden_files(desk))
            getattr(self, action)(desk, *arguments)
            # Git overwrites an ignored file. Its lines then wait in the clone's copy for the thread's next save.
            gone = hidden - lines_in(desk, ".hyphae/*/*.yaml") if hidden else set()
            self.ledger.removed(gone & lines_in(desk, ".git/hyphae/journal/kept/*/*.yaml"))
            return
        head, dirty = desk.look()
        with moving_only_tracking_refs_of(desk.clone, [desk.branch] if action in PUSH_OR_PULL else []):
            pulled = getattr(self, action)(desk, *arguments)
        new_head, new_dirty = desk.look()
        assert new_dirty == dirty, f"the user's uncommitted files changed: {dirty} became {new_dirty}"
        if new_head != head and not pulled:
            assert self.setup == "in-repo", "the user's branch moved"
            assert desk.clone.out("merge-base", head, new_head) == head, "the user's commit is no longer on the branch"
            assert not desk.clone.out("diff", "--name-only", head, "HEAD", "--", ":!.hyphae")

    def check_privacy(self):
        """Only the state ref is checked: on branches, the user's own commits may publish a capsule."""
        self.private = {line: branch for line, branch in self.private.items() if not self.remote.rev(branch)}
        if self.private and self.remote.rev(STATE_REF):
            leaked = self.private.keys() & set(LINE.findall(self.remote.out("log", "-p", STATE_REF)))
            assert not leaked, f"{leaked} were published before their branch"
            self.totals["checks of private lines"] += 1

    def work_goes_on_from(self, branch):
        """Its threads may follow it to a branch that is pushed."""
        self.private = {line: its for line, its in self.private.items() if its != branch}

    def tell(self, detail):
        self.story[-1] += f" {detail}"

    def new_line(self, desk):
        return f"line-{self.step}-{desk.name}"

    # What is said to hyphae.

    def save(self, desk):
        self.add_line(desk)

    def add_line(self, desk):
        name, line = self.random.choice(THREADS[desk.author]), self.new_line(desk)
        field, reopen = self.random.choice(("decisions", "next_steps")), self.random.random() < 0.5
        with desk.store() as store:
            is_open = name in [row["thread_name"] for row in primordia(store)["threads"]]
            fields = {field: line} if is_open else {field: line, "task": f"Work on {name}"}
            try:
                saved = sporulate(store, name, fields, append=True, reopen=reopen and not is_open)
            except NotFoundError:
                saved = sporulate(store, name, fields, append=True)
        self.tell(f"{name} {'open' if is_open else 'reopen' if reopen else 'afresh'} at {saved['timestamp']}")
        self.ledger.wrote(name, line)
        self.ledger.acted(name, saved["timestamp"], is_open=True)
        if self.setup == "side":
            self.private[line] = yaml.safe_load(Path(saved["path"]).read_text("utf-8"))["branch"]
        return name, field, Path(saved["path"])

    def rewrite(self, desk):
        """Save, then give one field again, less one of its lines."""
        name, field, path = self.add_line(desk)
        lines = yaml.safe_load(path.read_text("utf-8"))[field].split("\n")
        dropped = lines.pop(int(self.random.random() * len(lines)))
        with desk.store() as store:
            saved = sporulate(store, name, {field: "\n".join(lines)})
        self.tell(f"less {dropped}")
        assert dropped not in Path(saved["path"]).read_text("utf-8")
        self.ledger.removed([dropped])
        self.ledger.acted(name, saved["timestamp"], is_open=True)

    def close(self, desk):
        name, line = self.random.choice(THREADS[desk.author]), self.new_line(desk)
        # With a long summary git sees no rename, or the wrong one, and leaves a conflict.
        summary = line + self.random.choice(("", "\nAnd much more to say about how it ended" * 40))
        try:
            with desk.store() as store:
                path = Path(senescence(store, name, summary)["moved_to"])
        except NotFoundError:
            return
        closed_at = yaml.safe_load(path.read_text("utf-8"))["completed_at"]
        self.tell(f"{path.name} at {closed_at}")
        self.ledger.wrote(name, line)
        self.ledger.acted(name, closed_at, is_open=False)

    def resume(self, desk):
        with desk.store() as store:
            germinate(store, everything=True, force_fetch=True)

    def note(self, desk):
        line = self.new_line(desk)
        with desk.store() as store:
            node = add_node(store, title=f"Fact {self.step}", body=line)["id"]
        self.ledger.nodes.append(node)
        self.ledger.wrote(node, line)

    def edit_note(self, desk):
        node, line = self.random.choice(self.ledger.nodes[:2] or [None]), self.new_line(desk)
        if not node:
            return
        try:
            with desk.store() as store:
                body = show_node(store, node)["body"]
                here = Path(store.content_folder, "knowledge", f"{node}.yaml")
                replaced = LINE.findall(here.read_text("utf-8")) if here.exists() else []
                add_node(store, node_id=node, body=f"{body}\n{line}")
        except NotFoundError:  # it has not reached this clone
            return
        self.ledger.removed(set(replaced) - set(LINE.findall(body)))  # a body is given whole
        self.ledger.wrote(node, line)

    def push(self, desk, command=("push",), *, must_go=False):
        before = desk.clone.rev()
        done = desk.clone.git(*command, "-u", "origin", desk.branch, code=None)
        assert "gave up" not in done.stderr and "git goes on" not in done.stderr, done.stderr
        if done.returncode:
            assert "[rejected]" in done.stderr and not must_go, done.stderr
            assert command != ("push",) or desk.clone.rev() == before, "a rejected push moved HEAD"
            self.tell("rejected")
            return
        assert self.remote.rev(desk.branch) == desk.clone.rev(), "the branch is not as it was pushed"
        # A thread of a branch that was never pushed gets no commit.
        if waiting := (desk.notes or desk.clone).out("ls-files", "-mo", "--exclude-standard", "-z", ".hyphae/*.yaml"):
            notes = (self.notes or self.remote).notes(desk.author).get(desk.name, {})
            paths = [(desk.notes or desk.clone).path / name for name in waiting.strip("\0").split("\0")]
            lines = {line for path in paths if path.exists() for line in LINE.findall(path.read_text("utf-8"))}
            on_remote = "".join(notes.values()) + (self.notes or self.remote).out("log", "-p", "--branches")
            missing = lines - set(LINE.findall(on_remote))
            assert not missing or "behind" in done.stderr, f"{missing} stayed behind in silence"

    def hyphae_push(self, desk):
        self.push(desk, ("hyphae", "push"))

    def sync(self, desk):
        with desk.store() as store:
            results = sync(store)["results"]
        statuses = [result["status"] for result in results]
        self.tell(" ".join(statuses))
        # Only the user's own uncommitted files, or a branch that was never pushed, may stop it.
        assert set(statuses) <= {"synced", "no_upstream", *["blocked"] * bool(desk.unfinished)}, results
        return True

    def leave(self, desk):
        with desk.store() as store:
            assert leave(store)["reached_remote"]

    def late_push(self, desk):
        """Hyphae's second push gets no answer, and lands on the server only afterwards."""
        self.add_line(desk)
        self.remote.hook("pre-receive", ANSWER_NO_MORE)
        desk.clone.git("push", "-u", "origin", desk.branch, code=None)
        (self.remote.path / "hooks/pre-receive").unlink()
        if (late := self.remote.path / "late").exists():
            self.remote.git("update-ref", *late.read_text().split())
            late.unlink()
            self.totals["pushes that landed late"] += 1
            self.push(desk, must_go=True)

    def lose_a_ref(self, _desk):
        """Someone deletes a parcel on the remote, or deletes or rewinds the state ref."""
        remote = self.notes or self.remote
        ref = self.random.choice(remote.out("for-each-ref", "--format=%(refname)", "refs/hyphae").split() or [""])
        if self.setup == "side" and self.random.random() < 0.7:
            ref = STATE_REF
        earlier = remote.rev(f"{ref}^") if ref == STATE_REF and self.random.random() < 0.5 else ""
        self.tell(f"{ref} {'rewound' if earlier else 'deleted'}")
        if ref:
            remote.git("update-ref", *([ref, earlier] if earlier else ["-d", ref]))

    def kill(self, desk):
        sent = self.random.choice((signal.SIGKILL, signal.SIGINT, signal.SIGTERM))
        command = ["git", *self.random.choice(([], [], ["hyphae"])), "push", "origin", desk.branch]
        after = self.random.randint(1, 55)
        self.tell(f"{' '.join(command)} with {sent.name} after {after}")
        self.totals["kills that hit"] += run_and_kill(desk.clone, command, after, sent)
        sweep_after_git(desk.clone, self.remote)
        if desk.notes:
            sweep_after_git(desk.notes, self.notes)

    # What the user does with git alone.

    def work(self, desk):
        """Leave an untracked or staged file, and an unstaged edit."""
        file = f"src/{self.step}.txt"
        desk.unfinished[file] = f"by {desk.name}\n"
        desk.clone.write(file, desk.unfinished[file])
        desk.clone.write(UNSTAGED, f"edited in step {self.step}\n")
        if self.random.random() < 0.5:
            desk.clone.git("add", file)

    def commit(self, desk):
        self.work(desk)
        self.finish_work(desk)

    def finish_work(self, desk):
        with_capsules = self.random.random() < 0.5
        if desk.unfinished:
            subject = f"Change {self.step}"
            desk.clone.write(UNSTAGED, "project\n")
            desk.clone.git("add", "-A", "--", "." if with_capsules else "src")
            desk.clone.git("commit", "-q", "-m", subject)
            self.ledger.commits[subject], desk.unfinished = desk.unfinished, {}

    def switch(self, desk, branch=None):
        branch = branch or self.random.choice(BRANCHES)
        self.tell(branch)
        self.finish_work(desk)
        exists = desk.clone.out("for-each-ref", f"refs/heads/{branch}", f"refs/remotes/origin/{branch}")
        self.work_goes_on_from(None if exists else desk.branch)
        desk.git_past_capsules("switch", "-q", *([] if exists else ["-c"]), branch)
        desk.branch = branch

    def pull(self, desk, how="--no-rebase"):
        self.finish_work(desk)
        if not self.remote.rev(desk.branch):
            desk.clone.git("fetch", "-q")
            return
        desk.clone.git("config", f"branch.{desk.branch}.remote", "origin")
        desk.clone.git("config", f"branch.{desk.branch}.merge", f"refs/heads/{desk.branch}")
        desk.git_past_capsules("pull", "--no-edit", how)

    def pull_rebase(self, desk):
        self.pull(desk, "--rebase")

    def merge(self, desk, other=None):
        other = other or f"{self.random.choice(('', 'origin/'))}{self.random.choice(BRANCHES)}"
        self.tell(other)
        self.finish_work(desk)
        if desk.clone.rev(other):
            self.work_goes_on_from(other)
            desk.git_past_capsules("merge", "--no-edit", other)

    def rebase(self, desk):
        self.finish_work(desk)
        desk.git_past_capsules("rebase", "origin/main")

    def accident(self, desk):
        """Throw a save away to let a pull through, then restore it."""
        self.finish_work(desk)
        desk.commit_capsules()
        name, _, _ = self.add_line(desk)
        desk.clone.git("reset", "-q", "--hard")
        desk.clone.git("clean", "-qfdx")
        self.pull(desk)
        try:
            with desk.store() as store:
                restore(store, name)
        except HyphaeError as error:
            assert "closed after the last save" in str(error)
            self.ledger.removed([self.new_line(desk)])

    # The end: every branch is merged into main, and every clone pulls it.

    def meet(self):
        for desk in self.desks:
            self.take(desk, "switch", "main")
            self.take(desk, "pull")
            for ref in desk.clone.out("for-each-ref", "--format=%(refname)", "refs/heads/feat").split():
                if not (self.remote.rev(ref) or desk.clone.out("rev-list", "-1", ref, "^HEAD")):
                    desk.clone.git("push", "-qu", "origin", ref)  # no merge would publish its threads
                self.take(desk, "merge", ref)
            self.take(desk, "push")
        answers = []
        for desk in self.desks:
            self.take(desk, "sync")
        for desk in self.desks:
            self.take(desk, "pull")
            assert desk.clone.in_sync() and (not desk.notes or desk.notes.in_sync()), f"{desk.name} is not in sync"
            self.ledger.check_lines(desk.content_folder())
            self.ledger.check_commits(desk.clone, holds_store=self.setup == "in-repo")
            answers.append(self.answers(desk))
        assert answers[0] == answers[1] == answers[2], f"the clones disagree: {answers}"
        assert sorted(answers[0]["open"]) == self.ledger.open_threads(), f"the wrong threads are open: {answers[0]}"

    def answers(self, desk):
        folder = desk.content_folder()
        files = [path for part in ("active", "history", "knowledge") for path in folder.glob(f"{part}/*.yaml")]
        with desk.store() as store:
            names = [row["thread_name"] for row in primordia(store)["threads"]]
            return {
                "head": store.here.head,
                "files": {str(path.relative_to(folder)): path.read_bytes() for path in files},
                "open": {name: germinate(store, [name], fetch=False)["thread"] for name in names},
                "nodes": {node: show_node(store, node)["body"] for node in self.ledger.nodes},
            }
