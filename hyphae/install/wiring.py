"""What `init` writes into a clone beside the hooks, how that is kept up to date, and how the clone stood before."""

import os

from hyphae.errors import HyphaeError
from hyphae.git.remotes import state_remote, state_source
from hyphae.git.repo import Config, Repo
from hyphae.install.program import (
    BY_LEFTHOOK,
    UNHEARD,
    has_scripts,
    launcher,
    scripts_are_stale,
    scripts_folder,
    write_scripts,
)
from hyphae.parcel.remote import pull_refspecs
from hyphae.store.layout import STORE, PrivateFiles
from hyphae.store.store import PREFIX, Store
from hyphae.system import marked_blocks
from hyphae.system.files import load_json, read_text, remove_file, remove_if_empty, save_json, write_file
from hyphae.travel.listener import keep_listening, place_listener

DRIVER = {
    "merge.hyphae.driver": launcher("merge-driver", "%O %A %B %P", "exec git merge-file %A %O %B"),
}
ATTRIBUTES = [
    *(f"/{STORE}/**/*.{extension} merge=hyphae" for extension in ("yaml", "yml")),
    f"/{STORE} export-ignore",  # for `git archive`
]
OUR_TARGET = ":refs/hyphae/"  # in a refspec
FOLDERS = ("hooks", "info", "lfs")
FIX = "git hyphae doctor --fix"


def attributes_file(repo: Repo) -> str:
    return os.path.join(repo.common_dir, "info", "attributes")


def has_driver(repo: Repo) -> bool:
    configured = all(repo.config.get(key) == value for key, value in DRIVER.items())
    return configured and marked_blocks.block_lines(attributes_file(repo)) == ATTRIBUTES


def set_driver(repo: Repo, *, wanted: bool = True) -> None:
    repo.set_config({**DRIVER} if wanted else dict.fromkeys(DRIVER))
    marked_blocks.set_lines(attributes_file(repo), ATTRIBUTES if wanted else [])


def has_refspec(store: Store) -> bool:
    return _refspecs(store.repo) == _wanted_refspecs(store)


def set_refspec(store: Store, *, wanted: bool = True) -> None:
    """Make a plain fetch bring the user's own notes and the state ref, as the keys and the settings stand now."""
    repo = store.repo
    present, needed = _refspecs(repo), _wanted_refspecs(store) if wanted else set()
    for key, refspec in present - needed:
        repo.must("config", "--fixed-value", "--unset-all", key, refspec)
    for key, refspec in sorted(needed - present):
        repo.must("config", "--add", key, refspec)
        repo.config.values.setdefault(key, []).append(refspec)
    if present - needed:
        repo.reload_config()


def _refspecs(repo: Repo) -> set[tuple[str, str]]:
    keys = (f"remote.{remote}.fetch" for remote in repo.config.remotes())
    return {(key, refspec) for key in keys for refspec in repo.config.all(key) if OUR_TARGET in refspec}


def _wanted_refspecs(store: Store) -> set[tuple[str, str]]:
    key = f"remote.{state_remote(store.repo)}.fetch"
    # With no refspec, as in a bare clone, `git pull` takes the remote's HEAD. Ours alone would break that.
    has_own = any(OUR_TARGET not in refspec for refspec in store.repo.config.all(key))
    # With a push URL that leads to a fork, a pull would bring the state of the wrong repo.
    is_same_repo = state_source(store.repo) == state_remote(store.repo)
    refspecs = [store.unrefreshed_state.refspec, *pull_refspecs()]
    return {(key, refspec) for refspec in refspecs} if has_own and is_same_repo else set()


