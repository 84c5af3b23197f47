"""Version 0.1.0, taken from this repo's history, and what it wrote into a clone, under today's code."""

import inspect
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.required import missing
from world import GIT, PATH, write

from hyphae import api, results
from hyphae.knowledge import results as knowledge_results

RELEASE = "a51261fce14d9969184398f44c0d9fbf9d6d56b3"
CHECKOUT = Path(__file__).parents[2]
SETUPS = {"in-repo": [], "side": ["--side"], "home": ["--home", "~/notes"]}
# Prints all that a program can be written against. It runs under the release and under today's code.
SURFACE = """
import inspect, json
from hyphae import api, results
from hyphae.cli.app import MODULES, root
from hyphae.knowledge import results as knowledge_results
from hyphae.mcp.service import all_tools


def flags(command, path):
    yield from (f"{path} {flag}" for option in command.params for flag in option.opts if flag[0] == "-")
    for name in MODULES if command is root else getattr(command, "commands", []):
        yield from flags(command.get_command(None, name), f"{path} {name}")

tools = all_tools().definitions()
types = {name: value for module in (results, knowledge_results) for name, value in vars(module).items()}
print(json.dumps({
    "flags": list(flags(root, "")),
    "tools": [f"{tool['name']} {key}" for tool in tools for key in ["", *tool["inputSchema"]["properties"]]],
    "keys": [f"{name} {key}" for name, kind in types.items() for key in getattr(kind, "__required_keys__", ())],
    "methods": {
        name: [(p.name, p.kind.name) for p in list(inspect.signature(method).parameters.values())[1:]]
        for name, method in vars(api.Hyphae).items() if name[0] != "_"
    },
}))
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The folder that holds the release's source, and its commands under bin/."""
    folder = tmp_path_factory.mktemp("release")
    archive = subprocess.run([GIT, "-C", CHECKOUT, "archive", RELEASE, "hyphae", "githooks"], capture_output=True)
    if archive.returncode:
        missing("the history of this repo, back to version 0.1.0,")
    subprocess.run(["tar", "-x", "-C", folder], input=archive.stdout, check=True)
    # Its hooks start this Python on __main__.py, which must find the release before the installed package.
    main = folder / "hyphae/__main__.py"
    main.write_text(f"import sys\nsys.path.insert(0, {str(folder)!r})\n{main.read_text()}")
    write(folder / "bin/git-hyphae", f'#!/bin/sh\nexec "{sys.executable}" -P "{main}" "$@"\n', executable=True)
    return folder


def clones(world, origin, setup, paths):
    """A clone on each of two machines, which find git-hyphae on these PATHs."""
    notes = world.remote("notes") if setup == "home" else None
    for name, path in zip(("old", "new"), paths, strict=True):
        machine = world.machine(name)
        machine.env["PATH"] = path
        if notes:
            machine.clone(notes, init=None)
        yield machine.clone(origin, init=SETUPS[setup])


def path_of(release):
    return f"{release / 'bin'}{os.pathsep}{PATH}"


def test_every_command_flag_tool_key_and_method_is_still_there(world, release):
    def surface(*first_on_path):
        script = f"import sys; sys.path[:0] = {list(map(str, first_on_path))!r}\n{SURFACE}"
        return json.loads(world.host.run(sys.executable, "-c", script).stdout)

    then, today = surface(release), surface()
    assert " arrive --undo" in today["flags"] and " arrive --undo" not in then["flags"]
    for part in ("flags", "tools", "keys"):
        assert then[part] and sorted(set(then[part]) - set(today[part])) == []
    for name, parameters in then["methods"].items():
        positional = [parameter for parameter in parameters if "POSITIONAL" in parameter[1]]
        assert today["methods"][name][: len(positional)] == positional, name
        gone = [parameter for parameter in parameters if parameter not in today["methods"][name]]
        assert gone == ([["options", "VAR_KEYWORD"]] if name == "germinate" else []), name
    assert {"everything", "budget", "fetch"} <= set(inspect.signature(api.Hyphae.germinate).parameters)
    assert results.Capsule and knowledge_results.Event


@pytest.mark.slow
@pytest.mark.parametrize("setup", SETUPS)
def test_a_clone_that_the_release_set_up_goes_on_after_an_upgrade(world, origin, release, setup):
    old, new = clones(world, origin, setup, (path_of(release), PATH))
    old.save("sent", task="Went before the upgrade")
    old.hyphae("fruit", "--priorities", "Keep this")
    old.git("push")
    old.save("unsent", task="Waits for a push")
    old.save("closed", task="Done")
    old.hyphae("close", "closed")

    # An upgrade replaces the package, and leaves all that init wrote into the clone.
    old.env["PATH"] = PATH
    for paths in old.machine.path.glob("*/.git/hyphae/hooks/paths.sh"):
        paths.write_text(paths.read_text().replace(str(release), str(world.root / "gone")))
    old.commit()
    old.git("push")
    assert old.threads() == ["unsent", "sent"] and old.threads("--closed") == ["closed"]
    assert old.json("doctor")["findings"] == []
    assert "2 thread(s)" in new.git("pull").stderr
    assert new.json("germinate")["priorities"] == "Keep this"

    new.git("switch", "-qc", "feature")
    new.save("later", task="On a branch")
    new.commit()
    new.git("push", "-u", "origin", "feature")
    assert "later" in old.git("pull").stderr
