"""Stores of a given size, filled with seeded text."""

import json
import random
import time

WORDS = [
    "queue", "retry", "webhook", "invoice", "cache", "index", "parser", "schema", "migration", "token", "session",
    "worker", "timeout", "backoff", "ledger", "export", "import", "billing", "search", "deploy", "rollback", "cluster",
    "socket", "buffer", "stream", "render", "layout", "locale", "upload", "quota",
]  # fmt: skip


def sentence(seed, length=9):
    return " ".join(random.Random(seed).choices(WORDS, k=length)).capitalize()


def stamp(minutes_ago):
    return time.strftime("%Y-%m-%dT%H:%M:%S+00:00", time.gmtime(time.time() - 60 * minutes_ago))


def capsule(name, number, closed=False):
    return (
        f"thread_name: {name}\ntask: {sentence(number)}\n"
        f"decisions: |\n  {sentence(-number, 20)}\n  {sentence(number + 1, 20)}\n"
        f"next_steps: {sentence(number + 2)}\ntimestamp: '{stamp(number + 60)}'\nmachine: personal\nauthor: Dev\n"
    ) + f"completed_at: '{stamp(number)}'\n" * closed


def threads(count, folder="active"):
    name = "thread" if folder == "active" else "closed"
    return {f".hyphae/{folder}/{name}-{n}.yaml": capsule(f"{name}-{n}", n, folder != "active") for n in range(count)}


def nodes(count, project):
    return {
        f".hyphae/knowledge/{n:012x}.yaml": f"id: '{n:012x}'\nkind: fact\ntitle: {sentence(n, 5)} case{n % 997}\n"
        f"body: {sentence(-n, 30)}\nproject: '{project}'\ntimestamp: '{stamp(n)}'\nmachine: personal\n"
        for n in range(count)
    }


def events(machine, months, each):
    """A machine's notes, with this many events in each month."""
    files = {}
    for month in range(months):
        at = stamp(month * 31 * 24 * 60)
        event = {"at": at, "machine": machine, "author": "Dev", "via": "cli", "thread": "thread-1"}
        rows = (
            {**event, "kind": "germinated", "origin": "work", "version": f"{month}-{n}", "session": f"{month}-{n}"}
            if n % 4 == 0
            else {**event, "kind": "session", "session": f"{month}-{n - 1}"}
            for n in range(each)
        )
        files[f"events/{at[:7]}.yaml"] = "".join(f"- {json.dumps(row)}\n" for row in rows)
    return files


def commit(remote, files_of, parent="refs/heads/main^0"):
    """Add a commit to each ref of a bare remote."""
    stream = []
    for ref, files in files_of.items():
        stream.append(f"commit {ref}\ncommitter Dev <dev@example.com> 1700000000 +0000\ndata 4\nFill\n")
        stream.append(f"from {parent}\n")
        stream += [f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items()]
    remote.git("fast-import", "--quiet", stdin="".join(stream))


def filled(bench, files, others=None):
    """A clone, set up and in sync, whose `main` has these files. `others` gives the files of more refs."""
    remote = bench.remote()
    commit(remote, {"refs/heads/main": files})
    commit(remote, others or {})
    clone = bench.clone(remote)
    time.sleep(1.1)  # until git trusts the times in its index
    clone.git("status")
    clone.git("push")
    return clone


def with_nodes(bench, count):
    clone = filled(bench, threads(10))
    commit(clone, {"refs/heads/nodes": nodes(count, clone.json("project", "register")["id"])})
    clone.git("merge", "-q", "nodes")
    clone.git("push")
    return clone
