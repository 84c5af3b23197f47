"""The store that a command works on: which one it is, where its files go, who calls, and what comes up meanwhile."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Mapping
from typing import TYPE_CHECKING, Any

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.repo import NoRepoError, Repo
from hyphae.store.cache import Cache
from hyphae.store.identity import Identity
from hyphae.store.layout import CONTENT_FOLDERS, FRUIT, KEEP, PATCHES, STORE, TAG, PrivateFiles
from hyphae.store.notes import Notes
from hyphae.store.seen import Seen
from hyphae.store.setup import Setup
from hyphae.store.state_ref import StateFolder
from hyphae.system import marked_blocks
from hyphae.system.child_process import encode
from hyphae.system.files import (
    expand,
    home_as_tilde,
    list_folder,
    read_file,
    read_text,
    remove_file,
    state_home,
    write_file,
)
from hyphae.system.lock import COMMAND_SECONDS, Lock

if TYPE_CHECKING:
    from hyphae.results import Problem


class Caller:
    """How hyphae was called: from the command line, a hook, the MCP server or a Python program."""

    def __init__(self, via: str = "cli", *, terminal: bool = False) -> None:
        self.via = via  # what events are attributed to, such as "mcp" or "hook:pre-push"
        self.terminal = terminal  # whether git may prompt for credentials or a signature
        self.plain_words = False  # the user typed `list` or `resume`, so hints answer in such words
        self.may_fetch = True  # false where the user said --no-fetch, and in a hook that must not wait
        self.host_session = ""  # the agent host's session id, where the front end knows it


IGNORE_RULES = [f"/{STORE}/{FRUIT}", f"/{STORE}/{TAG}", f"/{STORE}/{PATCHES}/", f"/{STORE}/**/.hyphae-*.tmp"]


class Store:
    def __init__(
        self,
        repo: Repo,
        here: Repo | None = None,
        cwd: str = "",
        lock_seconds: float = COMMAND_SECONDS,
        *,
        report: Report | None = None,
        caller: Caller | None = None,
    ) -> None:
        """`repo` holds the store. `here` is the repo that the user works in, if any, and `cwd` their folder.

        An action that opens a second store passes on its own `report` and `caller`.
        """
        self.repo, self.here, self.cwd = repo, here, cwd or repo.root
        self.is_home = here is not repo
        self.config = (here or repo).config
        self.folder = os.path.join(repo.root, STORE)
        self.private = PrivateFiles(repo)
        self.project_private = PrivateFiles(here) if here and self.is_home else self.private  # also with a home store
        self.identity = Identity(self.config, self.private.machine)
        self.report = report or Report()
        self.caller = caller or Caller()
        self.lock = Lock(self.private.lock, lock_seconds)
        self.cache = Cache(self.private.cache)
        self.seen = Seen(self.private)
        self.setup = Setup(repo, self.is_home)
        self.unrefreshed_state = StateFolder(repo, self.private.state, self.lock, self.identity)
        self.notes = Notes(self.private.notes)
        self._refreshed_at: dict[str, str] | None = None

    @property
    def state(self) -> StateFolder:
        """The files of the state ref, as of the last fetch, with what has not been sent yet."""
        if self._refreshed_at is not self.repo.refs():
            self._refreshed_at = self.repo.refs()
            self._change_state(self.unrefreshed_state.refresh)
        return self.unrefreshed_state

    def take_in_state(self, tip: str) -> None:
        """Hyphae's own fetch has found the state ref at this commit, or found none."""
        self._change_state(lambda: self.unrefreshed_state.take_in(tip))

    def _change_state(self, change: Callable[[], None]) -> None:
        try:
            change()
        except (HyphaeError, OSError) as error:
            self.report.notify(f"The state ref was not read. {error} To see why: git hyphae doctor")
        for name, problem in self.unrefreshed_state.unreadable.items():
            self.report_unreadable(self.unrefreshed_state.path(name), problem)

    @property
    def is_in_project(self) -> bool:
        """Whether the store lives in the repo that the user works in, so that all its threads are that project's."""
        return not self.is_home

    @property
    def content_folder(self) -> str:
        """Where capsules and nodes are written."""
        return self.state.folder if self.setup.is_side else self.folder

    @property
    def exists(self) -> bool:
        return os.path.lexists(self.folder) or os.path.exists(self.lock.path)

    @property
    def may_have_neighbours(self) -> bool:
        """Whether the project has linked work trees, or an agent's session has been seen here."""
        linked = self.here and os.path.isdir(f"{self.here.common_dir}/worktrees")
        return bool(linked) or os.path.exists(self.private.sessions)

    def in_work_tree(self, root: str) -> Store:
        """This store as another work tree of its repo has it. It shares the lock, which the caller may hold."""
        work_tree = self.repo.linked(root)
        other = Store(work_tree, work_tree, report=self.report, caller=self.caller)
        other.lock, other.unrefreshed_state = self.lock, self.unrefreshed_state
        return other

    def folders(self) -> list[str]:
        """Every folder on this machine with this store's capsules and nodes, the one written to first."""
        found = [self.content_folder, *(f"{root}/{STORE}" for root in self.repo.work_trees())]
        for folder in found:
            if os.path.islink(folder):
                self.report_unreadable(folder, RecordError("it is a symlink, which hyphae never follows"))
        return [folder for folder in dict.fromkeys(found) if os.path.isdir(folder) and not os.path.islink(folder)]

    def list_files(self, folder: str, part: str) -> list[str]:
        """The names in one part, such as `active`, of one of `folders()`. A symlink is reported and not followed."""
        if link := first_symlink(folder, f"{part}/"):
            self.report_unreadable(link, RecordError("it is a symlink, which hyphae never follows"))
            return []
        return list_folder(os.path.join(folder, part))

    def read(self, name: str) -> bytes | None:
        """A file of the content folder, such as `active/NAME.yaml`."""
        return read_file(self.path_in(self.content_folder, name))

    def write(self, name: str, data: bytes | None) -> str:
        """Write a file of the content folder, or remove it with None. Returns its path.

        A tracked record is also kept under the git directory, which no reset or rebase reaches: see places/copies.py.
        """
        path = self.path_in(self.content_folder, name)
        with self.lock:
            if self.setup.is_side:
                self.state.write(name, data)
                return path
            self.ensure_ignored()
            if self.repo.is_sparse:  # else git may not look at a file outside the checkout's cone
                self.repo.run("update-index", "--no-skip-worktree", "-z", "--stdin", stdin=encode(f"{STORE}/{name}\0"))
            if data is None:
                remove_file(path)
            else:
                write_file(path, data)
            if name.partition("/")[0] in CONTENT_FOLDERS and name != KEEP:
                self.keep(name, data)
        return path

    def keep(self, name: str, data: bytes | None) -> None:
        """Set this clone's copy of a record, or drop it with None."""
        path = f"{self.private.kept}/{name}"
        try:
            if data is None:
                remove_file(path)
            else:
                write_file(path, data, durable=False)
        except OSError as error:
            self.report.notify(f"No spare copy of {name} was kept: {error.strerror}.")

    def ignored_path(self, name: str) -> str:
        """The path of a file that stays on this machine, with its ignore rule in place."""
        self.ensure_ignored()
        return self.path_in(self.folder, name)

    def tracked(self, names: Collection[str]) -> list[str]:
        """Those of these files of the store that git's index has."""
        listed = set(self.repo.run("ls-files", "-z", "--", STORE).fields) if names else set()
        return [name for name in names if f"{STORE}/{name}" in listed]

    def ensure_ignored(self) -> None:
        with self.lock:
            marked_blocks.add_lines(exclude_file(self.repo), IGNORE_RULES)

    def report_unreadable(self, path: str, error: RecordError) -> None:
        """Name a file that could not be read, and go on."""
        self.report.add_problem({"file": self.display(path), "line": error.line, "cause": error.cause})

    def display(self, path: str) -> str:
        """A path as messages show it: from the top of the project, or else with `~`."""
        inside = not self.is_home and path.startswith(self.repo.root + "/")
        return (path[len(self.repo.root) + 1 :] if inside else home_as_tilde(path)).rstrip("/")

    def path_in(self, folder: str, name: str) -> str:
        """The path of a file inside one of the store's folders. It refuses a path that leads through a symlink."""
        if link := first_symlink(folder, name):
            raise HyphaeError(
                f"{self.display(link)} is a symlink, which hyphae never follows.", "Replace it with a folder."
            )
        return os.path.join(folder, name)


