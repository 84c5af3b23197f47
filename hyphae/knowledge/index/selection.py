"""Which nodes a read considers."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.text.words import storable


class Selection:
    def __init__(self, kinds: Collection[str] = (), projects: Collection[str] | None = None) -> None:
        """No kinds means every kind, and None every project. The empty project is the caller's own store's."""
        self.kinds, self.projects = kinds, projects

    def as_sql(self, *, in_own_store: bool) -> tuple[str, list[str]]:
        """A condition on the table `nodes`, and its values."""
        columns = {"kind": list(self.kinds)} if self.kinds else {}
        if self.projects is not None:
            # A node typed by hand may name no project: it then belongs to the repo that it lies in.
            columns["project"] = [project for project in self.projects if project or in_own_store]
        conditions = [f"nodes.{column} IN ({', '.join('?' * len(values))})" for column, values in columns.items()]
        return " AND ".join(conditions) or "1", [storable(value) for values in columns.values() for value in values]


EVERYTHING = Selection()
