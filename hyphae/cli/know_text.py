"""The results of `know`, as text; a walk also as a tree or a Mermaid flowchart."""

from hyphae.cli.terminal import clip, columns, one_line, paint, table, wrap
from hyphae.knowledge.results import (
    Context,
    Deleted,
    Event,
    Found,
    Hit,
    Listed,
    NodesRestored,
    Note,
    Shown,
    Stored,
    Visited,
    Walked,
)
from hyphae.text.lines import replaced_lines, shell_word
from hyphae.text.times import age, now, parse_time

INDENT = "    "
NOTHING_KNOWN = 'Nothing is known yet. To add to it: git hyphae know add --title "..."'
CUT_SHORT = "The walk stopped at its limit. Raise --limit to see more."
LONGEST_LABEL = 80


def stored(result: Stored) -> str:
    done = "Stored" if result["created"] else "Already stored as" if result.get("unchanged") else "Updated"
    lines = [wrap(f"{done} {result['kind']} {result['id']}: {result['title']}")]
    lines += replaced_lines(result.get("replaced", {}))
    if "superseded_by" in result:
        lines.append(wrap(f"It is superseded by {result['superseded_by']}, and stays out of the context."))
    if twins := result.get("similar"):
        lines += [wrap(f"Nearly the same as {twin['id']}: {one_line(twin['title'])}") for twin in twins]
        replace = f"git hyphae know add --id {result['id']} --supersedes={shell_word(twins[0]['id'])}"
        lines.append(f"If it replaces that: {replace}")
    return "\n".join(lines)


def listed(result: Listed) -> str:
    nodes = result["nodes"]
    several_projects = len({node["project"] for node in nodes}) > 1
    rows = [
        (
            (node["id"], "yellow"),
            node["kind"],
            node["project_name"] if several_projects else "",
            (ago(node["timestamp"]), "dim"),
            "(superseded) " * ("superseded_by" in node) + node["title"],
        )
        for node in nodes
    ]
    more = f"\n… and {result['omitted']} more. Raise --limit to see them." if result["omitted"] else ""
    return table(rows) + more if rows else "No nodes."


def deleted(result: Deleted) -> str:
    return wrap(f"Deleted {result['id']}: {one_line(result['title'])}\nTo undo: git hyphae know restore {result['id']}")


def restored(result: NodesRestored) -> str:
    lines = [f"Restored {node['kind']} {node['id']}: {one_line(node['title'])}" for node in result["nodes"]]
    return wrap("\n".join(lines) or "No node is missing.")


