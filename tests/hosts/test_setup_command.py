import json
import shlex
import sys

import pytest
from support.agent_fixtures import without_hosts
from world import BIN


@pytest.mark.parametrize("host", ["goose", "codex"])
def test_plan_set_up_repeat_and_remove(world, host):
    user = world.machine("work")

    def files():
        return {path for path in user.path.rglob("*") if path.is_file()}

    before = files()
    plan = user.hyphae("setup", host, "--dry-run", "--remind").stdout
    assert "Nothing was written" in plan and "session-stop" in plan and str(BIN / "git-hyphae") in plan
    assert files() == before
    done = user.json("setup", host, "--remind")
    assert done["status"] == "configured" and set(done["files"]) <= set(map(str, files() - before))
    assert user.hyphae("setup", host).stdout.startswith(f"Nothing to change for {host} at user scope.")
    assert user.json("setup", host, "--remove")["status"] == "removed"
    assert files() == before


def test_the_hook_that_it_registers_runs_without_hyphae_on_the_path(work):
    work.save("retry", task="Retry")
    shown = work.hyphae("setup", "codex").stdout
    assert "~/.codex/hooks.json" in shown and "/hooks" in shown.rpartition("hooks.json")[2]
    command = json.loads(work.machine.read(".codex/hooks.json"))["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    path = work.env["PATH"].replace(f"{BIN}:", "")
    assert "retry" in work.run(*shlex.split(command), env={"PATH": path}).stdout


def test_project_scope_and_doctor(work):
    work.write("src/file", "")
    work.hyphae("setup", "claude", "--project", cwd="src")
    entry = json.loads(work.read(".mcp.json"))["mcpServers"]["hyphae"]
    assert [entry["command"], *entry["args"]] == ["git", "hyphae", "mcp"]
    (work.path / ".mcp.json").unlink()
    assert "git hyphae setup claude --project" in work.hyphae("doctor", code=1).stdout


@pytest.mark.slow
def test_with_no_host_every_installed_one_is_set_up(work):
    user = work.machine
    user.env["PATH"] = without_hosts(user)
    assert "No agent host is installed" in user.hyphae("setup").stdout
    user.write("programs/gemini", "#!/bin/sh\n", executable=True)
    user.write(".claude/settings.json", "{broken")
    (user.path / ".config/opencode").mkdir(parents=True)
    done = user.json("setup", code=1)
    assert [result["host"] for result in done["results"]] == ["gemini", "opencode"]
    assert (done["status"], [failure["host"] for failure in done["failures"]]) == ("partial", ["claude"])

    user.write(".claude/settings.json", "{}")
    assert user.json("setup")["status"] == "configured"
    (user.path / ".copilot").mkdir()
    [note] = [note for note in work.json("doctor")["notes"] if "is installed" in note]
    assert note.endswith("git hyphae setup copilot")
    assert [result["host"] for result in user.json("setup", "--remove")["results"]] == ["claude", "gemini", "opencode"]


def test_refusals_say_why(world):
    user = world.machine("work")
    assert "not in a git repository" in user.hyphae("setup", "claude", "--project", code=1).stderr
    assert "goose" in user.hyphae("setup", "emacs", code=2).stderr
    assert "--remind" in user.hyphae("setup", "claude", "--remove", "--remind", code=2).stderr
    user.write(".claude.json", "{broken")
    assert ".claude.json" in user.json("setup", "claude", code=1)["message"]
    assert user.read(".claude.json") == "{broken" and not (user.path / ".claude").exists()


def test_only_the_server_needs_the_sdk(work):
    script = "import sys; sys.modules['mcp'] = None; from hyphae.entry import main; main()"
    refused = work.run(sys.executable, "-c", script, "mcp", code=1)
    assert refused.stdout == "" and refused.stderr.count("\n") == 1
    assert "[mcp]" in refused.stderr and "git+" in refused.stderr
    # Help loads every command's module.
    assert "setup" in work.run(sys.executable, "-c", script, "help", "--all").stdout
