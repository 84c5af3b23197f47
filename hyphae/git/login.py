"""Ask for an http login once, however many pushes and fetches one action needs.

Git asks the credential helper, or the user, anew in every command. After a login has worked, git offers it to every
helper to store. So the first command gets one more helper, which passes the login through a pipe, and later commands
get it back from their environment. It is never written to disk or put on a command line.
"""

from __future__ import annotations

import os

from hyphae.system.child_process import decode

VARIABLE = "HYPHAE_LOGIN"
KEEPING_HELPER = '!f() {{ test "$1" != store || cat >/dev/fd/{}; }} 2>/dev/null; f'
ANSWERING_HELPER = f'!f() {{ test "$1" != get || printf %s "${VARIABLE}"; }}; f'
ANSWER_KEYS = ("capability[]", "authtype", "credential", "username", "password")


class Login:
    """Enter it around a git command, and give that command `options` and `env`."""

    def __init__(self) -> None:
        self.options: tuple[str, ...] = ()
        self.env: dict[str, str] = {}
        self._pipe: tuple[int, int] | None = None

    def __enter__(self) -> Login:
        if not self.env:
            self._pipe = os.pipe()
            os.set_inheritable(self._pipe[1], True)
            os.set_blocking(self._pipe[0], False)
            self.options = ("-c", f"credential.helper={KEEPING_HELPER.format(self._pipe[1])}")
        return self

    def __exit__(self, *_: object) -> None:
        if self._pipe:
            try:
                self._keep(decode(os.read(self._pipe[0], 1 << 16)))
            except BlockingIOError:
                pass  # the remote wanted no login
            for end in self._pipe:
                os.close(end)
            self._pipe = None

    def _keep(self, offered: str) -> None:
        """`offered` holds a line of KEY=VALUE for each part of the login. A proxy's login comes as a second one."""
        lines = offered.split("\n")
        sites = [line.partition("=")[2] for line in lines if line.startswith(("protocol=", "host="))]
        if len(set(sites)) == 2 and "ephemeral=1" not in lines:
            # The empty value sets the user's helpers aside, for this host alone.
            key = f"credential.{sites[0]}://{sites[1]}.helper"
            self.options = ("-c", f"{key}=", "-c", f"{key}={ANSWERING_HELPER}")
            self.env = {VARIABLE: "".join(f"{line}\n" for line in lines if line.partition("=")[0] in ANSWER_KEYS)}
