"""What push returns."""

from hyphae.results.common import Result


class Pushed(Result):
    exit_code: int  # of git push
    threads_sent: bool  # whether the remote now has the threads, on a branch or on the state ref
