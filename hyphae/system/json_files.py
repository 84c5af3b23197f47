"""Small JSON files under the git directory: what this clone remembers and never sends."""

from __future__ import annotations

from typing import Any

from hyphae.system.files import read_text, write_file


def load_json(path: str) -> dict[str, Any]:
    """The saved object; empty when the file is missing or damaged."""
    if not (text := read_text(path)):
        return {}
    import json

    try:
        value = json.loads(text)
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def save_json(path: str, value: dict[str, Any]) -> None:
    import json

    write_file(path, json.dumps(value) + "\n", durable=False)
