"""arrive: bring the work of the user's other machines into this clone, wholly or not at all.

The steps lie in arrival/: choose the work, fetch it, plan one move, and make that move so that it can be undone.
"""

import contextlib
import dataclasses
import os
from typing import Any

from hyphae.errors import HyphaeError, UsageError, explain
from hyphae.git import remotes
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.refs import work_tree_on
from hyphae.git.work_tree.writer import ChangedMeanwhileError
from hyphae.handoff.arrival.belongings import Belongings, mention_dropped_stashes
from hyphae.handoff.arrival.choice import Choice, Chooser
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.move import Move, Side, records_of
from hyphae.handoff.arrival.moving import make_move, settle
from hyphae.handoff.arrival.plan import Plan, Wishes, obstacle
from hyphae.handoff.arrival.reply import add_belongings, add_set_aside, blocked, code_phrase, planned, reply, say
from hyphae.handoff.arrival.sources import Sources
from hyphae.handoff.arrival.undoing import go_on, interrupted, remove_if_untouched
from hyphae.handoff.arrival.undoing import undo as undo_last
from hyphae.handoff.background_send import start_if_allowed
from hyphae.handoff.forget import forget_finished_containers
from hyphae.handoff.taking_up import germinate_branch
from hyphae.machine.repos import covered_repos, home_users
from hyphae.machine.set_aside import OnlyCopy, work_tree_name
from hyphae.parcel.intake import keys_on_remote
from hyphae.parcel.key import NoKeyError, current_key
from hyphae.parcel.received import refusals
from hyphae.results import Arrived
from hyphae.store.consent import default_tip
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import Store, known_stores, open_store
from hyphae.store.visibility import hide_private
from hyphae.system.files import home_as_tilde, list_folder
from hyphae.system.lock import Lock
from hyphae.text.lines import command
from hyphae.threads.listing import mark_germinated
from hyphae.travel.freshness import freshness
from hyphae.travel.waiting.announce import use_up_own_news
from hyphae.travel.waiting.overview import mark_taken
from hyphae.work.manifest import MAIN_WORK_TREE
from hyphae.work.offers import senders

NOTHING_WAITS = "Nothing of yours is waiting. To see what other machines have sent: git hyphae status"
NOTHING_TO_UNDO = "There is no arrival to undo in this work tree."
OTHER_KEY = "Another machine of yours has sealed its work with a key that this one lacks."


def arrive(
    store: Store,
    name: str | None = None,
    *,
    dry_run: bool = False,
    undo: bool = False,
    everywhere: bool = False,
    set_aside: bool = False,
    diff: bool = False,
    merge: bool = False,
    work_tree: bool = False,
    fetch: bool = True,
    unverified: bool = False,
) -> Arrived:
    """`name` is a thread or a branch. `Wishes` says what the other options mean."""
    given = {
        "NAME": name, "--undo": undo, "--all": everywhere, "--set-aside": set_aside, "--diff": diff, "--merge": merge,
        "--work-tree": work_tree, "--no-fetch": not fetch, "--unverified": unverified,
    }  # fmt: skip
    for option, others in (
        ("--undo", ("NAME", "--diff", "--merge", "--work-tree")),
        ("--all", ("NAME", "--set-aside", "--work-tree")),
        ("--merge", ("--set-aside",)),
        ("--unverified", ("--no-fetch", "--all", "--undo")),
    ):
        if given[option] and (other := next(filter(given.get, others), "")):
            raise UsageError(f"{option} takes no {other}.", "Leave one of them out.")
    wishes = Wishes(dry_run or diff, diff, merge, set_aside, work_tree, unverified)
    if everywhere:
        return _together(_in_every_repo(store, wishes, undo=undo, fetch=fetch), wishes, undo=undo)
    if not store.here:
        raise HyphaeError("This folder is in no project.", "Go to your project, or run: git hyphae arrive --all")
    results = _in_repo(store, store.here, name, wishes, undo=undo, fetch=fetch)
    return results[0] if len(results) == 1 else _together(results, wishes, undo=undo)


