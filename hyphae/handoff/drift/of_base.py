"""The part of drift that is about the base: how far it has moved, and what that means for this work."""

from __future__ import annotations

from hyphae.git.history import drift as queries
from hyphae.git.history.branches import Base
from hyphae.git.history.commit_changes import MOST_COMMITS, MOST_PATHS, changes_in
from hyphae.git.repo import Repo
from hyphae.results.threads import BaseDrift
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.text.lines import counted, one_line, some_of
from hyphae.threads.shipped.branch_work import code_changes

MOST_LISTED, MOST_REMEMBERED = 20, 20


def base_drift(store: Store, repo: Repo, tip: str, base: Base, named_files: list[str]) -> BaseDrift:
    """This work's files are those that the branch up to `tip` changes, and those that the thread names."""
    known: dict[tuple[str, ...], BaseDrift] = store.cache.load("base-drift", {})
    question = (tip, base.label, base.commit, *named_files)
    if question not in known:
        known = dict(list(known.items())[-MOST_REMEMBERED:]) | {question: _measure(repo, tip, base, named_files)}
        if store.exists and known[question]:
            store.cache.save("base-drift", known)
    return known[question]


def base_notes(base: BaseDrift) -> list[str]:
    if not base.get("commits"):
        return []
    commits = counted(base["commits"], "commit") + (" or more" if base["commits"] == MOST_COMMITS else "")
    moved = f"{base['branch']} has {commits} that this branch lacks"
    if not base["files"]:
        return [f"{moved}; none touches this work's files."]
    touched = f"{moved}. Of this work's files, {some_of(base['authors'])} changed: {some_of(base['files'])}"
    if not base["conflicts"]:
        return [touched, "Those changes merge with this branch's without a conflict."]
    return [touched, f"A rebase or merge would conflict in: {some_of(base['conflicts'])}"]


def shortened(base: BaseDrift) -> BaseDrift:
    """For a reply, whose notes give the full counts."""
    if not base:
        return base
    files, authors, conflicts = (names[:MOST_LISTED] for names in (base["files"], base["authors"], base["conflicts"]))
    return {**base, "files": files, "authors": authors, "conflicts": conflicts}


def _measure(repo: Repo, tip: str, base: Base, named_files: list[str]) -> BaseDrift:
    if not (fork := repo.merge_base(tip, base.commit)):  # as in a shallow clone
        return {}
    found: BaseDrift = {"branch": base.label, "commits": 0, "files": [], "authors": [], "conflicts": []}
    if fork == base.commit:
        return found
    ours, theirs = (fork, tip), (fork, base.commit)
    # Walking the base's commits takes longest, so git does that while the files are compared.
    all_commits = queries.CommitSearch(repo, [tip], base.commit, (".", f":!{STORE}"))
    our_files = code_changes(repo, [ours])[ours]
    if paths := dict.fromkeys([*our_files, *named_files]):
        pathspecs = [f":(literal){path}" for path in list(paths)[:MOST_PATHS]]
        touching = queries.CommitSearch(repo, [tip], base.commit, pathspecs)
        their_files = changes_in(repo, [theirs], paths)[theirs]
        folders = tuple(f"{path}/" for path in named_files)
        touched = [path for path in their_files if (path in paths or path.startswith(folders)) and not in_store(path)]
        conflicts = queries.conflicting_files(repo, ours, theirs, our_files, their_files)
        authors = dict.fromkeys(one_line(commit.author, 100) for commit in touching.commits())
        found["files"], found["conflicts"] = list(dict.fromkeys(conflicts + touched)), conflicts
        found["authors"] = list(authors) if touched else []
    found["commits"] = len(all_commits.commits())
    return found
