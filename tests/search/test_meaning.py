"""Search by meaning, with the real model. It is downloaded once for the whole run."""

import os
import shutil
import sys

import pytest
from benchmark.search_quality import download_variables, read_set, shares, write_notes
from support.knowledge import new_repo
from support.required import missing
from world import World

from hyphae.search.for_thread import knowledge_for
from hyphae.search.meaning.availability import has_extra
from hyphae.search.meaning.enabling import enable_meaning
from hyphae.search.query import search

MODEL = ".cache/hyphae/all-MiniLM-L6-v2"
FACT, IN_OTHER_WORDS = "Money is stored as integer cents", "rounding errors in prices"


@pytest.fixture(scope="module")
def downloaded(tmp_path_factory):
    if not has_extra():
        missing("the extra [meaning]")
    machine = World(tmp_path_factory.mktemp("model")).machine("work")
    done = machine.hyphae("know", "enable-meaning", env=download_variables())
    assert "Downloading" in done.stderr and "is on" in done.stdout
    return machine.path / MODEL


def enable(desk, downloaded):
    return desk.json("know", "enable-meaning", "--from", downloaded)


def told(desk):
    """What a search says of the model. Its answer by words is there either way."""
    found = desk.json("know", "search", "cents")
    assert found["results"][0]["title"] == FACT
    return [notice for notice in found.get("notices", []) if "words only" in notice]


def test_without_the_extra_search_says_so_once_and_enabling_names_it(app, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    app.add(FACT)
    assert "git-hyphae[meaning]" in told(app)[0] and told(app) == []
    assert "git-hyphae[meaning]" in app.hyphae("know", "enable-meaning", code=1).stderr


@pytest.mark.slow
def test_a_fact_stored_after_init_is_found_on_another_machine_in_other_words(work, personal, downloaded):
    work.add(FACT, "--body", "Floats gave totals that were off by one.")
    work.add("The logo is green")
    work.add("Long", "--body", "The logo has a green leaf on it. " * 60 + "Pagers wake the engineer on call at night.")
    work.commit()
    work.git("push", "-q")
    personal.git("pull", "-q")
    assert personal.hits(IN_OTHER_WORDS) == []
    assert enable(personal, downloaded)["embedded"] == 3 and personal.status() == ""

    # In a process of its own, so that what the libraries leave in the home folder would show.
    assert FACT in personal.run("git", "hyphae", "know", "search", IN_OTHER_WORDS).stdout.split("\n")[1]
    assert os.listdir(personal.machine.path / ".cache") == ["hyphae"]
    assert personal.tool("intelligence_search", query=IN_OTHER_WORDS)["results"][0]["title"] == FACT
    assert personal.context("--query", IN_OTHER_WORDS)["facts"][0]["title"] == FACT
    assert personal.titles("alerting staff while they sleep")[0] == "Long"
    assert all(hit["weak"] for hit in personal.hits("kubernetes ingress"))
    assert "corrected" not in personal.json("know", "search", "monkey")  # a real word, so not a typo of "money"

    for via, recalled in (("cli", [FACT]), ("hook:session-start", [])):
        with personal.store() as store:
            store.caller.via = via
            assert [
                note["title"] for note in knowledge_for(store, prompts=["Currency amounts lose precision"])
            ] == recalled


@pytest.mark.slow
def test_vectors_outlive_the_index_an_interruption_and_damage(app, downloaded):
    enable(app, downloaded)
    write_notes(app, read_set("tuning")[:12])

    def interrupt(done, total):
        if (done, total) == (5, 12):
            raise KeyboardInterrupt

    with app.store() as store, pytest.raises(KeyboardInterrupt):
        enable_meaning(store, progress=interrupt)
    assert enable(app, downloaded)["embedded"] == 7
    before = app.hits(IN_OTHER_WORDS)
    shutil.rmtree(app.path / ".git/hyphae/cache")
    assert enable(app, downloaded)["embedded"] == 0

    (vectors,) = (app.path / ".git/hyphae/vectors").iterdir()
    data = vectors.read_bytes()
    vectors.write_bytes(data[:100] + b"damage" + data[106:-50])
    assert enable(app, downloaded)["embedded"] == 2 and app.hits(IN_OTHER_WORDS) == before
    vectors.unlink()
    vectors.mkdir()
    found = app.json("know", "search", IN_OTHER_WORDS)
    assert found["results"] == before and any("not saved" in notice for notice in found["notices"])


@pytest.mark.slow
def test_a_missing_or_broken_model_is_told_of_once_and_can_be_mended(app, downloaded):
    app.add(FACT)
    assert "enable-meaning" in told(app)[0] and told(app) == []
    assert "no file" in app.hyphae("know", "enable-meaning", "--from", ".", code=1).stderr
    enable(app, downloaded)
    with open(app.machine.path / MODEL / "onnx/model_quantized.onnx", "r+b") as weights:
        weights.seek(1_000_000)
        weights.write(b"damage")
    assert "damaged" in told(app)[0] and told(app) == [] and app.hits(IN_OTHER_WORDS) == []
    enable(app, downloaded)
    assert app.titles(IN_OTHER_WORDS) == [FACT]
    app.json("know", "disable-meaning")
    assert told(app) == [] and app.hits(IN_OTHER_WORDS) == []


@pytest.mark.slow
def test_the_ranking_keeps_its_quality(machine, downloaded):
    repo, notes = new_repo(machine, "notes"), read_set("tuning")
    write_notes(repo, notes)
    enable(repo, downloaded)
    with repo.store() as store:
        found = shares(notes, lambda queries: [search(store, query)["results"] for query in queries])
    everyday, paraphrase, identifier, _ = (float(share.split()[0]) for share in found)
    assert everyday >= 0.85 and paraphrase >= 0.72 and identifier == 1
