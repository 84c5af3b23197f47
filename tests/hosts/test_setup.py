import errno
import json
import os
import subprocess
import tomllib

import pytest
import yaml
from support.agent_fixtures import faults_in_settings

from hyphae.errors import HyphaeError, UsageError
from hyphae.hosts.settings import settings_file
from hyphae.hosts.setup import HOSTS, setup
from hyphae.hosts.variables import drop_unexpanded

each_host = pytest.mark.parametrize("host", HOSTS)
WAYS_TO_SAVE = {
    "plain": str.encode,
    "crlf-and-bom": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "mixed-endings": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "no-final-newline": lambda text: text.rstrip().encode(),
}
FILES = {"goose": ".config/goose/config.yaml", "codex": ".codex/config.toml", "gemini": ".gemini/settings.json"}


def assert_round_trip(user_home, host, program):
    def files():
        return {path: data for path, data in user_home.snapshot().items() if data is not None}

    before = files()
    planned = setup(host, program=program, remind=True, dry_run=True)
    assert (planned["status"], files()) == ("planned", before)
    assert setup(host, program=program, remind=True) == planned | {"status": "configured"}
    assert faults_in_settings() == []
    after = files()
    assert (setup(host, program=program)["status"], files()) == ("unchanged", after)
    removed = setup(host, program=program, remove=True)
    assert (removed["status"], files()) == ("removed", before)
    assert "s3cret" not in planned["diff"] + removed["diff"]


@pytest.mark.parametrize(
    ("host", "save"), [(host, save) for host in HOSTS for save in WAYS_TO_SAVE if host in FILES or save == "plain"]
)
def test_remove_gives_back_the_original_bytes(user_home, program, host, save):
    user_home.furnish(host, WAYS_TO_SAVE[save])
    assert_round_trip(user_home, host, program)


@pytest.mark.parametrize(
    ("host", "text"),
    [
        *((host, text) for host in FILES for text in ("", "\n")),
        ("gemini", "{}"),
        ("gemini", "{\n}\n"),
        ("gemini", "{\n  // nothing yet\n}\n"),
        ("gemini", '{\n  "mcpServers": { },\n  "key": "s3cret",\n  "hooks": {"SessionStart": []}\n}'),
        ("gemini", '{"mcpServers":{},"key":"s3cret","hooks":{}}'),
        ("gemini", '{"mcpServers": {"a": {}}, "mcpServers": {"b": {}} /* s3cret */ }'),
        ("goose", "# nothing yet"),
        ("goose", "---\nextensions:   # none\nkey: s3cret\n"),
        ("goose", "extensions: {}\n"),
        ("goose", "extensions: {a: {token: s3cret}, }\n"),
        ("goose", "base: &on {enabled: true}\nextensions:\n    a: *on\n...\n"),
        ("goose", "extensions:\n  a:\n    args:\n    - x\n    note: |+\n      text\n\nkey: s3cret\n"),
        ("goose", "prompt: |\n  text"),
        ("codex", "# nothing yet\n"),
        ("codex", "[mcp_servers]\n\n\n"),
        ("codex", 'mcp_servers.a.command = "s3cret"\n\n[tui]\n'),
        ("codex", 'mcp_servers = {a = {command = "s3cret"}}\n'),
        ("codex", '[mcp_servers.a]\nx = 1\n[tui]\n[mcp_servers.b]\nx = """\n[c]\n"""\n'),
    ],
)
def test_round_trip_of_unusual_layouts(user_home, program, host, text):
    user_home.write(FILES[host], text)
    assert_round_trip(user_home, host, program)


def test_cursors_own_version_stays(user_home, program):
    user_home.write(".cursor/hooks.json", '{"version": 1}')
    assert_round_trip(user_home, "cursor", program)


@each_host
@pytest.mark.parametrize("scope", ["user", "project"])
def test_remove_leaves_no_file_or_folder_that_setup_made(user_home, program, host, scope):
    user_home.write("shop/README", "")
    before = user_home.snapshot()
    root = str(user_home.root / "shop") if scope == "project" else None
    result = setup(host, program=program, project_root=root, remind=True)
    assert (result["scope"], faults_in_settings(root)) == (scope, [])
    assert ("git-hyphae" in result["diff"]) == (scope == "user")
    assert setup(host, program=program, project_root=root, remove=True)["files"] == result["files"]
    assert user_home.snapshot() == before
    assert setup(host, program=program, project_root=root, remove=True)["status"] == "unchanged"


