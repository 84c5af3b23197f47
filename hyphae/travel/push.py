"""How hyphae rides on the user's push.

Git has chosen what to send before it runs pre-push, so a commit made there would stay behind, and git has no hook for
the end of a push. But it runs reference-transaction when it records that a branch went through. So there are two steps:
`before_push` captures the fruit and arms the listener, and `after_push` sends.
"""

import os
from collections.abc import Callable
from typing import Any

from hyphae.git import remotes
from hyphae.git.push_under_way import PushUnderWay
from hyphae.git.repo import HEADS, Repo
from hyphae.machine.own_records import on_no_remote, own_records
from hyphae.parcel.ledger import doubt
from hyphae.records.secrets import strip_credentials
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store
from hyphae.system import process_table
from hyphae.system.files import list_folder, load_json, read_text, remove_file, save_json, write_file
from hyphae.system.lock import HOOK_SECONDS, Lock
from hyphae.system.process_table import ProcessInfo
from hyphae.text.lines import command, shell_word
from hyphae.threads.renamed_branch import follow_renamed_branches
from hyphae.travel import advice
from hyphae.travel.advice import warn_of_exposure
from hyphae.travel.destination import is_other_remote
from hyphae.travel.listener import HOOK, is_listener, obstacle_to_listening
from hyphae.travel.publishing import PushedTip
from hyphae.travel.send import Occasion, Plan, send, tell
from hyphae.travel.waiting.known import mark_head_known

# Beside each armed push lies a file with the part of a line of reference-transaction's input that it waits for.
AWAITS = ".awaits"
ANY_BRANCH = " refs/remotes/"


def before_push(store: Store, remote: str, url: str, listing: str) -> None:
    """Step 1. `remote` and `url` are pre-push's arguments, and `listing` is its stdin."""
    if not (repo := store.here):
        return
    disarm_all(repo)
    process = process_table.nearest_git()
    push = PushUnderWay(repo, remote, process.pid if process else 0, listing)
    if push.asked.dry_run or url in remotes.push_urls(repo, remote)[1:]:  # the hook runs once for each URL
        return
    warn_of_exposure(store, remote, {target: commit for target, (_, commit) in push.updates.items()})
    if is_other_remote(store, remote):
        if on_no_remote(store, own_records(store)):
            store.report.notify(f"Threads stay behind: this push does not carry them. Run: {advice.LEAVE}")
        return
    if push.branches and store.is_in_project:
        mark_head_known(store)
    writes_our_refs = any(" refs/hyphae/" in line or f" {HEADS}hyphae" in line for line in listing.split("\n"))
    if writes_our_refs or push.asked.is_mirror(repo, remote):
        doubt(store)  # it may delete the parcel
    follow_renamed_branches(store)
    occasion = _occasion_of(store, push)
    obstacle = _why_unreported(push) or ("" if process else "the git process was not found")
    if process and push.sends_a_branch and not obstacle:
        if (plan := Plan(store, occasion)).may_have_news or push.drops_commits:  # a record may go with those commits
            awaited = f" {repo.head} {remotes.tracking_ref(repo, remote, push.tip)}" if push.tip else ANY_BRANCH
            _arm(repo, process, awaited, {"fruit": plan.fruit, "occasion": occasion._asdict()})
    # Moving a ref that the user's own push is about to write would fail that push.
    elif not writes_our_refs:
        was_due = occasion.tip and Plan(store, occasion).publication.is_due
        tell(store, send(store, Occasion()), Occasion())  # as if the push were to fail, which it still may
        if was_due:
            store.report.notify(f"Threads stay uncommitted: {obstacle}. To put them on the branch: {_by_hand(push)}")


