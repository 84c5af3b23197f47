"""What has happened since a capsule was written."""

from __future__ import annotations

import os
from shlex import quote

from hyphae.git.objects import object_id
from hyphae.git.repo import Repo
from hyphae.records.capsule import TEXT_FIELDS
from hyphae.store.files import read_file
from hyphae.store.layout import STORE
from hyphae.store.project import project_id, project_name
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import holding_branch
from hyphae.threads.version import Version
from hyphae.workspace.fruits import Fruits
from hyphae.workspace.locate import Locator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record
    from hyphae.results import Drift

MOST_LISTED = 5
MOST_FILES = 20


def drift_of(store: Store, catalog: Catalog, version: Version, capsule: Record) -> Drift:
    drift: Drift = {
        "commits_since": 0,
        "commits": [],
        "changed_files": [],
        "missing_files": [],
        "branch_changed": False,
        "commit_missing": False,
        "uncommitted_there": [],
        "switch_to": "",
        "other_versions": [],
        "notes": [],
    }
    if not version.is_open:
        drift["notes"].append(
            f"This thread is closed. To go on with it: git hyphae sporulate {quote(version.name)} --reopen"
        )
    _compare_versions(store, catalog, version, capsule, drift)
    repo = store.here
    if repo and (
        not store.is_home or version.project_name in ("", project_name(repo)) or version.project == project_id(repo)
    ):
        _compare_branch(repo, version, drift)
        _compare_commits(repo, capsule, drift)
        _left_behind(store, repo, version, drift)
    elif version.project_name:
        drift["notes"].append(
            f"It belongs to the project {version.project_name}; germinate it there to see what changed."
        )
    return drift


def _compare_versions(store: Store, catalog: Catalog, shown: Version, capsule: Record, drift: Drift) -> None:
    if branch := holding_branch(store, shown):
        if store.is_home or branch == store.repo.branch():
            command = "git hyphae sync" if store.is_home else "git pull"
            drift["notes"].append(f"This version is fetched but not merged. Before you save, run: {command}")
        elif not store.is_side:
            drift["switch_to"] = branch
            drift["notes"].append(f"This version is on branch {branch}. To work on it: git switch {quote(branch)}")
    words, compared = _lines(capsule), {shown.stamp}
    for other in catalog.named(shown.name)[:MOST_FILES]:
        if other.stamp in compared or other.closed_at or not _same_life(catalog, other):
            continue
        compared.add(other.stamp)
        if not _is_superseded(store, other, shown) and _lines(catalog.read(other)) - words:
            place = holding_branch(store, other) or (store.repo.branch() if other.folder == catalog.here else "")
            drift["other_versions"].append(place or store.display(other.folder))
    if drift["other_versions"]:
        drift["notes"].append(f"Words that this version lacks are on: {', '.join(drift['other_versions'])}.")


def _same_life(catalog: Catalog, version: Version) -> bool:
    """False for a version from before the name was closed and used afresh."""
    return not any(other.closed_at > version.time for other in catalog.named(version.name))


def _is_superseded(store: Store, older: Version, newer: Version) -> bool:
    """Whether `newer` was written from `older`, so that what it lacks was taken out on purpose."""
    blob = older.blob or object_id(store.repo, read_file(f"{older.folder}/{older.file}") or b"")
    tips = [*newer.refs[:1], *([] if newer.refs or not store.repo.head else ["HEAD"])]
    found = (
        tips and store.repo.run("log", "-1", "--format=%h", f"--find-object={blob}", *tips, "--", STORE, timeout=5).out
    )
    return bool(found)


def _lines(capsule: Record) -> set[str]:
    return {line.strip() for field in TEXT_FIELDS for line in capsule.get(field, "").split("\n")} - {""}


def _compare_branch(repo: Repo, version: Version, drift: Drift) -> None:
    current = repo.branch()
    drift["branch_changed"] = bool(version.branch) and version.branch != current
    if drift["branch_changed"] and drift["switch_to"] != version.branch:
        drift["notes"].append(f"It was saved on branch {version.branch}; {current or 'no branch'} is checked out here.")


def _compare_commits(repo: Repo, capsule: Record, drift: Drift) -> None:
    commit = capsule.get("commit", "")
    named = len(commit) >= 7 and all(char in "0123456789abcdef" for char in commit)
    base = repo.resolve(f"{commit}^{{commit}}") if named else ""
    files = _relevant_files(capsule)
    if named and not base:
        drift["commit_missing"] = True
        drift["notes"].append(
            f"Its commit {commit[:10]} never reached this clone: fetch, or push it from {capsule['machine']}."
        )
    if base and repo.head:
        logged = repo.run(
            "log", "--no-show-signature", "--format=%h %s", f"{base}..HEAD", "--", ".", f":!{STORE}", timeout=5
        )
        commits = logged.text.split("\n") if logged.out else []
        drift["commits_since"], drift["commits"] = len(commits), commits[:MOST_LISTED]
        if commits:
            drift["notes"].append(f"{len(commits)} commit(s) since: {_some(commits)}")
        if files:
            changed = repo.run(
                "--literal-pathspecs", "diff", "--name-only", "--no-renames", "-z", base, "--", *files, timeout=5
            )
            drift["changed_files"] = changed.fields[:MOST_FILES]
    gone = [file for file in files if not os.path.lexists(os.path.join(repo.root, file))]
    drift["missing_files"] = (
        gone[:MOST_FILES] if not repo.is_sparse else [file for file in gone if file in drift["changed_files"]]
    )
    drift["changed_files"] = [file for file in drift["changed_files"] if file not in gone]
    for key, label in ((drift["changed_files"], "Changed since"), (drift["missing_files"], "Missing here")):
        if key:
            drift["notes"].append(f"{label}: {_some(key)}")


def _relevant_files(capsule: Record) -> list[str]:
    """Those that are plain paths inside the repo: a capsule cannot make hyphae look anywhere else."""
    items = (
        item.strip().removeprefix("- ").strip("`") for item in capsule["relevant_files"].replace("\n", ",").split(",")
    )
    paths = (
        os.path.normpath(item.partition(" (")[0].partition(":")[0]) for item in items if item.isprintable() and item
    )
    inside = (
        path for path in paths if not path.startswith(("/", "~", "..")) and not any(char in path for char in "*?")
    )
    return list(dict.fromkeys(path for path in inside if len(path) < 500))[:200]


def _left_behind(store: Store, repo: Repo, version: Version, drift: Drift) -> None:
    if not store.is_elsewhere(version.machine, version.author):
        return
    for fruit in Fruits(store).from_machine(version.machine, version.author):
        for entry in fruit["repos"]:
            if entry["dirty_files"] and Locator(store, [repo]).among_listed(entry):
                drift["uncommitted_there"] = entry["dirty_files"][:MOST_FILES]
                drift["notes"].append(f"Left uncommitted on {version.machine}: {_some(entry['dirty_files'])}")
                return


def _some(items: list[str]) -> str:
    more = f" and {len(items) - MOST_LISTED} more" if len(items) > MOST_LISTED else ""
    return "; ".join(item[:100] for item in items[:MOST_LISTED]) + more
