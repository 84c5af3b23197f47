"""How a push or a fetch ended. This is the one place that reads git's and the server's wording."""

from __future__ import annotations

from typing import NamedTuple

from hyphae.system.child_process import Result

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
