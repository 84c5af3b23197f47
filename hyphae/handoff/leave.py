"""leave: send all that another machine needs, from one repo or all. It makes no commit and touches no file."""

import os
import threading
from collections.abc import Callable

from hyphae.errors import HyphaeError, explain
from hyphae.git import remotes
from hyphae.handoff.background_state import forget_failure, leave_lock
from hyphae.machine.repos import covered_repos, home_users, still_there
from hyphae.machine.what_stays import what_stays
from hyphae.parcel.contents import Part
from hyphae.parcel.ledger import held_parts
from hyphae.results import Left, Stay
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store, known_stores, open_store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import counted, some_of
from hyphae.threads.catalog import Catalog
from hyphae.travel.advice import LEAVE
from hyphae.travel.send import Occasion, Plan, Sent, describe, send
from hyphae.work.carry import mention_once
from hyphae.work.stays import OPERATION, STATE, THREADS, UNREADABLE_REPO, folder_name, stay


def leave(store: Store, *, dry_run: bool = False) -> Left:
    """`partial` means that something could not be sent. Work that stays for want of consent is only listed."""
    with leave_lock(store):
        for repo in dict.fromkeys(filter(None, (store.repo, store.here))):
            repo.moved()  # the wait may have been long
        occasion = Occasion(verify=True)
        sent = Plan(store, occasion).preview() if dry_run else send(store, occasion)
        if not dry_run and sent.reached_remote:
            forget_failure(store)
    is_watched = store.caller.via != "hook:background"  # else only a failure is passed on
    if is_watched:
        mention_once(store)
    going = sent.gathered if dry_run else None
    standing = what_stays(store, about_to_go=going.manifest if going else None) if is_watched else []
    standing = [item for item in standing if not (going and item["kind"] in (THREADS, STATE))]
    is_partial = not sent.reached_remote or any(item["kind"] != OPERATION for item in sent.stays)
    return {
        "status": "partial" if is_partial else "left",
        "sent": describe(sent),
        "already_there": _already_there(store, sent, standing) if sent.reached_remote and is_watched else [],
        "stays": _without_repeats([*sent.stays, *standing]),
        "remote": remotes.state_remote(store.repo),
        "home": home_as_tilde(store.repo.root) if store.is_home else "",
        "reached_remote": sent.reached_remote,
        "dry_run": dry_run,
    }


def withdraw(store: Store) -> str:
    """After consent was taken back: take what had gone off the remote. Returns why that failed, if it did."""
    if not (store.here and held_parts(store)):
        return ""
    with leave_lock(store):
        sent = send(store, Occasion(verify=True, afresh=True, only_parcel=True))
    return "" if sent.reached_remote else sent.stays[0]["cause"]


def _already_there(store: Store, sent: Sent, stays: list[Stay]) -> list[str]:
    unchanged = [part for part in (Part.CODE, Part.CONVERSATIONS) if part not in sent.parts]
    phrases = [phrase for part in unchanged for phrase in (sent.gathered.phrases[part] if sent.gathered else [])]
    if not (sent.published or sent.sealed or any(item["kind"] == THREADS for item in stays)):
        own = [v for v in Catalog(store).open_threads() if not store.identity.is_other_author(v.author)]
        phrases = [counted(len(own), "open thread"), *phrases] if own else phrases
    return phrases


def _without_repeats(stays: list[Stay]) -> list[Stay]:
    """The parcel and the survey of the machine both tell of what was held back, and of an operation under way."""
    found: dict[tuple[str, ...], Stay] = {}
    for item in stays:
        key = (OPERATION, item["repo"]) if item["kind"] == OPERATION else (item["cause"], item["repo"], item["branch"])
        found.setdefault(key, item)
    return list(found.values())


# leave --all: leave every repo of this machine at once, and say whether it is safe to close the lid.


# It is told how many repos are done, of how many, and the path of the last.
Progress = Callable[[int, int, str], None]


