"""Run programs, usually git, within a time limit, and work on several repos at once."""

import contextlib
import os
import select
import selectors
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from typing import IO, Any, TypeVar

from hyphae.errors import HyphaeError, explain, is_tracing
from hyphae.text.decoding import printable

POLL_SECONDS = 0.1
CHUNK_BYTES = 1 << 16
STOPPING_SECONDS = 0.5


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
    """A running command. Start several before finishing any, and they run side by side.

    It is read through pipes, not temporary files, so that reading works on a full disk and in a read-only sandbox.
    """

    def __init__(self, argv: list[str], env: dict[str, str], stdin: bytes = b"", *, detached: bool = False) -> None:
        """A detached command has no terminal: it cannot prompt, and Ctrl-C does not cut it short."""
        self.argv, self.detached = argv, detached
        self.started = time.monotonic()
        pipe = subprocess.PIPE
        source = pipe if stdin else subprocess.DEVNULL
        self._child = _start(argv, env, stdin=source, stdout=pipe, stderr=pipe, start_new_session=detached)
        if len(stdin) > select.PIPE_BUF:  # writing may have to wait until the output is read
            threading.Thread(target=_feed, args=(self._child.stdin, stdin), daemon=True).start()
        elif self._child.stdin:
            _feed(self._child.stdin, stdin)

    def finish(self, timeout: float | None = None, *, while_silent: bool = False) -> Result:
        """Wait for the command. It is stopped `timeout` seconds after its start, or `while_silent` its last output."""
        try:
            result = self._collect(timeout, while_silent)
        except BaseException:
            if not self.detached:
                self._stop()
            raise
        trace(self.argv, self.started)
        return result

    def _collect(self, timeout: float | None, while_silent: bool) -> Result:
        """`communicate` with a time-out sleeps until the exit, which adds a fifth to the time of a short command."""
        assert self._child.stdout and self._child.stderr
        with self._child.stdout as stdout, self._child.stderr as stderr, selectors.PollSelector() as pipes:
            out, err, since = bytearray(), bytearray(), self.started
            pipes.register(stdout, selectors.EVENT_READ, out)
            pipes.register(stderr, selectors.EVENT_READ, err)
            while pipes.get_map() or self._child.poll() is None:
                has_ended = self._child.poll() is not None
                if not pipes.get_map():  # a command closes them as it ends, but may also live on without them
                    time.sleep(min(POLL_SECONDS, (time.monotonic() - self.started) / 100))
                ready = pipes.select(POLL_SECONDS if pipes.get_map() else 0)
                for pipe, _ in ready:
                    pipe.data.extend(chunk := os.read(pipe.fd, CHUNK_BYTES))
                    if not chunk:
                        pipes.unregister(pipe.fd)
                since = time.monotonic() if ready and while_silent else since
                is_late = timeout is not None and time.monotonic() > since + timeout
                if has_ended and not ready:  # a daemon that it started, such as an ssh master, may hold the pipes
                    break
                if is_late and self._child.poll() is None:
                    self._stop()
                    return Result(-1, bytes(out), bytes(err), timeout or 0)
        return Result(self._child.wait(), bytes(out), bytes(err))

    def _stop(self) -> None:
        """End the command: with SIGTERM first, so that git removes its lock files, then with SIGKILL."""
        if self._child.poll() is not None:
            return
        # A credential helper or ssh that waits at a prompt must end too, so that it restores the terminal.
        for helper in [] if self.detached else _descendants(self._child.pid):
            with contextlib.suppress(OSError):
                os.kill(helper, signal.SIGTERM)
        for ending in (signal.SIGTERM, signal.SIGKILL):
            with contextlib.suppress(OSError, subprocess.TimeoutExpired):
                (os.killpg if self.detached else os.kill)(self._child.pid, ending)
                self._child.wait(STOPPING_SECONDS)
                return


def run_attached(argv: list[str], env: dict[str, str], *, stdout_to_stderr: bool = False) -> int:
    """Run a command on the user's own terminal and return its exit status."""
    sys.stdout.flush()
    sys.stderr.flush()
    started = time.monotonic()
    code = _start(argv, env, stdout=2 if stdout_to_stderr else None).wait()
    trace(argv, started)
    return code if code >= 0 else 128 - code


def trace(argv: list[str], started: float) -> None:
    """With HYPHAE_TRACE=1, print a finished command and how long it took."""
    if is_tracing():
        from hyphae.records.secrets import redact

        milliseconds = (time.monotonic() - started) * 1000
        print(f"[hyphae trace] {milliseconds:6.1f} ms  {printable(redact(' '.join(argv)))}", file=sys.stderr)


def _start(argv: list[str], env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(argv, env=env, close_fds=False, **options)  # a `Login` hands a pipe down
    except FileNotFoundError:
        wanted = "git 2.30 or later" if argv[0] == "git" else "it"
        raise HyphaeError(f"{argv[0]} was not found on PATH.", f"Install {wanted}, then try again.") from None


def _feed(pipe: IO[bytes], data: bytes) -> None:
    with contextlib.suppress(BrokenPipeError), pipe:
        pipe.write(data)


def _descendants(pid: int) -> list[int]:
    listing = ["ps", "-A", "-o", "pid=", "-o", "ppid="]
    try:
        words = Process(listing, dict(os.environ), detached=True).finish(2).text.split()
    except HyphaeError:
        return []
    found = [pid]
    for parent in found:
        found += [int(child) for child, its in zip(words[::2], words[1::2], strict=False) if its == str(parent)]
    return found[1:]


# Work on several repos at once.


Item = TypeVar("Item")
Answer = TypeVar("Answer")

MOST_AT_ONCE = 12
BACKING_OUT_SECONDS = 10


def in_parallel(
    work: Callable[[Item], Answer],
    items: Sequence[Item],
    seconds: float | None = None,
    on_interrupt: Callable[[], None] | None = None,
) -> list[Answer | HyphaeError]:
    """Run `work` on each item in threads, and give its answer or its error. Past `seconds`, an item is given up.

    On Ctrl-C, `on_interrupt` tells the work to stop, and what is under way gets a moment to back out.
    """
    answers: dict[int, Answer | HyphaeError] = {}

    def attempt(position: int) -> None:
        try:
            answers[position] = work(items[position])
        except Exception as error:
            answers[position] = explain(error)

    if len(items) == 1:
        attempt(0)
        return [answers[0]]
    # Daemon threads, unlike a pool's, do not keep the process alive when a disk stalls.
    running: list[tuple[threading.Thread, float]] = []
    try:
        for position in range(len(items)):
            while len(running) >= MOST_AT_ONCE:
                running[0][0].join(0.005)
                running = [
                    (t, began) for t, began in running if t.is_alive() and time.monotonic() - began < (seconds or 1e9)
                ]
            running.append((threading.Thread(target=attempt, args=(position,), daemon=True), time.monotonic()))
            running[-1][0].start()
        for thread, began in running:
            thread.join(seconds and max(0, began + seconds - time.monotonic()))
    except KeyboardInterrupt:
        if on_interrupt:
            on_interrupt()
            # An interrupted join marks its thread as ended, so the answers are watched instead.
            deadline = time.monotonic() + BACKING_OUT_SECONDS
            while len(answers) <= position and time.monotonic() < deadline:
                time.sleep(0.01)
        raise
    stalled = HyphaeError(f"no answer within {seconds or 0:.0f} s")
    return [answers.get(position, stalled) for position in range(len(items))]
