"""Commands that hyphae prints for the user to paste. Whatever a name holds, it stays one word and is no option."""


def command_line(start: str, *names: str, options: str = "") -> str:
    """`start`, the quoted names, then `options`. When a name begins with a dash, the names come last, after `--`.

    `start` and `options` are hyphae's own words and are not quoted. With `git checkout`, `git log` and `git merge`,
    `--` has another meaning: give those a full ref, such as `refs/heads/NAME`.
    """
    quoted = [quote(name) for name in names]
    words = [options, "--", *quoted] if any(name.startswith("-") for name in names) else [*quoted, options]
    return " ".join(word for word in (start, *words) if word)


def quote(word: str) -> str:
    """One word for the shell, such as an option's value."""
    import shlex  # it imports `re`, which a hook with nothing to say must not pay for

    quoted = shlex.quote(word)
    return f"'{word}'" if quoted.startswith("=") else quoted  # zsh expands =name to a program's path


def quote_path(path: str) -> str:
    """A path for the shell. A leading `~/` still expands, and a leading dash starts no option."""
    if path == "~" or path.startswith("~/"):
        return path[:2] + (quote(path[2:]) if path[2:] else "")
    return quote(f"./{path}" if path.startswith("-") else path)
