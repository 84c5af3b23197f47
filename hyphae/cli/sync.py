"""The sync command, and its table of outcomes."""

from __future__ import annotations

import sys

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import clip, columns, one_line, paint, wrap
from hyphae.results.sync import RepoOutcomes, Synced
from hyphae.text.lines import some_of

MOST_FILES = 10


@click.command("sync")
@click.option("--commit-all", is_flag=True, help="Commit your other changes too, but for files that may hold secrets.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@with_invocation
def sync_command(invocation: Invocation, commit_all: bool, dry_run: bool) -> None:
    """Commit, pull, push and fruit, for the store and every listed repo.

    It commits .hyphae/ alone and settles conflicts there. A repo that cannot be synced is left as it was and
    reported, and the exit status is then 1.
    """
    from hyphae.travel.sync.all_repos import sync

    def render(result: Synced) -> str:
        return "\n".join(
            filter(None, [outcome_table(result), *warning_lines(result["warnings"]), result["announcement"]])
        )

    shows_progress = sys.stderr.isatty() and not (invocation.quiet or invocation.as_json)
    progress = Progress() if shows_progress else None
    try:
        result = sync(invocation.store, commit_all=commit_all, dry_run=dry_run, progress=progress)
    finally:
        if progress:
            progress.show("")
    invocation.finish(result, render, failed=result["status"] == "partial")


class Progress:
    """One line on stderr, rewritten as each repo moves on. It gives way while git may be asking something."""

    def __init__(self) -> None:
        import threading

        self.steps: dict[str, str] = {}
        self._lock = threading.Lock()

    def __call__(self, path: str, step: str) -> None:
        from hyphae.travel.sync.transfer import ASKING

        with self._lock:
            self.steps[path] = step
            if step == ASKING:
                self.show("")
            elif ASKING not in self.steps.values():
                busy = [f"{path.rpartition('/')[2]}: {step}" for path, step in self.steps.items() if step != "done"]
                self.show(clip(one_line(", ".join(busy)), (columns() or 80) - 1))

    @staticmethod
    def show(text: str) -> None:
        sys.stderr.write(f"\r{text}\x1b[K\r")
        sys.stderr.flush()


def outcome_table(result: RepoOutcomes) -> str:
    lines = []
    for entry in result["results"]:
        status = paint(entry["status"].replace("_", " "), status_style(entry["status"]))
        lines.append(f"{paint(one_line(entry['path']), 'bold')}: {status}")
        files = entry.get("uncommitted", [])
        left = f"left uncommitted: {some_of(files, MOST_FILES)}" if files else ""
        details = (", ".join(entry.get("steps", [])), entry["message"], left)
        lines += [wrap(one_line(detail), "  ") for detail in details if detail]
    return "\n".join(lines)


def warning_lines(warnings: list[str]) -> list[str]:
    return [paint(wrap(one_line(warning), "! ", "  "), "yellow") for warning in warnings]


def status_style(status: str) -> str:
    """For a repo's status in a sync, or in the menu, which also knows `present`."""
    from hyphae.travel.sync.outcomes import FINE

    return "green" if status in (*FINE, "present") else "red"