def test_each_hosts_server_entry(user_home, monkeypatch, program):
    monkeypatch.delenv("XDG_STATE_HOME")
    for host in HOSTS:
        setup(host, program=program)
    launch = {"command": program, "args": ["mcp"]}
    assert yaml.safe_load(user_home.read(FILES["goose"]))["extensions"] == {
        "hyphae": {"enabled": True, "type": "stdio", "name": "hyphae", "cmd": program, "args": ["mcp"], "timeout": 300}
    }
    for path, rest in {
        ".claude.json": {"type": "stdio"},
        FILES["gemini"]: {"env": {"SSH_AUTH_SOCK": "$SSH_AUTH_SOCK"}},
        ".cursor/mcp.json": {"type": "stdio", "env": {"SSH_AUTH_SOCK": "${env:SSH_AUTH_SOCK}"}},
    }.items():
        assert json.loads(user_home.read(path))["mcpServers"] == {"hyphae": launch | rest}
    codex = tomllib.loads(user_home.read(FILES["codex"]))["mcp_servers"]["hyphae"]
    assert {"SSH_AUTH_SOCK", "GIT_AUTHOR_NAME", "HYPHAE_REPO_ROOT"} <= set(codex.pop("env_vars"))
    assert codex == launch
    opencode = json.loads(user_home.read(".config/opencode/opencode.json"))
    assert opencode == {"mcp": {"hyphae": {"type": "local", "command": [program, "mcp"]}}}


@pytest.mark.parametrize(
    ("host", "path", "start", "steps", "ends", "timeouts"),
    [
        ("goose", ".agents/plugins/hyphae/hooks/hooks.json", "SessionStart", 4, "Stop SessionEnd", {10}),
        ("claude", ".claude/settings.json", "SessionStart", 1, "Stop StopFailure SessionEnd", {10}),
        ("codex", ".codex/hooks.json", "SessionStart", 1, "Stop Interrupt SessionEnd", {10, 3}),
        ("copilot", ".copilot/hooks/hyphae.json", "SessionStart", 1, "Stop SessionEnd", {10}),
        ("gemini", ".gemini/settings.json", "SessionStart", 1, "AfterAgent SessionEnd", {10_000}),
        ("cursor", ".cursor/hooks.json", "sessionStart", 5, "stop sessionEnd", {10}),
    ],
)
def test_each_hosts_hooks_run_in_a_shell(user_home, program, host, path, start, steps, ends, timeouts):
    setup(host, program=program)
    assert "session-stop" not in user_home.read(path)
    setup(host, program=program, remind=True)
    ran, limits = {}, set()
    for event, entries in json.loads(user_home.read(path))["hooks"].items():
        hooks = [hook for entry in entries for hook in entry.get("hooks", [entry])]
        limits |= {hook["timeout"] for hook in hooks}
        # One in the background is made to show what it prints, too.
        commands = [hook["command"].replace(">/dev/null", "") for hook in hooks]
        ran[event] = [subprocess.check_output(["sh", "-c", line], input="", text=True).strip() for line in commands]
    stop, *other_ends = ends.split()
    assert (ran.pop(start), ran.pop(stop), limits) == (["session-start"], ["turn-end", "session-stop"], timeouts)
    assert all(ran.pop(event) == ["turn-end"] for event in other_ends)
    assert list(ran.values()) == [["turn-step"]] * steps


def test_only_the_hooks_of_tool_calls_run_in_the_background_and_an_earlier_entry_is_renewed(user_home, program):
    earlier = {"version": 1, "hooks": {"afterFileEdit": [{"command": "git hyphae turn-step"}]}}
    user_home.write(".cursor/hooks.json", json.dumps(earlier))
    setup("cursor", program=program)
    hooks = json.loads(user_home.read(".cursor/hooks.json"))["hooks"]
    in_background = {event: len(its) for event, its in hooks.items() if its[0]["command"].startswith("sh -c ")}
    assert in_background == {"afterFileEdit": 1, "afterShellExecution": 1, "postToolUseFailure": 1}
    assert setup("cursor", program=program)["status"] == "unchanged"
    setup("cursor", program=program, remove=True)
    assert not (user_home.root / ".cursor/hooks.json").exists()


@pytest.mark.parametrize(
    ("host", "variable", "expected"),
    [
        ("goose", "GOOSE_PATH_ROOT", "config/config.yaml"),
        ("goose", "XDG_CONFIG_HOME", "goose/config.yaml"),
        ("claude", "CLAUDE_CONFIG_DIR", ".claude.json"),
        ("codex", "CODEX_HOME", "config.toml"),
        ("copilot", "COPILOT_HOME", "mcp-config.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
    ],
)
def test_a_variable_moves_the_settings(user_home, monkeypatch, program, host, variable, expected):
    monkeypatch.setenv(variable, "~/moved")
    assert setup(host, program=program)["files"][0] == str(user_home.root / "moved" / expected)


def test_only_set_variables_are_referred_to_and_empty_ones_are_dropped(monkeypatch, tmp_path, program):
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "zoe@example.invalid")
    monkeypatch.setenv("GIT_AUTHOR_NAME", "")
    diff = setup("gemini", program=program)["diff"]
    assert "$GIT_AUTHOR_EMAIL" in diff and "GIT_AUTHOR_NAME" not in diff
    assert "GIT_AUTHOR" not in setup("gemini", program=program, project_root=str(tmp_path))["diff"]
    drop_unexpanded()
    assert "GIT_AUTHOR_NAME" not in os.environ and "GIT_AUTHOR_EMAIL" in os.environ


