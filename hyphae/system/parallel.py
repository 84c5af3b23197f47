"""Work on several repos at once."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from hyphae.errors import HyphaeError, explain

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
    import threading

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
