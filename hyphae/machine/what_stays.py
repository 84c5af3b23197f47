"""What stays behind: the work that exists on this machine only, each piece with its cause and its remedy."""

from __future__ import annotations

import os

from hyphae.git.history.branches import default_names
from hyphae.git.remotes import push_remote, state_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.machine.own_records import on_no_remote, own_records, unsent_notes
from hyphae.machine.parcel.sent import Carried, carried
from hyphae.machine.push_advice import TO_SEND, is_untracked, push_advice
from hyphae.machine.repo_state import Survey, survey_repos
from hyphae.records import Record
from hyphae.results.status import Stay
from hyphae.store.commit_message import describe_files, files_in_words
from hyphae.store.consent import agreed_to_code, allows_code, code_veto
from hyphae.store.store import Store
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import command, counted, shell_word
from hyphae.work.manifest import DETACHED
from hyphae.work.stays import OPERATION, STASH, STATE, THREADS, UNCOMMITTED, UNPUSHED, UNREADABLE_REPO, left_in, stay

HERE = "this machine"


def what_stays(store: Store, surveys: list[Survey] | None = None) -> list[Stay]:
    """For the store and every covered repo, with their linked work trees. What a parcel holds is left out."""
    surveys = survey_repos(store, []) if surveys is None else surveys
    found = _unsent_words(store, surveys)
    in_parcel: dict[str, Carried] = {}  # by common git directory
    for survey in surveys:
        if not (repo := survey.repo):
            found.append(_unreadable(survey.entry))
            continue
        if repo.common_dir not in in_parcel:
            in_parcel[repo.common_dir] = carried(store, repo)
            found += in_parcel[repo.common_dir].left_out
        checked_out = {
            other.entry["branch"] or DETACHED
            for other in surveys
            if other.repo and other.repo.common_dir == repo.common_dir
        }
        found += _unsent_code(store, repo, survey.entry, in_parcel[repo.common_dir], checked_out)
    return found


def _unsent_words(store: Store, surveys: list[Survey]) -> list[Stay]:
    """Threads, knowledge, priorities and reminders, where no remote has them."""
    root = home_as_tilde(store.repo.root)
    remedy, send = TO_SEND, f"{_git(store, store.here or store.repo)} hyphae leave"
    if not state_remote(store.repo):
        remedy, send = _add_a_remote(store, store.repo), ""
    own = own_records(store, next((survey.status for survey in surveys if survey.repo is store.repo), None))
    names = on_no_remote(store, own)
    if describe_files(names):
        cause = f"{files_in_words(names)} saved, but not sent"
        return [*own.held_back, stay(THREADS, cause, remedy, command=send, repo=root, files=names)]
    if names := [*names, *unsent_notes(store)]:
        cause = "the latest changes to priorities, reminders or projects were not sent"
        return [*own.held_back, stay(STATE, cause, remedy, command=send, repo=root, files=names)]
    return own.held_back


def _unreadable(entry: Record) -> Stay:
    remedy = f"Mend it, or stop listing it: {command('git hyphae repos remove', entry['path'])}"
    if clone := entry.get("work_tree_of"):
        remedy = f"If it or its clone was moved, run: git -C {shell_word(clone)} worktree repair"
    return stay(UNREADABLE_REPO, f"it was not read: {entry['problem']}", remedy, repo=entry["path"])


def only_here(store: Store, repo: Repo, entry: Record, in_parcel: Carried) -> list[Stay]:
    """What a fruit's entry for a work tree of `repo` shows, less what has gone. The remedies are left empty."""

    def has_gone(item: Stay) -> bool:
        if item["kind"] == UNPUSHED:
            return _is_in_parcel(repo, item["branch"], in_parcel) or _is_merged(store, repo, item["branch"])
        return item["kind"] == UNCOMMITTED and expand(entry["path"]) in in_parcel.work_trees

    items = [item for item in left_in(entry, HERE) if not has_gone(item)]
    for item in items:
        if is_untracked(repo, _remote_for(repo, item), item["branch"]):
            commits = f"{counted(item['count'], 'commit')} on {item['branch']}"
            item["cause"] = f"{commits} may exist only on {HERE}: this clone does not track that branch"
    return items


