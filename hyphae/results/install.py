"""What init, doctor and uninstall return."""

from typing import TypedDict

from hyphae.results.common import Result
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
    auto: bool
    code: bool
    review: str
    recommendation: str
    moved: list[str]
    announcement: str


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
