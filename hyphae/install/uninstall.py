"""uninstall: take out hooks, config, ignore rules and attributes. The data stays."""

import os
from collections.abc import Iterator

from hyphae.conversation.folder import own_conversations
from hyphae.errors import HyphaeError
from hyphae.git.remotes import state_remote
from hyphae.git.repo import Repo
from hyphae.install.hooks.installing import remove_hooks
from hyphae.install.init import withdraw_parcel
from hyphae.install.program import manual_path, remove_scripts
from hyphae.install.wiring import BeforeInit, set_driver, set_refspec
from hyphae.machine.own_records import on_no_remote, own_records
from hyphae.machine.repos import home_users, set_home_user
from hyphae.machine.what_stays import what_stays
from hyphae.parcel.key import key_file
from hyphae.parcel.remote import PULLED
from hyphae.results import Uninstalled
from hyphae.store.commit import describe_files
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.layout import FRUIT, STORE, TAG, PrivateFiles
from hyphae.store.notes import EVENTS, REMINDERS
from hyphae.store.store import Report, Store, exclude_file, store_of
from hyphae.store.visibility import rule_files
from hyphae.system import marked_blocks
from hyphae.system.files import expand, home_as_tilde, write_file
from hyphae.text.lines import counted
from hyphae.travel.push import disarm_all
from hyphae.work.stays import STASH, UNCOMMITTED, UNPUSHED

CODE_IN_WORDS = {UNPUSHED: ("unpushed commit",), UNCOMMITTED: ("uncommitted file",), STASH: ("stash", "stashes")}


def uninstall(folder: str = "", *, terminal: bool = False) -> tuple[Store, Uninstalled]:
    """Returns the store that the clone had, and the result."""
    here = Repo(expand(folder), inherit=not folder)
    try:
        store = store_of(here)
    except HyphaeError:  # a home that has gone must not keep the hooks here
        store = Store(here, here)
    store.caller.terminal = terminal
    kept = store.content_folder
    if store.exists:
        withdraw_parcel(store)
        if only_here := list(_only_here(store)):
            flags = " --auto" * allows_drafts(store) + " --code" * agreed_to_code(store)
            store.report.notify(
                f"Now only on this machine: {', '.join(only_here)}. To send that again: git hyphae init{flags}",
                routine=True,
            )
    left = list(_what_is_left(store, here))
    if store.is_home:
        set_home_user(store, here.main_root, uses=False)
        if not home_users(store) and BeforeInit(store.repo).is_home_only:
            _take_out(store.repo, store.report)
    _take_out(here, store.report)
    return store, {"status": "uninstalled", "kept": home_as_tilde(kept), "left": left}


def _only_here(store: Store) -> Iterator[str]:
    """What the parcel held the only other copy of."""
    yield from describe_files(on_no_remote(store, own_records(store)))
    if store.here and agreed_to_code(store):
        roots = set(map(home_as_tilde, store.here.work_trees()))
        stays = [item for item in what_stays(store) if item["repo"] in roots]
        for kind, words in CODE_IN_WORDS.items():
            if count := sum(item["count"] for item in stays if item["kind"] == kind):
                yield counted(count, *words)
    if conversations := own_conversations(store):
        yield counted(len(conversations), "conversation")
    if reminders := store.notes.names(REMINDERS):
        yield counted(len(reminders), "reminder")
    if store.notes.names(EVENTS):
        yield "this clone's activity"


def _what_is_left(store: Store, here: Repo) -> Iterator[str]:
    """What uninstall leaves, beside the store's own files."""
    if os.path.isdir(private := PrivateFiles(here).folder):
        yield f"your earlier saves and set-aside work, in {home_as_tilde(private)}"
    if own_conversations(store):
        yield f"your conversations with agents, in {home_as_tilde(store.project_private.conversations)}"
    if store.setup.is_side and store.unrefreshed_state.base:
        remote = state_remote(store.repo) or "the remote"
        yield f"{store.unrefreshed_state.ref} here and on {remote}, which holds your threads"
    for path in rule_files(store):
        yield f"{store.display(path)}, which keeps the threads of unpushed branches from git add"
    if os.path.exists(key_file()):
        yield f"your key, in {home_as_tilde(key_file())}"
    if os.path.isfile(manual_path()):
        yield f"the man page {home_as_tilde(manual_path())}"


def _take_out(repo: Repo, report: Report) -> None:
    own = Store(repo, repo, report=report)
    disarm_all(repo)
    remove_hooks(own)
    if BeforeInit(repo).lfs_came_later and not os.path.lexists(f"{repo.hooks_dir}/pre-push"):
        repo.run("lfs", "update", hooks=True)  # the stub has stood in for its hooks, which large files need
    set_driver(repo, wanted=False)
    set_refspec(own, wanted=False)
    if pulled := [ref for ref in repo.refs() if ref.startswith(PULLED)]:  # copies of other clones' parcels
        repo.must("update-ref", "--stdin", stdin="".join(f"delete {ref}\n" for ref in pulled).encode())
    if marked_blocks.block_lines(exclude_file(repo)):
        for root in repo.work_trees():
            _keep_ignored(f"{root}/{STORE}")
    marked_blocks.set_lines(exclude_file(repo), [])
    remove_scripts(repo)
    if gone := BeforeInit(repo).put_back():
        report.notify(f"These settings went too: {', '.join(gone)}", routine=True)


def _keep_ignored(folder: str) -> None:
    """Ignore this machine's own files from inside the store. Else `git add -A` would now publish them."""
    local = [name for name in (FRUIT, TAG) if os.path.exists(f"{folder}/{name}")]
    if local and not os.path.islink(folder) and not os.path.lexists(f"{folder}/.gitignore"):
        write_file(f"{folder}/.gitignore", "".join(f"/{name}\n" for name in (".gitignore", *local)))
