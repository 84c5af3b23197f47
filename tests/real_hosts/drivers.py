"""How to run each real host headless: a copy from npm, a scratch HOME, a made-up key, and no network but the mock."""

import functools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from real_hosts import mock_model
from support.required import missing
from world import BIN

# Read now: during a test, hyphae's variables are cleared. A host is never taken from PATH.
HOSTS_FOLDER = os.environ.get("HYPHAE_TEST_HOSTS", "")
IN_NAMESPACE = ["unshare", "--user", "--map-root-user", "--net", sys.executable, mock_model.__file__]
MODEL_URL = f"http://127.0.0.1:{mock_model.PORT}"
# A host reads these whatever HOME is.
SYSTEM_SETTINGS = ("/etc/claude-code", "/etc/codex", "/etc/gemini-cli")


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
        programs = self.machine.path / "programs"
        programs.mkdir(exist_ok=True)
        for program in ("node", "git"):
            if not (programs / program).exists():
                (programs / program).symlink_to(shutil.which(program))
        path = f"{programs}:{BIN}:/usr/bin:/bin"
        self.env = {"HOME": str(self.machine.path), "PATH": path, "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}
        self.output = ""

    def set_up(self, *flags, allowing=()):
        """`git hyphae setup`, then what the user approves: the hooks, and the tools of hyphae's in `allowing`."""
        self.machine.hyphae("setup", self.name, *flags)
        self.approve(allowing)
        return self

    def turn(self, prompt, *steps, resume=False):
        """Returns the model's requests, each as one text."""
        return self.run(self.command(prompt, resume), steps)

    def run(self, command, steps=()):
        record = self.machine.path / "requests.json"
        plan = {"command": command, "env": self.env, "folder": self.clone.path, "steps": steps, "record": record}
        plan_file = self.machine.write("plan.json", json.dumps(plan, default=str))
        done = self.machine.run(*IN_NAMESPACE, plan_file)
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

    def command(self, prompt, resume):
        program = next(self.installed.parent.glob("claude-code-linux-*/claude"))
        return [program, "-p", *["--continue"] * resume, prompt]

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

    def command(self, prompt, resume):
        return [*self.program, "exec", "-s", "workspace-write", *["resume", "--last"] * resume, prompt]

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

    def command(self, prompt, resume):
        return ["node", self.installed.parents[1] / ".bin/gemini", *["--resume", "latest"] * resume, "-p", prompt]

    def write(self, name, content):
        return {"tool": "write_file", "input": {"file_path": str(self.clone.path / name), "content": content}}

    def shell(self, command):
        return {"tool": "run_shell_command", "input": {"command": command}}

    def hyphae(self, tool, **arguments):
        return {"tool": f"mcp_hyphae_{tool}", "input": arguments}
