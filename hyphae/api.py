"""The commands' actions, for Python programs. See docs/reference/api.md.

Every signature is spelled out here, so that renaming something inside the package cannot break a caller.
"""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar, cast

from hyphae import results
from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.git.repo import NoRepoError
from hyphae.handoff.allow import allow
from hyphae.handoff.arrive import arrive
from hyphae.handoff.background_send import start_if_allowed
from hyphae.handoff.background_state import report_failed_send
from hyphae.handoff.continuing import continue_work
from hyphae.handoff.conversation import conversation
from hyphae.handoff.forget import forget
from hyphae.handoff.germinate import germinate
from hyphae.handoff.leave import leave, leave_all
from hyphae.handoff.neighbours import warn_of_neighbours
from hyphae.handoff.open_work import list_work
from hyphae.handoff.status import status, status_of_machine
from hyphae.importing.files import import_files
from hyphae.install import keys
from hyphae.install.doctor import doctor
from hyphae.install.init import init
from hyphae.install.join import join
from hyphae.install.uninstall import uninstall
from hyphae.knowledge import nodes
from hyphae.knowledge import results as knowledge
from hyphae.knowledge.adding import add_node
from hyphae.knowledge.nodes import list_nodes, restore_nodes, walk
from hyphae.machine import repos
from hyphae.machine.capture import fruit
from hyphae.machine.patches.apply import apply_patch
from hyphae.machine.upgrade import take_in
from hyphae.places.other_stores import any_store
from hyphae.projects import commands as projects
from hyphae.projects.commands import clean_projects, remap_project
from hyphae.search.context import context
from hyphae.search.meaning.enabling import disable_meaning, enable_meaning
from hyphae.search.query import search, show
from hyphae.sessions import reminders
from hyphae.sessions.history import activity, metrics
from hyphae.sessions.live import list_sessions
from hyphae.sessions.protocol import protocol
from hyphae.store.store import Report, Store, open_store
from hyphae.text.lines import DEFAULT_BUDGET
from hyphae.threads.history import log, restore
from hyphae.threads.resolve import resolve
from hyphae.threads.senescence import close_shipped, senescence
from hyphae.threads.sporulate import sporulate
from hyphae.travel.push_command import push
from hyphae.travel.sync.all_repos import pull_repos, sync
from hyphae.work.carry import carry

__all__ = ["Hyphae", "HyphaeError", "NotFoundError", "UsageError"]

Reply = TypeVar("Reply", bound=Mapping[str, Any])


