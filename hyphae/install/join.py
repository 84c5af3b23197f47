"""join: make this machine like the user's others.

Every choice comes from the user's own sealed parcels. A guess could put the threads of someone who keeps them in a home
on a team's remote. Each step may be repeated, so a join that was interrupted is simply run again.
"""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from hyphae.errors import HyphaeError, NotFoundError, UsageError, explain
from hyphae.git import remotes
from hyphae.git.repo import KEY_VARIABLE, REPO_VARIABLES, NoRepoError, Repo
from hyphae.handoff.arrival.reply import reply
from hyphae.handoff.arrive import arrive
from hyphae.hosts.setup import setup_installed
from hyphae.install.init import init
from hyphae.install.keys import OTHER_MACHINE, Person, ask_for_key, clones_here, keep_pasted_key
from hyphae.install.program import has_scripts, program_path
from hyphae.install.wiring import BeforeInit
from hyphae.machine.choices import EPHEMERAL, Choices, choices_in
from hyphae.parcel.intake import fetch_parcels, keys_on_remote
from hyphae.parcel.key import Key, current_key, encode, environment_key, has_key_form
from hyphae.parcel.received import parcels, refusals
from hyphae.records.secrets import strip_credentials
from hyphae.results import Arrived, Joined, JoinedRepo
from hyphae.store.consent import CODE, DRAFTS
from hyphae.store.project_identity import origin_url
from hyphae.store.setup import IN_REPO
from hyphae.store.store import Report, Store, known_stores, store_of
from hyphae.system.child_process import Process, Result
from hyphae.system.files import expand, home_as_tilde, remove_folder
from hyphae.text.lines import command, counted, some_of
from hyphae.work.carry import add_patterns, patterns, patterns_to_take_on
from hyphae.work.ledger import WorkLedger
from hyphae.work.offers import offers
from hyphae.work.survey import survey

ANSWER_SECONDS = 120  # long enough to type a password
SHA256_DIGITS = 64
NO_GUESS = "If your work goes to a home repo: git hyphae join HOME_URL. If this is your first machine: git hyphae init"


@dataclass(frozen=True)
class Clone:
    """A repo, and where it is or will be on this machine."""

    url: str
    path: str
    exists: bool


@dataclass(frozen=True)
class JoinPlan:
    projects: list[tuple[Clone, Choices]]
    home: Clone | None


