"""Two other tools that keep an agent's work, on the same 1,000 items. Each saves one, lists all and searches."""

import json
import os
import subprocess

from benchmark import stores
from benchmark.timing import Command

COLUMNS = ("tool, with 1,000 items", "save", "list", "search", "peak MB")
ITEMS = 1000
RUNS = 7


def measure(bench, label, clone, save, listing, search):
    commands = [
        Command(clone, *save),
        Command(clone, *listing, expect="99"),
        Command(clone, *search, "webhook", expect="ebhook"),
    ]
    figures = bench.units(*commands, runs=RUNS)
    yield label, *(f"{figure:.1f}" for figure in figures), f"{max(command.megabytes() for command in commands):.0f}"


def peer_hyphae(bench):
    save, search = ["sporulate", "thread-1", "--task", "Changed"], ["know", "search", "--kind", "thread"]
    commands = (["git", "hyphae", *words] for words in (save, ["primordia"], search))
    return measure(bench, "git hyphae", stores.filled(bench, stores.threads(ITEMS)), *commands)


def peer_sessionmark(bench):
    folder, clone = bench.venv("sessionmark", "sessionmark"), bench.clone(init=None)
    program = str(folder / "sessionmark")
    version = clone.run(folder / "python", "-c", "import importlib.metadata as m; print(m.version('sessionmark'))")
    clone.run(program, "save", "model", "-m", "Model")
    model = json.loads(clone.run(program, "export", "model", "--format", "json").stdout)
    items = [
        {**model, "id": f"{n:023X}", "name": f"thread-{n}", "slug": f"thread-{n}", "goal": stores.sentence(n)}
        for n in range(ITEMS)
    ]
    clone.run(program, "import", clone.machine.write("items.json", json.dumps(items)))
    save, listing = [program, "save", "thread-1", "-m", "Changed"], [program, "list", "--json", "-n", str(2 * ITEMS)]
    return measure(bench, f"sessionmark {version.stdout.strip()}", clone, save, listing, [program, "search", "--json"])


def peer_backlog(bench):
    folder, clone = bench.tools / "backlog", bench.clone(init=None)
    if not os.path.exists(program := str(folder / "node_modules/.bin/backlog")):
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, "backlog.md"], check=True)
    clone.run(program, "init", "project", "--defaults", "--integration-mode", "none", "--check-branches", "false")
    for n in range(1, ITEMS + 1):
        head = f"id: TASK-{n}\ntitle: {stores.sentence(n)}\nstatus: To Do\nassignee: []\ncreated_date: '2026-01-01'\n"
        clone.write(
            f"backlog/tasks/task-{n} - thread.md", f"---\n{head}---\n\n## Description\n\n{stores.sentence(-n, 40)}\n"
        )
    save, listing = [program, "task", "edit", "1", "--notes", "Changed"], [program, "task", "list", "--plain"]
    label = f"Backlog.md {clone.run(program, '--version').stdout.strip()}"
    return measure(bench, label, clone, save, listing, [program, "search", "--plain"])


CASES = [peer_hyphae, peer_sessionmark, peer_backlog]
