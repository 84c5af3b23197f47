"""A repo's uncommitted work as one diff, and the part of it that holds no secret."""

import codecs
import os
import re

from hyphae.errors import HyphaeError
from hyphae.git.index import scratch_index
from hyphae.git.objects import empty_tree
from hyphae.git.repo import Repo
from hyphae.machine.repo_state import RepoState
from hyphae.records.secrets import has_secret, is_secret_file, redact, scannable
from hyphae.store.allowed_secrets import allow_file_command, allowed_digests
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.system.child_process import decode
from hyphae.system.files import MIB, home_as_tilde, read_file
from hyphae.text.lines import some_of

LOCAL_LIMIT = 50 * MIB
DIFF_SECONDS = 30
# Overrides every setting that would make the diff unfit for `git apply`.
DIFF_OPTIONS = (
    "--binary", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-relative",
    "--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules",
)  # fmt: skip
FILE_START = b"diff --git "


def uncommitted_diff(store: Store, survey: RepoState) -> bytes:
    """Staged, unstaged and untracked changes against HEAD. The repo's own index is not touched."""
    repo, status = survey.repo, survey.status
    assert repo and status
    size = sum(os.lstat(path).st_size for file in status.dirty if os.path.lexists(path := f"{repo.root}/{file}"))
    if size > LOCAL_LIMIT:
        raise HyphaeError(
            f"Its changed files are over the limit of {LOCAL_LIMIT // MIB} MiB.", "Commit or ignore some."
        )
    untracked = [file for file in status.untracked if not in_store(file) and not file.endswith("/")]
    read_only = ("-c", "diff.autoRefreshIndex=false")
    diff = (*read_only, "diff", *DIFF_OPTIONS, repo.head or empty_tree(repo), "--", ".", f":!{STORE}")
    if not untracked:
        return repo.must(*diff, timeout=DIFF_SECONDS).out
    with scratch_index(repo, store.private.tmp, copy=True) as index:
        index.intend_to_add(untracked, timeout=DIFF_SECONDS)
        return repo.must(*diff, env=index.env, timeout=DIFF_SECONDS).out


def without_secrets(store: Store, repo: Repo, diff: bytes) -> bytes:
    """The diff without any file that may hold a secret, since a patch lies in the open and gets passed around."""
    allowed, kept, withheld = allowed_digests(store), [], {}
    for section in (b"\n" + diff.removesuffix(b"\n")).split(b"\n" + FILE_START)[1:]:
        file = _file_of(section)
        by_name = is_secret_file(file) or has_secret(file, allowed)
        if by_name or any(has_secret(_text_of(data), allowed) for data in _contents(repo, file, section)):
            withheld[file] = by_name
        else:
            kept.append(FILE_START + section + b"\n")
    if withheld:
        paths = [home_as_tilde(f"{repo.root}/{file}") for file, by_name in withheld.items() if not by_name][:10]
        names = some_of([redact(file) for file in withheld], 10)
        store.report.notify(
            f"{os.path.basename(repo.root)}: left out of its patch, as they may hold secrets: {names}"
            + (f". For a false alarm, run: {allow_file_command(*paths)}" if paths else "")
        )
    return b"".join(kept)


def _file_of(section: bytes) -> str:
    names = section.partition(b"\n")[0]  # "a/NAME b/NAME", each perhaps in C quotes
    first = names[: len(names) // 2]
    if first.startswith(b'"'):
        first = codecs.decode(first[1:-1], "unicode_escape").encode("latin-1")
    return decode(first[2:])


def _contents(repo: Repo, file: str, section: bytes) -> list[bytes]:
    """A patch repeats removed lines and their context, so an old secret counts as much as a new one."""
    header, is_binary, _ = section.partition(b"\nGIT binary patch\n")
    if not is_binary:
        # Without the + and - before them, the lines read as they do in the file.
        return [b"\n".join(line[1:] for line in section.split(b"\n"))]
    # A binary diff is compressed and holds both versions, so the files are searched: UTF-16 text is binary to git.
    path = f"{repo.root}/{file}"
    current = b"" if os.path.islink(path) or not os.path.isfile(path) else read_file(path, LOCAL_LIMIT)
    return [header, current or b"", repo.run("cat-file", "blob", f"HEAD:{file}").out]


def _text_of(data: bytes) -> str:
    """Of a binary file only the readable stretches are searched, which is much faster."""
    if b"\0" in data:
        data = b"\n".join(re.findall(rb"[ -~\t\r\n]{12,}", data.replace(b"\0", b"")))
    return scannable(data)
