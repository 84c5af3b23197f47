"""A walk, drawn as a tree or as a Mermaid flowchart."""

from __future__ import annotations

from hyphae.cli.terminal import clip, columns, one_line
from hyphae.results.knowledge import Visited, Walked

CUT_SHORT = "The walk stopped at its limit. Raise --limit to see more."
LONGEST_LABEL = 80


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
