"""The store of a `--side` clone: the files of the state ref, kept as a plain folder under the git directory.

The folder holds the files of its base commit plus what has not been sent. So a read needs no git, and a new commit can
always be built on whatever the remote has. A clone with another set-up only reads the ref.

Git fails a command when two write one ref at once. So the user's fetches alone write PULLED, and hyphae alone TAKEN.
"""

import contextlib
import os
from collections.abc import Iterable

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.objects import is_commit_id
from hyphae.git.repo import Repo
from hyphae.store.identity import Identity
from hyphae.store.layout import ACTIVE, HISTORY, KNOWLEDGE, PROJECTS, SIDE_MARKER, is_content, is_state
from hyphae.system.files import MIB, list_folder, read_file, read_text, remove_file, too_large, write_file
from hyphae.system.lock import Lock

STATE_REF = PULLED = "refs/hyphae/state"  # its usual name on the remote, and where a pull puts it
TAKEN = "refs/hyphae/taken"  # keeps the base commit from `git gc`
# On the first commit after a rewind or a purge: the lost commit whose files it carries on from.
RESUMES = "Hyphae-Resumes"
BASE, LAST_PULLED, UNSENT, LOST_BASE = ".base", ".pulled", ".unsent", ".lost-base"
LARGEST_FILE = 5 * MIB
BATCH = 1000
MOST_EARLIER_VERSIONS = 20


class StateFolder:
    def __init__(self, repo: Repo, folder: str, lock: Lock, identity: Identity) -> None:
        self.repo, self.folder, self.lock, self.identity = repo, folder, lock, identity
        self.unreadable: dict[str, RecordError] = {}  # the files that could not be taken in or sent

    @property
    def ref(self) -> str:
        """The state ref's name on the remote."""
        name = self.repo.config.get("hyphae.ref") or STATE_REF
        return name if name.startswith("refs/") else f"refs/heads/{name}"

    @property
    def refspec(self) -> str:
        # With a `*`, it is no error while the remote lacks the ref.
        return f"+{self.ref}*:{PULLED}*"

    @property
    def base(self) -> str:
        """The commit that the folder's files started from; empty if there is none, or a crash damaged the note."""
        return self._noted_commit(BASE)

    @property
    def lost_base(self) -> str:
        """The base from before the remote's ref was rewound or deleted, until the files have been sent again."""
        return self._noted_commit(LOST_BASE)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def names(self, folder: str) -> list[str]:
        """The paths of the files in one folder of the state."""
        return [path for name in list_folder(self.path(folder)) if is_state(path := f"{folder}/{name}")]

    def all_names(self) -> list[str]:
        paths = (os.path.join(folder, file) for folder, _, files in os.walk(self.folder) for file in files)
        return [name for path in paths if is_state(name := os.path.relpath(path, self.folder))]

    def read(self, name: str) -> bytes | None:
        return read_file(self.path(name), MIB if is_content(name) else LARGEST_FILE)

    def write(self, name: str, data: bytes | None) -> None:
        """Change a file, or remove it with None. It leaves with the next send."""
        with self.lock:
            self.set_unsent([*self.unsent(), name])
            self.put(name, data, durable=True)

    def put(self, name: str, data: bytes | None, *, durable: bool = False) -> None:
        """As `write`, for what came from the remote and so need not be sent."""
        if data is None:
            remove_file(self.path(name))
        else:
            write_file(self.path(name), data, durable=durable)

    def unsent(self) -> list[str]:
        """The paths written since the last send. Their content may equal the remote's after all."""
        text = read_text(self.path(UNSENT))
        return self.all_names() if "\0" in text else [line for line in text.split("\n") if line]  # zeros: a crash

    def set_unsent(self, names: Iterable[str]) -> None:
        text = "".join(f"{name}\n" for name in dict.fromkeys(names))
        if text != read_text(self.path(UNSENT)):
            write_file(self.path(UNSENT), text, durable=False)

    def changes(self, also: Iterable[str] = ()) -> dict[str, bytes | None]:
        """What differs from the base commit, among the unsent paths and `also`. None is a removal.

        Only the store's own files are ever added to the ref. Anything else on it can just be removed.
        """
        names = list(dict.fromkeys([*self.unsent(), *also]))
        sent = objects.describe(self.repo, [f"{self.base}:{name}" for name in names]) if self.base else []
        changed = {}
        for position, name in enumerate(names):
            try:
                data = self.read(name)
            except RecordError as error:  # one bad file must not hold up the others
                self.unreadable[name] = error
                continue
            may_go = data is None or is_content(name) or name == SIDE_MARKER
            if may_go and self.blob_id(data) != (sent[position][0] if sent else ""):
                changed[name] = data
        return changed

    def mark_sent(self, parent: str, commit: str) -> None:
        """The remote has taken `commit`, which was built on `parent`."""
        with self.lock:
            if self.base == parent:
                self._set_base(commit)
                remove_file(self.path(LOST_BASE))
                self.set_unsent([*self.changes(), *self.unreadable])

    def refresh(self) -> None:
        """Take in what the user's last fetch brought, unless hyphae has had later news of its own."""
        if (pulled := self.repo.refs().get(PULLED, "")) == read_text(self.path(LAST_PULLED)) and not self._is_damaged:
            return
        with self.lock:
            if self._is_damaged:
                self.take_in(self.repo.refs().get(TAKEN) or pulled)
            if pulled and not (self.base and self.repo.is_ancestor(pulled, self.base)):
                self.take_in(pulled)
            write_file(self.path(LAST_PULLED), pulled, durable=False)

    def take_in(self, tip: str) -> None:
        """Bring the folder up to the remote's `tip`, merging where both sides have changed a file. Empty is no ref."""
        with self.lock:
            if tip != self.base or self._is_damaged:
                intake = _Intake(self, tip)
                intake.run(base_is_damaged=self._is_damaged)
                if intake.lost_base:
                    write_file(self.path(LOST_BASE), intake.lost_base, durable=False)
                    if self.repo.refs().get(PULLED, tip) != tip:  # `push --mirror` would undo a purge with it
                        self.repo.run("update-ref", "-d", PULLED)
                self._set_base(tip)

    def blob_id(self, data: bytes | None) -> str:
        return "" if data is None else objects.object_id(self.repo, data)

    @property
    def _is_damaged(self) -> bool:
        return read_text(self.path(BASE)) != self.base

    def _set_base(self, commit: str) -> None:
        self.repo.run("update-ref", *((TAKEN, commit) if commit else ("-d", TAKEN)))
        write_file(self.path(BASE), commit, durable=False)

    def _noted_commit(self, note: str) -> str:
        return text if is_commit_id(text := read_text(self.path(note))) else ""


