"""The hooks of agent hosts but session start, and a turn's way to the remote."""

import json
import time

from benchmark.conversations import row, turn_end
from benchmark.timing import Command
from support.agent_sessions import Claude, wait_for_sender

COLUMNS = ("agents' hooks", "measured", "at most")


def hooks_of_a_turn(bench):
    yield row("`turn-end` without consent", *bench.units(turn_end(bench, Claude(bench.clone()))), 6, "units")
    clone = bench.clone(init=("--auto", "--code"))
    agent = Claude(clone)
    timer = turn_end(bench, agent)

    def end_and_wait():
        seconds = timer()
        wait_for_sender(clone)
        return seconds

    yield row("`turn-end` with `--auto --code`, after 100 KB", *bench.units(end_and_wait), 6, "units")
    stdin = agent.hook_input(agent.PROMPT, prompt="Go on")
    submit = Command(clone, "git-hyphae", "turn-step", stdin=stdin)
    yield row("`turn-step` at a prompt", *bench.units(submit), 6, "units")
    end_and_wait()
    remind = Command(clone, "git-hyphae", "session-stop", stdin=agent.end_input("Done."))
    yield row("`session-stop`", *bench.units(remind), 6, "units")


def hook_of_a_tool(bench):
    """Only Cursor and goose run one, after an edit or a command. It is the line that `setup` writes."""
    clone = bench.clone()
    clone.git("config", "hyphae.drafts", "true")
    clone.hyphae("setup", "cursor")
    (hook,) = json.loads(clone.machine.read(".cursor/hooks.json"))["hooks"]["afterShellExecution"]
    session = {"cursor_version": "2.0.0", "conversation_id": "one", "workspace_roots": [str(clone.path)]}
    given = {**session, "hook_event_name": "afterShellExecution", "command": "pytest", "output": "3 passed"}
    step = Command(clone, "sh", "-c", hook["command"], stdin=json.dumps(given))
    end = Command(clone, "git-hyphae", "turn-end", stdin=json.dumps({**session, "hook_event_name": "stop"}))
    # The first end waits for the step, which would otherwise slow what is timed next.
    stepped, _, ended = bench.units(step, end, end)
    assert "pytest" in clone.hyphae("conversation", "--json").stdout
    yield row("`turn-step` after a command in Cursor", stepped, 1, "units")
    yield row("`turn-end` in Cursor", ended, 6, "units")


def turn_to_remote(bench):
    """An ephemeral machine's hook returns when the remote has the turn. The transfer is part of this figure."""
    clone = bench.clone(init=("--auto", "--code"))
    clone.git("config", "hyphae.ephemeral", "true")
    timer = turn_end(bench, Claude(clone))

    def edit_and_end():
        clone.write("export.py", f"STEP = {time.time_ns()}\n")
        return timer()

    yield row("from a turn's end until a remote on this disk has it", *bench.units(edit_and_end), 40, "units")


CASES = [hooks_of_a_turn, hook_of_a_tool, turn_to_remote]
