"""What a test does when something that it needs is not on this machine."""

import os

import pytest

# CI installs every tool, and sets this so that a missing one cannot pass as a skip.
NOTHING_SKIPPED = bool(os.environ.get("HYPHAE_TEST_EVERYTHING"))


def missing(what):
    """Skip the test, naming what is missing. In CI it fails instead."""
    (pytest.fail if NOTHING_SKIPPED else pytest.skip)(f"{what} is not installed")
