"""A git work tree, its settings, and the way to run git in it."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.system.child_process import Process, Result, decode, encode, run_attached
from hyphae.system.files import read_text

# Ask for an http login once, however many pushes and fetches one action needs.
#
# Git asks the credential helper, or the user, anew in every command. After a login has worked, git offers it to every
# helper to store. So the first command gets one more helper, which passes the login through a pipe, and later commands
# get it back from their environment. It is never written to disk or put on a command line.


VARIABLE = "HYPHAE_LOGIN"
KEEPING_HELPER = '!f() {{ test "$1" != store || cat >/dev/fd/{}; }} 2>/dev/null; f'
ANSWERING_HELPER = f'!f() {{ test "$1" != get || printf %s "${VARIABLE}"; }}; f'
ANSWER_KEYS = ("capability[]", "authtype", "credential", "username", "password")


class Login:
    """Enter it around a git command, and give that command `options` and `env`."""

    def __init__(self) -> None:
        self.options: tuple[str, ...] = ()
        self.env: dict[str, str] = {}
        self._pipe: tuple[int, int] | None = None

    def __enter__(self) -> Login:
        if not self.env:
            self._pipe = os.pipe()
            os.set_inheritable(self._pipe[1], True)
            os.set_blocking(self._pipe[0], False)
            self.options = ("-c", f"credential.helper={KEEPING_HELPER.format(self._pipe[1])}")
        return self

    def __exit__(self, *_: object) -> None:
        if self._pipe:
            try:
                self._keep(decode(os.read(self._pipe[0], 1 << 16)))
            except BlockingIOError:
                pass  # the remote wanted no login
            for end in self._pipe:
                os.close(end)
            self._pipe = None

    def _keep(self, offered: str) -> None:
        """`offered` holds a line of KEY=VALUE for each part of the login. A proxy's login comes as a second one."""
        lines = offered.split("\n")
        sites = [line.partition("=")[2] for line in lines if line.startswith(("protocol=", "host="))]
        if len(set(sites)) == 2 and "ephemeral=1" not in lines:
            # The empty value sets the user's helpers aside, for this host alone.
            key = f"credential.{sites[0]}://{sites[1]}.helper"
            self.options = ("-c", f"{key}=", "-c", f"{key}={ANSWERING_HELPER}")
            self.env = {VARIABLE: "".join(f"{line}\n" for line in lines if line.partition("=")[0] in ANSWER_KEYS)}


# A git work tree, its settings, and the way to run git in it.


class Config:
    def __init__(self, fields: list[str]) -> None:
        """`fields` is the output of `git config --list -z`, where section and key names are in lower case."""
        self.values: dict[str, list[str]] = {}
        for field in fields:
            key, has_value, value = field.partition("\n")
            self.values.setdefault(key, []).append(value if has_value else "true")

    def all(self, key: str) -> list[str]:
        return self.values.get(key, [])

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key, [default])[-1]

    def flag(self, key: str, default: bool = False) -> bool:
        if key not in self.values:
            return default
        value = self.get(key).lower()
        if value in ("true", "yes", "on", "false", "no", "off", ""):
            return value in ("true", "yes", "on")
        if value.isdigit():
            return int(value) != 0
        raise HyphaeError(f"The git setting {key} is '{value}', not true or false.", f"Run: git config {key} false")

    def remotes(self) -> list[str]:
        urls = (key for key in self.values if key.startswith("remote.") and key.endswith(".url"))
        return [key.removeprefix("remote.").removesuffix(".url") for key in urls]


# What `git rev-parse --local-env-vars` lists, less the settings: inherited in a hook, these name the wrong repo.
REPO_VARIABLES = (
    "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_COMMON_DIR", "GIT_CONFIG", "GIT_DIR", "GIT_GRAFT_FILE",
    "GIT_IMPLICIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_INTERNAL_SUPER_PREFIX", "GIT_NO_REPLACE_OBJECTS",
    "GIT_OBJECT_DIRECTORY", "GIT_PREFIX", "GIT_REPLACE_REF_BASE", "GIT_SHALLOW_FILE", "GIT_WORK_TREE",
    "GIT_GLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", "GIT_LITERAL_PATHSPECS", "GIT_NOGLOB_PATHSPECS",
)  # fmt: skip
OPERATIONS = {
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
}
# A reftable repo keeps these as refs, with no file.
OPERATION_REFS = ("CHERRY_PICK_HEAD", "REVERT_HEAD")
LOCATE = ("--show-toplevel", "--absolute-git-dir", "--git-common-dir", "--git-path", "hooks", "--verify", "-q", "HEAD")
LIST_REFS = ("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/remotes", "refs/hyphae")
KEY_VARIABLE = "HYPHAE_KEY"
HEADS = "refs/heads/"
DETACHED = "HEAD"  # stands for the branch of work that is on none. No branch can have this name
OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}


