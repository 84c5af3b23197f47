"""demo: a hand-over between two machines, with real git, in a temporary folder."""

from __future__ import annotations

import os
import shlex
import site
import sys
import tempfile
from collections.abc import Iterator

from hyphae.errors import HyphaeError
from hyphae.install.program import PACKAGE
from hyphae.system.child_process import Process
from hyphae.system.files import write_file

STORY = (
    ("desk", "git status --short --branch"),
    ("desk", 'git hyphae save retry-queue --task "Make delivery survive a restart" --next-steps "Test a crash"'),
    ("desk", "git hyphae leave"),
    ("laptop", "git pull --quiet"),
    ("laptop", "git hyphae arrive"),
    ("laptop", "git status --short --branch"),
)
# What has happened on each machine before the story: a clone, `init`, and on the desk some half-done work.
PREPARATION = {
    "desk": """
git init -q --bare ../shop.git && git clone -q ../shop.git && cd shop
echo 'Webhook delivery' > README.md && git add . && git commit -qm Begin && git push -qu origin main
git hyphae init --machine desk --code
git switch -qc retry-queue
echo 'queue = sqlite3.connect("queue.db")' > queue.py && git add . && git commit -qm 'Keep the queue in SQLite'
echo 'def retry(): ...' >> queue.py && echo 'def test_a_crash(): ...' > test_queue.py
""",
    "laptop": """
git clone -q ../shop.git && cd shop
git hyphae init --machine laptop --code
""",
}
GIT_CONFIG = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[pull]\nrebase = false\n"
KEPT_VARIABLES = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "HYPHAE_TRACE")


def run_demo() -> Iterator[dict[str, str]]:
    """Run the story, and give each step as it finishes: its `machine`, `command` and real `output`."""
    Process(["git", "version"], dict(os.environ)).finish()  # without git, this says so
    with tempfile.TemporaryDirectory(prefix="hyphae-demo-") as root:
        start = shlex.join([sys.executable, "-X", "utf8", "-P", f"{PACKAGE}/__main__.py"])
        write_file(f"{root}/bin/git-hyphae", f'#!/bin/sh\nexec {start} "$@"\n', 0o755)
        for machine, script in PREPARATION.items():
            write_file(f"{root}/{machine}/.gitconfig", GIT_CONFIG)
            _run(root, machine, f"{root}/{machine}", f"set -e{script}")
        for machine, command in STORY:
            yield {
                "machine": machine,
                "command": command,
                "output": _run(root, machine, f"{root}/{machine}/shop", command),
            }


def _run(root: str, machine: str, folder: str, script: str) -> str:
    """Run a shell script as one of the machines, whose folder is its HOME. Returns all that it printed."""
    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    env |= {"HOME": f"{root}/{machine}", "PATH": os.pathsep.join([f"{root}/bin", *os.get_exec_path()])}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "PYTHONUSERBASE": site.getuserbase()}
    result = Process(["sh", "-c", f'exec 2>&1; cd "$0" || exit; {script}', folder], env).finish(60)
    if not result.ok:
        raise HyphaeError(f"The demo stopped at '{script.strip()}': {result.reason}.", "It needs git 2.30 or later.")
    return result.text + "\n" * bool(result.out)
