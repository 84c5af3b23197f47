"""Conversations on disk: a folder each, with what is known `ABOUT` it, and its turns in pages of JSON lines.

A page is named after its first turn. Pages are small and only the last one changes, so a turn costs the same to write
and to send however long the conversation is.
"""

from pathlib import Path

from hyphae.conversation.model import Conversation, Turn, decode_conversations, decode_turns, encode
from hyphae.store.store import Store
from hyphae.system.files import list_folder, remove_file, write_file
from hyphae.system.lock import Lock

ABOUT = "about.json"
ONLY_THE_USER = 0o600
_PAGE_BYTES = 16_000


def own_folder(store: Store) -> Path:
    """It lies in the project's clone, also with a home store."""
    return Path(store.project_private.conversations)


def writing_lock(store: Store) -> Lock:
    return Lock(store.project_private.drafts_lock, store.lock.seconds)


def own_conversations(store: Store) -> list[Conversation]:
    folder = own_folder(store)
    found = (read_about(folder / name) for name in list_folder(str(folder)))
    return [conversation for conversation in found if conversation]


def read_about(folder: Path) -> Conversation | None:
    """Where that file is damaged, the turns tell most of it again."""
    if found := decode_conversations(_read(folder / ABOUT)):
        return found[0]
    if not (turns := read_turns(folder)):
        return None
    conversation = Conversation(folder.name, turns[-1].machine, host=turns[-1].host, length=len(turns))
    for turn in turns:
        conversation.note(turn, turn.at)
    return conversation


def write_about(folder: Path, conversation: Conversation) -> None:
    write_file(str(folder / ABOUT), encode(conversation), ONLY_THE_USER, durable=False)


def pages_in(folder: Path) -> list[Path]:
    return [folder / name for name in list_folder(str(folder)) if name.removesuffix(".jsonl").isdecimal()]


def read_turns(folder: Path) -> list[Turn]:
    return [turn for page in pages_in(folder) for turn in decode_turns(_read(page))]


def write_page(page: Path, data: bytes) -> None:
    if data != _read(page):
        write_file(str(page), data, ONLY_THE_USER, durable=False)


class Log:
    """One of this clone's conversations, open at its end. Hold `writing_lock` until it is saved."""

    def __init__(self, store: Store, conversation_id: str) -> None:
        self.folder = own_folder(store) / conversation_id
        self.about = read_about(self.folder) or Conversation(conversation_id)
        pages = pages_in(self.folder)
        self.tail: list[Turn] = decode_turns(_read(pages[-1])) if pages else []
        self._turns_before: int = int(pages[-1].stem) - 1 if pages else 0

    @property
    def length(self) -> int:
        return self._turns_before + len(self.tail)

    def all_turns(self) -> list[Turn]:
        """Makes the tail the whole conversation."""
        earlier = (page for page in pages_in(self.folder) if int(page.stem) <= self._turns_before)
        self.tail[:0] = [turn for page in earlier for turn in decode_turns(_read(page))]
        self._turns_before = 0
        return self.tail

    def keep_first(self, count: int) -> None:
        """After a rewind. Nothing stays of the other turns, not even in what is known about the conversation."""
        turns, before = self.all_turns(), self.about.branches
        del turns[max(count, 0) :]
        self.about.branches = {}
        for turn in turns:
            self.about.note(turn, turn.at, before[turn.branch].commit if turn.branch in before else "")

    def save(self) -> None:
        pages: dict[int, bytes] = {}
        start = 0
        for number, turn in enumerate(self.tail, self._turns_before + 1):
            if not pages or len(pages[start]) >= _PAGE_BYTES:
                start = number
            pages[start] = pages.get(start, b"") + encode(turn)
        for number, data in pages.items():
            write_page(self.folder / f"{number:06}.jsonl", data)
        for page in pages_in(self.folder):
            if int(page.stem) > self._turns_before and int(page.stem) not in pages:
                remove_file(str(page))
        self.about.length = self.length
        write_about(self.folder, self.about)
        if pages:
            self.tail, self._turns_before = self.tail[start - self._turns_before - 1 :], start - 1


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
        return b""
