"""Knowledge, projects and reminders between machines, by plain git push and git pull."""

import asyncio
import json
import shutil

import pytest
from mcp import Client, StdioServerParameters
from support.knowledge import clone
from world import BIN

from hyphae.sessions.reminders import deliver_due

pytestmark = pytest.mark.slow


def over_mcp(desk, *calls):
    """The replies of a real server, started in this clone."""

    async def talk():
        server = StdioServerParameters(command=str(BIN / "git-hyphae"), args=["mcp"], env=desk.env, cwd=desk.path)
        async with Client(server) as client:
            return [json.loads((await client.call_tool(*call)).content[0].text) for call in calls]

    return asyncio.run(talk())


def hand_over(sender, receiver):
    if sender.out("config", "hyphae.home", code=None):
        sender.commit()  # a pull with no news runs no hook, and so does not fetch the home repo
    sender.git("push", "-q")
    receiver.git("pull", "-q", "--no-edit")


def delivered(desk):
    with desk.store() as store:
        return deliver_due(store)


def test_a_fact_written_through_mcp_is_found_on_another_clone(work, personal):
    registered, stored = over_mcp(
        work,
        ("project", {"action": "register"}),
        ("intelligence_upsert", {"kind": "fact", "title": "Webhooks retry five times"}),
    )
    hand_over(work, personal)
    (hit,) = personal.hits("retries")
    assert (hit["id"], hit["project"]) == (stored["id"], registered["id"])
    assert personal.json("activity", "--kind", "knowledge")["events"][0]["via"] == "mcp"
    assert work.in_sync() and personal.in_sync()


@pytest.mark.parametrize("setup", ["repo", "side", "home"])
def test_adding_changing_and_deleting_travel_in_every_setup(world, origin, setup):
    notes, desks = world.remote("notes"), []
    for name in ("work", "personal"):
        machine = world.machine(name)
        if setup == "home":
            machine.clone(notes, init=None)
        init = {"repo": [], "side": ["--side"], "home": ["--home", machine.path / "notes"]}[setup]
        desks.append(clone(machine, origin, f"{name}-code", init=init))
    work, personal = desks
    project = work.register()
    kept, dropped = work.add("First words"), work.add("First to go")
    hand_over(work, personal)
    assert {note["id"] for note in personal.context()["facts"]} == {kept, dropped}
    assert personal.json("know", "add", "--id", kept, "--title", "Second words")["project"] == project
    personal.json("know", "delete", dropped)
    hand_over(personal, work)
    assert work.titles("first second") == personal.titles("first second") == ["Second words"]
    assert work.show(kept)["machine"] == "personal" and work.in_sync() and personal.in_sync()
    assert any(path.startswith(".hyphae/") for path in origin.files("main")) == (setup == "repo")


@pytest.mark.parametrize("init", [[], ["--side"]], ids=["repo", "side"])
def test_edits_of_one_node_on_two_machines_merge(world, origin, init):
    work, personal = (clone(world.machine(name), origin, init=init) for name in ("work", "personal"))
    work.register()
    node_id = work.add("Title", "--body", "Base")
    hand_over(work, personal)
    work.json("know", "add", "--id", node_id, "--body", "Base\nFrom work", "--tag", "w")
    personal.json("know", "add", "--id", node_id, "--body", "Base\nFrom personal", "--title", "Better")
    work.git("push", "-q")
    personal.hyphae("sync")
    work.git("pull", "-q")
    node = work.show(node_id)
    assert (node["title"], node["tags"]) == ("Better", ["w"])
    assert sorted(node["body"].split("\n")) == ["Base", "From personal", "From work"]


def test_two_clones_that_register_before_they_meet_have_one_project(work, personal):
    project = work.register("--tag", "w")
    assert personal.register("--description", "D") == project
    work.add("From work")
    personal.add("From personal")
    hand_over(work, personal)
    hand_over(personal, work)
    for desk in (work, personal):
        (row,) = desk.projects().values()
        assert (row["id"], row["tags"], row["description"]) == (project, ["w"], "D")
        assert (row["machines"], row["path"]) == (["personal", "work"], str(desk.path))
        assert len(desk.context()["facts"]) == 2
    personal.json("project", "update", project, "--tag", "p")
    hand_over(personal, work)
    assert [(row["tags"], row["description"]) for row in work.projects().values()] == [(["p"], "D")]


