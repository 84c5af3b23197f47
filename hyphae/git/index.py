"""Work on a throwaway index, so that the user's own changes in one step or not at all."""

import contextlib
import os
from collections.abc import Collection, Iterator, Mapping

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import EXECUTABLE, LINK
from hyphae.system.files import remove_file, scratch_folder

# A split index would leave a shared file behind, and `git add` would refuse paths outside a sparse checkout.
PLAIN_INDEX = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "core.fsmonitor=")


class ScratchIndex:
    def __init__(self, repo: Repo, path: str) -> None:
        self.repo, self.path = repo, path
        self.env = {"GIT_INDEX_FILE": path}

    def set_entries(self, entries: Mapping[str, str]) -> None:
        """Give each path an entry ("MODE ID"), or with an empty one remove it."""
        gone = f"0 {'0' * len(objects.empty_tree(self.repo))}"
        removals_first = sorted(entries.items(), key=lambda item: bool(item[1]))
        lines = os.fsencode("".join(f"{entry or gone}\t{path}\0" for path, entry in removals_first))
        if lines:
            self.repo.must(*PLAIN_INDEX, "update-index", "-z", "--index-info", stdin=lines, env=self.env)

    def intend_to_add(self, paths: Collection[str], *, work_tree: str = "", timeout: float | None = None) -> None:
        """As `git add -N`, for files of the repo's work tree or of another folder."""
        if paths:
            add = ("--literal-pathspecs", "add", "--force", "--intent-to-add", "--pathspec-from-file=-")
            env = {**self.env, "GIT_DIR": self.repo.git_dir, "GIT_WORK_TREE": work_tree or self.repo.root}
            self.repo.must(
                "-C", env["GIT_WORK_TREE"], *PLAIN_INDEX, *add, "--pathspec-file-nul",
                stdin=os.fsencode("\0".join(paths)), env=env, timeout=timeout,
            )  # fmt: skip

    def set_intents(self, modes: Mapping[str, str]) -> None:
        """Only `git add -N` makes such entries, and it takes their modes from files. So it is shown stand-ins."""
        if not modes:
            return
        with scratch_folder(os.path.dirname(self.path), "intents") as folder:
            for path, mode in modes.items():
                os.makedirs(os.path.dirname(stand_in := f"{folder}/{path}"), exist_ok=True)
                if mode == LINK:
                    os.symlink("nowhere", stand_in)
                else:
                    os.close(os.open(stand_in, os.O_CREAT | os.O_EXCL, 0o700 if mode == EXECUTABLE else 0o600))
            self.intend_to_add(modes, work_tree=folder)

    def skip(self, paths: Collection[str]) -> None:
        """Tell git not to look for the files of these entries."""
        if paths:
            names = os.fsencode("".join(f"{path}\0" for path in paths))
            self.repo.must(*PLAIN_INDEX, "update-index", "--skip-worktree", "-z", "--stdin", stdin=names, env=self.env)

    def install(self) -> None:
        """Make this the work tree's index."""
        self.repo.run(*PLAIN_INDEX, "update-index", "-q", "--unmerged", "--refresh", env=self.env)
        if not os.path.exists(self.path):
            return
        require_unlocked(self.repo)
        # One rename, where taking the lock first would leave it behind after a kill.
        os.replace(self.path, f"{self.repo.git_dir}/index")


@contextlib.contextmanager
def scratch_index(repo: Repo, folder: str, *, copy: bool = False) -> Iterator[ScratchIndex]:
    """An empty index in `folder`, or a copy of the real one, which knows the files that git was told to skip."""
    os.makedirs(folder, exist_ok=True)
    path = f"{folder}/index-{os.urandom(6).hex()}"
    try:
        if copy:
            copy_index(repo, path)
        yield ScratchIndex(repo, path)
    finally:
        remove_file(path)


def copy_index(repo: Repo, target: str) -> None:
    import shutil

    if os.path.exists(real := f"{repo.git_dir}/index"):
        shutil.copy2(real, target)  # with its time, which git uses to spot an edit within the same second


def require_unlocked(repo: Repo) -> None:
    if os.path.lexists(lock := f"{repo.git_dir}/index.lock"):
        raise HyphaeError("Another git command is using the index.", f"If none is running, remove {lock}")


def index_entries(repo: Repo, paths: Collection[str]) -> dict[str, str]:
    """Each path's entry ("MODE ID"): empty when it has none, and with its stage after it when it is unmerged."""
    entries = dict.fromkeys(paths, "")
    for field in repo.must("ls-files", "--stage", "-z").fields if paths else []:
        entry, _, path = field.partition("\t")
        if path in entries:
            entries[path] = entry.removesuffix(" 0")
    return entries


def skipped_paths(repo: Repo, env: dict[str, str] | None = None) -> set[str]:
    """Those that have an entry, and whose file git does not look for."""
    return {field[2:] for field in repo.must("ls-files", "-t", "-z", env=env).fields if field.startswith("S ")}


def outside_sparse_rules(repo: Repo, entries: Mapping[str, str], tmp: str) -> set[str]:
    """The paths that a sparse checkout leaves out. The rules run beside the work tree: in it they delete files."""
    with scratch_index(repo, tmp) as index, scratch_folder(tmp, "sparse") as folder:
        index.set_entries(entries)
        env = {**index.env, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder}
        repo.run(
            "-C",
            folder,
            "-c",
            "core.splitIndex=false",
            "-c",
            "index.sparse=false",
            "sparse-checkout",
            "reapply",
            env=env,
        )
        return skipped_paths(repo, index.env)
