"""Keep a diff of each dirty repo, on this machine only."""

import os
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.machine.repo_state import RepoState, repo_name
from hyphae.records.names import file_stem
from hyphae.store.cache import is_settled
from hyphae.store.ignored_files import RULES, machine_file
from hyphae.store.layout import PATCHES, STORE, in_store
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import list_folder, read_text, remove_file, signature, write_file

# Git skips what comes before the first diff, so a patch can say where it belongs and still be a plain patch.
HEADER = "# hyphae patch, format 1\n"
MARKS = "patch-marks"  # in the cache: how each repo stood when its patch was made


class NewPatch(NamedTuple):
    stem: str
    data: bytes


def settle_patches(store: Store, surveys: list[RepoState], *, renew: bool) -> list[str]:
    """Remove the patches of clean repos, with `renew` make those of dirty ones, and return the names of all."""
    dirty = [survey for survey in surveys if renew and not survey.entry["clean"]]
    if dirty and (link := next(filter(os.path.islink, (store.folder, f"{store.folder}/{PATCHES}")), "")):
        store.report.notify(f"No patch was saved: {store.display(link)} is a symlink. Replace it with a folder.")
        dirty = []
    folders, marks = _local_folders(store), {survey.entry["path"]: _mark(survey) for survey in dirty}
    current = _with_current_patch(store, marks, folders) if marks else set()
    dirty = [survey for survey in dirty if survey.entry["path"] not in current]
    made = _make(store, dirty) if dirty else {}
    if not (made or any(map(os.path.isdir, folders))):
        return []
    outdated = {survey.entry["path"] for survey in surveys if survey.repo and survey.entry["clean"]} | set(made)
    with store.lock:
        tracked = _tracked(store) if made else set()
        for folder in folders:
            for name, owner in _owners(folder).items():
                if owner in outdated and name not in tracked:
                    remove_file(f"{folder}/{name}")
        # Another repo may have the same folder name, and an older store may track a patch of this name.
        taken = {*tracked, *(name for folder in folders for name in list_folder(folder))}
        _save(store, list(filter(None, made.values())), taken)
        _hide_exposed(store, surveys)
        if made:
            store.cache.save(MARKS, store.cache.load(MARKS, {}) | {path: marks[path] for path in made})
    return [name for folder in folders for name in _owners(folder)]


def _mark(survey: RepoState) -> object:
    """Changes whenever the repo's diff does. None while a file is so new that a second edit might not show."""
    repo, status = survey.repo, survey.status
    assert repo and status
    paths = (f"{repo.root}/{file}" for file in status.dirty if not in_store(file))
    signatures = [signature(os.lstat(path)) if os.path.lexists(path) else None for path in paths]
    if not all(is_settled(its[0]) for its in signatures if its):
        return None
    return repo.head, survey.entry["branch"], survey.entry["remote"], status.dirty, status.untracked, signatures


def _with_current_patch(store: Store, marks: dict[str, object], folders: list[str]) -> set[str]:
    made_at = store.cache.load(MARKS, {})
    owners = {owner for folder in folders for owner in _owners(folder).values()}
    return {path for path in owners & marks.keys() if marks[path] and marks[path] == made_at.get(path)}


def _local_folders(store: Store) -> list[str]:
    """Patches lie in the work tree, unless git would show them there."""
    in_work_tree = f"{store.folder}/{PATCHES}"
    is_linked = os.path.islink(store.folder) or os.path.islink(in_work_tree)
    return [store.private.patches] if is_linked else [in_work_tree, store.private.patches]


def _save(store: Store, patches: list[NewPatch], taken: set[str]) -> None:
    for patch in patches:
        names = (f"{patch.stem}-{number}.patch" for number in range(2, len(taken) + 3))
        name = next(name for name in (f"{patch.stem}.patch", *names) if name not in taken)
        taken.add(name)
        write_file(_place_for(store, name), patch.data, durable=False)


def _place_for(store: Store, name: str) -> str:
    """Under hyphae's own .gitignore, which outranks every rule above it, git need not be asked."""
    folder = f"{store.folder}/{PATCHES}"
    if read_text(f"{folder}/.gitignore") == RULES[PATCHES] and not os.path.islink(f"{folder}/.gitignore"):
        return f"{folder}/{name}"
    return machine_file(store, f"{PATCHES}/{name}") or f"{store.private.patches}/{name}"


def _hide_exposed(store: Store, surveys: list[RepoState]) -> None:
    """A pull may have replaced hyphae's .gitignore with a tracked one."""
    status = next((survey.status for survey in surveys if survey.repo is store.repo), None)
    for path in status.untracked if status else []:
        if path.startswith(f"{STORE}/{PATCHES}/") and patch_facts(source := f"{store.repo.root}/{path}"):
            import shutil

            os.makedirs(store.private.patches, exist_ok=True)
            shutil.move(source, f"{store.private.patches}/{os.path.basename(path)}")


def _owners(folder: str) -> dict[str, str]:
    """The name of each of hyphae's own patches in a folder, and its repo's path."""
    return {name: facts.get("repo", "") for name in list_folder(folder) if (facts := patch_facts(f"{folder}/{name}"))}


def _tracked(store: Store) -> set[str]:
    return set(map(os.path.basename, store.repo.run("ls-files", "-z", "--", f"{STORE}/{PATCHES}").fields))


def patch_facts(path: str) -> dict[str, str]:
    """What the head of one of hyphae's own patches says; empty for any other file."""
    if os.path.islink(path) or not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        head = file.read(8192).decode("utf-8", "surrogateescape").partition("\ndiff --git ")[0]
    if not head.startswith(HEADER):
        return {}
    return {key: value for key, _, value in (line[2:].partition(": ") for line in head.split("\n")[1:])}


def available_patches(store: Store, *, own: bool = True) -> dict[str, str]:
    """Each patch's name and path. Without `own`, only those that the extension for goose wrote."""
    found: dict[str, str] = {}
    for folder in _local_folders(store):
        for name in list_folder(folder):
            if name.endswith(".patch") and (own or not patch_facts(f"{folder}/{name}")):
                found[f"local/{name}" if name in found else name] = f"{folder}/{name}"
    return found


def _make(store: Store, dirty: list[RepoState]) -> dict[str, NewPatch | None]:
    """The patch for each repo, by its path. None where nothing is left of its changes."""
    from hyphae.machine.patches.diffs import uncommitted_diff, without_secrets
    from hyphae.records.secrets import strip_credentials

    made: dict[str, NewPatch | None] = {}
    for survey, diff in zip(dirty, in_parallel(lambda survey: uncommitted_diff(store, survey), dirty), strict=True):
        entry, repo = survey.entry, survey.repo
        if isinstance(diff, HyphaeError):
            store.report.notify(f"{repo_name(entry)}: no patch was saved. {diff}")
        elif repo and (diff := without_secrets(store, repo, diff)):
            facts = {"repo": entry["path"], "remote": strip_credentials(entry["remote"]), "root": entry["root_commit"]}
            facts |= {"branch": entry["branch"], "base": repo.head}
            lines = (f"# {key}: {value}\n" for key, value in facts.items() if "\n" not in value)
            head = (HEADER + "".join(lines)).encode("utf-8", "surrogateescape")
            stem = file_stem(f"{entry['branch'].replace('/', '-') or 'detached'}--{repo_name(entry)}")
            made[entry["path"]] = NewPatch(stem, head + diff)
        else:
            made[entry["path"]] = None
    return made
