"""Which diffs of uncommitted work are kept, and which of them may travel."""

from __future__ import annotations

import os

from hyphae.errors import HyphaeError, NotFoundError, RecordError
from hyphae.git.status import Status
from hyphae.machine.repo_state import Survey, repo_name
from hyphae.machine.repos import home_users, open_listed
from hyphae.store.cache import is_settled
from hyphae.store.consent import read_policy
from hyphae.store.layout import PATCHES, POLICY, STORE, in_store
from hyphae.store.store import Store
from hyphae.system.child_process import in_parallel
from hyphae.system.files import expand, list_folder, read_text, remove_file, signature, write_file

# Git skips what comes before the first diff, so a patch can say where it belongs and still be a plain patch.
HEADER = "# hyphae patch, format 1\n"
CONSENT = "hyphae.patches"
MARKS = "patch-marks"  # in the cache: how each repo stood when its patch was made


def patches_travel(store: Store) -> bool:
    return policy_allows_patches(store) and clone_consents(store)


def policy_allows_patches(store: Store) -> bool:
    """A policy that cannot be read means no."""
    for folder in dict.fromkeys((store.folder, store.content_folder)):
        if os.path.lexists(path := f"{folder}/{POLICY}"):
            try:
                return read_policy(store, path) is True
            except RecordError as error:
                store.report_unreadable(path, error)
                break
    return False


def clone_consents(store: Store) -> bool:
    """A no in the project or in its home outweighs a yes in the other."""
    answers = [config.flag(CONSENT) for config in (store.config, store.repo.config) if CONSENT in config.values]
    return all(answers) if answers else store.is_home or bool(home_users(store))


class NewPatch:
    """`whole` stays on this machine. `public` is the part that may travel, if any."""

    def __init__(self, stem: str, whole: bytes, public: bytes) -> None:
        self.stem, self.whole, self.public = stem, whole, public


def settle_patches(store: Store, surveys: list[Survey], *, renew: bool) -> list[str]:
    """Bring the patches in line with the repos, and return their names. Those that may travel are always renewed."""
    dirty = [survey for survey in surveys if not survey.entry["clean"]]
    allowed = policy_allows_patches(store)
    travels = allowed and clone_consents(store)
    if allowed and dirty and not travels and not any(CONSENT in c.values for c in (store.config, store.repo.config)):
        store.report.notify(
            f"The policy lets diffs travel, but this clone has not agreed. To agree: git config {CONSENT} true"
        )
    if dirty and (link := next(filter(os.path.islink, (store.folder, f"{store.folder}/{PATCHES}")), "")):
        store.report.notify(f"No patch was saved: {store.display(link)} is a symlink. Replace it with a folder.")
        dirty = []
    folders, shared = _local_folders(store), f"{PATCHES}/{store.identity.machine_id}"
    marks = {survey.entry["path"]: _mark(survey) for survey in dirty} if renew or travels else {}
    if marks and not travels:
        current = _with_current_patch(store, marks, folders)
        dirty = [survey for survey in dirty if survey.entry["path"] not in current]
    made = _make(store, dirty, travels) if marks and dirty else {}
    if not (made or any(map(os.path.isdir, (*folders, store.state.path(shared))))):
        return []
    covered = {survey.entry["path"] for survey in surveys}
    outdated = {survey.entry["path"] for survey in surveys if survey.repo and survey.entry["clean"]} | set(made)
    with store.lock:
        tracked = _tracked(store) if made else set()
        for folder in folders:
            for name, owner in _owners(folder).items():
                if owner in outdated and name not in tracked:
                    remove_file(f"{folder}/{name}")
        for path in store.state.names(shared):
            owner = patch_facts(store.state.path(path)).get("repo", "")
            if not travels or owner in outdated or (owner not in covered and _is_done_with(store, owner)):
                store.state.write(path, None)
        # Another repo may have the same folder name, and an older store may track a patch of this name.
        taken = {*tracked, *(name for folder in (*folders, store.state.path(shared)) for name in list_folder(folder))}
        _save(store, list(filter(None, made.values())), taken, shared)
        _hide_exposed(store, surveys)
        if made:
            store.cache.save(MARKS, store.cache.load(MARKS, {}) | {path: marks[path] for path in made})
    return [name for folder in folders for name in _owners(folder)]


