"""Kill a command at a chosen point: when it, or a hook under it, starts its Nth git process."""

import contextlib
import os
import signal
import subprocess


def run_and_kill(place, command, after, sent=signal.SIGKILL):
    """Returns whether the signal was sent, once every process that the command started has ended."""
    reader, writer = os.pipe()
    process = subprocess.Popen(
        command,
        cwd=place.path,
        env={**place.env, "GIT_TRACE": f"/dev/fd/{writer}"},
        pass_fds=[writer],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores Ctrl-C
    )
    os.close(writer)
    started = 0
    with open(reader, "rb") as trace:
        for line in trace:
            if b"trace: built-in: git" in line and (started := started + 1) == after:
                with contextlib.suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, sent)
    process.wait()
    return started >= after


def sweep_after_git(clone, remote):
    """Remove the lock that `git push` itself leaves if it dies while moving a ref, with or without hyphae.

    The remote is a folder here, so its end of the push dies too, as a server's would not.
    """
    refs = clone.path / ".git/refs"
    for lock in (*remote.path.rglob("*.lock"), *refs.glob("remotes/**/*.lock"), *refs.glob("hyphae/*.lock")):
        lock.unlink()
