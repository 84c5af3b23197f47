"""The conflicts that drift foretells are those at which git's own merge stops."""

import random

import pytest

from hyphae.git.history.commit_changes import changes_in
from hyphae.git.history.drift import conflicting_files
from hyphae.git.repo import Repo

BASE = [f"line {number}\n" for number in range(12)]


def edited(chance, side):
    lines = list(BASE)
    for at in sorted(chance.sample(range(len(BASE)), 2), reverse=True):
        word = chance.choice([side, side, "same"])
        lines[at : at + chance.choice([0, 1, 1])] = [f"{word} {at}\n"] * chance.choice([0, 1, 1])
    return "".join(lines)


@pytest.mark.git_version
def test_foretold_conflicts_are_gits_own(world):
    chance, clone = random.Random(7), world.machine("work").new_repo("repo")
    moved = {name: "".join(f"{name} {number}\n" for number in range(20)) for name in ("far", "near")}
    base = {f"{number}.txt": "".join(BASE) for number in range(300)} | {"binary": "\0", "deleted": "Old\n"} | moved
    sides = {side: {f"{number}.txt": edited(chance, side) for number in range(300)} for side in ("ours", "theirs")}
    for side, files in sides.items():
        files.update({"binary": f"\0{side}", "added": f"{side}\n", "added alike": "Alike\n"})
    sides["ours"] |= {"deleted": "Edited\n"} | {name: f"Ours\n{text}" for name, text in moved.items()}
    sides["theirs"] |= {"far.moved": moved["far"] + "Theirs\n", "near.moved": "Theirs\n" + moved["near"]}
    stream = []
    for branch, files in {"main": base, **sides}.items():
        stream.append(f"commit refs/heads/{branch}\ncommitter D <d@example.com> 1700000000 +0000\ndata 1\nx\n")
        stream += ["from refs/heads/main\ndeleteall\n"] * (branch != "main")
        stream += [f"M 644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files.items()]
    clone.git("fast-import", "--quiet", stdin="".join(stream))
    ours, theirs = ((clone.rev("main"), clone.rev(side)) for side in sides)
    with clone.inside():
        repo = Repo(str(clone.path))
        changes = changes_in(repo, [ours, theirs])
        foretold = conflicting_files(repo, ours, theirs, changes[ours], changes[theirs])

    clone.git("switch", "-q", "-f", "ours")
    clone.git("merge", "theirs", code=1)
    stopped = {name.removesuffix(".moved") for name in clone.out("diff", "--name-only", "--diff-filter=U").split("\n")}
    assert set(foretold) == stopped and 50 < len(stopped) < 250 and "near" in stopped
