import json
import os

import pytest
from support.agent_fixtures import faults_in_settings

from hyphae.hosts.setup import HOSTS, check, setup


def test_hosts_without_hyphae_are_left_alone(user_home):
    for host in HOSTS:
        user_home.furnish(host)
    user_home.write(".claude.json", '{"projects": {"/src/hyphae": {"mcpServers": ')
    assert check(str(user_home.root / "shop")) == []


@pytest.mark.parametrize("host", HOSTS)
def test_setup_mends_a_program_that_moved(program, host):
    setup(host, program="/gone/git-hyphae", remind=True)
    [finding] = faults_in_settings()
    assert "/gone/git-hyphae" in finding["message"]
    assert (finding["host"], finding["fix"], finding["fixable"]) == (host, f"git hyphae setup {host}", True)
    setup(host, program=program)
    assert faults_in_settings() == []


@pytest.mark.parametrize(("lost", "words"), [(0, "not its server"), (1, "without the session-start hook")])
def test_half_a_setup(tmp_path, program, lost, words):
    os.remove(setup("claude", program=program, project_root=str(tmp_path))["files"][lost])
    [finding] = check(str(tmp_path))
    assert words in finding["message"]
    assert (finding["project"], finding["fix"]) == (True, "git hyphae setup claude --project")


def test_a_server_that_the_user_turned_off_stays_off(user_home, program):
    setup("goose", program=program)
    path = ".config/goose/config.yaml"
    user_home.write(path, user_home.read(path).replace("enabled: true", "enabled: false"))
    [finding] = check(None)
    assert "turned off" in finding["message"] and not finding["fixable"]
    again = setup("goose", program=program)
    assert again["status"] == "unchanged" and finding["message"] in again["notes"]


def test_geminis_switch_for_all_hooks_is_named(user_home, program):
    user_home.write(".gemini/settings.json", '{"hooksConfig": {"enabled": false}}')
    setup("gemini", program=program)
    [finding] = check(None)
    assert "every hook turned off: see hooksConfig.enabled" in finding["message"]


@pytest.mark.parametrize("host", HOSTS)
def test_a_file_that_broke_after_setup(program, host):
    broken = setup(host, program=program)["files"][0]
    with open(broken, "a") as file:
        file.write("]]\n")
    [finding] = check(None)
    assert broken in finding["message"] and broken in finding["fix"] and not finding["fixable"]


def test_a_repo_of_dotfiles_is_not_taken_for_a_project(user_home, program):
    setup("claude", program=program)
    assert check(str(user_home.root)) == []


def test_setup_mends_a_missing_hook(user_home, program):
    setup("claude", program=program, remind=True)
    settings = json.loads(user_home.read(".claude/settings.json"))
    del settings["hooks"]["Stop"][0]
    user_home.write(".claude/settings.json", json.dumps(settings))
    [finding] = check(None)
    assert "turn-end hook for Stop" in finding["message"] and finding["fix"] == "git hyphae setup claude"
    setup("claude", program=program)
    assert check(None) == [] and "session-stop" in user_home.read(".claude/settings.json")


def test_codex_hooks_are_a_problem_until_each_is_approved(user_home, program):
    user_home.write(".codex/hooks.json", '{"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "bell"}]}]}}')
    setup("codex", program=program)
    others = [f"{event}:0:0" for event in ("session_start", "user_prompt_submit", "interrupt", "session_end")]
    for approved in (*others, "stop:0:0", "stop:1:0"):  # the last but one is the user's own hook
        [finding] = check(None)
        assert "/hooks" in finding["message"] and not finding["fixable"]
        entry = f'[hooks.state."{user_home.root}/.codex/hooks.json:{approved}"]\ntrusted_hash = "sha256:0"\n'
        user_home.write(".codex/config.toml", user_home.read(".codex/config.toml") + entry)
    assert check(None) == []
