"""How a clone stood before `init`, so that `uninstall` can leave it so."""

from __future__ import annotations

import os

from hyphae.git.config import Config
from hyphae.git.repo import Repo
from hyphae.store.private_files import PrivateFiles
from hyphae.system.files import remove_file, remove_if_empty, write_file
from hyphae.system.json_files import load_json, save_json

FOLDERS = ("hooks", "info", "lfs")


class Receipt:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._path = PrivateFiles(repo).before_init
        self._home_mark = PrivateFiles(repo).home_only

    @property
    def is_home_only(self) -> bool:
        """Whether the repo was set up as a home, and never by an `init` of its own."""
        return os.path.exists(self._home_mark)

    @property
    def lfs_came_later(self) -> bool:
        """Whether Git LFS was first used in this clone after `init`."""
        return "lfs" in load_json(self._path).get("absent", []) and os.path.isdir(f"{self.repo.common_dir}/lfs")

    def take(self, *, as_home: bool = False) -> None:
        """Note how the clone stands, unless an earlier `init` has. `as_home`: it is set up for another project."""
        if not os.path.exists(self._path):
            absent = [name for name in FOLDERS if not os.path.lexists(f"{self.repo.common_dir}/{name}")]
            save_json(self._path, {"settings": self._local_settings(), "absent": absent})
            if as_home:
                write_file(self._home_mark, "", durable=False)
        if not as_home:
            remove_file(self._home_mark)

    def put_back(self) -> list[str]:
        """Restore the `hyphae.*` settings, and remove the folders that init made. Returns the settings that went."""
        if not (before := load_json(self._path)):
            return []
        gone = []
        for key, values in self._local_settings().items():
            earlier = before["settings"].get(key, [])
            gone += [f"{key}={value}" for value in values if value not in earlier]
            if not earlier:
                self.repo.must("config", "--unset-all", key)
            elif values != earlier:
                self.repo.must("config", "--replace-all", key, earlier[0])
                for value in earlier[1:]:
                    self.repo.must("config", "--add", key, value)
        for name in before["absent"]:
            remove_if_empty(f"{self.repo.common_dir}/{name}")
        remove_file(self._path)
        remove_file(self._home_mark)
        return gone

    def _local_settings(self) -> dict[str, list[str]]:
        return Config(self.repo.run("config", "--local", "-z", "--get-regexp", r"^hyphae\.").fields).values
