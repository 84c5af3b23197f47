"""Write files into a work tree so that each is whole or untouched, and no link is ever followed.

All files are first made under the git directory, where a full disk or a failing filter harms nothing. Then each is
renamed into place. Doing it a second time gives the same result, which is how an interrupted write is finished.
"""

import errno
import os
import shutil
from collections.abc import Mapping, Sequence

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.index import PLAIN_INDEX, scratch_index
from hyphae.git.repo import Repo
from hyphae.git.status import EXECUTABLE, LINK, SUBMODULE, folders_above
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, is_reachable, is_real_folder
from hyphae.system.files import read_file, remove_file, remove_if_empty
from hyphae.text.lines import some_of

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