class _Intake:
    """The caller holds the store's lock."""

    def __init__(self, state: StateFolder, tip: str) -> None:
        self.state, self.repo, self.tip = state, state.repo, tip
        self.lost_base = ""  # the old base, if the remote's ref no longer descends from it
        self.diff: dict[str, tuple[str, str]] = {}  # by name, the blob that both sides started from, and the tip's

    def run(self, *, base_is_damaged: bool) -> None:
        # A fetch may have fallen between the ref's deletion and its fresh start.
        base = self.state.base or (self.tip and self.state.lost_base)
        if base_is_damaged:
            self._compare_with("")
            self._assume_base()
        elif not base or (self.tip and follows(self.repo, base, self.tip)):
            self._compare_with(base)
        else:
            self._compare_with(shared := _last_shared(self.repo, base, self.tip))
            self._offer_again(base, shared)
        self._take()

    def _compare_with(self, commit: str) -> None:
        diff = objects.diff_commits(self.repo, commit, self.tip)
        self.diff = {name: blobs for name, blobs in diff.items() if is_state(name)}
        if diff and not (commit or self.diff):
            raise HyphaeError(
                f"{self.state.ref} on the remote holds other files than hyphae's.",
                "Name a ref of its own: git config hyphae.ref refs/heads/hyphae-state",
            )

    def _assume_base(self) -> None:
        """Take a file that was sent for an older copy of the tip's. An unsent one is merged, which loses no line."""
        unsent = set(self.state.unsent())
        for name in self.state.all_names():
            if name not in self.diff:
                unsent.add(name)
            elif name not in unsent and (ours := self._blob_here(name)):
                self.diff[name] = (ours, self.diff[name][1])
        self.state.set_unsent(sorted(unsent))

    def _offer_again(self, base: str, shared: str) -> None:
        """The remote's ref was deleted or rewound. Send it the current files again."""
        state, repo = self.state, self.repo
        self.lost_base = base
        removed = [name for name in objects.diff_commits(repo, shared, base) if is_state(name)] if shared else []
        names = [*state.unsent(), *state.all_names(), *removed]
        if self.tip and not shared:  # whoever began the ref afresh may have had older copies of some files
            outdated = {line.partition(" ")[0] for line in repo.run("rev-list", "--objects", base).text.split("\n")}
            names += [name for name, (_, new) in self.diff.items() if new in outdated]
            self.diff = {name: blobs for name, blobs in self.diff.items() if blobs[1] not in outdated}
        elif self.tip:
            for name in (withheld := self._own_withheld(shared)):
                del self.diff[name]
            names += withheld
        state.set_unsent(names)

    def _own_withheld(self, shared: str) -> list[str]:
        """The user's threads, and their summaries, that the fresh ref lacks though nobody has ended them.

        Whoever began it left out those whose branch they did not see on the remote. That is no deletion.
        """
        from hyphae.records.reader import read_document

        state, repo = self.state, self.repo
        missing = [name for name, (_, new) in self.diff.items() if is_content(name) and not new]
        if not missing:
            return []
        log = ("log", "--no-show-signature", "--format=", "--name-only", "--no-renames", "--root", "-z")
        removed_since = repo.run(*log, self.tip, f"^{shared}").text.split("\0")
        news = {name: new for name, (_, new) in self.diff.items() if new and is_content(name)}
        blobs = objects.read_blobs(repo, list(set(news.values())), MIB)
        deletions = b"".join(blobs.get(new) or b"" for name, new in news.items() if name.startswith(PROJECTS))
        going_on = set()  # the threads that are in another file now, as after a closing
        for new in (new for name, new in news.items() if name.startswith((ACTIVE, HISTORY))):
            with contextlib.suppress(RecordError):
                record = read_document(blobs.get(new) or b"")
                going_on.add(f"{record.get('thread_name')} {record.get('created_at')}")

        withheld = []
        for name in set(missing).difference(removed_since):
            with contextlib.suppress(RecordError):
                if not (data := state.read(name)):
                    continue
                record = read_document(data)
                authors = [str(record.get("author", "")), *str(record.get("co_authors", "")).splitlines()]
                if name.startswith(ACTIVE):
                    is_live = f"{record.get('thread_name')} {record.get('created_at')}" not in going_on
                elif name.startswith(KNOWLEDGE):
                    is_live = "thread" in record and str(record.get("id", "")).encode() not in deletions
                else:
                    is_live = name.startswith(HISTORY)
                withheld += [name] if is_live and not all(map(state.identity.is_other_author, authors)) else []
        return withheld

    def _take(self) -> None:
        state, diff = self.state, self.diff
        unsent = set(state.unsent())
        names = sorted(diff, reverse=True)  # history/ before active/, so that a closing is there to be found
        for start in range(0, len(names), BATCH):
            batch = names[start : start + BATCH]
            blobs = objects.read_blobs(self.repo, [diff[name][1] for name in batch if diff[name][1]], LARGEST_FILE)
            for name in batch:
                old, new = diff[name]
                if new and new not in blobs:
                    raise HyphaeError("This clone lacks part of the state ref.", "Run, when online: git hyphae status")
                try:
                    if new and blobs[new] is None:
                        raise too_large()
                    ours = state.read(name)
                    if state.blob_id(ours) in (old, new) or (ours is None and name not in unsent):
                        state.put(name, blobs.get(new))
                    else:
                        self._merge(name, ours, blobs.get(new))
                except RecordError as error:
                    state.unreadable[name] = error
                    self._set_aside(name, blobs.get(new))

    def _merge(self, name: str, ours: bytes | None, theirs: bytes | None) -> None:
        from hyphae.git.history.commit_changes import file_changes
        from hyphae.store.merging import reconcile

        state, old = self.state, self.diff[name][0]
        if not is_content(name):
            state.put(name, theirs)
            return

        def closings() -> dict[str, bytes | None]:
            return {path: state.read(path) for path in (*self.diff, *state.unsent()) if path.startswith(f"{HISTORY}/")}

        def earlier() -> list[bytes | None]:
            commits = [f"--max-count={MOST_EARLIER_VERSIONS}", *filter(None, (self.tip, self.lost_base))]
            blobs = {change.new for change in file_changes(self.repo, commits, name) if change.new}
            return list(objects.read_blobs(self.repo, list(blobs), MIB).values())

        # A thread that was private, or read from a parcel, may have been saved from a version that the ref never had.
        base = objects.read_blobs(self.repo, [old], MIB).get(old) if old else None
        editors = state.unsent() if ours else self.diff
        for path, data in reconcile(
            name, base, ours, theirs, earlier=earlier, closings=closings, editors=editors
        ).items():
            state.write(path, data)

    def _set_aside(self, name: str, theirs: bytes | None) -> None:
        """Two versions that cannot be merged: ours moves to a name of its own, so that neither replaces the other."""
        state = self.state
        if theirs is not None and os.path.lexists(state.path(name)):
            stem, extension = os.path.splitext(name)
            os.rename(state.path(name), state.path(f"{stem}--unmerged-{os.urandom(3).hex()}{extension}"))
            state.put(name, theirs)

    def _blob_here(self, name: str) -> str:
        try:
            return self.state.blob_id(self.state.read(name))
        except RecordError:
            return ""


