"""Bring two machines' states of a branch together, from the state that both began at. Nothing here is written to disk.

Each state is looked at as edits to one commit, the anchor, in two layers: the index and the work tree. Paths that only
one side has changed are taken from that side. As soon as the two meet in a path, the layer goes to git's merge.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from hyphae.git import objects
from hyphae.git.bundle import stack_commits
from hyphae.git.commits import EntryChange, changes_between
from hyphae.git.repo import Repo
from hyphae.git.status import folders_above
from hyphae.git.work_tree.merging import merge_commits
from hyphae.store.layout import PrivateFiles
from hyphae.work.manifest import State


@dataclass(frozen=True)
class Trees:
    """What the index and the files are to be, each as a tree or a commit."""

    index: str
    work_tree: str
    conflicts: dict[str, list[str]]  # the stages of each path that could not be merged


@dataclass
class Layer:
    """Each side has an entry for the paths where it differs from the anchor."""

    their_commit: str
    anchor: dict[str, str]
    ours: dict[str, str]
    theirs: dict[str, str]
    base: dict[str, str] = field(default_factory=dict)

    def entry(self, side: dict[str, str], path: str) -> str:
        return side.get(path, self.anchor[path])

    def changed(self, side: dict[str, str]) -> set[str]:
        """The paths that a side has changed since the base, unless the other has the same."""
        differing = (path for path in self.anchor if self.entry(self.ours, path) != self.entry(self.theirs, path))
        return {path for path in differing if self.entry(side, path) != self.entry(self.base, path)}

    def clashes(self) -> set[str]:
        """Our changed paths that theirs changes too, or where one has a file and the other a folder."""
        here, there = self.changed(self.ours), self.changed(self.theirs)
        their_files = {path for path in there if self.entry(self.theirs, path)}
        their_folders = {folder for path in their_files for folder in folders_above(path)}
        our_files = {path for path in here if self.entry(self.ours, path)}
        nested = {path for path in our_files if path in their_folders or their_files.intersection(folders_above(path))}
        return (here & there) | nested


def differences(repo: Repo, old: str, new: str) -> dict[str, EntryChange]:
    """Between two trees or commits. An empty name is one with no files."""
    return changes_between(repo, old or objects.empty_tree(repo), new or objects.empty_tree(repo))


class ThreeWay:
    def __init__(self, repo: Repo, anchor: str, ours: State, theirs: Trees) -> None:
        """The base is the anchor, until `begin_at` knows better."""
        self._repo, self._anchor, self._ours = repo, anchor, ours
        self._earlier_conflicts = theirs.conflicts
        self.files = self._layer(ours.work_tree, theirs.work_tree)
        self.index = self._layer(ours.index, theirs.index)

    @property
    def here(self) -> list[str]:
        return sorted(self.files.changed(self.files.ours) | self.index.changed(self.index.ours))

    @property
    def there(self) -> list[str]:
        return sorted(self.files.changed(self.files.theirs) | self.index.changed(self.index.theirs))

    @property
    def clashes(self) -> set[str]:
        return self.files.clashes() | self.index.clashes()

    def is_untracked(self, path: str) -> bool:
        return not (self.files.anchor.get(path) or self.index.ours.get(path))

    def begin_at(self, base: State, *, unseen_there: Collection[str] = (), honours_reverts: bool = False) -> None:
        """Take the uncommitted changes of `base`, which both sides have had, for the common start.

        Those at paths of `unseen_there` may be missing from theirs without having been taken back. Whether one that is
        missing from ours was taken back is only asked with `honours_reverts`.
        """
        for layer, commit in ((self.files, base.work_tree), (self.index, base.index)):
            for path, change in differences(self._repo, base.head, commit).items():
                # Where commits have changed the path since, the start is in them, unless we still have this very file.
                if path in layer.anchor and (
                    layer.anchor[path] == change.olds[0] or layer.ours.get(path) == change.new
                ):
                    is_unseen = any(
                        name in unseen_there for name in ("", path, *(f"{f}/" for f in folders_above(path)))
                    )
                    if not (is_unseen and path not in layer.theirs):
                        layer.base[path] = change.new
        honours_reverts = honours_reverts and not self._was_put_away()
        for layer in (self.files, self.index):
            for path in layer.base.keys() - layer.ours.keys():
                if not honours_reverts or layer.entry(layer.theirs, path) != layer.base[path]:
                    del layer.base[path]
        # Both have staged or committed what was then an unstaged change.
        for path in self.index.clashes() & self.files.base.keys():
            self.index.base[path] = self.files.base[path]

    def merged(self, labels: tuple[str, str]) -> Trees:
        conflicts = dict(self._earlier_conflicts)
        trees = []
        for layer in (self.index, self.files):
            if layer.clashes():
                tmp, base = PrivateFiles(self._repo).tmp, self._commit(self._anchor, layer.base)
                ours, theirs = (self._commit(self._anchor, side) for side in (layer.ours, layer.theirs))
                merged = merge_commits(self._repo, [base], ours, theirs, labels, tmp)
                conflicts |= merged.conflicts
                trees.append(merged.tree)
            else:
                trees.append(self._theirs_with(layer, layer.changed(layer.ours)))
        return Trees(trees[0], trees[1], conflicts)

    def theirs_with(self, kept: Iterable[str]) -> Trees:
        """Theirs, with only these of our changes."""
        paths = set(kept)
        index, files = (self._theirs_with(its, paths & its.changed(its.ours)) for its in (self.index, self.files))
        return Trees(index, files, self._earlier_conflicts)

    def diff(self) -> str:
        """What theirs has changed since the base."""
        ends = (self._commit(self._anchor, self.files.base), self._or_empty(self.files.their_commit))
        return self._repo.must("diff-tree", "-p", "-M", "--no-ext-diff", *ends, "--").text

    def _was_put_away(self) -> bool:
        """Whether the base's changes are gone here as after a stash or a reset, and nothing new has been begun."""
        files = self.files
        if not self._ours.has_changes:
            return True
        if any(entry != files.entry(files.base, path) for path, entry in files.ours.items()):
            return False
        tracked = {path for path in files.base if files.anchor[path]}
        return bool(tracked) and not tracked & files.ours.keys()

    def _layer(self, ours: str, theirs: str) -> Layer:
        diffs = [differences(self._repo, self._anchor, commit) for commit in (ours, theirs)]
        anchor = {path: change.olds[0] for diff in diffs for path, change in diff.items()}
        our_side, their_side = ({path: change.new for path, change in diff.items()} for diff in diffs)
        return Layer(theirs, anchor, our_side, their_side)

    def _theirs_with(self, layer: Layer, paths: set[str]) -> str:
        if not paths:
            return self._or_empty(layer.their_commit)
        return self._commit(self._anchor, layer.theirs | {path: layer.entry(layer.ours, path) for path in paths})

    def _commit(self, parent: str, edits: dict[str, str]) -> str:
        return stack_commits(self._repo, [(parent, [edits])])[0][0] if edits or not parent else parent

    def _or_empty(self, commit: str) -> str:
        return commit or objects.empty_tree(self._repo)
