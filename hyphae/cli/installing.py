"""Setting up: init, join, doctor, uninstall and demo."""

import os
import sys
from collections.abc import Iterator

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.keys import person_at
from hyphae.cli.terminal import emit, one_line, paint, wrap
from hyphae.results import Diagnosis, Initialized, Joined, JoinedRepo, Uninstalled
from hyphae.text.lines import first_lines, shell_word, some_of

MOST_LINES = 10
SETUPS = {
    "in-repo": "Threads are files in .hyphae/ on your branch",
    "side": "Threads ride beside your branches, which get no commit",
    "home": "Threads are kept in {store}; this repo gets no file, commit or ref",
}


@click.command("init")
@click.option("--machine", metavar="NAME", help="Name this machine, in ~/.agent-machine.")
@click.option("--home", metavar="PATH", type=click.Path(), help="Keep threads and all else in this other repo.")
@click.option("--side", is_flag=True, help="Keep threads beside the branches, which get no commit.")
@click.option("--in-repo", is_flag=True, help="Keep threads on the branches, and let a push add a commit for them.")
@click.option(
    "--auto/--no-auto",
    default=None,
    help="Keep your agents' conversations, and send them after each turn. Or withdraw that.",
)
@click.option(
    "--code/--no-code", default=None, help="Let unpushed commits and uncommitted changes travel. Or withdraw that."
)
@with_invocation
def init_command(
    invocation: Invocation,
    machine: str | None,
    home: str | None,
    side: bool,
    in_repo: bool,
    auto: bool | None,
    code: bool | None,
) -> None:
    """Set up this clone, so that git push carries threads and git pull announces them.

    With no set-up named it takes --in-repo for a repo of your own, and --side where it sees other people. It is safe
    to repeat, and hooks that are there keep running. Changing the set-up takes the open threads along.
    Withdrawing a consent takes what had gone off the remote.
    """
    from hyphae.install.init import init

    terminal = sys.stdin is not None and sys.stdin.isatty()
    invocation.store, result = init(
        machine=machine,
        home=home,
        side=side,
        in_repo=in_repo,
        auto=auto,
        code=code,
        terminal=terminal,
        person=person_at(invocation),
    )
    invocation.finish(result, _initialized_text)
    if result["announcement"] and not invocation.quiet:
        emit(result["announcement"], err=True)


def _initialized_text(result: Initialized) -> str:
    since = f", since {result['reason']}" if result["reason"] else ""
    lines = [
        f"Hyphae is set up on the machine '{result['machine']}'. {SETUPS[result['setup']].format(**result)}{since}."
    ]
    lines += [f"Taken along: {', '.join(result['moved'])}"] if result["moved"] else []
    lines += [result["visibility"]] if result["changed"] else []
    # These two hold a command, which must stay on one line.
    return "\n".join(filter(None, (wrap("\n".join(lines)), result["review"], result["recommendation"])))


@click.command("join")
@click.argument("url", required=False)
@click.option("--ephemeral", is_flag=True, help="For a container: finish each send before the hook returns.")
@click.option("--dry-run", is_flag=True, help="Show the plan, and change nothing.")
@with_invocation
def join_command(invocation: Invocation, url: str | None, ephemeral: bool, dry_run: bool) -> None:
    """Make this machine like your others, and bring your work here.

    It asks for your key, clones if need be, repeats what you chose with `init` and `carry`, sets up the agent hosts
    that it finds, and arrives. URL is a project's, or a home repo's for all its projects; in a clone it may be left
    out. It is safe to repeat and to interrupt. The exit status is 1 when a repo failed or its arrival is blocked.
    """
    from hyphae.install.join import join

    def progress(text: str) -> None:
        if not (invocation.quiet or invocation.as_json):
            emit(paint(one_line(text), "dim"), err=True)

    person = person_at(invocation)
    result = join("", url, invocation.report, ephemeral=ephemeral, dry_run=dry_run, person=person, progress=progress)
    invocation.finish(result, _joined_text, failed=result["status"] != "joined", read=dry_run)


def _joined_text(result: Joined) -> str:
    lines = [f"Your home repo {'would be' if result['dry_run'] else 'is'} {result['home']}"] if result["home"] else []
    lines += [line for row in result["results"] for line in _joined_lines(row)]
    if result["hosts"]:
        lines.append(f"{'Would set' if result['dry_run'] else 'Set'} up for your agents: {', '.join(result['hosts'])}")
    arrived = [
        arrival.get("path", row["path"])
        for row in result["results"]
        if (arrival := row["arrival"]) and arrival["status"] == "arrived"
    ]
    if arrived:
        is_there = os.path.realpath(os.path.expanduser(arrived[0])) == os.getcwd()
        lines.append(f"To go on: {'' if is_there else f'cd {shell_word(arrived[0])} && '}git hyphae continue")
    return "\n".join(lines)


