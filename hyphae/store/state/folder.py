"""This clone's working copy of the state ref, kept as plain files under the git directory.

`refs/hyphae/state` here only mirrors the remote. The folder holds that commit's files plus what has not been sent, so
a read needs no git, and a new commit can always be built on whatever the remote has.
"""

from __future__ import annotations

from hyphae.errors import RecordError
from hyphae.store.state.files import BASE, LOST_BASE, StateFiles
from hyphae.store.state.files import MIRROR as MIRROR
from hyphae.system.files import read_text, write_file


class StateFolder(StateFiles):
    def refresh(self) -> dict[str, RecordError]:
        """Take in what the last fetch brought. Returns the files that could not be taken."""
        if self.repo.refs().get(MIRROR, "") == read_text(self.path(BASE)):
            return {}
        from hyphae.store.state.intake import Intake

        with self.lock:
            tip, noted = self.repo.refs().get(MIRROR, ""), read_text(self.path(BASE))
            # Unless the tip is ahead, another process may have fetched and taken in more since the refs were read.
            is_ahead = bool(tip and self.base) and self.repo.is_ancestor(self.base, tip)
            if (tip := tip if is_ahead else self.repo.resolve(MIRROR)) == noted:
                return {}
            intake = Intake(self, tip)
            intake.run(self.base, is_ahead=is_ahead, base_is_damaged=noted != self.base)
            if intake.lost_base:
                write_file(self.path(LOST_BASE), intake.lost_base, durable=False)
            write_file(self.path(BASE), tip, durable=False)
            return intake.errors
