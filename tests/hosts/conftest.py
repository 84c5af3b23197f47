import os
from pathlib import Path

import pytest

from hyphae.hosts.variables import FORWARDED

FIXTURES = Path(__file__).parent / "fixtures"
PREFIXES = ("CLAUDE", "CODEX", "COPILOT", "CURSOR", "GEMINI", "GOOSE", "AGENT", "HYPHAE")
SETTINGS = {
    "goose": {".config/goose/config.yaml": "goose.yaml"},
    "claude": {".claude.json": "claude.json", ".claude/settings.json": "hooks.json"},
    "codex": {".codex/config.toml": "codex.toml", ".codex/hooks.json": "hooks.json"},
    "gemini": {".gemini/settings.json": "gemini.json"},
    "cursor": {".cursor/mcp.json": "cursor-mcp.json", ".cursor/hooks.json": "cursor-hooks.json"},
    "copilot": {".copilot/mcp-config.json": "cursor-mcp.json", ".copilot/hooks/hyphae.json": "cursor-hooks.json"},
    "opencode": {".config/opencode/opencode.jsonc": "opencode.jsonc"},
}


class Home:
    def __init__(self, root: Path) -> None:
        self.root = root

    def write(self, relative: str, content: str | bytes) -> Path:
        path = self.root / relative
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def read(self, relative: str) -> str:
        return (self.root / relative).read_text("utf-8")

    def furnish(self, host: str, save=str.encode) -> list[Path]:
        """Settings as someone who already uses the host has them."""
        return [self.write(path, save(fixture_text(name))) for path, name in SETTINGS[host].items()]

    def snapshot(self) -> dict[Path, bytes | None]:
        return {path: path.read_bytes() if path.is_file() else None for path in self.root.rglob("*")}


def fixture_text(name: str) -> str:
    return (FIXTURES / name).read_text("utf-8")


@pytest.fixture
def sample():
    return fixture_text


@pytest.fixture(autouse=True)
def user_home(tmp_path, monkeypatch):
    """No test may see the developer's own hosts."""
    for name in list(os.environ):
        if name in FORWARDED or name.startswith(PREFIXES):
            monkeypatch.delenv(name)
    root = tmp_path / "user"
    root.mkdir()
    monkeypatch.setenv("HOME", str(root))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    return Home(root)


@pytest.fixture
def program(tmp_path):
    """A stand-in that prints its arguments, at a path that needs quoting."""
    path = tmp_path / 'Zoë\'s "tools" #1: bin' / "git-hyphae"
    path.parent.mkdir()
    path.write_text('#!/bin/sh\necho "$@"\n')
    path.chmod(0o755)
    return str(path)
