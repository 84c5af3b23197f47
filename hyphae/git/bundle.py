"""Git bundles that no ref names, and the commits that go into them.

`git bundle create` wants a ref for every tip, and `git bundle unbundle` wants one above every prerequisite. A ref
would be published by `git push --mirror`, so the header is written here and git only packs and unpacks.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hyphae.errors import HyphaeError, RecordError
from hyphae.git.objects import NEVER_WRITTEN, present, quoted
from hyphae.git.repo import Repo
from hyphae.git.status import revisions, shallow_commits

UNPACK_SECONDS = 120


class NewFile(NamedTuple):
    mode: str
    data: bytes


# For each path: an entry ("MODE ID"), a file that is not stored yet, or an empty text to delete it.
Edits = Mapping[str, str | NewFile]


class Bundle(NamedTuple):
    data: bytes
    prerequisites: dict[str, int]  # each with its commit time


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


def make_bundle(repo: Repo, tips: Mapping[str, str], known: Iterable[str]) -> Bundle:
    """The commits of `tips`, by ref name, that a reader who can get `known` lacks."""
    request = revisions(tips.values(), [*known, *shallow_commits(repo)])
    listing = ("rev-list", "--boundary", "--timestamp", "--ignore-missing", "--stdin")
    lines = (line.split(" ") for line in repo.must("--no-replace-objects", *listing, stdin=request).text.splitlines())
    prerequisites = {commit[1:]: int(seconds) for seconds, commit in lines if commit.startswith("-")}
    # With bitmaps git leaves out all that the prerequisites' history holds, which a shallow clone lacks.
    options = ("--revs", "--thin", "--delta-base-offset", "--no-use-bitmap-index", "--quiet", "--stdout")
    pack = repo.must("pack-objects", *options, stdin=revisions(tips.values(), prerequisites)).out
    header = ["# v2 git bundle"] if repo.hash_name == "sha1" else ["# v3 git bundle", "@object-format=sha256"]
    header += [*(f"-{commit} " for commit in prerequisites), *(f"{commit} {ref}" for ref, commit in tips.items())]
    return Bundle(os.fsencode("\n".join(header)) + b"\n\n" + pack, prerequisites)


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
    commits = set(filter(None, commits))
    if absent := commits - present(repo, commits):  # newer gits pass over a tip that is missing
        raise RecordError(f"part of it is missing (commit {min(absent)[:7]})")
    listing = ("rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin", "--not", "--all")
    try:
        repo.must(*listing, stdin=revisions(commits, ()), timeout=UNPACK_SECONDS)
    except HyphaeError as error:
        raise RecordError(f"part of it is missing ({error.message.rstrip('.')})") from None