@pytest.mark.parametrize("shared", [False, True], ids=["a store each", "one home store"])
def test_two_linked_projects(world, shared):
    remotes = {name: world.remote(name) for name in ("app", "lib", "notes")}
    desks = []
    for machine in map(world.machine, ("work", "personal")):
        init = ["--home", machine.clone(remotes["notes"], init=None).path] if shared else []
        desks += [clone(machine, remotes[name], f"{machine.name}/{name}", init=init) for name in ("app", "lib")]
    app, lib, other_app, other_lib = desks
    app_id, lib_id = app.register(), lib.register()
    node_id = lib.add("Tokens expire hourly")
    app.json("project", "link", ".", "lib", "--relation", "depends_on")
    hand_over(lib, other_lib)
    hand_over(app, other_app)
    (related,) = other_app.context()["related"]
    assert (related["id"], related["via_project"], related["via_relation"]) == (node_id, lib_id, "depends_on")
    assert [row["id"] for row in other_lib.context()["dependency_impact"]] == [app_id]
    assert other_app.projects()["app"]["path"] == str(other_app.path)
    assert [path for path in remotes["app"].files("main") if "knowledge" in path] == []


def test_a_monorepo(work, personal):
    work.commit("api/main.py")
    top, api = work.register(), work.register("api")
    work.add("Format with tabs")
    work.sub("api").add("Ports start at 8000")
    hand_over(work, personal)
    context = personal.sub("api").context()
    assert (context["project"], [note["title"] for note in context["facts"]]) == (api, ["Ports start at 8000"])
    assert [(note["via_project"], note["via_relation"]) for note in context["related"]] == [(top, "inherited:contains")]


def test_clean_keeps_a_project_that_lives_on_another_machine(work, personal):
    theirs = work.sub("only-there").register()
    both = work.sub("on-both").register()
    hand_over(work, personal)
    personal.sub("on-both").add("Seen here too")
    shutil.rmtree(personal.path / "on-both")
    cleaned = personal.json("project", "clean")
    assert (cleaned["removed"], [row["id"] for row in cleaned["kept_elsewhere"]]) == ([], [both])
    assert {row["id"]: row["machines"] for row in personal.projects().values()} == {theirs: ["work"], both: ["work"]}


def test_a_work_trees_node_rides_its_push(work, personal, origin):
    work.register()
    tree = work.work_tree("topic")
    node_id = tree.add("From the tree")
    tree.git("push", "-qu", "origin", "topic")
    assert f".hyphae/knowledge/{node_id}.yaml" in origin.files("topic")
    personal.git("pull", "-q")
    assert [note["id"] for note in personal.context()["facts"]] == [node_id]


def test_a_removed_trees_node_rides_the_next_push(work, personal):
    work.register()
    tree = work.work_tree("topic")
    tree.add("Orphan")
    work.git("worktree", "remove", "--force", tree.path)
    hand_over(work, personal)
    assert personal.titles("orphan") == ["Orphan"]


@pytest.mark.parametrize(
    "rest", [f"body: ghp_{'a1B2c3D4e5F6' * 3}\n", "<<<<<<< a\nbody: x\n=======\n>>>>>>> b\n"], ids=["secret", "markers"]
)
def test_a_node_passes_the_guards_that_a_capsule_does(work, origin, rest):
    work.type_node("bad", "Typed by hand", rest)
    work.type_node("good", "Typed by hand")
    assert "knowledge/bad.yaml" in work.git("push").stderr
    assert [path for path in origin.files("main") if "knowledge" in path] == [".hyphae/knowledge/good.yaml"]


def test_a_reminder_is_not_delivered_where_its_delivery_is_known(world, origin, work, personal):
    twin = clone(work.machine, origin, "twin")
    teammate = clone(world.machine("desk", author="Ana"), origin)
    work.json("remind", "Check the deploy", "--at", "2001-01-01")
    hand_over(work, twin)
    teammate.git("pull", "-q")
    assert (delivered(teammate), delivered(twin), delivered(work)) == ([], ["Check the deploy"], [])
    hand_over(twin, personal)
    assert delivered(personal) == []


