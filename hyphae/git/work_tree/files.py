"""Compare a work tree's files with given versions, and find what stands in the way of writing others."""

import os
import stat
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import EXECUTABLE, FILE, LINK, SUBMODULE, cleaned_ids, folders_above, mode_on_disk, read_on_disk
from hyphae.system.files import signature


class FileVersion(NamedTuple):
    """What lies at a path. A `raw` blob is the file's very bytes; any other goes through git's filters."""

    entry: str = ""  # "MODE ID"; empty for no file
    raw: bool = False
    permissions: int = 0  # of a regular file that was found on disk; git itself knows only the run bit

    @property
    def mode(self) -> str:
        return self.entry.partition(" ")[0]

    @property
    def blob(self) -> str:
        return self.entry.partition(" ")[2]

    @property
    def is_file(self) -> bool:
        """A regular file or a link, as against nothing or a submodule."""
        return self.mode not in ("", SUBMODULE)


def is_unsafe_path(path: str) -> bool:
    """Whether a path could lead out of the work tree or into a git directory, on Linux, macOS or an NTFS disk."""
    if not {"", ".", ".."}.isdisjoint(path.split("/")):
        return True
    # HFS+ skips invisible characters. NTFS drops trailing dots and spaces, and has streams and short names.
    visible = path if path.isascii() else "".join(char for char in path if unicodedata.category(char) != "Cf")
    names = visible.lower().replace("\\", "/").split("/")
    return any(name.partition(":")[0].rstrip(". ") in (".git", "git~1") for name in names if "git" in name)


def is_real_folder(path: str) -> bool:
    try:
        return stat.S_ISDIR(os.lstat(path).st_mode)
    except OSError:
        return False


def is_reachable(repo: Repo, path: str) -> bool:
    """Whether real folders, and no link, lead to a path."""
    return all(is_real_folder(f"{repo.root}/{folder}") for folder in folders_above(path))


class FilesOnDisk:
    """The files at some paths of a work tree, read once."""

    def __init__(self, repo: Repo, paths: Iterable[str]) -> None:
        self._repo = repo
        self._signatures = {path: self._signature(path) for path in paths}
        self.versions = {path: self._read(path) for path in self._signatures}

    def is_untouched(self, path: str) -> bool:
        """Whether nothing has written, made or removed the file since it was read."""
        return self._signature(path) == self._signatures[path]

    def differing(self, expected: Mapping[str, Sequence[FileVersion]]) -> list[str]:
        """The paths whose file is none of the versions given for it."""
        unequal = [
            path
            for path, versions in expected.items()
            if not any(self._same(self.versions[path], version) for version in versions)
        ]
        # Only now is git asked: line ends or a filter may be all that differs.
        filtered = [
            path
            for path in unequal
            if self.versions[path].mode in (FILE, EXECUTABLE) and any(v.is_file and not v.raw for v in expected[path])
        ]
        for path, blob in zip(filtered, cleaned_ids(self._repo, filtered), strict=True):
            cleaned = FileVersion(f"{self.versions[path].mode} {blob}")
            if any(self._same(cleaned, version) for version in expected[path] if not version.raw):
                unequal.remove(path)
        return unequal

    def _signature(self, path: str) -> object:
        try:
            status = os.lstat(f"{self._repo.root}/{path}")
        except OSError:
            return None
        return signature(status) if not stat.S_ISDIR(status.st_mode) and is_reachable(self._repo, path) else None

    def _read(self, path: str) -> FileVersion:
        repo = self._repo
        if not ((mode := mode_on_disk(repo, path)) and is_reachable(repo, path)):
            return FileVersion()
        folder, name = os.path.split(f"{repo.root}/{path}")
        if repo.config.flag("core.ignorecase") and name.isascii() and name not in os.listdir(folder):
            return FileVersion()  # the file has this name in another letter case
        permissions = 0 if mode == LINK else stat.S_IMODE(os.lstat(f"{folder}/{name}").st_mode)
        return FileVersion(f"{mode} {objects.object_id(repo, read_on_disk(repo, path))}", True, permissions)

    def _same(self, found: FileVersion, version: FileVersion) -> bool:
        if not version.is_file:
            return not found.entry
        config = self._repo.config
        stands_in = {EXECUTABLE: not config.flag("core.filemode", True), LINK: not config.flag("core.symlinks", True)}
        is_same_mode = found.mode == version.mode or (found.mode == FILE and stands_in.get(version.mode, False))
        return found.blob == version.blob and is_same_mode


def obstacles(repo: Repo, wanted: Mapping[str, FileVersion]) -> list[str]:
    """What is not in `wanted`, yet lies where it needs a folder, or inside a folder where it needs a file."""
    found: dict[str, None] = {}
    ignores_case = repo.config.flag("core.ignorecase")
    for path, version in wanted.items():
        if not version.entry:
            continue
        for folder in folders_above(path):
            if not is_real_folder(full := f"{repo.root}/{folder}"):
                if os.path.lexists(full) and folder not in wanted:
                    found[folder] = None
                break
        else:
            full = f"{repo.root}/{path}"
            if version.is_file and is_real_folder(full):
                found.update(dict.fromkeys(_files_under(repo, path, wanted)))
            elif ignores_case and os.path.lexists(full):
                folder, _, name = path.rpartition("/")
                twins = (n for n in os.listdir(f"{repo.root}/{folder}") if n != name and n.lower() == name.lower())
                paths = (os.path.join(folder, twin) for twin in twins)
                found.update(dict.fromkeys(other for other in paths if other not in wanted))
    return list(found)


def _files_under(repo: Repo, folder: str, apart_from: Collection[str]) -> list[str]:
    found = []
    for name in sorted(os.listdir(f"{repo.root}/{folder}")):
        path = f"{folder}/{name}"
        if is_real_folder(f"{repo.root}/{path}"):
            found += _files_under(repo, path, apart_from)
        elif path not in apart_from:
            found.append(path)
    return found
