"""The turn-end hook, a large transcript, and the MCP server's first answer."""

import json
import subprocess
import sys
import time
from pathlib import Path

from benchmark.timing import PEAK
from support.agent_sessions import WITH_TRANSCRIPTS

COLUMNS = ("conversations and hosts", "measured", "at most")
TURNS, GROWTH_BYTES = 2000, 100_000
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
    for number in range(TURNS):
        add_turn(agent, number, GROWTH_BYTES)
    return agent


def peak(agent, *words, stdin=""):
    """A command's seconds and megabytes."""
    started = time.perf_counter()
    done = agent.clone.run(sys.executable, "-c", PEAK, "git-hyphae", *words, stdin=stdin)
    return time.perf_counter() - started, int(done.stderr.split()[-1]) / (
        1 << 20 if sys.platform == "darwin" else 1 << 10
    )


def uploaded(agent):
    """The kilobytes that one more turn adds to the remote."""
    remote = Path(agent.clone.out("remote", "get-url", "origin").removeprefix("file://"))

    def size():
        return sum(path.stat().st_size for path in (remote / "objects").rglob("*") if path.is_file())

    agent.clone.hyphae("leave")
    before = size()
    agent.prompt("And the header").end("It is quoted now.")
    agent.clone.hyphae("leave")
    return (size() - before) / 1000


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
        seconds, _ = peak(agent, "turn-end", stdin=agent.end_input("Done."))
        yield row(f"{host.host}: the first hook of 2,000 turns and 200 MB", seconds, 10, "s")
        yield row(f"{host.host}: reading the rest of them", peak(agent, "leave")[1], 100, "MB")
        assert agent.clone.json("conversation", "--turns", "1")["total"] == TURNS
        yield row(f"{host.host}: `turn-end` after 100 KB more", *bench.units(turn_end(bench, agent)), 6, "units")
        yield row(f"{host.host}: the upload of one more turn", uploaded(agent), 20, "KB")
        agent.path.unlink()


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
