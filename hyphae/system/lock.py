"""One writer at a time. The system releases the lock when its holder dies, so none is ever left behind."""

import fcntl
import os
import time

from hyphae.errors import HyphaeError

HOOK_SECONDS = 5
COMMAND_SECONDS = 30


class Lock:
    """A context manager that its holder may enter again. With 0 `seconds` it takes the lock only if that is free."""

    def __init__(self, path: str, seconds: float = COMMAND_SECONDS) -> None:
        self.path, self.seconds = path, seconds
        self._depth = 0
        self._descriptor = -1

    def __enter__(self) -> None:
        if not self._depth:
            self._descriptor = self._acquire()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            fcntl.flock(self._descriptor, fcntl.LOCK_UN)
            os.close(self._descriptor)

    def _acquire(self) -> int:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
        deadline = time.monotonic() + self.seconds
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return descriptor
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    break
                time.sleep(0.005)
        os.close(descriptor)
        raise HyphaeError(
            f"Another hyphae command has held the store for {self.seconds:g} s.", "Try again when it has finished."
        )