def found(result: Found) -> str:
    if not result["results"]:
        return "Nothing found."
    lines = [
        wrap(f"Nothing holds '{typed}'. Searched for '{word}'.") for typed, word in result.get("corrected", {}).items()
    ]
    if result["partial"]:
        lines.append(wrap(f"Nothing holds every word. These {'come nearest' if result['meaning'] else 'hold some'}:"))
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
        "kind": _kind(result),
        "superseded by": result.get("superseded_by", ""),
        "project": f"{result['project_name']} ({result['project']})" if result["project_name"] else result["project"],
        "tags": ", ".join(result["tags"]),
        "written": ", ".join(filter(None, (ago(result["timestamp"]), writer and f"by {writer}"))),
    }
    edges = [(f"{edge['relation']} →", edge) for edge in result["relations"]]
    edges += [(f"← {edge['relation']}", edge) for edge in result["referenced_by"]]
    parts = [
        _headed(result["id"], "" if "closed" in result else result["title"], "")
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
    parts.append(wrap(result["instructions"]))
    if result["omitted"]:
        sections["Left out"] = wrap(f"{result['omitted']} more. Raise --budget, or use: git hyphae know search TEXT")
    elif not any((result["sessions"], result["facts"], result["patterns"], result["related"])):
        parts.append(wrap(NOTHING_KNOWN))
    return "\n\n".join(parts + [f"{paint(heading, 'bold')}\n{text}" for heading, text in sections.items() if text])


def events(listed: list[Event]) -> str:
    return table([((ago(event["at"]), "dim"), event["machine"], event["via"], event["summary"]) for event in listed])


def ago(timestamp: str) -> str:
    return age(parse_time(timestamp), now())


def _kind(found: Hit | Shown) -> str:
    return f"{'closed' if found['closed'] else 'open'} thread" if "closed" in found else found["kind"]


def _about(hit: Hit) -> str:
    successor = f"superseded by {hit['superseded_by']}" if "superseded_by" in hit else ""
    doubt = "weak match" if hit["weak"] else ""
    return ", ".join(filter(None, (_kind(hit), hit["project_name"], hit.get("via_relation"), successor, doubt)))


def _note(note: Note) -> str:
    about = f"{note['kind']}, {note['via_name']}, {note['via_relation']}" if "via_relation" in note else ""
    heading = _headed(note["id"], note["title"], about or (note["date"] if note["kind"] == "session" else ""))
    return f"{heading}\n{wrap(one_line(note['body']), INDENT)}" if note["body"].strip() else heading


def _headed(node_id: str, title: str, about: str) -> str:
    """The id is painted after the wrapping, which would count its style as text."""
    node_id = one_line(node_id)
    text = wrap("  ".join(filter(None, (node_id, one_line(title), about and f"[{one_line(about)}]"))), "", INDENT)
    return text.replace(node_id, paint(node_id, "yellow"), 1)


def tree(result: Walked) -> str:
    """Each node hangs where the walk first reached it. An edge that closes a cycle is shown, and not followed."""
    nodes = {node["id"]: node for node in result["nodes"]}
    order = {node_id: position for position, node_id in enumerate(nodes)}
    start = result["nodes"][0]
    branches: dict[str, list[tuple[str, str]]] = {node_id: [] for node_id in nodes}
    placed = {start["id"]}
    for edge in result["edges"]:
        near, far = sorted((edge["from"], edge["to"]), key=order.__getitem__)
        arrow = f"{edge['relation']} →" if near == edge["from"] else f"← {edge['relation']}"
        if far in placed:
            branches[near].append((f"{arrow} {far} (also shown elsewhere)", ""))
        else:
            branches[near].append((f"{arrow} {_label(nodes[far])}", far))
            placed.add(far)
    lines = []
    waiting = [("", "", _label(start), start["id"])]  # a stack, since a chain may be deeper than Python's
    while waiting:
        lead, indent, text, node_id = waiting.pop()
        lines.append(lead + one_line(text))
        for from_end, (text, child) in enumerate(reversed(branches.get(node_id, []))):
            fork, below = ("├── ", "│   ") if from_end else ("└── ", "    ")
            waiting.append((indent + fork, indent + below, text, child))
    if width := columns():
        lines = [clip(line, width) for line in lines]
    return "\n".join(lines + [CUT_SHORT] * result["truncated"])


def mermaid(result: Walked) -> str:
    names = {node["id"]: f"n{position}" for position, node in enumerate(result["nodes"])}
    lines = []
    for node in result["nodes"]:
        label = _quoted(node["title"] or node["id"])
        lines.append(names[node["id"]] + (f"[[{label}]]" if node["kind"] == "project" else f"[{label}]"))
    lines += [f"{names[edge['from']]} -->|{_quoted(edge['relation'])}| {names[edge['to']]}" for edge in result["edges"]]
    return "\n    ".join(["graph LR", *lines, *[f"%% {CUT_SHORT}"] * result["truncated"]])


def _label(node: Visited) -> str:
    return f"{node['id']} {node['title']} [{node['kind']}]"


def _quoted(text: str) -> str:
    """Signs become entities, so that no title is read as Mermaid, Markdown or HTML."""
    shown = clip(one_line(text), LONGEST_LABEL)
    return '"' + "".join(f"#{ord(char)};" if char in '"#%&<>`|\\;[]{}' else char for char in shown) + '"'