def _in_repo(
    store: Store, repo: Repo, name: str | None, wishes: Wishes, *, undo: bool, fetch: bool, everything: bool = False
) -> list[Arrived]:
    with Lock(PrivateFiles(repo).arrival_lock):
        repo.moved()  # another arrival may have ended while this one waited
        record = interrupted(records_of(repo), repo)
        finished = go_on(store, repo, record, wishes) if record and (record.undoes or not undo) else None
        if finished and (undo or wishes.dry_run or finished["status"] in ("blocked", "conflict")):
            return [finished]
        if finished and finished["status"] == "arrived" and not (name or everything):
            return [_with_later_work(store, repo, finished, wishes, fetch=fetch)]
        if undo:
            results = undo_last(store, repo, wishes) or [reply("empty", NOTHING_TO_UNDO, dry_run=wishes.dry_run)]
        else:
            arrival = _Arrival(store, repo, wishes, fetch=fetch)
            results = arrival.everything() if everything else [arrival.one(name)]
            arrival.add_caveats(results)
        if not wishes.dry_run:
            if undo:
                hide_private(store)  # no hook has heard of this switch
            else:
                use_up_own_news(store)
            if not undo and all(
                result.get("fetched") and result["status"] in ("arrived", "empty") for result in results
            ):
                forget_finished_containers(store)
            if any(result["status"] in ("arrived", "undone") for result in results):
                start_if_allowed(store)  # so that the other machines hear of the take-over
        return results


def _with_later_work(store: Store, repo: Repo, finished: Arrived, wishes: Wishes, *, fetch: bool) -> Arrived:
    """The other machine may have gone on since the arrival was interrupted."""
    with contextlib.suppress(HyphaeError):
        arrival = _Arrival(store, repo, wishes, fetch=fetch)
        if arrival.has_code_for(finished["branch"]):
            later = arrival.one(finished["branch"])
            say(later, finished["message"])
            return later
    return {**finished, "brief": _take_up(store, finished["branch"])}


