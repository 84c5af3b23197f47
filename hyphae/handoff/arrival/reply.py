"""The results of `arrive`, with their sentences. Each line of a message is one piece of news."""

from hyphae.handoff.arrival.belongings import Belongings
from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.plan import Plan
from hyphae.machine.set_aside import OnlyCopy
from hyphae.results import Arrived, Obstacle
from hyphae.text.lines import command, counted, one_line, some_of
from hyphae.text.times import SECOND, age, format_time, now

UNDO = "git hyphae arrive --undo"
MOST_STAYED = 20
# A thread is saved a moment before the send that takes it along.
SAME_TIME = 60 * SECOND


def reply(status: str, message: str, *, branch: str = "", dry_run: bool = False) -> Arrived:
    return {
        "status": status, "branch": branch, "machine": "", "commits": 0, "restored": [], "brief": "",
        "message": message, "in_the_way": [], "stayed": [], "also_waiting": [], "dry_run": dry_run, "fetched": False,
    }  # fmt: skip


def blocked(obstacles: list[Obstacle], *, branch: str = "", dry_run: bool = False) -> Arrived:
    parts = (f"{item['cause']} {item['remedy']}".replace("\n", " ; ") for item in obstacles)
    message = " ".join(["Nothing was changed.", *parts])
    return {**reply("blocked", message, branch=branch, dry_run=dry_run), "in_the_way": obstacles}


def say(result: Arrived, *lines: str) -> None:
    result["message"] = "\n".join(filter(None, (result["message"], *lines)))


def planned(incoming: Incoming, plan: Plan, *, dry_run: bool) -> Arrived:
    """The result of carrying out a plan, but for its brief and what was set aside."""
    choice = incoming.choice
    if plan.obstacles:
        result = blocked(plan.obstacles, branch=incoming.branch, dry_run=dry_run)
    else:
        status = "conflict" if plan.conflicts else "arrived"
        result = reply(status, "", branch=incoming.branch if plan.move else "", dry_run=dry_run)
        result["commits"], result["restored"] = incoming.work.commits if incoming.work else 0, incoming.changed
        result["stayed"] = _stayed(incoming)
        say(result, _headline(incoming, plan, result), *_merge_lines(plan, result))
        if removed := plan.removed:
            result["removed"] = removed
            verb = "Would remove" if dry_run else "Removed"
            say(result, f"{verb} what was uncommitted here: {some_of(removed, 10)}. The way back: {UNDO}")
        say(result, _unresolved(incoming), _staleness(incoming))
        if plan.submodules:
            update = command("git submodule update --", *plan.submodules[:10])
            say(result, f"The commit of {some_of(plan.submodules)} has changed. To follow it: {update}")
    result["machine"], result["also_waiting"] = choice.machine, choice.others
    if choice.offer:
        result["sealed_at"] = format_time(choice.offer.sender.parcel.sealed_at)
    return result


def add_belongings(result: Arrived, belongings: Belongings) -> None:
    would = result["dry_run"]
    if stashes := belongings.stashes:
        result["stashes"] = stashes
        joined = "would join" if would else "joined"
        say(result, f"{counted(len(stashes), 'stash', 'stashes')} {joined} your stash list: {some_of(stashes, 3)}")
    if carried := belongings.carried:
        result["carried"] = carried
        say(result, f"{'Would write' if would else 'Wrote'} what you carry: {some_of(carried)}")
    if patterns := belongings.patterns:
        result["carry"] = patterns
        say(result, f"This clone {'would carry' if would else 'now carries'} {some_of(patterns)} too.")
    for path, machine in belongings.different.items():
        differs = f"{one_line(path, 200)} differs from the one that {machine} carries, and stays as it is."
        say(result, f"{differs} To take that one, move yours away and arrive again.")
    if rescue := belongings.rescue:
        result["rescue_branch"] = rescue
        lie = "would be" if would else "are"
        say(
            result,
            f"The edits of the half-done {belongings.operation} there {lie} on the branch {rescue}. Once the "
            f"{belongings.operation} is finished or given up, on either machine: {command('git branch -D', rescue)}",
        )


def add_set_aside(result: Arrived, work: OnlyCopy, folder: str, way_back: str = UNDO) -> None:
    if any(work):
        result["set_aside"] = {"folder": folder, "files": work.files, "commits": work.commits, "command": way_back}


