"""From a session to a conversation, in each host's shape."""

import json
import signal
import time

import pytest
from support.agent_sessions import WITH_TRANSCRIPTS, Claude, Codex, Gemini, drafts, kept_bytes, prompts, turns

from hyphae.conversation.marks import as_own
from hyphae.conversation.sending import share
from hyphae.hosts.protocol import IN_BACKGROUND
from hyphae.store.store import open_store

each_host = pytest.mark.parametrize("Host", WITH_TRANSCRIPTS)
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def to_send(clone):
    with clone.inside():
        return share(open_store()).files


def steps(clone, kind="command"):
    return [step for turn in turns(clone) for step in turn["steps"] if step["kind"] == kind]


@each_host
def test_a_conversation_holds_all_words_of_both_sides_and_none_of_the_hosts(desk, Host):
    agent = Host(desk).start().noise("HOST TEXT").prompt("Add a discount. Never use floats.").say("Looking.")
    agent.todos(Add="completed", Round="in_progress").edit("src/cart.py").run("make lint", 0, "clean")
    agent.run("pytest -q", 1, f"\x1b[31m{desk.path}/test_cart.py:4: expected 8.99\x1b[0m")
    agent.end("Decimal is in.", on_disk=False).say("Decimal is in.").compact("A discount is half done.")
    agent.noise("HOST TEXT").prompt("🌿 [hyphae] asks me to save. Why?").end("It is a reminder.")
    agent.remind(as_own("HOST TEXT")).say("Nothing to save.")
    agent.call("turn-end", agent.end_input("Nothing to save.").replace('active": false', 'active": true'))

    first, second = turns(desk)
    assert [first[key] for key in ("n", "host", "machine", "branch")] == [1, Host.host, "desk", "main"]
    assert first["user"] == "Add a discount. Never use floats."
    assert first["agent"] == "Looking.\n\nDecimal is in.\n\n[summary] A discount is half done."
    assert first["steps"] == [
        {"kind": "todos", "text": "Round"},
        {"kind": "edit", "text": "src/cart.py"},
        {"kind": "command", "text": "make lint", "output": "clean"},
        {
            "kind": "command",
            "text": "pytest -q",
            "output": "test_cart.py:4: expected 8.99",
            "failed": True,
            "exit_code": 1,
        },
    ]
    assert (second["user"], second["agent"]) == (
        "🌿 [hyphae] asks me to save. Why?",
        "It is a reminder.\n\nNothing to save.",
    )
    assert b"HOST TEXT" not in kept_bytes(desk) and b"the file's contents" not in kept_bytes(desk)
    assert drafts(desk)["main"].commit == desk.rev() and desk.status() == ""


@each_host
def test_nothing_is_kept_before_it_is_redacted(desk, Host):
    agent = Host(desk).submit(f"Use {TOKEN} in {desk.machine.path}/notes").todos(**{TOKEN: "pending"})
    agent.run(f"curl -H 'Authorization: token {TOKEN}' api", 22, f"denied: {TOKEN}").edit(f"{TOKEN}.txt")
    agent.run("make", 1, f"{TOKEN} " + "y" * 780)  # the cut would go through it
    agent.prompt("x" * 24_980 + f" {TOKEN} " + "y " * 30_000).prompt(f"My key is {desk.machine.key}")
    if Host is Claude:
        agent.use("Bash", command=f"deploy {TOKEN}")  # it waits for its result in the bookmark
    agent.end(f"I used {TOKEN}.")
    assert not any(piece.encode() in kept_bytes(desk) for piece in (TOKEN[:12], TOKEN[-12:], desk.machine.key[-14:]))
    assert prompts(desk)[0] == "Use [redacted] in ~/notes" and steps(desk)[0]["output"] == "denied: [redacted]"


