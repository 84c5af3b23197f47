"""`status` and `fruit`, each beside its target."""

from benchmark import stores
from benchmark.targets import COLUMNS, row
from benchmark.timing import Command

__all__ = ["CASES", "COLUMNS"]


def status(bench):
    """Ten threads and a feature branch wait, and a file here is uncommitted."""
    ours = stores.filled(bench, stores.threads(10))
    sender = bench.clone(ours.out("remote", "get-url", "origin"), "personal")
    sender.git("switch", "-q", "-c", "feature")
    sender.commit()
    sender.write("draft.txt", "half done\n")
    sender.git("push", "-q", "-u", "origin", "feature")
    ours.git("pull", "-q")
    ours.write("README.md", "Changed\n")
    command = Command(ours, "git", "hyphae", "status", "--no-fetch", expect="git hyphae arrive feature")
    yield row("`status --no-fetch`", *bench.units(command), 9, command)


def fruit(bench):
    clone = stores.filled(bench, stores.threads(10))
    others = [clone.machine.clone(bench.remote(), init=None) for _ in range(19)]
    for other in others:
        clone.hyphae("repos", "add", other.path)

    def edit():
        for repo in (clone, *others):
            repo.write("README.md", repo.read("README.md") + "Changed\n")

    command = Command(clone, "git", "hyphae", "fruit", before=edit, expect="20 repo(s), 20 dirty")
    yield row("`fruit`, 20 repos, all dirty", *bench.units(command), 18, command)


CASES = [status, fruit]
