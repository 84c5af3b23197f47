"""This machine's repos: fruit, repos, apply, push and sync."""

import sys

import click

from hyphae.cli.invocation import PUSH, Invocation, text_of, with_invocation
from hyphae.cli.terminal import Cell, clip, columns, one_line, paint, table, wrap
from hyphae.results import Fruited, RepoOutcomes, Repos, Synced
from hyphae.text.lines import replaced_lines, some_of

MOST_FILES = 10


@click.command("fruit")
@click.option("--priorities", multiple=True, help="What matters most next. It carries over until it is changed.")
@click.option("--working-memory", multiple=True, help="Loose ends that belong to no thread. It carries over too.")
@PUSH
@with_invocation
def fruit_command(
    invocation: Invocation, priorities: tuple[str, ...], working_memory: tuple[str, ...], then_push: bool
) -> None:
    """Take a snapshot of this machine, and warn of work that exists only here.

    Every push takes one by itself. This command also saves each dirty repo's changes as a patch. A text of - is
    read from stdin.
    """
    from hyphae.machine.capture import fruit

    def render(result: Fruited) -> str:
        counts = [f"{result['threads_captured']} thread(s)", f"{result['repos_captured']} repo(s)"]
        if result["dirty_repos"]:
            counts += [f"{result['dirty_repos']} dirty", f"{result['patches_created']} patch(es) kept on this machine"]
        then = "" if then_push else f" {'The fruit' if result['dirty_repos'] else 'It'} leaves with the next push."
        summary = f"Fruit of {result['machine']}: {', '.join(counts)}.{then}"
        return "\n".join([summary, *replaced_lines(result["replaced"]), *warning_lines(result["warnings"])])

    texts = ["\n".join(map(text_of, lines)) if lines else None for lines in (priorities, working_memory)]
    result = fruit(invocation.store, *texts)
    invocation.finish(result, render, then_push=then_push)


@click.command("repos")
@click.argument("action", metavar="[add|remove|list]", type=click.Choice(["add", "remove", "list"]), default="list")
@click.argument("path", type=click.Path(), required=False)
@with_invocation
def repos_command(invocation: Invocation, action: str, path: str | None) -> None:
    """Add, remove or list the repos that fruit and sync cover."""
    from hyphae.machine.repos import add_repo, list_repos, remove_repo

    def render(result: Repos) -> str:
        rows: list[list[Cell]] = [
            [repo["path"], (repo["status"], status_style(repo["status"])), repo["source"]] for repo in result["repos"]
        ]
        return table(rows, ["PATH", "STATUS", "LISTED BY"])

    if (action == "list") != (path is None):
        raise click.UsageError(f"'repos {action}' takes {'no' if path else 'a'} PATH.", click.get_current_context())
    store = invocation.store
    result = list_repos(store) if path is None else (add_repo if action == "add" else remove_repo)(store, path)
    invocation.finish(result, render, read=action == "list")


@click.command("apply")
@click.argument("patch", required=False)
@with_invocation
def apply_command(invocation: Invocation, patch: str | None) -> None:
    """Restore a patch of uncommitted work in its repo, whole or not at all.

    PATCH is a name from germinate's menu, and may be left out when there is only one. Local changes are never
    overwritten.
    """
    from hyphae.machine.patches.apply import apply_patch

    result = apply_patch(invocation.store, patch)
    invocation.finish(result, lambda applied: applied["message"], failed=result["status"] != "applied")


class Passthrough(click.Command):
    """Hands its arguments on exactly as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        options, names = args[:end], args[end:]
        own = [word for word in options if word in ("--json", "-h", "--help")]
        quiet = ["--quiet"] if {"-q", "--quiet"} & set(options) else []
        return super().parse_args(ctx, [*own, *quiet, "--", *(word for word in options if word not in own), *names])


@click.command("push", cls=Passthrough)
@click.argument("arguments", nargs=-1, metavar="[ARGS]...")
@with_invocation
def push_command(invocation: Invocation, arguments: tuple[str, ...]) -> None:
    """Commit your threads, run git push ARGS, and send your other work.

    The branch moves once, so CI runs once. It also works where a plain push cannot carry state. The output and the
    exit status are git's.
    """
    result = invocation.push(arguments)
    invocation.finish(result, lambda _: "")
    raise click.exceptions.Exit(result["exit_code"])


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
        from hyphae.travel.sync.outcomes import ASKING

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
