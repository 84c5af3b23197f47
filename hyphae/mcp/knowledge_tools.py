"""The tools for knowledge, projects and coordination. A limit or budget of 0 is a default that a model filled in."""

from collections.abc import Sequence

from hyphae.errors import UsageError
from hyphae.knowledge import nodes
from hyphae.knowledge.adding import add_node
from hyphae.knowledge.nodes import list_nodes, walk
from hyphae.knowledge.results import DEPTH, EVENTS, HITS, LISTED, WALKED
from hyphae.mcp.tools import Reply, Tools, choice, flag, number, text, texts
from hyphae.projects import commands as project_commands
from hyphae.projects.commands import clean_projects, remap_project
from hyphae.projects.registry import RELATIONS
from hyphae.records.node import KINDS
from hyphae.search.context import context
from hyphae.search.query import THREAD, search, show
from hyphae.sessions import reminders
from hyphae.sessions.history import activity
from hyphae.sessions.live import list_sessions
from hyphae.sessions.protocol import SCOPES, protocol
from hyphae.store.store import Store
from hyphae.text.lines import DEFAULT_BUDGET


def register(tools: Tools) -> None:
    _register_nodes(tools)
    _register_projects(tools)
    _register_coordination(tools)


def _register_nodes(tools: Tools) -> None:
    @tools.add(
        "intelligence_upsert",
        "Store a fact, pattern or session summary about this project, for later sessions on any machine.",
        kind=choice(KINDS),
        title=text("One line; needed for a new node"),
        body=text(),
        id=text("Only to update a node"),
        tags=texts(),
        relations=texts("To add, each TYPE:ID"),
        unrelate=texts(),
        supersedes=texts("Ids of nodes that this makes obsolete"),
    )
    def upsert(
        store: Store,
        kind: str | None = None,
        title: str | None = None,
        body: str | None = None,
        id: str | None = None,
        tags: Sequence[str] | None = None,
        relations: Sequence[str] = (),
        unrelate: Sequence[str] = (),
        supersedes: Sequence[str] = (),
    ) -> Reply:
        return add_node(
            store,
            kind=kind,
            title=title,
            body=body,
            node_id=id,
            tags=tags,
            relations=relations,
            unrelate=unrelate,
            supersedes=supersedes,
        )

    @tools.add(
        "intelligence_search",
        "Search the knowledge of this project and linked ones, in plain words.",
        read_only=True,
        required=["query"],
        query=text(),
        kind=choice([*KINDS, THREAD]),
        limit=number(),
        all=flag("Every project"),
        here=flag(),
    )
    def find(store: Store, query: str, kind: str = "", limit: int = 0, all: bool = False, here: bool = False) -> Reply:
        # Models fill in `here: false`, so only `all` widens the search. Outside a project there is none to keep to.
        here = here or bool(store.here and not all)
        return search(store, query, kind=kind, limit=limit or HITS, here=here)

    @tools.add(
        "intelligence_get_context",
        "What is known about this project and linked ones, and what depends on it. Call before starting work.",
        read_only=True,
        query=text("Topic to put first"),
        budget=number("Tokens"),
    )
    def get_context(store: Store, query: str = "", budget: int = 0) -> Reply:
        return context(store, budget=budget or DEFAULT_BUDGET, query=query)

    @tools.add(
        "intelligence_admin",
        "Show any search hit, list or delete nodes, walk the graph, link projects, or list recent activity.",
        destructive=True,
        required=["action"],
        action=choice(["show", "list", "delete", "walk", "link_projects", "unlink_projects", "activity"]),
        id=text(),
        depth=number(),
        limit=number(),
        from_project=text("Default: this one"),
        to_project=text("Id, name or path"),
        relation=choice(RELATIONS),
    )
    def admin(
        store: Store,
        action: str,
        id: str = "",
        depth: int = DEPTH,
        limit: int = 0,
        from_project: str = "",
        to_project: str = "",
        relation: str = "",
    ) -> Reply:
        if action == "walk":
            return walk(store, id, depth=depth, limit=limit or WALKED)
        if action == "list":
            return list_nodes(store, limit=limit or LISTED)
        if action == "activity":
            return activity(store, limit=limit or EVENTS)
        if action in ("show", "delete"):
            _require(action, id=id)
            return show(store, id) if action == "show" else nodes.delete_node(store, id)
        _require(action, to_project=to_project, relation=relation)
        return project_commands.link_projects(
            store, from_project, to_project, relation, remove=action == "unlink_projects"
        )


def _register_projects(tools: Tools) -> None:
    @tools.add(
        "project",
        "The registry of projects. Storing knowledge registers one by itself.",
        destructive=True,
        required=["action"],
        action=choice(["register", "list", "search", "update", "delete", "clean", "remap"]),
        id=text("Id or name, to update, delete or remap"),
        path=text("To register or remap to"),
        name=text(),
        description=text(),
        tags=texts(),
        query=text(),
    )
    def project(
        store: Store,
        action: str,
        id: str = "",
        path: str = "",
        name: str | None = None,
        description: str | None = None,
        tags: Sequence[str] | None = None,
        query: str = "",
    ) -> Reply:
        if action == "register":
            return project_commands.register_project(store, path, name=name, description=description, tags=tags)
        if action == "update":
            return project_commands.update_project(store, id or path, name=name, description=description, tags=tags)
        if action == "delete":
            _require(action, id=id or path)
            return project_commands.delete_project(store, id or path)
        if action == "remap":
            _require(action, id=id)
            return remap_project(store, id, path)
        return clean_projects(store) if action == "clean" else project_commands.list_projects(store, query)


def _register_coordination(tools: Tools) -> None:
    @tools.add("session_list", "The live agent sessions on this machine, and the last seen elsewhere.", read_only=True)
    def session_list(store: Store) -> Reply:
        return list_sessions(store)

    @tools.add(
        "scheduled_prompts",
        "Leave a reminder for a later session, or list or cancel them.",
        destructive=True,
        action=choice(["schedule", "list", "cancel"]),
        text=text(),
        delay=text("Such as 2h"),
        at=text("Or an ISO time"),
        id=text("To cancel"),
    )
    def scheduled_prompts(
        store: Store, action: str = "", text: str = "", delay: str = "", at: str = "", id: str = ""
    ) -> Reply:
        if action == "cancel":
            _require(action, id=id)
            return reminders.cancel_reminder(store, id)
        if action == "schedule" or (not action and (text or delay or at)):
            return reminders.remind(store, text, delay=delay, at=at)
        return reminders.list_reminders(store)

    @tools.add(
        "get_tools",
        "The playbook for a point in a session: its risk right now, steps and tools.",
        read_only=True,
        required=["scope"],
        scope=choice(SCOPES),
    )
    def get_tools(store: Store, scope: str) -> Reply:
        return protocol(store, scope)


def _require(action: str, **arguments: str) -> None:
    if missing := [name for name, value in arguments.items() if not value]:
        raise UsageError(f"The action {action} needs {' and '.join(missing)}.", "Call it again with that.")
