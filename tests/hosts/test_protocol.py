import json
import subprocess

import pytest

from hyphae.hosts import protocol
from hyphae.hosts.protocol import HostCall, read_call, start_reply, stop_reply
from hyphae.hosts.variables import export_variables, update_variables

HOSTS = ["goose", "claude", "codex", "gemini", "cursor", "copilot", "opencode"]


@pytest.fixture
def call(sample):
    calls = json.loads(sample("calls.json"))
    return lambda host, event, /, **changes: read_call(json.dumps(calls[host][event] | changes))


@pytest.mark.parametrize("event", ["start", "stop"])
@pytest.mark.parametrize("host", HOSTS)
def test_the_input_tells_host_session_and_folder(call, host, event):
    read = call(host, event)
    assert (read.host, read.session_id, read.folder, read.ends_turn) == (host, "a1", "/shop", event == "stop")
    assert not (read.compacted or read.continuing or read.interrupted)


@pytest.mark.parametrize("text", ["", "{", "[]", "null", "{}", "\0", "[" * 100_000, "9" * 10_000], ids=lambda t: t[:4])
def test_unreadable_input_names_no_host(text):
    assert read_call(text) == HostCall()


@pytest.mark.parametrize("odd", [None, 1.5, [], [[]], {}, "a\0b", "\ud800"], ids=ascii)
@pytest.mark.parametrize("host", HOSTS)
def test_odd_values_count_as_unknown(sample, host, odd):
    call = read_call(json.dumps(dict.fromkeys(json.loads(sample("calls.json"))[host]["stop"], odd)))
    assert (call.session_id, call.folder, call.continuing) == ("", "", False)


def test_compaction_and_forced_turns(call):
    assert call("claude", "start", source="compact").compacted
    assert call("codex", "stop", stop_hook_active=True).continuing
    assert call("cursor", "stop", loop_count=1).continuing


def test_cursor_folder_comes_from_its_variable_and_never_from_cwd(call, monkeypatch):
    assert call("cursor", "start", workspace_roots=[], cwd="/home/zoe/.cursor").folder == ""
    monkeypatch.setenv("CURSOR_PROJECT_DIR", "/docs")
    assert call("cursor", "start", workspace_roots=[]).folder == "/docs"


@pytest.mark.parametrize(
    ("event", "more", "host"),
    [
        ("SessionStart", {"source": "resume"}, "copilot"),
        ("SessionEnd", {"reason": "complete"}, "copilot"),
        ("UserPromptSubmit", {"prompt": "Go on"}, "copilot"),
        ("SessionStart", {"transcript_path": "/Code/GitHub.copilot-chat/transcripts/a1.jsonl"}, "copilot"),
        ("SessionEnd", {"transcript_path": "/copilot/.gemini/tmp/shop/chats/session-a1.jsonl"}, "gemini"),
    ],
)
def test_a_timestamp_alone_does_not_mean_gemini(event, more, host):
    given = {"hook_event_name": event, "session_id": "a1", "cwd": "/shop", "timestamp": "2026-03-02T08:15:00.000Z"}
    assert read_call(json.dumps(given | more)).host == host


def test_errors_interrupts_and_the_sessions_end_also_end_a_turn(call):
    for host, event, cut in [
        ("claude", "StopFailure", True),
        ("codex", "Interrupt", True),
        ("claude", "SessionEnd", False),
    ]:
        read = call(host, "stop", hook_event_name=event)
        assert (read.host, read.ends_turn, read.interrupted) == (host, True, cut)


def test_folders_are_only_those_that_the_host_names(call):
    assert call("cursor", "start").folders == ["/shop", "/docs"]
    prompt = call("goose", "stop", event="UserPromptSubmit", working_dir=None)
    assert prompt.lacks_project and prompt.folders == []


def test_start_replies():
    def reply(host):
        return start_reply(HostCall(host), "context", "headline", {"A": "1"})

    assert reply("") == "context"
    assert json.loads(reply("goose")) == {"banner": "context"}
    assert json.loads(reply("cursor")) == {"additional_context": "context", "env": {"A": "1"}}
    assert reply("opencode") == json.loads(reply("copilot"))["additionalContext"] == "context"
    for host in ("claude", "codex", "gemini"):
        assert json.loads(reply(host)) == {
            "systemMessage": "headline",
            "hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "context"},
        }
    assert {start_reply(HostCall(host), "", "headline", {"A": "1"}) for host in HOSTS} == {""}


def test_stop_replies(call):
    assert json.loads(stop_reply(call("gemini", "stop"), "Save.")) == {"decision": "block", "reason": "Save."}
    assert json.loads(stop_reply(call("cursor", "stop"), "Save.")) == {"followup_message": "Save."}
    assert stop_reply(call("cursor", "stop", status="aborted"), "Save.") == ""
    assert json.loads(stop_reply(call("claude", "stop"), "Save."))["decision"] == "block"
    quiet = {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": "Save."}}
    assert json.loads(stop_reply(call("claude", "stop", prompt_id="p1"), "Save.")) == quiet


def test_exported_variables_reach_a_shell_unchanged(user_home, monkeypatch):
    file = user_home.write("env", "export FIRST=1")
    monkeypatch.setenv("CLAUDE_ENV_FILE", str(file))
    value = "it's $(echo no) `echo no`\n\\"
    export_variables(HostCall("claude").variables_file, {"SECOND": value, "not a name": "x"})
    export_variables(HostCall("codex").variables_file, {"FIRST": "2"})
    shown = subprocess.run(["sh", "-c", '. "$0"; printf %s "$FIRST$SECOND"', file], capture_output=True, text=True)
    assert (shown.stdout, shown.stderr) == ("1" + value, "")


def test_a_later_value_reaches_a_host_that_read_the_file_only_once(user_home):
    file = user_home.write("it's env", "")
    export_variables(str(file), {"TAG": "false"})
    read_once = file.read_text()
    update_variables(str(file), {"TAG": "true"})
    assert subprocess.check_output(["sh", "-ec", read_once + 'printf %s "$TAG"'], text=True) == "true"


@pytest.mark.parametrize(
    ("variable", "folder"), [("HOME", ".config/goose"), ("XDG_CONFIG_HOME", "goose"), ("GOOSE_PATH_ROOT", "config")]
)
def test_banner_provider(user_home, monkeypatch, variable, folder):
    monkeypatch.setenv(variable, str(user_home.root))
    user_home.write(f"{folder}/banner.d/10-weather.sh", "")
    assert not protocol.goose_shows_banner()
    user_home.write(f"{folder}/banner.d/20-hyphae.sh", "")
    assert protocol.goose_shows_banner()
    monkeypatch.setenv("HYPHAE_FORCE_BANNER", "1")
    assert not protocol.goose_shows_banner()
