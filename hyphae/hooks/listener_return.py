"""Put the listener back once the git process that it stepped aside for has ended.

No hook runs after a fetch, so githooks/listener.sh leaves this process behind. It is run by its path, with the
arguments PID ASIDE PLACE, and imports nothing of the package.
"""

import os
import sys
import time

# If git is still busy after this long, the listener returns anyway, and steps aside again.
MOST_SECONDS = 20
# In a pull, the merge calls the listener a millisecond or two after the fetch has ended.
ALERT_SECONDS, SHORT_PAUSE, LONG_PAUSE = 5, 0.0003, 0.05


def return_after(pid: int, aside: str, place: str) -> None:
    started = time.monotonic()
    try:
        while (waited := time.monotonic() - started) < MOST_SECONDS:
            os.kill(pid, 0)
            time.sleep(SHORT_PAUSE if waited < ALERT_SECONDS else LONG_PAUSE)
    except OSError:
        pass  # git has ended
    if not os.path.lexists(place):
        os.rename(aside, place)


if __name__ == "__main__":
    try:
        if os.fork() == 0:
            os.setsid()
            # A hook inherits git's pipes, and a remote helper does not end while anyone holds them open.
            os.closerange(0, 4096)
            return_after(int(sys.argv[1]), sys.argv[2], sys.argv[3])
    finally:
        os._exit(0)
