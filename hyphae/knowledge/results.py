"""What the knowledge, project and coordination actions return, and how much by default. Any layer may import it."""

from typing import NotRequired, TypedDict

from hyphae.results import Result

Event = dict[str, str]
Edge = TypedDict("Edge", {"from": str, "to": str, "relation": str})


class Titled(TypedDict):
    id: str
    title: str


class Stored(Result):
    id: str
    project: str
    kind: str
    title: str
    created: bool
    unchanged: NotRequired[bool]  # the node was there already, with all that was given
    relations_added: NotRequired[list[str]]
    similar: NotRequired[list[Titled]]  # the near twins of a new node
    superseded_by: NotRequired[str]
    replaced: NotRequired[dict[str, str]]  # the lines that a change has dropped from the title or the body
    path: str
    redacted: list[str]


class Neighbour(TypedDict):
    relation: str
    id: str
    title: str


class Shown(Result):
    id: str
    kind: str
    title: str
    body: str
    tags: list[str]
    relations: list[Neighbour]
    referenced_by: list[Neighbour]
    project: str
    project_name: str
    timestamp: str
    machine: str
    author: str
    session_id: str
    store: str
    superseded_by: NotRequired[str]
    closed: NotRequired[bool]  # only for a thread


class ListedNode(TypedDict):
    id: str
    author: NotRequired[str]  # only a colleague
    kind: str
    title: str
    tags: list[str]
    project: str
    project_name: str
    timestamp: str
    superseded_by: NotRequired[str]


class Listed(Result):
    nodes: list[ListedNode]
    omitted: int


class MeaningEnabled(Result):
    model: str
    path: str
    downloaded: bool
    embedded: int  # how many texts this call embedded


class Deleted(Result):
    id: str
    title: str


class NodesRestored(Result):
    nodes: list[dict[str, str]]


class Via(TypedDict):
    via_project: NotRequired[str]
    via_relation: NotRequired[str]


class Hit(Via):
    id: str
    kind: str
    title: str
    project: str
    project_name: str
    snippet: str
    match: str  # exact, full, typo, partial or meaning
    weak: bool
    author: NotRequired[str]  # only a colleague
    superseded_by: NotRequired[str]
    closed: NotRequired[bool]  # only for a thread


class Found(Result):
    results: list[Hit]
    partial: bool  # no hit holds every word
    meaning: bool  # the model took part in the ranking
    corrected: NotRequired[dict[str, str]]  # each mistyped word, with what it was taken for


class Note(Via):
    id: str
    kind: str
    title: str
    body: str
    date: str
    author: NotRequired[str]  # only a colleague
    via_name: NotRequired[str]


class Dependent(TypedDict):
    id: str
    name: str
    relation: str


class Context(Result):
    instructions: str
    project: str
    project_name: str
    registered: bool
    sessions: list[Note]
    facts: list[Note]
    patterns: list[Note]
    related: list[Note]
    dependency_impact: list[Dependent]
    activity: list[Event]
    omitted: int


class Visited(TypedDict):
    id: str
    author: NotRequired[str]  # only a colleague
    kind: str
    title: str
    project: str
    depth: int


class Walked(Result):
    nodes: list[Visited]
    edges: list[Edge]
    truncated: bool


class ProjectRow(TypedDict):
    id: str
    name: str
    description: str
    tags: list[str]
    path: str
    remote: str
    folder: str
    machines: list[str]
    links: list[Neighbour]
    store: str
    current: bool


class ProjectChanged(ProjectRow):
    status: str
    redacted: list[str]


class Projects(Result):
    projects: list[ProjectRow]


class Cleaned(Result):
    removed: list[ProjectRow]
    kept_elsewhere: list[ProjectRow]
    forgotten_stores: list[str]


class Linked(Result):
    from_project: str
    to_project: str
    from_name: str
    to_name: str
    relation: str


class Reminder(TypedDict):
    id: str
    text: str
    due: str
    state: str
    author: str
    delivered_on: list[str]
    project: str  # in a home, the id of the project that it was set in
    project_name: str


class ReminderChanged(Reminder):
    status: str
    redacted: list[str]


class Reminders(Result):
    reminders: list[Reminder]


class LiveSession(TypedDict):
    id: str
    host: str
    folder: str
    thread: str
    machine: str
    started: str
    last_seen: str
    current: bool


class SeenElsewhere(TypedDict):
    machine: str
    author: str
    host: str
    thread: str
    last_seen: str


class Sessions(Result):
    sessions: list[LiveSession]
    elsewhere: list[SeenElsewhere]


class Activity(Result):
    events: list[Event]


class Playbook(Result):
    scope: str
    risk: str
    warnings: list[str]
    steps: list[str]
    tools: list[str]


# How much a read returns. Kept apart, so that a front end can name these without loading the actions.


HITS = 10
LISTED = 50
DEPTH = 2
WALKED = 500
EVENTS = 50
# A larger limit is lowered to this, since SQLite takes no number past 64 bits.
MOST_NODES = 1_000_000
TITLE_WIDTH = 300
