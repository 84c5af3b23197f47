"""What init, key, join, doctor and uninstall return."""

from typing import TypedDict

from hyphae.results.common import Result
from hyphae.results.handover import Arrived
from hyphae.results.sessions import Capture
from hyphae.results.status import Stay


class Initialized(Result):
    machine: str
    setup: str
    reason: str  # why init chose it; empty when the user did, now or before
    changed: bool  # the clone was not set up so before
    store: str
    remote: str
    hooks: str
    visibility: str
    has_key: bool
    auto: bool
    code: bool
    review: str
    recommendation: str
    moved: list[str]
    announcement: str


class KeyInfo(Result):
    id: str  # a public name for the key, which tells nothing of it
    from_environment: bool


class KeyChanged(Result):
    id: str
    fits: bool  # a remote holds a parcel that it opens
    sealed: list[str]  # the clones that have sent their parcel under it


class JoinedRepo(TypedDict):
    status: str  # joined, planned, skipped or failed
    path: str
    url: str
    cloned: bool
    setup: str
    auto: bool
    code: bool
    carry: list[str]
    arrival: Arrived | None
    message: str  # why it failed


class Joined(Result):
    results: list[JoinedRepo]
    home: str
    hosts: list[str]
    dry_run: bool


class Uninstalled(Result):
    kept: str
    left: list[str]


class Finding(TypedDict):
    check: str
    message: str
    fix: str


class Diagnosis(Result):
    findings: list[Finding]
    fixed: list[Finding]
    stays: list[Stay]
    waiting: list[str]
    remote_checked: bool
    captures: list[Capture]
    notes: list[str]
