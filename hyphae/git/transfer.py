"""Push, fetch and ask a remote, each with a time limit. No fetch here moves a remote-tracking ref unasked."""

from __future__ import annotations

import os
from collections.abc import Collection, Sequence

from hyphae.git.login import Login
from hyphae.git.outcome import (
    BEHIND,
    DONE,
    FAILED,
    LOGIN,
    NO_SUCH_REF,
    READ_ONLY,
    REFUSED,
    UNKNOWN,
    Outcome,
    outcome_of_fetch,
    outcomes_of_push,
)
from hyphae.git.repo import Repo
from hyphae.system.child_process import Result, encode

__all__ = [
    "BEHIND", "DONE", "FAILED", "LOGIN", "NETWORK_SECONDS", "NO_SUCH_REF", "READ_ONLY", "REFUSED", "UNKNOWN",
    "Outcome", "RefUpdate", "Tips", "fetch", "fetch_tips", "list_remote", "push", "push_large_files",
]  # fmt: skip

NETWORK_SECONDS = 30
# GIT_ASKPASS and core.askPass stay on: for some users they are the only source of credentials.
NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS": "", "GCM_INTERACTIVE": "never"}
# FETCH_HEAD stays as it is, since the user's own pull may be about to read it.
FETCH_OPTIONS = (
    "--quiet", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-tags", "--no-prune",
    "--refmap=",
)  # fmt: skip
INCOMING = "refs/hyphae-incoming/"
MOST_KNOWN_TIPS = 200


class RefUpdate:
    """Set `ref` on the remote to `commit`, or delete it with an empty one.

    With no `lease` only a fast-forward is made. Otherwise the ref must be at that commit, or absent for an empty one.
    """

    def __init__(self, ref: str, commit: str, lease: str | None = None) -> None:
        self.ref, self.commit, self.lease = ref, commit, lease


class Tips:
    """Refs of a remote, each with its commit. There are none unless the `outcome` is ok."""

    def __init__(self, outcome: Outcome, tips: dict[str, str]) -> None:
        self.outcome, self.tips = outcome, tips if outcome.ok else {}


def push(
    repo: Repo,
    remote: str,
    updates: Sequence[RefUpdate],
    *push_options: str,
    terminal: bool = False,
    hooks: bool = False,
    timeout: float = NETWORK_SECONDS,
) -> dict[str, Outcome]:
    """Make these updates in one push, and send nothing else. Returns the outcome for each ref."""
    if not updates:
        return {}
    settings = ("-c", f"remote.{remote}.mirror=false") if repo.config.flag(f"remote.{remote}.mirror") else ()
    options = ["--porcelain", "--no-follow-tags", "--recurse-submodules=no", "--verify" if hooks else "--no-verify"]
    options += [f"--push-option={option}" for option in push_options]
    options += [f"--force-with-lease={update.ref}:{update.lease}" for update in updates if update.lease is not None]
    refspecs = [f"{update.commit}:{update.ref}" for update in updates]
    result = _run(repo, (*settings, "push", *options, "--", remote, *refspecs), terminal, timeout, hooks=hooks)
    repo.forget_refs()
    return outcomes_of_push(result, [update.ref for update in updates])


def push_large_files(repo: Repo, remote: str, commit: str, *, terminal: bool = False) -> Outcome:
    """Have Git LFS upload what the remote lacks of a commit."""
    result = _run(repo, ("lfs", "push", remote, commit), terminal, NETWORK_SECONDS)
    return Outcome(DONE) if result.ok else Outcome(FAILED, f"git lfs push: {result.reason}")


def fetch(
    repo: Repo,
    remote: str,
    *refspecs: str,
    options: Sequence[str] = (),
    terminal: bool = False,
    timeout: float = NETWORK_SECONDS,
) -> Outcome:
    """Fetch these refspecs or commit ids. Only the refs that they name as targets move."""
    for _ in range(3):  # another command in this clone, as in a shared home, may move the same ref first
        command = ("fetch", *FETCH_OPTIONS, *options, "--", remote, *refspecs)
        outcome = outcome_of_fetch(_run(repo, command, terminal, timeout))
        if outcome.verdict != BEHIND:
            break
    repo.forget_refs()
    return outcome


