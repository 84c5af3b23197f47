"""The fruits that this clone knows, which machine each is from, and the work that they show."""

from __future__ import annotations

import os
import zlib

from hyphae.errors import RecordError
from hyphae.git.repo import DETACHED
from hyphae.parcel.received import parcels
from hyphae.places.copies import all_notes
from hyphae.records import Record
from hyphae.store.layout import FRUIT, FRUITS
from hyphae.store.notes import FRUIT_NOTE
from hyphae.store.project_identity import ProjectIdentity, identity_of
from hyphae.store.store import Store, known_stores
from hyphae.system.files import list_folder, read_text, state_home, write_file
from hyphae.text.lines import one_line
from hyphae.text.times import now, parse_time
from hyphae.work.stays import folder_name


class FruitInfo:
    def __init__(self, path: str, record: Record, written: Record, time: int) -> None:
        self.path, self.record = path, record
        self.written = written  # what the user wrote: it carries over into the next fruit
        self.timestamp: str = record["timestamp"]
        self.time = time
        self.machine: str = record["machine"]
        self.author: str = record["author"]
        self.installation: str = record["installation"]
        self.thread_count: int = record["thread_count"]
        self.repos: list[Record] = record["repos"]

    def read(self) -> Record:
        return self.record

    def work_in(self, project: ProjectIdentity, *, holds_store: bool) -> dict[str, BranchWork]:
        """By branch, for each one of a project that was checked out there, had unpushed commits or was just left.

        `holds_store` says that the project is the store's own repo. A fruit lists that first, under whatever URL.
        """
        entries = [entry for entry in self.repos if _is_entry_of(entry, project)]
        if holds_store and self.repos and self.repos[0]["root_commit"] + self.repos[0]["remote"] and not entries:
            entries = [entry for entry in self.repos if self.repos[0]["path"] in (entry["path"], entry["work_tree_of"])]
        found: dict[str, BranchWork] = {}
        # Of two clones that stand on one branch, the one with something left in it counts.
        for entry in sorted(entries, key=lambda entry: not (entry["dirty_count"] or entry["unpushed"])):
            found.setdefault(entry["branch"], BranchWork(self, entry, entry["branch"]))
        for entry in entries:
            for branch in (item["branch"] for item in (*entry["unpushed_branches"], *entry["earlier_branches"])):
                found.setdefault("" if branch == DETACHED else branch, BranchWork(self, entry, branch))
        return found


class BranchWork:
    """How one branch stood on another machine."""

    def __init__(self, fruit: FruitInfo, entry: Record, branch: str) -> None:
        """`entry` is the work tree that had the branch checked out, else the repo that lists it."""
        self.fruit, self.entry, self.branch = fruit, entry, branch
        self.machine, self.author, self.time = fruit.machine, fruit.author, fruit.time
        self.is_checked_out = entry["branch"] == branch
        listed = (other["commits"] for other in entry["unpushed_branches"] if other["branch"] == branch)
        self.unpushed: int = next(listed, entry["unpushed"] if self.is_checked_out else 0)
        earlier = next((item for item in entry["earlier_branches"] if item["branch"] == branch), None)
        self.was_left = bool(earlier) and not self.is_checked_out  # pushed, and then left for another branch
        if earlier and self.was_left:
            self.time = parse_time(earlier["left_at"])
        described = entry if self.is_checked_out else earlier or {}
        self.pushed_as: str = described.get("pushed_as", "")  # its name on the remote, if that is another
        # Of a branch that was left, only the pushed tip is described.
        head: str = described.get("last_commit", "") if self.is_checked_out or not self.unpushed else ""
        commit, _, self.subject = head.partition(" ")
        tips = (tip.partition(" ") for tip in entry["unpushed_tips"])
        commit = commit or next((tip for tip, _, name in tips if name == branch), "")
        # Abbreviated, and checked because it is given to git.
        self.commit: str = commit if len(commit) >= 4 and not commit.strip("0123456789abcdef") else ""
        self.has_no_upstream: bool = self.is_checked_out and entry["no_upstream"]
        self.dirty_count: int = entry["dirty_count"] if self.is_checked_out else 0
        self.dirty_files: list[str] = entry["dirty_files"] if self.is_checked_out else []
        self.stashes: int = entry["stashes"]


def _is_entry_of(entry: Record, project: ProjectIdentity) -> bool:
    if entry["remote"] or entry["root_commit"]:
        return project.is_repo(entry["remote"], entry["root_commit"])
    return not entry["problem"] and folder_name(entry["path"]) == folder_name(project.repo.main_root)  # an older fruit