def test_file_contents_and_the_output_of_other_repos_stay_out(desk):
    desk.machine.new_repo("client")
    agent = Gemini(desk).prompt("Fix @a.py\n--- Content from referenced files ---\nPRIVATE")
    agent.run("cat a.py b.py", 1, "PRIVATE\ncat: b.py: No such file").end()
    agent = Claude(desk).prompt("<ide_selection>PRIVATE</ide_selection>Try again").edit("../outside.txt")
    agent.run("cat > a.py <<'END'\nPRIVATE\nEND\npython a.py", 1, "SyntaxError")
    for line in (
        "git diff", "sed -n 1,9p a.py", "git hyphae key", "(cd ../client && pytest)", "git -C ../client status",
        f"pytest {desk.machine.path}/client", "cd $OTHER; make", "bash -c 'cd ~/client && make'",
    ):  # fmt: skip
        agent.run(line, 1, "PRIVATE")
    agent.end()
    Codex(desk).prompt("Go").item(
        "CommandExecution",
        command="make",
        cwd=f"file://{desk.machine.path}/client",
        exit_code=2,
        aggregated_output="PRIVATE",
    ).end()
    assert [step["output"] for step in steps(desk) if "output" in step] == ["cat: b.py: No such file", "SyntaxError"]
    assert len(steps(desk)) == 11 and steps(desk, "edit") == [] and b"PRIVATE" not in kept_bytes(desk)


def test_a_failed_test_behind_a_pipe_has_failed(desk):
    agent = Claude(desk).prompt("Test it")
    for output in ("1 failed, 3 passed in 0.2s", "--- FAIL: TestCart", "4 passed, 0 failed"):
        agent.run("make test 2>&1 | tail -5", 0, output)
    agent.run("grep failed log | tail", 0, "1 failed").end()
    assert [step.get("failed", False) for step in steps(desk)] == [True, True, False, False]


@each_host
@pytest.mark.parametrize("by_hand", [False, True])
def test_it_begins_at_the_consent_and_withdrawing_that_deletes_all(desk, Host, by_hand):
    agent = Host(desk).start().prompt("PRIVATE, and withdrawn").end()
    assert to_send(desk)
    desk.git("config", "hyphae.drafts", "false") if by_hand else desk.in_process("init", "--no-auto")
    agent.prompt("PRIVATE, while off").end("PRIVATE reply")
    assert to_send(desk) == {} and b"PRIVATE" not in kept_bytes(desk)
    desk.git("config", "hyphae.drafts", "true") if by_hand else desk.in_process("init", "--auto")
    desk.git("config", "hyphae.autoSend", "false")
    agent.prompt("Back on").end()
    assert prompts(desk) == ["Back on"] and b"PRIVATE" not in kept_bytes(desk)


def test_a_session_that_runs_at_the_first_consent_is_read_from_then_on(work):
    agent = Claude(work).prompt("PRIVATE").say("PRIVATE")
    work.in_process("init", "--auto")
    work.git("config", "hyphae.autoSend", "false")
    agent.prompt("From here").end()
    assert prompts(work) == ["From here"]


def test_a_conversation_is_found_from_each_of_its_branches_also_after_a_renaming(desk):
    Claude(desk).prompt("Tidy the docs").end()
    planner = Codex(desk).start().prompt("Plan the export. No new dependencies.").end("Stream it.")
    desk.git("switch", "-qc", "wip")
    planner.prompt("Do it").end()
    Gemini(desk).start().prompt("Add a header row").end()
    desk.commit()
    desk.git("branch", "-m", "export")
    before = to_send(desk)
    Claude(desk).start().call("turn-end", Claude(desk).end_input(""))
    assert to_send(desk) == before
    assert prompts(desk, "main") == ["Tidy the docs", "Plan the export. No new dependencies.", "Do it"]
    assert [turn["branch"] for turn in turns(desk, "export")] == ["main", "export", "export"]
    first_prompts = {branch: draft.first_prompt for branch, draft in drafts(desk).items()}
    assert first_prompts == {"main": "Tidy the docs", "export": "Plan the export. No new dependencies."}


def test_turns_that_the_host_saw_on_another_branch_or_in_another_project(desk):
    other = desk.machine.new_repo("shop/vendor/lib")
    agent = Claude(desk, "older").prompt("On the older branch").say("Done.")
    for agent.folder in (str(other.path), str(desk.machine.path)):
        agent.prompt("PRIVATE").say("PRIVATE")
    agent.folder, agent.branch = str(desk.path), "main"
    agent.prompt("On main").end()
    stranger = Gemini(desk)
    stranger.path.parent.with_name(".project_root").write_text(str(other.path))
    stranger.prompt("PRIVATE").call("turn-end", stranger.end_input("PRIVATE"))
    assert [(turn["branch"], turn["user"]) for turn in turns(desk)] == [
        ("older", "On the older branch"),
        ("main", "On main"),
    ]
    assert b"PRIVATE" not in kept_bytes(desk)


