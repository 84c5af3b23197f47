"""A way in where lefthook holds an event: it displaces any other hook, but runs scripts from its local config."""

import os

from hyphae.git.repo import Repo
from hyphae.install.hooks.slots import hook_text, is_stub
from hyphae.install.program import BY_LEFTHOOK, EVENTS, launcher, scripts_folder, write_if_changed
from hyphae.store.store import exclude_file, first_symlink
from hyphae.system import marked_blocks
from hyphae.system.files import list_folder, read_text, remove_file, remove_if_empty, write_file

CONFIG, FOLDER, SCRIPT = "lefthook-local.yml", ".lefthook-local", "hyphae.sh"


def holds(path: str) -> bool:
    """Whether the hook at `path` is lefthook's."""
    return "call_lefthook" in hook_text(path) and not is_stub(path)


def runs_ours(repo: Repo, event: str) -> bool:
    return f"{event}:" in marked_blocks.block_lines(f"{repo.root}/{CONFIG}") and os.path.isfile(
        _script(repo.root, event)
    )


def can_register(repo: Repo, event: str) -> bool:
    """Whether ours fits into the local config: not if that is tracked, in another format or has this event."""
    path = f"{repo.root}/{CONFIG}"
    names = list_folder(repo.root) + [f".config/{name}" for name in list_folder(f"{repo.root}/.config")]
    if not _has_no_symlink(repo.root) or any("lefthook-local." in name and name != CONFIG for name in names):
        return False
    own_mentions = sum(event in line for line in marked_blocks.block_lines(path))
    return read_text(path).count(event) == own_mentions and not repo.run("ls-files", "--", CONFIG).out


def register(repo: Repo, events: list[str]) -> None:
    """Make lefthook run ours for exactly these events, in every work tree."""
    if events:
        marked_blocks.add_lines(exclude_file(repo), [f"/{CONFIG}", f"/{FOLDER}/*/{SCRIPT}"])
        write_file(registered_file(repo), " ".join(events), durable=False)
    else:
        remove_file(registered_file(repo))
    entry = ["  scripts:", f'    "{SCRIPT}":', "      runner: sh", "      use_stdin: true"]
    for root in filter(_has_no_symlink, repo.work_trees()):
        for event in EVENTS:
            script = _script(root, event)
            if event in events:
                write_if_changed(script, "#!/bin/sh\n" + launcher(event, '"$@"', "exit 0") + "\n")
            elif os.path.lexists(script):
                remove_file(script)
                remove_if_empty(os.path.dirname(script))
                remove_if_empty(f"{root}/{FOLDER}")
        marked_blocks.set_lines(f"{root}/{CONFIG}", [line for event in events for line in (f"{event}:", *entry)])


def renew(repo: Repo) -> None:
    """Write lefthook's files again. A new work tree lacks them, and `git clean -X` removes them."""
    events = read_text(registered_file(repo)).split()
    if not all(runs_ours(repo, event) for event in events) and all(can_register(repo, event) for event in events):
        register(repo, events)


def registered_file(repo: Repo) -> str:
    return f"{scripts_folder(repo)}/{BY_LEFTHOOK}"


def _has_no_symlink(root: str) -> bool:
    """A pull can put one where hyphae would write."""
    in_scripts = any(first_symlink(f"{root}/{FOLDER}", f"{event}/{SCRIPT}") for event in EVENTS)
    return not (in_scripts or os.path.islink(f"{root}/{CONFIG}"))


def _script(root: str, event: str) -> str:
    return f"{root}/{FOLDER}/{event}/{SCRIPT}"
