"""The MCP tools, each against the command that it mirrors."""

import json

import pytest
from support.knowledge import TOOLS

from hyphae.errors import UsageError


def test_the_definitions_keep_to_their_share_of_the_budget():
    assert len(json.dumps(TOOLS.definitions(), separators=(",", ":"))) <= 4800


def test_a_read_gives_the_object_that_its_command_prints(app):
    node_id = app.tool("intelligence_upsert", kind="pattern", title="Retry", body="B", tags=["t"], id="")["id"]
    app.tool("scheduled_prompts", text="Check", delay="2h")
    for command, name, arguments in [
        (["know", "search", "retries"], "intelligence_search", {"query": "retries", "limit": 0, "kind": ""}),
        (["know", "context"], "intelligence_get_context", {"budget": 0}),
        (["know", "show", node_id], "intelligence_admin", {"action": "show", "id": node_id}),
        (["know", "walk", "--depth", "1"], "intelligence_admin", {"action": "walk", "depth": 1}),
        (["activity"], "intelligence_admin", {"action": "activity"}),
        (["project", "list"], "project", {"action": "list"}),
        (["project", "search", "zz"], "project", {"action": "search", "query": "zz"}),
        (["project", "clean"], "project", {"action": "clean"}),
        (["sessions"], "session_list", {}),
        (["remind"], "scheduled_prompts", {}),
        (["protocol", "test_run"], "get_tools", {"scope": "test_run"}),
    ]:
        printed = app.json(*command)
        printed.pop("notices", None)
        assert app.tool(name, **arguments) == printed


def test_the_writes(app, lib):
    node_id = app.tool("intelligence_upsert", title="Kept", body="Kept too", tags=["t"])["id"]
    app.tool("intelligence_upsert", id=node_id, title="", body="", tags=[], relations=[f"about:{lib.id}"])
    shown = app.show(node_id)
    assert (shown["title"], shown["body"], shown["tags"], len(shown["relations"])) == ("Kept", "Kept too", ["t"], 1)
    assert app.tool("intelligence_admin", action="delete", id=node_id)["status"] == "deleted"
    for action, links in (("link_projects", 1), ("unlink_projects", 0)):
        app.tool("intelligence_admin", action=action, to_project="lib", relation="extends")
        assert len(app.projects()["app"]["links"]) == links
    inner = app.tool("project", action="register", path=str(app.sub("a").path), name="Inner")["id"]
    app.tool("project", action="update", id=inner, description="D")
    app.tool("project", action="remap", id=inner, path=str(app.sub("b").path))
    assert [app.projects()["Inner"][key] for key in ("description", "folder")] == ["D", "b"]
    app.tool("project", action="delete", id=inner)
    assert sorted(app.projects()) == ["app", "lib"]
    reminder = app.tool("scheduled_prompts", action="schedule", text="T", at="2099-01-01")["id"]
    assert app.tool("scheduled_prompts", action="cancel", id=reminder)["status"] == "cancelled"


@pytest.mark.parametrize(
    ("name", "action"),
    [("intelligence_admin", "delete"), ("project", "delete"), ("project", "remap"), ("scheduled_prompts", "cancel")],
)
def test_an_action_that_changes_something_never_guesses_what(app, name, action):
    with pytest.raises(UsageError, match="needs id"):
        app.tool(name, action=action)


def test_the_commands_names_for_arguments_are_understood(app, lib):
    node_id = app.tool("intelligence_upsert", title="Kept", relate=[{"type": "about", "target": lib.id}])["id"]
    assert len(app.show(node_id)["relations"]) == 1
    assert app.tool("intelligence_search", text="kept")["results"][0]["id"] == node_id
    assert app.tool("intelligence_admin", action="link_projects", to="lib", relation="extends")["status"] == "linked"
    assert app.tool("scheduled_prompts", prompt="T", **{"in": "2h"})["status"] == "scheduled"
