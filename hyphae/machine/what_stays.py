"""What stays behind: the work that exists on this machine only, each piece with its cause and its remedy."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.commits import unpushed_commits
from hyphae.git.history.branches import default_names, moves_of
from hyphae.git.push_under_way import plain_push_destination
from hyphae.git.remotes import push_remote, state_remote
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.git.status import STATUS_SECONDS, Status, folders_above
from hyphae.machine.own_records import on_no_remote, own_records, unsent_notes
from hyphae.machine.repo_state import MOST_BRANCHES, RepoState, survey_repos
from hyphae.machine.set_aside import set_aside_stays
from hyphae.records import Record
from hyphae.records.capsule import named_files
from hyphae.store.branches import refs_as_fetched
from hyphae.store.commit import describe_files, files_in_words
from hyphae.store.consent import agreed_to_code, allows_code, code_veto
from hyphae.store.layout import in_store
from hyphae.store.project_identity import identity_of
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, home_as_tilde
from hyphae.text.lines import command, counted, shell_word, some_of
from hyphae.threads.catalog import Catalog
from hyphae.work.presence import InParcel, may_have_code
from hyphae.work.status import unpushed_submodules
from hyphae.work.stays import (
    HIDDEN,
    IGNORED,
    OPERATION,
    STASH,
    STATE,
    THREADS,
    UNCOMMITTED,
    UNPUSHED,
    UNREADABLE_REPO,
    left_in,
    stay,
)

if TYPE_CHECKING:
    from hyphae.results import Stay
    from hyphae.work.manifest import WorkManifest


HERE = "this machine"
MOST_THREADS_READ = 20


def what_stays(
    store: Store, surveys: list[RepoState] | None = None, about_to_go: WorkManifest | None = None
) -> list[Stay]:
    """For the store and every covered repo, with their linked work trees. What a parcel holds is left out.

    In a dry run, `about_to_go` is the code that the project's parcel would hold.
    """
    surveys = survey_repos(store, []) if surveys is None else surveys
    found = _unsent_words(store, surveys)
    statuses = {survey.repo.root: survey.status for survey in surveys if survey.repo and survey.status}
    unread = {survey.entry["path"] for survey in surveys if not survey.repo}
    packed: dict[str, InParcel] = {}  # by common git directory
    for survey in surveys:
        if not (repo := survey.repo):
            found.append(_unreadable(survey.entry))
            continue
        if repo.common_dir not in packed:
            packed[repo.common_dir] = _packed(store, repo, statuses, about_to_go)
            found += [*packed[repo.common_dir].left_out, *_unsent_ignored(store, repo, packed[repo.common_dir])]
            found += set_aside_stays(repo)
            readable = [root for root in repo.work_trees() if home_as_tilde(root) not in unread]
            found += _hidden(store, repo, readable, statuses, packed[repo.common_dir])
        found += _unsent_code(store, repo, survey.entry, packed[repo.common_dir])
        if repo is store.here and survey.status:
            found += _named_by_threads(store, repo, survey.status, packed[repo.common_dir])
    return found


def _packed(store: Store, repo: Repo, statuses: dict[str, Status], about_to_go: WorkManifest | None) -> InParcel:
    if not may_have_code(repo):
        return InParcel()
    from hyphae.work.sent import in_parcel

    return in_parcel(store, repo, statuses, about_to_go if _is_project(store, repo) else None)


def _unsent_words(store: Store, surveys: list[RepoState]) -> list[Stay]:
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


def only_here(store: Store, repo: Repo, entry: Record, packed: InParcel) -> list[Stay]:
    """What a fruit's entry for a work tree of `repo` shows, less what has gone. The remedies are left empty."""
    root = expand(entry["path"])

    def has_gone(item: Stay) -> bool:
        if item["kind"] != UNPUSHED:
            return item["kind"] in (UNCOMMITTED, OPERATION) and root in packed.work_trees
        if item["branch"] == DETACHED:
            return (repo if root == repo.root else repo.linked(root)).head in packed.commits
        return repo.refs().get(HEADS + item["branch"]) in packed.commits or _is_merged(store, repo, item["branch"])

    entry = {**entry, "stashes": max(entry.get("stashes", 0) - packed.stashes, 0)}
    if len(entry.get("unpushed_branches", [])) == MOST_BRANCHES:  # a fruit lists no more
        counts = unpushed_commits(repo, []).items()
        entry["unpushed_branches"] = [{"branch": branch, "commits": count} for branch, count in counts]
    items = [item for item in left_in(entry, HERE) if not has_gone(item)]
    for item in items:
        if is_untracked(repo, _remote_for(repo, item), item["branch"]):
            commits = f"{counted(item['count'], 'commit')} on {item['branch']}"
            item["cause"] = f"{commits} may exist only on {HERE}: this clone does not track that branch"
    return items


