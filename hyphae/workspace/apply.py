"""apply: bring a patch of uncommitted work into its repo, whole or not at all."""

from __future__ import annotations

import os
import tempfile

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import Status
from hyphae.store.files import read_file
from hyphae.store.identity import shorten
from hyphae.store.store import Store
from hyphae.workspace.diffs import DIFF_OPTIONS, LOCAL_LIMIT, ScratchIndex
from hyphae.workspace.fruits import Fruits
from hyphae.workspace.locate import Locator
from hyphae.workspace.patches import available_patches, patch_facts
from hyphae.workspace.survey import repo_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results import Applied

APPLY = ("apply", "--whitespace=nowarn")


def apply_patch(store: Store, name: str | None = None) -> Applied:
    name, path = _choose(store, name)
    try:
        patch = read_file(path, LOCAL_LIMIT * 2) or b""
    except RecordError as error:
        raise HyphaeError(
            f"The patch {name} cannot be read: {error}.", "Make it again with: git hyphae fruit"
        ) from None
    repo = _target(store, name, path)
    result: Applied = {"status": "conflict", "patch": name, "target": repo.root, "files": [], "message": ""}
    if repo.run(*APPLY, "--check", "--reverse", stdin=patch).ok and not repo.run(*APPLY, "--check", stdin=patch).ok:
        return {**result, "status": "applied", "message": f"{shorten(repo.root)} has these changes already."}
    head = repo.head or objects.empty_tree(repo)
    try:
        if operation := repo.operation():
            raise HyphaeError(f"a {operation} is in progress there. Finish it first")
        tree = _patched_tree(store, repo, head, patch)
        result["files"] = repo.must("diff-tree", "-r", "-z", "--name-only", "--no-renames", head, tree).fields
        if in_the_way := sorted(set(result["files"]) & set(Status(repo, timeout=None).dirty)):
            raise HyphaeError(
                f"it would overwrite your changes to {', '.join(in_the_way[:10])}. Commit or stash them first"
            )
        if result["files"]:
            applied = repo.run(*APPLY, stdin=repo.must("diff", *DIFF_OPTIONS, head, tree).out)
            if not applied.ok:
                raise HyphaeError(applied.reason)
    except HyphaeError as error:
        return {**result, "message": f"Nothing was changed in {shorten(repo.root)}: {error.message.rstrip('.')}."}
    return {
        **result,
        "status": "applied",
        "message": f"Changed {len(result['files'])} file(s) in {shorten(repo.root)}.",
    }


def _patched_tree(store: Store, repo: Repo, head: str, patch: bytes) -> str:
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
                raise HyphaeError(f"{cause}. Pull, or switch to the branch that it was made on")
        return repo.must("write-tree", env=index).text


def _choose(store: Store, name: str | None) -> tuple[str, str]:
    patches = available_patches(store)
    if name:
        wanted = name if name in patches else os.path.basename(name)
        found = [known for known in patches if known in (wanted, f"{wanted}.patch")]
    else:
        found = [known for known, path in patches.items() if not path.startswith(store.folder + "/")] or list(patches)
    if len(found) == 1:
        return found[0], patches[found[0]]
    if found:
        raise HyphaeError(f"There are several patches: {', '.join(found)}.", "Name one.", patches_available=found)
    hint = f"These are here: {', '.join(patches)}" if patches else "git hyphae germinate fetches and lists them."
    missing = f"There is no patch named '{name}'." if name else "There is no patch to apply."
    raise NotFoundError(missing, hint, patch=name or "", patches_available=list(patches))


def _target(store: Store, name: str, path: str) -> Repo:
    """Only a repo that this machine has listed: a pulled patch cannot choose where it is written."""
    facts, locator = patch_facts(path), Locator(store)
    if facts:
        entries = [
            {"path": facts.get("repo", ""), "remote": facts.get("remote", ""), "root_commit": facts.get("root", "")}
        ]
    else:  # the extension for goose names a patch BRANCH--FOLDER.patch
        named = [entry for fruit in Fruits(store).newest_first()[:1] for entry in fruit.read()["repos"]]
        entries = [entry for entry in named if name.endswith(f"--{repo_name(entry)}.patch")]
        entries = entries or [{"path": name.removesuffix(".patch").rpartition("--")[2]}]
    if repo := locator.among_listed(entries[0]):
        return repo
    raise NotFoundError(
        f"The patch {name} belongs to {entries[0]['path']}, which this machine has not listed.",
        "Run: git hyphae repos add PATH",
        patch=name,
    )
