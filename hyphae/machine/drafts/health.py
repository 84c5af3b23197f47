"""Whether capturing works: each host's last capture, and the transcript that could not be read."""

from __future__ import annotations

from hyphae.hosts.table import HOSTS
from hyphae.results.sessions import Capture
from hyphae.store.consent import allows_drafts
from hyphae.store.private_files import PrivateFiles
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, load_json, save_json
from hyphae.text.lines import one_line
from hyphae.text.times import age, format_time, now, parse_time


class CaptureProblem:
    def __init__(self, message: str, fix: str) -> None:
        self.message, self.fix = message, fix


class CaptureReport:
    """For `doctor`. `lines` say in words what `captures` holds."""

    def __init__(self) -> None:
        self.captures: list[Capture] = []
        self.lines: list[str] = []
        self.problems: list[CaptureProblem] = []


def record_capture(private: PrivateFiles, host: str, branch: str) -> None:
    _update(private, host, at=format_time(now()), branch=branch)


def record_trouble(private: PrivateFiles, host: str, transcript: str, cause: str) -> None:
    """An empty `cause` says that the host's transcript can be read again."""
    _update(private, host, unreadable=home_as_tilde(transcript) if cause else "", cause=cause)


def has_trouble(store: Store, host: str) -> bool:
    """Whether this host's transcript could not be read at its last turn."""
    return "cause" in _facts(store.project_private).get(host, {})


def capture_report(store: Store) -> CaptureReport:
    report = CaptureReport()
    if not allows_drafts(store):
        return report
    for host, facts in _facts(store.project_private).items():
        title, branch = HOSTS[host].title, facts.get("branch", "")
        if at := facts.get("at"):
            report.captures.append({"host": host, "at": at, "branch": branch})
            report.lines.append(f"Last capture from {title}: {age(parse_time(at), now())}, on {one_line(branch, 100)}.")
        if cause := facts.get("cause"):
            path = one_line(facts.get("unreadable", ""), 300)
            report.problems.append(
                CaptureProblem(
                    f"{title}'s transcript {path} cannot be read: {cause}. Its drafts lack the prompts, edits and "
                    "commands until a later turn can be read, so save by hand for now.",
                    "git hyphae sporulate",
                )
            )
    if not report.captures:
        report.lines.append("Drafts are on, and no agent's turn has been captured here yet.")
    return report


def _facts(private: PrivateFiles) -> dict[str, dict[str, str]]:
    return {
        host: {key: str(value) for key, value in facts.items()}
        for host, facts in load_json(private.captures).items()
        if host in HOSTS and isinstance(facts, dict)
    }


def _update(private: PrivateFiles, host: str, **changes: str) -> None:
    known = _facts(private)
    updated = {key: value for key, value in {**known.get(host, {}), **changes}.items() if value}
    if updated != known.get(host, {}):
        save_json(private.captures, {**known, host: updated})
