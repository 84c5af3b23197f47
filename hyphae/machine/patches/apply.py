"""apply: bring a patch of uncommitted work into its repo, whole or not at all."""

import contextlib
import os

from hyphae.errors import HyphaeError, NotFoundError, RecordError, explain
from hyphae.git import objects
from hyphae.git.commits import EntryChange, changes_between
from hyphae.git.index import PLAIN_INDEX, index_entries, scratch_index
from hyphae.git.repo import Repo
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, is_unsafe_path, obstacles
from hyphae.git.work_tree.writer import PreparedFiles
from hyphae.machine.fruits import Fruits
from hyphae.machine.locate import Locator
from hyphae.machine.patches.diffs import LOCAL_LIMIT
from hyphae.machine.patches.saving import available_patches, patch_facts
from hyphae.machine.repo_state import repo_name
from hyphae.results import Applied
from hyphae.store.layout import STORE
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde, read_file, scratch_folder
from hyphae.text.lines import some_of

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
            changes = changes_between(repo, head, tree)
            result["files"] = list(changes)
            _write(store, repo, changes)
    except HyphaeError as error:
        return {**result, "status": "conflict", "message": f"Nothing was changed in {place}: {str(error).rstrip('.')}."}
    if not result["files"]:
        return {**result, "message": f"{place} has these changes already."}
    branch = facts.get("branch")
    is_elsewhere = branch and branch != repo.branch()
    elsewhere = f" The patch was made on {branch}, which is not checked out." if is_elsewhere else ""
    return {**result, "message": f"Changed {len(result['files'])} file(s) in {place}.{elsewhere}"}


def _is_applied(repo: Repo, patch: bytes) -> bool:
    check = (*APPLY, "--check")
    return repo.run(*check, "--reverse", stdin=patch).ok and not repo.run(*check, stdin=patch).ok


def _write(store: Store, repo: Repo, changes: dict[str, EntryChange]) -> None:
    """Change the work tree's files, which must be as HEAD has them. The index stays as it is."""
    if unsafe := [path for path in changes if is_unsafe_path(path)]:
        raise HyphaeError(f"{some_of(unsafe)} leads outside the work tree or into .git")
    before = {path: FileVersion(change.olds[0]) for path, change in changes.items()}
    after = {path: FileVersion(change.new) for path, change in changes.items()}
    edited = FilesOnDisk(repo, changes).differing({path: [version] for path, version in before.items()})
    staged = [path for path, entry in index_entries(repo, changes).items() if entry != before[path].entry]
    if in_the_way := sorted({*edited, *staged, *obstacles(repo, after)}):
        raise HyphaeError(f"it would overwrite your changes to {some_of(in_the_way, 10)}. Commit or move them first")
    with scratch_folder(store.private.tmp, "new") as new, scratch_folder(store.private.tmp, "old") as old:
        patched, original = PreparedFiles(repo, after, new), PreparedFiles(repo, before, old)
        try:
            patched.put_in_place()
        except OSError as error:
            with contextlib.suppress(OSError):  # the file that could not be replaced cannot be put back either
                original.put_in_place()
            raise explain(error) from None


def _patched_tree(store: Store, repo: Repo, head: str, patch: bytes, base: str) -> str:
    """HEAD with the patch in it, worked out beside the user's index and work tree."""
    with scratch_index(repo, store.private.tmp) as index, scratch_folder(store.private.tmp, "merge") as folder:
        repo.must(*PLAIN_INDEX, "read-tree", head, env=index.env)
        if not repo.run(*PLAIN_INDEX, *APPLY, "--cached", stdin=patch, env=index.env).ok:
            # Older git does a three-way apply only with a work tree.
            scratch = {**index.env, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder}
            merged = repo.run("-C", folder, *PLAIN_INDEX, *APPLY, "--3way", stdin=patch, env=scratch)
            if not merged.ok:
                listed = repo.run("ls-files", "--unmerged", "-z", env=index.env).fields
                files = ", ".join(dict.fromkeys(field.partition("\t")[2] for field in listed))
                cause = f"it conflicts with newer commits in {files}" if files else f"it does not fit ({merged.reason})"
                if base.isalnum() and not repo.resolve(f"{base}^{{commit}}"):
                    raise HyphaeError(
                        f"it was made on commit {base[:7]}, which this clone lacks. Push that there, and pull it here"
                    )
                raise HyphaeError(f"{cause}. Switch to the branch or commit that it was made on")
        return repo.must("write-tree", env=index.env).text


def _choose(store: Store, name: str | None) -> tuple[str, str]:
    patches = available_patches(store)
    if name:
        wanted = os.path.basename(name)  # the extension for goose lists whole paths
        found = [known for known in patches if known in (name, f"{name}.patch")]
        found = found or [known for known in patches if known in (wanted, f"{wanted}.patch")]
    else:
        found = list(available_patches(store, own=False) or patches)
    if len(found) == 1:
        return found[0], patches[found[0]]
    if found:
        raise HyphaeError(f"There are several patches: {', '.join(found)}.", "Name one.", patches_available=found)
    hint = (
        f"These are here: {', '.join(patches)}" if patches else "To bring work from another machine: git hyphae arrive"
    )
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
