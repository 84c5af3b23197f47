"""Compare a work tree's files with given versions, and find what stands in the way of writing others."""

import errno
import os
import shutil
import stat
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.index import PLAIN_INDEX, scratch_index
from hyphae.git.repo import Repo
from hyphae.git.status import EXECUTABLE, FILE, LINK, SUBMODULE, cleaned_ids, mode_on_disk, read_on_disk
from hyphae.system.files import read_file, remove_file, remove_if_empty, signature
from hyphae.text.lines import some_of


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
    if any(name in ("", ".", "..") for name in path.split("/")):
        return True
    # HFS+ skips invisible characters. NTFS drops trailing dots and spaces, and has streams and short names.
    visible = path if path.isascii() else "".join(char for char in path if unicodedata.category(char) != "Cf")
    names = visible.lower().replace("\\", "/").split("/")
    return any(name.partition(":")[0].rstrip(". ") in (".git", "git~1") for name in names)


def folders_above(path: str) -> list[str]:
    return [path[:position] for position, char in enumerate(path) if char == "/"]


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


# Write files into a work tree so that each is whole or untouched, and no link is ever followed.
#
# All files are first made under the git directory, where a full disk or a failing filter harms nothing. Then each is
# renamed into place. Doing it a second time gives the same result, which is how an interrupted write is finished.


ANY_SIZE = 1 << 40


class ChangedMeanwhileError(HyphaeError):
    def __init__(self, names: list[str]) -> None:
        super().__init__(f"{some_of(names, 10)} changed just now.", "Try again.")
        self.names = names


class PreparedFiles:
    def __init__(self, repo: Repo, wanted: Mapping[str, FileVersion], folder: str, copies: Sequence[str] = ()) -> None:
        """Make the files of `wanted` in the empty `folder`. Raw ones that git lacks lie in a folder of `copies`."""
        self._repo, self._wanted, self._folder, self._copies = repo, wanted, folder, copies
        files = {path: version for path, version in wanted.items() if version.is_file}
        self._made = self._check_out({path: version for path, version in files.items() if not version.raw})
        self._made |= self._write_raw({path: version for path, version in files.items() if version.raw})
        for path, version in files.items():
            if version.permissions:
                os.chmod(self._made[path], version.permissions)

    def put_in_place(self, found: FilesOnDisk | None = None) -> None:
        """With `found`, it stops at a file that was touched since that look at the disk."""
        # Removals come first, since a folder may take a file's place.
        for path, version in sorted(self._wanted.items(), key=lambda item: item[1].is_file):
            if found and not found.is_untouched(path):
                raise ChangedMeanwhileError([path])
            if version.is_file:
                self._make_folders(folders_above(path))
                self._move(self._made[path], f"{self._repo.root}/{path}")
            elif is_reachable(self._repo, path):
                self._remove(path)
        for path, version in self._wanted.items():
            if version.mode == SUBMODULE:
                self._make_folders([*folders_above(path), path])

    def _check_out(self, files: dict[str, FileVersion]) -> dict[str, str]:
        if not files:
            return {}
        repo, tree = self._repo, f"{self._folder}/tree"
        os.makedirs(tree)
        # Git reads attributes from the work tree before the index. New ones count only in an empty work tree.
        changes_rules = any(os.path.basename(path) == ".gitattributes" for path in self._wanted)
        with scratch_index(repo, self._folder, copy=changes_rules) as index:
            index.set_entries({path: version.entry for path, version in self._wanted.items() if not version.raw})
            names = os.fsencode("".join(f"{path}\0" for path in files))
            check_out = (*PLAIN_INDEX, "checkout-index", "--force", "-z", "--stdin")
            if changes_rules:
                env = {**index.env, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": tree}
                repo.must("-C", tree, *check_out, stdin=names, env=env)
            else:
                repo.must(*check_out[:-1], f"--prefix={tree}/", "--stdin", stdin=names, env=index.env)
        return {path: f"{tree}/{path}" for path in files}

    def _write_raw(self, files: dict[str, FileVersion]) -> dict[str, str]:
        contents = objects.read_blobs(self._repo, [version.blob for version in files.values()], ANY_SIZE)
        made = {}
        for number, (path, version) in enumerate(files.items()):
            made[path] = target = f"{self._folder}/{number}"
            if (data := contents.get(version.blob)) is None:
                data = self._copy_of(path, version)
            if version.mode == LINK and self._repo.config.flag("core.symlinks", True):
                os.symlink(data, os.fsencode(target))
            else:
                mode = 0o777 if version.mode == EXECUTABLE else 0o666
                with open(os.open(target, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as file:
                    file.write(data)
        return made

    def _copy_of(self, path: str, version: FileVersion) -> bytes:
        for copy in filter(os.path.isfile, (f"{folder}/{path}" for folder in self._copies)):
            if objects.object_id(self._repo, data := read_file(copy, ANY_SIZE) or b"") == version.blob:
                return data
        raise HyphaeError(f"The content of {path} is missing from the repo.", "Run: git fsck")

    def _remove(self, path: str) -> None:
        """As git does, take emptied folders away too, but not the one that the user's shell is in."""
        root = self._repo.root
        if not is_real_folder(f"{root}/{path}"):
            remove_file(f"{root}/{path}")
        for folder in (path, *reversed(folders_above(path))):
            if not f"{os.getcwd()}/".startswith(f"{root}/{folder}/"):
                remove_if_empty(f"{root}/{folder}")

    def _make_folders(self, folders: list[str]) -> None:
        for folder in folders:
            if not is_real_folder(full := f"{self._repo.root}/{folder}"):
                os.mkdir(full)  # fails on a link, which makedirs would follow

    def _move(self, source: str, target: str) -> None:
        if is_real_folder(target):
            for folder, _, _ in os.walk(target, topdown=False):
                os.rmdir(folder)
        try:
            os.replace(source, target)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise OSError(error.errno, error.strerror, target) from None
            beside = os.path.join(os.path.dirname(target), ".hyphae-arriving.tmp")  # a work tree on another disk
            remove_file(beside)
            shutil.copy(source, beside, follow_symlinks=False)
            os.replace(beside, target)
