"""What the actions return. Each is the command's `--json` object and its MCP reply."""

from hyphae.results.common import Capsule, Empty, Problem, Result
from hyphae.results.handover import Arrived, Carrying, Forgotten, Left, Obstacle, SetAside
from hyphae.results.hosts import Continued
from hyphae.results.importing import Imported, ImportedNode, ImportedThread
from hyphae.results.install import Diagnosis, Finding, Initialized, Joined, JoinedRepo, KeyChanged, KeyInfo, Uninstalled
from hyphae.results.machine import Applied, Fruited, ListedRepo, Menu, MenuRepo, Repos
from hyphae.results.secrets import Allowed
from hyphae.results.sessions import Capture, Conversed, DraftSummary, Metrics, TurnRow
from hyphae.results.status import ColleagueRow, DraftRow, MachineRow, StatusReport, Stay, WaitingRow
from hyphae.results.sync import RepoOutcome, RepoOutcomes, Synced
from hyphae.results.threads import (
    BaseDrift,
    ClosedShipped,
    Completed,
    Drift,
    Germinated,
    Resolved,
    Restored,
    Sporulated,
    ThreadRow,
    Threads,
    ThreadVersion,
    Versions,
)
from hyphae.results.travel import Pushed

__all__ = [
    "Allowed",
    "Applied",
    "Arrived",
    "BaseDrift",
    "Capsule",
    "Capture",
    "Carrying",
    "ClosedShipped",
    "ColleagueRow",
    "Completed",
    "Continued",
    "Conversed",
    "Diagnosis",
    "DraftRow",
    "DraftSummary",
    "Drift",
    "Empty",
    "Finding",
    "Forgotten",
    "Fruited",
    "Germinated",
    "Imported",
    "ImportedNode",
    "ImportedThread",
    "Initialized",
    "Joined",
    "JoinedRepo",
    "KeyChanged",
    "KeyInfo",
    "Left",
    "ListedRepo",
    "MachineRow",
    "Menu",
    "MenuRepo",
    "Metrics",
    "Obstacle",
    "Problem",
    "Pushed",
    "RepoOutcome",
    "RepoOutcomes",
    "Repos",
    "Resolved",
    "Restored",
    "Result",
    "SetAside",
    "Sporulated",
    "StatusReport",
    "Stay",
    "Synced",
    "ThreadRow",
    "ThreadVersion",
    "Threads",
    "TurnRow",
    "Uninstalled",
    "Versions",
    "WaitingRow",
]
