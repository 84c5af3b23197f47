"""Push, fetch and ask a remote within a time limit, and read how it ended. No fetch moves a tracking ref unasked."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple

from hyphae.git.objects import reading_also
from hyphae.git.remotes import tracking_ref
from hyphae.git.repo import Login, Repo
from hyphae.system.child_process import Result, encode

# How a push or a fetch ended. This is the one place that reads git's and the server's wording.


DONE = "done"
BEHIND = "behind"  # the ref was not where it was expected: another push came first, or a lease was stale
REFUSED = "refused"  # the server declined this ref
READ_ONLY = "read_only"  # the user may not write to the repo at all
OVERSIZED = "oversized"  # the server, or a proxy before it, takes no upload of this size
LOGIN = "login"  # credentials are missing or wrong
UNKNOWN = "unknown"  # the time ran out or the line was cut, so a push may still land
NO_SUCH_REF = "no_such_ref"  # a fetch named something that the remote lacks
FAILED = "failed"  # anything else, such as a remote that cannot be reached

# How git words an update that lost a race after both sides had agreed on the old value.
RACE_WORDS = (
    "cannot lock", "failed to lock", "failed to update ref", "incorrect old value", "already exists", "stale",
)  # fmt: skip
LOGIN_WORDS = (
    "could not read username", "could not read password", "authentication failed", "returned error: 401",
    "permission denied (", "host key verification failed", "unable to get password",
)  # fmt: skip
# From Gitea, GitLab, and a repo on disk. These also come as the refusal of a single ref.
NO_WRITE_WORDS = (
    "permission denied for writing", "not allowed to push code to this project", "not allowed to upload code",
    "insufficient permission for adding an object", "unable to create temporary object directory",
)  # fmt: skip
# These mean the whole repo only when the server has looked at no ref yet.
NO_ACCESS_WORDS = ("returned error: 403", "write access", "read-only", "read only", " denied to ", "not authorized")
REF_NAME_WORDS = {"ref", "refs", "refname", "reference", "references", "namespace", "namespaces", "branches"}
CUT_OFF_WORDS = ("rpc failed", "unexpected disconnect", "remote end hung up")
MISSING_WORDS = ("couldn't find remote ref", "not our ref", "unadvertised object")
PROGRESS_WORDS = (
    "Resolving deltas",
    "Processing ",
    "Processed ",
    "Counting ",
    "Compressing ",
    "Enumerating ",
    "Total ",
)
SIZE_WORDS = ("http 413", "returned error: 413", "exceeds maximum allowed size")
SECRET_WORDS = {"secret", "secrets", "leak", "leaks", "gitleaks", "credential", "credentials"}
SIGNATURE_WORDS = {"signature", "signatures", "signed", "unsigned", "gpg", "unverified"}
# The server's words are shown whole. This only stops one that never ends.
LONGEST_REASON = 4000


class Outcome(NamedTuple):
    """`verdict` is one of the constants above, and `reason` is what git and the server said.

    A refusal is `about_ref_name` unless the server gave a reason that does not speak of refs.
    """

    verdict: str
    reason: str = ""
    about_ref_name: bool = False
    about_secret: bool = False
    about_signature: bool = False

    @property
    def ok(self) -> bool:
        return self.verdict == DONE


def outcome_of_fetch(result: Result) -> Outcome:
    if result.ok:
        return Outcome(DONE)
    if result.timeout:
        return Outcome(UNKNOWN, result.reason)
    return _classify(result, {LOGIN: LOGIN_WORDS, NO_SUCH_REF: MISSING_WORDS, BEHIND: RACE_WORDS})


def outcomes_of_push(result: Result, refs: list[str]) -> dict[str, Outcome]:
    """The outcome for each of `refs`, from a `git push --porcelain`."""
    words = {
        LOGIN: LOGIN_WORDS,
        OVERSIZED: SIZE_WORDS,
        READ_ONLY: NO_WRITE_WORDS + NO_ACCESS_WORDS,
        UNKNOWN: CUT_OFF_WORDS,
    }
    outcomes = dict.fromkeys(refs, Outcome(UNKNOWN, result.reason) if result.timeout else _classify(result, words))
    # With several push URLs the first one, which is also fetched from, has the last word.
    for line in reversed(result.text.split("\n")):
        flag, _, rest = line.partition("\t")
        refspec, _, summary = rest.partition("\t")
        if (ref := refspec.partition(":")[2]) in outcomes:
            outcomes[ref] = _rejection(summary, result) if flag == "!" else Outcome(DONE)
    return outcomes


def _rejection(summary: str, result: Result) -> Outcome:
    """`summary` is such as `[remote rejected] (hook declined)`."""
    reason = summary.partition("(")[2].removesuffix(")") or summary
    if summary.startswith("[rejected]") or any(f" {words}" in f" {reason}" for words in RACE_WORDS):
        return Outcome(BEHIND, reason)
    if any(words in result.err.lower() for words in SIZE_WORDS):
        return Outcome(OVERSIZED, _with_servers_words(reason, result))
    if not summary.startswith("[remote rejected]"):
        return Outcome(UNKNOWN, reason)  # the server never reported on this ref
    is_read_only = any(words in result.err.lower() for words in NO_WRITE_WORDS)
    told = _with_servers_words(reason, result)
    words = {word.strip("'\"`.,:;()").partition("/")[0] for word in told.lower().split()}
    about_ref_name = (told == reason and reason.endswith("hook declined")) or bool(words & REF_NAME_WORDS)
    about_secret, about_signature = bool(words & SECRET_WORDS), bool(words & SIGNATURE_WORDS)
    verdict = READ_ONLY if is_read_only else REFUSED
    return Outcome(
        verdict, told, about_ref_name and not (about_secret or about_signature), about_secret, about_signature
    )


def _classify(result: Result, words_of: dict[str, tuple[str, ...]]) -> Outcome:
    said = result.err.lower()
    verdict = next((verdict for verdict, words in words_of.items() if any(word in said for word in words)), FAILED)
    return Outcome(verdict, _with_servers_words(result.reason, result))


def _with_servers_words(reason: str, result: Result) -> str:
    """Git's own reason, such as "pre-receive hook declined", says little without what the server printed."""
    said: list[str] = []
    for line in result.err.splitlines():
        # Over http and from hooks, git marks the server's lines. Ssh and the server behind it write their own.
        if line.startswith(("remote: ", "ERROR: ", "ssh: ")) or "Permission denied (" in line:
            text = line.removeprefix("remote: ").removeprefix("ERROR: ").strip().removeprefix("error:").strip(" .")
            if any(map(str.isalpha, text)) and not text.startswith((*PROGRESS_WORDS, "hook declined", reason)):
                said.append(text)
    return ": ".join(filter(None, (reason, "; ".join(dict.fromkeys(said)))))[:LONGEST_REASON]