def _mark(survey: Survey) -> object:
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


def _save(store: Store, patches: list[NewPatch], taken: set[str], shared: str) -> None:
    for patch in patches:
        names = (f"{patch.stem}-{number}.patch" for number in range(2, len(taken) + 3))
        name = next(name for name in (f"{patch.stem}.patch", *names) if name not in taken)
        taken.add(name)
        write_file(_place_for(store, name), patch.whole, durable=False)
        if patch.public:
            store.state.write(f"{shared}/{name}", patch.public)


def _place_for(store: Store, name: str) -> str:
    """Under hyphae's own .gitignore, which outranks every rule above it, git need not be asked."""
    from hyphae.store.ignored_files import RULES, machine_file

    folder = f"{store.folder}/{PATCHES}"
    if read_text(f"{folder}/.gitignore") == RULES[PATCHES] and not os.path.islink(f"{folder}/.gitignore"):
        return f"{folder}/{name}"
    return machine_file(store, f"{PATCHES}/{name}") or f"{store.private.patches}/{name}"


def _hide_exposed(store: Store, surveys: list[Survey]) -> None:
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


def _is_done_with(store: Store, path: str) -> bool:
    """Whether a repo that this fruit does not cover is gone or clean."""
    try:
        return all(map(in_store, Status(open_listed(store, expand(path))).dirty))
    except HyphaeError as error:
        return isinstance(error, NotFoundError)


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
    """Each patch's name and path: other machines' first, then an older store's, and with `own` this machine's."""
    found: dict[str, str] = {}
    for machine in list_folder(store.state.path(PATCHES)):
        for path in store.state.names(f"{PATCHES}/{machine}") if machine != store.identity.machine_id else []:
            name = os.path.basename(path)
            found[f"{machine}/{name}" if name in found else name] = store.state.path(path)
    for folder in _local_folders(store):
        for name in list_folder(folder):
            if name.endswith(".patch") and (own or not patch_facts(f"{folder}/{name}")):
                found[f"local/{name}" if name in found else name] = f"{folder}/{name}"
    return found


def _make(store: Store, dirty: list[Survey], travels: bool) -> dict[str, NewPatch | None]:
    """The patch for each repo, by its path. None where the changes cancel out."""
    from hyphae.machine.patches.diffs import fit_to_travel, uncommitted_diff
    from hyphae.records.names import file_stem
    from hyphae.records.secrets import strip_credentials

    made: dict[str, NewPatch | None] = {}
    for survey, diff in zip(dirty, in_parallel(lambda survey: uncommitted_diff(store, survey), dirty), strict=True):
        entry, repo = survey.entry, survey.repo
        if isinstance(diff, HyphaeError):
            store.report.notify(f"{repo_name(entry)}: no patch was saved. {diff}")
        elif diff and repo:
            facts = {"repo": entry["path"], "remote": strip_credentials(entry["remote"]), "root": entry["root_commit"]}
            facts |= {"branch": entry["branch"], "base": repo.head}
            lines = (f"# {key}: {value}\n" for key, value in facts.items() if "\n" not in value)
            head = (HEADER + "".join(lines)).encode("utf-8", "surrogateescape")
            stem = file_stem(f"{entry['branch'].replace('/', '-') or 'detached'}--{repo_name(entry)}")
            public = fit_to_travel(store, repo, diff) if travels and repo.config.flag(CONSENT, True) else b""
            made[entry["path"]] = NewPatch(stem, head + diff, public and head + public)
        else:
            made[entry["path"]] = None
    return made
