"""demo: a hand-over between two machines, with real git, in a temporary folder."""

import json
import os
import shlex
import shutil
import site
import sys
import tempfile
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.install.program import PACKAGE
from hyphae.store.layout import PrivateFiles
from hyphae.system.child_process import Process
from hyphae.system.files import write_file
from hyphae.system.lock import Lock


class Step(NamedTuple):
    machine: str
    command: str
    unseen: str = ""  # runs first


SHOW_KEY = "git hyphae key --print"
# Whatever looks like a key gets pasted somewhere, so the demo's own is shown like this.
MASKED_KEY = "hyphae" + "-xxxx" * 8
CLONING = {
    "desk": """git init -q --bare ../shop.git && git clone -q ../shop.git && cd shop
        echo 'Webhook delivery' > README.md && git add . && git commit -qm Begin && git push -qu origin main""",
    "laptop": "git clone -q ../shop.git",
}
A_COMMIT = """git switch -qc retry-queue
    echo 'queue = sqlite3.connect("queue.db")' > queue.py && git add . && git commit -qm 'Keep the queue in SQLite'"""
A_TURN = """echo 'def retry(): ...' >> queue.py && echo 'def test_a_crash(): ...' > test_queue.py
    git hyphae turn-end < ../turn-end.json"""
PROMPT = "Add retries, and test a crash in the middle of a delivery."
REPLY = "retry() is in place. The test still has to kill -9 the worker and start it again."
STORY = (
    Step("desk", "git hyphae init --auto --code"),
    Step("desk", SHOW_KEY),
    Step("laptop", "git hyphae key add  # and paste it"),
    Step("laptop", "git hyphae join"),
    Step("desk", 'git hyphae save retry-queue --task "Make delivery survive a restart"', unseen=A_COMMIT),
    Step("desk", "git push --quiet --set-upstream origin retry-queue"),
    Step("laptop", "git pull --quiet"),
    Step("desk", "# A scripted agent edits two files and ends its turn. Nothing is typed.", unseen=A_TURN),
    Step("laptop", "git hyphae arrive"),
    Step("laptop", "git status --short --branch"),
)
GIT_CONFIG = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[pull]\nrebase = false\n"
KEPT_VARIABLES = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "HYPHAE_TRACE")
STEP_SECONDS = 60


def run_demo() -> Iterator[dict[str, str]]:
    """Run the story, and give each step as it finishes: its `machine`, `command` and real `output`."""
    Process(["git", "version"], dict(os.environ)).finish()  # without git, this says so
    with tempfile.TemporaryDirectory(prefix="hyphae-demo-") as scratch:
        root, key = os.path.realpath(scratch), ""
        _prepare(root)
        for step in STORY:
            folder = f"{root}/{step.machine}/shop"
            if step.unseen == A_TURN:
                _write_turn(folder)
            if step.unseen:
                _run(root, step.machine, folder, f"set -e; {step.unseen}")
            output = _run(root, step.machine, folder, step.command, stdin=key)
            _wait_for_send(folder)
            if step.command == SHOW_KEY:
                key, output = output, f"{MASKED_KEY}\n"
            yield {"machine": step.machine, "command": step.command, "output": output}


def _prepare(root: str) -> None:
    programs = {
        "git": [shutil.which("git") or "git"],
        "git-hyphae": [sys.executable, "-X", "utf8", "-P", f"{PACKAGE}/__main__.py"],
    }
    for name, words in programs.items():
        write_file(f"{root}/bin/{name}", f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n', 0o755)
    for machine, script in CLONING.items():
        write_file(f"{root}/{machine}/.gitconfig", GIT_CONFIG)
        write_file(f"{root}/{machine}/.agent-machine", f"{machine}\n")
        _run(root, machine, f"{root}/{machine}", f"set -e; {script}")


def _write_turn(folder: str) -> None:
    """What Claude Code would leave after one turn: a transcript, and the input of its Stop hook."""
    home = os.path.dirname(folder)
    transcript = f"{home}/.claude/projects/shop/demo.jsonl"
    place = {"cwd": folder, "gitBranch": "retry-queue", "timestamp": datetime.now(UTC).isoformat()}
    rows = [
        {**place, "type": role, "message": {"role": role, "content": [{"type": "text", "text": text}]}}
        for role, text in (("user", PROMPT), ("assistant", REPLY))
    ]
    write_file(transcript, "".join(f"{json.dumps(row, separators=(',', ':'))}\n" for row in rows))
    call = {"hook_event_name": "Stop", "session_id": "demo", "cwd": folder, "transcript_path": transcript}
    write_file(f"{home}/turn-end.json", json.dumps(call))


def _wait_for_send(folder: str) -> None:
    """A person needs longer to walk to the other machine than a send in the background takes."""
    private, deadline = PrivateFiles(Repo(folder)), time.monotonic() + STEP_SECONDS
    while os.path.exists(private.send_wanted) and time.monotonic() < deadline:
        time.sleep(0.02)
    with Lock(private.sender_lock, STEP_SECONDS):
        pass


def _run(root: str, machine: str, folder: str, script: str, stdin: str = "") -> str:
    """Run a shell script as one of the machines, whose folder is its HOME. Returns all that it printed."""
    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    # Not the user's PATH, on which `join` would find their agent hosts.
    env |= {"HOME": f"{root}/{machine}", "PATH": f"{root}/bin{os.pathsep}{os.defpath}"}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "PYTHONUSERBASE": site.getuserbase()}
    shell = ["/bin/sh", "-c", f'exec 2>&1; cd "$0" || exit; {script}', folder]
    result = Process(shell, env, stdin.encode()).finish(STEP_SECONDS)
    if not result.ok:
        raise HyphaeError(f"The demo stopped at '{script}': {result.reason}.", "It needs git 2.30 or later.")
    return result.text + "\n" * bool(result.out)
