"""Say who can read what hyphae sends."""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.store.layout import STORE
from hyphae.store.seen import Saw
from hyphae.store.state.files import MIRROR
from hyphae.store.store import Store
from hyphae.system.files import file_id, home_as_tilde
from hyphae.text.lines import command


def visibility(store: Store) -> str:
    """The sentence with which `init` names the readers."""
    remote = remotes.state_remote(store.repo) or "the remote"
    place = f"{remote} of {home_as_tilde(store.repo.root)}" if store.is_home else remote
    return (
        f"Visible to all who can read {place}: your threads and knowledge, this machine's name, "
        "and its repos' paths, branches and names of changed files."
    )


def warn_of_other_remote(store: Store, remote: str, commits: list[str], *, after_push: bool = False) -> None:
    """Warn, once for each remote, when commits that hold the store go somewhere else than the state does."""
    repo = store.repo
    if store.is_home or not commits or remotes.is_state_place(repo, remote):
        return
    if (warning := f"other remote {file_id(remote)}") in store.seen.marks(Saw.WARNED):
        return
    already_there = [] if after_push or remote not in repo.config.remotes() else ["--not", f"--remotes={remote}"]
    if repo.run("rev-list", "-1", *commits, *already_there, "--", STORE, timeout=5).out:
        from hyphae.records.secrets import strip_credentials

        store.report.notify(
            f"This push takes history with {STORE}/ to {strip_credentials(remote)}: all who can read it can read your "
            "threads. To keep new ones off your branches: git hyphae init --side"
        )
        store.seen.add(Saw.WARNED, [warning])


def warn_of_state_ref(store: Store, remote: str, refs: list[str]) -> None:
    """Warn when `git push --mirror` takes the state ref along to another remote."""
    if MIRROR in refs and store.here and not remotes.is_state_place(store.here, remote) and MIRROR in store.here.refs():
        from hyphae.records.secrets import strip_credentials

        place = strip_credentials(remote)
        store.report.notify(
            f"This push takes {MIRROR} to {place}: all who can read it can read your machines' fruits, and any threads "
            f"kept there. To take it off again: {command('git push', place, f':{MIRROR}')}"
        )


def warn_of_fork(store: Store, *, once: bool = False) -> None:
    """In a fork, hyphae's commits on a branch would end up in its pull request. A push says so only `once`."""
    if (
        not store.commits_on_branch
        or not (sign := _sign_of_fork(store.repo))
        or (once and not store.seen.is_first_time("fork"))
    ):
        return
    store.report.notify(
        f"{sign}, so threads would show in your pull requests. To keep them off your branches: git hyphae init --side"
    )


def _sign_of_fork(repo: Repo) -> str:
    if not (pushes_to := remotes.state_remote(repo)):
        return ""
    if (pulls_from := remotes.upstream(repo, repo.branch())[0]) not in ("", ".", pushes_to):
        return f"This clone pulls from {pulls_from} and pushes to {pushes_to}"
    if remotes.state_source(repo) != pushes_to:
        return f"{pushes_to} pushes to another repo than it pulls from"
    if "upstream" in repo.config.remotes() and not remotes.is_state_place(repo, "upstream"):
        return f"{pushes_to} seems to be a fork of upstream"
    return ""
