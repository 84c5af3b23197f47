"""HYPHAE_SKIP, which turns every hook off. `is_skipped` in githooks/common.sh has the same rule."""

import os

NOT_SET = ("", "0", "false", "no", "off")


def is_skipped() -> bool:
    return os.environ.get("HYPHAE_SKIP", "").lower() not in NOT_SET
