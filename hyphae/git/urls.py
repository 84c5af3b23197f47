"""Tell when two remote URLs name the same repo."""

from __future__ import annotations

import os


def normalise_url(url: str) -> str:
    """`host/owner/repo`, whatever the scheme, user, port and ending; a local path stays a path."""
    url = url.strip()
    scheme, has_scheme, rest = url.partition("://")
    if has_scheme and scheme != "file":
        authority, _, path = rest.partition("/")
        host = authority.rpartition("@")[2]
        host = host.rpartition(":")[0] if host.rpartition(":")[2].isdigit() else host
    elif not has_scheme and ":" in url.partition("/")[0]:
        authority, _, path = url.partition(":")
        host = authority.rpartition("@")[2]
    else:
        path = rest if has_scheme else url
        return path and os.path.normpath(os.path.expanduser(path)).removesuffix(".git").rstrip("/")
    return f"{host}/{path.partition('?')[0].strip('/').removesuffix('.git')}".lower()


def is_same_place(one: str, other: str) -> bool:
    """Whether two URLs, normalised or not, name one repo.

    With `owner/repo` alike the host may differ, since machines know a host by different ssh aliases.
    """
    one, other = normalise_url(one), normalise_url(other)
    if one == other or one.startswith("/") or other.startswith("/"):
        return one == other
    path = one.partition("/")[2]
    return "/" in path and path == other.partition("/")[2]
