"""What a `git push` command line asks for, as far as hyphae needs to know."""

from __future__ import annotations

from hyphae.git.repo import HEADS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

TAKE_A_VALUE = ("-o", "--push-option", "--receive-pack", "--exec", "--repo", "--recurse-submodules")
EVERY_BRANCH = ("--all", "--branches", "--mirror")


class PushArguments:
    def __init__(self, arguments: list[str]) -> None:
        self.options: list[str] = []
        positional = []
        words = iter(arguments)
        for word in words:
            if word in TAKE_A_VALUE:
                next(words, None)
            elif word.startswith("--"):
                self.options.append(word)
            elif word.startswith("-"):
                self.options += [f"-{letter}" for letter in word[1:].partition("o")[0]]
            else:
                positional.append(word)
        self.remote, *self.refspecs = positional or [""]
        self.dry_run = any(word == "-n" or (len(word) > 3 and "--dry-run".startswith(word)) for word in self.options)
        self.deletes = "-d" in self.options or "--delete" in self.options
        self._pairs = [refspec.lstrip("+").partition(":")[::2] for refspec in self.refspecs]

    def destination(self, branch: str, usual: str) -> str:
        """The ref that the checked-out `branch` is pushed to, if it is. `usual` is where the config sends it."""
        if self.deletes or not branch:
            return ""
        if any(option in EVERY_BRANCH for option in self.options) or ":" in self.refspecs:
            return HEADS + branch
        if not self.refspecs:
            return "" if "--tags" in self.options else usual
        found = []
        for source, target in self._pairs:
            if source in (branch, HEADS + branch, HEADS + "*"):
                found.append(target.replace("*", branch) or (HEADS + branch if "*" in source else usual))
            elif source in ("HEAD", "@"):
                found.append(target or branch)
        found = [ref if ref.startswith("refs/") else HEADS + ref for ref in found]
        return usual if usual in found else found[0] if found else ""

    def names_a_branch(self, refs: Container[str]) -> bool:
        """Whether any of the local branches among `refs` is pushed."""
        if self.deletes:
            return False
        if not self.refspecs:
            return "--tags" not in self.options
        return any(source in refs or HEADS + source in refs for source, _ in self._pairs)
