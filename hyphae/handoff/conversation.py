"""conversation: read, search and date what was said with agents, on any of the user's machines."""

import contextlib
import os
import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta

from hyphae.conversation.catalog import (
    Known,
    fetch_turns,
    history_of,
    known_conversations,
    on_branch,
    read_latest,
)
from hyphae.conversation.model import AGENTS_WORDS, USERS_WORDS, Step, Turn
from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.git.repo import DETACHED, HEADS
from hyphae.machine.repos import home_users
from hyphae.results import Conversed, StepRow, TurnRow
from hyphae.store.consent import allows_drafts
from hyphae.store.store import Store, known_stores, open_store
from hyphae.text.lines import counted, one_line, some_of
from hyphae.text.times import SECOND, format_time
from hyphae.threads.catalog import Catalog
from hyphae.threads.naming import find_thread
from hyphae.travel.fetch import fetch_news

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS_AGO = {"today": 0, "yesterday": 1}


def conversation(
    store: Store,
    name: str = "",
    *,
    turns: str = "",
    search: str = "",
    on: str = "",
    prompts: bool = False,
    every_project: bool = True,
    fetch: bool = True,
) -> Conversed:
    """The turns of a thread's or a branch's conversations. The options narrow them down.

    With no name, `on` covers every branch, and with `every_project` every project that this machine knows.
    """
    span, day = _read_span(turns) if turns else None, _read_day(on) if on else None
    read_latest(store)
    if fetch:
        fetch_news(store, force=True)
    if day and not name:
        branch, found = "", list(_turns_on(store, day, every_project=every_project, fetch=fetch))
    else:
        branch = _branch_meant(store, name)
        found = list(_turns_of(store, on_branch(store, branch), fetch=fetch))
    total = len(found)
    if span and total and span[0] > max(turn.n for turn, _ in found):
        raise NotFoundError(f"There is no turn {span[0]}.", f"The conversation has {counted(total, 'turn')}.")
    found = [(turn, row) for turn, row in found if not span or span[0] <= turn.n <= span[1]]
    found = [(turn, row) for turn, row in found if not day or day[0] <= turn.at < day[1]]
    rows = [row for _, row in found]
    if search:
        from hyphae.conversation import searching

        by_turn = {id(turn): row for turn, row in found}
        rows = [by_turn[id(turn)] for turn in searching.search([turn for turn, _ in found], search)]
    if prompts:
        rows = [{**row, "agent": "", "steps": []} for row in rows]
    message = "" if rows else "No turn fits." if total or day else _why_none(store)
    return {"status": "ok", "branch": branch, "total": total, "turns": rows, "message": message}


def _branch_meant(store: Store, name: str) -> str:
    """With no name: the branch here if it has a conversation, else the one that was worked on last."""
    known = known_conversations(store)
    branches = [branch for one in reversed(known) for branch in (one.about.branch, *one.about.branches)]
    if not name:
        here = (store.here.branch() if store.here else "") or DETACHED
        return here if here in branches or not branches else branches[0]
    catalog = Catalog(store, name)
    if not catalog.named(name) and (name in branches or (store.here and HEADS + name in store.here.refs())):
        return name
    try:
        thread = find_thread(catalog, name)
    except NotFoundError:
        hint = f"These branches have one: {some_of([*dict.fromkeys(branches)])}." if branches else _why_none(store)
        raise NotFoundError(f"No thread or branch '{one_line(name, 100)}' has a conversation.", hint) from None
    if owner := catalog.ownership.other_owner(thread):
        raise NotFoundError(f"'{one_line(name, 100)}' is {owner}'s thread.", "Only your own conversations travel.")
    renamed = {old: new for one in known for old, new in one.about.renamed.items() if old not in branches}
    return renamed.get(thread.branch, thread.branch) or DETACHED


