"""The refs and the upstream of a work tree's branch, as an arrival reads and sets them."""

from collections.abc import Collection, Mapping

from hyphae.errors import HyphaeError
from hyphae.git.commits import revisions
from hyphae.git.history.rewrite import PUSHED_FROM_HERE
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import before_operation


def is_branch_name(repo: Repo, name: str) -> bool:
    if name.startswith("-") or name == "HEAD":
        return False
    return HEADS + name in repo.refs() or repo.run("check-ref-format", HEADS + name).ok


def work_tree_on(repo: Repo, branch: str) -> str:
    """The other work tree that has a branch checked out, or is rebasing it."""
    for root in (root for root in repo.work_trees() if root != repo.root):
        try:
            other = repo.linked(root)
        except HyphaeError:
            continue
        if other.git_dir != repo.git_dir and branch in (other.branch(), before_operation(other)[0]):
            return root
    return ""


def commits_only_in(repo: Repo, tips: list[str], known: list[str], *, other_refs: bool = False) -> list[str]:
    """The commits of `tips` that none of `known` has, nor with `other_refs` any branch, tag or tracking ref."""
    others = ("--not", "--branches", "--tags", "--remotes") if other_refs else ()
    return repo.must("rev-list", "--ignore-missing", "--stdin", *others, stdin=revisions(tips, known)).text.split()


def pushed_from_here(repo: Repo, tracking: str) -> list[str]:
    """The commits that this clone's own pushes have set a tracking ref to."""
    listing = ("rev-list", "--walk-reflogs", "--fixed-strings", f"--grep-reflog={PUSHED_FROM_HERE}")
    return repo.run(*listing, tracking, "--").text.split() if tracking else []


def set_head(repo: Repo, branch: str, commit: str) -> None:
    """Put HEAD on a branch, or with none detach it at `commit`. The reflog's wording is what `git switch -` reads."""
    why = f"checkout: moving from {repo.branch() or repo.head} to {branch or commit}"
    if branch:
        repo.must("symbolic-ref", "-m", why, "HEAD", HEADS + branch)
    else:
        repo.must("update-ref", "--no-deref", "-m", why, "HEAD", commit)


def set_fetch_refspec(repo: Repo, remote: str, refspec: str, *, present: bool) -> None:
    key = f"remote.{remote}.fetch"
    if (refspec in repo.config.all(key)) != present:
        repo.must("config", *(("--add",) if present else ("--fixed-value", "--unset-all")), key, refspec)
        repo.reload_config()


def set_stashes(repo: Repo, *, add: Mapping[str, str], drop: Collection[str]) -> None:
    """Put commits on the stash list, each with its message, and take others off. What holds already is left."""
    if not (add or drop):
        return
    listed = repo.run("rev-list", "--walk-reflogs", "refs/stash", "--").text.split()
    for number, commit in reversed(list(enumerate(listed))):
        if commit in drop:
            repo.must("stash", "drop", "--quiet", f"stash@{{{number}}}")
    for commit, message in add.items():
        if commit not in listed:
            repo.must("update-ref", "--create-reflog", "-m", message or "stash", "refs/stash", commit)
