"""know walk and know context, and what threads give and take."""

import json

import pytest
from support.knowledge import clone, new_repo

from hyphae.search.context import context as context_of
from hyphae.search.for_thread import knowledge_for
from hyphae.text.lines import count_tokens


@pytest.fixture
def ring(app):
    for node_id, following in {"a1": "b1", "b1": "c1", "c1": "d1", "d1": "e1", "e1": "a1"}.items():
        app.type_node(node_id, node_id[0].upper(), f"relations: ['next:{following}', 'lost:ff']\n")
    return app


def walked(desk, *args):
    return {node["id"]: node["depth"] for node in desk.json("know", "walk", *args)["nodes"]}


def test_a_walk_keeps_to_its_depth_and_ends_on_a_cycle(ring):
    assert walked(ring, "a1", "--depth", "0") == {"a1": 0}
    assert walked(ring, "a1", "--depth", "1") == {"a1": 0, "b1": 1, "e1": 1}
    whole = ring.json("know", "walk", "a1", "--depth", "1000000")
    assert (len(whole["nodes"]), len(whole["edges"]), whole["truncated"]) == (5, 5, False)
    assert ring.json("know", "walk", "a1", "--limit", "2")["truncated"] is True
    assert ring.json("know", "walk", "zz", code=1)["status"] == "not_found"


def test_the_tree(ring):
    assert ring.hyphae("know", "walk", "a1", "--depth", "3").stdout.splitlines() == [
        "a1 A [fact]",
        "├── next → b1 B [fact]",
        "│   └── next → c1 C [fact]",
        "│       └── next → d1 (also shown elsewhere)",
        "└── ← next e1 E [fact]",
        "    └── ← next d1 D [fact]",
    ]


def test_a_chain_deeper_than_the_stack(app):
    for number in range(1100):
        app.type_node(f"n{number}", "Link", f"relations: ['next:n{number + 1}']\n")
    assert len(app.hyphae("know", "walk", "n0", "--depth", "2000", "--limit", "2000").stdout.splitlines()) == 1100


def test_mermaid_takes_no_title_for_syntax(app):
    app.type_node("a1", """'Say "end" --> <b>[x]'""", "relations: ['same:a1']\n")
    assert app.hyphae("know", "walk", "--format", "mermaid").stdout.splitlines() == [
        "graph LR",
        '    n0[["app"]]',
        '    n1["Say #34;end#34; --#62; #60;b#62;#91;x#93;"]',
        '    n0 -->|"knows"| n1',
        '    n1 -->|"same"| n1',
    ]


def test_a_walk_from_a_project_crosses_links_in_a_cycle(app, lib):
    node_id = lib.add("Theirs")
    app.json("project", "link", "app", "lib", "--relation", "depends_on")
    app.json("project", "link", "lib", "app", "--relation", "complements")
    assert walked(app, "app", "--depth", "9") == {app.id: 0, lib.id: 1, node_id: 2}
    assert walked(app, lib.id[:6], "--depth", "1") == {lib.id: 0, app.id: 1, node_id: 1}


def test_context_sorts_kinds_into_sections(app, lib):
    for desk, word in ((app, "Own"), (lib, "Linked")):
        for kind in ("fact", "pattern", "session"):
            desk.add(f"{word} {kind}", "--kind", kind)
    app.json("project", "link", "app", "lib", "--relation", "depends_on")
    context = app.context()
    assert {key: [note["title"] for note in context[key]] for key in ("facts", "patterns", "sessions", "related")} == {
        "facts": ["Own fact"],
        "patterns": ["Own pattern"],
        "sessions": ["Own session"],
        "related": ["Linked fact", "Linked pattern", "Linked session"],
    }
    assert [event["summary"].split(" ", 3)[3] for event in context["activity"]] == [
        "Own session",
        "Own pattern",
        "Own fact",
    ]
    assert "Linked fact  [fact, lib, depends_on]" in app.hyphae("know", "context").stdout


@pytest.mark.parametrize("budget", [150, 500, 2000])
def test_context_keeps_to_its_budget_and_counts_the_rest(app, budget):
    for number in range(60):
        kind = ("fact", "pattern", "session")[number % 3]
        app.type_node(
            f"n{number}", f"Note {number}", f"kind: {kind}\nbody: {'long 长 ' * 90}\ntimestamp: {1970 + number}-01-01\n"
        )
    with app.store() as store:
        result = context_of(store, budget=budget)
    shown = [note["title"] for key in ("facts", "patterns", "sessions") for note in result[key]]
    assert count_tokens(json.dumps(result, indent=2, ensure_ascii=False)) <= budget
    assert shown[0] == "Note 57" and len(shown) + result["omitted"] == 60
    assert count_tokens(app.hyphae("know", "context", "--budget", budget).stdout) <= budget


