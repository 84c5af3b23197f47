"""demo: two machines and their remote, in a temporary folder."""

from __future__ import annotations

import os
import shlex
import sys
import tempfile
from collections.abc import Iterator

from hyphae.errors import HyphaeError
from hyphae.install.program import PACKAGE
from hyphae.system.child_process import Process
from hyphae.system.files import write_file

STORY = (
    ("work", "git hyphae init --machine work"),
    ("work", 'git hyphae sporulate retry-queue --task "Make delivery survive a restart" --next-steps "Test a crash"'),
    ("work", "git push"),
    ("personal", "git hyphae init --machine personal"),
    ("personal", "git pull"),
    ("personal", "git hyphae germinate retry-queue"),
)
PREPARATION = """
git init -q --bare project.git
git clone -q project.git work/project
cd work/project && echo 'Webhook delivery' > README.md && git add . && git commit -qm Begin && git push -qu origin main
cd ../.. && git clone -q project.git personal/project
"""
GIT_CONFIG = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n[pull]\nrebase = false\n"
KEPT_VARIABLES = ("LANG", "LC_ALL", "LD_LIBRARY_PATH", "GIT_EXEC_PATH", "HYPHAE_TRACE")


def run_demo() -> Iterator[dict[str, str]]:
    """Each step as it finishes: its `machine`, `command` and real `output`."""
    Process(["git", "version"], dict(os.environ)).finish()  # without git, this says so
    with tempfile.TemporaryDirectory(prefix="hyphae-demo-") as root:
        start = shlex.join([sys.executable, "-X", "utf8", "-P", f"{PACKAGE}/__main__.py"])
        write_file(f"{root}/bin/git-hyphae", f'#!/bin/sh\nexec {start} "$@"\n', 0o755)
        for machine in ("work", "personal"):
            write_file(f"{root}/{machine}/.gitconfig", GIT_CONFIG)
        _run(root, "work", root, f"set -e{PREPARATION}")
        for machine, command in STORY:
            yield {
                "machine": machine,
                "command": command,
                "output": _run(root, machine, f"{root}/{machine}/project", command),
            }


def _run(root: str, machine: str, folder: str, script: str) -> str:
    import site

    env = {name: os.environ[name] for name in KEPT_VARIABLES if name in os.environ}
    env |= {"HOME": f"{root}/{machine}", "PATH": os.pathsep.join([f"{root}/bin", *os.get_exec_path()])}
    env |= {"GIT_CONFIG_NOSYSTEM": "1", "PYTHONUSERBASE": site.getuserbase()}
    result = Process(["sh", "-c", f'exec 2>&1; cd "$0" || exit; {script}', folder], env).finish(60)
    if not result.ok:
        raise HyphaeError(f"The demo stopped at '{script.strip()}': {result.reason}.", "It needs git 2.30 or later.")
    return result.text + "\n" * bool(result.out)
