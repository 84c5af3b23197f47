"""Who is calling, and from which folder. Each host gives other signs of it."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from hyphae.errors import HyphaeError
from hyphae.git.repo import NoRepoError
from hyphae.hosts.table import HOSTS
from hyphae.store.store import Store, open_store
from hyphae.system.files import expand


class NoProjectError(HyphaeError):
    """None of the folders that the host points to is in a repo."""


@dataclass(frozen=True)
class Caller:
    """Text that is not known is empty."""

    host: str = ""
    session_id: str = ""
    folder: str = ""


def read_caller(client_name: str, meta: Mapping[str, object]) -> Caller:
    """`meta` is the call's `_meta`. Codex serves several sessions with one server, and only this tells them apart."""
    named = [name for name in HOSTS if name in client_name.lower()]
    sessions = {host.name: meta.get(host.call_session_key) for host in HOSTS.values() if host.call_session_key}
    sessions = {name: given for name, given in sessions.items() if isinstance(given, str) and given.isprintable()}
    named += [host.name for host in HOSTS.values() if host.marker_variable and os.environ.get(host.marker_variable)]
    folder = meta.get("agent-working-dir")
    return Caller(
        host=next(iter([*named, *sessions]), ""),
        session_id=str(next(iter(sessions.values()), "")),
        folder=folder if isinstance(folder, str) else "",
    )


class Folders:
    def __init__(self, option: str = "") -> None:
        """`option` is the folder that the server was started with."""
        self.option = option
        self._last_named = ""

    def open(self, caller: Caller, named: str = "") -> Store:
        """The store of the folder that a call `named`, else of the one that the host points to.

        A named folder stands in later only where the host's is no repo: a look at another project must not send the
        next capsule there.
        """
        folders = self._pointed_to(caller)
        if named:
            store = open_store(expand(named.replace("\0", ""), folders[0] if folders else "/"))
            self._last_named = store.cwd
            return store
        outside: list[Store | NoRepoError] = []
        for folder in [*folders, *_existing([self._last_named])]:
            try:
                store = open_store(folder)
            except NoRepoError as error:
                outside.append(error)
                continue
            if store.here:
                return store
            outside.append(store)
        if outside and isinstance(outside[0], Store):
            return outside[0]  # a home store serves outside any project too
        cause = (
            outside[0].message if outside and isinstance(outside[0], NoRepoError) else "The server's folder is gone."
        )
        raise NoProjectError(cause, "Call the tool again with cwd, the absolute path of the project.")

    def _pointed_to(self, caller: Caller) -> list[str]:
        workspaces = os.environ.get("WORKSPACE_FOLDER_PATHS", "")
        return (
            ([expand(self.option)] if self.option else [])
            or _existing([caller.folder])
            or _existing([os.environ.get("CLAUDE_PROJECT_DIR", "")])
            or _existing([workspaces])  # a folder's name may hold a comma
            or _existing(workspaces.split(","))
            or _existing([working_folder()])
        )


def work_tree_in_use(store: Store, caller: Caller, last_seen_in: str) -> str:
    """The agent's folder, if it is in another work tree of this repo: hosts do not restart a server for that."""
    roots = store.here.work_trees() if store.here else []
    if not store.here or len(roots) < 2:
        return ""
    started_in = working_folder()
    for folder in (caller.folder, last_seen_in, started_in):
        real = os.path.realpath(folder) if os.path.isdir(folder) else ""
        # A linked work tree may lie inside the main one.
        root = max((root for root in roots if f"{real}/".startswith(f"{root}/")), key=len, default="")
        if root and not (folder is started_in and root == store.here.main_root):
            return "" if root == store.here.root else real
    return ""


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def _existing(folders: list[str]) -> list[str]:
    return [expand(folder) for folder in folders if os.path.isdir(os.path.expanduser(folder))]
