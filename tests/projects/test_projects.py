"""The registry: ids, markers, links, and folders that move or go."""

import re
import shutil

import pytest
from support.knowledge import Desk, clone, new_repo


def test_the_id_comes_from_the_remote_however_it_is_spelled(world):
    ids = set()
    for number, url in enumerate(["git@example.com:Acme/app.git", "https://me:pw@example.com/acme/app/"]):
        repo = new_repo(world.machine(f"m{number}"), f"folder{number}")
        repo.git("remote", "add", "origin", url)
        ids.add((repo.register(), repo.sub("api").register()))
        assert "pw" not in "".join(path.read_text() for path in repo.path.glob(".git/hyphae/state/projects/*"))
    ((top, inner),) = ids
    assert top != inner and re.fullmatch("[0-9a-f]{8}", top)


def test_without_a_remote_the_id_comes_from_the_first_commit(world, machine):
    first = new_repo(machine, "first")
    other = world.machine("other")
    shutil.copytree(first.path, other.path / "copy")
    assert first.register() == Desk(other.path / "copy", other).register() != new_repo(machine, "third").register()


def test_a_registration_outlasts_a_new_remote(app):
    app.add("Early")
    app.git("remote", "add", "origin", "https://example.com/acme/app")
    assert app.register() == app.id
    assert [note["title"] for note in app.context()["facts"]] == ["Early"]


def test_a_repo_with_no_commit_keeps_its_id(machine):
    repo = Desk.at(machine.new_repo("fresh"))
    project = repo.register()
    repo.commit()
    assert repo.json("know", "add", "--title", "T")["project"] == project


def test_registering_adds_one_file_to_the_store_without_this_machines_paths(app):
    [entry] = app.path.glob(".hyphae/projects/*")
    assert app.status() == f"?? .hyphae/projects/{entry.name}" and app.projects()["app"]["current"] is True
    assert "~/app" not in entry.read_text() and str(app.path) not in entry.read_text()


@pytest.mark.parametrize("marker", [".hyphae-project", ".canopy-project"])
def test_a_marker_registers_its_folder(machine, marker):
    repo = new_repo(machine, "mono")
    repo.write(f"api/{marker}", "")
    project = repo.sub("api/src").json("know", "add", "--title", "T")["project"]
    assert repo.projects()["api"]["id"] == project == repo.register("api")
    assert repo.json("know", "add", "--title", "T")["project"] == repo.projects()["mono"]["id"] != project


def test_update_search_and_delete(app, lib):
    lib.add("Outlives its entry")
    app.json("project", "update", "lib", "--name", "Payments", "--description", "Card billing", "--tag", "go,grpc")
    row = app.projects()["Payments"]
    assert (row["id"], row["description"], row["tags"], row["current"]) == (
        lib.id,
        "Card billing",
        ["go", "grpc"],
        False,
    )
    for query, names in {"BILLING": ["Payments"], "grpc card": ["Payments"], "app": ["app"], "nope": []}.items():
        assert [row["name"] for row in app.json("project", "search", query)["projects"]] == names
    app.json("project", "link", ".", "payments", "--relation", "extends")
    assert app.json("project", "delete", lib.id[:6])["status"] == "deleted"
    assert list(app.projects()) == ["app"] and app.projects()["app"]["links"] == []
    assert app.titles("outlives") == ["Outlives its entry"]
    assert lib.register() == lib.id


def test_a_name_that_fits_two_projects_lists_them(app, lib):
    lib.json("project", "update", "--name", "App")
    assert sorted(app.json("project", "delete", "APP", code=1)["candidates"]) == sorted([app.id, lib.id])


@pytest.mark.parametrize("relation", ["depends_on", "complements", "extends", "publishes", "relates_to"])
def test_reads_follow_a_link_outwards_only(app, lib, relation):
    app.add("Shared word here")
    theirs = lib.add("Shared word there")
    assert app.json("project", "link", app.id, "../lib", "--relation", relation)["status"] == "linked"
    via = {"id": theirs, "via_project": lib.id, "via_relation": relation}
    (related,) = app.context()["related"]
    assert related.items() >= via.items()
    hits = {hit["title"]: hit for hit in app.hits("shared", "--here")}
    assert hits["Shared word there"].items() >= via.items() and "via_project" not in hits["Shared word here"]
    assert lib.context()["related"] == [] and lib.titles("shared", "--here") == ["Shared word there"]
    assert len(lib.titles("shared")) == 2
    assert [row["id"] for row in lib.context()["dependency_impact"]] == [app.id] * (relation == "depends_on")
    app.json("project", "link", app.id, lib.id, "--relation", relation, "--remove")
    assert app.context()["related"] == []


