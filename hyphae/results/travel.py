"""What push returns."""

from hyphae.results.common import Result


class Pushed(Result):
    exit_code: int
