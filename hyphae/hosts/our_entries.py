"""One host at one scope: its files, opened once, and our entries in them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from hyphae.errors import HyphaeError, RecordError, UsageError
from hyphae.hosts.hook_entries import HookEntries
from hyphae.hosts.layout import HOOK_COMMANDS, Hooks, Place, Switch
from hyphae.hosts.server_entry import ServerEntry
from hyphae.hosts.settings.document import Document
from hyphae.hosts.settings.settings_file import SettingsFile
from hyphae.hosts.table import HOSTS


class UnusableSettingsError(HyphaeError):
    def __init__(self, place: Place, error: RecordError) -> None:
        super().__init__(f"Cannot use {place.path}: {error}.", "Nothing was changed. Mend the file, then try again.")
        self.place = place


class Installation:
    def __init__(self, host: str, project_root: str | None, launcher: list[str] | None = None) -> None:
        if host not in HOSTS:
            raise UsageError(f"There is no host named {host!r}.", f"Choose one of: {', '.join(sorted(HOSTS))}.")
        self.title = HOSTS[host].title
        self.layout = HOSTS[host].layout(project_root and os.path.abspath(project_root))
        self._launcher = launcher
        self._files: dict[str, SettingsFile] = {}

    @contextmanager
    def document(self, place: Place) -> Iterator[Document]:
        """Any trouble in reading or editing it is reported with the file's name."""
        target = os.path.realpath(place.path)
        try:
            if target not in self._files:
                self._files[target] = SettingsFile(place)
            yield self._files[target].document
        except RecordError as error:
            raise UnusableSettingsError(place, error) from None

    @contextmanager
    def server(self) -> Iterator[ServerEntry]:
        with self.document(self.layout.server.place) as document:
            yield ServerEntry(document, self.layout.server, self._launcher)

    @contextmanager
    def hooks(self, hooks: Hooks) -> Iterator[HookEntries]:
        with self.document(hooks.place) as document:
            yield HookEntries(document, hooks, self._launcher)

    def lacks_approval(self) -> bool:
        """Whether the host will skip a hook of ours because its user has not approved it."""
        approvals = self.layout.approvals
        if not (approvals and self.layout.hooks):
            return False
        with self.hooks(self.layout.hooks) as hooks:
            keys = [approvals.key(hook.path) for command in HOOK_COMMANDS for hook in hooks.find(command)]
        with self.document(approvals.place) as document:
            approved = {_with_real_path(str(key)) for key in document.container(approvals.table, dict)}
        return not approved.issuperset(map(_with_real_path, keys))

    def changed_files(self) -> list[SettingsFile]:
        return [file for file in self._files.values() if file.changed]

    def switched_off(self) -> list[tuple[Place, str]]:
        """Each setting with which the user turned a part off, and a sentence on it."""
        return [
            (
                switch.place,
                f"{self.title} has {switch.what} turned off: see {switch.path[-1]} in {switch.place.path}.",
            )
            for switch in self.layout.switches
            if self._is_off(switch)
        ]

    def _is_off(self, switch: Switch) -> bool:
        try:
            with self.document(switch.place) as document:
                value = document.get(switch.path)
        except UnusableSettingsError:
            return False
        return switch.value in value if isinstance(value, list) else value is switch.value


def _with_real_path(approval_key: str) -> str:
    """A key begins with the hooks' file, which the host may have spelled another way."""
    path, *rest = approval_key.rsplit(":", 3)
    return ":".join([os.path.realpath(path), *rest])
