"""What git's attributes and ignore rules say about a path."""

from hyphae.git.repo import Repo
from hyphae.system.child_process import encode

LFS = "lfs"


def filters_of(repo: Repo, paths: list[str]) -> dict[str, str]:
    """The filter, such as LFS or git-crypt, that changes each of these files which has one as it is committed."""
    defined = {key[len("filter.") :].rpartition(".")[0] for key in repo.config.values if key.startswith("filter.")}
    if not (defined and paths):
        return {}
    fields = repo.must("check-attr", "-z", "--stdin", "filter", stdin=encode("\0".join(paths))).fields
    return {path: name for path, name in zip(fields[::3], fields[2::3], strict=True) if name in defined}


def is_ignored(repo: Repo, path: str) -> bool:
    """False for a tracked file, whatever the rules say."""
    return repo.run("check-ignore", "-q", "--", path).ok


def ignore_rule(repo: Repo, path: str) -> str:
    """The rule that decides whether a path is ignored, such as `.gitignore:3: *.yaml`; empty when none matches."""
    fields = repo.run("check-ignore", "-v", "-z", "--no-index", "--stdin", stdin=encode(path)).fields
    return f"{fields[0]}:{fields[1]}: {fields[2]}" if fields else ""
