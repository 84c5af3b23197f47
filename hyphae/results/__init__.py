"""What the actions return. Each is the command's `--json` object and its MCP reply.

Code on the hooks' path imports these for type checking only, which keeps `typing` off that path.
"""

from hyphae.results.common import Capsule, Empty, Problem, Result
from hyphae.results.install import Diagnosis, Finding, Initialized, Uninstalled
from hyphae.results.machine import Applied, Fruited, ListedRepo, Menu, MenuRepo, Repos
from hyphae.results.sessions import Metrics
from hyphae.results.sync import RepoOutcome, RepoOutcomes, Synced
from hyphae.results.threads import (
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
    "Applied",
    "Capsule",
    "Completed",
    "Diagnosis",
    "Drift",
    "Empty",
    "Finding",
    "Fruited",
    "Germinated",
    "Initialized",
    "ListedRepo",
    "Menu",
    "MenuRepo",
    "Metrics",
    "Problem",
    "Pushed",
    "RepoOutcome",
    "RepoOutcomes",
    "Repos",
    "Resolved",
    "Restored",
    "Result",
    "Sporulated",
    "Synced",
    "ThreadRow",
    "ThreadVersion",
    "Threads",
    "Uninstalled",
    "Versions",
]
