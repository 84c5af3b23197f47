"""What a `git push` command line asks for, as far as hyphae needs to know."""

from __future__ import annotations

from collections.abc import Container

from hyphae.git.remotes import push_destination, tracking_ref
from hyphae.git.repo import HEADS, Repo

TAKE_A_VALUE = ("--push-option", "--receive-pack", "--exec", "--repo", "--recurse-submodules")
EVERY_BRANCH = ("--all", "--branches", "--mirror")
# Git takes any unique start of a long option.
KNOWN_OPTIONS = (*TAKE_A_VALUE, *EVERY_BRANCH, "--dry-run", "--no-dry-run", "--delete", "--tags")


class PushArguments:
    def __init__(self, arguments: list[str]) -> None:
        self.options: list[str] = []
        self.push_options: list[str] = []
        positional: list[str] = []
        repo_option = ""
        words = iter(arguments)
        for word in words:
            if word in ("--", "--end-of-options"):
                positional += words
            elif word.startswith("--"):
                typed, has_value, value = word.partition("=")
                name = _in_full(typed)
                value = next(words, "") if name in TAKE_A_VALUE and not has_value else value
                self.options.append(name)
                if name == "--push-option":
                    self.push_options.append(value)
                repo_option = value if name == "--repo" else repo_option
            elif word.startswith("-"):
                letters, has_option, value = word[1:].partition("o")
                self.options += [f"-{letter}" for letter in letters]
                self.push_options += [value or next(words, "")] if has_option else []
            else:
                positional.append(word)
        self.remote, *self.refspecs = positional or [repo_option]
        dry_run_options = [option for option in self.options if option in ("-n", "--dry-run", "--no-dry-run")]
        self.dry_run = bool(dry_run_options) and dry_run_options[-1] != "--no-dry-run"
        self.deletes = "-d" in self.options or "--delete" in self.options

    def destination(self, repo: Repo, remote: str) -> str:
        """The ref on `remote` that the checked-out branch is pushed to; empty when it is not pushed."""
        branch = repo.branch()
        if self.deletes or not branch or ("--tags" in self.options and not self.refspecs):
            return ""
        if any(option in EVERY_BRANCH for option in self.options):
            return HEADS + branch
        usual = push_destination(repo, branch, remote)
        by_default = ":" if repo.config.get("push.default") == "matching" else branch
        found = []
        for source, target in map(_ends, self.refspecs or repo.config.all(f"remote.{remote}.push") or [by_default]):
            if source in (branch, HEADS + branch, HEADS + "*"):
                found.append(target.replace("*", branch) or (HEADS + branch if "*" in source else usual))
            elif source in ("HEAD", "@"):
                found.append(target or branch)
            elif not (source or target) and tracking_ref(repo, remote, HEADS + branch) in repo.refs():
                found.append(branch)  # ":" pushes the branches that the remote has
        found = [ref if ref.startswith("refs/") else HEADS + ref for ref in found]
        return usual if usual in found else found[0] if found else ""

    def names_a_branch(self, refs: Container[str]) -> bool:
        """Whether any of the local branches among `refs` is pushed."""
        if self.deletes:
            return False
        if not self.refspecs:
            return "--tags" not in self.options
        return any(source in refs or HEADS + source in refs for source, _ in map(_ends, self.refspecs))


def without_split_values(words: list[str], remote: str, branches: Container[str]) -> list[str]:
    """The arguments of a push that `ps` has split at every space, less each push option that may have had one.

    Only an option of the form KEY=VALUE can. It is kept if it surely ends where its word does. Otherwise it is left
    out with all that may belong to it: a wrong value is worse than none, and its words must not pass for options.
    """
    kept: list[str] = []
    position = 0
    while position < len(words):
        width = 2 if words[position] in ("-o", "--push-option") else 1
        option = words[position : position + width]
        position += width
        pushed = PushArguments(option).push_options
        if not (pushed and "=" in pushed[0]):
            kept += option
            continue
        end = len(words)
        while end > position and _may_follow_value(words[end - 1], remote, branches):
            end -= 1
        end = next((at for at in range(position, end) if PushArguments([words[at], "x"]).push_options), end)
        kept += option if end == position else []
        position = end
    return kept


def _may_follow_value(word: str, remote: str, branches: Container[str]) -> bool:
    is_refspec = _ends(word)[0] in ("HEAD", "@") or HEADS + _ends(word)[0].removeprefix(HEADS) in branches
    return word == remote or is_refspec or (word.startswith("-") and word != "-n")


def _in_full(option: str) -> str:
    fitting = [known for known in KNOWN_OPTIONS if known.startswith(option)]
    return fitting[0] if len(fitting) == 1 and len(option) > 3 else option


def _ends(refspec: str) -> tuple[str, str]:
    """The source and the target."""
    return refspec.lstrip("+").partition(":")[::2]


def plain_push_destination(repo: Repo, branch: str, remote: str) -> str:
    """The ref on `remote` that `git push` with no argument updates. In a review set-up it is no branch."""
    return PushArguments([]).destination(repo, remote) or push_destination(repo, branch, remote)