def _unsent_code(store: Store, repo: Repo, entry: Record, packed: InParcel) -> list[Stay]:
    items = only_here(store, repo, entry, packed)
    for item in items:
        lead, item["command"] = _way_to_send(store, repo, item)
        item["remedy"] = f"{lead}: {item['command']}" if item["command"] else _advice(store, repo, item, entry)
    if repo.root not in packed.work_trees and (submodules := unpushed_submodules(repo)):
        from hyphae.work.files import Reason
        from hyphae.work.share import held_files

        items.append(held_files(repo, entry["branch"], Reason.POINTER, submodules))
    return items


def _unsent_ignored(store: Store, repo: Repo, packed: InParcel) -> list[Stay]:
    """Carried files, and edits to what arrived and is ignored here. `git status` shows neither."""
    send = f"{_git(store, repo)} hyphae leave"
    return [
        stay(
            UNCOMMITTED,
            f"{some_of(paths)} changed on {HERE}",
            TO_SEND,
            command=send,
            repo=home_as_tilde(root),
            files=paths,
        )
        for root, paths in packed.unsent_ignored.items()
        if paths
    ]


def _hidden(store: Store, repo: Repo, roots: list[str], statuses: dict[str, Status], packed: InParcel) -> list[Stay]:
    """For these work trees of a clone."""
    from hyphae.work.hidden import hidden_changes

    def in_work_tree(root: str) -> list[Stay]:
        tree = repo if root == repo.root else repo.linked(root)
        shown = [path for path, its in statuses[root].changes.items() if its.is_unstaged] if root in statuses else []
        hidden, git = hidden_changes(tree, [*shown, *packed.ignored.get(root, [])]), _git(store, tree)
        found = []

        def add(paths: list[str], what: str, remedy: str, way: str = "") -> None:
            if paths:
                cause = f"git status is set to hide {what} {some_of(paths)}"
                found.append(stay(HIDDEN, cause, remedy, command=way, repo=home_as_tilde(root), files=paths))

        at_top = f"git -C {shell_word(home_as_tilde(root))}"
        for paths, flag in ((hidden.skipped, "skip-worktree"), (hidden.assumed, "assume-unchanged")):
            add(paths, "your changes to", "To show them", command(f"{at_top} update-index --no-{flag} --", *paths[:10]))
        add(hidden.untracked, "the untracked", f"Stage what is work with {git} add, and have git ignore the rest.")
        add(hidden.submodules, "the changes in", "Commit and push there.")
        return found

    stays = []
    for root, answer in zip(roots, in_parallel(in_work_tree, roots, STATUS_SECONDS), strict=True):
        if isinstance(answer, HyphaeError):
            cause = f"it was not searched for hidden changes: {answer.message}"
            answer = [stay(HIDDEN, cause, answer.hint, repo=home_as_tilde(root))]
        stays += answer
    return stays


def _named_by_threads(store: Store, repo: Repo, status: Status, packed: InParcel) -> list[Stay]:
    """The ignored files that the user's threads of this branch rely on."""
    if not (ignored := {path for path in status.ignored if not in_store(path)}):
        return []
    catalog, branches = Catalog(store), ("", repo.branch())
    threads = [
        v for v in catalog.open_threads() if v.branch in branches and not store.identity.is_other_author(v.author)
    ]
    project = identity_of(store) if threads and store.is_home else None
    threads = [version for version in threads if not project or project.owns(version)][:MOST_THREADS_READ]

    def read() -> list[str]:
        return list(dict.fromkeys(path for version in threads for path in named_files(catalog.read(version))))

    named = store.cache.remember("named-files", [(version.key, version.stamp) for version in threads], read)
    travelling = {name for path in packed.ignored.get(repo.root, []) for name in (path, *folders_above(path))}
    paths = [
        path
        for path in named
        if not ignored.isdisjoint((path, *(f"{folder}/" for folder in (path, *folders_above(path)))))
        if path not in travelling and os.path.lexists(f"{repo.root}/{path}")
    ]
    if not paths:
        return []
    cause = f"a thread names {some_of(paths)}, which git ignores"
    carry = command(
        f"git -C {shell_word(home_as_tilde(repo.root))} hyphae carry", *(f"./{path}" for path in paths[:10])
    )
    return [stay(IGNORED, cause, "To let it travel", command=carry, repo=home_as_tilde(repo.root), files=paths)]