@pytest.mark.parametrize(
    ("target", "relation", "code", "said"),
    [
        ("lib", "contains", 1, "derived"),
        ("lib", "likes", 2, "depends_on"),
        ("app", "extends", 1, "Both ends"),
        ("nowhere", "extends", 1, "no project 'nowhere'"),
    ],
)
def test_a_refused_link(app, lib, target, relation, code, said):
    assert said in app.hyphae("project", "link", "app", target, "--relation", relation, code=code).stderr
    assert app.projects()["app"]["links"] == []


def test_knowledge_is_never_copied_between_stores(app, lib):
    theirs = lib.add("Confidential words")
    mine = app.add("Mine", "--relate", f"uses:{theirs[:6]}")
    assert app.show(mine)["relations"][0]["title"] == "Confidential words" == app.titles("confidential")[0]
    for command in (["add", "--id", theirs, "--body", "x"], ["delete", theirs]):
        assert "~/lib" in app.hyphae("know", *command, code=1).stderr
    assert [path for path in app.path.rglob("*") if path.is_file() and b"onfidential" in path.read_bytes()] == []


def test_a_store_that_is_gone_or_broken_holds_nothing_up(app, lib):
    app.add("Still here")
    lib.write(".git/HEAD", "rubbish")
    assert "~/lib was left out" in app.hyphae("know", "search", "still").stderr
    shutil.rmtree(lib.path)
    assert app.titles("still") == ["Still here"]
    assert app.json("project", "clean")["forgotten_stores"] == ["~/lib"]


def test_the_registry_and_search_work_from_outside_any_repo(machine):
    outside, repo = Desk(machine.path, machine), new_repo(machine, "app")
    assert "not in a git repository" in outside.hyphae("project", "list", code=1).stderr
    project = outside.register("app")
    assert repo.json("know", "add", "--title", "Seen from afar")["project"] == project
    assert outside.titles("afar") == ["Seen from afar"] and outside.projects()["app"]["current"] is False
    for command in (["project", "register"], ["know", "add", "--title", "T"]):
        assert "not in a git repository" in outside.hyphae(*command, code=1).stderr


def test_a_monorepo(app):
    api, web, deep = app.sub("services/api"), app.sub("services/api-web"), app.sub("services/api/v2")
    api_id, web_id, deep_id = api.register(), web.register(), app.register("services/api/v2")
    for desk, title in ((app, "Top"), (api, "Api"), (web, "Web"), (deep, "Deep")):
        desk.sub("src").add(f"{title} rule")

    def related(desk):
        return {note["title"]: (note["via_project"], note["via_relation"]) for note in desk.context()["related"]}

    assert [note["title"] for note in api.context()["facts"]] == ["Api rule"]
    assert related(api) == {"Top rule": (app.id, "inherited:contains"), "Deep rule": (deep_id, "contains")}
    assert related(web) == {"Top rule": (app.id, "inherited:contains")}
    assert related(deep) == {"Top rule": (app.id, "inherited:contains"), "Api rule": (api_id, "inherited:contains")}
    links = {(link["relation"], link["id"]) for link in app.projects()["app"]["links"]}
    assert links == {("contains", api_id), ("contains", web_id)}
    web.json("project", "link", ".", "../api", "--relation", "depends_on")
    assert related(web)["Api rule"] == (api_id, "depends_on")
    assert "Changes here can break\napi-web\n" in api.hyphae("know", "context").stdout


def test_clean_drops_the_entry_and_keeps_the_knowledge(app):
    gone = app.sub("gone")
    project = gone.register()
    gone.add("Learned there")
    gone.path.rmdir()
    assert [row["id"] for row in app.json("project", "clean")["removed"]] == [project]
    assert list(app.projects()) == ["app"] and app.titles("learned") == ["Learned there"]
    assert app.hyphae("project", "clean").stdout == "Nothing to clean.\n"