class _Arrival:
    """One command in one clone."""

    def __init__(self, store: Store, repo: Repo, wishes: Wishes, *, fetch: bool) -> None:
        self._store, self._repo, self._wishes = store, repo, wishes
        self._sources = Sources(store, repo, fetch=fetch)
        store.caller.may_fetch = not self._sources.is_offline  # for the brief
        found = senders(store)
        if wishes.unverified:
            from hyphae.travel.upgrade import plain_senders

            found += plain_senders(store)
        self._senders = [sender for sender in found if sender.in_this_project]
        self._chooser = Chooser(store, repo, self._sources, self._senders)
        self._about: dict[str, Any] = {"run": os.urandom(6).hex(), "run_in": work_tree_name(repo)}

    def one(self, name: str | None) -> Arrived:
        choice = self._chooser.named(name) if name else self._chooser.newest()
        if not (choice and choice.offer):
            self._require_readable_parcels(has_other_news=bool(choice))
        if not choice:
            return self._belongings_alone()
        # Git lets only one work tree have a branch. But work in another is put away only by the user's express word.
        follows = not (self._wishes.work_tree or self._wishes.set_aside) and self._is_in_another_work_tree(choice)
        is_elsewhere = self._wishes.work_tree or follows
        result = self._in_own_work_tree(choice) if is_elsewhere else self._at(self._repo, choice)
        if follows and result["status"] != "blocked":
            say(result, f"{choice.branch} has a work tree of its own. To go there: {command('cd', result['path'])}")
        if result["status"] in ("arrived", "conflict") and not self._wishes.dry_run:
            store = self._store
            if is_elsewhere:  # the brief is for the work tree in which the work goes on
                store = open_store(result.get("path", self._repo.root))
                store.report, store.caller = self._store.report, self._store.caller
            result["brief"] = _take_up(store, choice.branch, choice.thread)
        return result

    def _is_in_another_work_tree(self, choice: Choice) -> bool:
        return choice.branch not in ("", self._repo.branch()) and bool(work_tree_on(self._repo, choice.branch))

    def everything(self) -> list[Arrived]:
        """Each branch goes where the other machine has it: into the main work tree, a linked one, or none."""
        repo, is_main_free = self._repo, True
        results: list[Arrived] = []
        found = self._chooser.everything()
        if not any(choices[0].offer for choices in found):
            self._require_readable_parcels(has_other_news=bool(found))
        # The main work tree comes first, since it may have to let go of a branch that belongs in another.
        for choices in sorted(found, key=lambda its: its[0].place != MAIN_WORK_TREE):
            for choice in choices:
                is_in_main = choice.place == MAIN_WORK_TREE or not (choice.place or choice.offer)
                is_in_main = is_in_main and is_main_free and not (choice.branch and work_tree_on(repo, choice.branch))
                if result := self._one_of_all(choice, is_in_main=is_in_main):
                    results.append({"path": home_as_tilde(repo.root), **result, "also_waiting": []})
                    if result["status"] != "arrived":
                        break
            is_main_free = is_main_free and not is_in_main
        visited = {result["path"] for result in results}
        for root in repo.work_trees() if any(sender.manifest.carried for sender in self._senders) else ():
            if home_as_tilde(root) not in visited:
                results += self._carried_into(root)
        return results or [{**self._belongings_alone(), "path": home_as_tilde(repo.root)}]

    def _carried_into(self, root: str) -> list[Arrived]:
        """A work tree whose branch has no news may still have new carried files."""
        try:
            result = self._belongings_in(Repo(root))
        except (HyphaeError, OSError) as error:
            result = reply("error", str(explain(error)), dry_run=self._wishes.dry_run)
        return [{**result, "path": home_as_tilde(root)}] if result["message"] else []

    def has_code_for(self, branch: str) -> bool:
        return self._chooser.is_waiting(branch) and bool(self._chooser.named(branch).offer)

    def add_caveats(self, results: list[Arrived]) -> None:
        sources, caveats = self._sources, []
        if sources.is_offline:
            cause = f"{sources.failure.message} " if sources.failure else ""
            caveats.append(cause + freshness(self._store).caveat)
        if not current_key():
            caveats.append(str(NoKeyError()))
        for result in results:
            result["fetched"] = not sources.is_offline
        say(results[-1], *caveats)
        if not self._wishes.dry_run:
            mention_dropped_stashes(self._store, self._repo, self._senders)

    def _one_of_all(self, choice: Choice, *, is_in_main: bool) -> Arrived | None:
        """None when there is nothing to tell."""
        repo, is_waiting = self._repo, self._chooser.is_waiting(choice.key)
        repo.moved()
        try:
            if is_in_main or (choice.branch and choice.branch == repo.branch()):
                result = self._at(repo, choice)
                if result["status"] == "arrived" and not self._wishes.dry_run:
                    result["brief"] = _take_up(self._store, choice.branch, choice.thread)
                return result
            has_work_tree = bool(choice.branch and work_tree_on(repo, choice.branch))
            if has_work_tree or (choice.place and (is_waiting or HEADS + choice.branch not in repo.refs())):
                result = self._in_own_work_tree(choice, only_news=not is_waiting)
            elif choice.offer:
                result = self._at(repo, choice, checks_out=False)
            else:
                return None
        except (HyphaeError, OSError) as error:
            return reply("error", str(explain(error)), branch=choice.branch, dry_run=self._wishes.dry_run)
        if result["status"] == "arrived" and not self._wishes.dry_run:
            mark_taken(self._store, choice.branch)
            if "path" in result:  # it is checked out now, so no arrival is left for its threads to wait for
                mark_germinated(self._store, self._chooser.threads_on(choice.branch))
        return None if result["status"] == "empty" else result

    def _at(
        self, repo: Repo, choice: Choice, *, checks_out: bool = True, is_new: bool = False, only_news: bool = False
    ) -> Arrived:
        wishes = dataclasses.replace(self._wishes, checks_out=checks_out, work_tree=repo is not self._repo)
        incoming = Incoming(self._store, repo, self._sources, choice)
        plan = Plan(self._store, repo, incoming, wishes)
        if only_news and not (plan.move and plan.move.touches_work):
            return reply("empty", "")
        result = planned(incoming, plan, dry_run=wishes.dry_run)
        if wishes.diff:
            result["diff"] = plan.diff
        if plan.obstacles:
            return result
        move = plan.move or _staying(repo)
        belongings = Belongings(self._store, repo, self._sources, move)
        belongings.add_all(self._senders, choice.offer if checks_out else None)
        add_belongings(result, belongings)
        return self._make(repo, move, plan.only_copy, result, made_work_tree=is_new, at_risk=plan.at_risk)

    def _belongings_alone(self) -> Arrived:
        """Stashes and carried files arrive also when no branch waits."""
        result = self._belongings_in(self._repo)
        if result["status"] == "empty" and self._sources.failure:
            raise self._sources.failure
        if not result["message"]:
            resume = " To resume your thread: git hyphae resume" if self._chooser.has_open_thread else ""
            say(result, f"{NOTHING_WAITS}{resume and '.'}{resume}")
        return result

    def _belongings_in(self, repo: Repo) -> Arrived:
        """Its message is empty when there is nothing to tell."""
        move, dry_run = _staying(repo), self._wishes.dry_run
        belongings = Belongings(self._store, repo, self._sources, move)
        belongings.add_all(self._senders, None)
        status, branch = ("arrived", repo.branch()) if move.touches_work else ("empty", "")
        result = reply(status, "", branch=branch, dry_run=dry_run)
        add_belongings(result, belongings)
        return self._make(repo, move, OnlyCopy([], []), result)

    def _make(self, repo: Repo, move: Move, only_copy: OnlyCopy, result: Arrived, **about: Any) -> Arrived:
        folder = ""
        if move.touches_work and not self._wishes.dry_run:
            try:
                record = make_move(self._store, repo, move, only_copy, **about, **self._about)
            except ChangedMeanwhileError as error:
                in_the_way = [obstacle("changes", error.message, "Run this again.", error.names)]
                return {**blocked(in_the_way, branch=result["branch"]), "machine": result["machine"]}
            folder = home_as_tilde(record.folder)
        elif move.before != move.after and not self._wishes.dry_run:
            settle(repo, move)  # with no record, so that `--undo` still means the last arrival that changed something
        add_set_aside(result, only_copy, folder)
        return result

    def _in_own_work_tree(self, choice: Choice, *, only_news: bool = False) -> Arrived:
        repo, wishes = self._repo, self._wishes
        if choice.branch and choice.branch == repo.branch():
            return self._at(repo, choice)
        root = (choice.branch and work_tree_on(repo, choice.branch)) or _place_for(repo, choice)
        if is_new := root not in repo.work_trees():
            if wishes.dry_run:
                Incoming(self._store, repo, self._sources, choice)  # fetches it, for an arrival without a network
                brought = code_phrase(choice.offer.commits, choice.offer.files) if choice.offer else ""
                message = f"Would make a work tree for {choice.key} from {choice.machine}{brought}."
                return {**reply("arrived", message, branch=choice.branch, dry_run=True), "path": home_as_tilde(root)}
            start = repo.refs().get(HEADS + choice.branch) or default_tip(repo, remotes.state_remote(repo)) or repo.head
            # --force only takes the place of a work tree whose folder was deleted.
            repo.must("worktree", "add", "--quiet", "--force", "--detach", "--", root, start)
        tree = Repo(root)
        try:
            record = None if is_new else interrupted(records_of(tree), tree)
            result = record and go_on(self._store, tree, record, wishes)
            result = result or self._at(tree, choice, is_new=is_new, only_news=only_news)
        finally:
            repo.forget_refs()
            if is_new and not (tree.branch() or any(its.work_tree == work_tree_name(tree) for its in records_of(tree))):
                remove_if_untouched(repo, root)
        return {**result, "path": home_as_tilde(root)}

    def _require_readable_parcels(self, *, has_other_news: bool) -> None:
        """No code was found. Where that may be for want of a key or a sound parcel, the user must hear it."""
        store = self._store
        for sender in self._senders:
            if sender.problem:
                raise HyphaeError(
                    f"The work from {sender.machine} was refused: {sender.problem}. Nothing was written.",
                    "Upgrade here, or run `git hyphae leave` there again.",
                )
        if refused := refusals(store):
            store.report.notices[:] = [text for text in store.report.notices if text != str(refused[0])]
            raise refused[0]
        if not (current_key() or has_other_news):
            raise NoKeyError
        if current_key() and not (self._senders or self._sources.is_offline) and keys_on_remote(store).other:
            remedy = "Show it there with `git hyphae key`, and run here: git hyphae key add"
            if not has_other_news:
                raise HyphaeError(OTHER_KEY, remedy)
            store.report.notify(f"{OTHER_KEY} {remedy}")


