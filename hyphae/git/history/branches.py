"""Branches by name: which is the default one, the refs that one name has, and where a branch has been."""

import contextlib
import itertools
import os
import time
from typing import NamedTuple

from hyphae.git import objects
from hyphae.git.remotes import normalise_url, state_remote, tracking_ref, upstream
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import load_json, read_text, save_json

# For a repo with no remote, and for a remote that has never named its default branch.
GUESSES = ("main", "master", "trunk", "develop")
ASK_AGAIN_SECONDS = 24 * 3600
MOST_TRIED = 20  # commits, of which one may still be on its branch
MOST_MOVES = 100
RENAMED = f"Branch: renamed {HEADS}"


class Base(NamedTuple):
    """A default branch. The `label` is for messages, such as origin/main."""

    name: str
    label: str
    commit: str


class ReflogEntry(NamedTuple):
    """One entry of a reflog. Git never translates the `note`."""

    commit: str
    seconds: int
    note: str


class Renaming(NamedTuple):
    """`branch` was begun at the second `since`, and lost a name at the second `until`.

    `since` is 0 for a branch that was begun on another machine, or longer ago than the reflog goes.
    """

    branch: str
    since: int
    until: int


def default_branch(repo: Repo, remote: str = "") -> str:
    """The name of the branch that work is merged into on `remote`, by default the user's own. It uses no network.

    That is what the remote last answered, else what it told `git clone`, else a usual name, else nothing. A
    single-branch clone may have no ref for it.
    """
    remote, refs = remote or state_remote(repo) or "origin", repo.refs()
    prefix = f"refs/remotes/{remote}/"
    guesses = (*GUESSES, repo.config.get("init.defaultbranch"))
    existing = (name for place in (prefix, HEADS) for name in guesses if place + name in refs)
    return _answers(repo).get(_url(repo, remote)) or _remote_head(repo, prefix) or next(existing, "")


def default_names(repo: Repo) -> set[str]:
    """The default branch of the user's own remote, and of a fork's `upstream`. Work on these is no topic."""
    return {default_branch(repo, remote) for remote in _merging_remotes(repo)} - {""}


def ask_default_branch(repo: Repo, remote: str, seconds: float, *, unless_recent: bool = False) -> str:
    """As `default_branch`, after asking the remote and remembering its answer. A remote out of reach is no error."""
    answers, url = _answers(repo), _url(repo, remote)
    with contextlib.suppress(OSError):  # a read must work on a read-only disk
        if unless_recent and url in answers and time.time() - os.path.getmtime(_answers_file(repo)) < ASK_AGAIN_SECONDS:
            return default_branch(repo, remote)
        from hyphae.git.transfer import remote_head

        if (name := remote_head(repo, remote, timeout=seconds)) is not None:
            save_json(_answers_file(repo), answers | {url: name})
    return default_branch(repo, remote)


def bases_of(repo: Repo, refs: dict[str, str]) -> list[Base]:
    """The default branch of a fork's `upstream`, then that of the user's own remote; with neither, the local one."""
    names = {remote: default_branch(repo, remote) for remote in _merging_remotes(repo)}
    fetched = [
        Base(name, f"{remote}/{name}", commit)
        for remote, name in names.items()
        if (commit := refs.get(f"refs/remotes/{remote}/{name}"))
    ]
    return fetched or [Base(name, name, refs[HEADS + name]) for name in names.values() if HEADS + name in refs][:1]


def checked_out(repo: Repo) -> str:
    """The branch that is checked out or being rebased; empty on a detached HEAD."""
    rebased = (read_text(f"{repo.git_dir}/{folder}/head-name").strip() for folder in ("rebase-merge", "rebase-apply"))
    return repo.branch() or next((name.removeprefix(HEADS) for name in rebased if name.startswith(HEADS)), "")


def other_name_on_remote(repo: Repo, branch: str) -> str:
    """The topic branch that is a branch's upstream under another name, as after a renaming; mostly empty."""
    remote, ref = upstream(repo, branch)
    name = ref.removeprefix(HEADS)
    is_other = ref.startswith(HEADS) and remote != "." and name != branch and name != default_branch(repo, remote)
    return name if is_other and tracking_ref(repo, remote, HEADS + branch) not in repo.refs() else ""


def ref_prefixes(repo: Repo) -> list[str]:
    """What stands before a branch's name in its refs: the local one, then one for each remote."""
    return [HEADS, *(f"refs/remotes/{remote}/" for remote in repo.config.remotes())]


def moves_of(repo: Repo, ref: str) -> list[ReflogEntry]:
    """A ref's reflog, newest first. Reading the file spares a process for each of many branches."""
    if repo.config.get("extensions.refstorage") == "reftable":
        options = ("--no-show-signature", f"--max-count={MOST_MOVES}", "--date=unix", "--format=%H %gd %gs")
        rows = (line.split(" ", 2) for line in repo.run("log", "--walk-reflogs", *options, ref, "--").text.split("\n"))
        return [_move(row[0], row[1].rpartition("{")[2].rstrip("}"), "".join(row[2:])) for row in rows if row[1:]]
    # A line is: OLD NEW NAME <EMAIL> SECONDS ZONE, a tab, and the note.
    folder = repo.git_dir if ref == "HEAD" else repo.common_dir
    lines = read_text(f"{folder}/logs/{ref}").split("\n")[: -MOST_MOVES - 2 : -1]
    entries = ((words.split(" "), note) for words, _, note in (line.partition("\t") for line in lines))
    return [_move(words[1], words[-2], note) for words, note in entries if words[1:]]


