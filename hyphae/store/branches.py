"""The store's files on other branches, read without a checkout."""

from __future__ import annotations

import os
from collections.abc import Collection

from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.layout import STORE, is_content
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import read_text

MOST_TREES = 2000


def branch_tips(store: Store) -> dict[str, str]:
    """The commit of every local and fetched branch, by its ref."""
    refs = refs_as_fetched(store.repo)
    return {
        ref: commit for ref, commit in refs.items() if not ref.startswith("refs/hyphae/") and not ref.endswith("/HEAD")
    }


def branches_fetched_at(repo: Repo, remote: str, *, has_state_ref: bool) -> int:
    """When this clone last heard of all the remote's branches, in microseconds: by cloning, or by a whole fetch."""
    signs = [PrivateFiles(repo).fetched_branches, f"{repo.common_dir}/refs/remotes/{remote}/HEAD"]
    # A whole fetch marks hyphae's refs as not for merge. `git pull origin main` fetches no such ref.
    fetch_head = f"{repo.git_dir}/FETCH_HEAD"
    if not has_state_ref or "\tnot-for-merge\t" in read_text(fetch_head):
        signs.append(fetch_head)
    return max((os.stat(sign).st_mtime_ns // 1000 for sign in signs if os.path.exists(sign)), default=0)


def store_trees(store: Store, commits: Collection[str]) -> dict[str, str]:
    """The id of the store's folder in each commit; empty where it has none. Git is asked once for each commit."""
    known = store.cache.load("store-trees", {})
    trees = {commit: known[commit] for commit in commits if commit in known}
    if unknown := [commit for commit in commits if commit not in known]:
        described = objects.describe(store.repo, [f"{commit}:{STORE}" for commit in unknown])
        for commit, (tree, kind, _) in zip(unknown, described, strict=True):
            trees[commit] = tree if kind == "tree" else ""
        sure = {commit: tree for commit, tree in trees.items() if tree} if may_lack_trees(store) else trees
        note_store_trees(store, sure)
    return trees


def note_store_trees(store: Store, trees: dict[str, str]) -> None:
    """Keep answers for `store_trees`."""
    others = [entry for entry in store.cache.load("store-trees", {}).items() if entry[0] not in trees]
    store.cache.save("store-trees", dict(others[-MOST_TREES:]) | trees)


def files_on_branches(store: Store, *folders: str) -> dict[tuple[str, str], list[str]]:
    """Each (path, blob) under these folders of the store that HEAD does not have, with the refs that do.

    A sparse checkout may leave the store out of the work tree, so there HEAD's own files count too.
    """
    repo, tips = store.repo, branch_tips(store)
    if repo.is_sparse and repo.head:
        tips["HEAD"] = repo.head
    if all(commit == repo.head for commit in tips.values()) and not repo.is_sparse:
        return {}
    section = f"branch-diffs-{folders[0]}"
    old_diffs = store.cache.load(section, {})
    trees = store_trees(store, {*tips.values(), repo.head} - {""})

    ours = ("" if repo.is_sparse else trees.get(repo.head)) or objects.empty_tree(repo)
    refs_of: dict[str, list[str]] = {}
    for ref, commit in tips.items():
        if trees[commit] not in ("", ours):
            refs_of.setdefault(trees[commit], []).append(ref)
    diffs = {(ours, tree): old_diffs.get((ours, tree)) for tree in refs_of}
    missing = [pair for pair, diff in diffs.items() if diff is None]
    for pair, diff in zip(missing, objects.diff_trees(repo, missing, "--diff-filter=AMT", "--", *folders), strict=True):
        diffs[pair] = [
            (path, blob) for path, (_, blob) in diff.items() if blob and is_content(path) and "/." not in path
        ]
    if missing:
        store.cache.save(section, diffs)

    files: dict[tuple[str, str], list[str]] = {}
    for (_, tree), diff in diffs.items():
        for file in diff:
            files.setdefault(file, []).extend(refs_of[tree])
    return files


def may_lack_trees(store: Store) -> bool:
    """Whether this partial clone leaves trees out. A store that it cannot fetch then looks like none at all."""
    config = store.repo.config
    return any("tree" in config.get(f"remote.{remote}.partialclonefilter") for remote in config.remotes())


def unmerged(store: Store, refs: set[str]) -> set[str]:
    """Those of `refs` that hold a commit which HEAD lacks. In a sparse checkout HEAD itself counts too."""
    repo, tips = store.repo, refs_as_fetched(store.repo)
    if not repo.head:
        return refs
    history = (repo.head, read_text(f"{repo.common_dir}/shallow"))
    known_history, merged = store.cache.load("merged", ("", {}))
    merged = merged if known_history == history else {}
    if unknown := {tips[ref] for ref in refs if ref in tips} - merged.keys():
        from hyphae.git.history.commit_changes import commits_outside

        outside = commits_outside(repo, unknown, [repo.head])
        merged.update({tip: tip not in outside for tip in unknown})
        store.cache.save("merged", (history, merged))
    return {ref for ref in refs if not merged.get(tips.get(ref))}


def branch_name(store: Store, ref: str) -> str:
    """What to give `git switch` to get at a ref."""
    if ref == "HEAD":
        return store.repo.branch()
    if ref.startswith(HEADS):
        return ref[len(HEADS) :]
    for prefix in (f"refs/remotes/{remote}/" for remote in store.repo.config.remotes()):
        if ref.startswith(prefix):
            return ref[len(prefix) :]
    return ref