def first_symlink(folder: str, name: str) -> str:
    """The first folder on the way to a file, `folder` included, that is a symlink. A pull can bring one."""
    parts = name.split("/")[:-1]
    parents = (os.path.join(folder, *parts[:depth]) for depth in range(len(parts) + 1))
    return next(filter(os.path.islink, parents), "")


def exclude_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "exclude")


def open_store(folder: str = "", *, lock_seconds: float = COMMAND_SECONDS) -> Store:
    """The store in `HYPHAE_REPO_ROOT`, else in `hyphae.home`, else in the work tree around `folder`."""
    cwd = expand(folder)
    if not os.path.isdir(cwd):
        raise HyphaeError(f"There is no folder {folder}.", "Name a folder inside your project.")
    try:
        here = Repo(cwd, inherit=not folder)
    except NoRepoError as error:
        if not (home := os.environ.get("HYPHAE_REPO_ROOT") or error.config.get("hyphae.home")) or home == ".":
            raise
        return Store(open_home(expand(home, cwd)), None, cwd, lock_seconds)
    return store_of(here, cwd, lock_seconds)


def store_of(here: Repo, cwd: str = "", lock_seconds: float = COMMAND_SECONDS) -> Store:
    home = expand(os.environ.get("HYPHAE_REPO_ROOT") or here.config.get("hyphae.home") or ".", here.root)
    repo = here if os.path.realpath(home) in (here.root, here.main_root) else open_home(home)
    return Store(repo, here, cwd or here.root, lock_seconds)