def _staying(repo: Repo) -> Move:
    return Move(repo.branch(), Side(repo.branch(), repo.head), Side(repo.branch(), repo.head))


def _place_for(repo: Repo, choice: Choice) -> str:
    """As on the other machine where that is free, or else beside the main work tree."""
    beside = f"{repo.main_root}-{choice.key.replace('/', '-').replace(':', '-')}"
    places = [beside, *(f"{beside}-{number}" for number in range(2, 100))]
    if choice.place not in ("", MAIN_WORK_TREE):
        places.insert(0, os.path.realpath(os.path.join(repo.main_root, choice.place)))
    for place in places:
        if place in repo.work_trees():
            # It is this work's own, or one that an interrupted arrival made.
            if place != repo.main_root and not repo.linked(place).branch():
                return place
        elif _can_make(place) and not f"{place}/".startswith(f"{repo.common_dir}/"):
            return place
    raise HyphaeError(f"There is no free place for a work tree beside {home_as_tilde(repo.main_root)}.")


def _can_make(folder: str) -> bool:
    if os.path.lexists(folder):
        return os.path.isdir(folder) and not list_folder(folder)
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)


def _take_up(store: Store, branch: str, thread: str = "") -> str:
    """The brief. The code is in place by now, so a failure here is only a notice."""
    try:
        if store.is_home:
            from hyphae.travel.replant import follow_upstream

            follow_upstream(store)
        hide_private(store)  # no hook has heard of this switch
        germinated = germinate_branch(store, branch, name=thread) if branch or thread else None
        mark_taken(store, branch)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The brief was left out. {explain(error)}")
        return ""
    return germinated["brief"] if germinated else ""