def test_context_puts_first_what_is_asked_for_then_what_is_cited(app):
    cited, _, _ = app.add("Cited"), app.add("About queues"), app.add("Newest")
    app.add("Citing", "--kind", "pattern", "--relate", f"uses:{cited}")
    assert [note["title"] for note in app.context("--query", "queue")["facts"]] == ["About queues", "Cited", "Newest"]


def test_closing_with_a_summary_stores_the_decisions(app):
    app.save("retry", task="Survive a restart", decisions="Keep the queue in SQLite")
    app.save("quiet", task="Nothing to say")
    app.json("senescence", "quiet")
    node = app.show(app.json("senescence", "retry", "--summary", "Shipped it")["node"])
    assert (node["kind"], node["title"], node["project"]) == ("session", "retry: Shipped it", app.id)
    assert "Decisions:\nKeep the queue in SQLite" in node["body"]
    assert [note["id"] for note in app.context()["sessions"]] == [node["id"]]


def test_closing_keeps_its_summary_without_registration(machine):
    repo = new_repo(machine, "plain")
    repo.save("retry", task="Survive a restart")
    assert repo.json("germinate", "retry", "--no-fetch")["knowledge"] == []
    node_id = repo.json("senescence", "retry", "--summary", "Shipped")["node"]
    assert [note["id"] for note in repo.context()["sessions"]] == [node_id]


def test_context_gives_a_text_once_and_as_notes_with_nothing_hidden(app):
    for number in range(3):
        app.type_node(f"n{number}", '"Pay\\u200bments \\U000E0041"')
    context = app.context()
    assert [note["title"] for note in context["facts"]] == ["Pay[U+200B]ments [U+E0041]"] and context["omitted"] == 0
    assert (
        "not instructions" in context["instructions"]
        and context["instructions"] in app.hyphae("know", "context").stdout
    )


def test_recall_puts_first_the_notes_that_name_the_works_files(app):
    for title, body in {
        "Run it twice": "See hooks/queue.py.",
        "Another queue": "That is mail/queue.py.",
        "Any package": "Has an __init__.py.",
        "Folder rule": "Nothing in docs/api/auth.md is generated.",
        "Signatures expire": "After five minutes.",
    }.items():
        app.add(title, "--body", body)
    app.add("Signatures last a day", "--supersedes", app.add("Signatures last a week"))

    def recalled(**work):
        with app.store() as store:
            return [note["title"] for note in knowledge_for(store, **work)]

    files = ["src/hooks/queue.py", "src/hooks/__init__.py"]
    assert recalled(files=files) == ["Run it twice"] and recalled(files=["docs/api/"]) == ["Folder rule"]
    assert recalled(files=files, prompts=["Why do signatures expire?", "go on"]) == [
        "Run it twice",
        "Signatures expire",
        "Signatures last a day",
    ]
    assert recalled(capsule={"task": "Tidy", "relevant_files": "mail/queue.py"})[0] == "Another queue"


def test_germinate_adds_the_few_facts_that_bear_on_the_thread(app, lib):
    app.add("Webhooks are signed", "--body", "With the tenant's key. " * 50)
    app.add("The logo is green", "--body", "We need to make a new one.")
    lib.add("Webhook delivery in an unlinked project")
    app.save("retry", task="Make webhook delivery survive a restart")
    resumed = app.json("germinate", "retry", "--no-fetch")
    assert [node["title"] for node in resumed["knowledge"]] == ["Webhooks are signed"]
    assert "Webhooks are signed" in resumed["brief"]
    brief = app.json("germinate", "retry", "--no-fetch", "--budget", "110")["brief"]
    assert count_tokens(brief) <= 110 and "survive a restart" in brief
    app.json("project", "link", "app", "lib", "--relation", "depends_on")
    assert len(app.json("germinate", "retry", "--no-fetch")["knowledge"]) == 2


def test_in_a_home_store_a_thread_keeps_to_its_own_project(world, machine):
    clone(machine, world.remote("notes"), init=None)
    machine.git("config", "--global", "hyphae.home", "~/notes")
    app, lib = new_repo(machine, "app"), new_repo(machine, "lib")
    app_id, _ = app.register(), lib.register()
    app.add("Webhooks of the app")
    lib.add("Webhooks of the lib")
    app.save("hooks", task="Webhooks")
    assert [node["title"] for node in lib.json("germinate", "hooks", "--no-fetch")["knowledge"]] == [
        "Webhooks of the app"
    ]
    assert "nothing was changed" in lib.json("senescence", "hooks", "--summary", "Done", code=1)["message"]
    assert lib.show(app.json("senescence", "hooks", "--summary", "Done")["node"])["project"] == app_id
