"""Branches by name: the one that work is merged into, the refs that one name has, and where a branch has been."""

from __future__ import annotations

import os

from hyphae.git.remotes import state_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.system.files import read_text

USUAL_BASES = ("main", "master", "trunk", "develop")
MOST_MOVES = 100


class Base:
    """A default branch: its `name`, its `label` for messages, such as origin/main, and its `commit`."""

    def __init__(self, name: str, label: str, commit: str) -> None:
        self.name, self.label, self.commit = name, label, commit


class Move:
    """One entry of a reflog. Git never translates the `note`."""

    def __init__(self, commit: str, seconds: str, note: str) -> None:
        self.commit, self.note = commit, note
        self.seconds = int(seconds) if seconds.isdecimal() else 0


def bases_of(repo: Repo, refs: dict[str, str]) -> list[Base]:
    """The default branch of a fork's `upstream`, then that of the user's own remote; with neither, the local one."""
    usual = (*USUAL_BASES, repo.config.get("init.defaultbranch"))
    found = []
    for remote in dict.fromkeys(("upstream", state_remote(repo) or "origin")):
        prefix = f"refs/remotes/{remote}/"
        names = (_remote_head(repo, prefix, refs), *usual)
        if name := next((name for name in names if prefix + name in refs), ""):
            found.append(Base(name, f"{remote}/{name}", refs[prefix + name]))
    return found or [Base(name, name, refs[HEADS + name]) for name in usual if HEADS + name in refs][:1]


def is_base(branch: str, bases: list[Base]) -> bool:
    return branch in ("main", "master") or any(branch == base.name for base in bases)


def ref_prefixes(repo: Repo) -> list[str]:
    """What stands before a branch's name in its refs: the local one, then one for each remote."""
    return [HEADS, *(f"refs/remotes/{remote}/" for remote in repo.config.remotes())]


def moves_of(repo: Repo, ref: str) -> list[Move]:
    """A ref's reflog, newest first. Reading the file spares a process for each of many branches."""
    if repo.config.get("extensions.refstorage") == "reftable":
        options = ("--no-show-signature", f"--max-count={MOST_MOVES}", "--date=unix", "--format=%H %gd %gs")
        rows = (line.split(" ", 2) for line in repo.run("log", "--walk-reflogs", *options, ref, "--").text.split("\n"))
        return [Move(row[0], row[1].rpartition("{")[2].rstrip("}"), "".join(row[2:])) for row in rows if row[1:]]
    # A line is: OLD NEW NAME <EMAIL> SECONDS ZONE, a tab, and the note.
    lines = read_text(f"{repo.common_dir}/logs/{ref}").split("\n")[: -MOST_MOVES - 2 : -1]
    entries = ((words.split(" "), note) for words, _, note in (line.partition("\t") for line in lines))
    return [Move(words[1], words[-2], note) for words, note in entries if words[1:]]


def commits_made(moves: list[Move]) -> list[str]:
    """The commits that the user made on a branch in this clone, newest first."""
    return [move.commit for move in moves if move.note.startswith(("commit", "cherry-pick", "revert", "am:"))]


def cut_from(moves: list[Move], branch: str) -> str:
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


def _remote_head(repo: Repo, prefix: str, refs: dict[str, str]) -> str:
    """The branch that a remote's HEAD names. Git never packs a symbolic ref, so it is a file, except with reftable."""
    if prefix + "HEAD" not in refs:
        return ""
    target = read_text(f"{repo.common_dir}/{prefix}HEAD").strip().removeprefix("ref: ")
    return (target or repo.run("symbolic-ref", "-q", prefix + "HEAD").text).removeprefix(prefix)