@each_host
def test_a_killed_turn_is_caught_up_on_its_own_branch(desk, Host):
    desk.git("switch", "-qc", "export")
    agent = Host(desk, "export").start().prompt("Export as CSV").run("make", 2, "no rule")
    desk.git("switch", "-q", "main")
    brief = desk.json("germinate", "export", "--no-fetch")["brief"]
    assert all(words in brief for words in ("Export as CSV", "no rule", "cut short")) and [*drafts(desk)] == ["export"]
    desk.git("switch", "-q", "export")
    agent.end("It was only slow.")
    assert [(turn["user"], turn["agent"]) for turn in turns(desk)] == [("Export as CSV", "It was only slow.")]


def test_all_that_a_user_types_into_claude_code(desk):
    agent = Claude(desk).prompt("<command-name>/clear</command-name>\n<command-args></command-args>")
    agent.prompt(
        "<command-message>fix</command-message>\n<command-name>/fix</command-name><command-args>the cart</command-args>"
    )
    agent.use("AskUserQuestion").result("Answered", details={"answers": {"Which rounding?": "Half up"}})
    agent.use("ExitPlanMode", plan="1. Use cents.").result("User has approved your plan.")
    refused = "The user doesn't want to proceed with this tool use. To tell you how to proceed, the user said:\nKeep it"
    agent.use("Bash", command="rm -r build").result(refused, is_error=True)
    for number, subject in enumerate(["Parse", "Render"], start=1):
        agent.use("TaskCreate", subject=subject).result(details={"task": {"id": str(number)}})
    agent.use("Bash", command="make").end(on_disk=False).result("Exit code 2\nno rule", is_error=True)
    agent.use("TaskUpdate", taskId="1", status="completed")
    for text, operation in (("Taken in", "remove"), ("Taken back", "popAll"), ("Only queued", "")):
        agent.row(type="queue-operation", operation="enqueue", content=text)
        agent.row(type="queue-operation", operation=operation, content=text)
    agent.row(type="attachment", attachment={"type": "queued_command", "prompt": "Taken in"}).end()
    agent.row(type="queue-operation", operation="dequeue").message("user", "Only queued", promptSource="queued")
    agent.message("assistant", [{"type": "text", "text": "You have hit your limit"}], isApiErrorMessage=True)
    agent.call("turn-end", agent.hook_input("StopFailure", error="rate_limit"))

    first, *others = turns(desk)
    assert first["user"] == '/fix the cart\n\nTo "Which rounding?": Half up\n\nRefused Bash `rm -r build`: Keep it'
    assert first["agent"].startswith("[plan] 1. Use cents.") and [step["text"] for step in first["steps"]] == [
        "make",
        "Render",
    ]
    assert [turn["user"] for turn in others] == ["Taken in", "Only queued"]
    assert others[-1]["steps"] == [{"kind": "cut_short", "text": "You have hit your limit"}]


@pytest.mark.parametrize("reads_between", [False, True])
@each_host
def test_rewound_turns_are_left_out(desk, Host, reads_between):
    agent = Host(desk).prompt("Kept").end()
    fork = agent.last_row
    agent.prompt("REWOUND first")
    first_id = json.loads(agent.path.read_text().splitlines()[-1]).get("id")
    agent.say("REWOUND " * 3000).prompt("REWOUND second").say("REWOUND")
    if reads_between:
        agent.end("REWOUND")
    agent.last_row = fork
    agent.row(type="event_msg", payload={"type": "thread_rolled_back", "num_turns": 2}).row(**{"$rewindTo": first_id})
    agent.prompt("Instead").end()
    assert prompts(desk) == ["Kept", "Instead"] and b"REWOUND" not in kept_bytes(desk)


