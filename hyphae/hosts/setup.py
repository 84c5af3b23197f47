"""Register the MCP server and the session hooks with an agent host, or take them out again."""

import os
from typing import Literal, TypedDict

from hyphae.errors import HyphaeError
from hyphae.hosts import table
from hyphae.hosts.checks import HostFinding, check
from hyphae.hosts.launch import PORTABLE
from hyphae.hosts.layout import HOOK_COMMANDS
from hyphae.hosts.our_entries import Installation
from hyphae.hosts.settings.settings_file import write_all

__all__ = ["HOSTS", "HostFinding", "SetupResult", "check", "setup"]

HOSTS = tuple(sorted(table.HOSTS))
_PRIVATE = 0o600  # hosts later add credentials to a user's settings


class SetupResult(TypedDict):
    status: Literal["configured", "removed", "unchanged", "planned"]
    host: str
    scope: Literal["user", "project"]
    files: list[str]
    diff: str
    notes: list[str]


def setup(
    host: str,
    *,
    program: str,
    project_root: str | None = None,
    remove: bool = False,
    dry_run: bool = False,
    remind: bool = False,
) -> SetupResult:
    """`program` is used at user scope, since a desktop app may not have it on its PATH."""
    launcher = PORTABLE if project_root else [program]
    installation = Installation(host, project_root, launcher)
    with installation.server() as server:
        secrets = server.variables().values()
    notes = _remove(installation) if remove else _install(installation, launcher, remind)
    files = installation.changed_files()
    if project_root and not remove:
        notes.append("Commit these files to share them. They need git-hyphae on the PATH that the host runs with.")
    notes += [f"{file.place.path} is a link to {file.target!r}." for file in files if os.path.islink(file.place.path)]
    result = SetupResult(
        status="unchanged" if not files else "planned" if dry_run else "removed" if remove else "configured",
        host=host,
        scope="project" if project_root else "user",
        files=[file.place.path for file in files],
        diff="".join(file.diff(secrets) for file in files),
        notes=notes,
    )
    if not dry_run:
        write_all(files, removing=remove, new_file_mode=None if project_root else _PRIVATE)
    return result


def _install(installation: Installation, launcher: list[str], remind: bool) -> list[str]:
    if launcher != PORTABLE and not (os.path.isabs(launcher[0]) and launcher[0].isprintable()):
        raise HyphaeError(f"A host cannot start hyphae as {launcher[0]!r}.", "Install it elsewhere, or use --project.")
    layout = installation.layout
    notes = list(layout.notes)
    with installation.server() as server:
        server.install(launcher)
        if server.older:
            notes.append("The entry of the older hyphae extension now starts git hyphae, with the variables it had.")
        if {"HYPHAE_REPO_ROOT", "AGENT_MACHINE"} & server.variables().keys():
            notes.append(
                "Only the server sees that entry's variables. For the hooks and the command line, give the same"
                " values to `git hyphae init --home PATH --machine NAME`."
            )
    if layout.hooks:
        with installation.hooks(layout.hooks) as hooks:
            hooks.install(launcher, remind)
            if layout.manifest and hooks.has_goose_extension_script():
                notes.append(
                    f"The older extension's session-start.sh still runs: delete it from {layout.hooks.place.path}."
                )
        notes.append("Sessions are drafted and sent only in clones where you have run: git hyphae init --auto")
    elif remind:
        notes.append(f"--remind needs a hook, so it does nothing in {installation.title}.")
    if layout.manifest:
        with installation.document(layout.manifest.place) as manifest:
            if not manifest.data:
                for key, value in layout.manifest.content.items():
                    manifest.put((key,), value)
    notes += [sentence for _, sentence in installation.switched_off()]
    if installation.changed_files():
        notes.append(f"Restart {installation.title} to load the change.")
    return notes


def _remove(installation: Installation) -> list[str]:
    layout = installation.layout
    notes = []
    with installation.server() as server:
        server.remove()
        if server.present and server.variables():
            notes.append(f"The server's entry goes with its variables: {', '.join(server.variables())}.")
    if not layout.hooks:
        return notes
    with installation.hooks(layout.hooks) as hooks:
        hooks.remove()
        if any(map(hooks.find, HOOK_COMMANDS)):
            notes.append(f"A hook of your own in {layout.hooks.place.path} still runs hyphae.")
    if layout.manifest:
        with (
            installation.document(layout.hooks.place) as left,
            installation.document(layout.manifest.place) as manifest,
        ):
            # The version may be an earlier release's.
            if not left.data and {**manifest.data, "version": ""} == {**layout.manifest.content, "version": ""}:
                for key in list(manifest.data):
                    manifest.delete((key,))
    return notes
