"""Git's configuration, read with one call."""

from __future__ import annotations

from hyphae.errors import HyphaeError


class Config:
    def __init__(self, fields: list[str]) -> None:
        """`fields` is the output of `git config --list -z`, where section and key names are in lower case."""
        self.values: dict[str, list[str]] = {}
        for field in fields:
            key, has_value, value = field.partition("\n")
            self.values.setdefault(key, []).append(value if has_value else "true")

    def all(self, key: str) -> list[str]:
        return self.values.get(key, [])

    def get(self, key: str, default: str = "") -> str:
        return self.values.get(key, [default])[-1]

    def flag(self, key: str, default: bool = False) -> bool:
        if key not in self.values:
            return default
        value = self.get(key).lower()
        if value in ("true", "yes", "on", "false", "no", "off", ""):
            return value in ("true", "yes", "on")
        if value.isdigit():
            return int(value) != 0
        raise HyphaeError(f"The git setting {key} is '{value}', not true or false.", f"Run: git config {key} false")

    def remotes(self) -> list[str]:
        urls = (key for key in self.values if key.startswith("remote.") and key.endswith(".url"))
        return [key.removeprefix("remote.").removesuffix(".url") for key in urls]
