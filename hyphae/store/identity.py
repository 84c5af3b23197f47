"""This machine's name, its home folder and its list of stores."""

from __future__ import annotations

import os
import zlib

from hyphae.errors import HyphaeError
from hyphae.system.files import read_text, write_file
from hyphae.system.lock import Lock
from hyphae.text.decoding import first_word_line, printable

LONGEST_MACHINE_NAME = 100


def machine_file() -> str:
    return os.path.expanduser("~/.agent-machine")


def chosen_machine_name() -> str:
    """The name that the user gave this machine, if they did."""
    name = os.environ.get("AGENT_MACHINE", "").strip()
    if not name:
        try:
            with open(machine_file(), "rb") as file:
                name = first_word_line(file.read(4096))
        except OSError:
            pass
    return " ".join(printable(name).split())[:LONGEST_MACHINE_NAME]


def machine_name() -> str:
    return chosen_machine_name() or os.uname().nodename.partition(".")[0] or "unnamed"


def name_machine(name: str) -> None:
    name = name.strip()
    if not name or len(name) > LONGEST_MACHINE_NAME or not name.isprintable() or first_word_line(name.encode()) != name:
        raise HyphaeError(
            f"A machine's name is one line of 1 to {LONGEST_MACHINE_NAME} characters, with no quotes or # around it.",
            "Try: git hyphae init --machine laptop",
        )
    write_file(os.path.realpath(machine_file()), name + "\n")


def file_id(label: str, *rest: str) -> str:
    """A readable file name that is safe everywhere, and differs when the label or the rest does."""
    readable = "".join(char if char.isascii() and char.isalnum() else "-" for char in label.lower())
    checksum = zlib.crc32("\n".join((label, *rest)).encode("utf-8", "replace"))
    return f"{readable.strip('-')[:40] or 'x'}-{checksum:08x}"


def expand(path: str, base: str = "") -> str:
    """A path from a setting, made absolute."""
    return os.path.abspath(os.path.join(base, os.path.expanduser(path)))


def shorten(text: str) -> str:
    """Write each path under the home folder with `~`, so that the account's name stays on this machine."""
    home = os.path.expanduser("~").rstrip("/")
    for spelling in dict.fromkeys((os.path.realpath(home), home)) if home else ():
        before, *pieces = text.split(spelling)
        for piece in pieces:
            starts_path = before.endswith("file://") or not (before[-1:].isalnum() or before[-1:] in tuple("/.~_-"))
            ends_name = not (
                piece[:1].isalnum() or piece[:1] in tuple("_-") or (piece[:1] == "." and piece[1:2].isalnum())
            )
            before += ("~" if starts_path and ends_name else spelling) + piece
        text = before
    return text


def state_home() -> str:
    return os.path.join(expand(os.environ.get("XDG_STATE_HOME") or "~/.local/state"), "hyphae")


def known_stores() -> list[str]:
    """The work trees on this machine that hold a store. Some may have gone since."""
    return [expand(line) for line in read_text(f"{state_home()}/stores").split("\n") if line]


def remember_store(root: str, *, forget: bool = False) -> None:
    if (root in known_stores()) == forget:
        with Lock(f"{state_home()}/lock"):
            roots = [known for known in known_stores() if known != root] + ([] if forget else [root])
            write_file(f"{state_home()}/stores", "".join(f"{shorten(path)}\n" for path in roots))
