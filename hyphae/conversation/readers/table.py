"""Each host's reader, by the host's name."""

from hyphae.conversation.readers.claude import ClaudeReader
from hyphae.conversation.readers.codex import CodexReader
from hyphae.conversation.readers.copilot import CopilotReader
from hyphae.conversation.readers.gemini import GeminiReader
from hyphae.conversation.readers.hooks_only import CursorReader, GooseReader
from hyphae.conversation.readers.opencode import OpenCodeReader
from hyphae.conversation.readers.reader import Reader

READERS: dict[str, type[Reader]] = {
    "claude": ClaudeReader,
    "codex": CodexReader,
    "copilot": CopilotReader,
    "cursor": CursorReader,
    "gemini": GeminiReader,
    "goose": GooseReader,
    "opencode": OpenCodeReader,
}