def _in_every_repo(store: Store, wishes: Wishes, *, undo: bool, fetch: bool) -> list[Arrived]:
    """The repos that this store covers, and every other store of this machine with its projects."""
    folders = [*covered_repos(store), *known_stores()]
    results: list[Arrived] = []
    seen = set()
    for folder in folders:
        if not os.path.exists(f"{folder}/.git"):
            continue
        try:
            other = store if store.here and store.here.root == folder else open_store(folder)
            if not other.here or other.here.common_dir in seen:
                continue
            seen.add(other.here.common_dir)
            folders += home_users(other)
            if not (other.exists or other is store) or os.path.exists(PrivateFiles(other.here).home_only):
                continue
            folder = other.here.main_root
            other = other if other.here.root == folder else open_store(folder)
            other.report, other.caller = store.report, store.caller
            assert other.here
            found = _in_repo(other, other.here, None, wishes, undo=undo, fetch=fetch, everything=True)
        except (HyphaeError, OSError) as error:
            found = [reply("error", str(explain(error)), dry_run=wishes.dry_run)]
        results += [{**result, "path": result.get("path") or home_as_tilde(folder)} for result in found]
    return results


def _together(results: list[Arrived], wishes: Wishes, *, undo: bool) -> Arrived:
    statuses = {"blocked" if result["status"] == "error" else result["status"] for result in results}
    status = next((status for status in ("blocked", "conflict", "arrived", "undone") if status in statuses), "empty")
    message = "" if status != "empty" else "There is no arrival to undo." if undo else NOTHING_WAITS
    if status == "empty" and len(results) == 1:
        message = results[0]["message"]
    fetched = all(result["fetched"] for result in results)
    return {**reply(status, message, dry_run=wishes.dry_run), "fetched": fetched, "results": results}
