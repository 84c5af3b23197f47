"""goose's config.yaml, as far as a fruit needs it. The file holds secrets, so only names leave this module."""

import os

from hyphae.errors import RecordError
from hyphae.hosts.table import settings_folder


def config_path() -> str:
    return os.path.join(settings_folder("goose"), "config.yaml")


def enabled_extensions(data: bytes) -> list[str]:
    """The sorted names of the extensions that goose starts by default."""
    from hyphae.hosts.settings.document import Decoded

    config = parse_yaml(Decoded(data).text) or {}
    extensions = (config.get("extensions") or {}) if isinstance(config, dict) else None
    if not isinstance(extensions, dict):
        raise RecordError("it has no mapping of extensions")
    return sorted(str(name) for name, entry in extensions.items() if isinstance(entry, dict) and _is_enabled(entry))


def parse_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except Exception as error:  # a tagged value fails with whatever its constructor raises
        # PyYAML's own message quotes the line, which may hold a secret.
        mark = getattr(error, "problem_mark", None)
        raise RecordError("it is not valid YAML", mark.line + 1 if mark else 0) from None


def _is_enabled(entry: dict[object, object]) -> bool:
    return entry.get("enabled") is True
