"""Remember which branches have landed, so that git is asked only about one that has moved or whose files have."""

from __future__ import annotations

from typing import Any

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import Base
from hyphae.git.repo import Repo
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.threads.shipped.case import Case, Verdict

Known = dict[str, dict[str, Any]]

MOST_REMEMBERED = 2000


def verdicts_of(store: Store, repo: Repo, bases: list[Base], cases: list[Case]) -> list[Verdict]:
    section = f"shipped-{file_id('', repo.common_dir)}"
    tips = {base.label: base.commit for base in bases}
    old_tips, known = store.cache.load(section, (tips, {}))
    if old_tips != tips:
        known = _unaffected(repo, known, old_tips, tips)
    keys = [case.key() for case in cases]
    if unknown := {key: case for key, case in zip(keys, cases, strict=True) if key not in known}:
        from hyphae.threads.shipped.verdicts import judge

        known |= zip(unknown, map(vars, judge(store, repo, bases, list(unknown.values()))), strict=True)
    if (unknown or old_tips != tips) and store.exists:
        store.cache.save(section, (tips, dict(list(known.items())[-max(MOST_REMEMBERED, len(keys)) :])))
    return [Verdict(**known[key]) for key in keys]


def _unaffected(repo: Repo, known: Known, old_tips: dict[str, str], tips: dict[str, str]) -> Known:
    """The branches that had not landed, and none of whose files the base has changed since."""
    from hyphae.git.history.commit_changes import changes_in

    if old_tips.keys() != tips.keys():
        return {}
    try:
        spans = changes_in(repo, [(old_tips[base], tips[base]) for base in tips])
    except HyphaeError:  # the old commit is gone
        return {}
    changed = {path for changes in spans.values() for path in changes}
    return {
        key: verdict
        for key, verdict in known.items()
        if verdict["files"] and not verdict["landing"] and changed.isdisjoint(verdict["files"])
    }
