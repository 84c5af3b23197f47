"""The results of `arrive`, with their sentences."""

from __future__ import annotations

from hyphae.handoff.arrival.incoming import Incoming
from hyphae.handoff.arrival.landing import Step
from hyphae.handoff.arrival.plan import Plan
from hyphae.machine.parcel.sent import code_phrases
from hyphae.results.handover import Arrived, Obstacle
from hyphae.text.lines import command, counted, one_line, some_of

UNDO = "git hyphae arrive --undo"
MOST_STAYED = 20


def reply(status: str, message: str, *, branch: str = "", dry_run: bool = False) -> Arrived:
    return {
        "status": status, "branch": branch, "machine": "", "commits": 0, "restored": [], "brief": "",
        "message": message, "in_the_way": [], "stayed": [], "also_waiting": [], "dry_run": dry_run,
    }  # fmt: skip


def blocked(obstacles: list[Obstacle], *, branch: str = "", dry_run: bool = False) -> Arrived:
    message = " ".join(["Nothing was changed.", *(f"{item['cause']} {item['remedy']}" for item in obstacles)])
    return {**reply("blocked", message, branch=branch, dry_run=dry_run), "in_the_way": obstacles}


def planned(incoming: Incoming, plan: Plan, *, dry_run: bool) -> Arrived:
    """The result of carrying out a plan, but for its brief and the folder of what was set aside."""
    choice, work = incoming.choice, incoming.work
    if plan.obstacles:
        result = blocked(plan.obstacles, branch=incoming.branch, dry_run=dry_run)
        return {**result, "machine": choice.machine, "also_waiting": choice.others}
    result = reply("arrived", "", branch=incoming.branch if plan.move else "", dry_run=dry_run)
    result["machine"], result["also_waiting"], result["stayed"] = choice.machine, choice.others, _stayed(incoming)
    result["commits"] = work["commits"] if work else 0
    result["restored"] = sorted({*incoming.staged, *incoming.unstaged})
    if plan.set_aside_files or plan.set_aside_commits:
        files, commits = plan.set_aside_files, plan.set_aside_commits
        result["set_aside"] = {"folder": "", "files": files, "commits": commits, "command": UNDO}
    result["message"] = _headline(incoming, plan, result)
    return result


def _headline(incoming: Incoming, plan: Plan, result: Arrived) -> str:
    source = f" from {result['machine']}" if result["machine"] else ""
    if not (plan.move and plan.landing):
        is_gone = f"The branch {incoming.branch} is neither here nor on the remote"
        return (
            f"{is_gone if incoming.branch else 'The work' + source + ' is on no branch'}, so this clone stays as it is."
        )
    place = f"on {incoming.branch}" if incoming.branch else f"at {plan.landing.commit[:7]} (detached)"
    brought = " and ".join(code_phrases(result["commits"], len(result["restored"])))
    sentences = [
        f"{'Would arrive' if result['dry_run'] else 'Arrived'} {place}{source}{brought and f', with {brought}'}."
    ]
    if plan.landing.step is Step.FOLLOW:
        sentences.append(f"The branch follows {result['machine'] or incoming.remote}, which is not a fast-forward.")
    if plan.remote_is_ahead:
        sentences.append(f"{incoming.remote} has newer commits for it.")
    return " ".join(sentences)


def _stayed(incoming: Incoming) -> list[str]:
    if incoming.work:
        return [one_line(sentence, 500) for sentence in incoming.work["stayed"][:MOST_STAYED]]
    there, machine = incoming.choice.there, incoming.choice.machine
    is_in_a_parcel = any(incoming.choice.key in label["branches"] for label in incoming.choice.labels)
    if not there or is_in_a_parcel:
        return []
    parts = [counted(there.unpushed, "unpushed commit")] if there.unpushed else []
    if there.dirty_count:
        parts.append(f"uncommitted changes to {some_of(there.dirty_files, total=there.dirty_count)}")
    remedy = "To let code travel, run there: git hyphae init --code && git hyphae leave"
    if not there.is_checked_out:  # a parcel covers such a branch only if it has a thread
        remedy = f"To send them, run there: {command('git push -u', incoming.remote or 'origin', there.branch)}"
    return [f"Only on {machine}: {' and '.join(parts)}. {remedy}"] if parts else []
