"""continue: arrive, and make the branch's conversation ready to go on in an agent host."""

import os
import shutil

from hyphae.conversation.catalog import on_branch, read_latest
from hyphae.conversation.marks import as_own
from hyphae.conversation.model import Conversation
from hyphae.conversation.resuming import begin_continuation, latest_conversation, messages_to_resume
from hyphae.errors import HyphaeError
from hyphae.git.history.branches import checked_out
from hyphae.git.repo import DETACHED, Repo
from hyphae.handoff.arrival.reply import reply
from hyphae.handoff.arrive import arrive
from hyphae.handoff.taking_up import germinate_branch
from hyphae.hosts import native_sessions
from hyphae.hosts.native_sessions import Exchange, Session
from hyphae.hosts.table import HOSTS, host_named
from hyphae.parcel.intake import fetch_parcels
from hyphae.parcel.received import parcels
from hyphae.results import Arrived, Continued
from hyphae.store.store import Store, open_store
from hyphae.system.files import file_id, write_file
from hyphae.travel.waiting.overview import Overview
from hyphae.work.offers import offers

_BY_PREFERENCE = ("claude", "codex", "gemini", "opencode", "copilot", "goose", "cursor")
_PROMPT = (
    "The user goes on with earlier work here. Read its brief in the file {}, say in a few lines where the work stands, "
    "then wait for them."
)


def continue_work(store: Store, host: str | None = None, *, to_start: bool = False) -> Continued:
    """It starts nothing itself. A caller that is going `to_start` the command needs the host's program here."""
    if host:
        host_named(host)
    if to_start or host == "opencode":  # only OpenCode's own program can write its sessions
        _require_program(host)
    if not (repo := store.here):
        raise HyphaeError("This folder is in no project.", "Go to your project, then run this again.")
    arrival = _arrive(store, repo)
    if arrival["status"] == "blocked":
        return _reply("blocked", repo, arrival)
    if "path" in arrival:  # the branch has a work tree of its own
        there = open_store(arrival["path"])
        there.report, there.caller = store.report, store.caller
        store, repo = there, there.here or repo
    branch = arrival["branch"] or checked_out(repo)
    conversation = latest_conversation(store, branch or DETACHED)
    host = host or _default_host(conversation)
    if conversation and native_sessions.can_resume(host):
        others = len({one.about.id for one in on_branch(store, branch)} - {conversation.id, *conversation.continues})
        return _in_own_session(store, conversation, host, {**_reply("ready", repo, arrival), "earlier": others})
    brief = arrival["brief"] or _brief_of(store, branch)
    if not brief and arrival["status"] == "empty":
        return _reply("empty", repo, arrival)
    _require_some_host(host)
    command = [HOSTS[host].program]
    if brief:  # other users can read a program's arguments
        file = f"{store.project_private.briefs}/{file_id('', repo.root)}.md"
        write_file(file, brief, 0o600, durable=False)
        command += [*HOSTS[host].prompt_options, as_own(_PROMPT.format(file))]
    return {**_reply("ready", repo, arrival), "host": host, "command": command}


def _arrive(store: Store, repo: Repo) -> Arrived:
    """A conversation that is here already can go on without the remote.

    And a user whose latest work is here only changes hosts: older work on other branches must not take them away.
    """
    branch = checked_out(repo) or DETACHED
    read_latest(store)
    if not (known := on_branch(store, branch)):
        return arrive(store)
    fetched = fetch_parcels(store, terminal=store.caller.terminal)
    worked_here_at = max((one.about.branches[branch].updated_at for one in known if not one.parcel), default=0)
    has_news = any(parcel.in_this_project and parcel.sealed_at > worked_here_at for parcel in parcels(store))
    waiting = [offer.branch for offer in offers(store) if offer.in_this_project]
    if has_news and (fetched.ok or waiting):
        talked_at = max(one.about.branches[branch].updated_at for one in known)
        own = [item for item in Overview(store).waiting if item.own and item.in_this_project]
        has_arrived = own and repo.branch() and all(item.branch != branch and item.time < talked_at for item in own)
        return arrive(store, branch) if has_arrived else arrive(store)
    if branch in waiting:
        return arrive(store, branch)
    if not fetched.ok:
        store.report.notify(f"Your other machines may have newer work. The remote did not answer: {fetched.reason}.")
    return reply("empty", "")


def _in_own_session(store: Store, conversation: Conversation, host: str, ready: Continued) -> Continued:
    exchanges = [Exchange(one.at, one.user, one.agent) for one in messages_to_resume(store, conversation)]
    session_id = native_sessions.new_session_id(host)
    mark = begin_continuation(store, conversation, host, session_id)
    exchanges[-1] = exchanges[-1]._replace(agent=f"{exchanges[-1].agent}\n\n{mark}")
    spare_file = os.path.join(store.project_private.conversations, f"for-{host}.jsonl")
    command = native_sessions.write_session(host, Session(session_id, ready["folder"], exchanges, spare_file))
    return {**ready, "host": host, "session": session_id, "turns": len(exchanges), "command": command}


def _default_host(conversation: Conversation | None) -> str:
    """The conversation's, else one that is installed. Empty when nothing points to any."""
    own = [conversation.host] if conversation and conversation.host in HOSTS else []
    return next(filter(_is_on_path, [*own, *_BY_PREFERENCE]), own[0] if own else "")


def _is_on_path(host: str) -> bool:
    return bool(shutil.which(HOSTS[host].program))


def _require_program(host: str | None) -> None:
    if not host:
        _require_some_host(_default_host(None))
    elif not _is_on_path(host):
        other = _default_host(None)
        raise HyphaeError(
            f"{HOSTS[host].title} is not installed: `{HOSTS[host].program}` is not on your PATH.",
            f"Install it, or run: git hyphae continue {other}" if other else "Install it, then run this again.",
        )


def _require_some_host(host: str) -> None:
    if not host:
        programs = ", ".join(HOSTS[name].program for name in _BY_PREFERENCE)
        raise HyphaeError(
            f"No agent host is on your PATH. hyphae knows: {programs}.",
            "Install one. For the code and the brief alone, run: git hyphae arrive",
        )


def _brief_of(store: Store, branch: str) -> str:
    germinated = germinate_branch(store, branch) if branch else None
    return germinated["brief"] if germinated else ""


def _reply(status: str, repo: Repo, arrival: Arrived) -> Continued:
    return Continued(
        status=status, host="", session="", turns=0, earlier=0, command=[], folder=repo.root, arrival=arrival
    )
