"""Remotes: where state and branches go, which refs track them, and when two URLs name the same repo."""

import os

from hyphae.git.repo import HEADS, Repo


def state_remote(repo: Repo) -> str:
    """The one remote that state goes to; empty when there is none, or no way to choose."""
    remotes = repo.config.remotes()
    if chosen := chosen_remote(repo):
        return chosen if chosen in remotes else ""
    return "origin" if "origin" in remotes else remotes[0] if len(remotes) == 1 else ""


def chosen_remote(repo: Repo) -> str:
    """The remote that the user's config names for state, if any."""
    return repo.config.get("hyphae.remote") or repo.config.get("remote.pushdefault")


def remote_url(repo: Repo) -> str:
    """The URL that the state's remote fetches from."""
    return repo.config.get(f"remote.{state_remote(repo)}.url")


def push_urls(repo: Repo, remote: str) -> list[str]:
    """Where a push to `remote` really goes, with `url.BASE.insteadOf` and `pushInsteadOf` applied as git does."""
    if urls := repo.config.all(f"remote.{remote}.pushurl"):
        return [_rewritten(repo, url, "insteadof") for url in urls]
    return [_rewritten(repo, url, "pushinsteadof", "insteadof") for url in repo.config.all(f"remote.{remote}.url")]


def push_source(repo: Repo, remote: str) -> str:
    """Where to fetch what was pushed to `remote`: the remote itself, or its push URL if that leads to a fork."""
    if not (urls := repo.config.all(f"remote.{remote}.url")):
        return remote
    fetches, pushes = _rewritten(repo, urls[0], "insteadof"), push_urls(repo, remote)[0]
    # pushInsteadOf mostly names the ssh host of the same repo.
    is_same = has_same_readers if repo.config.all(f"remote.{remote}.pushurl") else is_same_place
    return remote if fetches == pushes or is_same(fetches, pushes) else pushes


def _rewritten(repo: Repo, url: str, *settings: str) -> str:
    """The first of these `url.BASE.*` settings that matches the URL's start replaces it. The longest match wins."""
    for setting in settings:
        rules = [
            (start, key[len("url.") : -len(setting) - 1])
            for key, starts in repo.config.values.items()
            if key.startswith("url.") and key.endswith(f".{setting}")
            for start in starts
            if url.startswith(start)
        ]
        if rules:
            start, base = max(rules, key=lambda rule: len(rule[0]))
            return base + url[len(start) :]
    return url


def state_url(repo: Repo) -> str:
    """The URL that state is pushed to; the first, where there are several."""
    return next(iter(push_urls(repo, state_remote(repo))), "")


def state_source(repo: Repo) -> str:
    """Where the state ref is fetched from."""
    return push_source(repo, state_remote(repo))


def is_state_place(repo: Repo, remote: str) -> bool:
    """Whether a push to this remote or URL reaches only the repo that state goes to."""
    own = state_remote(repo)
    urls = push_urls(repo, remote) or [_rewritten(repo, remote, "pushinsteadof", "insteadof")]
    return remote == own or all(any(has_same_readers(url, ours) for ours in push_urls(repo, own)) for url in urls)


def has_same_readers(url: str, other: str) -> bool:
    """Whether two URLs name one repo on one host. A project's mirror on another host may well be public."""
    return url == other or normalise_url(url) == normalise_url(other)


def fetched_patterns(repo: Repo, remote: str) -> list[str]:
    """The remote's refs that a plain `git fetch` keeps remote-tracking refs for."""
    specs = repo.config.all(f"remote.{remote}.fetch")
    return [spec.lstrip("+").partition(":")[0] for spec in specs if ":refs/remotes/" in spec]


def upstream(repo: Repo, branch: str) -> tuple[str, str]:
    """The remote and the ref there that `git pull` uses."""
    return repo.config.get(f"branch.{branch}.remote"), repo.config.get(f"branch.{branch}.merge")


def push_remote(repo: Repo, branch: str) -> str:
    """The remote or URL that a bare `git push` on this branch goes to; empty when the config names none."""
    config = repo.config
    return config.get(f"branch.{branch}.pushremote") or config.get("remote.pushdefault") or upstream(repo, branch)[0]


def push_destination(repo: Repo, branch: str, remote: str) -> str:
    """The ref on `remote` that a plain push of `branch` updates."""
    if mapped := _map_ref(repo.config.all(f"remote.{remote}.push"), HEADS + branch):
        return mapped
    pulls_from, merged = upstream(repo, branch)
    follows_upstream = repo.config.get("push.default") in ("upstream", "tracking") and pulls_from == remote
    return merged if follows_upstream and merged else HEADS + branch


def tracking_ref(repo: Repo, remote: str, ref: str) -> str:
    """The local ref that git updates once `ref` is pushed; empty when the fetch refspec does not cover it."""
    return _map_ref(repo.config.all(f"remote.{remote}.fetch"), ref)


def _map_ref(refspecs: list[str], ref: str) -> str:
    """The target that these refspecs give a ref; empty when none does."""
    if any(spec.startswith("^") and _match(spec[1:], ref) is not None for spec in refspecs):
        return ""
    for spec in refspecs:
        source, _, target = spec.lstrip("+").partition(":")
        if target and (middle := _match(source, ref)) is not None:
            return target.replace("*", middle)
    return ""


def _match(pattern: str, ref: str) -> str | None:
    """The part of `ref` that the `*` stands for; None when the pattern does not match."""
    before, star, after = pattern.partition("*")
    if not star:
        return "" if pattern == ref else None
    return ref[len(before) : len(ref) - len(after)] if ref.startswith(before) and ref.endswith(after) else None


def pull_rebases(repo: Repo, branch: str) -> str:
    """How `git pull` rebases this branch: "true", "merges" and so on; empty when it merges."""
    setting = repo.config.get(f"branch.{branch}.rebase") or repo.config.get("pull.rebase")
    return "" if setting.lower() in ("false", "no", "off", "0") else setting.lower()


# Tell when two remote URLs name the same repo.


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
