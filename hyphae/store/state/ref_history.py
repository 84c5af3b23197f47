"""How the state ref's new tip relates to the commit that this clone last took in, also after a rewind or a purge."""

from __future__ import annotations

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.system.files import read_text

# On the first commit after a rewind or a purge: the lost commit whose files it carries on from.
RESUMES = "Hyphae-Resumes"


def follows(repo: Repo, base: str, tip: str) -> bool:
    """Whether `tip` descends from `base`. `git fetch --depth` cuts the history in between, which is no rewind."""
    if repo.is_ancestor(base, tip):
        return True
    if not read_text(f"{repo.common_dir}/shallow"):
        return False
    roots = repo.run("rev-list", "--max-parents=0", tip).text.split()
    # A first commit has no parent line. One where history was cut keeps it.
    is_cut = any("\nparent " in repo.run("cat-file", "commit", root).text.partition("\n\n")[0] for root in roots)
    return is_cut and bool(objects.present(repo, [base])) and not repo.is_ancestor(tip, base)


def last_shared(repo: Repo, base: str, tip: str) -> str:
    """The newest commit whose files both `base` and `tip` grew from; empty when none is known."""
    if not (tip and objects.present(repo, [base])):
        return ""
    logged = repo.run("log", "--no-show-signature", f"--format=%(trailers:key={RESUMES},valueonly)", tip, f"^{base}")
    if resumed := next((word for word in logged.text.split() if is_commit_id(word)), ""):
        # The history is one line, so a commit that this clone never had came after its own.
        return repo.merge_base(base, resumed) if objects.present(repo, [resumed]) else base
    return repo.merge_base(base, tip)


def earlier_blobs(repo: Repo, commit: str) -> set[str]:
    """The ids of all that the history of `commit` has held."""
    return {line.partition(" ")[0] for line in repo.run("rev-list", "--objects", commit).text.split("\n")}


def is_commit_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")
