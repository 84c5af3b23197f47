"""Input that is made to be slow. Each row gives the slowest of its inputs, in seconds of processor time."""

import contextlib
import time

from records.test_reader import OVER_THE_LIMIT

from hyphae.errors import RecordError
from hyphae.records.merge import merge_lines
from hyphae.records.reader import read_document
from hyphae.records.secrets import redact

COLUMNS = ("work", "seconds")
REPEATED = (
    *("token=", "password='", "password is x1 ", "eyJ-", "sk-", "://a:@", "://", "a1/", "\\"),
    *("aB3xK9mQ2vL7pR4tW8yZ5nC1 ", "-----BEGIN RSA PRIVATE" + " KEY-----abc"),
)


def seconds(function, *arguments):
    began = time.process_time()
    with contextlib.suppress(RecordError):
        function(*arguments)
    return time.process_time() - began


def secret_check(_bench):
    for size, label in ((2**18, "256 KiB"), (2**20, "1 MiB")):
        slowest = max(seconds(redact, "password= @ " + unit * (size // len(unit))) for unit in REPEATED)
        yield f"redacting {label} of one piece that looks like a secret's start, repeated", f"{slowest:.2f}"


def refusal(_bench):
    slowest = max(seconds(read_document, text.encode()) for text in OVER_THE_LIMIT.values())
    yield "refusing a file that is over a limit", f"{slowest:.2f}"


def merge(_bench):
    base = ["a", "b"] * 20_000
    yield "merging 40,000 lines that repeat", f"{seconds(merge_lines, base, ['n', *base[1:]], [*base, 'o']):.2f}"


CASES = (secret_check, refusal, merge)
