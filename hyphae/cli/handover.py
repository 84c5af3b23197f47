"""The hand-over: leave, carry, arrive, continue and forget."""

import os
import shlex
import signal

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit, one_line, paint
from hyphae.errors import HyphaeError
from hyphae.git.repo import NoRepoError
from hyphae.hosts.table import HOSTS, title_of
from hyphae.parcel.key import current_key, environment_key, is_shared
from hyphae.places.other_stores import any_store
from hyphae.results import Arrived, Carrying, Continued, Forgotten, Left, Stay
from hyphae.text.decoding import printable
from hyphae.text.lines import command, counted, first_lines, some_of
from hyphae.work.stays import PARCEL, STATE, folder_name, stay_lines

MOST_LINES = 12


@click.command("arrive")
@click.argument("name", required=False)
@click.option("--dry-run", is_flag=True, help="Show what would happen, and change nothing.")
@click.option("--diff", is_flag=True, help="As --dry-run, and show what the other machine has changed.")
@click.option("--merge", is_flag=True, help="Merge also commits on both sides, and edits that conflict.")
@click.option("--set-aside", is_flag=True, help="Put away your own work that is in the way. It is kept.")
@click.option("--work-tree", is_flag=True, help="Arrive in the branch's own work tree, and make it if need be.")
@click.option("--all", "everywhere", is_flag=True, help="All work that waits, in every repo and work tree.")
@click.option("--undo", is_flag=True, help="Put this clone back as it stood before the last arrival.")
@click.option("--no-fetch", is_flag=True, help="Use what was last fetched.")
@click.option("--unverified", is_flag=True, help="Also take code that was sent unsealed, which anyone could forge.")
@with_invocation
def arrive_command(invocation: Invocation, name: str | None, everywhere: bool, no_fetch: bool, **wishes: bool) -> None:
    """Bring your other machine's work into this clone, and print the brief.

    It switches to the branch and puts back the unpushed commits and the staged, unstaged and untracked files, wholly or
    not at all. Edits made here meanwhile are merged with them. NAME is a thread or a branch; without it your newest
    waiting work arrives.
    """
    from hyphae.errors import HyphaeError
    from hyphae.handoff.arrive import arrive
    from hyphae.machine.upgrade import was_upgraded
    from hyphae.places.other_stores import any_store

    try:
        store = invocation.store
    except HyphaeError:
        if not (everywhere and (found := any_store("."))):
            raise
        invocation.store = store = found
    result = arrive(store, name, everywhere=everywhere, fetch=not no_fetch, **wishes)
    if was_upgraded(store) and not (wishes["unverified"] or wishes["undo"]):
        from hyphae.travel.upgrade import plain_code_notice

        if notice := plain_code_notice(store):
            store.report.notify(notice)
    failed = result["status"] in ("blocked", "conflict") and not wishes["diff"]
    invocation.finish(result, arrived_text, failed=failed, read=True)


@click.command("forget")
@click.argument("machine")
@click.option("--force", is_flag=True, help="Also when its parcel has not been taken over.")
@with_invocation
def forget_command(invocation: Invocation, machine: str, force: bool) -> None:
    """Take the fruit and the parcels of one of your own machines off the remote. Its threads stay."""
    from hyphae.handoff.forget import forget

    def render(result: Forgotten) -> str:
        gone = f"{counted(result['fruits'], 'fruit')} and {counted(len(result['refs']), 'parcel ref')}"
        return f"Forgot {one_line(result['machine'])}: {gone} left the remote. Its threads stay."

    invocation.finish(forget(invocation.store, machine, force=force), render)


