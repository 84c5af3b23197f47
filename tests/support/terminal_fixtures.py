import fcntl
import os
import pty
import select
import struct
import subprocess
import termios

import pytest


@pytest.fixture
def at_terminal():
    """Run a command on a pseudo-terminal. `answers` pairs text to wait for with what to type then."""

    def run(place, *command, answers=(), width=80, env=None):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("HHHH", 24, width, 0, 0))
        streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
        variables = {**place.env, "TERM": "xterm", **(env or {})}
        with subprocess.Popen(
            command,
            cwd=place.path,
            env=variables,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
            **streams,
        ) as process:
            os.close(theirs)
            shown, seen, waiting = b"", 0, list(answers)
            try:
                while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
                    shown += chunk
                    if waiting and waiting[0][0].encode() in shown[seen:]:
                        seen = len(shown)
                        os.write(ours, waiting.pop(0)[1].encode())
            except OSError:
                pass  # the command has closed the terminal
            process.kill()
            os.close(ours)
        assert not waiting, f"{waiting[0][0]!r} never came: {shown.decode()}"
        return shown.decode().replace("\r\n", "\n")

    return run