class Hyphae:
    """Hyphae as it would run in `folder`. Methods return the commands' JSON objects, and raise HyphaeError."""

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        self.folder = os.path.abspath(os.path.expanduser(folder))

    def _run(self, action: Callable[[Store], Reply], *, from_any_folder: bool = False) -> Reply:
        """Each call opens the store anew, so it sees what git and other programs have done since the last."""
        try:
            store = open_store(self.folder)
        except NoRepoError:
            if not (from_any_folder and (other := any_store(self.folder))):
                raise
            store = other
        store.caller.via = "api"
        take_in(store)
        result = action(store)
        report_failed_send(store)
        return cast(Reply, store.report.added_to(result))

    def _save(self, action: Callable[[Store], Reply]) -> Reply:
        """As `_run`, then start the background send, where the user has agreed to it."""

        def save_and_send(store: Store) -> Reply:
            result = action(store)
            start_if_allowed(store)
            return result

        return self._run(save_and_send)

    # Set-up

    def init(
        self,
        *,
        machine: str | None = None,
        home: str | None = None,
        side: bool = False,
        in_repo: bool = False,
        auto: bool | None = None,
        code: bool | None = None,
    ) -> results.Initialized:
        """Set this clone up. What is not named stays as it is; False for `auto` or `code` withdraws that consent."""
        store, result = init(self.folder, machine=machine, home=home, side=side, in_repo=in_repo, auto=auto, code=code)
        return cast(results.Initialized, store.report.added_to(result))

    def join(self, url: str | None = None, *, ephemeral: bool = False, dry_run: bool = False) -> results.Joined:
        """Make this machine like your others, from the project or the home at `url`. It needs the key."""
        report = Report()
        return cast(
            results.Joined, report.added_to(join(self.folder, url, report, ephemeral=ephemeral, dry_run=dry_run))
        )

    def key(self) -> results.KeyInfo:
        """Tell which key this machine has. No method returns the key itself."""
        return keys.key_info()

    def key_add(self, key: str, *, force: bool = False) -> results.KeyChanged:
        """Give this machine your key. `force` stores one that opens nothing which was sent under your name."""
        report = Report()
        added = keys.add_key(key, keys.clones_here(self.folder, report), report, force=force)
        return cast(results.KeyChanged, report.added_to(added))

    def key_new(self, *, force: bool = False) -> results.KeyChanged:
        """Make a key, or replace it. `force` does so while work from another machine is waiting."""
        report = Report()
        made = keys.new_key(keys.clones_here(self.folder, report), report, None, force=force)
        return cast(results.KeyChanged, report.added_to(made))

    def uninstall(self) -> results.Uninstalled:
        """Take out the hooks and the config. The data stays."""
        store, result = uninstall(self.folder)
        return cast(results.Uninstalled, store.report.added_to(result))

    def doctor(self, *, fix: bool = False) -> results.Diagnosis:
        """Find what keeps state from travelling. `fix` mends what it can, and never commits or pushes."""
        return self._run(lambda store: doctor(store, fix=fix))

    def allow(self, targets: Sequence[str] = (), *, values: Sequence[str] = (), reset: bool = False) -> results.Allowed:
        """Let false alarms of the secret check pass. A target is a file, or the code that a save's reply gave."""
        return self._run(lambda store: allow(store, targets, values=values, reset=reset))

    # Changing machines

    def leave(self, *, dry_run: bool = False, everywhere: bool = False) -> results.Left:
        """Send threads, knowledge, the fruit and the parcel. With `everywhere`, or outside a repo, for every repo."""
        return self._run(
            lambda store: (leave_all if everywhere or not store.here else leave)(store, dry_run=dry_run),
            from_any_folder=True,
        )

    def carry(self, *patterns: str, remove: bool = False) -> results.Carrying:
        """Let the ignored files that match travel sealed, or with `remove` no longer. It lists the patterns."""
        return self._run(lambda store: carry(store, patterns, remove=remove))

    def arrive(
        self,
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
    ) -> results.Arrived:
        """Bring the other machine's work into this clone. `name` is a thread or a branch; `everywhere` is `--all`."""
        wishes = {"dry_run": dry_run, "set_aside": set_aside, "diff": diff, "merge": merge, "work_tree": work_tree}
        return self._run(
            lambda store: arrive(
                store, name, undo=undo, everywhere=everywhere, fetch=fetch, unverified=unverified, **wishes
            ),
            from_any_folder=everywhere,
        )

    def continue_(self, host: str | None = None) -> results.Continued:
        """Arrive, and write the conversation as a session of `host`'s. The reply has the command that opens it."""
        return self._run(lambda store: continue_work(store, host))

    def forget(self, machine: str, *, force: bool = False) -> results.Forgotten:
        """Take the fruit and the parcels of one of your machines off the remote. Its threads stay."""
        return self._run(lambda store: forget(store, machine, force=force))

    def status(self, *, fetch: bool = True) -> results.StatusReport:
        """Say what is waiting, and what would stay behind. Outside a repo it covers all of this machine's stores."""
        try:
            if open_store(self.folder).here:
                return self._run(lambda store: status(store, fetch=fetch))
        except NoRepoError as error:
            if not error.is_outside:
                raise
        report = Report()
        return cast(results.StatusReport, report.added_to(status_of_machine(self.folder, report, fetch=fetch)))

    # Threads

    def sporulate(
        self,
        /,
        name: str | None = None,
        *,
        append: bool = False,
        reopen: bool = False,
        here: bool = False,
        **fields: str | Sequence[str] | None,
    ) -> results.Sporulated:
        """Save a thread. The fields are named as in its capsule. `here` moves it to the checked-out branch."""

        def save(store: Store) -> results.Sporulated:
            saved = sporulate(store, name, fields, append=append, reopen=reopen, here=here)
            warn_of_neighbours(store, saved["thread"])
            return saved

        return self._save(save)

    def germinate(
        self,
        /,
        *names: str,
        everything: bool = False,
        budget: int = DEFAULT_BUDGET,
        fetch: bool = True,
        force_fetch: bool = False,
    ) -> results.Germinated | results.Menu | results.Empty:
        """Resume threads; with no name, get the menu. It fetches at most once a minute, unless `force_fetch`."""
        return self._run(
            lambda store: germinate(
                store, names, everything=everything, budget=budget, fetch=fetch, force_fetch=force_fetch
            )
        )

    def conversation(
        self,
        name: str = "",
        *,
        turns: str = "",
        search: str = "",
        on: str = "",
        prompts: bool = False,
        fetch: bool = True,
    ) -> results.Conversed:
        """Read, search or date the turns of a thread's or a branch's conversations."""
        return self._run(
            lambda store: conversation(store, name, turns=turns, search=search, on=on, prompts=prompts, fetch=fetch),
            from_any_folder=bool(on and not name),
        )

    def primordia(self, *, closed: bool = False) -> results.Threads:
        """List the open threads, or the closed ones."""
        return self._run(lambda store: list_work(store, closed=closed))

    def senescence(self, name: str | None = None, summary: str = "") -> results.Completed:
        """Close a thread."""
        return self._save(lambda store: senescence(store, name, summary))

    def close_shipped(self) -> results.ClosedShipped:
        """Close all your threads whose branch has shipped, each with a summary from its commits."""
        return self._save(close_shipped)

    def log(self, name: str, *, patch: bool = False) -> results.Versions:
        """List a thread's past versions, newest first. With `patch`, each says what it changed."""
        return self._run(lambda store: log(store, name, patch=patch))

    def restore(self, name: str, number: int | None = None, *, version_id: str | None = None) -> results.Restored:
        """Bring back the last save of this clone, or the version with this number or id in `log`."""
        return self._run(lambda store: restore(store, name, number, version_id))

    def resolve(self) -> results.Resolved:
        """End git's conflicts under `.hyphae/`."""
        return self._run(resolve)

    def metrics(self) -> results.Metrics:
        """Count threads, hand-overs and sessions, across all machines."""
        return self._run(metrics)

    # Machines

    def fruit(self, priorities: str | None = None, working_memory: str | None = None) -> results.Fruited:
        """Take a snapshot of this machine. None keeps what the last one said; an empty text clears it."""
        return self._run(lambda store: fruit(store, priorities, working_memory))

    def push(self, *arguments: str) -> results.Pushed:
        """Commit the capsules, run `git push`, and send the rest. Git's own output goes to stderr."""
        return self._run(lambda store: push(store, arguments, stdout_to_stderr=True))

    def sync(
        self, *, commit_all: bool = False, dry_run: bool = False, progress: Callable[[str, str], None] | None = None
    ) -> results.Synced:
        """Commit, pull and push in every listed repo. `progress` is told a repo's path and what is being done."""
        return self._run(lambda store: sync(store, commit_all=commit_all, dry_run=dry_run, progress=progress))

    def pull_repos(self, paths: Sequence[str] = (), *, fetch: bool = True) -> results.RepoOutcomes:
        """Fast-forward these repos; with no path, all repos of the menu."""
        return self._run(lambda store: pull_repos(store, paths, fetch=fetch))

    def apply(self, name: str | None = None) -> results.Applied:
        """Bring a patch of uncommitted work into its repo, whole or not at all."""
        return self._run(lambda store: apply_patch(store, name))

    def repos_list(self) -> results.Repos:
        """List the repos that `fruit` and `sync` cover."""
        return self._run(repos.list_repos)

    def repos_add(self, path: str) -> results.Repos:
        """Add a repo to that list."""
        return self._run(lambda store: repos.add_repo(store, path))

    def repos_remove(self, path: str) -> results.Repos:
        """Take a repo off that list."""
        return self._run(lambda store: repos.remove_repo(store, path))

    # Knowledge

    def know_add(
        self,
        *,
        kind: str | None = None,
        title: str | None = None,
        body: str | None = None,
        node_id: str | None = None,
        tags: Sequence[str] | None = None,
        relations: Sequence[str] = (),
        unrelate: Sequence[str] = (),
        supersedes: Sequence[str] = (),
    ) -> knowledge.Stored:
        """Add a node, or with `node_id` change the given fields of one. Relations are `TYPE:ID`, and are added."""
        return self._run(
            lambda store: add_node(
                store,
                kind=kind,
                title=title,
                body=body,
                node_id=node_id,
                tags=tags,
                relations=relations,
                unrelate=unrelate,
                supersedes=supersedes,
            )
        )

    def know_show(self, node_id: str) -> knowledge.Shown:
        """Read a search hit whole: a node, or a thread."""
        return self._run(lambda store: show(store, node_id))

    def know_list(
        self, *, kind: str = "", tag: str = "", limit: int = knowledge.LISTED, everywhere: bool = False
    ) -> knowledge.Listed:
        """List this project's nodes, newest first; with `everywhere`, those of every project on this machine."""
        return self._run(lambda store: list_nodes(store, kind=kind, tag=tag, limit=limit, everywhere=everywhere))

    def know_enable_meaning(
        self, *, folder: str = "", progress: Callable[[int, int], None] | None = None
    ) -> knowledge.MeaningEnabled:
        """Turn on search by meaning. It downloads the model, unless `folder` holds it, and reads every node."""
        return self._run(lambda store: enable_meaning(store, folder=folder, progress=progress))

    def know_disable_meaning(self) -> results.Result:
        """Go back to search by words alone."""
        return disable_meaning()

    def know_delete(self, node_id: str) -> knowledge.Deleted:
        """Delete a node. Relations to it stay in other nodes' files, and no answer shows them."""
        return self._run(lambda store: nodes.delete_node(store, node_id))

    def know_restore(self, prefix: str = "") -> knowledge.NodesRestored:
        """Put back what was saved in this clone and has vanished. A deleted node comes back only by its id."""
        return self._run(lambda store: restore_nodes(store, prefix))

    def know_search(
        self, query: str, *, kind: str = "", limit: int = knowledge.HITS, threads: bool = False, here: bool = False
    ) -> knowledge.Found:
        """Search the nodes, and with `threads` those too. `here` keeps to this project and those it links to."""
        return self._run(lambda store: search(store, query, kind=kind, limit=limit, threads=threads, here=here))

    def know_context(self, *, budget: int = DEFAULT_BUDGET, query: str = "") -> knowledge.Context:
        """What a session should know about this project. Hits for `query` come first."""
        return self._run(lambda store: context(store, budget=budget, query=query))

    def know_walk(
        self, start: str = "", *, depth: int = knowledge.DEPTH, limit: int = knowledge.WALKED
    ) -> knowledge.Walked:
        """Follow relations from a node, nearest first. With no start, from this folder's project."""
        return self._run(lambda store: walk(store, start, depth=depth, limit=limit))

    def import_files(self, paths: Sequence[str], *, dry_run: bool = False, kind: str = "") -> results.Imported:
        """Turn hand-off files, notes and memory files into threads and nodes. `kind` may be "thread" or "node"."""
        return self._run(lambda store: import_files(store, paths, dry_run=dry_run, kind=kind))

    # Projects

    def project_register(
        self,
        path: str = "",
        *,
        name: str | None = None,
        description: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> knowledge.ProjectChanged:
        """Register a folder as a project. Registering again keeps the id."""
        return self._run(
            lambda store: projects.register_project(store, path, name=name, description=description, tags=tags)
        )

    def project_list(self, query: str = "") -> knowledge.Projects:
        """List the projects, or those whose name, description, tags, path or remote hold every word of `query`."""
        return self._run(lambda store: projects.list_projects(store, query))

    def project_update(
        self,
        project: str = "",
        *,
        name: str | None = None,
        description: str | None = None,
        tags: Sequence[str] | None = None,
    ) -> knowledge.ProjectChanged:
        """Change the given fields of a project."""
        return self._run(
            lambda store: projects.update_project(store, project, name=name, description=description, tags=tags)
        )

    def project_delete(self, project: str) -> knowledge.ProjectChanged:
        """Take a project out of the registry. Its nodes stay."""
        return self._run(lambda store: projects.delete_project(store, project))

    def project_link(
        self, from_project: str, to_project: str, relation: str, *, remove: bool = False
    ) -> knowledge.Linked:
        """Link two projects, or with `remove` unlink them."""
        return self._run(lambda store: projects.link_projects(store, from_project, to_project, relation, remove=remove))

    def project_clean(self) -> knowledge.Cleaned:
        """Forget this machine's folders that are gone, and the projects that no machine has any more."""
        return self._run(clean_projects)

    def project_remap(self, project: str, path: str = "") -> knowledge.ProjectChanged:
        """Say that a project is now at `path`. It keeps its id, and so its knowledge."""
        return self._run(lambda store: remap_project(store, project, path))

    # Agents' sessions

    def sessions(self) -> knowledge.Sessions:
        """List the agent sessions that are at work on this machine."""
        return self._run(list_sessions)

    def remind(self, text: str, *, delay: str = "", at: str = "") -> knowledge.ReminderChanged:
        """Keep a prompt for later: after a `delay` such as "2h", or `at` a time."""
        return self._run(lambda store: reminders.remind(store, text, delay=delay, at=at))

    def remind_list(self) -> knowledge.Reminders:
        """List the reminders that wait, soonest first, then those delivered lately."""
        return self._run(reminders.list_reminders)

    def remind_cancel(self, prefix: str) -> knowledge.ReminderChanged:
        """Cancel the reminder whose id starts with `prefix`."""
        return self._run(lambda store: reminders.cancel_reminder(store, prefix))

    def activity(self, *, limit: int = knowledge.EVENTS, kind: str = "") -> knowledge.Activity:
        """List what happened on every machine, newest first."""
        return self._run(lambda store: activity(store, limit=limit, kind=kind))

    def protocol(self, scope: str) -> knowledge.Playbook:
        """Get the playbook for a point of a session, with the risks that the work holds right now."""
        return self._run(lambda store: protocol(store, scope))
