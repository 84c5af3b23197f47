"""The tools for threads and machines. All but hyphae_sync keep the names and arguments of the extension for goose."""

import os
import threading
from collections.abc import Sequence
from typing import Any

from hyphae.errors import UsageError
from hyphae.handoff.brief.rendering import FRAMING, SMALLEST_BUDGET
from hyphae.handoff.germinate import germinate
from hyphae.handoff.neighbours import warn_of_neighbours
from hyphae.handoff.open_work import list_work
from hyphae.machine.capture import fruit
from hyphae.machine.patches.apply import apply_patch
from hyphae.mcp.tools import Budgeted, Reply, Tools, encode, flag, number, text, texts
from hyphae.phrases import PHRASES
from hyphae.records.fields import USER_FIELDS
from hyphae.results import Threads
from hyphae.sessions.history import metrics
from hyphae.sessions.identify import tag_of
from hyphae.store.store import Store
from hyphae.system.files import expand
from hyphae.text.lines import DEFAULT_BUDGET, count_tokens, cut_end, most_that_fits
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate
from hyphae.threads.writing import fields_to_clear
from hyphae.travel.sync.all_repos import pull_repos, sync

DECISIONS_DROPPED = "The decisions under replaced are gone. If they still hold, send them again as add_decisions."
# A task that a listing has to cut keeps this many characters, and no row costs fewer tokens than this.
LISTED_TASK, SMALLEST_ROW = 120, 40
_FOLDER = text("Your folder, if you moved")
_SAVED_FIELDS: dict[str, Any] = {field.name: text(field.tool_help) for field in USER_FIELDS}
FRUIT_FIELDS = ("priorities", "working_memory")
# Git refuses to change a work tree while another git does, so the tools that do it take turns.
_work_trees = threading.Lock()


def register(tools: Tools) -> None:
    _register_threads(tools)
    _register_machines(tools)

    @tools.add("hyphae_help", "What each tool is for.", read_only=True, needs_store=False)
    def hyphae_help() -> Reply:
        listed = [
            {"command": name, "summary": tool.description, "phrases": PHRASES.get(name.removeprefix("hyphae_"), ())}
            for name, tool in tools.by_name.items()
        ]
        return {"status": "help", "commands": listed}


def _register_threads(tools: Tools) -> None:
    @tools.add(
        "hyphae_sporulate",
        "Save a thread of work, for an agent that is new to it: decisions with their reasons, "
        "what was tried and failed, and a concrete next step. A given field replaces the saved one, and the others "
        "stay. It travels with the user's next git push. No secrets.",
        required=["thread_name"],
        thread_name=text("Short; the same name updates"),
        add_decisions=text("New ones, each with its reason"),
        append=flag("Add lines, not replace"),
        reopen=flag("Go on with a closed thread"),
        clear=texts("Fields to empty"),
        cwd=_FOLDER,
        **_SAVED_FIELDS,
    )
    def hyphae_sporulate(
        store: Store, thread_name: str, append: bool = False, reopen: bool = False, **given: str
    ) -> Reply:
        saved = sporulate(store, thread_name, given, append=append, reopen=reopen, mend_cuts=True)
        warn_of_neighbours(store, saved["thread"])
        return {**saved, "hint": DECISIONS_DROPPED} if "decisions" in saved["replaced"] else saved

    @tools.add(
        "hyphae_germinate",
        "Resume a thread: its saved notes, and as drift what changed since. With no name: the menu of threads and "
        "repos from the other machine.",
        thread_name=text("Or a unique prefix, or a branch"),
        also=texts(),
        budget=number(f"Tokens, default {DEFAULT_BUDGET}"),
        fetch=flag("Even if just fetched"),
        cwd=_FOLDER,
    )
    def hyphae_germinate(
        store: Store, thread_name: str = "", also: Sequence[str] = (), budget: int = 0, fetch: bool = False
    ) -> Reply:
        budget = _checked_budget(budget)
        result = germinate(store, list(filter(None, (thread_name, *also))), budget=budget, force_fetch=fetch)
        reply = {key: value for key, value in result.items() if key != "brief"}
        if "brief" in result:
            reply = {"status": result["status"], "instructions": FRAMING, **reply}
            if not reply["closed"]:
                os.environ.update(tag_of(True, bool(reply["cross_machine"])))
        return Budgeted(reply, budget)

    @tools.add(
        "hyphae_primordia",
        "List the open threads, newest first. Pending ones came from another machine.",
        read_only=True,
        closed=flag(),
        budget=number(),
    )
    def hyphae_primordia(store: Store, closed: bool = False, budget: int = 0) -> Reply:
        return _within_budget(list_work(store, closed=closed), _checked_budget(budget))

    @tools.add(
        "hyphae_senescence",
        "Close a finished thread.",
        required=["thread_name"],
        thread_name=text(),
        summary=text("How it ended, and what was learned"),
    )
    def hyphae_senescence(store: Store, thread_name: str, summary: str = "") -> Reply:
        return senescence(store, thread_name, summary)

    @tools.add("hyphae_metrics", "Counts of threads, hand-overs and sessions.", read_only=True)
    def hyphae_metrics(store: Store) -> Reply:
        return metrics(store)


