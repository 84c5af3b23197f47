"""How to run each real host headless: a copy from npm, a scratch HOME, a made-up key, and no network but the mock."""

import functools
import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from real_hosts import mock_model
from support.agent_fixtures import without_hosts
from support.required import missing

# Read now: during a test, hyphae's variables are cleared. A host is never taken from PATH.
HOSTS_FOLDER = os.environ.get("HYPHAE_TEST_HOSTS", "")
IN_NAMESPACE = ["unshare", "--user", "--map-root-user", "--net", sys.executable, mock_model.__file__]
MODEL_URL = f"http://127.0.0.1:{mock_model.PORT}"
# A host reads these whatever HOME is.
SYSTEM_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/goose", "/etc/opencode")


@functools.cache
def has_namespace():
    return bool(shutil.which("unshare")) and subprocess.run(IN_NAMESPACE, capture_output=True).returncode == 0


class Driver:
    """One host on one machine. Its steps for the model are made by `write`, `shell` and `hyphae`."""

    name = package = ""

    def __init__(self, clone):
        self.clone, self.machine = clone, clone.machine
        self.installed = Path(HOSTS_FOLDER, "node_modules", self.package).absolute()
        if not (HOSTS_FOLDER and self.installed.is_dir() and shutil.which("node")):
            missing(f"{self.package} (in the folder that HYPHAE_TEST_HOSTS names)")
        if not has_namespace():
            pytest.skip(f"{self.package} is run only in a network namespace, and `unshare` cannot make one here")
        if found := [path for path in SYSTEM_SETTINGS if os.path.exists(path)]:
            pytest.skip(f"{self.package} is not run on a machine with agent settings in {found[0]}")
        path = f"{without_hosts(self.machine)}:/usr/bin:/bin"  # our copy comes first
        self.machine.write(
            f"programs/{self.name}", f'#!/bin/sh\nexec {shlex.join(map(str, self.program))} "$@"\n', executable=True
        )
        self.env = {"HOME": str(self.machine.path), "PATH": path, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.output = ""

    def set_up(self, *flags, allowing=()):
        """`git hyphae setup`, then what the user approves: the hooks, and the tools of hyphae's in `allowing`."""
        self.machine.hyphae("setup", self.name, *flags)
        self.approve(allowing)
        return self

    def turn(self, prompt, *steps, code=0):
        """Returns the model's requests, each as one text."""
        return self.run(self.headless([self.name], prompt), steps, code)

    def prepare_to_continue(self):
        """`continue` runs in the namespace too, since it may run the host."""
        self.run(["git", "hyphae", "continue", self.name, "--json"])
        self.command = json.loads(self.output.splitlines()[0])["command"]

    def go_on(self, prompt, *steps):
        """A turn in the session that `continue` prepared."""
        return self.run(self.headless(self.command, prompt), steps)

    def run(self, command, steps=(), code=0):
        record = self.machine.path / "requests.json"
        plan = {"command": command, "env": self.env, "folder": self.clone.path, "steps": steps, "record": record}
        plan_file = self.machine.write("plan.json", json.dumps(plan, default=str))
        done = self.machine.run(*IN_NAMESPACE, plan_file, code=code)
        self.output = done.stdout + done.stderr
        return [json.dumps(request, ensure_ascii=False) for request in json.loads(record.read_text())]

    def merge_settings(self, file, **settings):
        self.machine.write(file, json.dumps(json.loads(self.machine.read(file)) | settings))


class Claude(Driver):
    name, package = "claude", "@anthropic-ai/claude-code"

    def approve(self, tools):
        allowed = ["Bash", "Write", *(f"mcp__hyphae__{tool}" for tool in tools)]
        self.merge_settings(".claude/settings.json", permissions={"allow": allowed, "defaultMode": "default"})
        off = ("DISABLE_TELEMETRY", "DISABLE_AUTOUPDATER", "DISABLE_ERROR_REPORTING")
        self.env |= dict.fromkeys((*off, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"), "1")
        self.env |= {"ANTHROPIC_BASE_URL": MODEL_URL, "ANTHROPIC_API_KEY": "made-up-key"}

    @property
    def program(self):
        return [next(self.installed.parent.glob("claude-code-linux-*/claude"))]

    def headless(self, command, prompt):
        return [*command, "-p", prompt]

    def write(self, name, content):
        return {"tool": "Write", "input": {"file_path": str(self.clone.path / name), "content": content}}

    def shell(self, command):
        return {"tool": "Bash", "input": {"command": command}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"mcp__hyphae__{tool}", "input": arguments}


class Codex(Driver):
    name, package = "codex", "@openai/codex"
    PROVIDER = f"""model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
[model_providers.mock]
name = "mock"
base_url = "{MODEL_URL}/v1"
env_key = "MOCK_API_KEY"
wire_api = "responses"
"""
    # What /hooks does: ask Codex for each hook's hash.
    LIST_HOOKS = """import json, subprocess, sys
server = subprocess.Popen(sys.argv[1:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
greeting = {"clientInfo": {"name": "test", "version": "1"}}
for number, method, given in [(1, "initialize", greeting), (2, "hooks/list", {})]:
    print(json.dumps({"id": number, "method": method, "params": given}), file=server.stdin, flush=True)
    reply = next(reply for reply in map(json.loads, server.stdout) if reply.get("id") == number)
print(json.dumps(reply["result"]["data"][0]["hooks"]))
server.stdin.close()
server.wait()
"""

    def approve(self, tools):
        self.env["MOCK_API_KEY"] = "made-up-key"
        self.machine.write(".profile", f"PATH={self.env['PATH']}\n")  # commands run in a login shell
        config = self.PROVIDER + self.machine.read(".codex/config.toml")
        config += "".join(f'[mcp_servers.hyphae.tools.{tool}]\napproval_mode = "approve"\n' for tool in tools)
        self.machine.write(".codex/config.toml", config)
        self.run([sys.executable, "-c", self.LIST_HOOKS, *self.program, "app-server"])
        for hook in json.loads(self.output.splitlines()[0]):
            config += f'[hooks.state."{hook["key"]}"]\ntrusted_hash = "{hook["currentHash"]}"\n'
        self.machine.write(".codex/config.toml", config)

    @property
    def program(self):
        return ["node", self.installed / "bin/codex.js"]

    def headless(self, command, prompt):
        return [command[0], "exec", "-s", "workspace-write", *command[1:], prompt]

    def write(self, name, content):
        added = "".join(f"+{line}\n" for line in content.splitlines())
        return {"tool": "apply_patch", "input": f"*** Begin Patch\n*** Add File: {name}\n{added}*** End Patch"}

    def shell(self, command):
        return {"tool": "exec_command", "input": {"cmd": command}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"mcp__hyphae__{tool}", "input": arguments}


class Gemini(Driver):
    name, package = "gemini", "@google/gemini-cli"

    def approve(self, tools):
        self.merge_settings(
            ".gemini/settings.json",
            security={"auth": {"selectedType": "gemini-api-key"}},
            model={"name": "gemini-2.5-pro"},
            general={"enableAutoUpdate": False},
            privacy={"usageStatisticsEnabled": False},
            telemetry={"enabled": False},
        )
        allowed = ['toolName = "run_shell_command"', 'toolName = "write_file"']
        allowed += [f'mcpName = "hyphae", toolName = "{tool}"' for tool in tools]
        rules = ", ".join(f'{{{tool}, decision = "allow", priority = 200}}' for tool in allowed)
        self.machine.write(".gemini/policies/hyphae.toml", f"rule = [{rules}]\n")
        self.env |= {"GOOGLE_GEMINI_BASE_URL": MODEL_URL, "GEMINI_API_KEY": "made-up-key"}
        self.env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"

    @property
    def program(self):
        return ["node", self.installed.parents[1] / ".bin/gemini"]

    def headless(self, command, prompt):
        return [*command, "-p", prompt]

    def write(self, name, content):
        return {"tool": "write_file", "input": {"file_path": str(self.clone.path / name), "content": content}}

    def shell(self, command):
        return {"tool": "run_shell_command", "input": {"command": command}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"mcp_hyphae_{tool}", "input": arguments}


class OpenCode(Driver):
    name, package = "opencode", "opencode-linux-x64"

    def approve(self, tools):
        options = {"baseURL": f"{MODEL_URL}/v1", "apiKey": "made-up-key"}
        mock = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"mock": {}}}
        self.merge_settings(
            ".config/opencode/opencode.json", model="mock/mock", provider={"mock": mock}, share="disabled"
        )
        off = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        self.env |= {f"OPENCODE_DISABLE_{name}": "1" for name in off}
        # Before it loads any plugin, it waits for npm to install its own library.
        self.env |= {"npm_config_offline": "true", "npm_config_fetch_retries": "0"}

    @property
    def program(self):
        return [self.installed / "bin/opencode"]

    def headless(self, command, prompt):
        return [command[0], "run", *command[1:], prompt]

    def write(self, name, content):
        return {"tool": "write", "input": {"filePath": str(self.clone.path / name), "content": content}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "A command"}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"hyphae_{tool}", "input": arguments}


