import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from world import HEADLINE

CAPSULE = {
    "task": "Make delivery survive a restart",
    "decisions": "Keep the queue in SQLite: it is there already.\nNames such as 日本語 stay UTF-8.",
    "open_questions": "Drop or park after the last try?",
    "next_steps": "Test a crash",
    "relevant_files": "queue.py",
    "context": "Redis was tried, and lost messages",
    "handoff_effort": "webhooks",
}


def has_shape(value, form):
    if isinstance(form, dict):
        return all(key in value and has_shape(value[key], inner) for key, inner in form.items())
    if isinstance(form, list):
        return isinstance(value, list) and all(has_shape(item, form[0]) for item in value)
    return isinstance(value, int | float if type(form) is int else type(form))


@pytest.mark.slow
@pytest.mark.parametrize(
    "client", ["auto", *(pytest.param(name, marks=pytest.mark.slow) for name in ("legacy", "npm"))]
)
def test_a_whole_hand_over_through_tools_alone(work, personal, connect, goose, client):
    def step(server, tool, status, **arguments):
        reply = server(f"hyphae_{tool}", **arguments)
        assert reply["status"] == status and has_shape(reply, goose["replies"].get(status, {})), reply
        return reply

    work.commit("queue.py", "first\n")
    work.write("queue.py", "first\nhalf done\n")

    at_work = connect(work, client)
    offered = {tool["name"]: tool["inputSchema"]["properties"] for tool in at_work.tools}
    assert all(set(arguments) <= set(offered[name]) for name, arguments in goose["arguments"].items())
    assert "hyphae_sync" in json.dumps(at_work("hyphae_help"))
    step(at_work, "sporulate", "sporulated", thread_name="retry", **CAPSULE)
    assert (
        step(at_work, "fruit", "fruited", priorities="retry first", working_memory="Tests to run")["dirty_repos"] == 1
    )
    step(at_work, "sync", "synced")

    at_home = connect(personal, client)
    menu = step(at_home, "germinate", "fruit_available")
    assert (menu["origin"], menu["cross_machine"], menu["priorities"]) == ("work", True, "retry first")
    pulled = step(at_home, "germinate_repos", "repos_synced", repo_paths=[menu["repos"][0]["path"], "~/absent"])
    assert [result["status"] for result in pulled["results"]] == ["pulled", "missing"]
    assert step(at_home, "primordia", "active")["threads"][0]["pending"]
    resumed = step(at_home, "germinate", "germinated", thread_name="retry")
    assert CAPSULE.items() <= resumed["thread"].items() and "brief" not in resumed
    assert resumed["cross_machine"] and resumed["drift"]["uncommitted_there"] == ["queue.py"]
    personal.write(".hyphae/patches/by-hand.patch", work.read(".hyphae/patches/main--project.patch"))
    step(at_home, "apply_patch", "applied", patch_name="by-hand")
    assert personal.read("queue.py") == "first\nhalf done\n"
    metrics = step(at_home, "metrics", "ok")
    assert metrics["transitions"]["work_to_personal"] == 1 and metrics["germination_rate"] == 0.5
    step(at_home, "germinate", "not_found", thread_name="absent")
    assert "needs a task" in step(at_home, "sporulate", "error", thread_name="new")["message"]
    step(at_home, "senescence", "completed", thread_name="retry", summary="It survives.")
    step(at_home, "sync", "synced")

    step(at_work, "sync", "synced")
    step(at_work, "primordia", "empty")
    assert work.capsule("retry", "history")["completion_summary"] == "It survives."


@pytest.mark.slow
def test_started_as_the_goose_extension_was(world, origin, work, connect):
    work.save("retry", task="Retry")
    work.hyphae("push")
    machine = world.machine("laptop")
    notes = machine.clone(origin, "notes", init=None)
    project = machine.new_repo("shop")
    env = {"HYPHAE_REPO_ROOT": "~/notes", "AGENT_MACHINE": "personal", "GIT_AUTHOR_NAME": "", "HYPHAE_REPOS": "~/shop"}
    server = connect(machine, command=["mcp_hyphae"], env=env)
    assert HEADLINE.format(1) in server.instructions and "retry (work" in server.instructions

    meta = {"agent-working-dir": str(project.path), "agent-session-id": "20261201_1"}
    server("hyphae_sporulate", meta, thread_name="shop", task="Open the shop")
    saved = notes.capsule("shop")
    assert (saved["machine"], saved["session_id"], saved["project_name"]) == ("personal", "20261201_1", "shop")
    assert server("hyphae_fruit")["repos_captured"] == 2

    # The tag is in the server's own environment, and so in that of the hooks that it runs.
    notes.hook("post-merge", 'echo "$HYPHAE_GERMINATED $HYPHAE_GERMINATED_CROSS_MACHINE" > ~/seen')
    work.commit()
    work.git("push")
    server("hyphae_germinate", thread_name="retry")
    assert server("hyphae_germinate_repos", repo_paths="~/notes")["results"][0]["status"] == "pulled"
    assert machine.read("seen") == "true true\n"
    assert server("hyphae_sync")["results"][0]["status"] == "synced"  # an empty author would fail its commit