def _turns_of(store: Store, known: list[Known], *, fetch: bool) -> Iterator[tuple[Turn, TurnRow]]:
    if fetch:
        fetch_turns(store, known)
    history = history_of(store, known)
    own_project = os.path.basename((store.here or store.repo).main_root)
    projects = {
        one.about.id: os.path.basename(one.parcel.project_url).removesuffix(".git") or one.parcel.project
        for one in known
        if one.parcel and not one.parcel.in_this_project
    }
    for turn in history.turns:
        conversation_id = history.conversation_of[turn.n]
        row: TurnRow = {
            "n": turn.n,
            "at": format_time(turn.at),
            "machine": turn.machine,
            "host": turn.host,
            "project": projects.get(conversation_id) or own_project,
            "branch": turn.branch,
            "conversation": conversation_id,
            "user": turn.user,
            "agent": turn.agent,
            "steps": [_step_row(step) for step in turn.steps if step.kind not in (*USERS_WORDS, *AGENTS_WORDS)],
        }
        yield turn, row


def _step_row(step: Step) -> StepRow:
    row: StepRow = {"kind": str(step.kind), "text": step.text}
    if step.output:
        row["output"] = step.output
    if step.failed:
        row["failed"], row["exit_code"] = True, step.exit_code
    return row


def _turns_on(store: Store, day: tuple[int, int], *, every_project: bool, fetch: bool) -> list[tuple[Turn, TurnRow]]:
    """By project and branch. Each turn has the number that it has in its branch's conversation."""
    found: dict[object, tuple[Turn, TurnRow]] = {}
    stores = [store, *(_other_projects(store) if every_project else ())]
    for project, with_others in [(one, False) for one in stores] + [(store, True)] * every_project:
        known = known_conversations(project, every_project=with_others)
        if with_others:  # a home has the parcels of projects that this machine has not cloned
            known = [one for one in known if one.parcel and not one.parcel.in_this_project]
        that_day = [one.about for one in known if one.about.began_at < day[1] and one.about.updated_at >= day[0]]
        for branch in {branch for about in that_day for branch in about.branches}:
            for turn, row in _turns_of(project, [one for one in known if branch in one.about.branches], fetch=fetch):
                if turn.branch == branch and day[0] <= turn.at < day[1]:
                    found.setdefault(turn.identity, (turn, row))
    return sorted(found.values(), key=lambda pair: (pair[1]["project"], pair[0].branch, pair[0].at))


def _other_projects(store: Store) -> list[Store]:
    found = {(store.here or store.repo).common_dir: store}
    folders = [*home_users(store), *known_stores()]
    for folder in folders:  # the list grows by the projects of each home
        with contextlib.suppress(HyphaeError, OSError):  # it has been moved or deleted
            other = open_store(folder)
            if other.here and other.here.common_dir not in found:
                other.report, found[other.here.common_dir] = store.report, other
                folders += home_users(other)
    return list(found.values())[1:]


def _why_none(store: Store) -> str:
    if allows_drafts(store):
        return "No conversation has been kept yet. To see whether your agent is set up: git hyphae doctor"
    return "There is no conversation here. To keep this clone's: git hyphae init --auto"


def _read_span(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d{1,9})(-?)(\d{0,9})", text.replace(" ", "").replace("–", "-"), re.ASCII)
    if found and int(found[1]) >= 1:
        first, last = int(found[1]), int(found[3] or (10**9 if found[2] else found[1]))
        if first <= last:
            return first, last
    raise UsageError(f"'{one_line(text, 40)}' is no range of turns.", "Give one such as 3-7, 3 or 3-.")


def _read_day(text: str) -> tuple[int, int]:
    """Where the day begins and ends in this machine's time zone. A weekday is the latest such day, today included."""
    word, today = text.strip().lower().removeprefix("on "), date.today()
    weekday = word.removeprefix("last ")
    try:
        if word in _DAYS_AGO:
            day = today - timedelta(_DAYS_AGO[word])
        elif named := [number for number, name in enumerate(_WEEKDAYS) if weekday[2:] and name.startswith(weekday)]:
            day = today - timedelta((today.weekday() - named[0]) % 7 or (7 if weekday != word else 0))
        else:
            day = date.fromisoformat(word)
        first, after = (int(datetime.combine(one, time()).timestamp()) * SECOND for one in (day, day + timedelta(1)))
    except (ValueError, OverflowError):
        hint = "Give today, yesterday, a weekday, or a date such as 2026-03-02."
        raise UsageError(f"'{one_line(text, 40)}' is no day.", hint) from None
    return first, after
