"""The nine tools of the hyphae extension for goose, with its names and arguments, and hyphae_sync."""

import os
import threading
from collections.abc import Sequence

from hyphae.errors import UsageError
from hyphae.handoff.brief import FRAMING
from hyphae.handoff.germinate import germinate
from hyphae.handoff.reply_budget import SMALLEST_BUDGET
from hyphae.machine.capture import fruit
from hyphae.machine.patches.apply import apply_patch
from hyphae.mcp.replies import Budgeted
from hyphae.mcp.tools import Reply, Tools, flag, number, text, texts
from hyphae.phrases import PHRASES
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.sessions.identify import tag_of
from hyphae.sessions.metrics import metrics
from hyphae.store.store import Store
from hyphae.system.paths import expand
from hyphae.text.budget import DEFAULT_BUDGET
from hyphae.threads.listing import primordia
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate
from hyphae.travel.sync.all_repos import sync
from hyphae.travel.sync.pull import pull_repos

FRUIT_FIELDS = ("priorities", "working_memory")
# Git refuses to change a work tree while another git does, so the tools that do it take turns.
_work_trees = threading.Lock()


def register(tools: Tools) -> None:
    _register_threads(tools)
    _register_machines(tools)

    @tools.add("hyphae_help", _said("help", "What each tool is for."), read_only=True, needs_store=False)
    def hyphae_help() -> Reply:
        listed = [
            {"command": name, "summary": tool.description, "phrases": PHRASES.get(name.removeprefix("hyphae_"), ())}
            for name, tool in tools.by_name.items()
        ]
        return {"status": "help", "commands": listed}


def _register_threads(tools: Tools) -> None:
    @tools.add(
        "hyphae_sporulate",
        _said(
            "sporulate",
            "Save a thread of work, for an agent that will know nothing of this session. A good capsule has decisions "
            "with their reasons, what was tried and failed, and a concrete next step. Only given fields change. It "
            "travels with the user's next git push. No secrets.",
        ),
        required=["thread_name"],
        thread_name=text("Short; the same name updates"),
        task=text("The goal; a new thread needs it"),
        decisions=text("Each with its reason"),
        open_questions=text(),
        next_steps=text("Concrete, in order"),
        relevant_files=text("Comma-separated paths"),
        context=text("What was tried and failed, and why"),
        handoff_effort=text("The larger effort, if any"),
        append=flag("Add lines to the fields, not replace them"),
        reopen=flag("Go on with a closed thread"),
        clear=texts("Fields to empty"),
    )
    def hyphae_sporulate(
        store: Store,
        thread_name: str,
        append: bool = False,
        reopen: bool = False,
        clear: Sequence[str] = (),
        **given: str,
    ) -> Reply:
        if append and clear:
            raise UsageError("append and clear do not go together.", "Make two calls.")
        return sporulate(store, thread_name, _cleared(clear, TEXT_FIELDS) | given, append=append, reopen=reopen)

    @tools.add(
        "hyphae_germinate",
        _said(
            "germinate",
            "Resume a thread: its saved notes, and as drift what changed since. With no name: fetch, and show the menu "
            "of threads and repos from the other machine.",
        ),
        thread_name=text("Or a unique prefix"),
        also=texts("More threads"),
        budget=number(f"Tokens, default {DEFAULT_BUDGET}"),
    )
    def hyphae_germinate(store: Store, thread_name: str = "", also: Sequence[str] = (), budget: int = 0) -> Reply:
        budget = budget or DEFAULT_BUDGET
        if budget < SMALLEST_BUDGET:
            raise UsageError(f"No reply fits in {budget} tokens.", f"Give a budget of {SMALLEST_BUDGET} or more.")
        result = germinate(store, list(filter(None, (thread_name, *also))), budget=budget)
        reply = {key: value for key, value in result.items() if key != "brief"}
        if "brief" in result:
            reply = {"status": result["status"], "instructions": FRAMING, **reply}
            if not reply["closed"]:
                os.environ.update(tag_of(True, bool(reply["cross_machine"])))
        return Budgeted(reply, budget)

    @tools.add(
        "hyphae_primordia",
        _said("primordia", "List the open threads, newest first. Pending ones came from another machine."),
        read_only=True,
        closed=flag("List the closed ones instead"),
    )
    def hyphae_primordia(store: Store, closed: bool = False) -> Reply:
        return primordia(store, closed=closed)

    @tools.add(
        "hyphae_senescence",
        _said("senescence", "Close a finished thread."),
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
        _said(
            "fruit",
            "Snapshot this machine's threads and repos. Sporulate first. It travels with the next git push or "
            "hyphae_sync. Tell the user its warnings.",
        ),
        priorities=text("What comes first next time"),
        working_memory=text("What belongs to no one thread"),
        clear=texts("Fields to empty"),
    )
    def hyphae_fruit(store: Store, clear: Sequence[str] = (), **given: str) -> Reply:
        return fruit(store, **_cleared(clear, FRUIT_FIELDS) | given)

    @tools.add(
        "hyphae_germinate_repos",
        "Fast-forward repos of the germinate menu, once the user agrees.",
        required=["repo_paths"],
        repo_paths=texts("As the menu gave them"),
    )
    def hyphae_germinate_repos(store: Store, repo_paths: list[str]) -> Reply:
        with _work_trees:
            return pull_repos(store, [path for given in repo_paths for path in _paths_in(store, given)])

    @tools.add(
        "hyphae_apply_patch",
        "Apply another machine's uncommitted work, whole or not at all, once the user agrees.",
        required=["patch_name"],
        patch_name=text("From patches_available in the menu"),
    )
    def hyphae_apply_patch(store: Store, patch_name: str) -> Reply:
        with _work_trees:
            return apply_patch(store, patch_name)

    @tools.add(
        "hyphae_sync",
        _said(
            "sync",
            "Commit the threads, then pull and push each listed repo and send the fruit. It pushes the user's commits "
            "too, so only when asked.",
        ),
        commit_all=flag("Also commit the user's changes"),
        dry_run=flag(),
    )
    def hyphae_sync(store: Store, commit_all: bool = False, dry_run: bool = False) -> Reply:
        with _work_trees:
            return sync(store, commit_all=commit_all, dry_run=dry_run)


def _said(command: str, description: str) -> str:
    phrases = ", ".join(f"'{phrase}'" for phrase in PHRASES[command])
    return f"{description} For: {phrases}"


def _cleared(names: Sequence[str], fields: Sequence[str]) -> dict[str, str]:
    if unknown := [name for name in names if name not in fields]:
        raise UsageError(f"'{unknown[0][:100]}' is no field to clear.", f"Choose from: {', '.join(fields)}.")
    return dict.fromkeys(names, "")


def _paths_in(store: Store, given: str) -> list[str]:
    """Models also send several paths as one text."""
    if os.path.isdir(expand(given.replace("\0", ""), store.cwd)):
        return [given]
    return [path.strip() for path in given.replace("\n", ",").split(",") if path.strip()] or [given]
