"""Steps that the safety tests share. Those that no hook takes part in run in this process, for speed."""

from hyphae.handoff.germinate import germinate
from hyphae.store.store import open_store
from hyphae.threads.listing import primordia
from hyphae.threads.senescence import senescence
from hyphae.threads.sporulate import sporulate

RETRY = ".hyphae/active/retry.yaml"
# Made here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
# With this, a closed file is too unlike the open one for git to see a rename.
LONG_SUMMARY = "\n".join(f"Result number {number} of the long investigation" for number in range(60))


def save(clone, name="retry", **fields):
    flags = {flag: fields.pop(flag, False) for flag in ("append", "reopen")}
    with clone.inside():
        return sporulate(open_store(), name, fields, **flags)


def close(clone, name="retry", summary=""):
    with clone.inside():
        return senescence(open_store(), name, summary)


def ask(clone, action, *arguments, cwd="", **options):
    """An action's result, with its notices."""
    with clone.inside():
        store = open_store(str(clone.path / cwd))
        return store.report.added_to(action(store, *arguments, **options))


def resume(clone, *names, fetch=False):
    return ask(clone, germinate, names or ["retry"], fetch=fetch, force_fetch=fetch)


def rows(clone):
    return {row["thread_name"]: row for row in ask(clone, primordia)["threads"]}


def lines(**changed):
    """A file of 30 numbered lines, with some replaced: `lines(n3="Three")`."""
    return "".join(f"{changed.get(f'n{number}', f'line {number}')}\n" for number in range(1, 31))


def commit_store(clone):
    clone.git("add", "-A", ".hyphae")
    clone.git("commit", "-q", "-m", "Keep my threads")


def publish(clone):
    commit_store(clone)
    clone.git("push", "-q", "--no-verify", "-u", "origin", "HEAD")


def store_files(clone):
    """The capsules in a work tree."""
    paths = (path for part in ("active", "history") for path in (clone.path / ".hyphae" / part).glob("*.y*ml"))
    return {str(path.relative_to(clone.path / ".hyphae")): path.read_text("utf-8") for path in paths}


def pull_and_resolve(clone, how="--no-rebase"):
    """Returns whether git stopped at a conflict."""
    if not clone.git("pull", how, code=None).returncode:
        return False
    step = clone.json("resolve")["next"]
    assert step == ("git rebase --continue" if how == "--rebase" else "git commit")
    clone.git(*step.split()[1:])
    assert clone.status() == ""
    return True