def join(
    folder: str,
    url: str | None,
    report: Report,
    *,
    ephemeral: bool = False,
    dry_run: bool = False,
    person: Person | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Joined:
    """`url` names a project or a home. Without it, the clone around `folder` is meant."""
    if url and has_key_form(url):
        raise UsageError("That is a key, and no URL.", "Run git hyphae join URL, which asks for the key.")
    cwd = expand(folder)
    here = _repo_at(cwd)
    if url and os.path.exists(local := expand(url, cwd)):
        url = local
    asked = _repo_to_ask(here, url)
    with _store_to_ask(asked or url or "", report, terminal=bool(person)) as store:
        found, pasted = _users_choices(store, person)
        remote_url = url or remotes.state_url(store.repo)
    # In a project, its home stands for that project alone unless the user names it. A container is there for one.
    only_here = bool(here) and asked is not here and (ephemeral or not url)
    plan = _plan(remote_url, found, Places(cwd, here, asked, report), only_here=only_here)
    if dry_run:
        return _reply(
            plan,
            [_row("planned", *project) for project in plan.projects],
            _set_up_hosts(report, dry_run=True),
            dry_run=True,
        )
    if pasted:
        keep_pasted_key(pasted)
    declined = _declined(plan, remote_url, person)
    if plan.home and not plan.home.exists:
        progress(f"Cloning {home_as_tilde(plan.home.path)}")
        _clone(plan.home, terminal=bool(person))
    rows = []
    for number, (clone, choices) in enumerate(plan.projects, start=1):
        if clone in declined:
            rows.append(_row("skipped", clone, choices))
            continue
        if len(plan.projects) > 1 or not clone.exists:
            doing = "Joining" if clone.exists else "Cloning"
            progress(f"[{number}/{len(plan.projects)}] {doing} {home_as_tilde(clone.path)}")
        rows.append(_join_one(clone, choices, plan.home, report, ephemeral=ephemeral, terminal=bool(person)))
    return _reply(plan, rows, _set_up_hosts(report, dry_run=False), dry_run=False)


# Reading the user's choices


def _repo_to_ask(here: Repo | None, url: str | None) -> Repo | None:
    """The clone that leads to the remote in question; None when only the URL does."""
    if url:
        return here if here and _is_clone_of(here, url) else None
    if not here:
        raise UsageError("This folder is in no repo.", "Name your project or your home repo: git hyphae join URL")
    return store_of(here).repo


@contextlib.contextmanager
def _store_to_ask(source: Repo | str, report: Report, *, terminal: bool) -> Iterator[Store]:
    """A store whose remote is the one to ask. For a URL it lies in an empty repo, so nothing is cloned in vain."""
    with tempfile.TemporaryDirectory(prefix="hyphae-join-") as scratch:
        if isinstance(source, str):
            listed = _git("ls-remote", "--", source, "HEAD", "*/hyphae/*", terminal=terminal, timeout=ANSWER_SECONDS)
            if not listed.ok:
                raise _unreachable(source, listed.reason)
            hash_name = "sha256" if len(listed.text.partition("\t")[0]) == SHA256_DIGITS else "sha1"
            _git("init", "--quiet", "--template=", f"--object-format={hash_name}", scratch)
            _git("-C", scratch, "remote", "add", "--", "origin", source)
            _git("-C", scratch, "config", "hyphae.remote", "origin")
        repo = Repo(scratch) if isinstance(source, str) else source
        store = Store(repo, repo, report=report)
        store.caller.terminal = terminal
        yield store


def _users_choices(store: Store, person: Person | None) -> tuple[list[Choices], Key | None]:
    """The choices in the user's parcels, those that count first, and the key if it had to be asked for."""
    if not (url := strip_credentials(remotes.state_url(store.repo))):
        raise NotFoundError("This clone has no remote to learn your choices from.", NO_GUESS)
    there = keys_on_remote(store)
    if not there.outcome.ok:
        raise _unreachable(url, there.outcome.reason)
    pasted = None
    if there.ids and not there.own and (there.other_by_name or not current_key()):
        if person and not environment_key():
            pasted = ask_for_key(person, [there], OTHER_MACHINE)
        if not pasted:
            cause = f"This machine's key does not open your work on {url}"
            raise HyphaeError(
                f"{cause if current_key() else 'This machine has no key'}, so nothing was changed.",
                f"Paste your other machine's key into `git hyphae key add`, or set {KEY_VARIABLE}. Then try again.",
            )
    if not (there.own or (pasted and pasted.id in there.ids)):
        raise NotFoundError(f"{url} holds nothing that your key opens, so nothing was changed.", NO_GUESS)
    with _reading_with(pasted):
        if not (fetched := fetch_parcels(store, terminal=store.caller.terminal)).ok:
            raise _unreachable(url, fetched.reason)
        found = choices_in(parcels(store))
        if not found and (refused := refusals(store)):
            raise refused[0]
    if not found:
        raise NotFoundError(f"{url} holds no choices of yours, so nothing was changed.", NO_GUESS)
    return found, pasted


@contextlib.contextmanager
def _reading_with(key: Key | None) -> Iterator[None]:
    """Use a key without storing it: a dry run, or a join that finds nothing, changes nothing."""
    if key:
        os.environ[KEY_VARIABLE] = encode(key)
    try:
        yield
    finally:
        if key:
            del os.environ[KEY_VARIABLE]


def _unreachable(url: str, reason: str) -> HyphaeError:
    return HyphaeError(
        f"{strip_credentials(url)} cannot be read: {reason}.", "Check the URL and your login, then try again."
    )


# Planning


class Places:
    """Finds each repo's clone on this machine, or a free folder for it."""

    def __init__(self, cwd: str, here: Repo | None, asked: Repo | None, report: Report) -> None:
        self.here = here
        self._base = os.path.expanduser("~") if here else cwd  # never one repo inside another
        known = [store.here for store in clones_here(cwd, report)] + [_repo_at(root) for root in known_stores()]
        self._clones = [repo for repo in (here, asked, *known) if repo]
        self._planned: set[str] = set()

    def of(self, url: str, path_elsewhere: str = "", *, same_path: bool = True) -> Clone:
        """With `same_path` a new clone goes where the other machine has it, else where `git clone` would put it."""
        if found := next((repo for repo in self._clones if _is_clone_of(repo, url)), None):
            return Clone(url, found.root, exists=True)
        usual = expand(path_elsewhere) if path_elsewhere else ""
        if usual and _holds_clone_of(usual, url):
            return Clone(url, usual, exists=True)
        name = os.path.basename((url or usual).rstrip("/").rpartition(":")[2]).removesuffix(".git") or "repo"
        path = wanted = usual if usual and same_path else os.path.join(self._base, name)
        number = 1
        while not (exists := _holds_clone_of(path, url)) and not self._is_free(path):
            number += 1
            path = f"{wanted}-{number}"
        self._planned.add(path)
        return Clone(url, path, exists)

    def _is_free(self, path: str) -> bool:
        return path not in self._planned and not os.path.lexists(path)


def _plan(url: str, found: Sequence[Choices], places: Places, *, only_here: bool) -> JoinPlan:
    home_path = next((choices.home_path for choices in found if choices.home_url), None)
    home = None if home_path is None else places.of(url, home_path)
    projects: list[tuple[Clone, Choices]] = []
    for choices in found:
        if any(_is_same_project(choices, other) for _, other in projects):
            continue
        if choices.home_url:
            projects.append((places.of(choices.url, choices.path), choices))
        else:
            projects.append((home or places.of(url, choices.path, same_path=False), choices))
    if only_here and places.here:
        projects = [(clone, choices) for clone, choices in projects if clone.path == places.here.root]
        if not projects:
            raise NotFoundError(f"{strip_credentials(url)} holds no choices of yours for this project.", NO_GUESS)
    return JoinPlan(sorted(projects, key=lambda project: project[0].path), home)


def _is_same_project(one: Choices, other: Choices) -> bool:
    if not (one.home_url and other.home_url):
        return one.home_url == other.home_url
    return remotes.is_same_place(one.url, other.url) if one.url else (other.url, other.path) == ("", one.path)


def _declined(plan: JoinPlan, url: str, person: Person | None) -> list[Clone]:
    """At a terminal, nothing is cloned unasked but the repo that was named."""
    more = [clone for clone, _ in plan.projects if not clone.exists and clone.url != url]
    if not (person and more):
        return []
    person.tell("\n".join(f"  {home_as_tilde(clone.path)}  from {clone.url}" for clone in more))
    return [] if person.confirm(f"Clone {counted(len(more), 'project')}?") else more


def _repo_at(folder: str) -> Repo | None:
    try:
        return Repo(folder) if os.path.isdir(folder) else None
    except NoRepoError:
        return None


def _is_clone_of(repo: Repo, url: str) -> bool:
    urls = (origin_url(repo), remotes.state_url(repo))
    return bool(url) and any(remotes.is_same_place(url, own) for own in urls if own)


def _holds_clone_of(path: str, url: str) -> bool:
    repo = _repo_at(path)
    return bool(repo and repo.root == os.path.realpath(path) and _is_clone_of(repo, url))


# Carrying it out


def _join_one(
    clone: Clone, choices: Choices, home: Clone | None, report: Report, *, ephemeral: bool, terminal: bool
) -> JoinedRepo:
    """A failure is this repo's alone."""
    try:
        if not (clone.exists or clone == home):
            _clone(clone, terminal=terminal)
        home_path = home.path if home and choices.home_url else None
        # A container is there for the other machine's work, and what lies in it comes from its build.
        is_busy = clone.exists and not ephemeral and _has_unfinished_work(Repo(clone.path))
        store = _repeat(choices, Repo(clone.path), home_path, report, ephemeral=ephemeral, terminal=terminal)
        return {
            **_row("joined", clone, choices),
            "setup": store.setup.name,
            "auto": store.config.flag(DRAFTS),
            "code": store.config.flag(CODE),
            "arrival": None if _has_arrived(store) else _arrive(store, is_busy=is_busy),
        }
    except (HyphaeError, OSError) as error:
        return {**_row("failed", clone, choices), "message": str(explain(error))}


def _has_unfinished_work(repo: Repo) -> bool:
    here = survey(repo).works[0]
    return bool(here.changes or here.commits)


def _arrive(store: Store, *, is_busy: bool) -> Arrived:
    """A busy clone keeps its branch. Its untracked files would come along, and travel as the other branch's work."""
    if is_busy:
        planned, own = arrive(store, dry_run=True), (store.here or store.repo).branch()
        if planned["status"] == "arrived" and planned["branch"] not in ("", own) and "path" not in planned:
            waiting = [planned["branch"], *planned["also_waiting"]]
            message = (
                f"It stays on {own or 'its commit'}, which has unfinished work. Waiting: {some_of(waiting)}. "
                f"For example: {command('git hyphae arrive --work-tree', waiting[0])}"
            )
            return {**reply("empty", message), "also_waiting": waiting, "fetched": planned["fetched"]}
    return arrive(store)


def _has_arrived(store: Store) -> bool:
    """Whether no code has come since the last arrival. Another would move the user on to older work that waits."""
    arrivals = [take_over.time for take_over in WorkLedger(store.here or store.repo).take_overs().values()]
    return bool(arrivals) and not any(offer.in_this_project and offer.time > max(arrivals) for offer in offers(store))


def _repeat(
    choices: Choices, repo: Repo, home: str | None, report: Report, *, ephemeral: bool, terminal: bool
) -> Store:
    """Set a clone up as the user did elsewhere. What they have chosen in this very clone stays."""
    is_set_up = has_scripts(repo) and not BeforeInit(repo).is_home_only
    BeforeInit(repo).take()
    repo.set_config({key: "true" for key in choices.consents if not repo.config.get(key)})
    if ephemeral:
        repo.set_config({EPHEMERAL: "true"})
    if choices.carry and not patterns(repo):
        add_patterns(repo, patterns_to_take_on(repo, choices.carry))
    holder = Repo(home) if home else repo
    if choices.state_ref and not holder.config.get("hyphae.ref"):
        holder.set_config({"hyphae.ref": choices.state_ref})
    has_home = repo.config.get("hyphae.home") not in ("", ".")
    has_chosen = has_home or (not home and any(map(repo.config.get, ("hyphae.side", IN_REPO))))
    if is_set_up and has_chosen:
        return init(repo.root, terminal=terminal, report=report)[0]
    in_repo = choices.in_repo and not (home or choices.side)
    where = None if in_repo else home or "."  # a dot outweighs a global home
    return init(repo.root, home=where, side=choices.side, in_repo=in_repo, terminal=terminal, report=report)[0]


def _clone(clone: Clone, *, terminal: bool) -> None:
    """The folder gets its name only once it is whole."""
    if not clone.url:
        raise HyphaeError("It has no remote to clone it from.", "Give it one on your other machine.")
    parent, name = os.path.split(clone.path)
    partial = os.path.join(parent, f".{name}.hyphae-join")
    remove_folder(partial)
    cloned = _git("clone", "--quiet", "--", clone.url, partial, terminal=terminal)
    if not cloned.ok:
        raise _unreachable(clone.url, cloned.reason)
    os.rename(partial, clone.path)


def _git(*arguments: str, terminal: bool = True, timeout: float | None = None) -> Result:
    """Run git outside any repo."""
    env = {name: value for name, value in os.environ.items() if name not in (*REPO_VARIABLES, KEY_VARIABLE)}
    if not terminal:
        env["GIT_TERMINAL_PROMPT"] = "0"
    return Process(["git", *arguments], env).finish(timeout)


def _set_up_hosts(report: Report, *, dry_run: bool) -> list[str]:
    each = setup_installed(program=program_path(), dry_run=dry_run)
    for failure in each["failures"]:
        report.notify(f"{failure['host']} was not set up. {failure['message']} {failure['hint']}")
    return [result["host"] for result in each["results"]]


def _row(status: str, clone: Clone, choices: Choices) -> JoinedRepo:
    return {
        "status": status,
        "path": home_as_tilde(clone.path),
        "url": strip_credentials(clone.url),
        "cloned": not clone.exists and status in ("joined", "planned"),
        "setup": "home" if choices.home_url else "side" if choices.side else "in-repo",
        "auto": DRAFTS in choices.consents,
        "code": CODE in choices.consents,
        "carry": choices.carry,
        "arrival": None,
        "message": "",
    }


def _reply(plan: JoinPlan, rows: list[JoinedRepo], hosts: list[str], *, dry_run: bool) -> Joined:
    is_blocked = any(row["arrival"] and row["arrival"]["status"] == "blocked" for row in rows)
    is_whole = not (is_blocked or any(row["status"] == "failed" for row in rows))
    return {
        "status": "joined" if is_whole else "partial",
        "results": rows,
        "home": home_as_tilde(plan.home.path) if plan.home else "",
        "hosts": hosts,
        "dry_run": dry_run,
    }