def test_a_users_additions_to_our_entry_stay_until_it_is_removed(user_home, program):
    others = '\n# Colours\n[tui]\ntheme = "dark"\n'
    ours = '[mcp_servers.hyphae]\ncommand = "/old/git-hyphae"\nargs = ["mcp", "-v"] # mine\nenv_vars = ["MINE"]\n'
    user_home.write(FILES["codex"], f'model = "m"\n\n{ours}\n[mcp_servers.hyphae.env]\nKEY = "s3cret"\n{others}')
    setup("codex", program=program)
    entry = tomllib.loads(user_home.read(FILES["codex"]))["mcp_servers"]["hyphae"]
    assert (entry["command"], entry["args"], entry["env"]) == (program, ["mcp", "-v"], {"KEY": "s3cret"})
    assert entry["env_vars"][:2] == ["MINE", "SSH_AUTH_SOCK"] and "# mine" in user_home.read(FILES["codex"])
    assert "s3cret" not in setup("codex", program=program, remove=True)["diff"]
    assert user_home.read(FILES["codex"]) == f'model = "m"\n{others}'


def test_remove_takes_only_ours_from_a_shared_group(user_home, program):
    theirs = [{"command": "greet"}, {"command": "date && git hyphae session-start"}]
    group = {"hooks": [{"command": "git hyphae session-start"}, *theirs]}
    user_home.write(".claude/settings.json", json.dumps({"hooks": {"SessionStart": [group]}}))
    assert "of your own" in setup("claude", program=program, remove=True)["notes"][0]
    assert user_home.read(".claude/settings.json") == json.dumps({"hooks": {"SessionStart": [{"hooks": theirs}]}})


def test_links_and_modes_are_kept(user_home, program):
    target = user_home.write("dotfiles/claude.json", '{"theme": "dark"}')
    target.chmod(0o640)
    (user_home.root / ".claude.json").symlink_to(target)
    setup("claude", program=program)
    assert (user_home.root / ".claude.json").is_symlink()
    assert "hyphae" in target.read_text() and target.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("host", "path", "text", "cause"),
    [
        ("claude", ".claude/settings.json", '{\n"a": 1 "b": 2}', "line 2: it is not valid JSON"),
        ("claude", ".claude/settings.json", "{} /* unclosed", "not valid JSON"),
        ("claude", ".claude/settings.json", '{"a": 1, }', "a comma before a closing bracket"),
        ("claude", ".claude/settings.json", "[]", "top level"),
        ("claude", ".claude/settings.json", '{"hooks": []}', "`hooks` is not a mapping"),
        ("claude", ".claude/settings.json", '{"hooks": {"SessionStart": {}}}', "is not a list"),
        ("claude", ".claude.json", '{"mcpServers": {"hyphae": {"command": "other"}}}', "another server"),
        ("opencode", ".config/opencode/plugins/hyphae.js", "// s3cret", "another plugin"),
        ("codex", FILES["codex"], "a = 1\nb = s3cret\n", "line 2: it is not valid TOML"),
        ("goose", FILES["goose"], "a: 1\n\tb: s3cret\n", "not valid YAML"),
        ("goose", FILES["goose"], "all: &all {a: {}}\nextensions: *all\n", "cannot edit safely"),
    ],
)
def test_a_refusal_names_the_file_and_changes_nothing(user_home, program, host, path, text, cause):
    file = user_home.write(path, text)
    before = user_home.snapshot()
    with pytest.raises(HyphaeError, match=cause) as error:
        setup(host, program=program)
    assert str(file) in str(error.value) and "s3cret" not in str(error.value)
    assert user_home.snapshot() == before


def test_a_failed_write_takes_the_earlier_ones_back(user_home, monkeypatch, program):
    def full_disk(path, *rest, write=settings_file.write_file):
        if path.endswith("settings.json"):
            raise OSError(errno.ENOSPC, "No space left on device")
        write(path, *rest)

    user_home.furnish("claude")
    before = user_home.snapshot()
    monkeypatch.setattr(settings_file, "write_file", full_disk)
    with pytest.raises(HyphaeError, match="No space left"):
        setup("claude", program=program)
    assert user_home.snapshot() == before


def test_an_unknown_host_is_a_usage_error(program):
    with pytest.raises(UsageError, match="gemini, goose"):
        setup("ed", program=program)