def _unsent_code(store: Store, repo: Repo, entry: Record, in_parcel: Carried, checked_out: set[str]) -> list[Stay]:
    items = only_here(store, repo, entry, in_parcel)
    for item in items:
        lead, item["command"] = _way_to_send(store, repo, item, checked_out)
        item["remedy"] = f"{lead}: {item['command']}" if item["command"] else _advice(store, repo, item, entry)
    return items


def _is_in_parcel(repo: Repo, branch: str, in_parcel: Carried) -> bool:
    """Also as part of another branch, which was cut from it or is its new name on another machine."""
    if branch in in_parcel.branches:
        return True
    tips = repo.refs()
    carriers = (tips[HEADS + other] for other in in_parcel.branches if HEADS + other in tips)
    return HEADS + branch in tips and any(repo.is_ancestor(tips[HEADS + branch], tip) for tip in carriers)


def _is_merged(store: Store, repo: Repo, branch: str) -> bool:
    """After a squash, git counts a branch's own commits as unpushed, though all their changes are on the remote."""
    if not _is_project(store, repo) or branch in (DETACHED, *default_names(repo)) or not repo.config.remotes():
        return False
    from hyphae.threads.shipping import Shipping

    return Shipping(store).of_branch(branch).is_in_base


def _is_project(store: Store, repo: Repo) -> bool:
    return bool(store.here and repo.common_dir == store.here.common_dir)


def _way_to_send(store: Store, repo: Repo, item: Stay, checked_out: set[str]) -> tuple[str, str]:
    """The words that lead up to a command, and that command. Both are empty where no one command sends it."""
    git, kind, branch = _git(store, repo), item["kind"], item["branch"]
    fits_parcel = kind == UNCOMMITTED or (kind == UNPUSHED and branch in checked_out)
    if fits_parcel and _is_project(store, repo) and state_remote(store.repo) and allows_code(store):
        return TO_SEND, f"{_git(store, store.here or repo)} hyphae leave"
    remote = _remote_for(repo, item)
    return push_advice(git, repo, remote, branch) if remote else ("", "")


def _remote_for(repo: Repo, item: Stay) -> str:
    """Where unpushed commits would go; empty for other work, and where there is no such remote."""
    if item["kind"] != UNPUSHED or item["branch"] == DETACHED:
        return ""
    remote = push_remote(repo, item["branch"])
    return remote if remote in repo.config.remotes() else state_remote(repo)


def _advice(store: Store, repo: Repo, item: Stay, entry: Record) -> str:
    git, kind = _git(store, repo), item["kind"]
    if kind == STASH:
        return f"A stash never travels. To turn it into a branch: {git} stash branch NAME"
    if kind == OPERATION:
        return f"Finish it, or give it up: {git} {entry['operation']} --abort"
    if kind == UNCOMMITTED:
        could_agree = _is_project(store, repo) and not (agreed_to_code(store) or code_veto(store))
        return "Commit and push" + (f", or let code travel: {git} hyphae init --code" if could_agree else ".")
    if item["branch"] == DETACHED:
        return f"Put them on a branch, and push that: {git} switch -c NAME"
    return _add_a_remote(store, repo)


def _add_a_remote(store: Store, repo: Repo) -> str:
    if repo.config.remotes():
        return f"Choose among its remotes: {_git(store, repo)} config hyphae.remote NAME"
    return f"Add a remote: {_git(store, repo)} remote add origin URL"


def _git(store: Store, repo: Repo) -> str:
    """How a git command for `repo` begins, as typed in the user's folder."""
    is_here = repo is store.here and f"{os.path.realpath(store.cwd)}/".startswith(f"{repo.root}/")
    return "git" if is_here else f"git -C {shell_word(home_as_tilde(repo.root))}"