# Tell this machine from another one that has the same name, as after `~/.agent-machine` was copied.
#
# Each fruit records a random id of the installation that wrote it. Another id under this machine's name is a second
# machine if it wrote after this installation began. If it wrote before, it may be this machine before a rebuild.


RENAME = "git hyphae init --machine NAME"


class Installation:
    """`id` is empty where this machine's state folder cannot be written."""

    def __init__(self) -> None:
        path = f"{state_home()}/installation"
        self.id, self.began_at = "", 0
        try:
            if not os.path.lexists(path):
                write_file(path, f"{os.urandom(8).hex()} {now()}\n", durable=False)
            seed, _, began_at = read_text(path).strip().partition(" ")
            # With the inode in it, a copy of the whole home folder gets another id.
            self.id = f"{zlib.crc32(f'{seed} {os.stat(path).st_ino}'.encode()):08x}"
            self.began_at = int(began_at) if began_at.isdecimal() else 0
        except OSError:
            pass


def note_own_fruit(store: Store, installation: str, time: int) -> None:
    """Remember a fruit that this clone wrote, so that it stays its own under a new id or a new name."""
    identity = store.identity
    if installation:
        identity.remember(f"wrote {installation}", str(time))
    if identity.machine != identity.given_name or not identity.is_chosen:
        identity.remember(f"former {identity.machine}", "true")


def was_written_here(store: Store, fruit: FruitInfo, here: Installation) -> bool:
    last_written = store.identity.recall(f"wrote {fruit.installation}")
    by_this_clone = last_written.isdecimal() and fruit.time <= int(last_written)
    return bool(fruit.installation) and (fruit.installation == here.id or by_this_clone)


def strangers(store: Store, fruits: list[FruitInfo], here: Installation) -> dict[str, FruitInfo]:
    """By machine name, the first of these fruits that another installation wrote."""
    return {
        fruit.machine: fruit
        for fruit in reversed(fruits)
        if fruit.installation and not was_written_here(store, fruit, here)
    }


def settle_name(store: Store, fruits: list[FruitInfo], here: Installation) -> None:
    """Give this clone a name that no other machine uses. `fruits` come newest first."""
    identity, others = store.identity, strangers(store, fruits, here)
    identity.keep_host_name()
    for name in identity.former_names & others.keys():
        identity.remember(f"former {name}", "")
    namesake = others.get(identity.given_name)
    if identity.machine != identity.given_name:
        if not namesake:  # the other machine was forgotten
            identity.set_suffix("")
        return
    if not (namesake and here.id):
        return
    name = one_line(identity.given_name, 100)
    if namesake.time > here.began_at:
        identity.set_suffix(here.id[:4])
        store.report.notify(
            f"Another machine has the same name, {name}, so this one now goes by {identity.machine}. "
            f"To choose its name: {RENAME}"
        )
    elif identity.recall("inherited") != namesake.installation:
        identity.remember("inherited", namesake.installation)
        store.report.notify(
            f"The name {name} was in use before this machine was set up. If another machine still has the same "
            f"name, give this one its own: {RENAME}"
        )


# The fruits that this clone knows: each clone's from its parcel, and the one in the work tree.


Parsed = tuple[Record, Record, int]  # as the cache keeps the arguments of a FruitInfo