class BeforeInit:
    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._path = PrivateFiles(repo).before_init
        self._home_mark = PrivateFiles(repo).home_only

    @property
    def is_home_only(self) -> bool:
        """Whether the repo was set up as a home, and never by an `init` of its own."""
        return os.path.exists(self._home_mark)

    @property
    def lfs_came_later(self) -> bool:
        """Whether Git LFS was first used in this clone after `init`."""
        return "lfs" in load_json(self._path).get("absent", []) and os.path.isdir(f"{self.repo.common_dir}/lfs")

    def take(self, *, as_home: bool = False) -> None:
        """Note how the clone stands, unless an earlier `init` has. `as_home`: it is set up for another project."""
        if not os.path.exists(self._path):
            absent = [name for name in FOLDERS if not os.path.lexists(f"{self.repo.common_dir}/{name}")]
            save_json(self._path, {"settings": self._local_settings(), "absent": absent})
            if as_home:
                write_file(self._home_mark, "", durable=False)
        if not as_home:
            remove_file(self._home_mark)

    def put_back(self) -> list[str]:
        """Restore the `hyphae.*` settings, and remove the folders that init made. Returns the settings that went."""
        if not (before := load_json(self._path)):
            return []
        gone = []
        for key, values in self._local_settings().items():
            earlier = before["settings"].get(key, [])
            gone += [f"{key}={value}" for value in values if value not in earlier]
            if not earlier:
                self.repo.must("config", "--unset-all", key)
            elif values != earlier:
                self.repo.must("config", "--replace-all", key, earlier[0])
                for value in earlier[1:]:
                    self.repo.must("config", "--add", key, value)
        for name in before["absent"]:
            remove_if_empty(f"{self.repo.common_dir}/{name}")
        remove_file(self._path)
        remove_file(self._home_mark)
        return gone

    def _local_settings(self) -> dict[str, list[str]]:
        return Config(self.repo.run("config", "--local", "-z", "--get-regexp", r"^hyphae\.").fields).values


def refresh_installation(store: Store) -> None:
    """Renew what `init` wrote, where the package, a setting or the clone's path has changed since."""
    try:
        for repo in {store.repo, store.here or store.repo}:
            if has_scripts(repo) and scripts_are_stale(repo):
                _upgrade(repo)
        if has_scripts(store.repo):
            set_refspec(store)
        if store.here:
            _renew_ways_in(Store(store.here, store.here, report=store.report) if store.is_home else store)
        keep_listening(store)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The set-up is out of date ({error}). Run: {FIX}")


def warn_if_not_live(store: Store) -> None:
    """What every command does last: repair what it can, warn of hooks that do not run, and announce an unheard pull."""
    from hyphae.install.hooks import forwarding
    from hyphae.install.hooks.installing import dead_events, disabling_settings

    refresh_installation(store)
    if not (repo := store.here) or not wants_hooks(store):
        return
    if not has_scripts(repo):
        store.report.notify(
            "The hooks are not installed in this clone, so git push carries nothing. Run: git hyphae init"
        )
        return
    if dead := dead_events(repo):
        store.report.notify(f"The hooks are not live ({', '.join(dead)}). Run: {FIX}")
    elif keys := disabling_settings(repo):
        store.report.notify(f"The setting {keys[0]} turns a hook off. Run: git config {keys[0]} true")
    elif forwarding.is_forwarding(repo) and (missing := forwarding.missing_forwarders(repo)):
        store.report.notify(f"Your new {missing[0]} hook does not run yet. Run: {FIX}")
    _catch_up(store, repo)


def wants_hooks(store: Store) -> bool:
    """False where the user turned the hooks off, and in a repo that only serves as other projects' home."""
    is_home_only = os.path.exists(store.project_private.home_only)
    return store.config.flag("hyphae.enabled", True) and not is_home_only


def _upgrade(repo: Repo) -> None:
    from hyphae.install.hooks.slots import own_folder, renew_stubs

    write_scripts(repo)
    if repo.config.get("merge.hyphae.driver"):  # a project that has a home needs none
        set_driver(repo)
    renew_stubs(own_folder(repo))
    renew_stubs(PrivateFiles(repo).forwarders)
    if not os.path.exists(PrivateFiles(repo).home_only):
        place_listener(repo)


def _renew_ways_in(project: Store) -> None:
    """The two ways in that can wear off: lefthook's files in the work tree, and the path of the forwarding folder."""
    repo = project.repo
    if os.path.exists(f"{scripts_folder(repo)}/{BY_LEFTHOOK}"):
        from hyphae.install.hooks.lefthook import renew

        renew(repo)
    if os.path.isdir(PrivateFiles(repo).forwarders):
        from hyphae.install.hooks.forwarding import includes_are_stale, start_forwarding

        if includes_are_stale(repo):
            start_forwarding(project)


def _catch_up(store: Store, repo: Repo) -> None:
    """List a clone that was moved under its new path, and announce a pull that ended without a hook."""
    from hyphae.store.store import remember_store

    try:
        remember_store(store.repo.main_root)
        if read_text(unheard := f"{scripts_folder(repo)}/{UNHEARD}"):
            from hyphae.travel.waiting.announce import announce

            remove_file(unheard)
            if text := announce(store):
                store.report.notify(text.removeprefix(f"{PREFIX} "), routine=True)
    except (HyphaeError, OSError):
        pass  # as in a read-only sandbox; the next pull announces