class Goose(Driver):
    name, package = "goose", "@aaif/goose-binary-linux-x64"

    def approve(self, tools):
        self.env |= {"GOOSE_PROVIDER": "openai", "GOOSE_MODEL": "mock", "GOOSE_MODE": "auto"}
        self.env |= {"OPENAI_HOST": MODEL_URL, "OPENAI_API_KEY": "made-up-key", "GOOSE_DISABLE_KEYRING": "1"}
        self.env |= {"GOOSE_TELEMETRY_OFF": "1", "GOOSE_TELEMETRY_ENABLED": "false"}

    @property
    def program(self):
        return [self.installed / "bin/goose"]

    def headless(self, command, prompt):
        """A command from `continue` has a prompt already, which names the brief."""
        return [word for word in command if word != "--interactive"] if command[1:] else [*command, "run", "-t", prompt]

    def write(self, name, content):
        return {"tool": "write", "input": {"path": name, "content": content}}

    def shell(self, command):
        return {"tool": "shell", "input": {"command": command}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"hyphae__{tool}", "input": arguments}


class Copilot(Driver):
    name, package = "copilot", "@github/copilot-linux-x64"

    def approve(self, tools):
        self.env |= {"COPILOT_PROVIDER_BASE_URL": f"{MODEL_URL}/v1", "COPILOT_PROVIDER_API_KEY": "made-up-key"}
        self.env |= {"COPILOT_MODEL": "mock", "COPILOT_OFFLINE": "true", "COPILOT_AUTO_UPDATE": "false"}

    @property
    def program(self):
        return [self.installed / "copilot"]

    def headless(self, command, prompt):
        """A command from `continue` has a prompt already, which names the brief."""
        return [command[0], "--allow-all-tools", "-p", command[-1] if command[1:] else prompt]

    def write(self, name, content):
        return {"tool": "create", "input": {"path": str(self.clone.path / name), "file_text": content}}

    def shell(self, command):
        return {"tool": "bash", "input": {"command": command, "description": "A command"}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"hyphae-{tool}", "input": arguments}
