"""What allow returns."""

from hyphae.results.common import Result


class Allowed(Result):
    allowed: list[str]  # the first characters and the length of each value
    restored: list[str]  # the records in which a value was put back
    total: int  # how many values this clone allows now
