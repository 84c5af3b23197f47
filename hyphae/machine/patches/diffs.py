"""A repo's uncommitted work as one diff, and the part of it that holds no secret."""

from __future__ import annotations

import codecs
import os

from hyphae.errors import HyphaeError
from hyphae.git.objects import empty_tree
from hyphae.git.repo import Repo
from hyphae.machine.repo_state import Survey
from hyphae.records.secrets import has_secret, is_secret_file
from hyphae.store.layout import PATCH_LIMIT, STORE, in_store
from hyphae.store.store import Store
from hyphae.system.child_process import decode, encode
from hyphae.system.files import MIB, read_file, remove_file
from hyphae.text import decoding

LOCAL_LIMIT = 50 * MIB
DIFF_SECONDS = 30
# Overrides every setting that would make the diff unfit for `git apply`.
DIFF_OPTIONS = (
    "--binary", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames", "--no-relative",
    "--unified=3", "--src-prefix=a/", "--dst-prefix=b/", "--ignore-submodules",
)  # fmt: skip
FILE_START = b"diff --git "


class ScratchIndex:
    """A context manager that gives the environment for git to use a throwaway index."""

    def __init__(self, store: Store) -> None:
        self.path = os.path.join(store.private.tmp, f"index-{os.urandom(6).hex()}")

    def __enter__(self) -> dict[str, str]:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        return {"GIT_INDEX_FILE": self.path}

    def __exit__(self, *_: object) -> None:
        remove_file(self.path)


def uncommitted_diff(store: Store, survey: Survey) -> bytes:
    """Staged, unstaged and untracked changes against HEAD. The repo's own index is not touched."""
    repo, status = survey.repo, survey.status
    assert repo and status
    size = sum(os.lstat(path).st_size for file in status.dirty if os.path.lexists(path := f"{repo.root}/{file}"))
    if size > LOCAL_LIMIT:
        raise HyphaeError(
            f"Its changed files are over the limit of {LOCAL_LIMIT // MIB} MiB.", "Commit or ignore some."
        )
    untracked = [file for file in status.untracked if not in_store(file) and not file.endswith("/")]
    diff = ("diff", *DIFF_OPTIONS, repo.head or empty_tree(repo), "--", ".", f":!{STORE}")
    with ScratchIndex(store) as env:
        copy_index(repo, env["GIT_INDEX_FILE"])
        if untracked:
            add = ("-c", "core.splitIndex=false", "--literal-pathspecs", "add", "--intent-to-add")
            names = encode("\0".join(untracked))
            repo.must(*add, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=names, env=env, timeout=DIFF_SECONDS)
        return repo.must(*diff, env=env, timeout=DIFF_SECONDS).out


def copy_index(repo: Repo, target: str) -> None:
    source = f"{repo.git_dir}/index"
    if os.path.exists(source):
        status = os.stat(source)
        with open(source, "rb") as original, open(target, "wb") as copy:
            copy.write(original.read())
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))  # git uses this time to spot same-second edits


def fit_to_travel(store: Store, repo: Repo, diff: bytes) -> bytes:
    """The diff without any file that holds a secret; empty when it is over the limit."""
    name = os.path.basename(repo.root)
    if len(diff) > PATCH_LIMIT - 8192:
        store.report.notify(
            f"{name}: its patch is over the limit of {PATCH_LIMIT // MIB} MiB, and stays on this machine."
        )
        return b""
    kept, withheld = [], []
    for section in (b"\n" + diff.removesuffix(b"\n")).split(b"\n" + FILE_START)[1:]:
        file = _file_of(section)
        if is_secret_file(file) or _has_secret(repo, file, section):
            withheld.append(file)
        else:
            kept.append(FILE_START + section + b"\n")
    if withheld:
        store.report.notify(
            f"{name}: left out of the patch that travels, as they may hold secrets: {', '.join(withheld[:10])}"
        )
    return b"".join(kept)


def _file_of(section: bytes) -> str:
    names = section.partition(b"\n")[0]  # "a/NAME b/NAME", each perhaps in C quotes
    first = names[: len(names) // 2]
    if first.startswith(b'"'):
        first = codecs.decode(first[1:-1], "unicode_escape").encode("latin-1")
    return decode(first[2:])


def _has_secret(repo: Repo, file: str, section: bytes) -> bool:
    head, is_binary, _ = section.partition(b"\nGIT binary patch\n")
    if not is_binary:
        # Without the + and - before them, the lines read as they do in the file.
        return has_secret(decode(b"\n".join(line[1:] for line in section.split(b"\n"))))
    # A binary diff is compressed and holds both versions, so the files are searched: UTF-16 text is binary to git.
    path = f"{repo.root}/{file}"
    current = b"" if os.path.islink(path) or not os.path.isfile(path) else read_file(path, LOCAL_LIMIT)
    versions = (head, current, repo.run("cat-file", "blob", f"HEAD:{file}").out)
    return any(has_secret(decoding.decode(data)) or has_secret(data.decode("latin-1")) for data in versions if data)
