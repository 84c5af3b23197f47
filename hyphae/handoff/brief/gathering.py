"""Gather what `germinate` returns: capsules, drift, drafts, knowledge and the brief. Nothing is recorded here."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.handoff.brief.parts import NEXT, USER_WORDS, Part
from hyphae.handoff.brief.rendering import brief_for, draft_brief_for
from hyphae.handoff.drift import drift_of, no_drift
from hyphae.machine.drafts.catalog import known_drafts
from hyphae.machine.known_fruits import Fruits
from hyphae.records import COMMENTS, Record
from hyphae.records.draft import DETACHED, Draft
from hyphae.records.fields import FIELDS
from hyphae.records.line_merge import with_origins
from hyphae.records.thread_version import Version
from hyphae.results.threads import Germinated
from hyphae.search.for_thread import knowledge_for
from hyphae.store.store import Store
from hyphae.text.lines import DEFAULT_BUDGET, count_tokens
from hyphae.text.times import format_time
from hyphae.threads.catalog import Catalog
from hyphae.threads.shipping import Shipping

FRAME_TOKENS = 80


def read_threads(store: Store, catalog: Catalog, chosen: list[Version], budget: int) -> Germinated:
    shipping = Shipping(store, catalog.ownership)
    shipping.of_threads(chosen)  # one round of questions to git answers for all
    capsules = [catalog.read_whole(version) for version in chosen]
    drifts = [drift_of(catalog, shipping, version, capsule) for version, capsule in zip(chosen, capsules, strict=True)]
    own = [
        version
        for version, drift in zip(chosen, drifts, strict=True)
        if version.is_open and not drift["shipped"] and not catalog.ownership.other_owner(version)
    ]
    last_saves = {version.branch: version for version in sorted(own, key=lambda version: version.written_at)}
    for version, capsule in zip(chosen, capsules, strict=True):
        capsule.pop(COMMENTS, None)
        is_last_save = last_saves.get(version.branch) is version
        if is_last_save and (notes := _notes_since_save(store, version, budget // 3)):
            capsule["draft"] = notes
    first = chosen[0]
    knowledge = _knowledge(store, capsules[0], first.branch) if first in own else knowledge_for(store, capsules[0])
    brief = brief_for(
        capsules,
        [drift["notes"] for drift in drifts],
        knowledge,
        lambda text: count_tokens(text) <= budget,
        plain_words=store.caller.plain_words,
    )
    for capsule, drift in zip(capsules, drifts, strict=True):
        if merged := with_origins(capsule):  # for a reader that gets no brief
            drift["merged_steps"] = merged
    return {
        "status": "germinated",
        "thread": capsules[0],
        "also": capsules[1:],
        "cross_machine": any(store.identity.is_elsewhere(version.machine, version.author) for version in chosen),
        "closed": not chosen[0].is_open,
        "draft": False,
        "drift": drifts[0],
        "also_drift": drifts[1:],
        "knowledge": knowledge,
        "brief": brief,
    }


def read_draft(store: Store, branch: str, budget: int) -> Germinated | None:
    """What git and agents' sessions say of a branch that has no thread; None when they say nothing."""
    from hyphae.handoff.brief.git_draft import branch_commits, git_draft_parts

    sessions = _drafts_of(store, branch)
    if not store.here or Shipping(store).of_branch(branch, sessions[0].commit if sessions else "").shipped:
        return None
    parts = git_draft_parts(store, branch)
    if sessions:
        from hyphae.handoff.brief.session_draft import draft_notes

        knowledge = _knowledge(store, None, branch)
        parts = [part for part in parts if part.rank != NEXT]  # the session's notes say where and when themselves
        others = [f"{part.heading}:\n{part.text}" for part in parts] + [
            node["title"] + node["body"] for node in knowledge
        ]
        other_tokens = FRAME_TOKENS + sum(map(count_tokens, others))
        is_generous = budget > DEFAULT_BUDGET
        if notes := draft_notes(store, branch, budget - FRAME_TOKENS, generous=is_generous, other_tokens=other_tokens):
            parts.insert(0, Part("Session", notes, USER_WORDS))
    else:
        knowledge = _knowledge(store, None, branch, *branch_commits(store, branch)) if parts else []
    if not parts:
        return None
    writers = [(draft.updated_at, draft.machine, draft.author) for draft in sessions]
    writers = writers or [(work.time, work.machine, work.author) for work in Fruits(store).work_on(branch)]
    time, machine, author = max(writers, default=(0, "", ""))
    thread: Record = {field.name: "" for field in FIELDS if field.always}
    thread.update(thread_name=branch, branch=branch, machine=machine, timestamp=format_time(time) if time else "")
    thread["draft"] = "\n".join(f"{part.heading}:\n{part.text}" for part in parts)
    return {
        "status": "germinated",
        "thread": thread,
        "also": [],
        "cross_machine": store.identity.is_elsewhere(machine, author),
        "closed": False,
        "draft": True,
        "drift": no_drift(),
        "also_drift": [],
        "knowledge": knowledge,
        "brief": draft_brief_for(
            branch, parts, knowledge, lambda text: count_tokens(text) <= budget, plain_words=store.caller.plain_words
        ),
    }


def _drafts_of(store: Store, branch: str) -> list[Draft]:
    return [draft for draft in known_drafts(store) if draft.branch == (branch or DETACHED)]


def _knowledge(
    store: Store, capsule: Record | None, branch: str, subjects: Sequence[str] = (), files: Sequence[str] = ()
) -> list[dict[str, str]]:
    """What is known that bears on the work on a branch: on its thread, its drafts and the files left uncommitted."""
    drafts = _drafts_of(store, branch)
    left_dirty = [file for work in Fruits(store).work_on(branch) for file in work.dirty_files]
    edited = [file.text for draft in drafts for file in draft.files]
    prompts = [prompt.text for draft in drafts for prompt in draft.prompts]
    return knowledge_for(store, capsule, files=[*left_dirty, *edited, *files], prompts=[*prompts, *subjects])


def _notes_since_save(store: Store, version: Version, room: int) -> str:
    if not any(draft.updated_at > version.written_at for draft in _drafts_of(store, version.branch)):
        return ""
    from hyphae.handoff.brief.session_draft import draft_notes

    return draft_notes(store, version.branch, room, version.written_at)