def fetch_tips(
    repo: Repo,
    remote: str,
    *patterns: str,
    known: Collection[str] = (),
    refspecs: Sequence[str] = (),
    options: Sequence[str] = (),
    terminal: bool = False,
    timeout: float = NETWORK_SECONDS,
) -> Tips:
    """Fetch the commits of the remote's refs that match `patterns`, and keep no ref for them.

    `git push --mirror` would publish such a ref, also after its commits were dropped on the remote. A pattern with a
    `*` may match nothing. `known` names commits of earlier such fetches that are still here, so that they are not
    downloaded again. `refspecs` are fetched along, as by `fetch`.
    """
    ours = f"{INCOMING}{os.getpid()}/{os.urandom(4).hex()}/"
    # Once it is given one tip, git offers the remote only those that it is given.
    offered = [f"--negotiation-tip={tip}" for tip in ("refs/*", *sorted(known)[:MOST_KNOWN_TIPS])] if known else []
    wanted = [*(f"+{pattern}:{ours}{pattern}" for pattern in patterns), *refspecs]
    try:
        outcome = fetch(repo, remote, *wanted, options=[*options, *offered], terminal=terminal, timeout=timeout)
    finally:
        tips = _take_incoming(repo, ours) if patterns else {}
    return Tips(outcome, tips)


def list_remote(
    repo: Repo, remote: str, *patterns: str, terminal: bool = False, timeout: float = NETWORK_SECONDS
) -> Tips:
    """The refs that the remote has right now. A pattern is matched against the end of a ref's name."""
    result = _run(repo, ("ls-remote", "--", remote, *patterns), terminal, timeout)
    return Tips(outcome_of_fetch(result), _by_ref(result))


def remote_head(repo: Repo, remote: str, *, timeout: float = NETWORK_SECONDS) -> str | None:
    """The branch that the remote's HEAD names; empty if it names none, and None if the remote did not answer."""
    result = _run(repo, ("ls-remote", "--symref", "--", remote, "HEAD"), False, timeout)
    rows = (line.partition("\t") for line in result.text.split("\n"))
    targets = (target for target, _, ref in rows if ref == "HEAD" and target.startswith("ref: refs/heads/"))
    return next(targets, "").removeprefix("ref: refs/heads/") if result.ok else None


def _take_incoming(repo: Repo, ours: str) -> dict[str, str]:
    """Read and delete the refs under `ours`. Those that a killed fetch left are deleted too."""
    incoming = _by_ref(repo.run("for-each-ref", "--format=%(objectname)%09%(refname)", INCOMING))
    if spent := [ref for ref in incoming if ref.startswith(ours) or _is_abandoned(ref)]:
        repo.run("update-ref", "--stdin", stdin=encode("".join(f"delete {ref}\n" for ref in spent)))
    return {ref.removeprefix(ours): commit for ref, commit in incoming.items() if ref.startswith(ours)}


def _is_abandoned(ref: str) -> bool:
    try:
        os.kill(int(ref.split("/")[2]), 0)
    except PermissionError:
        return False
    except (OSError, ValueError, OverflowError):
        return True
    return False


def _by_ref(result: Result) -> dict[str, str]:
    return {ref: commit for commit, _, ref in (line.partition("\t") for line in result.text.split("\n")) if ref}


def _run(repo: Repo, command: Sequence[str], terminal: bool, timeout: float, *, hooks: bool = False) -> Result:
    env = {"LANGUAGE": "en", **({} if terminal else NO_PROMPT)}  # git/outcome.py reads git's English
    if hooks:  # the user's hooks must not inherit the login
        return repo.run(*command, env=env, hooks=True, terminal=terminal, timeout=timeout)
    repo.login = repo.login or Login()
    with repo.login as login:
        result = repo.run(*login.options, *command, env=env | login.env, terminal=terminal, timeout=timeout)
    if outcome_of_fetch(result).verdict == LOGIN:
        repo.login = None  # it may have expired, so the next command asks anew
    return result
