"""The knowledge node that closing a thread leaves behind."""

from __future__ import annotations

from hyphae.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

SUMMARY_PARTS = {"task": "Task", "decisions": "Decisions", "open_questions": "Open questions"}
LONGEST_TITLE = 160


def store_session_summary(store: Store, capsule: Record) -> str | None:
    """The new node's id; None when the thread's project is not registered. Callers hold the store's lock."""
    from hyphae.projects.identity import project_id
    from hyphae.projects.scope import scope_of

    scope = scope_of(store)
    if store.is_home and (own := capsule.get("project")) and own not in scope.ids and own != project_id(store.here):
        project = next((other for other in scope.registered if other.id == own), None)  # closed from another project
    elif project := scope.project:
        scope.note_presence(project)
    if project is None:
        return None
    from hyphae.knowledge.writing import new_id, save_node

    summary = capsule.get("completion_summary", "").strip()
    parts = [f"{heading}:\n{text}" for key, heading in SUMMARY_PARTS.items() if (text := capsule.get(key, "").strip())]
    node = {
        "id": new_id(store),
        "kind": "session",
        "title": f"{capsule['thread_name']}: {summary}".partition("\n")[0][:LONGEST_TITLE],
        "body": "\n\n".join([summary, *parts]),
        "project": project.id,
        "thread": capsule["thread_name"],
    }
    return save_node(store, node)["id"]
