"""What the workspace tests share."""

import os

TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
POLICY = "policy:\n  patches_cross_machine: {}\n"
LINES = "".join(f"line {number}\n" for number in range(1, 21))


def listed(store, remote, folder=None):
    """A clone without hyphae on the machine of `store`, which lists it."""
    clone = store.machine.clone(remote, folder, init=None)
    store.git("config", "--add", "hyphae.repo", clone.path)
    return clone


def push_from_elsewhere(world, remote, name="theirs.txt", content=None, branch="main"):
    clone = world.host.clone(remote, f"colleague-{os.urandom(3).hex()}", "--branch", branch, init=None)
    commit = clone.commit(name, content)
    clone.git("push", "-q")
    return commit


def by_name(entries):
    return {os.path.basename(entry["path"]): entry for entry in entries}


def statuses(reply):
    return {name: entry["status"] for name, entry in by_name(reply["results"]).items()}


def picture(clone):
    """All of a clone that its user can see, but for what a fetch changes."""
    files = {
        str(path.relative_to(clone.path)): path.read_bytes()
        for path in clone.path.rglob("*")
        if path.is_file() and not {".git", "patches", "fruit.yaml"} & set(path.relative_to(clone.path).parts)
    }
    refs = clone.out("for-each-ref", "refs/heads", "refs/stash", "refs/tags")
    return files, refs, clone.rev(), clone.status(), clone.out("ls-files", "--stage")


def start_a_rebase(clone):
    """One that stops at a conflict."""
    clone.git("switch", "-q", "-c", "onto")
    clone.commit("README.md", "one\n")
    clone.git("switch", "-q", "main")
    clone.commit("README.md", "two\n")
    clone.git("rebase", "onto", code=1)


def everything_in(remote):
    return remote.git("cat-file", "--batch-all-objects", "--batch").stdout


def everything_with_the_key(remote):
    """Every object, and the notes of the user's parcels."""
    return everything_in(remote) + "".join(text for notes in remote.notes().values() for text in notes.values())