def leave_all(store: Store, *, dry_run: bool = False, progress: Progress = lambda *_: None) -> Left:
    """`store` is the caller's, or outside a repo any. A repo that fails does not stop the others."""
    stores, results = _stores_of_this_machine(store, dry_run)
    if not (stores or results):
        raise HyphaeError("No repo on this machine uses hyphae yet.", "Go to your project, and run: git hyphae init")
    done: dict[str, Left] = {}
    counting = threading.Lock()

    def leave_each(paths: list[str]) -> None:
        for path in paths:
            result = _leave(stores[path], dry_run)
            with counting:
                done[path] = result
                progress(len(done), len(stores), path)

    # The projects of one home take turns, since they push the same branch.
    by_store: dict[str, list[str]] = {}
    for path, its in stores.items():
        by_store.setdefault(its.repo.common_dir, []).append(path)
    in_parallel(leave_each, list(by_store.values()))
    # Side by side, none may ask for a password. Those that failed now may, until one fails even so.
    for path in (path for path in stores if store.caller.terminal and not done[path]["reached_remote"]):
        stores[path].caller.terminal = True
        done[path] = _leave(stores[path], dry_run)
        if not done[path]["reached_remote"]:
            break
    _drop_repeated_stays(stores, done)
    for path, its in stores.items():
        for notice in its.report.notices:
            store.report.notify(f"{folder_name(path)}: {notice}")
        for problem in its.report.problems:
            store.report.add_problem(problem)
    for path, result in done.items():
        result["path"] = path
    return _summary([*(done[path] for path in stores), *results], dry_run)


def _stores_of_this_machine(store: Store, dry_run: bool) -> tuple[dict[str, Store], list[Left]]:
    """A store for each clone that uses hyphae, by its path; and a result for each that cannot be opened."""
    folders = [*([store.here.root] if store.here else []), *known_stores(), *covered_repos(store)]
    stores: dict[str, Store] = {}
    failed: list[Left] = []
    tried: set[str] = set()
    clones: set[str] = set()
    while batch := [folder for folder in dict.fromkeys(folders) if folder not in tried]:
        tried.update(batch)
        batch = [folder for folder in still_there(batch) if os.path.lexists(f"{folder}/.git")]
        for folder, opened in zip(batch, in_parallel(open_store, batch), strict=True):
            if isinstance(opened, HyphaeError):
                failed.append({**_failed(opened, home_as_tilde(folder), dry_run), "path": home_as_tilde(folder)})
            elif opened.here and opened.here.common_dir not in clones:
                clones.add(opened.here.common_dir)
                folders += (users := still_there(home_users(opened)))
                # A home is sent by each of its projects.
                if opened.exists and not (users and os.path.exists(PrivateFiles(opened.here).home_only)):
                    opened.caller.via, opened.cwd = store.caller.via, store.cwd  # hints are typed from there
                    stores[home_as_tilde(folder)] = opened
    return stores, failed


def _leave(store: Store, dry_run: bool) -> Left:
    try:
        result = leave(store, dry_run=dry_run)
    except Exception as error:
        return _failed(explain(error), home_as_tilde((store.here or store.repo).root), dry_run)
    for item in result["stays"]:
        if item["remedy"].endswith(LEAVE):
            item["remedy"] += " --all"
            item["command"] += " --all" if item["command"] else ""
    return result


def _failed(error: HyphaeError, path: str, dry_run: bool) -> Left:
    return {**_nothing("partial", dry_run), "stays": [stay(UNREADABLE_REPO, error.message, error.hint, repo=path)]}


def _nothing(status: str, dry_run: bool) -> Left:
    return {
        "status": status,
        "sent": [],
        "already_there": [],
        "stays": [],
        "remote": "",
        "home": "",
        "reached_remote": False,
        "dry_run": dry_run,
    }


def _drop_repeated_stays(stores: dict[str, Store], results: dict[str, Left]) -> None:
    """A store also lists the work of its other repos, which may have left by themselves a moment later."""
    owners = {home_as_tilde(root): path for path, its in stores.items() if its.here for root in its.here.work_trees()}
    named: list[Stay] = []
    for path, result in results.items():
        failure = [] if result["reached_remote"] else result["stays"][:1]
        rest = result["stays"][len(failure) :]
        rest = [item for item in rest if owners.get(item["repo"], path) == path and item not in named]
        result["stays"] = [*failure, *rest]
        named += [item for item in rest if item["repo"]]


def _summary(results: list[Left], dry_run: bool) -> Left:
    unsafe = [folder_name(its["path"]) for its in results if its["stays"] or not its["reached_remote"]]
    if unsafe:
        message = (
            f"Not safe to close the lid: work in {some_of(unsafe, 10)} {'would stay' if dry_run else 'stays'} here."
        )
    elif dry_run:
        message = "Nothing was sent yet. It will be safe to close the lid after: git hyphae leave --all"
    else:
        message = f"Safe to close the lid: all work of {counted(len(results), 'repo')} has been sent."
    return {
        **_nothing("partial" if any(its["status"] == "partial" for its in results) else "left", dry_run),
        "stays": [item for its in results for item in its["stays"]],
        "reached_remote": all(its["reached_remote"] for its in results),
        "results": results,
        "safe": not (unsafe or dry_run),
        "message": message,
    }
