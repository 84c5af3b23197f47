"""Each host's reader."""

from hyphae.machine.drafts import claude_reader, codex_reader, cursor_reader, gemini_reader, goose_reader
from hyphae.machine.drafts.reader import Reader

_READERS: dict[str, type[Reader]] = {
    "claude": claude_reader.READER,
    "codex": codex_reader.READER,
    "cursor": cursor_reader.READER,
    "gemini": gemini_reader.READER,
    "goose": goose_reader.READER,
}


def reader_of(host: str) -> type[Reader]:
    return _READERS.get(host, Reader)
