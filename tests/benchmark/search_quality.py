"""How often `know search` finds the right note, with and without the model. It downloads the model."""

import functools
import json
import os
from pathlib import Path
from typing import NamedTuple

COLUMNS = ("notes", "ranking", "everyday, first", "paraphrase, in 5", "identifier, first", "wrong and not marked weak")
SETS = Path(__file__).with_name("search_sets")
# For each kind of query, how far down the right note may be.
DEPTHS = {"e": 1, "p": 5, "i": 1}
# The hub's client needs these where a mirror or a proxy stands in between.
DOWNLOAD_VARIABLES = ("HF_", "SSL_CERT_", "REQUESTS_CA_", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
SEARCH_EACH = (
    "import json, sys; from hyphae.api import Hyphae; "
    "print(json.dumps([Hyphae().know_search(query)['results'] for query in json.load(sys.stdin)]))"
)


class Note(NamedTuple):
    id: str
    title: str
    body: str
    queries: dict[str, str]


def read_set(name):
    notes = []
    for number, block in enumerate((SETS / f"{name}.txt").read_text("utf-8").strip().split("\n\n")[1:]):
        title, body, *queries = block.split("\n")
        notes.append(Note(f"{name}-{number}", title, body, dict(line.split(": ", 1) for line in queries)))
    return notes


def write_notes(place, notes):
    for note in notes:
        place.write(f".hyphae/knowledge/{note.id}.yaml", json.dumps({"title": note.title, "body": note.body}))


def download_variables():
    return {name: value for name, value in os.environ.items() if name.upper().startswith(DOWNLOAD_VARIABLES)}


@functools.cache
def path_with_extra(bench):
    """A PATH whose hyphae has the extra `[meaning]`."""
    source = bench.root / "source"
    return f"{bench.venv('meaning', f'{source}[mcp,meaning]')}{os.pathsep}{os.environ['PATH']}"


def shares(notes, search_each):
    """The share of each kind of query that finds its note, then that of wrong hits that pass for sure ones."""
    asked = [(note.id, kind, query) for note in notes for kind, query in note.queries.items()]
    found, wrong = {kind: [] for kind in DEPTHS}, []
    for (right, kind, _), hits in zip(asked, search_each([query for *_, query in asked]), strict=True):
        found[kind].append(right in [hit["id"] for hit in hits[: DEPTHS[kind]]])
        wrong += [not hit["weak"] for hit in hits if hit["id"] != right]
    return [f"{sum(row) / len(row):.2f} ({sum(row)} of {len(row)})" for row in (*found.values(), wrong)]


def quality(bench):
    held_out, tuning = read_set("held_out"), read_set("tuning")
    clone = bench.clone()
    clone.env["PATH"] = path_with_extra(bench)

    def search_each(queries):
        return json.loads(clone.run("python", "-c", SEARCH_EACH, stdin=json.dumps(queries)).stdout)

    write_notes(clone, held_out)
    yield "held out", "words", *shares(held_out, search_each)
    clone.hyphae("know", "enable-meaning", env=download_variables())
    yield "held out", "words and meaning", *shares(held_out, search_each)
    write_notes(clone, tuning)
    yield "held out, among both sets", "words and meaning", *shares(held_out, search_each)


CASES = [quality]
