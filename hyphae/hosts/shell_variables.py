"""Set variables for an agent's shell commands, through the file that Claude Code offers its session-start hooks."""

from __future__ import annotations

import os

from hyphae.text.lines import shell_word

# Claude Code reads the file once, and runs what it read before every command. So later values go into a second file,
# which a line in the first one sources.
_LATER = ".hyphae"


def export_variables(path: str, variables: dict[str, str]) -> None:
    """At session start."""
    if path and variables:
        later = _quoted(path + _LATER)
        _append(path, f"{_exports(variables)}if [ -f {later} ]; then . {later}; fi\n")
        if os.path.exists(path + _LATER):
            _append(path + _LATER, _exports(variables))


def update_variables(path: str, variables: dict[str, str]) -> None:
    """Later in the session. Once the host has removed its file, nothing is written."""
    if os.path.isfile(path):
        _append(path + _LATER, _exports(variables))
        _append(path, _exports(variables))


def _exports(variables: dict[str, str]) -> str:
    valid = {name: value for name, value in variables.items() if name.isascii() and name.isidentifier()}
    return "".join(f"export {name}={_quoted(value)}\n" for name, value in valid.items())


def _quoted(value: str) -> str:
    return shell_word(value.replace("\0", ""))


def _append(path: str, lines: str) -> None:
    """Other hooks write to the file too, and may have left its last line open."""
    try:
        with open(path, "a+b") as file:
            file.seek(0)
            if file.read()[-1:] not in (b"", b"\n"):
                file.write(b"\n")
            file.write(lines.encode("utf-8", "replace"))
    except OSError:
        pass  # the tag file says the same, and a session must start regardless
