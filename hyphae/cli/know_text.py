"""The results of `know`, as text."""

from __future__ import annotations

from hyphae.cli.terminal import one_line, paint, table, wrap
from hyphae.text.times import age, now, parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results.knowledge import Context, Deleted, Event, Found, Hit, NodesRestored, Note, Shown, Stored

INDENT = "    "


def stored(result: Stored) -> str:
    return wrap(f"{'Stored' if result['created'] else 'Updated'} {result['kind']} {result['id']}: {result['title']}")


def deleted(result: Deleted) -> str:
    return wrap(f"Deleted {result['id']}: {one_line(result['title'])}\nTo undo: git hyphae know restore {result['id']}")


def restored(result: NodesRestored) -> str:
    lines = [f"Restored {node['kind']} {node['id']}: {one_line(node['title'])}" for node in result["nodes"]]
    return wrap("\n".join(lines) or "No node is missing.")


def found(result: Found) -> str:
    if not result["results"]:
        return "Nothing found."
    lines = [wrap("Nothing holds every word. These hold some:")] if result["partial"] else []
    for hit in result["results"]:
        lines.append(_headed(hit["id"], "" if hit["kind"] == "thread" else hit["title"], _about(hit)))
        if snippet := hit["snippet"].removeprefix(
            f"{hit['title']}: " if hit["snippet"] != hit["title"] else hit["title"]
        ):
            lines.append(wrap(snippet, INDENT))
    return "\n".join(lines)


def shown(result: Shown) -> str:
    writer = " on ".join(filter(None, (result["author"], result["machine"])))
    facts = {
        "kind": result["kind"],
        "project": f"{result['project_name']} ({result['project']})" if result["project_name"] else result["project"],
        "tags": ", ".join(result["tags"]),
        "written": ", ".join(filter(None, (ago(result["timestamp"]), writer and f"by {writer}"))),
    }
    edges = [(f"{edge['relation']} →", edge) for edge in result["relations"]]
    edges += [(f"← {edge['relation']}", edge) for edge in result["referenced_by"]]
    parts = [
        _headed(result["id"], result["title"], "")
        + "\n"
        + table([((name, "dim"), value) for name, value in facts.items() if value]),
        wrap(result["body"].rstrip()),
        table([(arrow, (edge["id"], "yellow"), edge["title"]) for arrow, edge in edges]),
    ]
    return "\n\n".join(filter(None, parts))


def context(result: Context) -> str:
    dependents = ", ".join(project["name"] for project in result["dependency_impact"])
    sections = {
        "Recent sessions": "\n".join(map(_note, result["sessions"])),
        "Facts": "\n".join(map(_note, result["facts"])),
        "Patterns": "\n".join(map(_note, result["patterns"])),
        "From linked projects": "\n".join(map(_note, result["related"])),
        "Changes here can break": dependents and wrap(dependents),
        "Latest activity": events(result["activity"]),
    }
    parts = [wrap(f"Project {result['project_name']} ({result['project']})")] if result["registered"] else []
    if result["omitted"]:
        sections["Left out"] = wrap(f"{result['omitted']} more. Raise --budget, or use: git hyphae know search TEXT")
    elif not any((result["sessions"], result["facts"], result["patterns"], result["related"])):
        parts.append(wrap('Nothing is known yet. To add to it: git hyphae know add --title "..."'))
    return "\n\n".join(parts + [f"{paint(heading, 'bold')}\n{text}" for heading, text in sections.items() if text])


def events(listed: list[Event]) -> str:
    return table([((ago(event["at"]), "dim"), event["machine"], event["via"], event["summary"]) for event in listed])


def ago(timestamp: str) -> str:
    return age(parse_time(timestamp), now())


def _about(hit: Hit) -> str:
    kind = f"{'closed' if hit['closed'] else 'open'} thread" if "closed" in hit else hit["kind"]
    return ", ".join(filter(None, (kind, hit["project_name"], hit.get("via_relation"))))


def _note(note: Note) -> str:
    about = f"{note['kind']}, {note['via_name']}, {note['via_relation']}" if "via_relation" in note else ""
    heading = _headed(note["id"], note["title"], about or (note["date"] if note["kind"] == "session" else ""))
    return f"{heading}\n{wrap(one_line(note['body']), INDENT)}" if note["body"].strip() else heading


def _headed(node_id: str, title: str, about: str) -> str:
    """The id is painted after the wrapping, which would count its style as text."""
    node_id = one_line(node_id)
    text = wrap("  ".join(filter(None, (node_id, one_line(title), about and f"[{one_line(about)}]"))), "", INDENT)
    return text.replace(node_id, paint(node_id, "yellow"), 1)
