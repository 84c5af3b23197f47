"""Who is writing: this machine's name, and the author.

A name alone does not tell machines apart. A host name changes with the network, so a clone keeps the one that it first
saw. Two machines may be given one name, so the one that finds this out adds a suffix to its own.
"""

import os

from hyphae.errors import HyphaeError
from hyphae.git.repo import Config
from hyphae.system.files import file_id, read_text, write_file
from hyphae.text.decoding import escape_controls, first_word_line

LONGEST_MACHINE_NAME = 100


class Identity:
    """This machine, and the author that git knows there."""

    def __init__(self, config: Config, memory_file: str = "") -> None:
        """In `memory_file` a clone keeps what it has learned of its machine."""
        self.author = config.get("user.name") or os.environ.get("GIT_AUTHOR_NAME", "")
        self._memory_file = memory_file
        rows = (line.partition("\t") for line in read_text(memory_file).split("\n")) if memory_file else ()
        self._memory = self._saved = {fact: value for fact, _, value in rows if value}
        chosen = chosen_machine_name()
        self.is_chosen = bool(chosen)
        self.given_name = chosen or self.recall("host") or machine_name()
        self._settle_name()
        self.keep_host_name()

    def is_elsewhere(self, machine: str, author: str) -> bool:
        """Whether a record came from another machine. Another author counts as one."""
        is_other_name = machine != self.machine and machine not in self.former_names
        return bool(machine) and (is_other_name or self.is_other_author(author))

    def is_other_author(self, author: str) -> bool:
        return bool(author and self.author) and author != self.author and not self.recall(f"author {author}")

    def claim_author(self, author: str) -> None:
        """Take another name for the user's own, since a machine with their key goes by it."""
        if self.is_other_author(author) and author.isprintable():
            self.remember(f"author {author}", "true")

    def keep_host_name(self) -> None:
        if not self.is_chosen:
            self.remember("host", self.given_name)

    def set_suffix(self, suffix: str) -> None:
        """Go by NAME-SUFFIX in this clone, or by the given name again if `suffix` is empty."""
        self.remember(f"suffix {self.given_name}", suffix)

    def recall(self, fact: str) -> str:
        return self._memory.get(fact, "")

    def remember(self, fact: str, value: str) -> None:
        """An empty value forgets the fact. Nothing is written in a repo where hyphae has written nothing else."""
        self._memory = {known: text for known, text in {**self._memory, fact: value}.items() if text}
        self._settle_name()
        if self._memory == self._saved or not os.path.isdir(os.path.dirname(self._memory_file)):
            return
        lines = (f"{known}\t{text}\n" for known, text in self._memory.items())
        try:
            write_file(self._memory_file, "".join(lines), durable=False)
            self._saved = self._memory
        except OSError:
            pass  # a read must still work on a read-only disk

    def _settle_name(self) -> None:
        suffix = self.recall(f"suffix {self.given_name}")
        room = LONGEST_MACHINE_NAME - len(suffix) - 1
        self.machine = f"{self.given_name[:room]}-{suffix}" if suffix else self.given_name
        self.machine_id = file_id(self.machine, self.author)
        # AGENT_MACHINE speaks for one command, which may be playing another machine on purpose.
        remembered = () if os.environ.get("AGENT_MACHINE", "").strip() else self._memory
        self.former_names = {fact.removeprefix("former ") for fact in remembered if fact.startswith("former ")}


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
    return " ".join(escape_controls(name).split())[:LONGEST_MACHINE_NAME]


def machine_name() -> str:
    """This machine's name outside any clone."""
    return chosen_machine_name() or os.uname().nodename.partition(".")[0] or "unnamed"


def name_machine(name: str) -> None:
    """Write the name to `~/.agent-machine`."""
    name = name.strip()
    if not name or len(name) > LONGEST_MACHINE_NAME or not name.isprintable() or first_word_line(name.encode()) != name:
        raise HyphaeError(
            f"A machine's name is one line of 1 to {LONGEST_MACHINE_NAME} characters, with no quotes or # around it.",
            "Try: git hyphae init --machine laptop",
        )
    write_file(os.path.realpath(machine_file()), name + "\n")
