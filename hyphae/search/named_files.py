"""Tell whether a note names one of the files of some work."""

from __future__ import annotations

import re
from collections.abc import Iterable

PATH = re.compile(r"[\w.@+/-]+")
MOST_FILES = 60
# Many folders have a file of such a name, so a note must name the folder too.
_COMMON_STEMS = "__init__ __main__ index main mod lib init readme utils util types models views tests conftest page"
COMMON_STEMS = frozenset(_COMMON_STEMS.split())


class NamedFiles:
    def __init__(self, listed: Iterable[str]) -> None:
        """Each item is a path, or any text with paths in it."""
        paths = (path for text in listed for path in _paths_in(text))
        self.paths = list(dict.fromkeys(filter(_is_telling, paths)))[:MOST_FILES]

    @property
    def shortest_names(self) -> list[str]:
        """For each file, the least that a note must hold to name it."""
        return list(dict.fromkeys(map(_shortest_name, self.paths)))

    def are_named_in(self, text: str) -> bool:
        """`queue.py` and `hooks/queue.py` both name `src/hooks/queue.py`, and `mail/queue.py` does not."""
        mentions = {f"/{mention}" for mention in _paths_in(text)}
        return any(
            (f"/{path}".endswith(mention) and len(mention) > len(_shortest_name(path))) or f"/{path}/" in f"{mention}/"
            for path in self.paths
            for mention in mentions
        )


def _paths_in(text: str) -> list[str]:
    return [path.removeprefix("./").rstrip("./").lstrip("/") for path in PATH.findall(text)]


def _is_telling(path: str) -> bool:
    """False for a plain word, such as `tests`, which a note may hold for any reason."""
    return ("." in path or "/" in path or path.endswith("file")) and any(map(str.isalpha, path))


def _shortest_name(path: str) -> str:
    *folders, name = path.split("/")
    needs_folder = name.partition(".")[0].lower() in COMMON_STEMS or not _is_telling(name)
    return "/".join([*folders[-1:], name]) if needs_folder else name
