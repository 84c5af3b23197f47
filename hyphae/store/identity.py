"""Who is writing: this machine's name, and the author."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError
from hyphae.git.config import Config
from hyphae.system.files import write_file
from hyphae.system.paths import file_id
from hyphae.text.decoding import first_word_line, printable

LONGEST_MACHINE_NAME = 100


class Identity:
    """Who is writing: this machine, and the author that git knows there."""

    def __init__(self, config: Config) -> None:
        self.machine = machine_name()
        self.author = config.get("user.name") or os.environ.get("GIT_AUTHOR_NAME", "")
        self.machine_id = file_id(self.machine, self.author)

    def is_elsewhere(self, machine: str, author: str) -> bool:
        """Whether a record came from another machine. Another author counts as one."""
        return bool(machine) and (machine != self.machine or self.is_other_author(author))

    def is_other_author(self, author: str) -> bool:
        return bool(author and self.author) and author != self.author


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
