"""Hand over half-done tasks with nothing saved, for a model to name its first action from the brief.

python tests/benchmark/first_action.py OUT

The tasks are a JSON list in first_action_tasks.json.xz. Each has `name`, `right_first_action`, and `turns` of `user`,
`agent` and optional `steps`. A turn with no `agent` was interrupted. A step is one of:

    {"edit": PATH}    {"run": COMMAND, "exit_code": 1, "output": TEXT}    {"plan": TEXT}    {"summary": TEXT}
    {"question": TEXT, "answer": TEXT}    {"refused": COMMAND, "reason": TEXT}    {"todos": [TEXT]}

OUT/NAME gets `brief.txt`, and `conversation`, a script that runs that command on the second machine. The right actions
go to OUT/answers.json, which the model must not see.
"""

import argparse
import json
import lzma
import re
import shlex
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from support.agent_sessions import Claude
from world import World, write

TASKS = Path(__file__).with_name("first_action_tasks.json.xz")
BRANCH = "work"
REFUSED = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\n"


def add_step(agent, step):
    if "edit" in step:
        agent.edit(step["edit"])
    elif "run" in step:
        agent.run(step["run"], step.get("exit_code", 0), step.get("output", ""))
    elif "plan" in step:
        agent.use("ExitPlanMode", plan=step["plan"]).result("User has approved your plan.")
    elif "question" in step:
        agent.use("AskUserQuestion").result("Answered", details={"answers": {step["question"]: step["answer"]}})
    elif "refused" in step:
        agent.use("Bash", command=step["refused"]).result(REFUSED + step.get("reason", ""), is_error=True)
    elif "todos" in step:
        agent.todos(**dict.fromkeys(step["todos"], "pending"))
    elif "summary" in step:
        agent.compact(step["summary"])
    else:
        raise SystemExit(f"This is no step: {step!r}")


def hand_over(task, root):
    """Returns the second clone, and the brief that its arrival gave."""
    world = World(root)
    origin = world.remote()
    desk, laptop = (world.machine(name).clone(origin, init=("--auto",)) for name in ("desk", "laptop"))
    desk.git("config", "hyphae.autoSend", "false")  # one send at the end is enough
    laptop.git("config", "hyphae.autoSend", "false")
    desk.git("switch", "-qc", BRANCH)
    desk.commit(message="Work in progress")
    desk.git("push", "-qu", "origin", BRANCH)
    agent = Claude(desk, BRANCH).start()
    for turn in task["turns"]:
        agent.submit(turn["user"])
        for step in turn.get("steps", ()):
            add_step(agent, step)
        agent.end(turn["agent"]) if turn.get("agent") else agent.interrupt()
    desk.hyphae("leave")
    return laptop, laptop.json("arrive")["brief"]


def write_task(task, out):
    folder = out / re.sub(r"\W+", "-", task["name"])
    laptop, brief = hand_over(task, out / ".machines" / folder.name)
    write(folder / "brief.txt", brief + "\n")
    variables = shlex.join(f"{name}={value}" for name, value in laptop.env.items())
    script = f'#!/bin/sh\ncd {shlex.quote(str(laptop.path))} && exec env -i {variables} git hyphae conversation "$@"\n'
    return write(folder / "conversation", script, executable=True).parent


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    out = options.out.resolve()
    if out.exists() and any(out.iterdir()):
        parser.error(f"{out} is not empty")
    tasks = json.loads(lzma.decompress(TASKS.read_bytes()))
    for task in tasks:
        print(write_task(task, out), flush=True)
    write(out / "answers.json", json.dumps({task["name"]: task["right_first_action"] for task in tasks}, indent=1))


if __name__ == "__main__":
    main()