def _joined_lines(row: JoinedRepo) -> Iterator[str]:
    path, arrival = paint(one_line(row["path"]), "bold"), row["arrival"]
    if row["status"] == "failed":
        yield f"{path}: {paint('failed.', 'red')} {one_line(row['message'])}"
        return
    if row["status"] == "skipped":
        yield f"{path}: not cloned"
        return
    chosen = [row["setup"], *(f"--{flag}" for flag, is_on in (("auto", row["auto"]), ("code", row["code"])) if is_on)]
    chosen += [f"carry {pattern}" for pattern in row["carry"]]
    done = f"{'would be ' * (row['status'] == 'planned')}{'cloned and ' * row['cloned']}set up"
    yield f"{path}: {done} ({one_line(', '.join(chosen))})"
    if arrival and arrival["status"] == "blocked":
        yield f"  Your work could not arrive. To see what is in the way: git -C {shell_word(row['path'])} hyphae arrive"
    elif arrival and arrival["status"] != "empty":
        yield f"  {one_line(arrival['message'])}"
        yield from (paint(f"  Stayed behind: {one_line(sentence)}", "yellow") for sentence in arrival["stayed"])
        if arrival["also_waiting"]:
            yield f"  Also waiting: {some_of(arrival['also_waiting'])}"
    elif arrival and arrival["also_waiting"]:
        yield f"  {one_line(arrival['message'])}"


@click.command("doctor")
@click.option("--fix", is_flag=True, help="Mend what can be mended without a commit or a push.")
@with_invocation
def doctor_command(invocation: Invocation, fix: bool) -> None:
    """Find what keeps your work from travelling.

    It checks the hooks, the key, the machine's name, ignore rules, unreadable and stray files, what the remote holds,
    unsent work, the agent hosts and their conversations. The exit status is 1 while a problem
    is left.
    """
    from hyphae.install.doctor import doctor
    from hyphae.work.stays import stay_lines

    def render(result: Diagnosis) -> str:
        lines = [paint(wrap(finding["message"], "fixed: ", "  "), "green") for finding in result["fixed"]]
        for finding in result["findings"]:
            lines += [paint(wrap(finding["message"], "problem: ", "  "), "yellow"), f"  fix: {finding['fix']}"]
        if not result["findings"]:
            is_well = result["remote_checked"] and not result["stays"]
            lines.append("All is well." if is_well else "This clone's set-up is sound.")
        if result["stays"]:
            lines += ["Only on this machine:", *stay_lines(result["stays"], MOST_LINES)]
        if result["waiting"]:
            waiting = first_lines(result["waiting"], MOST_LINES, indent="  ", hint="git hyphae status")
            lines += ["Waiting for you:", *waiting]
        return "\n".join([*lines, *map(wrap, result["notes"])])

    invocation.checks_hooks = False
    result = doctor(invocation.store, fix=fix)
    invocation.finish(result, render, failed=result["status"] != "ok")


@click.command("uninstall")
@with_invocation
def uninstall_command(invocation: Invocation) -> None:
    """Take hyphae's hooks and config out of this clone, and its encrypted work off the remote. Threads stay."""
    from hyphae.install.uninstall import uninstall

    def render(result: Uninstalled) -> str:
        lines = [f"Hooks and config are as they were. Your data stays in {result['kept']}"]
        return "\n".join(
            [*lines, *(["Also left:"] if result["left"] else []), *(f"  {item}" for item in result["left"])]
        )

    invocation.checks_hooks = False
    invocation.store, result = uninstall(terminal=sys.stdin is not None and sys.stdin.isatty())
    invocation.finish(result, render)


@click.command("demo")
@with_invocation
def demo_command(invocation: Invocation) -> None:
    """Watch half-done work and its conversation go from one machine to another.

    It runs real git in a temporary folder with a scratch HOME, and touches nothing of yours.
    """
    from hyphae.install.demo import run_demo

    steps = []
    if not (invocation.as_json or invocation.quiet):
        emit(wrap("A desk and a laptop have each cloned one repo. All that follows runs for real.") + "\n")
    for step in run_demo():
        steps.append(step)
        if not (invocation.as_json or invocation.quiet):
            emit(f"{paint(step['machine'] + '$', 'cyan')} {paint(step['command'], 'bold')}\n{step['output']}")
    closing = "To do this yourself, run git hyphae init --auto --code in a clone of yours."
    invocation.finish({"status": "demonstrated", "steps": steps}, lambda _: closing)
