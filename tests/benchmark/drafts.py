"""The turn-end hook, a first read of a large transcript, and the MCP server's first answer."""

import json
import subprocess
import sys
import time

from benchmark.timing import PEAK
from support.agent_sessions import WITH_TRANSCRIPTS, Claude

COLUMNS = ("drafts and hosts", "measured", "at most")
TRANSCRIPT_BYTES, GROWTH_BYTES = 50_000_000, 100_000
OUTPUT = "collected 212 items\n" + "tests/test_export.py::test_header PASSED\n" * 90


def row(work, measured, target, unit):
    return work, f"{measured:.1f} {unit}{' (missed)' * (measured > target)}", f"{target:g}"


def add_turn(agent, number, size):
    """A prompt, an edit, a failing command, and passing ones until the transcript has grown by `size`."""
    end = (agent.path.stat().st_size if agent.path.exists() else 0) + size
    agent.prompt(f"Step {number}: move the export to the new queue, and keep the old flag working.")
    agent.edit(f"src/step_{number}.py", OUTPUT).run("pytest tests/test_queue.py", 1, OUTPUT)
    while agent.path.stat().st_size < end:
        agent.run("pytest tests/test_export.py", 0, OUTPUT)
    agent.say(f"Step {number} is in. The queue's test still fails, since the retry is not wired up.")


def long_session(bench, host):
    clone = bench.clone()
    clone.git("config", "hyphae.drafts", "true")
    agent = host(clone)
    for number in range(TRANSCRIPT_BYTES // GROWTH_BYTES):
        add_turn(agent, number, GROWTH_BYTES)
    return agent


def turn_end(bench, agent):
    """A timer. It calls the program by its path, as the hook that `setup` writes does."""

    def timer():
        add_turn(agent, time.time_ns(), GROWTH_BYTES)
        stdin, started = agent.end_input("Done.").encode(), time.perf_counter()
        done = subprocess.run([bench.bin / "git-hyphae", "turn-end"], env=agent.clone.env, input=stdin, stderr=-1)
        seconds = time.perf_counter() - started
        assert (done.returncode, done.stderr) == (0, b""), done.stderr
        return seconds

    return timer


def turn_ends(bench):
    for host in WITH_TRANSCRIPTS:
        agent = long_session(bench, host)
        first = agent.clone.run(
            sys.executable, "-c", PEAK, bench.bin / "git-hyphae", "turn-end", stdin=agent.end_input("Done.")
        )
        assert "Step 0:" in agent.clone.hyphae("germinate", "main").stdout
        megabytes = int(first.stderr.split()[-1]) / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        yield row(f"{host.host}: a first read of 50 MB", megabytes, 100, "MB")
        yield row(f"{host.host}: `turn-end` after 100 KB more", *bench.units(turn_end(bench, agent)), 6, "units")
        agent.path.unlink()
    yield row("`turn-end` without consent", *bench.units(turn_end(bench, Claude(bench.clone()))), 4, "units")


def server_start(bench):
    clone = bench.clone()
    clone.save("export", task="Export as CSV")
    greeting = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
    requests = [{"id": 1, "method": "initialize", "params": greeting}, {"id": 2, "method": "tools/list"}]

    def seconds_to_tools():
        started, program = time.perf_counter(), [bench.bin / "git-hyphae", "mcp"]
        with subprocess.Popen(program, cwd=clone.path, env=clone.env, stdin=-1, stdout=-1, text=True) as server:
            for request in requests:
                print(json.dumps({"jsonrpc": "2.0", **request}), file=server.stdin, flush=True)
                reply = json.loads(server.stdout.readline())
            assert reply["result"]["tools"]
            return time.perf_counter() - started

    times = sorted(seconds_to_tools() for _ in range(bench.runs))
    yield row("the MCP server, from its start to its list of tools", times[len(times) // 2] * 1000, 500, "ms")


CASES = [turn_ends, server_start]
