"""What a `git push` command line asks for, as far as hyphae needs to know."""

from __future__ import annotations

from hyphae.git.repo import HEADS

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
        self.dry_run = any(
            option == "-n" or (len(option) > 3 and "--dry-run".startswith(option)) for option in self.options
        )
        self.deletes = "-d" in self.options or "--delete" in self.options

    def includes(self, branch: str, *, any_destination: bool = False) -> bool:
        """Whether the checked-out `branch` is pushed, under its own name unless `any_destination`."""
        if self.deletes or not branch:
            return False
        if not self.refspecs:
            return "--tags" not in self.options or any(option in EVERY_BRANCH for option in self.options)
        for refspec in self.refspecs:
            source, _, target = refspec.lstrip("+").partition(":")
            own_name = any_destination or target.removeprefix(HEADS) in ("", branch, "*")
            if refspec == ":" or (source.removeprefix(HEADS) in (branch, "HEAD", "@", "*") and own_name):
                return True
        return False
