"""Each figure beside its target."""

import itertools
import json
import os
import subprocess
import time

from benchmark import stores
from benchmark.timing import Command
from support.agent_sessions import Claude

COLUMNS = ("work", "units", "at most", "peak MB")
MOST_MEGABYTES = 60


def row(work, units, target, command=None):
    megabytes = command and command.megabytes()
    memory = f"{megabytes:.0f}{' (missed)' * (megabytes >= MOST_MEGABYTES)}" if command else ""
    return work, f"{units:.{2 if target < 1 else 1}f}{' (missed)' * (units > target)}", f"{target:g}", memory


def pair(bench):
    """A clone with hyphae and ten threads, a clone without, and their remote."""
    ours = stores.filled(bench, stores.threads(10))
    remote = ours.out("remote", "get-url", "origin")
    return ours, bench.clone(remote, init=None), remote


def pulls(bench):
    ours, plain, remote = pair(bench)
    sender = bench.clone(remote, "personal")

    def send_thread():
        sender.save("thread-1", "--append", decisions=os.urandom(4).hex())
        sender.git("push")

    pull = Command(ours, "git", "pull", before=send_thread, expect="ready to germinate")
    with_hooks, without = bench.units(pull, Command(plain, "git", "pull"))
    yield row("added to a pull that announces", with_hooks - without, 8, pull)


def with_a_parcel(bench):
    """Two machines that send code and conversations. The other has left both, and a thread, on a branch."""
    ours, plain, remote = pair(bench)
    sender = bench.clone(remote, "personal", init=["--code"])
    ours.hyphae("init", "--code")
    for clone in (ours, sender):
        clone.git("config", "hyphae.drafts", "true")
    sender.git("switch", "-q", "-c", "feature")
    sender.commit()
    agent = Claude(sender, "feature")

    def leave():
        sender.save("export", task="Export as CSV", next_steps=os.urandom(4).hex())
        sender.write("draft.txt", os.urandom(4).hex())
        agent.prompt("Go on with the export").end()
        sender.hyphae("leave")

    pull = Command(ours, "git", "pull", before=leave, expect="in a parcel")
    with_hooks, without = bench.units(pull, Command(plain, "git", "pull"))
    yield row("added to a pull that announces code and a conversation", with_hooks - without, 8, pull)
    stdin = Claude(ours).hook_input(Claude.START, source="startup")
    start = Command(ours, "git-hyphae", "session-start", stdin=stdin, expect="in a parcel")
    yield row("`session-start` with that waiting", *bench.units(start), 7, start)
    status = Command(ours, "git", "hyphae", "status", "--no-fetch", expect="arrive feature")
    yield row("`status --no-fetch` with that waiting", *bench.units(status), 9, status)


def pushes(bench):
    ours, plain = (stores.filled(bench, stores.threads(10)) for _ in range(2))
    plain.hyphae("uninstall")
    push, plain_push = (Command(clone, "git", "push", before=clone.commit) for clone in (ours, plain))
    with_hooks, without = bench.units(push, plain_push)
    yield row("added to a push with nothing to carry", with_hooks - without, 6, push)

    def save():
        ours.commit()
        ours.save("thread-1", "--append", decisions=os.urandom(4).hex())

    def move_two_refs():
        plain.git("update-ref", "refs/other/parcel", plain.commit())
        plain.commit(".hyphae/active/thread-1.yaml")

    carrying = Command(ours, "git", "push", before=save, expect="HEAD moved")
    second = Command(plain, "git", "push", "origin", "main", "refs/other/parcel", before=move_two_refs)
    with_hooks, without, second_push = bench.units(carrying, plain_push, second)
    yield row(
        "added to a push that carries a thread, beyond the second push",
        with_hooks - without - second_push,
        12,
        carrying,
    )


def commands(bench):
    few, many = (stores.filled(bench, stores.threads(count)) for count in (10, 1000))
    for work, clone, words, target, expect in (
        ("`sporulate`, changing a thread", few, "sporulate own --context Changed", 9, "Saved"),
        ("`session-start`, 10 threads", few, "session-start", 7, "10 thread(s)"),
        ("`session-start`, 1,000 threads", many, "session-start", 7, "thread(s)"),
        ("`primordia`, 10 threads", few, "primordia", 9, "thread-9"),
        ("`primordia`, 1,000 threads", many, "primordia", 9, "thread-999"),
    ):
        command = Command(clone, "git", "hyphae", *words.split(), expect=expect)
        clone.save("own", task="Saved here")
        yield row(work, *bench.units(command), target, command)


def knowledge(bench):
    clone = stores.with_nodes(bench, 10_000)
    for work, word in (("a word of 10 nodes", "case500"), ("a word of most nodes", "retries")):
        search = Command(clone, "git", "hyphae", "know", "search", word, expect="case")
        yield row(f"`know search`, 10,000 nodes, {work}", *bench.units(search), 9, search)


def fruit(bench):
    clone = stores.filled(bench, stores.threads(10))
    for number in range(19):
        other = clone.machine.clone(bench.remote(), init=None)
        clone.hyphae("repos", "add", other.path)
        if number < 3:
            other.write("README.md", "Changed\n")
    command = Command(clone, "git", "hyphae", "fruit", expect="20 repo(s), 3 dirty")
    yield row("`fruit`, 20 repos, 3 of them dirty", *bench.units(command), 18, command)


def tools(bench):
    clone, numbers = stores.filled(bench, stores.threads(1000)), itertools.count()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([bench.bin / "mcp_hyphae"], cwd=clone.path, env=clone.env, **pipes) as server:

        def ask(method, **params):
            started = time.perf_counter()
            print(
                json.dumps({"jsonrpc": "2.0", "id": next(numbers), "method": method, "params": params}),
                file=server.stdin,
            )
            answer = server.stdout.readline()
            seconds = time.perf_counter() - started
            assert not json.loads(answer)["result"].get("isError"), answer
            return seconds

        ask(
            "initialize",
            protocolVersion="2025-11-25",
            capabilities={},
            clientInfo={"name": "benchmark", "version": "1"},
        )
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        for name, arguments in {
            "hyphae_primordia": {},
            "hyphae_germinate": {"thread_name": "thread-5"},
            "hyphae_sporulate": {"thread_name": "thread-5", "task": "Changed"},
            "hyphae_fruit": {},
        }.items():
            (units,) = bench.units(
                lambda name=name, arguments=arguments: ask("tools/call", name=name, arguments=arguments)
            )
            yield row(f"`{name}` in a running server, 1,000 threads", units, 3)


CASES = [pulls, with_a_parcel, pushes, commands, knowledge, fruit, tools]