def open_home(path: str) -> Repo:
    try:
        repo = Repo(path)
        if repo.root == os.path.realpath(path):
            return repo
    except NoRepoError as error:
        if error.is_distrusted:
            raise
    raise HyphaeError(
        f"The home repo {home_as_tilde(path)} is not the top of a git work tree.",
        "Clone your notes there, or correct the path in --home, HYPHAE_REPO_ROOT or hyphae.home.",
    )


# The list of this machine's stores.


def known_stores() -> list[str]:
    """The work trees on this machine that hold a store. Some may have gone since."""
    return [expand(line) for line in read_text(f"{state_home()}/stores").split("\n") if line]


def remember_store(root: str, *, forget: bool = False) -> None:
    """Add a work tree to the list, or with `forget` take it off."""
    if (root in known_stores()) == forget:
        with Lock(f"{state_home()}/lock"):
            roots = [known for known in known_stores() if known != root] + ([] if forget else [root])
            write_file(f"{state_home()}/stores", "".join(f"{home_as_tilde(path)}\n" for path in roots))


# What comes up while an action runs: files that cannot be read, and notices. Front ends show it afterwards.


PREFIX = "🌿 [hyphae]"


class Report:
    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.notices: list[str] = []
        self._routine: set[str] = set()
        self._shown: set[str] = set()

    def add_problem(self, problem: Problem) -> None:
        if problem not in self.problems:
            self.problems.append(problem)

    def notify(self, message: str, *, routine: bool = False) -> None:
        """Tell the user something. A `routine` notice is no warning, and `--quiet` drops it."""
        if message not in self.notices:
            self.notices.append(message)
        if routine:
            self._routine.add(message)

    def drain(self, *, routine: bool = True, most_problems: int | None = None) -> list[str]:
        """The problems and notices that have not been shown yet, as lines for stderr."""
        problems = [text for text in map(describe_problem, self.problems) if text not in self._shown]
        notices = [text for text in self.notices if text not in self._shown]
        self._shown.update(problems, notices)
        if most_problems is not None and (rest := len(problems) - most_problems) > 1:
            problems[most_problems:] = [f"{rest} more files cannot be read. To list them: git hyphae doctor"]
        return [f"{PREFIX} {text}" for text in (*problems, *notices) if routine or text not in self._routine]

    def added_to(self, result: Mapping[str, Any]) -> dict[str, Any]:
        """An action's result, with the problems and notices that came up along the way."""
        extras = {"problems": [*result.get("problems", []), *self.problems], "notices": self.notices}
        return {**result, **{key: value for key, value in extras.items() if value}}


def describe_problem(problem: Problem) -> str:
    place = f"{problem['file']}:{problem['line']}" if problem["line"] else problem["file"]
    return f"{place} cannot be read: {problem['cause']}"