def follows(repo: Repo, base: str, tip: str) -> bool:
    """Whether `tip` descends from `base`. `git fetch --depth` cuts the history in between, which is no rewind."""
    if repo.is_ancestor(base, tip):
        return True
    if not read_text(f"{repo.common_dir}/shallow"):
        return False
    roots = repo.run("rev-list", "--max-parents=0", tip).text.split()
    # A first commit has no parent line. One where history was cut keeps it.
    is_cut = any("\nparent " in repo.run("cat-file", "commit", root).text.partition("\n\n")[0] for root in roots)
    return is_cut and bool(objects.present(repo, [base])) and not repo.is_ancestor(tip, base)


def _last_shared(repo: Repo, base: str, tip: str) -> str:
    """The newest commit whose files both `base` and `tip` grew from; empty when none is known."""
    if not (tip and objects.present(repo, [base])):
        return ""
    logged = repo.run("log", "--no-show-signature", f"--format=%(trailers:key={RESUMES},valueonly)", tip, f"^{base}")
    if resumed := next((word for word in logged.text.split() if is_commit_id(word)), ""):
        # The history is one line, so a commit that this clone never had came after its own.
        return repo.merge_base(base, resumed) if objects.present(repo, [resumed]) else base
    return repo.merge_base(base, tip)
