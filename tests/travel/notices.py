"""Read hyphae's lines in a command's stderr, and do as they say."""

import shlex


def our_lines(done):
    return [line for line in done.stderr.splitlines() if line.startswith("🌿")]


def follow_advice(clone, line):
    """Run the command that ends the line."""
    return clone.run(*shlex.split(line[line.rindex(": git ") + 2 :]))
