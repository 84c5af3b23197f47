"""What has happened since a capsule was written."""

from __future__ import annotations

import os
import re
from shlex import quote

from hyphae.git.objects import object_id
from hyphae.git.repo import Repo
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.projects.identity import project_id, project_name
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.records.thread_version import Version
from hyphae.store.layout import STORE, in_store
from hyphae.store.store import Store
from hyphae.system.files import read_file
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import holding_branch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record
    from hyphae.results.threads import Drift

MOST_LISTED = 5
MOST_FILES = 20
# Where a path ends and a line number or a remark on it begins.
REMARK = re.compile(r":| \(| [-–—#] ")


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
        _compare_files(repo, _compare_commits(repo, capsule, drift), _relevant_files(capsule), drift)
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
        fetched = store.repo.branch() in drift["other_versions"] and shown.folder == catalog.here
        advice = " To merge what was fetched: git hyphae sync" if fetched else ""
        drift["notes"].append(f"Words that this version lacks are on: {', '.join(drift['other_versions'])}.{advice}")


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


def _compare_commits(repo: Repo, capsule: Record, drift: Drift) -> str:
    """Returns the capsule's commit, if this clone has it."""
    commit = capsule.get("commit", "")
    if len(commit) < 7 or not all(char in "0123456789abcdef" for char in commit):
        return ""
    if not (base := repo.resolve(f"{commit}^{{commit}}")):
        drift["commit_missing"] = True
        origin = capsule["machine"][:100] or "where it was made"
        drift["notes"].append(f"Its commit {commit[:10]} never reached this clone: fetch, or push it from {origin}.")
    if not base or not repo.head or base == repo.head:
        return base
    logged = repo.run(
        "log", "--no-show-signature", "--format=%h %s", f"{base}..HEAD", "--", ".", f":!{STORE}", timeout=5
    )
    commits = logged.text.split("\n") if logged.out else []
    drift["commits_since"], drift["commits"] = len(commits), [line[:200] for line in commits[:MOST_LISTED]]
    if commits:
        drift["notes"].append(f"{len(commits)} commit(s) since: {_some(commits)}")
    if not drift["branch_changed"] and not repo.is_ancestor(base, repo.head):
        drift["notes"].append(f"Its commit {commit[:10]} is not on this branch: not pulled yet, or rewritten since.")
    return base


def _compare_files(repo: Repo, base: str, files: list[str], drift: Drift) -> None:
    changed = []
    if base and files:
        options = ("--name-only", "--no-renames", "-z")
        listed = repo.run("--literal-pathspecs", "diff", *options, base, "--", *files, timeout=5)
        changed = [file for file in listed.fields if not in_store(file)]
    # What is absent but was not deleted may be outside a sparse checkout, or be prose and no path at all.
    expected = [] if repo.is_sparse else [file for file in files if " " not in file and ("." in file or "/" in file)]
    gone = {file: None for file in (*changed, *expected) if not os.path.lexists(os.path.join(repo.root, file))}
    changed = [file for file in changed if file not in gone]
    drift["changed_files"], drift["missing_files"] = changed[:MOST_FILES], list(gone)[:MOST_FILES]
    for found, label in ((changed, "Changed since"), (list(gone), "Missing here")):
        if found:
            drift["notes"].append(f"{label}: {_some(found)}")


def _relevant_files(capsule: Record) -> list[str]:
    """Those that are plain paths inside the repo: a capsule cannot make hyphae look anywhere else."""
    items = (
        item.strip().removeprefix("- ").removeprefix("* ") for item in re.split("[,\n]", capsule["relevant_files"])
    )
    paths = (REMARK.split(item, maxsplit=1)[0].strip("`'\" ") for item in items if item.isprintable())
    plain = (os.path.normpath(path) for path in paths if 0 < len(path) < 500 and "*" not in path and "?" not in path)
    return list(dict.fromkeys(path for path in plain if not f"{path}/".startswith(("/", "~", "../"))))[:200]


def _left_behind(store: Store, repo: Repo, version: Version, drift: Drift) -> None:
    if not store.identity.is_elsewhere(version.machine, version.author):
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
