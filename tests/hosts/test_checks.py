import os

import pytest

from hyphae.hosts.setup import HOSTS, check, setup


def test_hosts_without_hyphae_are_left_alone(user_home):
    for host in HOSTS:
        user_home.furnish(host)
    user_home.write(".claude.json", '{"projects": {"/src/hyphae": {"mcpServers": ')
    assert check(str(user_home.root / "shop")) == []


@pytest.mark.parametrize("host", HOSTS)
def test_setup_mends_a_program_that_moved(program, host):
    setup(host, program="/gone/git-hyphae", remind=True)
    [finding] = check(None)
    assert "/gone/git-hyphae" in finding["message"]
    assert (finding["host"], finding["fix"], finding["fixable"]) == (host, f"git hyphae setup {host}", True)
    setup(host, program=program)
    assert check(None) == []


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