# Push, fetch and ask a remote, each with a time limit. No fetch here moves a remote-tracking ref unasked.


NETWORK_SECONDS = 30
# GIT_ASKPASS and core.askPass stay on: for some users they are the only source of credentials.
NO_PROMPT = {"GIT_TERMINAL_PROMPT": "0", "SSH_ASKPASS": "", "GCM_INTERACTIVE": "never"}
# FETCH_HEAD stays as it is, since the user's own pull may be about to read it.
FETCH_OPTIONS = (
    "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc", "--no-tags", "--no-prune", "--refmap=",
)  # fmt: skip
INCOMING = "refs/hyphae-incoming/"
MOST_KNOWN_TIPS = 200
STREAMED = "core.bigFileThreshold=80m"  # a larger blob, which anyone who can push could plant, stays out of memory
TWIN = "hyphae-twin"
TWIN_SETTINGS = ("url", "pushurl", "receivepack", "proxy", "proxyauthmethod", "vcs")
# Git is silent while the system's buffers drain, so an upload may be silent for that much longer.
BUFFERED_BYTES = 8 * 1024 * 1024
SLOWEST_BYTES_A_SECOND = 32 * 1024


class RefUpdate(NamedTuple):
    """Set `ref` on the remote to `commit`, or delete it with an empty one.

    With no `lease` only a fast-forward is made. Otherwise the ref must be at that commit, or absent for an empty one.
    """

    ref: str
    commit: str
    lease: str | None = None
    force: bool = False  # for a ref that only this clone writes
    is_tracked: bool = True  # whether git may move the local ref that a fetch refspec gives it
    objects: tuple[str, ...] = ()  # folders outside the repo that hold the commit
    size: int = 0  # about how many bytes it uploads, where that is known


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
    refspecs = [f"{'+' if update.force else ''}{update.commit}:{update.ref}" for update in updates]
    env: dict[str, str] = {}
    if folders := [folder for update in updates for folder in update.objects]:
        env |= reading_also(folders)
    if not hooks and any(not update.is_tracked and tracking_ref(repo, remote, update.ref) for update in updates):
        env["GIT_CONFIG_PARAMETERS"], remote = _twin_settings(repo, remote, updates), TWIN
    if size := sum(update.size for update in updates):
        options.append("--progress")
        timeout += min(size, BUFFERED_BYTES) // SLOWEST_BYTES_A_SECOND
    command = (*settings, "push", *options, "--", remote, *refspecs)
    result = _run(repo, command, terminal, timeout, hooks=hooks, while_silent=bool(size), env=env)
    repo.forget_refs()
    return outcomes_of_push(result, [update.ref for update in updates])


