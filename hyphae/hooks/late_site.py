"""The git hooks start Python with -S, since most runs need no other package. This finds one when it is wanted."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec


class LateSite:
    """The last finder. At the first import that no other can serve, it does what -S left out, and searches again."""

    def __init__(self) -> None:
        self._has_run = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if self._has_run:
            return None
        self._has_run = True
        import site

        site.main()
        return next(filter(None, (finder.find_spec(name, path) for finder in sys.meta_path)), None)


def find_packages_on_demand() -> None:
    if sys.flags.no_site:
        sys.meta_path.append(LateSite())
