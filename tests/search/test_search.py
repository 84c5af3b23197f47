"""know search, and the index behind it."""

import os
import shutil
import time

import pytest
from support.knowledge import clone, new_repo
from world import World

from hyphae.knowledge.index import full_text, sources
from hyphae.search import ranking, terms
from hyphae.search.query import search

LIBRARY = {
    "hook": ("The pre-push hook runs first", "Skip it with --no-verify."),
    "apart": ("Push after the pre flight", ""),
    "cpp": ("Bindings are in C++", ""),
    "c": ("The core is C", ""),
    "sharp": ("The client is C#", ""),
    "dont": ("Don't mock git", ""),
    "retry": ("Delivery retries five times", ""),
    "cafe": ("Meet at the café", ""),
    "naive": ("A naive resume parser", ""),
    "zh": ("数据库连接池的大小是十", ""),
    "ja": ("キャッシュを削除してから再起動する", ""),
    "ru": ("Очередь сообщений", ""),
    "and": ("AND gates", ""),
    "arrow": ("Use -> for members", ""),
    "path": ("Settings", "They are read in config/load_settings.py at start."),
    "camel": ("Parking", "InvoiceRetryQueue parks what fails, as CliRunner shows."),
    "snake": ("Precedence", "See resolve_envvar_value or HTTPServer. It is thread-safe, with sha256."),
    "long": ("Notes", "filler " * 100 + "the needle lies here " + "filler " * 100),
}


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    repo = new_repo(World(tmp_path_factory.mktemp("library")).machine("work"), "app")
    for node_id, (title, body) in LIBRARY.items():
        repo.type_node(node_id, f'"{title}"', f'body: "{body}"\n')
    return repo


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("pre-push", "hook"),
        ("--no-verify", "hook"),
        ("C++", "cpp"),
        ("c#", "sharp"),
        ("don't", "dont"),
        ("don’t", "dont"),
        ("delivery retry", "retry"),
        ("RETRYING deliveries", "retry"),
        ("how many times is delivery retried?", "retry"),
        ("cafe", "cafe"),
        ("cafe\u0301", "cafe"),
        ("naïve résumé", "naive"),
        ("连接池", "zh"),
        ("池", "zh"),
        ("连接池的大小是多少", "zh"),
        ("削除", "ja"),
        ("ｷｬｯｼｭ", "ja"),
        ("ОЧЕРЕДЬ", "ru"),
        ("AND", "and"),
        ("->", "arrow"),
        ("load_settings.py", "path"),
        ('"needle', "long"),
        ("bind", "cpp"),
        ("deliv", "retry"),
        ("retry queue", "camel"),
        ("retry_queue", "camel"),
        ("cli runner", "camel"),
        ("env var", "snake"),
        ("envVar", "snake"),
        ("threadsafe", "snake"),
        ("http server", "snake"),
        ("SHA-256", "snake"),
        ("other/folder/load_settings.py", "path"),
    ],
)
def test_a_query_finds_its_node_first_and_no_other_with_every_word(library, query, found):
    first, *rest = library.hits(query)
    assert first["id"] == found and all(hit["match"] == "partial" for hit in rest)


@pytest.mark.parametrize(
    "query",
    [
        '"',
        "",
        " ",
        "*",
        "(",
        "NEAR(zz yy)",
        "zz OR",
        "NOT",
        "title:zz",
        "^zz",
        "%",
        "\\",
        "🌿",
        "\udcff",
        "z" * 9000,
        "\u0301",
        "½",
    ],
    ids=lambda query: ascii(query[:12]),
)
def test_any_text_is_a_valid_query(library, query):
    assert library.hits(query) == []


def test_options_still_work_beside_text_that_looks_like_one(library):
    assert library.titles("--limit=1", "--no-verify", "--kind", "fact") == [LIBRARY["hook"][0]]
    assert "needle" in library.hyphae("know", "search", "--", "--json", "needle").stdout
    assert "--limit" in library.hyphae("know", "search", "x", "--limit", code=2).stderr


def test_the_snippet_is_cut_around_the_match(library):
    (hit,) = library.hits("needles")
    assert "the needle lies here" in hit["snippet"] and len(hit["snippet"]) < 170
    assert hit["snippet"][0] == hit["snippet"][-1] == "…"


def test_rank_kind_and_limit(app):
    app.add("Elsewhere", "--body", "Some words, and among them a queue.")
    app.add("The queue", "--kind", "pattern")
    app.add("Tagged", "--tag", "queue")
    assert app.titles("queue") == ["The queue", "Tagged", "Elsewhere"]
    assert app.titles("queue", "--limit", "1") == ["The queue"]
    assert app.titles("queue", "--kind", "fact") == ["Tagged", "Elsewhere"]
    assert app.titles("queue", "--kind", "session") == []
    assert app.json("know", "search", "queue", "unicorn")["partial"] is True
    assert "Choose from" in app.hyphae("know", "search", "queue", "--kind", "x", code=2).stderr