def test_remap_keeps_the_id_of_a_folder_and_of_those_inside_it(app):
    project, inner = app.sub("old").register(), app.sub("old/inner").register()
    app.sub("old").add("Before the move")
    (app.path / "old").rename(app.path / "new")
    assert app.json("project", "remap", "old", "new")["id"] == project
    assert [note["title"] for note in app.sub("new").context()["facts"]] == ["Before the move"]
    assert app.sub("new/inner").context()["project"] == inner
    assert app.json("project", "clean")["removed"] == []
    assert app.sub("old").register() != project


def test_a_repo_that_moved_is_found_again(app, lib):
    lib.add("Moves along")
    moved = Desk(lib.path.rename(lib.path.with_name("lib2")), lib.machine)
    assert moved.context()["project"] == lib.id
    app.json("project", "remap", lib.id, moved.path)
    assert app.titles("moves") == ["Moves along"] and app.projects()["lib"]["path"] == str(moved.path)


def test_a_home_store_serves_repos_and_plain_folders(world, machine):
    notes = clone(machine, world.remote("notes"), init=None)
    machine.git("config", "--global", "hyphae.home", "~/notes")
    repo, plain = new_repo(machine, "team"), Desk(machine.path, machine).sub("papers")
    repo_id, plain_id = repo.register(), plain.register()
    repo.add("Of the repo")
    plain.sub("drafts").add("Of the folder")
    assert len(notes.node_files()) == 2 and not (repo.path / ".hyphae").exists()
    assert [note["title"] for note in plain.context()["facts"]] == ["Of the folder"]
    for desk, project, name in ((repo, repo_id, "team2"), (plain, plain_id, "papers2")):
        old, moved = desk.path, Desk(desk.path.rename(machine.path / name), machine)
        assert moved.json("project", "remap", old)["id"] == project
        assert len(moved.context()["facts"]) == 1
    assert notes.json("project", "clean")["removed"] == []


def test_a_marked_folder_can_be_linked_before_anything_is_written_there(app, machine):
    marked = new_repo(machine, "marked")
    marked.write(".hyphae-project", "")
    marked.type_node("aa1", "Typed there", f"project: '{marked.context()['project']}'\n")
    assert (
        app.hyphae("project", "link", ".", "../marked", "--relation", "extends").stdout
        == "Linked: app extends marked\n"
    )
    assert [note["title"] for note in app.context()["related"]] == ["Typed there"]
    assert "still marks the folder" in app.hyphae("project", "delete", "marked").stderr


def test_remap_refuses_a_folder_that_is_taken_or_in_another_store(app, lib):
    app.sub("a").register()
    assert "registered as app" in app.hyphae("project", "remap", "a", ".", code=1).stderr
    assert "never copied between stores" in app.hyphae("project", "remap", "a", lib.sub("a").path, code=1).stderr
    assert app.projects()["a"]["folder"] == "a"


def test_a_folder_of_repos_contains_them_and_moves_with_them(world, machine):
    clone(machine, world.remote("notes"), init=None)
    machine.git("config", "--global", "hyphae.home", "~/notes")
    inner, outer = new_repo(machine, "code/app"), Desk(machine.path / "code", machine)
    outer_id, _ = outer.register(), inner.register()
    outer.add("House style")
    moved = Desk(outer.path.rename(machine.path / "src"), machine)
    moved.json("project", "remap", "code")
    assert moved.projects()["app"]["path"] == str(moved.path / "app")
    (note,) = moved.sub("app").context()["related"]
    assert (note["via_project"], note["via_relation"]) == (outer_id, "inherited:contains")


def test_an_unreadable_entry_is_named_and_never_overwritten(app, lib):
    [entry] = lib.path.glob(".hyphae/projects/*")
    entry.write_text("<<<<<<< a\nname: x\n=======\n>>>>>>> b\n")
    listed = app.json("project", "list")
    assert [row["name"] for row in listed["projects"]] == ["app", "lib"]  # from the copy that its clone keeps
    assert lib.id in listed["problems"][0]["file"]
    lib.hyphae("project", "update", "--description", "Shared code", code=None)
    assert entry.read_text().startswith("<<<")


def test_the_list_as_text(app, lib):
    app.json("project", "update", "--description", "Shop", "--tag", "go")
    app.json("project", "link", ".", "lib", "--relation", "depends_on")
    assert app.hyphae("project", "list").stdout.splitlines() == [
        f"*  {app.id}  app  ~/app  Shop; #go; depends_on lib",
        f"   {lib.id}  lib  ~/lib",
    ]