def after_push(store: Store, pid: int, updates: str) -> None:
    """Step 2. `updates` are the refs that the git process `pid` has just moved, as lines of OLD NEW REF."""
    if not (repo := store.here):
        return
    if not updates.strip():  # --recurse-submodules closes the hook's stdin, but the tracking refs are right
        updates = "\n".join(f"- {commit} {ref}" for ref, commit in repo.refs().items())
    moved = [line for line in updates.split("\n") if line.count(" ") > 1 and line.split(" ")[1].strip("0")]

    def has_come(awaited: str) -> bool:
        return any(awaited in line if awaited == ANY_BRANCH else line.endswith(awaited) for line in moved)

    if armed := _claim(repo, pid, has_come):
        occasion = Occasion(**armed["occasion"])
        occasion = occasion._replace(tip=PushedTip(*tip) if (tip := armed["occasion"]["tip"]) else None)
        tell(store, send(store, occasion, armed["fruit"]), occasion)


def disarm_all(repo: Repo) -> None:
    """Clear what failed pushes left behind."""
    if list_folder(PrivateFiles(repo).armed_pushes):
        _claim(repo, 0, bool)


def _occasion_of(store: Store, push: PushUnderWay) -> Occasion:
    repo, tip = push.repo, None
    # Only the branch that step 2 waits for is sure to have gone through by then.
    going = [repo.branch()] if push.tip else []
    if push.tip and store.setup.rides_branches:
        tip = PushedTip(repo.branch(), repo.head, push.tip, push.asked.push_options, _by_hand(push))
    return Occasion(push.commits, going, tip)


def _why_unreported(push: PushUnderWay) -> str:
    """Why git will not report the end of this push to hyphae, if it will not."""
    repo, remote = push.repo, push.remote
    if remote not in repo.config.remotes():
        return "this is a push by URL"
    if len(remotes.push_urls(repo, remote)) > 1:
        return f"{remote} has several push URLs"
    targets = [push.tip] if push.tip else list(push.branches)
    if targets and not any(remotes.tracking_ref(repo, remote, target) for target in targets):
        branch = targets[0].removeprefix(HEADS)
        remedy = command("git remote set-branches --add", remote, branch)
        return f"this clone does not track {branch} of {remote} (`{remedy}` mends that for good)"
    path = f"{repo.hooks_dir}/{HOOK}"
    is_listening = is_listener(path) and os.access(path, os.X_OK)
    return obstacle_to_listening(repo) or ("" if is_listening else f"the {HOOK} hook is missing")


def _by_hand(push: PushUnderWay) -> str:
    """The same push through `git hyphae push`."""
    # A superproject's push starts this one, so the user is not in this folder.
    start = f"git -C {shell_word(push.repo.root)} hyphae push" if push.repo.is_submodule() else "git hyphae push"
    if push.asked.deletes or not (remote := push.asked.remote):
        return start
    return command(start, strip_credentials(remote), *push.asked.refspecs)


def _arm(repo: Repo, process: ProcessInfo, awaited: str, facts: dict[str, Any]) -> None:
    private = PrivateFiles(repo)
    with Lock(private.armed_lock, HOOK_SECONDS):
        save_json(f"{private.armed_pushes}/{process.pid}", {"started": process.started, **facts})
        write_file(f"{private.armed_pushes}/{process.pid}{AWAITS}", awaited + "\n", durable=False)


def _claim(repo: Repo, pid: int, has_come: Callable[[str], bool]) -> dict[str, Any]:
    """Take the record of the push with this process id, if what it awaits `has_come`. Those of ended pushes go."""
    claimed, private = {}, PrivateFiles(repo)
    with Lock(private.armed_lock, HOOK_SECONDS):
        for name in filter(str.isdecimal, list_folder(private.armed_pushes)):
            path = f"{private.armed_pushes}/{name}"
            if (record := load_json(path)) and process_table.is_running(int(name), record["started"]):
                if int(name) != pid or not has_come(read_text(path + AWAITS).rstrip("\n")):
                    continue
                claimed = record
            remove_file(path + AWAITS)
            remove_file(path)
    return claimed