def arrived_text(result: Arrived) -> str:
    if each := [its for its in result.get("results", []) if its["status"] != "empty"]:
        return "\n\n".join(map(arrived_text, each))
    headline, *news = map(one_line, result["message"].split("\n"))
    lines = [paint(f"In {one_line(result['path'])}", "bold")] if "path" in result else []
    if result["in_the_way"]:
        lines.append(paint("Nothing was changed.", "red"))
        for obstacle in result["in_the_way"]:
            lines += [f"  {one_line(obstacle['cause'])}", *(f"    {way}" for way in obstacle["remedy"].split("\n"))]
    else:
        restored = [] if "merged" in result else list(map(one_line, result["restored"]))
        lines += [headline, *first_lines(restored, MOST_LINES, indent="  ")]
    lines += news
    if aside := result.get("set_aside"):
        counts = ((len(aside["files"]), "changed file"), (len(aside["commits"]), "commit"))
        what = " and ".join(counted(number, noun) for number, noun in counts if number)
        kept = f"Set aside in {aside['folder']}" if aside["folder"] else "Would set aside"
        lines.append(f"{kept}: {what}. The way back: {aside['command']}")
    lines += [paint(f"! Stayed behind: {one_line(sentence)}", "yellow") for sentence in result["stayed"]]
    if others := result["also_waiting"]:
        lines.append(f"Also waiting: {some_of(others)}. For example: {command('git hyphae arrive', others[0])}")
    return "\n\n".join(filter(None, ["\n".join(lines), printable(result.get("diff", "")), result["brief"]]))


# The leave and carry commands.


SAVE_THE_KEY = "Only this machine is known to have your key. Save it in your password manager: git hyphae key"


@click.command("leave")
@click.option("--dry-run", is_flag=True, help="Show what would go and what would stay, and send nothing.")
@click.option("--all", "everywhere", is_flag=True, help="In every repo of this machine. The default outside a repo.")
@with_invocation
def leave_command(invocation: Invocation, dry_run: bool, everywhere: bool) -> None:
    """Send all that your other machines need, and list what stays here.

    Threads, knowledge and the fruit go, and after `init --code` your unpushed commits, uncommitted files and stashes.
    No branch moves and no file changes. The exit status is 1 when something could not be sent.
    """
    from hyphae.handoff.leave import leave, leave_all

    try:
        store = invocation.store
    except NoRepoError as error:
        if not (error.is_outside and (found := any_store("."))):
            raise
        invocation.store = store = found

    def show_progress(done: int, total: int, path: str) -> None:
        if not (invocation.as_json or invocation.quiet):
            emit(f"[{done}/{total}] {one_line(path)}", err=True)

    if everywhere or not store.here:
        invocation.checks_hooks = False
        result, render = leave_all(store, dry_run=dry_run, progress=show_progress), _all_text
    else:
        result, render = leave(store, dry_run=dry_run), _left_text
    if result["status"] == "left" and (key := current_key()) and not (environment_key() or is_shared(key)):
        store.report.notify(SAVE_THE_KEY, routine=True)
    invocation.finish(result, render, failed=result["status"] == "partial", read=dry_run or bool(result["stays"]))


@click.command("carry")
@click.argument("pattern", nargs=-1)
@click.option("--remove", is_flag=True, help="Stop carrying what these patterns match.")
@with_invocation
def carry_command(invocation: Invocation, pattern: tuple[str, ...], remove: bool) -> None:
    """Let ignored files, such as .env, travel sealed to your other machines.

    A PATTERN is written as in .gitignore. The files stay ignored, and never replace a different one there. With no
    PATTERN it lists what is carried.
    """
    from hyphae.handoff.background_send import start_if_allowed
    from hyphae.work.carry import carry

    result = carry(invocation.store, pattern, remove=remove)
    if pattern:
        start_if_allowed(invocation.store)
    invocation.finish(result, _carried_text, read=not pattern)


def _carried_text(result: Carrying) -> str:
    if not result["patterns"]:
        return "No ignored file is carried. For example: git hyphae carry .env"
    patterns, files = one_line(", ".join(result["patterns"])), list(map(one_line, result["files"]))
    if not files:
        return f"Carrying {patterns}. No ignored file here matches yet."
    return "\n".join([f"Carrying {patterns}. These go with each send:", *first_lines(files, MOST_LINES, indent="  ")])


def _left_text(result: Left) -> str:
    stays = _further_stays(result)
    lines = [_headline(result)]
    if result["already_there"]:
        lines.append(f"There already: {', '.join(result['already_there'])}.")
    if stays:
        lines += [paint("Stays on this machine:", "yellow"), *stay_lines(stays, MOST_LINES)]
    elif not result["stays"]:
        lines.append("Nothing stays behind. On your other machine, run: git hyphae arrive")
    return "\n".join(lines)


