"""The commands' actions, for Python programs. See docs/api.md."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from hyphae import results
from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.handoff.germinate import germinate
from hyphae.install.doctor import doctor
from hyphae.install.init import init
from hyphae.install.uninstall import uninstall
from hyphae.knowledge import nodes
from hyphae.knowledge.recovery import restore_nodes
from hyphae.knowledge.walk import walk
from hyphae.machine import repos
from hyphae.machine.capture import fruit
from hyphae.machine.patches.apply import apply_patch
from hyphae.projects import commands as project_commands
from hyphae.projects import moves
from hyphae.search.context import context
from hyphae.search.query import search
from hyphae.sessions import reminders
from hyphae.sessions.activity import activity
from hyphae.sessions.live import list_sessions
from hyphae.sessions.metrics import metrics
from hyphae.sessions.protocol import protocol
from hyphae.store.store import Store, open_store
from hyphae.threads.history import log, restore
from hyphae.threads.listing import primordia
from hyphae.threads.resolve import resolve
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate
from hyphae.travel.push_command import push
from hyphae.travel.sync.all_repos import sync
from hyphae.travel.sync.pull import pull_repos

__all__ = ["Hyphae", "HyphaeError", "NotFoundError", "UsageError"]

Arguments = ParamSpec("Arguments")
Reply = TypeVar("Reply", bound=Mapping[str, Any])


def _method(action: Callable[Concatenate[Store, Arguments], Reply]) -> Callable[Concatenate[Hyphae, Arguments], Reply]:
    """Each call opens the store anew, so it sees what git and other programs have done since the last."""

    @functools.wraps(action)
    def call(self: Hyphae, /, *arguments: Arguments.args, **options: Arguments.kwargs) -> Reply:
        store = open_store(self.folder)
        store.caller.via = "api"
        return cast(Reply, store.report.added_to(action(store, *arguments, **options)))

    return call


def _sporulate(
    store: Store, /, name: str | None = None, *, append: bool = False, reopen: bool = False, **fields: str
) -> results.Sporulated:
    """Save a thread. The fields are named as in its capsule."""
    return sporulate(store, name, fields, append=append, reopen=reopen)


def _germinate(store: Store, /, *names: str, **options: Any) -> results.Germinated | results.Menu | results.Empty:
    """Resume threads; with no name, get the menu. The options are `everything`, `budget` and `fetch`."""
    return germinate(store, names, **options)


def _push(store: Store, *arguments: str) -> results.Pushed:
    """Git's own output goes to stderr."""
    return push(store, arguments, stdout_to_stderr=True)


class Hyphae:
    """Hyphae as it would run in `folder`. Methods return the commands' JSON objects, and raise HyphaeError."""

    def __init__(self, folder: str | os.PathLike[str] = ".") -> None:
        self.folder = os.path.abspath(os.path.expanduser(folder))

    def init(
        self, *, machine: str | None = None, home: str | None = None, side: bool = False, in_repo: bool = False
    ) -> results.Initialized:
        store, result = init(self.folder, machine=machine, home=home, side=side, in_repo=in_repo)
        return cast(results.Initialized, store.report.added_to(result))

    def uninstall(self) -> results.Uninstalled:
        store, result = uninstall(self.folder)
        return cast(results.Uninstalled, store.report.added_to(result))

    doctor = _method(doctor)

    sporulate = _method(_sporulate)
    germinate = _method(_germinate)
    primordia = _method(primordia)
    senescence = _method(senescence)
    log = _method(log)
    restore = _method(restore)
    resolve = _method(resolve)
    metrics = _method(metrics)

    fruit = _method(fruit)
    push = _method(_push)
    sync = _method(sync)
    pull_repos = _method(pull_repos)
    apply = _method(apply_patch)
    repos_list = _method(repos.list_repos)
    repos_add = _method(repos.add_repo)
    repos_remove = _method(repos.remove_repo)

    know_add = _method(nodes.add_node)
    know_show = _method(nodes.show_node)
    know_delete = _method(nodes.delete_node)
    know_restore = _method(restore_nodes)
    know_search = _method(search)
    know_context = _method(context)
    know_walk = _method(walk)

    project_register = _method(project_commands.register_project)
    project_list = _method(project_commands.list_projects)
    project_update = _method(project_commands.update_project)
    project_delete = _method(project_commands.delete_project)
    project_link = _method(project_commands.link_projects)
    project_clean = _method(moves.clean_projects)
    project_remap = _method(moves.remap_project)

    sessions = _method(list_sessions)
    remind = _method(reminders.remind)
    remind_list = _method(reminders.list_reminders)
    remind_cancel = _method(reminders.cancel_reminder)
    activity = _method(activity)
    protocol = _method(protocol)
