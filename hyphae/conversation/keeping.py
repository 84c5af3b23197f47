"""What is kept of an event: its words redacted, and no file's contents or other repo's output."""

import os
import re
from functools import cached_property

from hyphae.conversation.model import Kind, Step
from hyphae.conversation.readers.reader import Event
from hyphae.git.repo import Repo
from hyphae.records.secrets import redact
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import keep_both_ends, keep_end, left_out_mark

# In characters. Of a longer text both ends stay.
LONGEST_TEXT, LONGEST_LINE = 50_000, 300
END_OF_FAILURE, END_OF_OUTPUT = 800, 200
# Redaction sees this much beyond a cut, since half a secret is no longer recognised.
_BEYOND_A_CUT = 4000
# Programs that print files or the environment. Some fail whenever they find nothing.
_VIEWERS = (
    "ag", "awk", "base64", "bat", "cat", "cut", "diff", "egrep", "env", "grep", "head", "hexdump", "jq", "less", "more",
    "nl", "od", "printenv", "rg", "sed", "sort", "strings", "tac", "tail", "xxd", "yq",
)  # fmt: skip
_GIT_VIEWERS = {"blame", "cat-file", "diff", "grep", "show", "-p", "--patch"}
_WRAPPERS = ("sudo", "time", "command", "do", "then", "else", "xargs")
# How test runners and compilers say that they failed. Behind a pipe, the exit code is another program's.
_SIGNS_OF_FAILURE = (
    r"(?m)\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|^(?:--- )?FAIL(?:ED)?\b|test result: FAILED"
    r"|^npm (?:ERR!|error)|^make(?:\[\d+\])?: \*\*\*|^error(?:\[\w+\])?: "
    r"|^Traceback \(most recent|^# fail [1-9]|BUILD FAIL"
)


class Keeper:
    """For the sessions in one work tree. `allowed` holds the digests of the values that are no secrets."""

    def __init__(self, repo: Repo, allowed: frozenset[str]) -> None:
        self._repo, self._root, self._allowed = repo, repo.root, allowed
        self._repos_around: dict[str, str] = {}

    def is_in_project(self, folder: str) -> bool:
        """A repo that lies inside a work tree is another project."""
        return not folder or self._repo_around(folder) in self._work_trees

    def text(self, text: str, length: int = LONGEST_TEXT) -> str:
        half = length // 2
        if len(text) <= length + 2 * _BEYOND_A_CUT:
            return keep_both_ends(self._clean(text), length)
        head, tail = self._clean(text[: half + _BEYOND_A_CUT]), self._clean(text[-half - _BEYOND_A_CUT :])
        return f"{head[:half]} {left_out_mark(len(text) - length)} {tail[-half:]}"

    def without_secrets(self, text: str) -> str:
        return redact(text.encode("utf-8", "replace").decode(), self._allowed)

    def step(self, event: Event, folder: str) -> Step | None:
        """`folder` is where the session stood."""
        if event.kind == Kind.COMMAND:
            return self._command(event, os.path.join(folder or self._root, event.folder))
        if event.kind != Kind.EDIT:
            return Step(event.kind, self.text(event.text))
        parent, name = os.path.split(os.path.join(folder or self._root, event.text.replace("\0", "")))
        if not self.is_in_project(parent):
            return None
        path = os.path.relpath(os.path.join(os.path.realpath(parent), name), self._repo_around(parent))
        return None if path.startswith(".git/") else Step(Kind.EDIT, self._line(path))

    def _command(self, event: Event, folder: str) -> Step:
        line = event.text.replace(f"cd {self._root} && ", "")
        commands = _simple_commands(line[:LONGEST_TEXT])
        length = END_OF_FAILURE + _BEYOND_A_CUT
        output, failed = _as_shown(event.output[-length:]), event.failed
        if any("hyphae" in " ".join(words[:2]) for words in commands) or self._leaves_project(commands, folder):
            output = ""  # hyphae's own text, or another repo's
        elif viewers := [words[0] for words in commands if _shows_files(words)]:
            complaints = tuple(f"{viewer}: " for viewer in viewers)
            output = "\n".join(shown for shown in output.splitlines() if shown.startswith(complaints))
        elif not failed and ("|" in line or ";" in line):
            failed = bool(re.search(_SIGNS_OF_FAILURE, output[-END_OF_FAILURE:]))
        kept = END_OF_FAILURE if failed else END_OF_OUTPUT
        output = self._clean(_with_context(output, kept).replace(f"{self._root}/", ""))
        return Step(Kind.COMMAND, self._line(line), keep_end(output, kept), failed, event.number)

    def _leaves_project(self, commands: list[list[str]], folder: str) -> bool:
        """Whether a command may have run in another repo, or on its files."""
        if not self.is_in_project(folder):
            return True
        for program, *arguments in commands:
            paths = [os.path.expanduser(word.rpartition("=")[2]) for word in arguments]
            if program in ("cd", "pushd"):
                target = next((path for path in paths if not path.startswith("-")), "$HOME")
                folder = os.path.join(folder, target)
                if "$" in target or "`" in target or not self.is_in_project(folder):
                    return True
            named = (os.path.join(folder, path) for path in [*paths, *[program] * program.startswith("..")][:50])
            if any(self._repo_around(path) not in ("", *self._work_trees) for path in named if os.path.lexists(path)):
                return True
        return False

    @cached_property
    def _work_trees(self) -> list[str]:
        return self._repo.work_trees()

    def _repo_around(self, given: str) -> str:
        """The top of the nearest work tree; empty outside any."""
        if given not in self._repos_around:
            path = os.path.realpath(given.replace("\0", "").encode("utf-8", "replace").decode()[:4096])
            while path != "/" and not os.path.lexists(f"{path}/.git"):
                path = os.path.dirname(path)
            self._repos_around[given] = "" if path == "/" else path
        return self._repos_around[given]

    def _line(self, text: str) -> str:
        return " ".join(self.text(text.replace(f"{self._root}/", ""), LONGEST_LINE).split())

    def _clean(self, text: str) -> str:
        return home_as_tilde(self.without_secrets(text)).strip()


def _with_context(output: str, length: int) -> str:
    """The end of an output, with as much before it as redaction needs: two lines, or the start of a key's block."""
    before = output[:-length]
    return output if "-----BEGIN" in before else "\n".join(before.rsplit("\n", 3)[-3:]) + output[-length:]


def _simple_commands(line: str) -> list[list[str]]:
    """Roughly, the words of each command that a shell would run, less those that only filter another's output."""
    commands = []
    for pipeline in re.split(r"&&|\|\||[;\n()]", line):
        words = [word.strip("'\"") for word in re.sub(r"\b(?:ba|z)?sh -l?c ", "", pipeline).partition("|")[0].split()]
        while words and (words[0] in _WRAPPERS or "=" in words[0] or (words[0] == "env" and words[1:])):
            del words[0]
        commands += [words] if words else []
    return commands


def _shows_files(words: list[str]) -> bool:
    if words[0] == "git":
        return bool(_GIT_VIEWERS & {*words}) and "--stat" not in words
    writes = any(word.startswith(">") for word in words) or (words[0] == "sed" and "-i" in words)
    return os.path.basename(words[0]) in _VIEWERS and not writes


def _as_shown(output: str) -> str:
    """Without colours, and without the earlier states of a line that a progress bar redrew."""
    if "\x1b" in output:
        output = re.sub(r"\x1b\[[0-9;?]*[ -/]*[@-~]", "", output)
    if "\r" not in output:
        return output
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in output.split("\n"))
