"""The message of hyphae's commits. On a branch it follows its parent, so that CI and checks treat the two alike."""

from __future__ import annotations

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.records.names import name_from_file
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, KNOWLEDGE, STORE
from hyphae.store.store import Store
from hyphae.text.lines import counted

# githooks/common.sh looks for this too.
TRAILER = "Hyphae-Machine"
SIGN_OFF = "Signed-off-by: "
SKIP_CHECKS = "skip-checks: true"  # GitHub's trailer, which must stand last
SKIPPED = ("ci", "actions", "azp", "azurepipelines", "pipelines", "travis", "netlify")
SKIP_MARKERS = (
    "[no ci]", "***no_ci***",
    *(f"[{words}]" for name in SKIPPED for gap in " -" for words in (f"skip{gap}{name}", f"{name}{gap}skip")),
)  # fmt: skip


def commit_message(store: Store, names: list[str], otherwise: str = "", *, parent: str = "") -> str:
    """For a commit of the store's files `names`, or about `otherwise` if there are none. `parent` is on a branch."""
    repo = store.repo
    subject = store.config.get("hyphae.message") or repo.config.get("hyphae.message")
    usual = f"chore(hyphae): {f'save {files_in_words(names)}' if names else otherwise}"
    before = objects.commit_message_of(repo, parent)
    if parent and _markers_in(subject) and not _markers_in(before) and _has_unpushed_code(repo, parent):
        for marker in _markers_in(subject):  # CI looks at the tip alone, and must run for that code
            subject = " ".join(subject.replace(marker, " ").split())
    subject = subject or usual
    subject = " ".join([subject, *(marker for marker in _markers_in(before) if marker.lower() not in subject.lower())])
    trailers = [f"{TRAILER}: {store.identity.machine}"]
    if f"\n{SIGN_OFF.lower()}" in before.lower():
        trailers.append(SIGN_OFF + repo.run("var", "GIT_AUTHOR_IDENT").text.rsplit(" ", 2)[0])
    if before.lower().replace(" ", "").endswith(SKIP_CHECKS.replace(" ", "")):
        trailers += ["", "", SKIP_CHECKS]
    return "\n".join([subject, "", *trailers, ""])


def files_in_words(names: list[str]) -> str:
    """Such as "2 threads and 1 knowledge node"."""
    return " and ".join(describe_files(names)) or "the store's settings"


def describe_files(names: list[str]) -> list[str]:
    """A phrase for the threads among the store's files, and one for the nodes."""
    capsules = [name for name in names if name.startswith((ACTIVE, HISTORY)) and name != KEEP]
    counts = {
        "thread": len({name_from_file(name.partition("/")[2]) for name in capsules}),
        "knowledge node": sum(name.startswith(f"{KNOWLEDGE}/") for name in names),
    }
    return [counted(number, noun) for noun, number in counts.items() if number]


def all_ours(repo: Repo, since: str) -> bool:
    """Whether every commit of HEAD that `since` lacks is one of hyphae's, and touches only the store."""
    span = f"{since}..{repo.head}" if since else repo.head
    if not repo.head or repo.must("rev-list", "-1", "--invert-grep", f"--grep=^{TRAILER}: ", span, "--").out:
        return not repo.head
    return not repo.must("rev-list", "-1", "--full-history", span, "--", ".", f":!{STORE}").out


def _markers_in(message: str) -> list[str]:
    """The words that tell CI to skip a commit, as the message spells them."""
    folded = message.encode("ascii", "replace").decode().lower()  # of the same length, which lower() alone may not be
    return [message[at : at + len(marker)] for marker in SKIP_MARKERS if (at := folded.find(marker)) >= 0]


def _has_unpushed_code(repo: Repo, commit: str) -> bool:
    """A commit on another branch of the remote counts as unpushed: CI has not run for it on this one."""
    upstream = repo.resolve("@{push}") or repo.resolve("@{upstream}")
    return not upstream or bool(repo.run("rev-list", "-1", commit, f"^{upstream}", "--", ".", f":!{STORE}").out)
