"""The file `known`: the versions of the store that hyphae has looked at, so that a hook need not start Python for them.

`has_news` in githooks/announce.sh computes the same lines, and starts Python when one is not in the file. A line is
"OBJECT head" for the store in HEAD, and "OBJECT tip" for the store on a fetched branch, the state ref or a watched
branch.
"""

import os

from hyphae.git.history.branches import default_branch, default_names
from hyphae.parcel.received import pulled_tips
from hyphae.store.branches import store_trees
from hyphae.store.state_ref import PULLED
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file

MOST_KNOWN = 2000


def store_versions(store: Store) -> list[str]:
    """The lines for the store as HEAD, each fetched branch and the state ref have it now."""
    repo = store.repo
    fetched = {commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/")}
    trees = store_trees(store, {*fetched, repo.head} - {""})
    tips = [f"{tip} tip" for tip in (*(trees[commit] for commit in fetched), repo.refs().get(PULLED)) if tip]
    tips += [f"{tip} tip" for tip in pulled_tips(store)]
    return [f"{head} head", *tips] if (head := trees.get(repo.head)) else tips


def known_versions(store: Store) -> list[str]:
    return [line for line in read_text(store.project_private.known).split("\n") if line]


def mark_known(store: Store, versions: list[str]) -> None:
    """Record that these lines hold no news."""
    current = set(versions)
    older = [line for line in known_versions(store)[-MOST_KNOWN:] if line not in current]
    write_file(
        store.project_private.known, "".join(f"{line}\n" for line in dict.fromkeys(older + versions)), durable=False
    )


def watch(store: Store, refs: list[str]) -> list[str]:
    """Have the hooks look at these refs of the project too. Returns the lines for them as they stand now."""
    refs = [ref for ref in refs if len(ref.split()) == 1]  # a pulled fruit can call its branch anything
    listed, path = "".join(f"{ref} tip\n" for ref in sorted(set(refs))), store.project_private.watched
    if read_text(path).split() != listed.split():
        write_file(path, listed, durable=False)
    tips = (store.here or store.repo).refs()
    return [f"{tips[ref]} tip" for ref in refs if ref in tips]


def default_tracking_refs(store: Store) -> list[str]:
    """The project's refs that move when a pull request is merged."""
    repo = store.here or store.repo
    refs = (f"refs/remotes/{remote}/{default_branch(repo, remote)}" for remote in repo.config.remotes())
    return [ref for ref in refs if ref in repo.refs()]


def mark_head_known(store: Store) -> None:
    """Record the store in HEAD, which this clone is about to push, as no news."""
    head = store.repo.head
    tree = store_trees(store, [head])[head] if head and os.path.lexists(store.folder) else ""
    if tree and f"{tree} tip" not in known_versions(store):
        mark_known(store, [f"{tree} head", f"{tree} tip"])


def mark_own_state_commit(store: Store, parent: str, commit: str) -> None:
    """Record a commit that this clone put on the state ref as no news, unless its parent is still unread."""
    if not parent or f"{parent} tip" in known_versions(store):
        mark_known(store, [f"{commit} tip"])


def watch_for_a_merge(store: Store) -> None:
    """The work on a topic branch may ship without any change to the store."""
    if store.here and store.here.branch() not in default_names(store.here):
        watched = read_text(store.project_private.watched).split()[::2]
        if not set(watched) & set(defaults := default_tracking_refs(store)) and defaults:
            mark_known(store, watch(store, [*watched, *defaults])[-len(defaults) :])


def mark_own_branch_commit(store: Store, parent: str, commit: str) -> None:
    """Record hyphae's commit on a branch as no news, unless the store in its parent is still unread."""
    trees = store_trees(store, [parent, commit])
    before, after = trees[parent], trees[commit]
    if after and (not before or f"{before} head" in known_versions(store)):
        mark_known(store, [f"{after} head", f"{after} tip"])
