"""What a `git push` command line asks for, as far as hyphae needs to know."""

from __future__ import annotations

from hyphae.git.remotes import push_destination, tracking_ref
from hyphae.git.repo import HEADS, Repo

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

TAKE_A_VALUE = ("--push-option", "--receive-pack", "--exec", "--repo", "--recurse-submodules")
EVERY_BRANCH = ("--all", "--branches", "--mirror")


class PushArguments:
    def __init__(self, arguments: list[str]) -> None:
        self.options: list[str] = []
        self.push_options: list[str] = []
        positional = []
        words = iter(arguments)
        for word in words:
            if word.startswith("--"):
                name, has_value, value = word.partition("=")
                value = next(words, "") if name in TAKE_A_VALUE and not has_value else value
                self.options.append(name)
                self.push_options += [value] * (name == "--push-option")
            elif word.startswith("-"):
                letters, has_option, value = word[1:].partition("o")
                self.options += [f"-{letter}" for letter in letters]
                self.push_options += [value or next(words, "")] if has_option else []
            else:
                positional.append(word)
        self.remote, *self.refspecs = positional or [""]
        self.dry_run = any(word == "-n" or (len(word) > 3 and "--dry-run".startswith(word)) for word in self.options)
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


def _ends(refspec: str) -> tuple[str, str]:
    return refspec.lstrip("+").partition(":")[::2]