class NoRepoError(HyphaeError):
    """Git opens no work tree at a folder. `is_outside` means that there is no repo at all, not one that git refuses.

    `config` holds the settings outside any repo, where `hyphae.home` may still name a store.
    """

    def __init__(self, folder: str, refusal: Result, config: Config) -> None:
        self.config = config
        self.is_outside = "not a git repository" in refusal.reason
        # Git's remedy for a repo of another owner is a command on a line of its own.
        remedy = next((line.strip() for line in refusal.err.split("\n") if "--add safe.directory" in line), "")
        self.is_distrusted = bool(remedy)
        if self.is_outside:
            hint = "Go to your project. For all of this machine's work: git hyphae status"
            super().__init__(f"{folder} is not in a git repository.", hint)
        elif remedy:
            super().__init__(f"Git refuses {folder}: {refusal.reason}.", f"If you trust its owner, run: {remedy}")
        else:
            super().__init__(
                f"Git finds no work tree at {folder}: {refusal.reason}.", "Go to your project's work tree."
            )


class Repo:
    def __init__(self, folder: str, *, inherit: bool = False, timeout: float | None = None, location: str = "") -> None:
        """Open the work tree around `folder`. With `inherit` it is the repo that git's variables name.

        `location` spares a git process. It is that of an earlier Repo of this folder, whose refs and config still hold.
        """
        self.env = {name: value for name, value in os.environ.items() if name not in REPO_VARIABLES}
        if not inherit:
            self.env.pop("GIT_CONFIG_PARAMETERS", None)
        probe_env = {**(os.environ if inherit else self.env), "LC_ALL": "C"}
        locating = None if location else Process(["git", "-C", folder, "rev-parse", *LOCATE], probe_env)
        listing = Process(["git", "-C", folder, "config", "--list", "-z"], probe_env)
        located = locating.finish(timeout) if locating else Result(0, encode(location), b"")
        self.location = located.text if located.ok else ""
        self.config = Config(listing.finish(timeout).fields)
        lines = located.text.split("\n")
        if len(lines) < 4:
            raise NoRepoError(folder, located, self.config)
        self.root, self.git_dir = lines[:2]
        real_folder = os.path.realpath(folder)
        self.common_dir, self.hooks_dir = (os.path.normpath(os.path.join(real_folder, line)) for line in lines[2:4])
        self.head = lines[4] if located.ok else ""
        self.env["HYPHAE_SKIP"] = "1"
        if inherit and "GIT_DIR" in os.environ:
            self.env.update(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.root)
        self._refs: dict[str, str] | None = None
        self._listing_refs: Process | None = None
        self.login: Login | None = None
        self.objects_seen: set[str] = set()  # the ids that `objects.present` has found
        self.blob_sizes: dict[str, int] = {}  # by id, as far as git has told them

    def linked(self, root: str) -> Repo:
        """Another work tree of this repo. It takes no git process where all work trees share one config."""
        git_dir = f"{root}/.git"
        if not os.path.isdir(git_dir):
            git_dir = os.path.join(root, read_text(git_dir).rstrip("\n").removeprefix("gitdir: "))
        git_dir = os.path.realpath(git_dir)
        has_own_config = self.config.flag("extensions.worktreeconfig") or any(
            key.startswith(("includeif.onbranch:", "core.worktree")) for key in self.config.values
        )
        is_ours = self.common_dir in (git_dir, os.path.dirname(os.path.dirname(git_dir)))
        if has_own_config or self.is_reftable or not is_ours or not (head := read_text(f"{git_dir}/HEAD").rstrip()):
            return Repo(root)
        refs = self.refs()
        other = self.with_env({name: value for name, value in self.env.items() if name not in REPO_VARIABLES})
        other.root, other.git_dir = os.path.realpath(root), git_dir
        other.head = refs.get(head.removeprefix("ref: "), "") if head.startswith("ref: ") else head
        if hooks := self.config.get("core.hookspath"):  # a relative one starts from each work tree
            other.hooks_dir = os.path.normpath(os.path.join(other.root, os.path.expanduser(hooks)))
        return other

    def with_env(self, env: dict[str, str]) -> Repo:
        """A copy that runs git with these variables."""
        other = object.__new__(Repo)
        vars(other).update(vars(self), env=env, _listing_refs=None)
        return other

    def start(
        self,
        *args: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        hooks: bool = False,
        terminal: bool = False,
    ) -> Process:
        """Start git. The user's hooks run only with `hooks`, and a prompt is possible only with `terminal`."""
        options = () if hooks else self._without_hooks()
        environment = {**self.env, **(env or {})}
        if not hooks:  # ssh, credential helpers and filters need no key, but a hook of the user's may run hyphae
            environment.pop(KEY_VARIABLE, None)
        return Process(["git", "-C", self.root, *options, *args], environment, stdin, detached=not terminal)

    def _without_hooks(self) -> list[str]:
        """The options that turn off hook files, and the hooks that git 2.54 and later take from the config."""
        named = [key.removesuffix("event") for key in self.config.values if key.startswith("hook.") and "=" not in key]
        settings = ["core.hooksPath=/dev/null", *(f"{key}enabled=false" for key in named if key.endswith("."))]
        return [word for setting in settings for word in ("-c", setting)]

    def run(
        self,
        *args: str,
        stdin: bytes = b"",
        env: dict[str, str] | None = None,
        hooks: bool = False,
        terminal: bool = False,
        timeout: float | None = None,
        while_silent: bool = False,
    ) -> Result:
        process = self.start(*args, stdin=stdin, env=env, hooks=hooks, terminal=terminal)
        return process.finish(timeout, while_silent=while_silent)

    def must(
        self, *args: str, stdin: bytes = b"", env: dict[str, str] | None = None, timeout: float | None = None
    ) -> Result:
        result = self.run(*args, stdin=stdin, env=env, timeout=timeout)
        if not result.ok:
            command = next(arg for arg in args if not arg.startswith("-") and "=" not in arg)
            raise HyphaeError(f"git {command} failed: {result.reason}.")
        return result

    def run_attached(self, folder: str, *args: str, stdout_to_stderr: bool = False) -> int:
        return run_attached(["git", "-C", folder, *args], self.env, stdout_to_stderr=stdout_to_stderr)

    def stay_offline(self) -> None:
        """Keep a partial clone from fetching the objects that it lacks."""
        self.env.update(OFFLINE)

    def refs(self) -> dict[str, str]:
        """Local branches, remote-tracking branches and hyphae's own refs, with the commits they name."""
        if self._refs is None:
            listing, self._listing_refs = self._listing_refs, None
            listed = listing.finish() if listing else None
            words = (listed if listed and listed.ok else self.must(*LIST_REFS)).text.replace("\n", " ").split(" ")
            self._refs = dict(zip(words[::2], words[1::2], strict=False))
        return self._refs

    def read_refs_ahead(self) -> None:
        """Let git list them while the caller goes on, for one that is sure to need `refs`."""
        if self._refs is None and not self._listing_refs:
            self._listing_refs = self.start(*LIST_REFS)

    def moved(self) -> None:
        """Read HEAD and the refs anew, after a command that may have moved them."""
        self.forget_refs()
        self.head = self.refs().get(HEADS + branch, "") if (branch := self.branch()) else self.resolve("HEAD")

    def forget_refs(self) -> None:
        """As `moved`, after a command that cannot have moved HEAD."""
        self._refs = self._listing_refs = None

    def move_ref(self, ref: str, new: str, old: str, why: str) -> Result:
        """Move a ref, but only from the value that was read. An empty value is a ref that does not exist."""
        change = (ref, new, old) if new else ("-d", ref, old)
        result = self.run("update-ref", "-m", f"hyphae: {why}", *change)
        is_all_that_changed = result.ok and new and ref.startswith(HEADS)  # origin/HEAD follows a tracking ref
        if self._refs and is_all_that_changed:
            self._refs = {**self._refs, ref: new}
        else:
            self.forget_refs()
        if result.ok and ref == HEADS + self.branch():
            self.head = new
        return result

    def reload_config(self) -> None:
        # With `hooks`, git is not told another core.hooksPath.
        self.config = Config(self.run("config", "--list", "-z", hooks=True).fields)
        folder = self.run("rev-parse", "--git-path", "hooks", hooks=True).text
        self.hooks_dir = os.path.normpath(os.path.join(self.root, folder))

    def set_config(self, settings: dict[str, str | None]) -> None:
        """Set keys in the repo's own config, or unset them with None. What holds already is not written again."""
        changes = {key: value for key, value in settings.items() if self.config.values.get(key, [None])[-1] != value}
        for key, value in changes.items():
            if value is None:
                self.run("config", "--unset-all", key)
            else:
                self.must("config", "--replace-all", key, value)
        # After an unset, a value from another file may show through. Keys are read in lower case.
        if any(value is None or key != key.lower() or key == "core.hookspath" for key, value in changes.items()):
            self.reload_config()
        else:
            self.config.values.update({key: [value] for key, value in changes.items() if value is not None})

    def version(self) -> tuple[int, ...]:
        """The version of the git program, such as (2, 39)."""
        return tuple(int(part) for part in self.must("version").text.split()[2].split(".")[:2])

    def owns(self, path: str) -> bool:
        """Whether a path leads into this work tree or its git directory, so that no other repo uses it."""
        return os.path.realpath(path).startswith((self.root + "/", self.common_dir + "/"))

    def resolve(self, name: str) -> str:
        return self.run("rev-parse", "--verify", "-q", name).text

    def is_ancestor(self, older: str, newer: str) -> bool:
        return older == newer or self.run("merge-base", "--is-ancestor", older, newer).ok

    def branch(self) -> str:
        """The branch that is checked out right now; empty when HEAD is detached."""
        with open(os.path.join(self.git_dir, "HEAD"), encoding="utf-8", errors="surrogateescape") as file:
            target = file.read().rstrip("\n").removeprefix("ref: ")
        if target == HEADS + ".invalid":  # a reftable repo keeps HEAD elsewhere
            target = self.run("symbolic-ref", "-q", "HEAD").text
        return target[len(HEADS) :] if target.startswith(HEADS) else ""

    def operation(self) -> str:
        """The merge, rebase or the like that is half done, if any."""
        found = [file for file in OPERATIONS if os.path.lexists(f"{self.git_dir}/{file}")]
        if not found and self.is_reftable:
            answers = self.run("cat-file", "--batch-check=%(objecttype)", stdin="\n".join(OPERATION_REFS).encode())
            found = [
                ref for ref, kind in zip(OPERATION_REFS, answers.text.split("\n"), strict=False) if kind == "commit"
            ]
        if found:
            return OPERATIONS[found[0]]
        # Between two commits of a cherry-pick or revert of several, only the list of the rest is left.
        return {"pick": "cherry-pick", "revert": "revert"}.get(
            read_text(f"{self.git_dir}/sequencer/todo").partition(" ")[0], ""
        )

    def is_submodule(self) -> bool:
        folder = self.root
        while (parent := os.path.dirname(folder)) != folder:
            if os.path.lexists(f"{parent}/.git"):  # only then is it worth two git processes
                return bool(self.run("rev-parse", "--show-superproject-working-tree").out)
            folder = parent
        return False

    def is_tagged(self, commit: str) -> bool:
        return bool(self.run("for-each-ref", "--count=1", "--points-at", commit, "refs/tags").out)

    def merge_base(self, one: str, other: str) -> str:
        """The newest commit that both descend from; empty when there is none."""
        return self.run("merge-base", one, other).text if one and other else ""

    def work_trees(self) -> list[str]:
        """The top of every work tree of this repo that still exists, the main one first."""
        roots = [self.main_root]
        linked = os.path.join(self.common_dir, "worktrees")
        for name in sorted(os.listdir(linked)) if os.path.isdir(linked) else []:
            try:
                with open(f"{linked}/{name}/gitdir", encoding="utf-8", errors="surrogateescape") as file:
                    dot_git = os.path.normpath(os.path.join(linked, name, file.read().rstrip("\n")))
                roots.append(os.path.dirname(dot_git))
            except OSError:
                continue
        return [root for root in dict.fromkeys([*roots, self.root]) if os.path.isdir(root)]

    @property
    def main_root(self) -> str:
        """The top of the main work tree, also from a linked one."""
        linked = self.git_dir != self.common_dir and os.path.basename(self.common_dir) == ".git"
        return os.path.dirname(self.common_dir) if linked else self.root

    @property
    def hash_name(self) -> str:
        return self.config.get("extensions.objectformat", "sha1")

    @property
    def is_reftable(self) -> bool:
        return self.config.get("extensions.refstorage").startswith("reftable")

    @property
    def is_sparse(self) -> bool:
        return self.config.flag("core.sparsecheckout")
