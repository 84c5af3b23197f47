"""From a session to a draft, in each host's shape."""

import json

import pytest
from support.agent_sessions import WITH_TRANSCRIPTS, Claude, Codex, Gemini, drafts, notes, texts

from hyphae.machine.drafts.outgoing import files_to_send
from hyphae.store.store import open_store

each_host = pytest.mark.parametrize("Host", WITH_TRANSCRIPTS)
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


def kept_bytes(clone):
    return b"".join(path.read_bytes() for path in (clone.path / ".git/hyphae").rglob("*") if path.is_file())


def to_send(clone):
    with clone.inside():
        return files_to_send(open_store())


@each_host
def test_a_draft_holds_the_users_words_and_none_of_the_hosts(desk, Host):
    agent = Host(desk).start().noise("HOST TEXT").prompt("Add a discount. Never use floats.").say("Looking.")
    agent.todos(Add="completed", Round="in_progress").edit("src/cart.py").run("make lint", 2, "unused import")
    agent.run("pytest -q", 1, f"\x1b[31m{desk.path}/test_cart.py:4: expected 8.99\x1b[0m").run("make  lint 2>&1")
    agent.end("Decimal is in.", on_disk=False).say("Decimal is in.")
    agent.noise("HOST TEXT").prompt("Why does it fail?").run("grep -r round src", 1).end("It does not round yet.")
    agent.remind("🌿 [hyphae] Save your thread.").say("Nothing to save.")
    agent.call("turn-end", agent.end_input("Nothing to save.").replace('active": false', 'active": true'))

    draft = drafts(desk)["main"]
    assert (draft.host, draft.machine, draft.commit) == (Host.host, "desk", desk.rev())
    assert texts(draft.prompts) == ["Add a discount. Never use floats.", "Why does it fail?"]
    assert texts(draft.replies) == ["Decimal is in.", "It does not round yet."]
    assert (texts(draft.files), draft.todos) == (["src/cart.py"], ["Round"])
    [failure] = draft.failures
    assert (failure.command, failure.exit_code, failure.output) == ("pytest -q", 1, "test_cart.py:4: expected 8.99")
    assert b"HOST TEXT" not in kept_bytes(desk) and b"the file's contents" not in kept_bytes(desk)

    agent.prompt("Round it").run("pytest -q").end("It passes.")
    assert drafts(desk)["main"].failures == [] and desk.status() == ""


@each_host
def test_nothing_is_kept_before_it_is_redacted(desk, Host):
    agent = Host(desk).prompt(f"Use {TOKEN} in {desk.machine.path}/notes").todos(**{TOKEN: "pending"})
    agent.run(f"curl -H 'Authorization: token {TOKEN}' api", 22, f"denied: {TOKEN}").edit(f"{TOKEN}.txt")
    agent.prompt("x" * 735 + f" {TOKEN} " + "y" * 3000)  # the cut would go through it
    if Host is Claude:
        agent.use("Bash", command=f"deploy {TOKEN}")  # it waits for its result in the bookmark
    agent.end(f"I used {TOKEN}.")
    assert TOKEN[:12].encode() not in kept_bytes(desk)
    assert "in ~/notes" in notes(desk) and "denied" in notes(desk)


def test_file_contents_stay_out(desk):
    agent = Gemini(desk).prompt("Fix @a.py\n--- Content from referenced files ---\nPRIVATE")
    agent.run("cat a.py b.py", 1, "PRIVATE\ncat: b.py: No such file").end("Now:\n```py\n" + "PRIVATE\n" * 9 + "```\nOK")
    assert "cat: b.py: No such file" in notes(desk) and "[9 lines of code]" in notes(desk)
    agent = Claude(desk).prompt("<ide_selection>PRIVATE</ide_selection>Try again").edit("../outside.txt")
    agent.run("cat > a.py <<'END'\nPRIVATE\nEND\npython a.py", 1, "SyntaxError").end()
    assert "python a.py" in notes(desk) and "outside" not in notes(desk) and b"PRIVATE" not in kept_bytes(desk)


