"""The work that arrives, fetched and checked: its commits, its uncommitted changes, and its branch on the remote."""

from __future__ import annotations

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.changes import LINK, SUBMODULE
from hyphae.git.work_tree.commits import EntryChange, changes_between
from hyphae.git.work_tree.files import FileVersion, folders_above, is_unsafe_path
from hyphae.git.work_tree.refs import is_branch_name
from hyphae.handoff.arrival.choice import Choice
from hyphae.handoff.arrival.sources import Sources
from hyphae.machine.parcel.packing import counterpart, url_of
from hyphae.records.parcel import CODE_LIMIT, BranchWork, Lineage, joined
from hyphae.store.consent import default_tip
from hyphae.store.layout import STORE
from hyphae.system.files import MIB
from hyphae.text.lines import one_line


class Incoming:
    """`work` is None when no parcel holds code for the branch. Then only what was pushed can arrive."""

    def __init__(self, repo: Repo, sources: Sources, choice: Choice) -> None:
        self.choice, self.branch = choice, choice.branch
        self._repo, self._sources = repo, sources
        self.work: BranchWork | None = None
        self.staged: dict[str, EntryChange] = {}
        self.unstaged: dict[str, EntryChange] = {}
        self.intents: dict[str, str] = {}
        if self.branch and not is_branch_name(repo, self.branch):
            raise self.refusal(f"'{one_line(self.branch, 100)}' is no name for a branch")
        if choice.offer:
            self._unpack()
        self.remote, self.remote_ref, self.has_upstream = self._counterpart()
        self.tip = sources.tip(self.remote, self.remote_ref) if self.branch else ""
        self.tracking = remotes.tracking_ref(repo, self.remote, self.remote_ref) if self.branch else ""
        if self.work:
            own_remote = remotes.state_remote(repo)
            sources.connect(self.work["head"], self.tip, self.remote, self.remote_ref)
            sources.connect(self.work["head"], default_tip(repo, own_remote), own_remote, "HEAD")

    @property
    def has_changes(self) -> bool:
        return bool(self.staged or self.unstaged or self.intents)

    @property
    def is_complete(self) -> bool:
        """Whether the other machine left nothing of the branch behind."""
        key, there = self.choice.key, self.choice.there
        if any(label["take_overs"][key]["left_behind"] for label in self.choice.labels if key in label["take_overs"]):
            return False
        if self.work:
            return self.work["complete"]
        return not (there and (there.unpushed or there.dirty_count))

    def lineage_of(self, key: str) -> Lineage:
        """The earlier work on a branch that has wholly gone into what the other machine has now."""
        own = {self.choice.offer.clone: self.work["serial"]} if self.work and self.choice.offer else {}
        if not self.is_complete:
            return {}
        if self.work and key == self.choice.key:
            return joined(self.work["lineage"], own)
        take_overs = (label["take_overs"].get(key) for label in self.choice.labels)
        return joined(*(its["lineage"] for its in take_overs if its and not its["left_behind"]))

    def file_at(self, path: str) -> FileVersion:
        assert self.work
        return FileVersion(entry := self.unstaged[path].new, raw=bool(entry) and path not in self.work["filtered"])

    def refusal(self, cause: str) -> HyphaeError:
        if self.choice.offer:
            return self._sources.refusal(self.choice.offer.label, RecordError(cause))
        return HyphaeError(f"The work from {self.choice.machine or 'the remote'} was refused: {cause}.")

    def check_paths(self, wanted: dict[str, FileVersion]) -> None:
        """Anyone who can push could have written these."""
        for path, version in wanted.items():
            through = next((f for f in folders_above(path) if wanted.get(f, FileVersion()).is_file), "")
            is_linked_modules = version.mode == LINK and path.lower().rpartition("/")[2] == ".gitmodules"
            if is_unsafe_path(path) or (version.entry and through) or is_linked_modules:
                raise self.refusal(f"the path {one_line(path, 200)} leads outside the work tree or into .git")

    def _unpack(self) -> None:
        assert self.choice.offer
        repo, label = self._repo, self.choice.offer.label
        work = self._sources.manifest(label)["branches"].get(self.choice.key)
        if not (work and work["index"] and work["work_tree"] and (work["head"] or self.branch)):
            raise self.refusal("it lacks the branch that its label names")
        self._sources.unpack(label, list(filter(None, (work["head"], work["index"], work["work_tree"]))))
        self.work = work
        self.staged = changes_between(repo, work["head"] or objects.empty_tree(repo), work["index"])
        self.unstaged = changes_between(repo, work["index"], work["work_tree"])
        self.intents = work["intent_to_add"]
        for path in (*self.staged, *self.unstaged, *self.intents):
            if path.casefold().partition("/")[0] == STORE:
                raise self.refusal(f"it would change {one_line(path, 200)}, which is hyphae's own")
        if any(change.new.startswith(SUBMODULE) for change in self.unstaged.values()):
            raise self.refusal("it holds a submodule as if it were a file")
        versions = [FileVersion(change.new) for change in (*self.staged.values(), *self.unstaged.values())]
        sizes = objects.describe(repo, [version.blob for version in versions if version.is_file])
        if sum(size for _, _, size in sizes) > 2 * CODE_LIMIT:  # a clean filter may have made files larger
            raise self.refusal(f"its files are over the limit of {CODE_LIMIT // MIB} MiB")

    def _counterpart(self) -> tuple[str, str, bool]:
        """The branch on a remote that the work belongs to, and whether the other machine had it as its upstream."""
        repo, work, same_name = self._repo, self.work, HEADS + self.branch
        own_remote = remotes.state_remote(repo)
        if not work:
            remote, ref, has_upstream = counterpart(repo, self.branch)
            other_name = self.choice.there.pushed_as if self.choice.there else ""
            if has_upstream and ref in (same_name, HEADS + other_name):
                return remote, ref, True
            names = sorted(repo.config.remotes(), key=lambda name: name != own_remote)
            remote = next((name for name in names if f"refs/remotes/{name}/{self.branch}" in repo.refs()), own_remote)
            refs = [same_name, *([HEADS + other_name] if other_name and is_branch_name(repo, other_name) else [])]
            found = next((ref for ref in refs if self._sources.has_branch(remote, ref)), "")
            return remote, found or same_name, bool(found)
        ref = work["remote_ref"]
        if not (ref.startswith(HEADS) and (ref == same_name or is_branch_name(repo, ref.removeprefix(HEADS)))):
            return own_remote, same_name, False
        if work["remote"] == ".":
            return ".", ref, ref in repo.refs()
        # A remote may have another name here, or the same name and another protocol or host alias.
        names = sorted(repo.config.remotes(), key=lambda name: name != work["remote"])
        if remote := next((name for name in names if url_of(repo, name) == work["remote_url"]), ""):
            return remote, ref, work["has_upstream"]
        if work["remote"] in names:
            return work["remote"], ref, work["has_upstream"]
        return own_remote, same_name, work["has_upstream"] and ref == same_name
