"""apply: bring a patch of uncommitted work into its repo, whole or not at all."""

from __future__ import annotations

import os
import tempfile

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import Status
from hyphae.machine.known_fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.machine.patches.diffs import DIFF_OPTIONS, LOCAL_LIMIT, ScratchIndex
from hyphae.machine.patches.saving import available_patches, patch_facts
from hyphae.machine.repo_state import repo_name
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.child_process import encode
from hyphae.system.files import read_file, remove_file
from hyphae.system.paths import home_as_tilde

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results.machine import Applied

# The store is merged by its own rules, and a patch must not change the policy.
APPLY = ("apply", "--whitespace=nowarn", f"--exclude={STORE}/*")


def apply_patch(store: Store, name: str | None = None) -> Applied:
    name, path = _choose(store, name)
    try:
        patch = read_file(path, LOCAL_LIMIT * 2) or b""
    except RecordError as error:
        raise HyphaeError(
            f"The patch {name} cannot be read: {error}.", "Make it again with: git hyphae fruit"
        ) from None
    facts = patch_facts(path)
    repo = _target(store, name, facts)
    place = home_as_tilde(repo.root)
    result: Applied = {"status": "applied", "patch": name, "target": repo.root, "files": [], "message": ""}
    try:
        if operation := repo.operation():
            raise HyphaeError(f"a {operation} is in progress there. Finish it first")
        if not _is_applied(repo, patch):
            head = repo.head or objects.empty_tree(repo)
            tree = _patched_tree(store, repo, head, patch, facts.get("base", ""))
            result["files"] = repo.must("diff-tree", "-r", "-z", "--name-only", "--no-renames", head, tree).fields
            _write(repo, head, tree, result["files"])
    except HyphaeError as error:
        return {**result, "status": "conflict", "message": f"Nothing was changed in {place}: {str(error).rstrip('.')}."}
    if not result["files"]:
        return {**result, "message": f"{place} has these changes already."}
    branch = facts.get("branch")
    elsewhere = f" The patch was made on {branch}, which is not checked out." * (
        branch not in (None, "", repo.branch())
    )
    return {**result, "message": f"Changed {len(result['files'])} file(s) in {place}.{elsewhere}"}


def _is_applied(repo: Repo, patch: bytes) -> bool:
    check = (*APPLY, "--check")
    return repo.run(*check, "--reverse", stdin=patch).ok and not repo.run(*check, stdin=patch).ok


def _write(repo: Repo, head: str, tree: str, files: list[str]) -> None:
    """Take the work tree's `files` from `head` to `tree`. The index stays as it is."""
    if not files:
        return
    status = Status(repo, timeout=None)
    # Git finds a file where it needs a folder, or the reverse, only after it has begun to write.
    wanted, folders = set(files), {folder for file in files for folder in _folders_above(file)}
    local = (*status.dirty, *(path for path in status.ignored if not path.endswith("/")))
    touched = (path for path in local if {path.rstrip("/"), *_folders_above(path)} & wanted or path in folders)
    if in_the_way := sorted(touched):
        raise HyphaeError(f"it would overwrite your changes to {', '.join(in_the_way[:10])}. Commit or move them first")
    diff = repo.must("diff", *DIFF_OPTIONS, head, tree).out
    if not (checked := repo.run(*APPLY, "--check", stdin=diff)).ok:
        raise HyphaeError(checked.reason)
    if not (applied := repo.run(*APPLY, stdin=diff)).ok:
        _put_back(repo, head, files)
        raise HyphaeError(applied.reason)


def _put_back(repo: Repo, head: str, files: list[str]) -> None:
    """After a write that failed half way. Each of `files` was as HEAD has it, or absent."""
    tracked = set(repo.must("ls-tree", "-r", "-z", "--name-only", head).fields)
    for path in (f"{repo.root}/{file}" for file in files if file not in tracked):
        if os.path.islink(path) or os.path.isfile(path):
            remove_file(path)
    names = "".join(f"{file}\0" for file in files if file in tracked)
    repo.run("checkout-index", "--force", "-z", "--stdin", stdin=encode(names))


def _folders_above(path: str) -> list[str]:
    return [path[:position] for position, char in enumerate(path) if char == "/"]


def _patched_tree(store: Store, repo: Repo, head: str, patch: bytes, base: str) -> str:
    """HEAD with the patch in it, worked out beside the user's index and work tree."""
    unsplit = ("-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false")
    with ScratchIndex(store) as index, tempfile.TemporaryDirectory(prefix="hyphae-") as folder:
        repo.must(*unsplit, "read-tree", head, env=index)
        if not repo.run(*unsplit, *APPLY, "--cached", stdin=patch, env=index).ok:
            # Older git does a three-way apply only with a work tree.
            scratch = {**index, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder}
            merged = repo.run("-C", folder, *unsplit, *APPLY, "--3way", stdin=patch, env=scratch)
            if not merged.ok:
                listed = repo.run("ls-files", "--unmerged", "-z", env=index).fields
                files = ", ".join(dict.fromkeys(field.partition("\t")[2] for field in listed))
                cause = f"it conflicts with newer commits in {files}" if files else f"it does not fit ({merged.reason})"
                if base.isalnum() and not repo.resolve(f"{base}^{{commit}}"):
                    raise HyphaeError(
                        f"it was made on commit {base[:7]}, which this clone lacks. Push that there, and pull it here"
                    )
                raise HyphaeError(f"{cause}. Switch to the branch or commit that it was made on")
        return repo.must("write-tree", env=index).text


def _choose(store: Store, name: str | None) -> tuple[str, str]:
    patches = available_patches(store)
    if name:
        wanted = os.path.basename(name)  # the extension for goose lists whole paths
        found = [known for known in patches if known in (name, f"{name}.patch")]
        found = found or [known for known in patches if known in (wanted, f"{wanted}.patch")]
    else:
        arrived = [known for known, path in patches.items() if path.startswith(store.private.folder + "/")]
        found = arrived or list(available_patches(store, own=False) or patches)
    if len(found) == 1:
        return found[0], patches[found[0]]
    if found:
        raise HyphaeError(f"There are several patches: {', '.join(found)}.", "Name one.", patches_available=found)
    hint = f"These are here: {', '.join(patches)}" if patches else "git hyphae germinate fetches and lists them."
    missing = f"There is no patch named '{name}'." if name else "There is no patch to apply."
    raise NotFoundError(missing, hint, patch=name or "", patches_available=list(patches))


def _target(store: Store, name: str, facts: dict[str, str]) -> Repo:
    """Only a repo that this machine has listed: a pulled patch cannot choose where it is written."""
    locator = Locator(store)
    if facts:
        entries = [{**facts, "path": facts.get("repo", ""), "root_commit": facts.get("root", "")}]
    else:  # the extension for goose names a patch BRANCH--FOLDER.patch
        named = [entry for fruit in Fruits(store).newest_first() for entry in fruit.read()["repos"]]
        entries = [entry for entry in named if name.endswith(f"--{repo_name(entry)}.patch")]
        entries = entries or [{"path": name.removesuffix(".patch").rpartition("--")[2]}]
    if repo := locator.among_listed(entries[0]):
        return repo
    raise NotFoundError(
        f"The patch {name} belongs to {entries[0]['path']}, which this machine has not listed.",
        "Run: git hyphae repos add PATH",
        patch=name,
    )