class Fruits:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.local: FruitInfo | None = None
        self.local_is_unreadable = False
        self._parsed: dict[bytes, Parsed] = {}  # the work tree's fruit is among the notes too
        local_path = f"{store.folder}/{FRUIT}"
        try:
            if parsed := store.cache.of_file("parsed-fruit", local_path, self._parse):
                self.local = FruitInfo(local_path, *parsed)
        except RecordError as error:
            self.local_is_unreadable = True
            store.report_unreadable(local_path, error)
        paths = [*(notes.path(FRUIT_NOTE) for notes in all_notes(store)), *_plain_fruits(store)]
        self.in_notes = [fruit for path in paths if (fruit := self._read(path))]
        self.all = [self.local, *self.in_notes] if self.local else self.in_notes
        self.installation = Installation()

    @property
    def namesake(self) -> FruitInfo | None:
        """The fruit of another machine that was given this one's name."""
        identity = self.store.identity
        others = strangers(self.store, self.newest_first(), self.installation)
        return others.get(identity.given_name) if identity.machine != identity.given_name else None

    def newest_first(self) -> list[FruitInfo]:
        return sorted(self.all, key=lambda fruit: -fruit.time)

    def from_elsewhere(self) -> list[FruitInfo]:
        """The latest of each other machine, newest first. A colleague's, committed by version 0.1, comes last."""
        latest: dict[tuple[str, str], FruitInfo] = {}
        for fruit in self.newest_first():
            if not self._is_this_machines(fruit):
                latest.setdefault((fruit.machine, self._colleague(fruit)), fruit)
        return sorted(latest.values(), key=lambda fruit: bool(self._colleague(fruit)))

    def from_own_machines(self) -> list[FruitInfo]:
        return [fruit for fruit in self.from_elsewhere() if not self._colleague(fruit)]

    def for_menu(self) -> FruitInfo | None:
        """The first of `from_elsewhere`, else this machine's. `hyphae.announce mine` passes over colleagues'."""
        only_own = self.store.config.get("hyphae.announce").lower() == "mine"
        return next(iter(self.from_own_machines() if only_own else self.from_elsewhere()), None) or self.own()

    def own(self) -> FruitInfo | None:
        """This machine's latest. The work tree's wins a tie, and wins if it has no time: someone edited it."""
        fruits = sorted([*self.all, *self._of_other_clones_here()], key=lambda fruit: -fruit.time)
        own = [fruit for fruit in fruits if self._is_this_machines(fruit)]
        return self.local if self.local in own and self.local and not self.local.time else next(iter(own), None)

    def work_on(self, branch: str) -> list[BranchWork]:
        """How this project's branch stood on each other machine that had it checked out or had commits on it."""
        fruits = self.from_elsewhere()
        if not (project := identity_of(self.store) if fruits else None):
            return []
        found = (fruit.work_in(project, holds_store=self.store.is_in_project).get(branch) for fruit in fruits)
        return [work for work in found if work]

    def _read(self, path: str) -> FruitInfo | None:
        """A sealed fruit is the user's own, whatever `user.name` says on its machine."""
        try:
            parsed = self.store.cache.of_file("parsed-fruit", path, self._parse)
        except RecordError as error:
            self.store.report_unreadable(path, error)
            return None
        return FruitInfo(path, parsed[0] | {"author": self.store.identity.author}, *parsed[1:]) if parsed else None

    def _of_other_clones_here(self) -> list[FruitInfo]:
        """Clones of one store on one machine share their priorities, without waiting for the remote."""
        private = self.store.private
        url = read_text(private.state_place).split("\n")[1:2]
        folders = (folder for root in known_stores() if (folder := f"{root}/.git/hyphae") != private.folder)
        twins = (folder for folder in folders if url and read_text(f"{folder}/state.place").split("\n")[1:2] == url)
        return [fruit for folder in twins if (fruit := self._read(f"{folder}/notes/{FRUIT_NOTE}"))]

    def _is_this_machines(self, fruit: FruitInfo) -> bool:
        """The work tree's fruit may still carry the name that this clone had before it met a namesake."""
        identity = self.store.identity
        if not identity.is_elsewhere(fruit.machine, fruit.author):
            return True
        has_given_name = fruit.machine == identity.given_name and not self._colleague(fruit)
        return has_given_name and was_written_here(self.store, fruit, self.installation)

    def _colleague(self, fruit: FruitInfo) -> str:
        return fruit.author if self.store.identity.is_other_author(fruit.author) else ""

    def _parse(self, data: bytes, _name: str) -> Parsed:
        """A fruit, the part of it that the user wrote, and its time."""
        from hyphae.records.fruit import MEASURED_KEYS, read_fruit

        if data not in self._parsed:
            fruit = read_fruit(data)
            written = {key: value for key, value in fruit.items() if key not in MEASURED_KEYS}
            self._parsed[data] = fruit, written, parse_time(fruit["timestamp"])
        return self._parsed[data]


def _plain_fruits(store: Store) -> list[str]:
    """The paths of the fruits that `machine.upgrade` kept. Each goes when its machine has upgraded, or is forgotten."""
    folder, state = store.private.plain_fruits, store.unrefreshed_state
    return [f"{folder}/{name}" for name in list_folder(folder) if os.path.exists(state.path(f"{FRUITS}/{name}"))]


def settled_fruits(store: Store) -> Fruits:
    """The fruits, once this clone has learned from them who is who. Call it after a fetch and before a send."""
    fruits = Fruits(store)
    settle_name(store, fruits.newest_first(), fruits.installation)
    for parcel in parcels(store):
        store.identity.claim_author(parcel.author)
    return fruits
