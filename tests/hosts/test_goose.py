import json
from importlib.resources import files

import pytest
import yaml

from hyphae.errors import RecordError
from hyphae.hosts.setup import check, setup
from hyphae.hosts.table import config_path, enabled_extensions

CONFIG = ".config/goose/config.yaml"
PLUGIN = ".agents/plugins/hyphae"


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16"])
def test_enabled_extensions(sample, codec):
    assert enabled_extensions(sample("goose.yaml").replace("\n", "\r\n").encode(codec)) == ["developer", "tracker"]


@pytest.mark.parametrize("data", [b"", b"extensions:\n", b"extensions: {odd: 1}"])
def test_no_extensions(data):
    assert enabled_extensions(data) == []


@pytest.mark.parametrize("data", [b"token: 's3cret", b"- s3cret", b"extensions: s3cret", b"\xe9", b"a: !!bool s3cret"])
def test_an_unreadable_config_is_not_quoted(data):
    with pytest.raises(RecordError) as error:
        enabled_extensions(data)
    assert "s3cret" not in str(error.value)


def test_the_older_extensions_entry_keeps_its_variables(user_home, sample, program):
    older = sample("goose-older-extension.yaml")
    user_home.write(CONFIG, older)
    assert (config_path(), check(None)) == (str(user_home.root / CONFIG), [])
    assert setup("goose", program=program, remove=True)["status"] == "unchanged"
    result = setup("goose", program=program)
    expected = yaml.safe_load(older)
    expected["extensions"]["hyphae"] |= {"cmd": program, "args": ["mcp"]}
    assert yaml.safe_load(user_home.read(CONFIG)) == expected
    assert "# the home repo" in user_home.read(CONFIG)
    assert any("init --home" in note for note in result["notes"])
    assert "HYPHAE_REPO_ROOT, AGENT_MACHINE" in setup("goose", program=program, remove=True)["notes"][0]


def test_the_older_extensions_plugin_stays(user_home, program):
    hook = {"type": "command", "command": "${PLUGIN_ROOT}/scripts/session-start.sh"}
    user_home.write(f"{PLUGIN}/hooks/hooks.json", json.dumps({"hooks": {"SessionStart": [{"hooks": [hook]}]}}))
    user_home.write(f"{PLUGIN}/plugin.json", '{"name": "hyphae", "description": "The extension"}')
    before = user_home.snapshot()
    assert any("session-start.sh" in note for note in setup("goose", program=program)["notes"])
    setup("goose", program=program, remove=True)
    assert {path: data for path, data in user_home.snapshot().items() if data} == {
        path: data for path, data in before.items() if data
    }


def test_a_project_gets_the_shipped_plugin_with_the_server_in_it(tmp_path, program):
    setup("goose", program=program, project_root=str(tmp_path))
    for name in ("plugin.json", "hooks/hooks.json"):
        shipped = files("hyphae.hosts").joinpath(f"goose_plugin/{name}").read_text()
        assert json.loads((tmp_path / PLUGIN / name).read_text()) == json.loads(shipped)
    servers = json.loads((tmp_path / PLUGIN / ".mcp.json").read_text())
    assert servers == {"mcpServers": {"hyphae": {"command": "git", "args": ["hyphae", "mcp"]}}}