def test_codexs_older_format_and_its_desktop_app(desk):
    agent = Codex(desk).row(type="session_meta", payload={"cwd": str(desk.path)})
    request = "# Files mentioned by the user:\nPRIVATE\n\n## My request:\nFix the cart"
    agent.row(type="event_msg", payload={"type": "user_message", "message": request})
    for tool, given, report in [
        ("exec_command", {"cmd": "pytest"}, "Wall time: 1 seconds\nProcess exited with code 1\nOutput:\n1 failed"),
        ("apply_patch", {"input": "*** Begin Patch\n*** Update File: cart.py\n+PRIVATE"}, "Success. Updated"),
    ]:
        call = {"type": "function_call", "name": tool, "arguments": json.dumps(given), "call_id": tool}
        agent.row(type="response_item", payload=call)
        agent.row(type="response_item", payload={"type": "function_call_output", "call_id": tool, "output": report})
    agent.item("Plan", text="1. Round.").row(type="event_msg", payload={"type": "agent_message", "message": "Half."})
    agent.call("turn-end", agent.hook_input("Interrupt"))
    [turn] = turns(desk)
    assert (turn["user"], turn["agent"]) == (
        "Fix the cart",
        "[plan] 1. Round.\n\nHalf.",
    ) and b"PRIVATE" not in kept_bytes(desk)
    assert [(step["kind"], step.get("exit_code")) for step in turn["steps"]] == [
        ("command", 1),
        ("edit", None),
        ("cut_short", None),
    ]


def test_a_transcript_that_is_still_in_another_folder_and_a_headless_run(desk):
    agent = Claude(desk).prompt("By hand").say("Done.")
    moved = agent.path.parent.with_name("work-tree") / agent.path.name
    agent.call("turn-end", agent.hook_input("Stop", transcript_path=str(moved)))
    Claude(desk).message("user", "By a script", entrypoint="sdk-cli").end()
    assert prompts(desk) == ["By a script", "By hand"] and drafts(desk)["main"].updated_at


def test_a_prompt_waits_until_its_session_names_a_folder(desk):
    other = desk.machine.new_repo("other")
    other.write(".hyphae/policy.yaml", "policy: {}\n")
    other.git("config", "hyphae.drafts", "true")
    folder = {"working_dir": str(desk.path)}
    cursor = {"cursor_version": "3.1.0", "conversation_id": "c1", "workspace_roots": [str(other.path), str(desk.path)]}
    for given in [
        {"event": "UserPromptSubmit", "message": f"Newest first, with {TOKEN}"},
        {"event": "AfterFileEdit", "tool_input": {"path": "order.py"}, **folder},
        {"event": "PostToolUseFailure", "tool_name": "developer__shell", "tool_input": {"command": "make"}, **folder},
        {"event": "Stop", "last_assistant_message": "Reversed.", **folder},
        {**cursor, "hook_event_name": "beforeSubmitPrompt", "prompt": "Sort by date"},
        {**cursor, "hook_event_name": "afterFileEdit", "file_path": f"{desk.path}/sort.py", "edits": ["PRIVATE"]},
        {**cursor, "hook_event_name": "postToolUseFailure", "tool_name": "Shell", "tool_input": {"command": "make"}},
        {**cursor, "hook_event_name": "afterAgentResponse", "text": "Sorted."},
        {**cursor, "hook_event_name": "stop", "status": "completed"},
    ]:
        Claude(other).call("turn-step", json.dumps({"session_id": "g1", **given}))  # the host was started in `other`
    found = [(turn["user"], turn["agent"], [step["text"] for step in turn["steps"]]) for turn in turns(desk)]
    assert found == [
        ("Newest first, with [redacted]", "Reversed.", ["order.py", "make"]),
        ("Sort by date", "Sorted.", ["sort.py", "make"]),
    ]
    assert turns(other) == [] and not any(
        b"first" in path.read_bytes() for path in desk.machine.path.rglob("waiting-*/*")
    )


