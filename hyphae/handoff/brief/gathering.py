"""Gather what `germinate` returns: capsules, drift, the conversation, knowledge and the brief. It records nothing."""

from collections.abc import Callable, Sequence

from hyphae.conversation.catalog import Endings, fetch_turns, history_of, on_branch, read_latest
from hyphae.conversation.excerpt import excerpt, turn_text
from hyphae.conversation.model import Kind, Turn
from hyphae.git.commits import files_changed_since_fork, log_beyond
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.handoff.brief.rendering import (
    BACKGROUND,
    CLAIMS,
    CONVERSATION,
    DRIFT,
    NEXT,
    Part,
    brief_for,
    draft_brief_for,
    way_to_read_more,
)
from hyphae.handoff.drift import drift_of, no_drift
from hyphae.machine.fruits import BranchWork, Fruits
from hyphae.records import COMMENTS, Record
from hyphae.records.capsule import Version
from hyphae.records.fields import FIELDS
from hyphae.records.merge import with_origins
from hyphae.results import Germinated
from hyphae.search.for_thread import knowledge_for
from hyphae.store.commit import TRAILER
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.text.lines import count_tokens, counted, first_lines, one_line, some_of
from hyphae.text.times import age, format_time, now
from hyphae.threads.catalog import Catalog
from hyphae.threads.shipping import Shipping
from hyphae.travel.waiting.branches import PushedCommits
from hyphae.work.offers import Offer, is_superseded, offers_by_machine

# What a brief takes beside its parts. A tool's reply has JSON's keys and quotes instead.
FRAME_TOKENS, REPLY_TOKENS = 110, 330
SMALLEST_EXCERPT = 60  # tokens
# Of the conversation, so many prompts from each end and so many files are asked about in the knowledge.
PROMPTS_FOR_KNOWLEDGE, FILES_FOR_KNOWLEDGE = 30, 40