def test_an_exact_identifier_comes_first_then_every_word_then_some(app):
    app.type_node("words", "Retry queue", "body: The retry queue, the retry queue.\n")
    app.type_node("longer", "The RetryQueueReader")
    app.type_node("lower", "The retryqueue")
    app.type_node("exact", "Notes", f"body: {'filler ' * 50} RetryQueue {'filler ' * 50}\n")
    app.type_node("some", "Queue queue queue")
    hits = app.hits("RetryQueue")
    assert [hit["id"] for hit in hits[:2]] == ["exact", "lower"] and len(hits) == 4
    assert [(hit["match"], hit["weak"]) for hit in app.hits("retry", "queue")] == [("full", False)] * 4 + [
        ("partial", True)
    ]
    assert "Queue queue queue  [fact, weak match]" in app.hyphae("know", "search", "retry", "queue").stdout


def test_one_typo_is_forgiven_when_nothing_else_matches(library):
    for typed, meant in {
        "delviery": "delivery",
        "setings": "settings",
        "InvoiceRetryQeuue": "invoiceretryqueue",
        "needke": "needle",
    }.items():
        assert library.json("know", "search", typed)["corrected"] == {typed.lower(): meant}
    found = library.json("know", "search", "five", "tiimes")
    assert (found["results"][0]["id"], found["results"][0]["match"], found["partial"]) == ("retry", "typo", False)
    assert "corrected" not in library.json("know", "search", "gates", "tiimes")  # no node has both
    assert library.hits("sha257x") == [] and "Searched for 'needle'" in library.hyphae("know", "search", "nedle").stdout


def test_in_a_crowd_of_matches_the_best_is_still_first(app, monkeypatch):
    for module in (full_text, ranking, terms):
        monkeypatch.setattr(module, "CROWD", 10)
    for number in range(60):
        app.type_node(f"n{number}", f"Queue of worker {number}", "body: It has a retry.\n")
    app.type_node("title", "Queue")
    app.type_node("body", "Note", "body: Retry, retry, retry.\n")
    app.type_node("rare", "Note", "body: A zebra.\n")
    assert [app.hits(query)[0]["id"] for query in ("queue", "retry", "zebra queue")] == ["title", "body", "rare"]


def test_a_node_with_no_title_borrows_its_first_line(app):
    app.write(".hyphae/knowledge/aa1.yaml", "body: |\n  Ports start at 8000\n  and go up.\n")
    assert app.titles("ports") == ["Ports start at 8000"]


def test_threads_are_searched_open_and_closed(app):
    app.add("Billing fact")
    app.save("open-one", task="Billing export")
    app.save("closed-one", task="Old", decisions="Billing runs nightly")
    app.json("senescence", "closed-one")
    assert app.titles("billing") == ["Billing fact"]
    assert {hit["id"]: hit["closed"] for hit in app.hits("billing", "--kind", "thread")} == {
        "open-one": False,
        "closed-one": True,
    }
    assert len(app.hits("billing", "--threads")) == 3
    assert app.hyphae("know", "search", "nightly").stdout.startswith("closed-one  [closed thread, app]\n")
    shown = app.show("closed-one")
    assert (shown["kind"], shown["closed"]) == ("thread", True) and "Decisions:\nBilling runs nightly" in shown["body"]
    assert "Billing export" in app.hyphae("know", "show", "Open-One").stdout
    app.add("Nightly fact", "--id", app.hits("billing")[0]["id"])
    app.save("typo-like", task="Mightly")
    assert app.titles("mightly") == ["typo-like"]


def test_edits_within_one_second_are_seen(app):
    path = app.type_node("aa1", "word0")
    times = path.stat()
    for number in range(1, 6):
        if number % 2:
            time.sleep(0.06)  # long enough for the index to trust the file's stamp
        assert app.titles(f"word{number - 1}") == [f"word{number - 1}"]
        path.write_text(f"title: word{number}\n")
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        assert app.titles(f"word{number - 1} word{number}") == [f"word{number}"]
    path.unlink()
    assert app.titles("word5") == []


