"""One `git push`, as pre-push sees it: what its command line asks for, and what it will change."""

from collections.abc import Container

from hyphae.git.remotes import push_destination, tracking_ref
from hyphae.git.repo import HEADS, Repo
from hyphae.system import process_table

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

    def is_mirror(self, repo: Repo, remote: str) -> bool:
        return "--mirror" in self.options or repo.config.flag(f"remote.{remote}.mirror")

    def is_forced(self, repo: Repo, remote: str) -> bool:
        refspecs = (*self.refspecs, *repo.config.all(f"remote.{remote}.push"))
        words = (*self.options, *refspecs)
        return any(word.startswith(("-f", "--for", "+")) for word in words) or self.is_mirror(repo, remote)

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


class PushUnderWay:
    def __init__(self, repo: Repo, remote: str, pid: int, listing: str) -> None:
        """`pid` is the git process, or 0. `listing` is the hook's stdin, which names only the refs that will change."""
        self.repo, self.remote = repo, remote
        self.asked = PushArguments(self._arguments(pid) if pid else [])
        lines = [line.rsplit(" ", 3) for line in listing.split("\n") if line.count(" ") >= 3]
        # Each ref on the remote, with the local name and the commit that it gets.
        self.updates = {target: (source, commit) for source, commit, target, _ in lines if commit.strip("0")}
        self._moves = [(old, new) for _, new, _, old in lines if old.strip("0") and new.strip("0")]
        # Each branch on the remote that moves, with its new commit.
        self.branches = {target: commit for target, (_, commit) in self.updates.items() if target.startswith(HEADS)}
        self.tip = self._tip_destination()
        # With nothing listed, some branch is up to date, unless only tags or deletions were asked for.
        self.sends_a_branch = bool(self.branches or self.tip) or (not lines and self.asked.names_a_branch(repo.refs()))

    @property
    def commits(self) -> list[str]:
        """The commits that the remote's branches will be at."""
        return [*self.branches.values(), *([self.repo.head] if self.tip else [])]

    @property
    def drops_commits(self) -> bool:
        is_forced = self.asked.is_forced(self.repo, self.remote)
        return is_forced and any(not self.repo.is_ancestor(old, new) for old, new in self._moves)

    def _arguments(self, pid: int) -> list[str]:
        exact = process_table.exact_arguments(pid)
        words = process_table.arguments(pid) if exact is None else exact
        words = words[words.index("push") + 1 :] if "push" in words else []
        return without_split_values(words, self.remote, self.repo.refs()) if exact is None else words

    def _tip_destination(self) -> str:
        """The branch on the remote that gets the tip of the checked-out one; empty when none does."""
        repo = self.repo
        if not (repo.branch() and repo.head):
            return ""
        tips = [(source, repo.head) for source in (HEADS + repo.branch(), "HEAD")]
        listed = [ref for ref in self.branches if self.updates[ref] in tips]
        asked = self.asked.destination(repo, self.remote)
        if asked.startswith(HEADS) and (asked in listed or asked not in self.branches):
            return asked
        return listed[0] if listed else ""
