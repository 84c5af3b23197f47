"""The knowledge node that closing a thread leaves behind."""

from __future__ import annotations

from hyphae.records import Record
from hyphae.store.store import Store

SUMMARY_PARTS = {"task": "Task", "decisions": "Decisions", "open_questions": "Open questions"}
LONGEST_TITLE = 160


def store_session_summary(store: Store, capsule: Record) -> str:
    """Store a closed thread's summary in the thread's project, and give the node's id. Callers hold the lock."""
    from hyphae.knowledge.writing import new_id, save_node
    from hyphae.projects.registry import scope_of
    from hyphae.records.node import SESSION
    from hyphae.store.allowed_secrets import FALSE_ALARMS

    scope = scope_of(store)
    if not (project_id := scope.foreign_project_of(capsule)):
        project = scope.project_or_new()
        scope.note_presence(project)
        project_id = project.id
    summary = capsule.get("completion_summary", "").strip()
    parts = [f"{heading}:\n{text}" for key, heading in SUMMARY_PARTS.items() if (text := capsule.get(key, "").strip())]
    node = {
        "id": new_id(store),
        "kind": SESSION,
        "title": f"{capsule['thread_name']}: {summary}".partition("\n")[0][:LONGEST_TITLE],
        "body": "\n\n".join([summary, *parts]),
        "project": project_id,
        "thread": capsule["thread_name"],
    }
    if allowed := capsule.get(FALSE_ALARMS):  # what was allowed in the thread is allowed in its summary
        node[FALSE_ALARMS] = allowed
    return save_node(store, node)["id"]
