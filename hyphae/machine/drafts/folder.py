"""This clone's drafts on disk, one file per branch. They lie in the project's clone, also with a home store."""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.records.draft import Draft, NewerDraftError, read_draft, write_draft
from hyphae.store.store import Store
from hyphae.system.files import file_id, list_folder, read_file, remove_file, remove_if_empty, write_file
from hyphae.system.lock import Lock

ONLY_THE_USER = 0o600


class DraftFolder:
    """Hold `lock` from reading a draft until it is written."""

    def __init__(self, store: Store) -> None:
        self.private = store.project_private
        self.lock = Lock(self.private.drafts_lock, store.lock.seconds)
        self._folder = self.private.session_drafts

    def names(self) -> list[str]:
        return [name for name in list_folder(self._folder) if name.endswith(".json")]

    def read_all(self) -> list[Draft]:
        """Those that can be read. The next turn on its branch replaces a damaged one."""
        drafts = []
        for name in self.names():
            try:
                drafts.append(read_draft(read_file(f"{self._folder}/{name}") or b""))
            except RecordError:
                continue
        return drafts

    def read(self, branch: str) -> Draft:
        """An empty draft where the branch has none, or a damaged one."""
        try:
            data = read_file(f"{self._folder}/{file_name(branch)}")
            return read_draft(data) if data else Draft(branch)
        except NewerDraftError:
            raise
        except RecordError:
            return Draft(branch)

    def write(self, draft: Draft) -> None:
        """An empty draft is removed."""
        path = f"{self._folder}/{file_name(draft.branch)}"
        if draft.is_empty:
            remove_file(path)
        else:
            write_file(path, write_draft(draft), ONLY_THE_USER, durable=False)

    def delete_all(self) -> None:
        for name in list_folder(self._folder):
            remove_file(f"{self._folder}/{name}")
        remove_if_empty(self._folder)


def file_name(branch: str) -> str:
    return f"{file_id(branch)}.json"
