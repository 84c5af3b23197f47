import contextlib
import json
import os
import subprocess
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal

from hyphae.mcp.service import Service, read_caller
from hyphae.mcp.tools import encode

FIXTURES = Path(__file__).parents[1] / "mcp_server/fixtures"
# Read now: during a test, hyphae's variables are cleared.
NODE_MODULES = os.path.abspath(os.environ.get("HYPHAE_TEST_NODE_MODULES", "node_modules"))
NOTHING_SKIPPED = bool(os.environ.get("HYPHAE_TEST_EVERYTHING"))


class Connection:
    """A running server. `send` takes a tool's name, arguments and _meta, and gives the result as on the wire."""

    def __init__(self, instructions, tools, send):
        self.instructions, self.tools, self.send = instructions, tools, send

    def __call__(self, tool, /, meta=None, **arguments):
        result = self.send(tool, arguments, meta)
        (content,) = result["content"]
        reply = json.loads(content["text"])
        assert not result.get("structuredContent") and result.get("isError", False) == (reply["status"] == "error")
        return reply


class InProcess:
    """The server less its transport, which takes a second to start."""

    def __init__(self, place, env, folder):
        self.place, self.env = place, env
        with self._inside():
            self.service = Service(folder)

    def __call__(self, tool, /, meta=None, **arguments):
        with self._inside():
            self.text = encode(self.service.call(tool, arguments, read_caller("", meta or {})))
        assert "bug in hyphae" not in self.text, self.text
        return json.loads(self.text.encode())

    def instructions(self):
        with self._inside():
            return self.service.instructions()

    @contextlib.contextmanager
    def _inside(self):
        with pytest.MonkeyPatch.context() as patch:
            patch.chdir(self.place.path)
            for name, value in {**self.place.env, **self.env}.items():
                patch.setenv(name, str(value))
            for name in ("HYPHAE_GERMINATED", "HYPHAE_GERMINATED_CROSS_MACHINE"):
                patch.setenv(name, "")  # so that what the server sets is undone
            yield


@contextlib.contextmanager
def python_client(place, mode, command, env):
    from mcp import Client, StdioServerParameters

    server = StdioServerParameters(command=command[0], args=command[1:], env=place.env | env, cwd=place.path)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(Client(server, mode=mode)) as client:
        assert (client.protocol_version == "2025-11-25") == (mode == "legacy")

        def send(tool, arguments, meta):
            return on_the_wire(portal.call(lambda: client.call_tool(tool, arguments, meta=meta)))

        yield Connection(client.instructions, on_the_wire(portal.call(client.list_tools))["tools"], send)


@contextlib.contextmanager
def npm_client(place, node, modules):
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8", "cwd": place.path}
    with subprocess.Popen(
        [node, FIXTURES / "client.cjs"], env=place.env | {"NODE_PATH": modules}, **options
    ) as process:

        def send(tool, arguments, meta):
            print(json.dumps({"name": tool, "arguments": arguments}), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield Connection(**json.loads(process.stdout.readline()), send=send)


def on_the_wire(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


def node_modules():
    if not os.path.isdir(os.path.join(NODE_MODULES, "@modelcontextprotocol/sdk")):
        missing = pytest.fail if NOTHING_SKIPPED else pytest.skip
        missing("@modelcontextprotocol/sdk is not installed: set HYPHAE_TEST_NODE_MODULES to its node_modules")
    return NODE_MODULES


@pytest.fixture
def connect(need):
    """Starts a server with one of the clients: `auto` and `legacy` are the Python SDK's modes."""

    def start(place, client="auto", command=("git", "hyphae", "mcp"), env=None):
        if client == "npm":
            return stack.enter_context(npm_client(place, need("node"), node_modules()))
        return stack.enter_context(python_client(place, client, list(command), env or {}))

    with contextlib.ExitStack() as stack:
        yield start


@pytest.fixture
def serve():
    return lambda place, folder="", **env: InProcess(place, env, str(folder))


@pytest.fixture
def goose():
    """The arguments that the hyphae extension for goose takes, and by status the keys that it replies with."""
    return json.loads((FIXTURES / "goose.json").read_text())
