"""Run a program, usually git, and collect its output.

This uses posix_spawn directly: importing `subprocess` alone would take a quarter of a hook's time budget.
"""

from __future__ import annotations

import os
import select
import sys
import time
from typing import Any

from hyphae.errors import HyphaeError, is_tracing

# These numbers are the same on every POSIX system; the `signal` module is slow to import.
SIGKILL, SIGPIPE, SIGTERM = 9, 13, 15
POLL_SECONDS = 0.1


class Result:
    """How a command ended, and what it printed."""

    def __init__(self, code: int, out: bytes, err: bytes, timeout: float = 0) -> None:
        self.code = code
        self.ok = code == 0
        self.out = out
        self.err = decode(err)
        self.timeout = timeout  # the limit that it ran into, if it did

    @property
    def text(self) -> str:
        return decode(self.out).rstrip("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given -z."""
        return decode(self.out).split("\0")[:-1]

    @property
    def reason(self) -> str:
        """Git's own cause of a failure, in one line."""
        if self.timeout:
            return f"no answer within {self.timeout:g} s"
        lines = [line.strip() for line in (self.err or self.text).splitlines() if line.strip()]
        for line in lines:
            if line.startswith(("fatal: ", "error: ")):
                return line[7:].rstrip(".:")
        return lines[0].rstrip(".:") if lines else f"git exited with status {self.code}"


def decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape")


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


class Process:
    """A running command. Start several before finishing any, and they run side by side."""

    def __init__(self, argv: list[str], env: dict[str, str], stdin: bytes = b"", *, detached: bool = False) -> None:
        """A detached command has no terminal: it cannot prompt, and Ctrl-C does not cut it short."""
        self.argv, self.stdin, self.detached = argv, stdin, detached
        self.started = time.monotonic()
        child_in, self.input = os.pipe()
        self.output, child_out = os.pipe()
        self.errors, child_err = os.pipe()
        ends = (child_in, child_out, child_err)
        try:
            self.pid = _spawn(argv, env, list(enumerate(ends)), detached)
        except BaseException:
            _close(self.input, self.output, self.errors)
            raise
        finally:
            _close(*ends)

    def finish(self, timeout: float | None = None) -> Result:
        """Wait for the command. It is stopped once `timeout` seconds have passed since its start."""
        received: dict[int, list[bytes]] = {self.output: [], self.errors: []}
        try:
            code = self._pump(received, None if timeout is None else self.started + timeout)
        except BaseException:
            if not self.detached:
                self._stop()
            raise
        finally:
            _close(*received)
        if code is None:
            self._stop()
        trace(self.argv, self.started)
        out, err = (b"".join(chunks) for chunks in received.values())
        return Result(-1, out, err, timeout or 0) if code is None else Result(code, out, err)

    def _pump(self, received: dict[int, list[bytes]], deadline: float | None) -> int | None:
        """Feed and drain the pipes until the command ends; None if the deadline comes first."""
        reading, unsent = list(received), memoryview(self.stdin)
        writing = [self.input]
        os.set_blocking(self.input, False)
        try:
            while reading:
                if writing and not unsent:
                    os.close(writing.pop())
                if deadline is not None and time.monotonic() > deadline:
                    return None
                readable, writable = _ready(reading, writing, POLL_SECONDS)
                for descriptor in readable:
                    if chunk := os.read(descriptor, 1 << 18):
                        received[descriptor].append(chunk)
                    else:
                        reading.remove(descriptor)
                if writable:
                    try:
                        unsent = unsent[os.write(self.input, unsent) :]
                    except BrokenPipeError:
                        unsent = unsent[:0]
                elif not readable and (ended := os.waitpid(self.pid, os.WNOHANG))[0]:
                    # A daemon that git started, such as an ssh master, may hold the pipes for hours.
                    for descriptor in _ready(reading, [], 0)[0]:
                        received[descriptor].append(os.read(descriptor, 1 << 18))
                    return os.waitstatus_to_exitcode(ended[1])
        finally:
            _close(*writing)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def _stop(self) -> None:
        """End the command: with SIGTERM first, so that git removes its lock files, then with SIGKILL."""
        # A credential helper or ssh that waits at a prompt must end too, so that it restores the terminal.
        for helper in [] if self.detached else _descendants(self.pid):
            try:
                os.kill(helper, SIGTERM)
            except OSError:
                pass
        try:
            for signal in (SIGTERM, SIGKILL):
                os.kill(-self.pid if self.detached else self.pid, signal)
                for _ in range(50):
                    if os.waitpid(self.pid, os.WNOHANG)[0]:
                        return
                    time.sleep(0.01)
        except OSError:
            pass


def run_attached(argv: list[str], env: dict[str, str], *, stdout_to_stderr: bool = False) -> int:
    """Run a command on the user's own terminal and return its exit status."""
    sys.stdout.flush()
    sys.stderr.flush()
    started = time.monotonic()
    pid = _spawn(argv, env, [(1, 2)] if stdout_to_stderr else [], detached=False)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    trace(argv, started)
    return code if code >= 0 else 128 - code


def trace(argv: list[str], started: float) -> None:
    """With HYPHAE_TRACE=1, print a finished command and how long it took."""
    if is_tracing():
        from hyphae.records.secrets import redact
        from hyphae.text.decoding import printable

        milliseconds = (time.monotonic() - started) * 1000
        print(f"[hyphae trace] {milliseconds:6.1f} ms  {printable(redact(' '.join(argv)))}", file=sys.stderr)


def _descendants(pid: int) -> list[int]:
    try:
        words = (
            Process(["ps", "-A", "-o", "pid=", "-o", "ppid="], dict(os.environ), detached=True).finish(2).text.split()
        )
    except HyphaeError:
        return []
    found = [pid]
    for parent in found:
        found += [int(child) for child, its in zip(words[::2], words[1::2], strict=False) if its == str(parent)]
    return found[1:]


def _ready(reading: list[int], writing: list[int], seconds: float) -> tuple[list[int], list[int]]:
    """Wait until some of the pipes can be read or written, and return those.

    `select.select` fails on a descriptor above 1,023, which a host with many open files hands down.
    """
    poller = select.poll()
    for descriptor in reading:
        poller.register(descriptor, select.POLLIN)
    for descriptor in writing:
        poller.register(descriptor, select.POLLOUT)
    ready = [descriptor for descriptor, _ in poller.poll(seconds * 1000)]
    return [each for each in reading if each in ready], [each for each in writing if each in ready]


def _spawn(argv: list[str], env: dict[str, str], streams: list[tuple[int, int]], detached: bool) -> int:
    """Start a command and return its process id. Each of `streams` is a child's descriptor and our source for it."""
    try:
        return _spawn_detached(argv, env, streams) if detached else _posix_spawn(argv, env, streams)
    except FileNotFoundError:
        wanted = "git 2.30 or later" if argv[0] == "git" else "it"
        raise HyphaeError(f"{argv[0]} was not found on PATH.", f"Install {wanted}, then try again.") from None


def _spawn_detached(argv: list[str], env: dict[str, str], streams: list[tuple[int, int]]) -> int:
    """Start a command in a session of its own, where it has no terminal."""
    try:
        return _posix_spawn(argv, env, streams, setsid=True)
    except NotImplementedError:
        pass  # this Python was built against an old C library, as conda's is
    if env.get("GIT_ALLOW_PROTOCOL") == "none":  # git is offline and will not prompt, so a process group will do
        return _posix_spawn(argv, env, streams, setpgroup=0)
    import subprocess

    stdin, stdout, stderr = (source for _, source in streams)
    child = subprocess.Popen(
        argv, env=env, stdin=stdin, stdout=stdout, stderr=stderr, close_fds=False, start_new_session=True
    )
    child.returncode = 0  # the caller waits for it, so Popen must not
    return child.pid


def _posix_spawn(argv: list[str], env: dict[str, str], streams: list[tuple[int, int]], **grouping: Any) -> int:
    actions = [(os.POSIX_SPAWN_DUP2, source, target) for target, source in streams]
    # Python ignores SIGPIPE, and a child would inherit that.
    return os.posix_spawnp(argv[0], argv, env, file_actions=actions, setsigdef=[SIGPIPE], **grouping)


def _close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)