def _twin_settings(repo: Repo, remote: str, updates: Sequence[RefUpdate]) -> str:
    """Settings for a remote like this one, but with fetch refspecs for the tracked updates alone.

    A push moves the local refs that its remote's refspecs name, and that fails a pull which is moving them too.
    """
    prefix = f"remote.{remote}."
    settings = [
        f"remote.{TWIN}.{name}={value}"
        for key, values in repo.config.values.items()
        if (name := key.removeprefix(prefix)) in TWIN_SETTINGS
        for value in values
    ]
    targets = {update.ref: tracking_ref(repo, remote, update.ref) for update in updates if update.is_tracked}
    settings += [f"remote.{TWIN}.fetch=+{ref}:{target}" for ref, target in targets.items() if target]
    quoted = ["'" + setting.replace("'", "'\\''") + "'" for setting in settings]
    return " ".join(filter(None, [repo.env.get("GIT_CONFIG_PARAMETERS"), *quoted]))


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
    while_silent: bool = False,
) -> Outcome:
    """Fetch these refspecs or commit ids. Only the refs that they name as targets move.

    With `while_silent` the time limit is on silence, so that a large download over a slow line gets through.
    """
    # Git shows progress only for a pack that it keeps whole.
    manner = ("-c", "fetch.unpackLimit=1", "fetch", "--progress") if while_silent else ("fetch", "--quiet")
    for _ in range(3):  # another command in this clone, as in a shared home, may move the same ref first
        command = ("-c", STREAMED, *manner, *FETCH_OPTIONS, *options, "--", remote, *refspecs)
        outcome = outcome_of_fetch(_run(repo, command, terminal, timeout, while_silent=while_silent))
        if outcome.verdict != BEHIND:
            break
    repo.forget_refs()
    return outcome


def fetch_missing(repo: Repo, remote: str, ids: Sequence[str]) -> Outcome:
    """Fetch objects that a partial clone left out. The remote must not hear of the commits that hold them."""
    command = ("-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", *FETCH_OPTIONS, "--", remote, *ids)
    return outcome_of_fetch(_run(repo, command, False, NETWORK_SECONDS))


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


def _run(
    repo: Repo,
    command: Sequence[str],
    terminal: bool,
    timeout: float,
    *,
    hooks: bool = False,
    while_silent: bool = False,
    env: dict[str, str] | None = None,
) -> Result:
    env = {"LANGUAGE": "en", **({} if terminal else NO_PROMPT), **(env or {})}  # the outcome is read from English
    if hooks:  # the user's hooks must not inherit the login
        return repo.run(*command, env=env, hooks=True, terminal=terminal, timeout=timeout)
    repo.login = repo.login or Login()
    with repo.login as login:
        result = repo.run(
            *login.options, *command, env=env | login.env, terminal=terminal, timeout=timeout, while_silent=while_silent
        )
    if outcome_of_fetch(result).verdict == LOGIN:
        repo.login = None  # it may have expired, so the next command asks anew
    return result
