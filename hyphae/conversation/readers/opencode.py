"""OpenCode, whose sessions lie in a database. `hosts/opencode_plugin.js` hands over each turn's steps instead."""

from collections.abc import Iterator
from contextlib import suppress

from hyphae.conversation.model import Kind
from hyphae.conversation.readers.reader import (
    Event,
    Reader,
    Row,
    answers,
    as_text,
    command,
    edit,
    inside_tag,
    prompt,
    refusal,
    said,
    step,
    todo_list,
    without_here_document,
)

_REFUSED = "The user rejected permission"


class OpenCodeReader(Reader):
    def read_hook(self, given: Row) -> Iterator[Event]:
        self.memory["headless"] = given.get("headless") is True
        for one in given["opencode_steps"]:
            with suppress(KeyError, TypeError, AttributeError, ValueError):  # a strange step costs only itself
                yield from self._step(one)

    def _step(self, one: Row) -> Iterator[Event]:
        kind, text = one["type"], as_text(one.get("text"))
        if kind == "prompt":
            yield from prompt(_unquoted(text) if self.memory["headless"] else text)
        elif kind == "said":
            yield from said(text)
        elif kind == "summary":
            yield from step(Kind.SUMMARY, text)
        elif kind == "error":
            yield from step(Kind.CUT_SHORT, text)
        elif kind == "tool":
            yield from _tool(one)


def _tool(call: Row) -> Iterator[Event]:
    tool, error, output = call["tool"], as_text(call.get("error")), as_text(call.get("output"))
    if error.startswith(_REFUSED):
        what = without_here_document(as_text(call.get("command") or call.get("filePath") or tool))
        yield from refusal(what, error.partition("feedback:")[2])
    elif tool == "bash":
        code = int(call.get("exit") or 0)
        yield from command(
            call["command"], output=output or error, exit_code=code, failed=bool(error), folder=call.get("workdir")
        )
    elif error:
        return
    elif tool in ("write", "edit", "apply_patch"):
        for path in call.get("patched") or [call["filePath"]]:
            yield from edit(path)
    elif tool == "todowrite":
        yield from todo_list(call["todos"], "content")
    elif tool == "question":
        yield from answers(zip((one["question"] for one in call["questions"]), call["answers"], strict=False))
    elif tool == "task":
        yield from step(Kind.FINDINGS, inside_tag(output, "task_result") or output)


def _unquoted(text: str) -> str:
    """`opencode run` puts quotes around an argument that holds a space."""
    is_quoted = " " in text and text[0] == text[-1] == '"'
    return text[1:-1].replace('\\"', '"') if is_quoted else text