def test_without_consent_nothing_is_kept_and_withdrawing_it_deletes_all(desk):
    desk.git("config", "hyphae.drafts", "false")
    agent = Claude(desk).prompt("A private thought").end(process=True)
    assert to_send(desk) == {} and agent.id.encode() not in kept_bytes(desk)
    desk.git("config", "hyphae.drafts", "true")
    agent.end(process=True)
    assert [json.loads(data)["branch"] for data in to_send(desk).values()] == ["main"]
    desk.git("config", "--unset", "hyphae.drafts")
    assert to_send(desk) == {} and b"private" not in kept_bytes(desk) and agent.id.encode() not in kept_bytes(desk)


@each_host
@pytest.mark.parametrize("by_hand", [False, True])
def test_what_was_said_before_or_during_a_pause_is_never_read(desk, Host, by_hand):
    agent = Host(desk).start().prompt("PRIVATE, and withdrawn").end()
    desk.git(*("config hyphae.drafts false" if by_hand else "hyphae init --no-auto").split())
    agent.prompt("PRIVATE, while off").end("PRIVATE reply")
    desk.git(*("config hyphae.drafts true" if by_hand else "hyphae init --auto").split())
    desk.git("config", "hyphae.autoSend", "false")
    if by_hand:
        agent.start()
    agent.prompt("Back on").end()
    assert texts(drafts(desk)["main"].prompts) == ["Back on"] and b"PRIVATE" not in kept_bytes(desk)


def test_a_repeated_prompt_that_reverses_a_decision_comes_last(desk):
    agent = Claude(desk)
    for prompt in ("Use SQLite", "Switch to Postgres", "Use SQLite", "Use SQLite", "Try DuckDB", "Use SQLite"):
        agent.prompt(prompt).end()
    assert texts(drafts(desk)["main"].prompts) == ["Use SQLite", "Switch to Postgres", "Try DuckDB", "Use SQLite"]


@pytest.mark.parametrize(
    ("passing", "is_over"),
    [("pytest tests/test_a.py", True), ("pytest -q", True), ("pytest tests/test_b.py", False), ("make", False)],
)
def test_a_failure_ends_when_the_same_tests_or_all_of_them_pass(desk, passing, is_over):
    Claude(desk).prompt("Fix it").run("pytest tests/test_a.py -x", 1, "FAILED").run(passing).end()
    assert (drafts(desk)["main"].failures == []) == is_over


def test_a_question_about_a_line_of_hyphaes_is_kept_and_a_block_between_tildes_is_not(desk):
    Claude(desk).prompt("🌿 [hyphae] x cannot be read. Why?").end("~~~\n" + "PRIVATE\n" * 5 + "~~~")
    assert "x cannot be read. Why?" in notes(desk) and "[5 lines of code]" in notes(desk)


@pytest.mark.parametrize("goes_on", [False, True])
def test_a_draft_follows_its_renamed_branch(desk, goes_on):
    desk.git("switch", "-qc", "wip")
    Codex(desk).start().prompt("Add a cache. Never use Redis.").edit("cache.py").end()
    desk.commit()
    desk.git("branch", "-m", "cache")
    if goes_on:
        Gemini(desk).start().prompt("Go on").end()
    [sent] = map(json.loads, to_send(desk).values())
    assert sent["branch"] == "cache" and len(sent["prompts"]) == 1 + goes_on
    assert "Never use Redis" in notes(desk, "cache")


@pytest.mark.parametrize("has_committed", [False, True])
def test_work_that_is_put_on_a_branch_takes_its_words_along(desk, has_committed):
    agent = Codex(desk).start().prompt("Export as CSV. Never use pandas.").edit("export.py").end()
    if has_committed:
        desk.commit("export.py")
    desk.git("switch", "-qc", "export")
    agent.prompt("Put this on a branch").end()
    assert ("Never use pandas" in notes(desk, "export")) != has_committed
    assert ("main" in drafts(desk)) == has_committed


def test_one_draft_per_branch_across_sessions_and_hosts(desk):
    Claude(desk).prompt("Tidy the docs").edit("README.md").end()
    planner = Codex(desk).start().prompt("Plan the export. No new dependencies.").end("Stream it.")
    desk.git("switch", "-qc", "export")
    planner.prompt("Do it").edit("export.py").end()
    Gemini(desk).start().prompt("Add a header row").end()
    before = to_send(desk)
    Claude(desk).start().call("turn-end", Claude(desk).end_input(""))
    planner.end(on_disk=False, reply="")
    assert to_send(desk) == before
    assert {branch: texts(draft.prompts) for branch, draft in drafts(desk).items()} == {
        "main": ["Tidy the docs"],
        "export": ["Plan the export. No new dependencies.", "Do it", "Add a header row"],
    }


