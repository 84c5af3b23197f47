"""The everyday commands at ten times the usual size and beyond, and how the repo grows."""

import shutil

from benchmark import stores
from benchmark.timing import Command

COLUMNS = (
    "store",
    "`session-start`",
    "`primordia`",
    "`sporulate`",
    "whole push",
    "whole switch",
    "its own job",
    "peak MB",
)
RUNS = 5
PUSHES = 1000


def measure(bench, label, clone, job="", before=lambda: None):
    """The push has nothing to carry, and the switch no news."""

    def hyphae(words):
        return Command(clone, "git", "hyphae", *words.split(), before=before)

    clone.save("own", task="Saved here")
    reads = [hyphae(words) for words in ("session-start", "primordia", "sporulate own --context Changed")]
    figures = bench.units(*reads, runs=RUNS)
    clone.git("push")
    clone.git("switch", "-c", "other")
    clone.git("switch", "main")
    moves = [Command(clone, "git", "push", before=before), Command(clone, "git", "switch", "main", before=before)]
    figures += bench.units(*moves, runs=RUNS)
    own = [hyphae(job)] if job else []
    told = f"`{job}` {bench.units(*own, runs=3)[0]:.0f}" if job else ""
    peak = max(command.megabytes() for command in (*reads, *moves, *own))
    yield label, *(f"{figure:.1f}" for figure in figures), told, f"{peak:.0f}"


def large_baseline(bench):
    return measure(bench, "10 threads", stores.filled(bench, stores.threads(10)), "germinate thread-5")


def large_open(bench):
    return measure(bench, "10,000 open threads", stores.filled(bench, stores.threads(10_000)), "germinate thread-5")


def large_closed(bench):
    files = stores.threads(10) | stores.threads(10_000, "history")
    return measure(bench, "10,000 closed threads", stores.filled(bench, files), "primordia --closed")


def large_branches(bench):
    branches = {
        f"refs/heads/feat-{n}": {f".hyphae/active/feat-{n}.yaml": stores.capsule(f"feat-{n}", n)} for n in range(500)
    }
    clone = stores.filled(bench, stores.threads(10), branches)
    return measure(bench, "500 remote branches, a thread on each", clone, "germinate feat-250")


def large_events(bench):
    clone = stores.filled(bench, stores.threads(10))
    for name in (f"machine-{number}" for number in range(20)):
        other = bench.clone(clone.out("remote", "get-url", "origin"), name)
        for file, text in stores.events(name, months=36, each=250).items():
            other.write(f".git/hyphae/notes/{file}", text)
        other.hyphae("leave")
    clone.git("pull")
    return measure(bench, "20 machines, 180,000 events in three years", clone, "metrics")


def large_knowledge(bench):
    return measure(bench, "100,000 nodes", stores.with_nodes(bench, 100_000), "know search case500")


def large_work_tree(bench):
    files = stores.threads(10) | {f"src/{n // 100}/{n}.txt": f"{n}\n" for n in range(50_000)}
    return measure(bench, "a work tree of 50,000 files", stores.filled(bench, files), "fruit")


def large_cold(bench):
    for count in (10, 1000):
        clone = stores.filled(bench, stores.threads(count))

        def forget(cache=clone.path / ".git/hyphae/cache"):
            shutil.rmtree(cache, ignore_errors=True)

        yield from measure(bench, f"{count:,} threads, no cache", clone, before=forget)


def large_growth(bench):
    """Each push carries one changed thread and a fruit."""
    clone = stores.filled(bench, stores.threads(10))
    remote = type(clone)(clone.out("remote", "get-url", "origin"), clone.machine)

    def packed_kilobytes():
        remote.git("gc", "-q", "--prune=now")
        return sum(path.stat().st_size for path in remote.path.glob("objects/pack/*.pack")) / 1024

    before = packed_kilobytes()
    for number in range(PUSHES):
        clone.save(f"thread-{number % 10}", next_steps=stores.sentence(number, 20))
        clone.git("push")
    yield f"the remote's growth in {PUSHES:,} pushes", *[""] * 5, f"{packed_kilobytes() - before:.0f} KiB packed", ""


CASES = [
    large_baseline, large_open, large_closed, large_branches, large_events, large_knowledge, large_work_tree,
    large_cold, large_growth,
]  # fmt: skip
