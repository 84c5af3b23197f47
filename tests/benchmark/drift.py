"""Drift in a long history, and the listing of many branches."""

import itertools

from benchmark import stores
from benchmark.targets import COLUMNS, row
from benchmark.timing import Command

__all__ = ["CASES", "COLUMNS"]

COMMITS, BEHIND, BRANCHES = 50_000, 300, 500


def commit(ref, number, files, parent=""):
    head = (
        f"commit {ref}\nmark :{number + 1}\ncommitter Dev <dev@example.com> {1700000000 + number} +0000\ndata 4\nWork\n"
    )
    changes = "".join(f"M 644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in files.items())
    return head + (f"from {parent}\n" if parent else "") + changes


def source(number, edit):
    """One of 500 files of 20 lines."""
    lines = [f"line {line} of {number}\n" for line in range(20)]
    lines[edit % 20] = f"edit {edit}\n"
    return {f"src/{number % 500 // 25}/{number % 500}.py": "".join(lines)}


def long_history(bench):
    """A thread on a branch of ten commits, 300 behind a main that touches its files; and one that has no drift."""
    remote = bench.remote()
    stream = [
        commit("refs/heads/main", n, source(n % 500, n), "" if n else "refs/heads/main^0") for n in range(COMMITS)
    ]
    fork = f":{COMMITS - BEHIND}"
    stream += [commit("refs/heads/feat", COMMITS + n, source(300 + n, -n), "" if n else fork) for n in range(10)]
    remote.git("fast-import", "--quiet", stdin="".join(stream))
    clone = bench.clone(remote)
    clone.git("switch", "-q", "feat")
    clone.git("reset", "-q", "--hard", "HEAD~3")
    clone.save("behind", task="Work on a branch", relevant_files="src/12/300.py, src/12/309.py")
    clone.git("merge", "-q", "origin/feat")
    clone.git("switch", "-q", "main")
    clone.write(".hyphae/active/plain.yaml", "task: Nothing to compare\n")

    def forget_answers():
        for pattern in ("shipped-*", "base-drift"):
            for file in (clone.path / ".git/hyphae/cache").glob(pattern):
                file.unlink()

    words = ("git", "hyphae", "germinate", "--no-fetch")
    again = Command(clone, *words, "behind", expect="would conflict")
    first = Command(clone, *words, "behind", before=forget_answers, expect="would conflict")
    first_units, again_units, plain = bench.units(first, again, Command(clone, *words, "plain"))
    yield row("added by drift, 50,000 commits, with nothing cached", first_units - plain, 6, first)
    yield row("added by drift, 50,000 commits, asked again", again_units - plain, 6, again)


def many_branches(bench):
    """Each branch has a commit of code and a thread of its own."""
    branches = {
        f"refs/heads/b{n}": source(n, n) | {f".hyphae/active/b{n}.yaml": stores.capsule(f"b{n}", n) + f"branch: b{n}\n"}
        for n in range(BRANCHES)
    }
    clone, numbers = stores.filled(bench, stores.threads(10), branches), itertools.count()
    listing = Command(clone, "git", "hyphae", "list", expect="b499")
    yield row("`list`, 500 branches with a thread each", *bench.units(listing), 9, listing)

    def move_the_base():
        clone.commit(message=f"Move {next(numbers)}")
        clone.git("push", "-q", "--no-verify")

    moved = Command(clone, "git", "hyphae", "list", before=move_the_base, expect="b499")
    yield row("the same, first after the base has moved", *bench.units(moved), 9, moved)


CASES = [long_history, many_branches]
