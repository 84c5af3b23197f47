"""The menu that `germinate` shows when no thread is named, as text."""

from __future__ import annotations

from hyphae.cli.listing import thread_table
from hyphae.cli.status_text import machine_lines, waiting_lines
from hyphae.cli.terminal import one_line, paint, wrap
from hyphae.results.machine import Menu, MenuRepo
from hyphae.text.lines import some_of
from hyphae.text.times import age, now, parse_time


def menu_text(menu: Menu) -> str:
    sender = f"{menu['author']} on {menu['origin']}" if menu["author"] else menu["origin"]
    whose = f"Fruit from {one_line(sender)}" if menu["cross_machine"] else "This machine's own fruit"
    parts = [paint(f"🌿 {whose}, {age(parse_time(menu['fruited_at']), now())}", "bold")]
    other_machines = [
        row for row in menu["machines"] if not row["current"] and (menu["author"] or row["machine"] != menu["origin"])
    ]
    sections = {
        "Threads": thread_table(menu["threads"], numbered=True) if menu["threads"] else "  None is open.",
        "Waiting on branches": "\n".join(waiting_lines([row for row in menu["waiting"] if row["arrive"]])),
        "Repos": "\n".join(map(_repo_text, menu["repos"])),
        "Priorities": wrap(menu["priorities"].strip(), "  "),
        "Working memory": wrap(menu["working_memory"].strip(), "  "),
        "Your other machines": "\n".join(machine_lines(other_machines)),
        "Goose extensions missing here": wrap(", ".join(menu["extension_gaps"]), "  "),
        "Patches of uncommitted work (git hyphae apply)": wrap(", ".join(menu["patches_available"]), "  "),
    }
    parts += [f"{paint(heading, 'cyan')}\n{text}" for heading, text in sections.items() if text]
    return "\n\n".join(parts)


def _repo_text(repo: MenuRepo) -> str:
    place = repo["local_path"] or repo["path"]
    branch = f" ({repo['fruit_branch']})" if repo["fruit_branch"] else ""
    notes = repo["notes"] or ["clean" if repo["fruit_clean"] else "left dirty"]
    lines = [wrap(one_line(f"{place}{branch}: {'; '.join(notes)}"), "  ", "    ")]
    if files := repo["fruit_dirty_files"]:
        lines.append(wrap(some_of(files, total=repo["fruit_dirty_count"]), "    "))
    if action := repo.get("action"):
        lines.append(f"    {paint(one_line(action), 'yellow')}")
    return "\n".join(lines)
