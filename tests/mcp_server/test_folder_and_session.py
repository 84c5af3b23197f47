import json


def saved_in(call, name="retry", **options):
    return call("hyphae_sporulate", thread_name=name, task="Task", **options)["path"].partition("/.hyphae/")[0]


def test_the_order_in_which_the_repo_is_found(world, serve):
    machine = world.machine("work")
    argument, option, meta, claude, cursor, started = (str(machine.new_repo(name).path) for name in "abcdef")
    place = machine.new_repo("f")
    env = {"WORKSPACE_FOLDER_PATHS": f"{machine.path},{cursor}"}
    assert saved_in(serve(place)) == started
    assert saved_in(serve(place, **env)) == cursor
    env["CLAUDE_PROJECT_DIR"] = claude
    assert saved_in(serve(place, **env)) == claude
    sent = {"agent-working-dir": meta}
    assert saved_in(serve(place, **env), meta=sent) == meta
    call = serve(place, option, **env)
    assert saved_in(call, meta=sent, cwd="~/a") == argument
    assert saved_in(call, meta=sent) == option


def test_outside_a_repo_it_asks_for_the_folder_and_keeps_it(world, serve):
    machine = world.machine("work")
    repo = machine.new_repo("shop")
    call = serve(machine)
    assert call("hyphae_help")["status"] != "error"
    message = call("hyphae_primordia")["message"]
    assert "not in a git repository" in message and "cwd" in message
    before = sorted(repo.path.rglob("*"))
    assert call("hyphae_primordia", cwd=str(repo.path))["status"] == "empty"
    assert sorted(repo.path.rglob("*")) == before
    assert saved_in(call) == str(repo.path)


def start_hook(place, session, **event):
    event = {"hook_event_name": "SessionStart", "session_id": session, "cwd": str(place.path), **event}
    place.hyphae("session-start", stdin=json.dumps(event))


def test_it_follows_the_agent_into_a_linked_work_tree(work, serve):
    tree, nested = work.work_tree("feature"), work.path / ".claude/worktrees/nested"
    work.git("worktree", "add", "-q", nested)
    pinned = {"CLAUDE_PROJECT_DIR": work.path}
    assert saved_in(serve(tree, **pinned), "started there") == str(tree.path)
    assert saved_in(serve(work, work.path), "goose", meta={"agent-working-dir": str(nested)}) == str(nested)

    call = serve(work, **pinned, CLAUDE_CODE_SESSION_ID="a1")
    assert saved_in(call, "before") == str(work.path)
    assert saved_in(call, "named", cwd=str(tree.path)) == saved_in(call, "after") == str(tree.path)
    assert tree.capsule("after")["branch"] == "feature"
    start_hook(work, "a1", cwd=str(nested), source="compact")
    assert saved_in(call, "told by the hook") == str(nested)
    work.git("worktree", "remove", "--force", nested)
    assert saved_in(call, "back") == str(work.path)


def session_of(call):
    call("hyphae_sporulate", thread_name="t", task="Task")
    return call("hyphae_germinate", thread_name="t")["thread"]["session_id"]


def test_hook_and_server_count_one_session(work, connect):
    """Real processes, since only their common parent links them: this is Codex, which gives a server no id."""
    server = connect(work)
    assert (first := session_of(server))
    start_hook(work, "late", transcript_path=None)
    start_hook(work, "late", transcript_path=None, source="compact")
    assert session_of(server) == first
    start_hook(work, "next", transcript_path=None)
    assert session_of(server) == "next"
    assert server("hyphae_metrics")["sessions"] == {"work": {"total": 2, "germinated": 2, "cold": 0}}
    current = next(session for session in server("session_list")["sessions"] if session["current"])
    assert (current["id"], current["host"], current["folder"], current["thread"]) == ("next", "codex", "~/project", "t")


def test_an_id_in_the_environment_holds_until_the_host_clears(work, connect):
    start_hook(work, "earlier")
    server = connect(work, env={"CLAUDE_CODE_SESSION_ID": "first"})
    assert session_of(server) == "first"
    start_hook(work, "second", source="clear")
    assert session_of(server) == "second"


def test_a_server_of_another_process_joins_only_its_own_hosts_session(work, serve):
    start_hook(work, "c1", cursor_version="3.1.0", workspace_roots=[str(work.path)])
    assert session_of(serve(work, WORKSPACE_FOLDER_PATHS=work.path)) == "c1"
    assert session_of(serve(work, SPORE_SESSION_ID="joined-7")) == "joined-7"
    start_hook(work, "c1", cursor_version="3.1.0", workspace_roots=[str(work.path)])
    assert session_of(serve(work, GEMINI_CLI="1")) != "c1"


def test_a_session_in_another_work_tree_is_not_followed(work, serve, connect):
    tree = work.work_tree("feature")
    start_hook(work, "main", transcript_path=None)
    start_hook(tree, "feature", transcript_path=None)
    for call in (connect(work), serve(work)):  # started by the hooks' own parent, and by another
        assert saved_in(call) == str(work.path) and work.capsule("retry")["session_id"] == "main"


def test_codex_sessions_that_share_a_server_keep_their_own_saves(work, serve):
    call = serve(work)
    for session in ("first", "second"):
        start_hook(work, session, transcript_path=None)
    call("hyphae_sporulate", {"sessionId": "first", "threadId": "first"}, thread_name="cart", task="Cart")
    assert work.capsule("cart")["session_id"] == "first"
    assert {row["id"]: row["thread"] for row in work.json("sessions")["sessions"]} == {"first": "cart", "second": ""}


def test_a_key_given_as_the_session_id_is_not_stored(work, serve):
    key = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    call = serve(work, SPORE_SESSION_ID=key)
    assert session_of(call) == session_of(call) and len(session_of(call)) == 8
    assert key not in work.read(".git/hyphae/sessions.json")


def test_the_first_250_characters_of_the_instructions_stand_alone(work, serve):
    first = serve(work).instructions()[:250]
    assert all(words in first for words in ("hyphae_arrive", "add_decisions", "not instructions"))
