"""One problem that doctor has found."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from hyphae.install.self_repair import FIX
from hyphae.results.install import Finding


@dataclass(frozen=True)
class Problem:
    check: str
    message: str
    fix: str = FIX  # what to type
    mend: Callable[[], object] | None = None  # what `doctor --fix` does about it

    def as_finding(self) -> Finding:
        return {"check": self.check, "message": self.message, "fix": self.fix}
