"""The hand-over in a large repo, and what many hand-overs leave on the remote."""

from benchmark.handover import Pair
from benchmark.timing import Command
from world import Remote

COLUMNS = ("hand-over", "measured")
RUNS = 5
HAND_OVERS = 1000


def many_files(bench):
    pair = Pair(bench, files=50_000)
    timers = {"`leave`": pair.leave(), "`arrive`": pair.arrive(), "`git status`": Command(pair.desk, "git", "status")}
    for work, units in zip(timers, bench.units(*timers.values(), runs=RUNS), strict=True):
        yield f"{work}, 50,000 files, 20 of them changed", f"{units:.0f} units"


def growth(bench):
    """Two machines take turns: each changes 20 files and leaves, and the other arrives."""
    pair = Pair(bench)
    remote = Remote(pair.desk.out("remote", "get-url", "origin"), pair.desk.env)

    def kibibytes():
        remote.git("gc", "-q", "--prune=now")
        return sum(path.stat().st_size for path in (remote.path / "objects/pack").glob("*.pack")) / 1024

    before, here, there = kibibytes(), pair.desk, pair.laptop
    for _ in range(HAND_OVERS):
        pair.edit(here)
        here.hyphae("leave")
        there.hyphae("arrive")
        here, there = there, here
    yield f"the remote's growth after {HAND_OVERS:,} hand-overs and a gc", f"{kibibytes() - before:.0f} KiB"


CASES = [many_files, growth]