def _all_text(result: Left) -> str:
    by_headline: dict[str, list[Left]] = {}
    for its in result["results"]:
        by_headline.setdefault(_headline(its), []).append(its)
    lines = []
    for headline, each in by_headline.items():
        lines.append(f"{paint(some_of([folder_name(its['path']) for its in each], 20), 'bold')}: {headline}")
        lines += stay_lines([item for its in each for item in _further_stays(its)], MOST_LINES)
    return "\n".join([*lines, paint(result["message"], "green" if result["safe"] else "yellow")])


def _headline(result: Left) -> str:
    remote = f"{result['remote']} of {result['home']}" if result["home"] else result["remote"]
    if result["sent"]:
        return f"{'Would send' if result['dry_run'] else 'Sent'} to {remote}: {', '.join(result['sent'])}."
    if not _has_failed(result):
        return f"{remote} already has {'all but what stays here' if result['stays'] else 'it all'}."
    failure = result["stays"][0]
    return f"{one_line(failure['cause']).rstrip('.')}. {failure['remedy']}".rstrip()


def _further_stays(result: Left) -> list[Stay]:
    """When the send has failed, the headline stands for all that the next one will bring."""
    if not _has_failed(result):
        return result["stays"]
    waiting = result["stays"][1:]
    return [item for item in waiting if item["kind"] not in (STATE, PARCEL) and " hyphae leave" not in item["command"]]


def _has_failed(result: Left) -> bool:
    return bool(result["stays"]) and not (result["reached_remote"] or result["sent"])


# The continue command.


NOTHING_TO_CONTINUE = (
    "Nothing of yours is waiting, and this branch has no conversation or thread. "
    "Conversations are kept after: git hyphae init --auto"
)


@click.command("continue")
@click.argument("host", type=click.Choice(sorted(HOSTS), case_sensitive=False), metavar="[HOST]", required=False)
@click.option("--print", "only_print", is_flag=True, help="Print the host's command, and do not start it.")
@with_invocation
def continue_command(invocation: Invocation, host: str | None, only_print: bool) -> None:
    """Go on with your other machine's code and conversation.

    It arrives, and opens the branch's conversation in HOST: by default the one that it came from, else one that is
    installed. On one machine it changes hosts. claude, codex, gemini and opencode get every turn; copilot, cursor and
    goose start with the brief. --json starts nothing either.
    """
    from hyphae.handoff.continuing import continue_work

    to_start = not (only_print or invocation.as_json)
    result = continue_work(invocation.store, host, to_start=to_start)
    if result["status"] != "ready":
        invocation.finish(result, _not_ready_text, failed=result["status"] == "blocked", read=True)
    elif to_start:
        invocation.finish(result, _ready_text)
        _become_host(result)
    else:
        if not (invocation.as_json or invocation.quiet):
            emit(_ready_text(result), err=True)  # stdout holds only the command, for a shell
        invocation.finish(result, _command_line, read=True)


def _become_host(result: Continued) -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.chdir(result["folder"])
        os.execvpe(result["command"][0], result["command"], {**os.environ, "PWD": result["folder"]})
    except OSError as error:
        raise HyphaeError(
            f"{title_of(result['host'])} did not start: {error.strerror}.",
            f"Check that `{result['command'][0]}` runs, then run this again.",
        ) from error


def _not_ready_text(result: Continued) -> str:
    if result["status"] != "blocked":
        return NOTHING_TO_CONTINUE
    return f"{arrived_text(result['arrival'])}\nThen, in the folder where it has arrived: git hyphae continue"


def _ready_text(result: Continued) -> str:
    arrival, title = result["arrival"], title_of(result["host"])
    lines = [] if arrival["status"] == "empty" else [arrived_text({**arrival, "brief": ""})]
    if result["session"]:
        lines.append(f"The conversation goes on in {title}, with {counted(result['turns'], 'turn')}.")
        if result["earlier"]:
            lines.append(
                f"It is the latest of {result['earlier'] + 1} on this branch. To read all: git hyphae conversation"
            )
    else:
        lines.append(f"{title} starts {'with the brief' if result['command'][1:] else 'a new conversation'}.")
    return "\n".join(lines)


def _command_line(result: Continued) -> str:
    is_there = os.path.isdir(".") and os.path.samefile(".", result["folder"])
    return ("" if is_there else f"cd {shlex.quote(result['folder'])} && ") + shlex.join(result["command"])
