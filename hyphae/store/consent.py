"""What the user has agreed to send from this clone, and the policy files that can forbid it.

Consent is git config, so no pulled file can give it. With a home repo it is the project's config that counts.
"""

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.history.branches import default_branch, default_names
from hyphae.git.remotes import state_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.store.layout import POLICY, STORE
from hyphae.store.store import Store
from hyphae.system.files import MIB, scratch_folder, too_large

DRAFTS = "hyphae.drafts"
AUTO_SEND = "hyphae.autoSend"
CODE = "hyphae.code"


def allows_drafts(store: Store) -> bool:
    return store.config.flag(DRAFTS)


def allows_auto_send(store: Store) -> bool:
    return store.config.flag(AUTO_SEND.lower())


def agreed_to_code(store: Store) -> bool:
    """The user's own answer, whatever the policy says."""
    return store.config.flag(CODE)


def allows_code(store: Store) -> bool:
    return agreed_to_code(store) and not code_veto(store)


def code_veto(store: Store) -> str:
    """A sentence that names the policy which forbids sending code; empty when none does."""
    repos = list(dict.fromkeys(filter(None, (store.here, store.repo))))
    folders = [store.content_folder, *(f"{repo.root}/{STORE}" for repo in repos)]
    for path in (f"{folder}/{POLICY}" for folder in dict.fromkeys(folders)):
        try:
            if read_policy(store, path) is False:
                return _forbids(store.display(path))
        except RecordError as error:
            return _unreadable(store.display(path), error)
    return next(filter(None, (veto_in_commits(store, repo, default_branches(repo)) for repo in repos)), "")


def unfetched_veto(store: Store) -> str:
    """As `code_veto`, for a default branch that this clone has never fetched. That takes the network."""
    repo = store.here
    if not (repo and (remote := state_remote(repo))) or default_tip(repo, remote):
        return ""
    from hyphae.git import transfer

    place, terminal = f"the default branch of {remote}", store.caller.terminal
    outcome, tip = (
        (listed := transfer.list_remote(repo, remote, "HEAD", terminal=terminal)).outcome,
        listed.tips.get("HEAD"),
    )
    if outcome.ok and (not tip or tip in store.cache.load("policy-cleared", [])):
        return ""
    if outcome.ok and tip:
        # Into a repo of its own: here, a fetch would either bring all history or change where that is cut.
        with scratch_folder(store.private.tmp, "policy") as folder:
            apart = repo.with_env({**repo.env, "GIT_DIR": folder, "GIT_WORK_TREE": repo.root})
            apart.must("init", "--quiet", "--template=", f"--object-format={repo.hash_name}")
            apart.must("config", "include.path", f"{repo.common_dir}/config")
            outcome = transfer.fetch(apart, remote, "+HEAD:refs/default", options=["--depth=1"], terminal=terminal)
            if outcome.ok:
                return veto_in_commits(store, apart, {place: apart.resolve("refs/default")})
    raise HyphaeError(f"The policy on {place} could not be read ({outcome.reason}), so no code was sent.")


def check_policy(store: Store) -> None:
    """Tell the store's report of a policy file that cannot be read."""
    for path in (f"{folder}/{POLICY}" for folder in dict.fromkeys((store.folder, store.content_folder))):
        try:
            read_policy(store, path)
        except RecordError as error:
            store.report_unreadable(path, error)


def read_policy(store: Store, path: str) -> bool | None:
    """A policy file's answer; None when there is no file or it gives none. Raises RecordError."""
    if not os.path.lexists(path):
        return None
    answer: bool | None = store.cache.of_file("policy-answer", path, lambda data, _: _parse(data))
    return answer


def default_tip(repo: Repo, remote: str) -> str:
    """The commit of a remote's default branch, as this clone last saw it; empty when it has not."""
    return repo.refs().get(f"refs/remotes/{remote}/{default_branch(repo, remote)}", "")


def default_branches(repo: Repo) -> dict[str, str]:
    """The commit of each remote's default branch, under a name for messages."""
    if names := repo.config.remotes():
        return {f"the default branch of {remote}": tip for remote in names if (tip := default_tip(repo, remote))}
    return {name: tip for name in default_names(repo) if (tip := repo.refs().get(HEADS + name, ""))}


def veto_in_commits(store: Store, repo: Repo, commits: dict[str, str]) -> str:
    """As `code_veto`, for the policy in each of `commits`, which are keyed by their names for messages."""
    cleared: list[str] = store.cache.load("policy-cleared", [])
    unknown = {place: commit for place, commit in commits.items() if commit not in cleared}
    if not unknown:
        return ""
    files = objects.read_blobs(repo, [f"{commit}:{STORE}/{POLICY}" for commit in unknown.values()], MIB)
    for place, commit in unknown.items():
        data = files.get(f"{commit}:{STORE}/{POLICY}", b"")
        try:
            if data is None:
                raise too_large()
            if data and _parse(data) is False:
                return _forbids(f"{STORE}/{POLICY} on {place}")
        except RecordError as error:
            return _unreadable(f"{STORE}/{POLICY} on {place}", error)
    store.cache.save("policy-cleared", [*unknown.values(), *cleared][:20])
    return ""


def _parse(data: bytes) -> bool | None:
    from hyphae.records.policy import read_answer

    return read_answer(data)


def _forbids(file: str) -> str:
    return f"The policy in {file} forbids sending code (patches_cross_machine)."


def _unreadable(file: str, error: RecordError) -> str:
    return f"The policy in {file} cannot be read ({error}), which forbids sending code."
