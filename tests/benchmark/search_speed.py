"""The time and memory of a search by meaning. It downloads the model.

Only a sample of the nodes is embedded, which gives the rate of indexing. The other nodes get random vectors, which
take as long to compare as real ones.
"""

import itertools
import json
import subprocess
import time

from benchmark import stores
from benchmark.search_quality import download_variables, path_with_extra
from benchmark.timing import Command

COLUMNS = ("search by meaning", "units", "at most", "peak MB")
COLD_UNITS, MOST_MEGABYTES = 30, 200
SERVER_UNITS = 50 / 15  # 50 ms where Python starts in 15
QUERIES = {
    "a rare word": "case500",
    "three common words": "webhook retries timeout",
    "other words": "what happens when a callback keeps failing",
}
SAMPLE = 300
FILL_VECTORS = f"""
import time, numpy
from hyphae.knowledge.graph import Graph
from hyphae.knowledge.index.selection import EVERYTHING
from hyphae.search.meaning import loading, model_files, vector_file
from hyphae.store.store import open_store

store, chance = open_store(), numpy.random.default_rng(0)
with Graph([store]) as graph:
    (full_text,) = graph.full_texts(EVERYTHING)
    keys = list(map(int, full_text.text_keys().split(",")))
    sample = full_text.texts(keys[:{SAMPLE}])
loaded, started = loading.load_model(model_files.model_folder()), time.process_time()
rows = [vector_file.as_rows(key, loaded.embed_note(*text)) for key, text in sample.items()]
print(len(rows) / (time.process_time() - started))
rows += [vector_file.as_rows(key, [chance.normal(size=384) / 384**0.5]) for key in keys[{SAMPLE}:]]
vector_file.VectorFile(store).append(b"".join(rows))
"""


def with_vectors(bench, count):
    """A clone with this many nodes and a vector for each, and how many nodes the model embeds in a second."""
    clone = bench.clone()
    # The files stay uncommitted, which is the same to a search. Git takes minutes to import 100,000 into one folder.
    for name, text in stores.nodes(count, clone.json("project", "register")["id"]).items():
        clone.write(name, text)
    clone.env["PATH"] = path_with_extra(bench)
    empty = bench.clone()
    empty.hyphae("know", "enable-meaning", env={**download_variables(), "PATH": clone.env["PATH"]})
    (empty.machine.path / ".cache").rename(clone.machine.path / ".cache")
    return clone, float(subprocess.check_output(["python", "-c", FILL_VECTORS], cwd=clone.path, env=clone.env))


def marked(value, limit):
    return f"{value:.1f}{' (missed)' * (limit is not None and value > limit)}"


def in_server(bench, clone, query):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    numbers = itertools.count()
    with subprocess.Popen(["git", "hyphae", "mcp"], cwd=clone.path, env=clone.env, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)

        def search():
            started = time.perf_counter()
            call = {"name": "intelligence_search", "arguments": {"query": query}}
            send(id=next(numbers), method="tools/call", params=call)
            answer = server.stdout.readline()
            seconds = time.perf_counter() - started
            assert json.loads(json.loads(answer)["result"]["content"][0]["text"])["meaning"], answer
            return seconds

        client = {"name": "benchmark", "version": "1"}
        send(
            id="first",
            method="initialize",
            params={"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client},
        )
        server.stdout.readline()
        send(method="notifications/initialized")
        return bench.units(search)[0]


def measure(bench, count, *, has_limits):
    clone, rate = with_vectors(bench, count)
    cold, warm, memory = (COLD_UNITS, SERVER_UNITS, MOST_MEGABYTES) if has_limits else (None, None, None)
    for name, query in QUERIES.items():
        search = Command(clone, "git", "hyphae", "know", "search", query, "--json", expect='"meaning": true')
        (units,), work = bench.units(search), f"{count:,} nodes, {name}"
        yield f"cold, {work}", marked(units, cold), f"{cold or ''}", marked(search.megabytes(), memory)
        yield f"in the server, {work}", marked(in_server(bench, clone, query), warm), f"{warm:.1f}" if warm else "", ""
    yield f"embedding {count:,} nodes, at {rate:.0f} a second", f"{count / rate:.0f} s", "", ""


def ten_thousand(bench):
    return measure(bench, 10_000, has_limits=True)


def hundred_thousand(bench):
    return measure(bench, 100_000, has_limits=False)


CASES = [ten_thousand, hundred_thousand]
