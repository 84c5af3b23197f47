"""Many nodes stored in one call, as `import` does."""

from hyphae.knowledge.batch import SourcedNode, store_nodes

QUEUE = SourcedNode("adr/1.md", "Use a queue", "It survives a restart.", tags=["adr"], relations=[("uses", "adr/2.md")])
SQLITE = SourcedNode("adr/2.md", "Use SQLite")


def stored(desk, *nodes, **options):
    with desk.store() as store:
        return store_nodes(store, nodes, **options)


def changes(desk, *nodes, **options):
    return [outcome.change for outcome in stored(desk, *nodes, **options)]


def test_storing_again_changes_nothing_and_ids_are_the_same_in_every_clone(work, personal):
    assert changes(work, QUEUE, SQLITE, dry_run=True) == ["created"] * 2
    assert work.node_files() == [] and work.projects() == {}
    (queue,), (sqlite,) = stored(work, QUEUE), stored(work, SQLITE)
    node = work.show(queue.id)
    assert (node["tags"], node["relations"]) == (
        ["adr"],
        [{"relation": "uses", "id": sqlite.id, "title": "Use SQLite"}],
    )
    assert [outcome.id for outcome in stored(personal, QUEUE, SQLITE)] == [queue.id, sqlite.id]

    work.add("Use one queue", "--id", queue.id, "--tag", "mine")
    work.commit_all()
    moved = SourcedNode("elsewhere/2.md", SQLITE.title)
    assert changes(work, QUEUE, SQLITE) == ["unchanged"] * 2 and changes(work, moved) == ["unchanged"]
    assert work.status() == ""

    edited = SourcedNode(QUEUE.source, QUEUE.title, "It survives a crash.", tags=["adr"])
    assert changes(work, SourcedNode("empty.md", " "), edited) == ["failed", "updated"]
    node = work.show(queue.id)
    assert (node["body"], node["tags"]) == (edited.body, ["mine", "adr"])
    work.json("know", "delete", sqlite.id)
    assert changes(work, SQLITE) == ["unchanged"]
    work.hyphae("know", "restore", sqlite.id)
    assert work.show(sqlite.id)["title"] == SQLITE.title


def test_two_texts_under_one_source_are_both_kept(app):
    nodes = [SourcedNode("Ada", "Ada", body) for body in ("Likes tea", "Owns billing", "Likes tea")]
    assert changes(app, *nodes) == ["created", "created", "unchanged"]
    assert changes(app, *nodes) == ["unchanged"] * 3 and len(app.node_files()) == 2