@pytest.mark.slow
def test_concurrent_calls_lose_nothing(work, connect):
    server = connect(work)
    server("hyphae_sporulate", thread_name="shared", task="Share")

    def calls(number):
        return [
            server("hyphae_sporulate", thread_name="shared", decisions=f"line {number}", append=True),
            server("hyphae_sporulate", thread_name=f"own {number}", task="Own"),
            server(("hyphae_primordia", "hyphae_fruit", "hyphae_sync", "hyphae_germinate")[number % 4]),
        ]

    with ThreadPoolExecutor(12) as pool:
        replies = [reply for answers in pool.map(calls, range(12)) for reply in answers]
    assert [reply for reply in replies if reply["status"] in ("error", "partial", "not_found")] == []
    assert sorted(work.capsule("shared")["decisions"].split("\n")) == sorted(f"line {n}" for n in range(12))
    assert len(work.threads()) == 13
    assert server("hyphae_metrics")["sessions"]["work"]["total"] == 1


def test_it_ends_quietly_when_stdin_closes(world):
    done = world.host.hyphae("mcp")
    assert (done.stdout, done.stderr) == ("", "")


def test_ctrl_c_ends_it_while_stdin_is_open(world):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["git-hyphae", "mcp"], cwd=world.host.path, env=world.host.env, **pipes) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert json.loads(server.stdout.readline())["id"] == 1
        server.send_signal(signal.SIGINT)
        assert server.wait(60) == -signal.SIGINT and server.stderr.read() == b""


CLIENT = {"name": "test", "version": "1"}
MODERN = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientInfo": CLIENT,
    "io.modelcontextprotocol/clientCapabilities": {},
}
OPENINGS = {
    "initialize": ({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": CLIENT}, {}),
    "server/discover": ({"_meta": MODERN}, {"_meta": MODERN}),
}


@pytest.mark.slow
@pytest.mark.parametrize("method", OPENINGS)
def test_the_opening_needs_no_sdk_and_is_answered_as_the_sdk_would(world, method):
    greeting, common = OPENINGS[method]
    requests = [(method, greeting), ("tools/list", common), ("tools/call", {"name": "absent", **common})]

    def replies(prepare, count):
        program = [sys.executable, "-c", f"import sys; {prepare}; from hyphae.entry import main; main()", "mcp"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(program, cwd=world.host.path, env=world.host.env, **pipes) as server:
            for number, (name, given) in enumerate(requests[:count]):
                request = {"jsonrpc": "2.0", "id": number, "method": name, "params": given}
                print(json.dumps(request), file=server.stdin, flush=True)
                yield json.loads(server.stdout.readline())

    early = list(replies("sys.modules['mcp.server'] = None", 2))
    by_the_sdk = list(replies("import hyphae.mcp.server as wire; wire._greeting = lambda *_: {}", 3))
    assert early == by_the_sdk[:2] and early[1]["result"]["tools"]
    assert by_the_sdk[2]["error"]["code"] == -32602 and "hyphae_sporulate" in by_the_sdk[2]["error"]["message"]


@pytest.mark.slow
@pytest.mark.parametrize("version", ["2025-03-26", "2025-06-18"])
def test_every_line_gets_a_reply_and_a_batch_gets_one_where_the_version_has_batches(world, version):
    def request(number, method="ping", **params):
        return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["git-hyphae", "mcp"], cwd=world.host.path, env=world.host.env, **pipes) as server:

        def ask(*lines):
            for line in lines:
                print(line if isinstance(line, str) else json.dumps(line), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        def refusal(line):
            reply = ask(line)
            return reply["id"], reply["error"]["code"]

        assert refusal("{cut") == (None, -32700)
        assert ask(request(1, "initialize", protocolVersion=version, capabilities={}, clientInfo=CLIENT))["result"]
        ready = {"jsonrpc": "2.0", "method": "notifications/initialized"}
        replies = ask([ready, request(2, "tools/list"), request(3, "tools/call", name="hyphae_help"), 7])
        if version == "2025-03-26":
            assert {reply["id"]: "result" in reply for reply in replies} == {2: True, 3: True, None: False}
            assert ask([ready], "", request(4))["id"] == 4
        else:
            assert replies["error"]["code"] == -32600
        assert ask(request(5, note="\ud800"))["result"] == {}
        assert [refusal(line) for line in ("words", "[]", "7", {"id": 6}, request(True))] == [
            *((None, -32700), (None, -32600), (None, -32600), (6, -32600), (None, -32600))
        ]
