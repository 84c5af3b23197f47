"""What the first step of a push hands to the second, and the rules that `git hyphae push` shares with both."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.repo import HEADS
from hyphae.store.commit import CapsuleCommit
from hyphae.store.store import Store

# What the second step waits for when any branch will do: a part of the line that reference-transaction gets.
ANY_BRANCH = " refs/remotes/"


class PushedTip:
    """The push sent `commit`, the tip of the checked-out `branch`, to `ref` on the remote.

    `options` are its push options, and `by_hand` is the same push as a `git hyphae push`. `capsules` are the store's
    uncommitted files. Unless the branch `takes_commit`, they go by the state ref alone.
    """

    def __init__(
        self,
        *,
        branch: str,
        commit: str,
        ref: str,
        options: list[str],
        by_hand: str,
        capsules: list[str],
        takes_commit: bool,
    ) -> None:
        self.branch, self.commit, self.ref, self.options, self.by_hand = branch, commit, ref, options, by_hand
        self.capsules, self.takes_commit = capsules, takes_commit


class TipWork:
    """What the second step has made of a `PushedTip`: hyphae's `commit`, or else the `failure` if one was due.

    Unless it `may_copy`, the capsules do not go by the state ref either.
    """

    def __init__(
        self, tip: PushedTip, *, commit: CapsuleCommit | None = None, failure: str = "", may_copy: bool = True
    ) -> None:
        self.tip, self.commit, self.failure, self.may_copy = tip, commit, failure, may_copy


def is_other_remote(store: Store, remote: str) -> bool:
    """Whether a push to this remote or URL carries no state. With a home repo, a push to any remote pushes the home."""
    repo, own = store.repo, remotes.state_remote(store.repo)
    if store.is_home or own in ("", remote):
        return False
    return remote in repo.config.remotes() or not remotes.is_state_place(repo, remote)


def spares_idle_branch(store: Store, ref: str) -> bool:
    """Whether `hyphae.idlePush` keeps hyphae's commit off `ref` when the user has nothing new for it.

    Such a commit would dismiss a pull request's approval. The default branch has none.
    """
    setting = store.config.get("hyphae.idlepush", "commit")
    if setting.lower() not in ("commit", "state"):
        store.report.notify(f"hyphae.idlePush is '{setting}', which counts as commit. It takes commit or state.")
    if setting.lower() != "state":
        return False
    from hyphae.git.history.branches import default_names

    return ref.removeprefix(HEADS) not in default_names(store.repo)


def has_words_waiting(store: Store) -> bool:
    """Whether anything but the fruit and uncommitted files is waiting for a push."""
    from hyphae.travel.sending.state_commit import unsent_state

    if store.is_home:
        from hyphae.travel.home import has_unpushed_capsules

        if has_unpushed_capsules(store):
            return True
    return bool(unsent_state(store))
