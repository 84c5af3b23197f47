"""carry: the ignored files that the user wants on their other machines too, such as `.env`.

The patterns are the user's consent, so they count only in the clone's own git config, which no pull can change.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.git.repo import Config, Repo
from hyphae.git.status import Status, folders_above, mode_on_disk
from hyphae.git.work_tree.files import is_unsafe_path
from hyphae.store.consent import allows_code, code_veto
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.files import files_under
from hyphae.text.lines import one_line
from hyphae.work.ledger import WorkLedger
from hyphae.work.presence import CARRY
from hyphae.work.status import is_large, status_of

if TYPE_CHECKING:
    from hyphae.results import Carrying


USUALLY_NEEDED = (".env", ".env.local")
# Git is asked once for each reading of the config.
_OWN_PATTERNS: WeakKeyDictionary[Config, list[str]] = WeakKeyDictionary()


def carry(store: Store, given: Sequence[str] = (), *, remove: bool = False) -> Carrying:
    """Add or remove patterns, and list them with the files that they match in this work tree."""
    if not (repo := store.here):
        raise HyphaeError("This folder is in no project.", "Go to the project whose files you want to carry.")
    if remove and not given:
        raise UsageError("--remove needs a pattern.", "To see them: git hyphae carry")
    present = patterns(repo)
    wanted = [pattern if pattern in present else _from_top(repo, store.cwd, pattern) for pattern in given]
    if not remove:
        add_patterns(repo, wanted)
    elif unknown := [pattern for pattern in wanted if pattern not in present]:
        raise NotFoundError(
            f"'{one_line(unknown[0], 200)}' is not among the patterns.", "To see them: git hyphae carry"
        )
    else:
        WorkLedger(repo).add_removed_patterns(wanted)
        remove_patterns(repo, wanted)
    if (now := patterns(repo)) and (veto := code_veto(store)):
        store.report.notify(f"{veto} These files stay here too.")
    return {"status": "ok", "patterns": now, "files": matches(repo, status_of(repo), now)}


def mention_once(store: Store) -> None:
    """Ignored files are no work, so nothing lists them. But the other machine can seldom run the code without these."""
    if not (repo := store.here):
        return
    present = [name for name in USUALLY_NEEDED if os.path.isfile(f"{repo.root}/{name}")]
    left = [name for name in present if not is_named(name, patterns(repo)) and repo.run("check-ignore", "-q", name).ok]
    if left and allows_code(store) and store.seen.is_first_time(f"carry {left[0]}"):
        store.report.notify(f"The ignored {left[0]} stays here. To take it along: git hyphae carry {left[0]}")


def patterns(repo: Repo) -> list[str]:
    if CARRY not in repo.config.values:
        return []
    if repo.config not in _OWN_PATTERNS:
        _OWN_PATTERNS[repo.config] = repo.run("config", "--local", "--no-includes", "-z", "--get-all", CARRY).fields
    return list(_OWN_PATTERNS[repo.config])


def add_patterns(repo: Repo, wanted: Iterable[str]) -> None:
    for pattern in (new := [its for its in dict.fromkeys(wanted) if its not in patterns(repo)]):
        repo.must("config", "--local", "--add", "--", CARRY, pattern)
    if new:
        repo.reload_config()


def remove_patterns(repo: Repo, unwanted: Iterable[str]) -> None:
    for pattern in (present := [its for its in dict.fromkeys(unwanted) if its in patterns(repo)]):
        repo.must("config", "--local", "--fixed-value", "--unset-all", "--", CARRY, pattern)
    if present:
        repo.reload_config()


def patterns_to_take_on(repo: Repo, theirs: Sequence[str], files: Sequence[str] = ()) -> list[str]:
    """Those of another clone's that this one lacks. None may bring back what the user has removed here: neither the
    pattern itself, nor any of that clone's `files` that it named.
    """
    present = patterns(repo)
    removed = [pattern for pattern in WorkLedger(repo).removed_patterns() if pattern not in present]
    declined = [*(pattern.lstrip("/") for pattern in removed), *(path for path in files if is_named(path, removed))]
    new = (pattern for pattern in theirs if pattern not in (*present, *removed))
    return [pattern for pattern in new if not any(is_named(path, [pattern]) for path in declined)]


def matches(repo: Repo, status: Status, wanted: Sequence[str]) -> list[str]:
    """The ignored files that the patterns name. A folder that is too large to travel is listed as "FOLDER/"."""
    if not wanted:
        return []
    found = []
    for path in (status if status.has_untracked else Status(repo, ".")).ignored:
        if not path.endswith("/"):
            found += [path] if is_named(path, wanted) else []
        elif is_named(path, wanted):
            found += [path] if is_large(repo.root, path) else files_under(repo.root, path)
        elif any(pattern.lstrip("/").startswith(path) for pattern in wanted):
            found += [file for file in files_under(repo.root, path) if is_named(file, wanted)]
    found = [path for path in found if path.endswith("/") or mode_on_disk(repo, path)]
    return sorted(path for path in found if not path.startswith(f"{STORE}/"))


def is_named(path: str, wanted: Sequence[str]) -> bool:
    """As in .gitignore, a pattern with a slash before its end starts at the top, and any other matches at any depth."""
    path = path.rstrip("/")
    for pattern in (pattern.rstrip("/").removeprefix("**/") for pattern in wanted):
        names = (*folders_above(path), path) if "/" in pattern else path.split("/")
        if any(name == pattern.lstrip("/") or fnmatchcase(name, pattern.lstrip("/")) for name in names):
            return True
    return False


def _from_top(repo: Repo, folder: str, pattern: str) -> str:
    """A path is typed from the user's folder, and stored from the top of the work tree."""
    stored = pattern
    if "/" in pattern.rstrip("/") and not pattern.startswith("**/"):
        whole = os.path.normpath(os.path.join(os.path.realpath(folder), pattern))
        inside = os.path.relpath(whole, repo.root)
        # In .gitignore, "/NAME" is NAME at the top.
        inside = pattern[1:] if inside.startswith("..") and pattern.rfind("/") == 0 else inside
        stored = inside if "/" in inside else f"/{inside}"
    if is_unsafe_path(stored.strip("/")) or "\n" in stored or "\0" in stored or stored.startswith("!"):
        raise UsageError(
            f"'{one_line(pattern, 200)}' names no file of this work tree.",
            "Give a name or a path, such as .env or 'certs/*'.",
        )
    return stored
