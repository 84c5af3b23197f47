"""Packs and bundles of commits that no ref names, and the commits that go into them.

`git bundle create` wants a ref for every tip, and `git bundle unbundle` wants one above every prerequisite. A ref
would be published by `git push --mirror`, so the header is written here and git only packs and unpacks.
"""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.git.commits import revisions, shallow_commits
from hyphae.git.objects import NEVER_WRITTEN, quoted
from hyphae.git.repo import OFFLINE, Repo

UNPACK_SECONDS = 120


class NewFile(NamedTuple):
    mode: str
    data: bytes


# For each path: an entry ("MODE ID"), a file that is not stored yet, or an empty text to delete it.
Edits = Mapping[str, str | NewFile]


def stack_commits(repo: Repo, stacks: Sequence[tuple[str, Sequence[Edits]]]) -> list[list[str]]:
    """For each parent and its layers of edits, one commit a layer, each on the last. Equal input gives equal ids."""
    branch, stream, mark = NEVER_WRITTEN, [], 0
    for parent, layers in stacks:
        stream.append(b"reset %b\n" % branch + (b"from %b\n" % parent.encode() if parent else b""))
        for edits in layers:
            mark += 1
            stream.append(b"commit %b\nmark :%d\ncommitter hyphae <hyphae@localhost> 0 +0000\n" % (branch, mark))
            stream.append(b"data 17\nUncommitted work\n")
            stream += [b"D %b\n" % quoted(path) for path, edit in edits.items() if not edit]
            for path, edit in edits.items():
                if isinstance(edit, NewFile):
                    header = b"M %b inline %b\ndata %d\n" % (edit.mode.encode(), quoted(path), len(edit.data))
                    stream += [header, edit.data, b"\n"]
                elif edit:
                    stream.append(b"M %b %b\n" % (edit.encode(), quoted(path)))
            stream.append(b"\nget-mark :%d\n" % mark)
    stream.append(b"reset %b\n\n" % branch)  # a branch that ends empty is not written
    settings = ("-c", "core.ignoreCase=false", "-c", "fastimport.unpackLimit=0")
    made = iter(repo.must(*settings, "fast-import", "--quiet", stdin=b"".join(stream)).text.split())
    return [[next(made) for _ in layers] for _, layers in stacks]


def make_bundle(repo: Repo, tips: Mapping[str, str], known: Collection[str]) -> bytes:
    """The commits of `tips`, by ref name, that a reader who can get `known` lacks."""
    repo = repo.with_env({**repo.env, "GIT_NO_REPLACE_OBJECTS": "1"})
    prerequisites = prerequisites_of(repo, tips.values(), known)
    header = ["# v2 git bundle"] if repo.hash_name == "sha1" else ["# v3 git bundle", "@object-format=sha256"]
    header += [*(f"-{commit} " for commit in prerequisites), *(f"{commit} {ref}" for ref, commit in tips.items())]
    return os.fsencode("\n".join(header)) + b"\n\n" + thin_pack(repo, tips.values(), prerequisites)


def unbundle(repo: Repo, bundle: bytes) -> None:
    """Store a bundle's objects. Its prerequisites must be here. Raises RecordError for a damaged one."""
    pack = bundle.partition(b"\n\n")[2]
    if not bundle.startswith((b"# v2 git bundle\n", b"# v3 git bundle\n")):
        raise RecordError("it holds no git bundle")
    stored = repo.run("index-pack", "--stdin", "--fix-thin", stdin=pack, timeout=UNPACK_SECONDS)
    if not stored.ok:
        raise RecordError(f"git cannot unpack it ({stored.reason})")


def require_complete(repo: Repo, commits: Iterable[str]) -> None:
    """Raise RecordError unless every object that `commits` need is here, so that a branch may point at them."""
    wanted = [f"{commit}^{{object}}" for commit in commits if commit]  # newer gits pass over a bare id that is missing
    listing = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
    listed = repo.run(*listing, stdin=revisions(wanted, ()), env=OFFLINE, timeout=UNPACK_SECONDS)
    if not listed.ok:
        raise RecordError(f"part of it is missing ({listed.reason})")


def is_complete(repo: Repo, commits: Iterable[str]) -> bool:
    try:
        require_complete(repo, commits)
    except RecordError:
        return False
    return True


def prerequisites_of(repo: Repo, tips: Collection[str], known: Collection[str]) -> dict[str, int]:
    """The newest commits under `tips` that a reader who can get `known` has, each with its time."""
    known = [*known, *shallow_commits(repo)]
    listing = ("rev-list", "--boundary", "--timestamp", "--ignore-missing", "--stdin")
    rows = [line.split(" ") for line in repo.must(*listing, stdin=revisions(tips, known)).text.splitlines()]
    found = {commit[1:]: int(seconds) for seconds, commit in rows if commit.startswith("-")}
    if covered := set(tips).difference(found, (commit for _, commit in rows)):  # tips that are known themselves
        timed = repo.must("rev-list", "--no-walk", "--timestamp", "--stdin", stdin=revisions(covered, ()))
        found |= {commit: int(seconds) for seconds, commit in map(str.split, timed.text.splitlines())}
    return found


def thin_pack(repo: Repo, tips: Collection[str], had: Collection[str]) -> bytes:
    """What a reader who has the commits `had` lacks of `tips`."""
    # Without --shallow, git uses the files of `had` only where a tip descends from it. With bitmaps it leaves out
    # what lies deep in their history, which a shallow clone lacks. Only as many of `had` as the window are used.
    options = ("--thin", "--shallow", "--no-use-bitmap-index", f"--window={10 + min(2 * len(had), 200)}")
    command = ("pack-objects", "--revs", "--delta-base-offset", *options, "--quiet", "--stdout")
    return repo.must(*command, stdin=revisions(tips, had)).out
