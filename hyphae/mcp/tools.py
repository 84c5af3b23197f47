"""The registry of tools. Schemas are shaped by hand, because every definition costs tokens in every session.

    def register(tools: Tools) -> None:
        @tools.add("search", "Search the notes.", read_only=True, required=["query"], query=text(), limit=number())
        def search(store: Store, query: str, limit: int = 10) -> Reply:
            return search_notes(store, query, limit)

A function gets the store, then only the arguments that were given, checked against their schemas. It returns an
action's result or raises HyphaeError. Every tool also takes `cwd`, which the server uses to open the store.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hyphae.errors import UsageError
from hyphae.mcp.arguments import Schema, read_arguments
from hyphae.phrases import PHRASES

Reply = Mapping[str, Any]
Function = TypeVar("Function", bound=Callable[..., Reply])

FOLDER = "cwd"


class UnknownToolError(UsageError):
    """The protocol has an error of its own for this."""


def text(description: str = "") -> Schema:
    return _schema(description, type="string")


def choice(values: Sequence[str], description: str = "") -> Schema:
    return _schema(description, type="string", enum=list(values))


def number(description: str = "") -> Schema:
    return _schema(description, type="integer")


def flag(description: str = "") -> Schema:
    return _schema(description, type="boolean")


def texts(description: str = "", values: Sequence[str] = ()) -> Schema:
    """A list of texts; with `values`, only of those."""
    return _schema(description, type="array", items=choice(values) if values else text())


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    function: Callable[..., Reply]
    arguments: Mapping[str, Schema]
    required: Sequence[str]
    read_only: bool
    destructive: bool
    needs_store: bool

    def definition(self) -> dict[str, Any]:
        """As `tools/list` sends it."""
        schema: Schema = {"type": "object", "properties": dict(self.arguments)}
        if self.required:
            schema["required"] = list(self.required)
        # Hosts take a tool for destructive unless it says otherwise.
        marks = {"readOnlyHint": True} if self.read_only else {"destructiveHint": self.destructive}
        return {"name": self.name, "description": self.description, "inputSchema": schema, "annotations": marks}

    def read_arguments(self, sent: Mapping[str, Any]) -> dict[str, Any]:
        """Those that were given. Models fill in defaults, so null, "" and [] count as not given."""
        given = read_arguments(self.name, self.arguments, sent)
        if missing := [name for name in self.required if name not in given]:
            raise UsageError(f"{self.name} needs {' and '.join(missing)}.", "Call it again with that.")
        return given


class Tools:
    def __init__(self) -> None:
        self.by_name: dict[str, Tool] = {}

    def add(
        self,
        name: str,
        description: str,
        /,
        *,
        read_only: bool = False,
        destructive: bool = False,
        required: Sequence[str] = (),
        needs_store: bool = True,
        **arguments: Schema,
    ) -> Callable[[Function], Function]:
        """A decorator. A `destructive` tool can delete or overwrite what hyphae cannot bring back, or the user's files.

        Without `needs_store` the function gets no store, and works outside a repo.
        """
        if phrases := PHRASES.get(name.removeprefix("hyphae_")):
            description += " For: " + ", ".join(f"'{phrase}'" for phrase in phrases)
        if needs_store:
            arguments.setdefault(FOLDER, text())  # the instructions explain it once, and so do the two main tools

        def register(function: Function) -> Function:
            self.by_name[name] = Tool(
                name, description, function, arguments, required, read_only, destructive, needs_store
            )
            return function

        return register

    def find(self, name: str) -> Tool:
        if name not in self.by_name:
            hint = f"Choose from: {', '.join(self.by_name)}."
            raise UnknownToolError(f"There is no tool named '{name[:100]}'.", hint)
        return self.by_name[name]

    def definitions(self) -> list[dict[str, Any]]:
        return [tool.definition() for tool in self.by_name.values()]


def _schema(description: str, **keys: object) -> Schema:
    return {**keys, "description": description} if description else keys