def test_turns_that_the_host_saw_on_another_branch_or_in_another_project(desk):
    other = desk.machine.new_repo("shop/vendor/lib")
    agent = Claude(desk, "older").prompt("On the older branch").say("Done.")
    for agent.folder in (str(other.path), str(desk.machine.path)):
        agent.prompt("Of another project").say("Done there.")
    agent.folder, agent.branch = str(desk.path), "main"
    agent.prompt("On main").end()
    stranger = Gemini(desk)
    stranger.path.parent.with_name(".project_root").write_text(str(other.path))
    stranger.prompt("Of another project").call("turn-end", stranger.end_input("Done there."))
    found = {branch: texts(draft.prompts) for branch, draft in drafts(desk).items()}
    assert found == {"older": ["On the older branch"], "main": ["On main"]}


@each_host
def test_a_killed_turn_is_caught_up_on_its_own_branch(desk, Host):
    desk.git("switch", "-qc", "export")
    agent = Host(desk, "export").start().prompt("Export as CSV").run("make", 2, "no rule")
    desk.git("switch", "-q", "main")
    assert len(to_send(desk)) == 1
    assert all(words in notes(desk, "export") for words in ("Export as CSV", "no rule", "cut short"))
    desk.git("switch", "-q", "export")
    agent.end("It was only slow.")
    assert texts(drafts(desk)["export"].prompts) == ["Export as CSV"] and "cut short" not in notes(desk, "export")


def test_claudes_tasks_queued_prompts_and_late_results(desk):
    agent = Claude(desk).prompt("Begin")
    for number, subject in enumerate(["Parse", "Render"], start=1):
        agent.use("TaskCreate", subject=subject).result(details={"task": {"id": str(number)}})
    agent.use("Edit", file_path="refused.py").result("The user said no", is_error=True)
    agent.use("Bash", command="rm -r build").result("Permission denied by the user", is_error=True)
    agent.use("Bash", command="make").end(on_disk=False).result("Exit code 2\nno rule", is_error=True)
    agent.row(type="attachment", attachment={"type": "queued_command", "prompt": "And keep it small"})
    agent.use("TaskUpdate", taskId="1", status="completed").end()
    draft = drafts(desk)["main"]
    assert (texts(draft.prompts), draft.todos, draft.files) == (["Begin", "And keep it small"], ["Render"], [])
    assert [failure.command for failure in draft.failures] == ["make"]


def test_cursor_and_goose_draft_from_their_hooks_alone(desk):
    def send(events):
        for event in events:
            Claude(desk).call("turn-step", json.dumps(event))

    cursor = {"cursor_version": "3.1.0", "conversation_id": "c1", "workspace_roots": [str(desk.path)]}
    send(
        cursor | {"hook_event_name": name, **more}
        for name, more in [
            ("beforeSubmitPrompt", {"prompt": "Sort by date"}),
            ("afterFileEdit", {"file_path": f"{desk.path}/sort.py", "edits": [{"new_string": "PRIVATE"}]}),
            ("afterAgentResponse", {"text": "Sorted."}),
        ]
    )
    send(
        {"event": name, "session_id": "g1", "working_dir": str(desk.path), **more}
        for name, more in [
            ("UserPromptSubmit", {"message": "Newest first"}),
            ("AfterFileEdit", {"tool_input": {"path": "order.py"}}),
            ("PostToolUseFailure", {"tool_name": "developer__shell", "tool_input": {"command": "make test"}}),
            ("Stop", {"last_assistant_message": "Reversed."}),
        ]
    )
    draft = drafts(desk)["main"]
    assert (texts(draft.prompts), texts(draft.replies)) == (["Sort by date", "Newest first"], ["Sorted.", "Reversed."])
    assert (texts(draft.files), draft.failures[0].command) == (["sort.py", "order.py"], "make test")
