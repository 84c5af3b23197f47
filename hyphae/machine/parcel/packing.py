"""Pack the selected work as one git bundle and its manifest, within the size limit."""

from __future__ import annotations

from collections.abc import Callable

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.bundle import Bundle, count_commits, make_bundle, stack_commits, writing_objects_to
from hyphae.git.remotes import normalise_url
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.commits import changes_in
from hyphae.machine.parcel.held import LIMIT
from hyphae.machine.parcel.screening import fit_commits, fit_files
from hyphae.machine.parcel.selection import Selection
from hyphae.records.parcel import CODE_LIMIT, BranchSummary, BranchWork, branch_of
from hyphae.store.consent import default_tip
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import home_as_tilde

# A branch this far from the default branch is not worth packing only to find that it does not fit.
MOST_COMMITS = 2000
# What trees, commits and headers may add to the files' own sizes.
OVERHEAD = CODE_LIMIT // 50


class Packed:
    def __init__(self, bundle: Bundle, layers: dict[str, list[str]], known: list[str]) -> None:
        """`layers` holds each branch's commits for the index and the work tree."""
        self.bundle, self.layers, self.known = bundle, layers, known

    @property
    def fits(self) -> bool:
        return len(self.bundle.data) <= CODE_LIMIT


def pack(repo: Repo, selections: list[Selection], present_heads: Callable[[], list[str]]) -> Packed | None:
    """It may hold back more of `selections`. None when nothing is left.

    The bundle builds on the remote's default branch where that fits, since any other tracking ref may name commits
    that have been dropped there. Otherwise it builds on `present_heads`, which asks the remote.
    """
    heads = [selection.head for selection in selections]
    known = [default_tip(repo, remotes.state_remote(repo))]
    if known[0] and count_commits(repo, heads, known) <= MOST_COMMITS:
        packed = _pack(repo, selections, known)
        if not packed or packed.fits:
            return packed
    known = [*known, *present_heads()]
    packed = _pack(repo, selections, known)
    if not packed or packed.fits:
        return packed
    if (size := _size_of_commits(repo, selections, known)) > CODE_LIMIT - OVERHEAD:
        room = CODE_LIMIT - OVERHEAD
        for selection in selections:
            room = fit_commits(selection, changes_in(repo, selection.commits), room)
        size = _size_of_commits(repo, selections, known)
    fit_files(selections, CODE_LIMIT - OVERHEAD - size)
    packed = _pack(repo, selections, known)
    if packed and not packed.fits:
        raise HyphaeError(f"The commits that the remote lacks are over {LIMIT}.", "Fetch, or push the branch.")
    return packed


def describe_work(selection: Selection, summary: BranchSummary, layers: list[str], stayed: list[str]) -> BranchWork:
    """A branch's entry in the manifest."""
    repo, branch = selection.repo, branch_of(selection.work.key)
    remote, ref, has_upstream = counterpart(repo, branch)
    return {
        **summary,
        "index": layers[0],
        "work_tree": layers[1],
        "intent_to_add": selection.intent_to_add(),
        "filtered": [path for path in selection.filtered if path in selection.changes],
        "remote": remote,
        "remote_url": url_of(repo, remote),
        "remote_ref": ref,
        "remote_tip": last_seen(repo, branch),
        "has_upstream": has_upstream,
        "stayed": stayed,
    }


def counterpart(repo: Repo, branch: str) -> tuple[str, str, bool]:
    """The remote and ref that a branch follows, and whether that is its upstream or merely has the same name."""
    remote, ref = remotes.upstream(repo, branch)
    if ref and remote in (".", *repo.config.remotes()):
        return remote, ref, True
    return remotes.state_remote(repo), branch and HEADS + branch, False


def last_seen(repo: Repo, branch: str) -> str:
    remote, ref, _ = counterpart(repo, branch)
    return repo.refs().get(remotes.tracking_ref(repo, remote, ref), "") if ref else ""


def url_of(repo: Repo, remote: str) -> str:
    """Without credentials, and the same on every machine."""
    return home_as_tilde(normalise_url(repo.config.get(f"remote.{remote}.url")))


def objects_folder(repo: Repo) -> str:
    return f"{PrivateFiles(repo).parcel}/snapshots"


def _pack(repo: Repo, selections: list[Selection], known: list[str]) -> Packed | None:
    if not (left := [selection for selection in selections if not selection.is_empty]):
        return None
    with writing_objects_to(repo, objects_folder(repo)):
        layers = stack_commits(repo, [(selection.head, selection.layers()) for selection in left])
        tips = {f"refs/work/{number}": commits[-1] for number, commits in enumerate(layers)}
        bundle = make_bundle(repo, tips, known)
    return Packed(
        bundle,
        {selection.work.key: commits for selection, commits in zip(left, layers, strict=True)},
        list(filter(None, known)),
    )


def _size_of_commits(repo: Repo, selections: list[Selection], known: list[str]) -> int:
    tips = {f"refs/work/{number}": s.head for number, s in enumerate(selections) if s.head and not s.is_empty}
    return len(make_bundle(repo, tips, known).data) if tips else 0