def test_a_reminder_comes_at_session_start_or_with_a_tool_reply(work, personal):
    work.json("remind", "Check the deploy", "--in", "0")
    hand_over(work, personal)
    from_host = '{"hook_event_name": "SessionStart", "session_id": "one", "source": "startup"}'
    starts = [personal.run("git", "hyphae", "session-start", stdin=from_host).stdout for _ in range(2)]
    assert ["Check the deploy" in text for text in starts] == [True, False]
    replies = over_mcp(
        personal, ("scheduled_prompts", {"text": "Stretch", "at": "2001-01-01"}), *[("session_list", {})] * 2
    )
    assert [text for reply in replies for text in reply.get("due_reminders", [])] == ["Stretch"]
    assert any(session["current"] for session in replies[-1]["sessions"])


def test_activity_travels_and_hook_firings_do_not(work, personal):
    work.save("retry", task="T")
    hand_over(work, personal)
    personal.json("germinate", "retry")
    personal.json("senescence", "retry")
    personal.hyphae("sync")
    work.git("pull", "-q")
    events = work.json("activity")["events"]
    assert [(event["machine"], event["summary"]) for event in reversed(events) if event["kind"] != "hook"] == [
        ("work", "began retry"),
        ("personal", "took over retry from work"),
        ("personal", "closed retry"),
        ("personal", "synced"),
    ]
    assert "hook:pre-push" in [event["via"] for event in events]
    assert "hook:pre-push" not in [event["via"] for event in personal.json("activity")["events"]]
    (seen,) = work.json("sessions")["elsewhere"]
    assert (seen["machine"], seen["thread"]) == ("personal", "retry")


def test_an_update_on_a_branch_that_is_behind_drops_no_line_of_either(work):
    work.hyphae("project", "register")
    node_id = work.json("know", "add", "--title", "T", "--body", "base")["id"]
    work.git("add", "-A")
    work.git("commit", "-qm", "Node")
    for branch in ("older", "newer"):
        work.git("switch", "-qc", branch, "main")
        work.hyphae("know", "add", "--id", node_id, "--body", f"base\n{branch}")
        work.git("commit", "-qam", branch)
    work.git("switch", "-q", "older")
    work.hyphae("know", "add", "--id", node_id, "--tag", "t")
    work.git("commit", "-qam", "Tag")
    work.git("merge", "newer")
    assert sorted(work.capsule(node_id, "knowledge")["body"].split()) == ["base", "newer", "older"]


def test_a_copy_is_read_until_the_default_branch_has_had_the_node(work, personal):
    kept, reverted, removed = (work.add(f"Copied {word}") for word in ("kept", "reverted", "removed"))
    work.hyphae("leave")
    personal.git("pull", "-q")
    assert len(personal.titles("copied")) == 3 and personal.status() == ""
    assert personal.add("Copied kept") == kept and personal.status() == ""

    work.git("clean", "-qfd")
    assert len(work.json("know", "restore")["nodes"]) == 3 == len(work.node_files())
    work.commit_all()
    work.add("Copied by mistake", "--id", reverted)
    work.hyphae("leave")
    work.commit_all()
    work.git("push", "-q")
    work.git("revert", "--no-edit", "HEAD")
    work.git("rm", "-q", f".hyphae/knowledge/{removed}.yaml")
    work.git("commit", "-q", "-m", "Remove a note")
    assert sorted(work.titles("copied")) == ["Copied kept", "Copied reverted"]
    hand_over(work, personal)
    assert sorted(personal.titles("copied")) == ["Copied kept", "Copied reverted"]


def test_arrive_recalls_the_notes_that_name_the_files_left_half_done(work, personal):
    work.hyphae("init", "--code")
    work.add("Never import it at start-up", "--body", "That goes for hooks/queue.py.")
    work.add("The logo is green")
    work.git("switch", "-qc", "topic")
    work.write("src/hooks/queue.py", "half done\n")
    work.hyphae("leave")
    brief = personal.json("arrive")["brief"]
    assert "Never import it at start-up" in brief and "logo" not in brief