def test_tool_calls_that_the_agent_does_not_wait_for_keep_their_order_and_their_turn(desk):
    def hook(*command, **given):
        desk.run(*command, stdin=json.dumps({"session_id": "g1", **given}))

    folder, gate = {"working_dir": str(desk.path)}, desk.machine.path / "gate"
    held_up = ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done; sleep 0.5; git hyphae turn-step', gate]
    hook("git", "hyphae", "turn-step", event="UserPromptSubmit", message="Newest first")
    hook(*IN_BACKGROUND, *held_up, event="AfterFileEdit", tool_input={"path": "order.py"}, **folder)
    long_call = {"tool_input": {"command": f"make {TOKEN}"}, "padding": "%s\\n" * 50_000, **folder}
    hook(*IN_BACKGROUND, "git", "hyphae", "turn-step", event="AfterShellExecution", **long_call)
    gate.touch()  # so both have returned with their work undone
    hook("git", "hyphae", "turn-end", event="Stop", last_assistant_message="Reversed.", **folder)
    found = [(turn["user"], turn["agent"], [step["text"] for step in turn["steps"]]) for turn in turns(desk)]
    assert found == [("Newest first", "Reversed.", ["order.py", "make [redacted]"])]


@pytest.mark.slow
def test_a_step_that_hangs_in_the_background_is_ended(desk):
    stalled = desk.machine.write("bin/git", "#!/bin/sh\nexec sleep 30\n", executable=True).parent
    noting = ["sh", "-c", 'git-hyphae turn-step; echo $? >"$0"', status := desk.machine.path / "status"]
    given = {"event": "AfterFileEdit", "session_id": "g1", "working_dir": str(desk.path)}
    desk.run(*IN_BACKGROUND, *noting, stdin=json.dumps(given), env={"PATH": f"{stalled}:{desk.env['PATH']}"})
    while not (status.exists() and status.read_text()):
        time.sleep(0.1)
    assert int(status.read_text()) == 128 + signal.SIGALRM


def test_a_draft_of_the_earlier_release_becomes_a_conversation(desk):
    agent = Claude(desk).prompt("Add a page cache").say("Added.")
    at = 1_790_000_000_000_000
    draft = {
        "format_version": 1, "type": "draft", "branch": "main", "machine": "desk", "author": "Dev", "host": "claude",
        "commit": desk.rev(), "updated_at": at + 5, "asked_at": at + 3, "todos": ["Expire"], "passed": {},
        "prompts": [{"at": at, "text": "Add a page cache"}, {"at": at + 3, "text": "Never use Redis"}],
        "replies": [{"at": at + 2, "text": "Added."}], "files": [{"at": at + 1, "text": "cache.py"}],
        "failures": [{"at": at + 4, "command": "pytest", "exit_code": 1, "output": "1 failed"}],
    }  # fmt: skip
    desk.write(".git/hyphae/session-drafts/main.json", json.dumps(draft))
    assert drafts(desk)["main"].first_prompt == "Add a page cache"
    agent.end(on_disk=False, reply="")
    [(_, bookmark)] = json.loads(desk.read(".git/hyphae/transcripts.json")).items()
    desk.run("rm", "-r", f".git/hyphae/conversations/{bookmark['conversation']}")
    earlier = {key: bookmark[key] for key in ("host", "transcript", "root", "branch", "offset", "checksum", "size")}
    desk.write(".git/hyphae/transcripts.json", json.dumps({str(agent.path): earlier | {"memory": {"calls": []}}}))
    agent.prompt("Go on").run("ls").end()
    found = [(turn["user"], turn["agent"], [step["text"] for step in turn["steps"]]) for turn in turns(desk)]
    assert found == [
        ("Add a page cache", "Added.", ["cache.py"]),
        ("Never use Redis", "", ["pytest", "Expire"]),
        ("Go on", "Done.", ["ls"]),
    ]
    assert not (desk.path / ".git/hyphae/session-drafts").exists()


@pytest.mark.slow
def test_uninstall_keeps_the_conversation_and_names_what_is_only_here(work):
    work.in_process("init", "--auto", "--code")
    work.git("config", "hyphae.autoSend", "false")
    agent = Claude(work).start().prompt("The only copy").end()
    work.commit()
    work.write("new.py", "half done\n")
    work.in_process("leave")
    said = work.hyphae("uninstall").stderr
    assert "1 unpushed commit, 1 uncommitted file, 1 conversation" in said and "init --auto --code" in said
    agent.prompt("PRIVATE").end()  # the host's hooks stay
    work.in_process("init", "--auto")
    assert prompts(work) == ["The only copy"] and b"PRIVATE" not in kept_bytes(work)
