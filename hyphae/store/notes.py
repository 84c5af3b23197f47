"""This clone's private notes: the fruit, events, reminders and the like. Its parcel carries the whole folder."""

import os

from hyphae.system.files import MIB, files_under, list_folder, read_file, remove_file, write_file

FRUIT_NOTE, PLACES_NOTE = "fruit.yaml", "places.json"
CONVERSATIONS_NOTE, WORK_NOTE = "conversations.json", "work.json"
EVENTS, REMINDERS = "events", "reminders"
RECORDS = "records"  # in a parcel: its clone's threads and nodes that the remote's store lacks so far
UNPUSHED_NOTE = "unpushed.txt"  # threads that 0.2 put on the state ref, though their branch was never pushed
UNVERIFIED = "unverified"  # marks a reminder that came unsealed: it is listed, and never delivered
LARGEST_NOTE = 5 * MIB


class Notes:
    """Callers that write hold the store's lock."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def names(self, folder: str) -> list[str]:
        """The paths of the files in one folder of the notes."""
        return [f"{folder}/{name}" for name in list_folder(self.path(folder)) if not name.startswith(".")]

    def read(self, name: str) -> bytes | None:
        return read_file(self.path(name), LARGEST_NOTE)

    def write(self, name: str, data: bytes | None, *, durable: bool = False) -> None:
        """Change a note, or remove it with None."""
        if data is None:
            remove_file(self.path(name))
        else:
            write_file(self.path(name), data, durable=durable)

    def files(self) -> dict[str, str]:
        """The path of each, by its name."""
        paths = {name: self.path(name) for name in files_under(self.folder) if "/." not in f"/{name}"}
        return {name: path for name, path in paths.items() if os.path.isfile(path)}
