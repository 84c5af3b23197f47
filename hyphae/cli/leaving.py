"""The leave and carry commands."""

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit, one_line, paint
from hyphae.git.repo import NoRepoError
from hyphae.parcel.key import current_key, environment_key, is_shared
from hyphae.places.other_stores import any_store
from hyphae.results import Carrying, Left, Stay
from hyphae.text.lines import first_lines, some_of
from hyphae.work.stays import PARCEL, STATE, folder_name, stay_lines

MOST_LINES = 12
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
    from hyphae.handoff.leave import leave
    from hyphae.handoff.leave_all import leave_all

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
        return f"Nothing new to send to {remote}."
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
