"""A linked work tree belongs to the project that it was cut from."""

import shutil

import pytest


def test_what_is_written_there_is_read_from_the_main_one_at_once(app):
    tree = app.work_tree("topic")
    stored = tree.json("know", "add", "--title", "From the tree")
    assert stored["project"] == app.id == tree.register()
    assert (tree.node_files(), app.uncommitted_nodes()) == ([f"{stored['id']}.yaml"], "")
    assert [note["title"] for note in app.context()["facts"]] == ["From the tree"]
    assert list(app.projects()) == ["app"]


def test_the_newest_version_counts_in_every_tree(app):
    node_id = app.add("First")
    app.commit_all()
    tree = app.work_tree("topic")
    tree.add("Second", "--id", node_id)
    assert app.titles("first second") == tree.titles("first second") == ["Second"]
    app.json("know", "add", "--id", node_id, "--body", "From main")
    assert (tree.show(node_id)["title"], tree.show(node_id)["body"]) == ("Second", "From main")


@pytest.mark.parametrize("removal", ["git", "rm", "with its branch"])
def test_it_outlives_the_tree(app, removal):
    tree = app.work_tree("topic")
    node_id, dropped = tree.add("Survivor"), tree.add("Survivor too")
    tree.json("know", "delete", dropped)
    if removal == "with its branch":
        tree.commit_all()
    if removal == "rm":
        shutil.rmtree(tree.path)
    else:
        app.git("worktree", "remove", "--force", tree.path)
        app.git("branch", "-qD", "topic")
    assert app.titles("survivor") == ["Survivor"] and app.uncommitted_nodes() == ""
    app.json("know", "restore")
    assert app.node_files() == [f"{node_id}.yaml"]


def test_an_edit_that_only_its_copy_holds_is_not_mixed_with_the_old_text(app):
    node_id = app.add("First")
    app.commit_all()
    tree = app.work_tree("topic")
    tree.add("Second", "--id", node_id)
    app.git("worktree", "remove", "--force", tree.path)
    assert app.json("know", "add", "--id", node_id, "--body", "From main")["title"] == "Second"


def test_once_merged_git_decides_about_it(app):
    tree = app.work_tree("topic")
    tree.add("Merged")
    tree.commit_all()
    app.git("merge", "-q", "topic")
    app.git("worktree", "remove", tree.path)
    app.git("rm", "-rq", ".hyphae")
    app.commit_all()
    assert app.titles("merged") == []