def commits_made(moves: list[ReflogEntry]) -> list[str]:
    """The commits that the user made on a branch in this clone, newest first."""
    return [move.commit for move in moves if move.note.startswith(("commit", "cherry-pick", "revert", "am:"))]


def last_work_on(repo: Repo, branch: str) -> str:
    """The tip of a branch that still holds work which was begun on it here. HEAD's reflog outlives a deleted one."""
    if tip := repo.refs().get(HEADS + branch):
        made = (move.commit for move in moves_of(repo, HEADS + branch) if _is_new_work(move))
        return tip if any(repo.is_ancestor(commit, tip) for commit in itertools.islice(made, MOST_TRIED)) else ""
    is_on_it = False
    for move in moves_of(repo, "HEAD"):
        if move.note.startswith("checkout: moving from "):
            is_on_it = move.note.split(" ")[3] == branch
        elif is_on_it and (_is_new_work(move) or "(pick)" in move.note):
            return move.commit
    return ""


def _is_new_work(move: ReflogEntry) -> bool:
    """A pick only copies another branch's work, and a rebase that ends on its new base has kept none."""
    is_rebased = "(finish)" in move.note and " onto " in move.note and not move.note.endswith(move.commit)
    return is_rebased or move.note.startswith(("commit", "revert", "am:"))


def holds_work(repo: Repo, commit: str, tip: str) -> bool:
    """Whether `commit` has `tip` in its history, or has every file that it changed, as after a squash."""
    if (fork := repo.merge_base(tip, commit)) in ("", tip):
        return bool(fork)
    files = objects.diff_commits(repo, fork, tip).keys()
    return bool(files) and files.isdisjoint(objects.diff_commits(repo, tip, commit))


def cut_from(moves: list[ReflogEntry], branch: str) -> str:
    """The commit at which a branch was begun in this clone; empty if it was begun elsewhere, or long ago."""
    is_begun_here = moves and moves[-1].note.startswith("branch: Created") and not moves[-1].note.endswith(f"/{branch}")
    return moves[-1].commit if is_begun_here else ""


def work_trees_by_branch(repo: Repo) -> dict[str, str]:
    """The top of the work tree in which each checked-out branch is."""
    found = {}
    for root in repo.work_trees():
        pointer = "" if os.path.isdir(f"{root}/.git") else read_text(f"{root}/.git").strip().removeprefix("gitdir: ")
        head = read_text(os.path.join(root, pointer or ".git", "HEAD")).rstrip("\n").removeprefix("ref: ")
        if head == HEADS + ".invalid":  # a reftable repo keeps HEAD elsewhere
            head = repo.run("-C", root, "symbolic-ref", "-q", "HEAD").text
        if head.startswith(HEADS):
            found[head[len(HEADS) :]] = root
    return found


def renamings(repo: Repo) -> dict[str, list[Renaming]]:
    """What `git branch -m` did, by former name, for the names that no branch has now. Only reflogs tell."""
    found: dict[str, list[Renaming]] = {}
    for branch in _renamed_branches(repo):
        moves = moves_of(repo, HEADS + branch)
        since = None
        for move in (move for move in reversed(moves) if move.note.startswith(RENAMED)):
            former = move.note.removeprefix(RENAMED).partition(" ")[0]
            if since is None:
                since = moves[-1].seconds if cut_from(moves, former) else 0
            if HEADS + former not in repo.refs():
                found.setdefault(former, []).append(Renaming(branch, since, move.seconds))
    return found


def _renamed_branches(repo: Repo) -> list[str]:
    """A quick look, since every save and push takes it."""
    refs = [ref for ref in repo.refs() if ref.startswith(HEADS)]
    if refs and repo.is_reftable:
        options = ("--walk-reflogs", "--no-show-signature", "--format=%gD", f"--grep-reflog={RENAMED}")
        entries = repo.run("log", *options, "--branches", "--").text.split()
        named = {entry.rpartition("@{")[0].removeprefix(HEADS) for entry in entries}
        return sorted(branch for branch in named if HEADS + branch in refs)
    return [ref.removeprefix(HEADS) for ref in refs if RENAMED in read_text(f"{repo.common_dir}/logs/{ref}")]


def _merging_remotes(repo: Repo) -> list[str]:
    forked_from = ["upstream"] if repo.config.get("remote.upstream.url") else []
    return list(dict.fromkeys([*forked_from, state_remote(repo) or "origin"]))


def _url(repo: Repo, remote: str) -> str:
    return normalise_url(repo.config.get(f"remote.{remote}.url"))


def _answers_file(repo: Repo) -> str:
    return f"{repo.common_dir}/hyphae/default-branches.json"


def _answers(repo: Repo) -> dict[str, str]:
    """By URL, so that a remote which is pointed elsewhere is asked again."""
    return load_json(_answers_file(repo))


def _remote_head(repo: Repo, prefix: str) -> str:
    """The branch that a remote's HEAD names. Git never packs a symbolic ref, so it is a file, except with reftable."""
    if prefix + "HEAD" not in repo.refs():
        return ""
    target = read_text(f"{repo.common_dir}/{prefix}HEAD").strip().removeprefix("ref: ")
    return (target or repo.run("symbolic-ref", "-q", prefix + "HEAD").text).removeprefix(prefix)


def _move(commit: str, seconds: str, note: str) -> ReflogEntry:
    return ReflogEntry(commit, int(seconds) if seconds.isdecimal() else 0, note)


def has_unpushed_changes(repo: Repo, branch: str, remote: str, path: str) -> bool:
    """Whether a commit of `branch` that `remote` lacks changes something under `path`."""
    return bool(repo.run("rev-list", "-1", branch, "--not", f"--remotes={remote}", "--", path).out)