def _is_merged(store: Store, repo: Repo, branch: str) -> bool:
    """After a squash, git counts a branch's own commits as unpushed, though all their changes are on the remote."""
    if not _is_project(store, repo) or branch in (DETACHED, *default_names(repo)) or not repo.config.remotes():
        return False
    from hyphae.threads.shipping import Shipping

    return Shipping(store).of_branch(branch).is_in_base


def _is_project(store: Store, repo: Repo) -> bool:
    return bool(store.here and repo.common_dir == store.here.common_dir)


def _way_to_send(store: Store, repo: Repo, item: Stay) -> tuple[str, str]:
    """The words that lead up to a command, and that command. Both are empty where no one command sends it."""
    git, branch = _git(store, repo), item["branch"]
    if _is_project(store, repo) and state_remote(store.repo) and allows_code(store):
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
    if kind == OPERATION:
        return f"Finish it, or give it up: {git} {entry['operation']} --abort"
    if kind in (STASH, UNCOMMITTED):
        by_hand = f"Make a branch of it with {git} stash branch NAME, and push" if kind == STASH else "Commit and push"
        could_agree = _is_project(store, repo) and not (agreed_to_code(store) or code_veto(store))
        return by_hand + (f", or let code travel: {git} hyphae init --code" if could_agree else ".")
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


# What to type to send a branch's unpushed commits. A plain push is wrong after a rewrite, and in a review set-up.


TO_SEND = "To send"


def push_advice(git: str, repo: Repo, remote: str, branch: str) -> tuple[str, str]:
    """The words that lead up to the command, and the command. `git` is how a git command for this repo begins."""
    switch = "" if branch == repo.branch() else f"{command(f'{git} switch', branch)} && "
    review_ref = plain_push_destination(repo, branch, remote)
    if not review_ref.startswith(HEADS):
        return "To send for review", f"{switch}{git} push"
    tracking = remotes.tracking_ref(repo, remote, HEADS + branch)
    if tip := _tip_that_is_not_just_behind(repo, branch, tracking):
        from hyphae.git.history.rewrite import Relation, compare

        standing = compare(repo, branch, tip, tracking)
        if standing.relation is Relation.REWRITTEN and standing.dropped[0] not in standing.own:
            lead = f"{remote} has dropped commits of that branch, and a push would bring them back. To follow it"
            return lead, f"{switch}{git} hyphae sync"
        if standing.relation is Relation.REWRITTEN_HERE and len(standing.incoming) == len(standing.dropped):
            return f"To replace the earlier history on {remote}", command(
                f"{git} push --force-with-lease", remote, branch
            )
        if standing.relation in (Relation.REWRITTEN_HERE, Relation.DIVERGED):
            return f"{remote} has other commits for it. To go on", f"{switch}{git} hyphae sync"
    push = command(f"{git} push -u", remote, branch)
    if is_untracked(repo, remote, branch):  # so that this clone also knows afterwards that it went
        return TO_SEND, f"{command(f'{git} remote set-branches --add', remote, branch)} && {push}"
    return TO_SEND, push


def is_untracked(repo: Repo, remote: str, branch: str) -> bool:
    """Whether git keeps no record of pushing the branch, as in a single-branch clone."""
    return remote in repo.config.remotes() and not remotes.tracking_ref(repo, remote, HEADS + branch)


def _tip_that_is_not_just_behind(repo: Repo, branch: str, tracking: str) -> str:
    """The remote's tip as last fetched; empty where a quick look shows the branch to be simply ahead of it."""
    tip, local = refs_as_fetched(repo).get(tracking, ""), repo.refs().get(HEADS + branch, "")
    if not (tip and local):
        return ""
    was_forced = any("forced-update" in move.note for move in moves_of(repo, tracking))
    return tip if was_forced or tip != repo.refs().get(tracking) or not repo.is_ancestor(tip, local) else ""
