"""The registry of tools. Schemas are shaped by hand, because every definition costs tokens in every session.

    def register(tools: Tools) -> None:
        @tools.add("search", "Search the notes.", read_only=True, required=["query"], query=text(), limit=number())
        def search(store: Store, query: str, limit: int = 10) -> Reply:
            return search_notes(store, query, limit)

A function gets the store, then only the arguments that were given, checked against their schemas. It returns an
action's result or raises HyphaeError. Every tool also takes `cwd`, which the server uses to open the store.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from hyphae.errors import UsageError
from hyphae.handoff.background_state import report_failed_send
from hyphae.handoff.brief.rendering import SMALLEST_BUDGET, shorten_reply
from hyphae.install.wiring import warn_if_not_live
from hyphae.phrases import PHRASES
from hyphae.sessions.reminders import deliver_due
from hyphae.store.store import Store
from hyphae.text.decoding import mark_invisible
from hyphae.threads.writing import written_out_list

Schema = dict[str, Any]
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


# Read a tool's arguments as models really send them: with defaults filled in, types mixed up, and markup leaked.


# The commands' names for some arguments, which a model may send in place of the tool's.
_SYNONYMS = {
    "text": "query", "relate": "relations", "from": "from_project", "to": "to_project", "in": "delay", "prompt": "text",
    "name": "thread_name",
}  # fmt: skip
_WANTED = {"string": "text", "integer": "a whole number", "boolean": "true or false", "array": "a list"}
_NOTHING = ("", "null", "undefined", "[]")
# In these, a JSON list may be the very thing that is sought or stored.
_VERBATIM = ("query", "body")
# Models write a call as markup. One that loses its place puts the end of one argument, and the next ones, in the text.
_OPENING = r"<(?:\w+:)?parameter\s+name="
_CALL_TAGS = r"(?:\w+:)?(?:parameter|invoke|function_calls)"


def read_arguments(tool: str, schemas: Mapping[str, Schema], sent: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, each of its schema's type."""
    given = {name: value for name, value in sent.items() if not _is_empty(value)}
    for name, proper in _SYNONYMS.items():
        if name in given and name not in schemas and proper in schemas and proper not in given:
            given[proper] = given.pop(name)
    if unknown := [name for name in given if name not in schemas]:
        # Ignoring it would lose, in silence, what the model meant to save.
        takes = ", ".join(schemas) or "none"
        raise UsageError(f"{tool} has no argument '{unknown[0][:100]}'.", f"Its arguments: {takes}.")
    given = {name: _convert(name, value, schemas[name]) for name, value in given.items()}
    for name, value in given.items():
        _refuse_leaked_markup(name, "\n".join(value) if isinstance(value, list) else str(value), schemas)
    return {name: value for name, value in given.items() if not _is_empty(value)}  # such as [""]


def _refuse_leaked_markup(name: str, text: str, schemas: Mapping[str, Schema]) -> None:
    """A note about XML may hold such tags too, but there they are opened before they are closed."""
    if "</" not in text and "parameter" not in text:
        return
    names = "|".join(map(re.escape, schemas))
    closing = re.search(rf"</({re.escape(name)}|{_CALL_TAGS})>\s*+(?:$|{_OPENING}|<(?:{names})>|</{_CALL_TAGS}>)", text)
    opening = re.search(rf"{_OPENING}[\"'](?:{names})[\"']>", text)
    is_unopened = closing and f"<{closing[1]}" not in text[: closing.start()]
    is_unclosed = opening and "parameter>" not in text[opening.end() :] and text[: opening.start()].count("`") % 2 == 0
    if is_unopened or is_unclosed:
        inside = [other for other in schemas if other != name and re.search(rf"(name=[\"']|<){other}[\"'>]", text)]
        again = f"{name} as plain text" + (f", and {' and '.join(inside)} as arguments of their own" if inside else "")
        raise UsageError(f"Nothing was done: {name} holds the markup of a tool call.", f"Call again with {again}.")


def _is_empty(value: object) -> bool:
    """Models fill in defaults, also by spelling out their language's word for nothing."""
    return value is None or value == [] or (isinstance(value, str) and value.strip() in _NOTHING)


def _as_list(value: object) -> list[Any]:
    try:
        written_out = json.loads(value) if isinstance(value, str) and value.startswith("[") else None
    except (ValueError, RecursionError):
        written_out = None
    return written_out if isinstance(written_out, list) else [value]


def _convert(name: str, value: Any, schema: Schema) -> Any:
    """Takes a value of another type where its meaning is plain: "5" for 5, a list for lines, one item for a list."""
    kind = schema["type"]
    if kind == "array":
        items = value if isinstance(value, list) else _as_list(value)
        return [_convert(name, item, schema["items"]) for item in items if not _is_empty(item)]
    if kind == "string" and isinstance(value, str) and name not in _VERBATIM and value.lstrip().startswith("["):
        value = written_out_list(value) or value
    if kind == "string" and isinstance(value, list):
        return "\n".join(_convert(name, item, schema) for item in value if not _is_empty(item))
    if name == "relations" and isinstance(value, dict) and len(value) == 2 and "type" in value:
        return f"{value['type']}:{next(target for key, target in value.items() if key != 'type')}"
    word = str(value).strip().lower() if isinstance(value, str | int | float) else None
    if kind == "string" and word is not None:
        if "enum" not in schema or value in schema["enum"]:
            return str(value)
        raise UsageError(f"'{str(value)[:100]}' is no value for {name}.", f"Choose from: {', '.join(schema['enum'])}.")
    if kind == "integer" and word and (digits := word.removesuffix(".0")).removeprefix("-").isdecimal():
        return int(digits[:18])
    if kind == "boolean" and word in ("true", "false"):
        return word == "true"
    raise UsageError(f"{name} must be {_WANTED[kind]}.", "Call the tool again with that.")


# An action's result as the text that the model reads.


REMINDER_ROOM = 2000
# What JSON leaves as it is, though it could move a cursor, reorder a line or fail to encode.
UNSAFE = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]")


class Budgeted(dict[str, Any]):
    """A result of `germinate`. Its whole reply keeps to `budget` tokens."""

    def __init__(self, result: Mapping[str, Any], budget: int) -> None:
        super().__init__(result)
        self.budget = budget


def complete(store: Store, result: Mapping[str, Any]) -> dict[str, Any]:
    """The command's JSON object, with the reminders that have come due."""
    budget = result.budget if isinstance(result, Budgeted) else 0
    # A character may cost a whole token, and the thread should keep most of the budget.
    room = min(REMINDER_ROOM, (budget - SMALLEST_BUDGET) // 3) if budget else REMINDER_ROOM
    due = []
    if store.exists:
        due = deliver_due(store, room)
        warn_if_not_live(store)
        report_failed_send(store)
    reply = store.report.added_to(result) | ({"due_reminders": due} if due else {})
    return shorten_reply(reply, budget, encode) if budget else reply


def encode(reply: Mapping[str, Any]) -> str:
    """Other letters stay readable: escaped, each would cost several tokens."""
    text = json.dumps(reply, ensure_ascii=False, separators=(",", ":"))
    if text.isascii() and "\x7f" not in text:
        return text
    return mark_invisible(UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text))