def test_a_server_that_watches_a_large_folder_misses_no_change(app, monkeypatch):
    def titles():
        time.sleep(0.06)  # long enough for the index to trust the files' stamps
        with app.store() as store:
            store.caller.via = "mcp"
            first, second = (sorted(hit["title"] for hit in search(store, "note")["results"]) for _ in range(2))
        assert first == second
        return first

    monkeypatch.setattr(sources, "WATCHED_FROM", 2)
    paths = [app.type_node(name, f"Note {name}") for name in "ab"]
    assert titles() == ["Note a", "Note b"]
    for path, name in zip(paths, "cd", strict=True):
        path.write_text(f"title: Note {name}\n")
    assert titles() == ["Note c", "Note d"]
    (app.path / ".hyphae").rename(app.path / "moved")
    app.type_node("e", "Note e")
    assert titles() == ["Note e"]
    app.type_node("e", "Note f")
    assert titles() == ["Note f"]


def test_a_checkout_is_seen(app):
    app.type_node("aa1", "Alpha")
    app.commit_all()
    app.type_node("aa1", "Beta")
    assert app.titles("alpha beta") == ["Beta"]
    app.git("checkout", "-q", "--", ".hyphae")
    assert app.titles("alpha beta") == ["Alpha"]
    app.git("reset", "-q", "--hard", "HEAD~")
    assert app.titles("alpha beta") == []


def test_an_unmerged_branch_is_read_until_it_is_dropped(app):
    app.git("switch", "-qc", "topic")
    app.type_node("aa1", "On a branch")
    app.commit_all()
    app.git("switch", "-q", "main")
    assert app.titles("branch") == ["On a branch"]
    app.git("branch", "-qD", "topic")
    assert app.titles("branch") == []


DAMAGE = {
    "deleted": lambda index: index.unlink(),
    "cache deleted": lambda index: shutil.rmtree(index.parent),
    "emptied": lambda index: index.write_bytes(b""),
    "garbage": lambda index: index.write_bytes(os.urandom(9000)),
    "cut": lambda index: index.write_bytes(index.read_bytes()[:5000]),
    "altered": lambda index: index.write_bytes(index.read_bytes().replace(b"Sturdy", b"Broken")),
    "a folder": lambda index: (index.unlink(), index.mkdir()),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_index_changes_no_answer(app, damage):
    app.add("Sturdy fact")
    time.sleep(0.06)
    before = app.hits("sturdy")
    DAMAGE[damage](app.path / ".git/hyphae/cache/knowledge.sqlite")
    assert app.hits("sturdy") == app.hits("sturdy") == before != []


def test_an_unchanged_store_is_not_indexed_again(app):
    app.add("Steady")
    time.sleep(0.06)
    app.hits("steady")
    index = app.path / ".git/hyphae/cache/knowledge.sqlite"
    written = index.stat().st_mtime_ns
    assert app.titles("steady") == ["Steady"] and index.stat().st_mtime_ns == written


def test_a_bad_file_is_named_and_hides_no_other(app):
    app.add("Good one")
    app.write(".hyphae/knowledge/bad.yaml", "title: Good\ntimestamp: someday\n")
    (app.path / ".hyphae/knowledge/link.yaml").symlink_to(app.machine.write("outside.yaml", "title: Good outside\n"))
    for _ in range(2):
        reply = app.json("know", "search", "good")
        assert [hit["title"] for hit in reply["results"]] == ["Good one"]
        assert [(os.path.basename(row["file"]), row["line"]) for row in reply["problems"]] == [
            ("bad.yaml", 2),
            ("link.yaml", 0),
        ]
    app.type_node("bad", "Good again")
    assert len(app.titles("good")) == 2


def test_a_search_where_hyphae_was_never_used_writes_nothing(machine):
    repo = new_repo(machine, "plain")
    assert repo.hits("anything") == []
    assert not (repo.path / ".git/hyphae").exists() and repo.status() == ""


def test_here_keeps_threads_to_this_project(app, lib):
    app.save("mine", task="Billing")
    lib.save("theirs", task="Billing")
    assert sorted(app.titles("billing")) == ["mine", "theirs"]
    assert app.titles("billing", "--here") == ["mine"]


def test_a_symlinked_folder_is_neither_read_nor_written(app):
    outside = app.machine.write("outside/aa1.yaml", "title: Private\n").parent
    (app.sub(".hyphae").path / "knowledge").symlink_to(outside)
    reply = app.json("know", "search", "private")
    assert reply["results"] == [] and "symlink" in reply["problems"][0]["cause"]
    assert "symlink" in app.hyphae("know", "add", "--title", "T", code=1).stderr
    assert os.listdir(outside) == ["aa1.yaml"]


def test_two_clones_of_one_repo_give_each_node_once(app):
    node_id = app.add("Twice first")
    app.commit_all()
    twin = clone(app.machine, str(app.path), "twin", init=None)
    twin.register()
    twin.add("Twice second", "--id", node_id)
    assert app.titles("twice") == twin.titles("twice") == ["Twice second"]
    twin.json("know", "delete", node_id)
    assert app.titles("twice") == []