def read_threads(store: Store, catalog: Catalog, chosen: list[Version], budget: int) -> Germinated:
    shipping = Shipping(store, catalog.ownership)
    shipping.of_threads(chosen)  # one round of questions to git answers for all
    capsules = [catalog.read_whole(version) for version in chosen]
    drifts = [drift_of(catalog, shipping, version, capsule) for version, capsule in zip(chosen, capsules, strict=True)]
    for capsule in capsules:
        capsule.pop(COMMENTS, None)
    own = {
        version.branch: capsule
        for version, capsule, drift in reversed([*zip(chosen, capsules, drifts, strict=True)])
        if version.is_open and not drift["shipped"] and not catalog.ownership.other_owner(version)
    }
    talks = {branch: turns for branch in own if (turns := _turns_on(store, branch))}
    first = chosen[0].branch
    if own.get(first) is capsules[0]:
        knowledge = _knowledge(store, capsules[0], first, talks.get(first, []))
    else:
        knowledge = knowledge_for(store, capsules[0])
    notes = [drift["notes"] for drift in drifts]
    read_more = ""
    if talks:
        room = _room(store, budget, brief_for(capsules, notes, knowledge, lambda _: True)) // len(talks)
        for branch, turns in talks.items():
            own[branch]["draft"], read_more = _excerpt(branch, turns, room)
    brief = brief_for(
        capsules, notes, knowledge, _within(budget), plain_words=store.caller.plain_words, read_more=read_more
    )
    for capsule, drift in zip(capsules, drifts, strict=True):
        if merged := with_origins(capsule):  # for a reader that gets no brief
            drift["merged_steps"] = merged
    result: Germinated = {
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
    return {**result, "read_more": read_more} if read_more else result


def read_draft(store: Store, branch: str, budget: int) -> Germinated | None:
    """What git and the conversation say of a branch that has no thread; None when they say nothing."""
    if not store.here:
        return None
    turns = _turns_on(store, branch)
    if not turns and Shipping(store).of_branch(branch, "").shipped:
        return None
    subjects, files = branch_commits(store, branch)
    parts, read_more = git_draft_parts(store, branch, subjects, files), ""
    if turns:
        knowledge = _knowledge(store, None, branch, turns)
        parts = [part for part in parts if part.rank != NEXT]  # the excerpt says where and when itself
        room = _room(store, budget, draft_brief_for(branch, parts, knowledge, lambda _: True))
        text, read_more = _excerpt(branch, turns, room)
        parts.append(Part("Conversation", text, CONVERSATION))
    elif parts:
        knowledge = _knowledge(store, None, branch, [], subjects, files)
    else:
        return None
    writers = [(turn.at, turn.machine, store.identity.author) for turn in turns[-1:]]
    writers = writers or [(work.time, work.machine, work.author) for work in Fruits(store).work_on(branch)]
    time, machine, author = max(writers, default=(0, "", ""))
    thread: Record = {field.name: "" for field in FIELDS if field.always}
    thread.update(thread_name=branch, branch=branch, machine=machine, timestamp=format_time(time) if time else "")
    thread["draft"] = "\n".join(f"{part.heading}:\n{part.text}" for part in parts)
    brief = draft_brief_for(
        branch, parts, knowledge, _within(budget), plain_words=store.caller.plain_words, read_more=read_more
    )
    result: Germinated = {
        "status": "germinated",
        "thread": thread,
        "also": [],
        "cross_machine": store.identity.is_elsewhere(machine, author),
        "closed": False,
        "draft": True,
        "drift": no_drift(),
        "also_drift": [],
        "knowledge": knowledge,
        "brief": brief,
    }
    return {**result, "read_more": read_more} if read_more else result


def _turns_on(store: Store, branch: str) -> list[Turn]:
    """Those of the branch's unfinished work, up to the last turn there. They are numbered as `conversation` does."""
    branch = branch or DETACHED
    read_latest(store)
    if not (known := on_branch(store, branch)):
        return []
    endings = Endings(store)
    if not (unfinished := endings.unfinished(branch, known)):
        return []
    if store.caller.may_fetch:
        fetch_turns(store, known)
    history, ids = history_of(store, known), {one.about.id for one in unfinished}
    closed_at = endings.closed_at(branch)
    turns = [turn for turn in history.turns if history.conversation_of[turn.n] in ids and turn.at > closed_at]
    return turns[: max((place + 1 for place, turn in enumerate(turns) if turn.branch == branch), default=0)]


def _room(store: Store, budget: int, rest_of_brief: str) -> int:
    """For the conversation: all that the rest leaves, and at least half."""
    frame = REPLY_TOKENS if store.caller.via.startswith("mcp") else FRAME_TOKENS
    return max(budget - count_tokens(rest_of_brief), budget // 2) - frame


def _excerpt(branch: str, turns: list[Turn], room: int) -> tuple[str, str]:
    """The excerpt, and how to read more."""
    text = excerpt(turns, max(room, SMALLEST_EXCERPT))
    return text, way_to_read_more(branch, is_whole=all(turn_text(turn) in text for turn in turns))


def _within(budget: int) -> Callable[[str], bool]:
    return lambda text: count_tokens(text) <= budget


def _knowledge(
    store: Store,
    capsule: Record | None,
    branch: str,
    turns: list[Turn],
    subjects: Sequence[str] = (),
    files: Sequence[str] = (),
) -> list[dict[str, str]]:
    """What is known that bears on the work on a branch: its thread, its conversation and its uncommitted files."""
    left_dirty = [file for work in Fruits(store).work_on(branch) for file in work.dirty_files]
    edited = [*dict.fromkeys(path for turn in reversed(turns) for path in turn.texts(Kind.EDIT))][:FILES_FOR_KNOWLEDGE]
    ends = [*turns[:PROMPTS_FOR_KNOWLEDGE], *turns[PROMPTS_FOR_KNOWLEDGE:][-PROMPTS_FOR_KNOWLEDGE:]]
    prompts = [turn.prompt[:1500] for turn in ends]
    return knowledge_for(store, capsule, files=[*left_dirty, *edited, *files], prompts=[*prompts, *subjects])


# The draft from git alone: what the fruits and the branch say of work that nobody saved as a thread.


MOST_SUBJECTS = 8
MOST_FILES = 10


def git_draft_parts(store: Store, branch: str, subjects: list[str], files: list[str]) -> list[Part]:
    """For a brief. It is empty where the branch has no commit of its own and no machine left anything on it."""
    if not store.here:
        return []
    works = [work for work in Fruits(store).work_on(branch) if not store.identity.is_other_author(work.author)]
    parcels = offers_by_machine(store, branch)
    passed_on = {machine for machine, offer in parcels.items() if is_superseded(store, offer)}
    latest = (work for work in works if work.machine not in passed_on)
    left = [line for work in latest for line in _unfinished(store.here, work, parcels.get(work.machine))]
    if not (subjects or left):
        if not any(work.subject and not work.has_no_upstream for work in works) or _is_here(store, branch):
            return []
        subjects = [works[0].subject]  # the branch has not been fetched
    stood = "; ".join(f"{one_line(work.machine, 100)} ({age(work.time, now())})" for work in works[:3])
    parts = [
        Part("Last seen on", stood, NEXT),
        Part("Commits in git, newest first", "\n".join(first_lines(subjects, MOST_SUBJECTS)), DRIFT),
        Part("Unfinished", "\n".join(left), CLAIMS),
        Part("Changed files", some_of(files, MOST_FILES), BACKGROUND),
    ]
    return [part for part in parts if part.text]


def branch_commits(store: Store, branch: str) -> tuple[list[str], list[str]]:
    """The subjects of a branch's commits since the base, newest first, and the files that they change."""
    assert store.here
    repo, pushed = store.here, PushedCommits(store, store.here)
    local, remote = repo.refs().get(HEADS + branch, ""), pushed.remote_tip(branch)[1]
    # After `arrive` the branch here is ahead, with the commits from the parcel.
    tip = local if local and (not remote or repo.is_ancestor(remote, local)) else remote
    bases = pushed.base_tips() or [repo.head]
    commits = log_beyond(repo, tip, bases, without_trailer=TRAILER) if tip else None
    if not commits:
        return [], []
    files = [path for path in files_changed_since_fork(repo, bases[0], tip) if not in_store(path)]
    return [one_line(commit.subject, 150) for commit in commits], files


def _is_here(store: Store, branch: str) -> bool:
    assert store.here
    return HEADS + branch in store.here.refs() or any(PushedCommits(store, store.here).remote_tip(branch))


def _unfinished(repo: Repo, work: BranchWork, parcel: Offer | None) -> list[str]:
    machine, lines = one_line(work.machine, 100), []
    where = f"only on {machine}"
    if parcel:
        where = f"in the parcel from {machine}" if parcel.complete else f"on {machine} and partly in its parcel"
    tip = repo.refs().get(HEADS + work.branch, "")
    is_here = tip and work.commit.isalnum() and (tip.startswith(work.commit) or repo.is_ancestor(work.commit, tip))
    if work.unpushed and not is_here:
        last = f", the last: {one_line(work.subject, 150)}" if work.subject else ""
        lines.append(f"{counted(work.unpushed, 'unpushed commit')}, {where}{last}")
    if work.dirty_count:
        lines.append(f"Uncommitted, {where}: {some_of(work.dirty_files, MOST_FILES, total=work.dirty_count)}")
    return lines
