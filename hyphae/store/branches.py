"""Read the store on other branches without a checkout, and note where hyphae's own fetch found those branches."""

import os
from collections.abc import Collection

from hyphae.errors import RecordError
from hyphae.git import objects, remotes
from hyphae.git.repo import HEADS, Repo
from hyphae.records.capsule import Summary, summarise_file
from hyphae.records.names import is_record_file
from hyphae.store.layout import STORE, PrivateFiles, is_content
from hyphae.store.store import Store
from hyphae.system.files import read_text, remove_file, write_file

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


# Read the capsules of one folder through the cache, so that only a changed file needs the YAML parser.


def scan_capsules(
    store: Store, folder: str, part: str, known: dict[bytes, Summary] | None = None
) -> tuple[dict[str, Summary], dict[str, RecordError]]:
    """By file name, the summary of each capsule in active/ or history/, and the error of each that cannot be read.

    `known` spares parsing what was just written.
    """

    def derive(data: bytes, name: str) -> Summary:
        return (known or {}).get(data) or summarise_file(data, f"{part}/{name}")

    return store.cache.scan("threads", f"{folder}/{part}", is_record_file, derive)


# Where the remote's branches stood at hyphae's own last fetch.
#
# That fetch leaves `refs/remotes/*` alone, since moving them would disarm `git push --force-with-lease`. The branches
# that differ from their tracking refs are noted in a file instead. A note lapses once git itself knows better.


NONE = "-"


def refs_as_fetched(repo: Repo) -> dict[str, str]:
    """`repo.refs()` as a `git fetch` at the time of hyphae's last one would have left it.

    Git does not know these values by the refs' names, so give it the commit ids.
    """
    newer = newer_tips(repo)
    return repo.refs() | newer if newer else repo.refs()


def newer_tips(repo: Repo) -> dict[str, str]:
    """For each tracking ref that is missing or out of date, the commit that hyphae fetched."""
    tips = {ref: commit for ref, commit in _notes(repo).items() if commit != NONE}
    if not tips or _user_has_fetched_since(repo):
        return {}
    present = objects.present(repo, tips.values())  # no ref holds them, so `git gc` may have dropped them
    return {ref: commit for ref, commit in tips.items() if commit in present}


def gone_branches(repo: Repo) -> set[str]:
    """The tracking refs whose branch the remote no longer had."""
    return {ref for ref, commit in _notes(repo).items() if commit == NONE}


def note_fetch(repo: Repo, remote: str, tips: dict[str, str], before: dict[str, str]) -> None:
    """`tips` are all the branches that `remote` has, and `before` is `repo.refs()` from before they were fetched."""
    fetched = {ref: NONE for ref in before if ref.startswith(f"refs/remotes/{remote}/") and not ref.endswith("/HEAD")}
    fetched |= {remotes.tracking_ref(repo, remote, ref): commit for ref, commit in tips.items()}
    lines = [
        f"{ref} {commit} {before.get(ref, NONE)}\n"
        for ref, commit in sorted(fetched.items())
        if ref.startswith("refs/remotes/") and commit != before.get(ref)
    ]
    # An empty file still says when all branches were last heard of.
    write_file(PrivateFiles(repo).fetched_branches, "".join(lines), durable=False)


def move_tracking_ref(repo: Repo, remote: str, ref: str, commit: str) -> None:
    """Record that `ref` is at `commit` on the remote. Only for a branch that was just taken in or pushed."""
    tracking = remotes.tracking_ref(repo, remote, ref)
    if tracking.startswith("refs/remotes/") and (old := repo.refs().get(tracking, "")) != commit:
        repo.move_ref(tracking, commit, old, "take in the remote's branch")


def _notes(repo: Repo) -> dict[str, str]:
    """Each line holds a tracking ref, the fetched commit, and the value that the ref had then and must still have."""
    rows = (line.split(" ") for line in read_text(PrivateFiles(repo).fetched_branches).split("\n"))
    return {row[0]: row[1] for row in rows if len(row) == 3 and repo.refs().get(row[0], NONE) == row[2]}


def _user_has_fetched_since(repo: Repo) -> bool:
    """A fetch of the whole remote lists hyphae's refs as not for merge. One that names a branch does not."""
    try:
        noted_at = os.stat(PrivateFiles(repo).fetched_branches).st_mtime_ns
        path = f"{repo.git_dir}/FETCH_HEAD"
        listed = read_text(path) if os.stat(path).st_mtime_ns > noted_at else ""
        has_own_refs = any(ref.startswith("refs/hyphae/") for ref in repo.refs())
        return "\tnot-for-merge\t" in listed or (bool(listed) and not has_own_refs)
    except OSError:
        return False


def note_unanswered(repo: Repo, ref: str, commit: str) -> None:
    """Remember hyphae's commit on a branch, while it is unknown whether the remote got it.

    The commit stays, which is right either way: if it never landed, the next push sends it. Taking it back would leave
    the branch behind a remote that was merely slow, with the capsules in the way of the next pull.
    """
    write_file(PrivateFiles(repo).unanswered_push, f"{ref} {commit}", durable=False)


def settle_unanswered(repo: Repo) -> None:
    """After a fetch: if that commit has landed, record it in the tracking ref, as git would have done."""
    ref, _, commit = read_text(path := PrivateFiles(repo).unanswered_push).partition(" ")
    if not commit:
        return
    remote = remotes.state_remote(repo)
    tracking = remotes.tracking_ref(repo, remote, ref)
    known, fetched = repo.refs().get(tracking, ""), refs_as_fetched(repo).get(tracking, "")
    if known and known != commit and repo.is_ancestor(known, commit):
        if not repo.is_ancestor(commit, fetched):
            return
        move_tracking_ref(repo, remote, ref, commit)
    remove_file(path)