def _register_machines(tools: Tools) -> None:
    @tools.add(
        "hyphae_fruit",
        "Note this machine's threads and repos. Sends nothing: hyphae_leave does. Tell the user its warnings.",
        priorities=text("What comes first next time"),
        working_memory=text("What belongs to no one thread"),
        clear=texts("Fields to empty"),
    )
    def hyphae_fruit(store: Store, clear: Sequence[str] = (), **given: str) -> Reply:
        return fruit(store, **fields_to_clear(clear, FRUIT_FIELDS) | given)

    @tools.add(
        "hyphae_germinate_repos",
        "Fast-forward repos of the germinate menu, once the user agrees.",
        required=["repo_paths"],
        repo_paths=texts(),
    )
    def hyphae_germinate_repos(store: Store, repo_paths: list[str]) -> Reply:
        with _work_trees:
            return pull_repos(store, [path for given in repo_paths for path in _paths_in(store, given)])

    @tools.add(
        "hyphae_apply_patch",
        "Apply another machine's uncommitted work, whole or not at all, once the user agrees.",
        destructive=True,
        required=["patch_name"],
        patch_name=text("From patches_available in the menu"),
    )
    def hyphae_apply_patch(store: Store, patch_name: str) -> Reply:
        with _work_trees:
            return apply_patch(store, patch_name)

    @tools.add(
        "hyphae_sync",
        "Commit the threads, then pull and push each listed repo and send the fruit. It pushes the user's commits "
        "too, so only when asked.",
        destructive=True,
        commit_all=flag("Also commit the user's changes"),
        dry_run=flag(),
    )
    def hyphae_sync(store: Store, commit_all: bool = False, dry_run: bool = False) -> Reply:
        with _work_trees:
            return sync(store, commit_all=commit_all, dry_run=dry_run)


def _checked_budget(budget: int) -> int:
    if budget and budget < SMALLEST_BUDGET:
        raise UsageError(f"No reply fits in {budget} tokens.", f"Give a budget of {SMALLEST_BUDGET} or more.")
    return budget or DEFAULT_BUDGET


def _within_budget(listing: Threads, budget: int) -> Reply:
    """As many rows as fit, with a count of the rest."""
    threads, drafts = listing["threads"], listing.get("drafts", [])
    most = budget // SMALLEST_ROW
    if len(threads) <= most and count_tokens(encode(listing)) <= budget:
        return listing
    rows = [{**row, "task": cut_end(row["task"], LISTED_TASK)} for row in threads[:most]]

    def first(count: int) -> Reply:
        cut = f"Cut to fit: {len(threads) - count} more thread(s). For more, call again with a larger budget."
        return {
            **listing,
            "threads": rows[:count],
            "drafts": drafts[: min(count, 5)],
            "total": len(threads),
            "cut": cut,
        }

    return first(most_that_fits(len(rows), lambda count: count_tokens(encode(first(count))) <= budget))


def _paths_in(store: Store, given: str) -> list[str]:
    """Models also send several paths as one text."""
    if os.path.isdir(expand(given.replace("\0", ""), store.cwd)):
        return [given]
    return [path.strip() for path in given.replace("\n", ",").split(",") if path.strip()] or [given]
