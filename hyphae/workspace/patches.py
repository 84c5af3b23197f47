"""Which diffs of uncommitted work are kept, and which of them may travel."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, RecordError
from hyphae.store.files import list_folder, remove_file, write_file
from hyphae.store.identity import file_id
from hyphae.store.layout import PATCHES, POLICY
from hyphae.store.store import Store
from hyphae.workspace.parallel import in_parallel
from hyphae.workspace.repos import home_users
from hyphae.workspace.survey import Survey, repo_name

# Git skips what comes before the first diff, so a patch can say where it belongs and still be a plain patch.
HEADER = "# hyphae patch, format 1\n"


def policy_allows_patches(store: Store) -> bool:
    """A policy that cannot be read means no."""

    def derive(data: bytes, _: str) -> bool:
        from hyphae.records.policy import patches_allowed

        return patches_allowed(data)

    for folder in dict.fromkeys((store.folder, store.content_folder)):
        if os.path.lexists(path := f"{folder}/{POLICY}"):
            try:
                return bool(store.cache.of_file("policy", path, derive))
            except RecordError as error:
                store.report(path, error)
                break
    return False


def clone_consents(store: Store) -> bool:
    default = store.is_home or bool(home_users(store))
    return store.config.flag("hyphae.patches", store.repo.config.flag("hyphae.patches", default))


def settle_patches(store: Store, surveys: list[Survey], *, renew: bool) -> list[str]:
    """Bring the patches in line with the repos, and return their names. Those that may travel are always renewed."""
    dirty = [survey for survey in surveys if not survey.entry["clean"]]
    allowed = policy_allows_patches(store)
    travels = allowed and clone_consents(store)
    if allowed and dirty and "hyphae.patches" not in store.config.values and not travels:
        store.notify(
            "The policy lets diffs travel, but this clone has not agreed. To agree: git config hyphae.patches true"
        )
    made = _make(store, dirty) if dirty and (renew or travels) else {}
    local, shared = f"{store.folder}/{PATCHES}", f"{PATCHES}/{store.machine_id}"
    if not (made or os.path.isdir(local) or os.path.isdir(store.state.path(shared))):
        return []
    clean = {survey.entry["path"] for survey in surveys if survey.repo and survey.entry["clean"]}
    outdated = clean | {path for path, _, _ in made.values()}
    with store.lock:
        for name in list_folder(store.ignored_path(f"{PATCHES}/x").removesuffix("/x")):
            if name not in made and patch_facts(f"{local}/{name}").get("repo") in outdated:
                remove_file(f"{local}/{name}")
        for path in store.state.names(shared):
            if not travels or patch_facts(store.state.path(path)).get("repo") in outdated:
                store.state.write(path, None)
        for name, (_, whole, public) in made.items():
            write_file(f"{local}/.gitignore", "*\n", durable=False)  # holds even after `uninstall`
            write_file(f"{local}/{name}", whole, durable=False)
            if travels and public:
                store.state.write(f"{shared}/{name}", public)
    return [name for name in list_folder(local) if patch_facts(f"{local}/{name}")]


def patch_facts(path: str) -> dict[str, str]:
    """What the head of one of hyphae's own patches says; empty for any other file."""
    if os.path.islink(path) or not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        head = file.read(8192).decode("utf-8", "surrogateescape").partition("\ndiff --git ")[0]
    if not head.startswith(HEADER):
        return {}
    return {key: value for key, _, value in (line[2:].partition(": ") for line in head.split("\n")[1:])}


def available_patches(store: Store) -> dict[str, str]:
    """Each patch's name and path. Other machines' come first, as those are the ones to apply here."""
    found: dict[str, str] = {}
    for machine in list_folder(store.state.path(PATCHES)):
        for path in store.state.names(f"{PATCHES}/{machine}") if machine != store.machine_id else []:
            name = os.path.basename(path)
            found[f"{machine}/{name}" if name in found else name] = store.state.path(path)
    local = f"{store.folder}/{PATCHES}"
    for name in [] if os.path.islink(store.folder) or os.path.islink(local) else list_folder(local):
        if name.endswith(".patch"):
            found[f"local/{name}" if name in found else name] = f"{local}/{name}"
    return found


def _make(store: Store, dirty: list[Survey]) -> dict[str, tuple[str, bytes, bytes]]:
    """For each patch's name: its repo's path, the whole patch, and the part of it that may travel."""
    from hyphae.records.names import file_stem
    from hyphae.records.secrets import strip_credentials
    from hyphae.workspace.diffs import fit_to_travel, uncommitted_diff

    travels = policy_allows_patches(store) and clone_consents(store)
    made = {}
    for survey, diff in zip(dirty, in_parallel(lambda survey: uncommitted_diff(store, survey), dirty), strict=True):
        entry, repo = survey.entry, survey.repo
        if isinstance(diff, HyphaeError):
            store.notify(f"{repo_name(entry)}: no patch was saved. {diff}")
        elif diff and repo:
            facts = {"repo": entry["path"], "remote": strip_credentials(entry["remote"]), "root": entry["root_commit"]}
            lines = (f"# {key}: {value}\n" for key, value in {**facts, "base": repo.head}.items() if "\n" not in value)
            head = (HEADER + "".join(lines)).encode("utf-8", "surrogateescape")
            stem = file_stem(f"{entry['branch'].replace('/', '-') or 'detached'}--{repo_name(entry)}")
            name = f"{stem}.patch" if f"{stem}.patch" not in made else f"{stem}-{file_id(entry['path'])[-8:]}.patch"
            public = fit_to_travel(store, repo, diff) if travels and repo.config.flag("hyphae.patches", True) else b""
            made[name] = (entry["path"], head + diff, public and head + public)
    return made