def code_phrase(commits: int, files: int) -> str:
    """Such as ", with 2 unpushed commits and 1 uncommitted file"."""
    counts = ((commits, "unpushed commit"), (files, "uncommitted file"))
    brought = " and ".join(counted(number, noun) for number, noun in counts if number)
    return brought and f", with {brought}"


def _headline(incoming: Incoming, plan: Plan, result: Arrived) -> str:
    machine, offer = incoming.choice.machine, incoming.choice.offer
    source = f" from {machine}" if machine else ""
    if not plan.move:
        is_gone = f"The branch {incoming.branch} is neither here nor on the remote"
        nowhere = is_gone if incoming.branch else f"The work{source} is on no branch"
        return f"{nowhere}, so this clone stays as it is."
    brought = code_phrase(result["commits"], len(result["restored"]))
    if plan.move.after.branch != incoming.branch:
        return f"{'Would bring' if result['dry_run'] else 'Brought'} the branch {incoming.branch}{source}{brought}."
    place = f"on {incoming.branch}" if incoming.branch else f"at {plan.move.after.head[:7]} (detached)"
    sentences = [f"{'Would arrive' if result['dry_run'] else 'Arrived'} {place}{source}{brought}."]
    if offer:
        sentences.append(f"It was sent {age(offer.sender.parcel.sealed_at, now())}.")
    if plan.follows:
        sentences.append(f"The branch follows {machine or incoming.remote}, which is not a fast-forward.")
    if plan.remote_is_ahead:
        sentences.append(f"{incoming.remote} has newer commits for it.")
    return " ".join(sentences)


def _merge_lines(plan: Plan, result: Arrived) -> list[str]:
    lines = []
    if merged := plan.merged:
        result["merged"] = merged
        sides = (("here", merged["here"]), (plan.labels[1], merged["there"]), ("both", merged["both"]))
        parts = " ".join(f"From {side}: {some_of(paths)}." for side, paths in sides if paths)
        lines.append(f"{'Would merge' if result['dry_run'] else 'Merged'} with your work here. {parts}".rstrip())
    if plan.conflicts and plan.move:
        result["conflicts"] = plan.conflicts
        then = ", then `git commit`" if plan.move.after.git_files else ""
        lines.append(
            f"Conflicts in {some_of(plan.conflicts, 10)}. Edit each and `git add` it{then}. The way back: {UNDO}"
        )
    return lines


def _unresolved(incoming: Incoming) -> str:
    """A machine that passes the work on has them as plain edits, so the first sender's word counts too."""
    if not (work := incoming.work):
        return ""
    for sender in (*incoming.choice.senders, *incoming.choice.all_senders):
        its = sender.manifest.works.get(incoming.choice.key)
        if its and its.unresolved and (its.state, its.stop) == (work.state, work.stop):
            where = " on the rescue branch" if work.stop else ""
            names = some_of(its.unresolved, 10)
            return f"Conflicts were unresolved on {sender.machine}, so look for markers{where} in {names}."
    return ""


def _staleness(incoming: Incoming) -> str:
    choice = incoming.choice
    if not choice.offer or choice.last_heard < (sealed_at := choice.offer.sender.parcel.sealed_at) + SAME_TIME:
        return ""
    sealed = format_time(sealed_at)[:16].replace("T", " ")
    return (
        f"This code is older than the last known work on {choice.machine}: it was sealed at {sealed} UTC, and a thread "
        f"was saved there {age(choice.last_heard, now())}. For the newer code, run there: git hyphae leave"
    )


def _stayed(incoming: Incoming) -> list[str]:
    if incoming.work:
        return [one_line(sentence, 500) for sentence in incoming.work.stayed[:MOST_STAYED]]
    choice, there = incoming.choice, incoming.choice.there
    if not there or any(choice.key in sender.manifest.works for sender in choice.senders):
        return []
    parts = [counted(there.unpushed, "unpushed commit")] if there.unpushed else []
    if there.dirty_count:
        parts.append(f"uncommitted changes to {some_of(there.dirty_files, total=there.dirty_count)}")
    remedy = "To let code travel, run there: git hyphae init --code && git hyphae leave"
    if any(sender.manifest.works for sender in choice.senders):
        remedy = "To see why, run there: git hyphae leave"
    return [f"Only on {choice.machine}: {' and '.join(parts)}. {remedy}"] if parts else []
