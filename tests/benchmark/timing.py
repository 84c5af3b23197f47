"""Time whole processes, in units of `python -c pass` from the venv that holds the package."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

from world import World

CHECKOUT = Path(__file__).parents[2]
# A child starts with its parent's peak, so a small process stands between the benchmark and the command.
PEAK = (
    "import os, resource, sys; os.waitpid(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0); "
    "print('', resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


class Command:
    """`before` runs untimed ahead of each run. `expect` is text that the output must hold."""

    def __init__(self, place, *words, before=lambda: None, expect="", stdin=""):
        self.place, self.before, self.expect, self.stdin = place, before, expect, stdin
        self.words = [shutil.which(words[0], path=place.env["PATH"]), *words[1:]]

    def __call__(self):
        self.before()
        started = time.perf_counter()
        done = subprocess.run(
            self.words, cwd=self.place.path, env=self.place.env, input=self.stdin.encode(), capture_output=True
        )
        seconds = time.perf_counter() - started
        said = (done.stdout + done.stderr).decode()
        assert done.returncode == 0 and self.expect in said, f"{self.words}: {said[-1000:]}"
        return seconds

    def megabytes(self):
        self.before()
        peak = int(self.place.run(sys.executable, "-c", PEAK, *self.words, stdin=self.stdin).stderr.split()[-1])
        return peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)


class Bench:
    def __init__(self, root, runs, tools=None):
        """`tools` is the folder for what is installed. The checkout itself is installed afresh in every run."""
        self.root, self.runs, self.world = root, runs, World(root / "world")
        self.tools, source = (tools or root).resolve(), root / "source"
        shutil.copytree(CHECKOUT, source, ignore=shutil.ignore_patterns(".*", "build", "*.egg-info", "tests"))
        self.bin = self.venv("venv", f"{source}[mcp]")
        self._unit = Command(self.machine("unit"), "python", "-c", "pass")
        self._unit_times = []

    def venv(self, name, requirement):
        if not (folder := self.tools / name / "bin").exists():
            subprocess.run([sys.executable, "-m", "venv", folder.parent], check=True)
        subprocess.run([folder / "pip", "install", "-q", requirement], check=True, capture_output=True)
        return folder

    def machine(self, name):
        machine = self.world.machine(name, folder=f"{name}-{os.urandom(3).hex()}")
        machine.env["PATH"] = f"{self.bin}{os.pathsep}{os.environ['PATH']}"
        return machine

    def remote(self):
        return self.world.remote(f"project-{os.urandom(3).hex()}")

    def clone(self, remote=None, name="work", init=()):
        return self.machine(name).clone(remote or self.remote(), "project", init=init)

    def units(self, *timers, runs=None):
        """The median of each timer. They take turns with the unit, so that a busy moment slows them all alike."""
        count = min(runs or self.runs, self.runs)
        rounds = [[timer() for timer in (*timers, self._unit)] for _ in range(count + 2)][2:]
        *medians, unit = map(statistics.median, zip(*rounds, strict=True))
        self._unit_times.append(unit)
        return [median / unit for median in medians]

    def unit_milliseconds(self):
        return statistics.median(self._unit_times or [self._unit()]) * 1000
