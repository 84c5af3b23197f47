"""Register the MCP server and the session hooks with agent hosts, take them out again, and check them for `doctor`."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, TypedDict

from hyphae.errors import HyphaeError, RecordError
from hyphae.hosts import table
from hyphae.hosts.entries import PORTABLE, SERVE, HookEntries, ScriptEntry, ServerEntry, arguments_after
from hyphae.hosts.layout import Hooks, Layout, Script, Switch, layout_of
from hyphae.hosts.protocol import HOOK_COMMANDS, START, TURN_END, TURN_STEP
from hyphae.hosts.settings.document import Document
from hyphae.hosts.settings.settings_file import Place, SettingsFile, read_bytes, write_all
from hyphae.hosts.table import home, host_named, settings_folder
from hyphae.results import SetupFailure, SetupResult, SetupResults

HOSTS = tuple(sorted(table.HOSTS))
_PRIVATE = 0o600  # hosts later add credentials to a user's settings
_TRACE_OF_OURS = re.compile(rb"hyphae\W+(?:args\W+)?(?:mcp|session-st(?:art|op)|turn-(?:end|step))[\s\"'\]]")


class HostFinding(TypedDict):
    host: str
    project: bool
    message: str
    fix: str
    fixable: bool  # running setup again mends it


class _Problem(NamedTuple):
    message: str
    fix: str = ""  # empty where running setup again mends it


class UnusableSettingsError(HyphaeError):
    def __init__(self, place: Place, error: RecordError) -> None:
        super().__init__(f"Cannot use {place.path}: {error}.", "Nothing was changed. Mend the file, then try again.")
        self.place = place


class Installation:
    """One host at one scope: its files, opened once, and our entries in them."""

    def __init__(self, host: str, project_root: str | None, launcher: list[str] | None = None) -> None:
        self.title = host_named(host).title
        self.layout = layout_of(host, project_root and os.path.abspath(project_root))
        self._launcher = launcher
        self._files: dict[str, SettingsFile] = {}

    @contextmanager
    def document(self, place: Place) -> Iterator[Document]:
        """Any trouble in reading or editing it is reported with the file's name."""
        target = os.path.realpath(place.path)
        try:
            if target not in self._files:
                self._files[target] = SettingsFile(place)
            yield self._files[target].document
        except RecordError as error:
            raise UnusableSettingsError(place, error) from None

    @contextmanager
    def server(self) -> Iterator[ServerEntry]:
        with self.document(self.layout.server.place) as document:
            yield ServerEntry(document, self.layout.server, self._launcher)

    @contextmanager
    def hooks(self, hooks: Hooks) -> Iterator[HookEntries]:
        with self.document(hooks.place) as document:
            yield HookEntries(document, hooks, self._launcher)

    @contextmanager
    def script(self, script: Script) -> Iterator[ScriptEntry]:
        with self.document(script.place) as document:
            yield ScriptEntry(document, script)

    def lacks_approval(self) -> bool:
        """Whether the host will skip a hook of ours because its user has not approved it."""
        approvals = self.layout.approvals
        if not (approvals and self.layout.hooks):
            return False
        with self.hooks(self.layout.hooks) as hooks:
            keys = [approvals.key(hook.path) for command in HOOK_COMMANDS for hook in hooks.find(command)]
        with self.document(approvals.place) as document:
            approved = {_with_real_path(str(key)) for key in document.container(approvals.table, dict)}
        return not approved.issuperset(map(_with_real_path, keys))

    def changed_files(self) -> list[SettingsFile]:
        return [file for file in self._files.values() if file.changed]

    def switched_off(self) -> list[tuple[Place, str]]:
        """Each setting with which the user turned a part off, and a sentence on it."""
        return [
            (
                switch.place,
                f"{self.title} has {switch.what} turned off: see {_name_of(switch)} in {switch.place.path}.",
            )
            for switch in self.layout.switches
            if self._is_off(switch)
        ]

    def _is_off(self, switch: Switch) -> bool:
        try:
            with self.document(switch.place) as document:
                value = document.get(switch.path)
        except UnusableSettingsError:
            return False
        return switch.value in value if isinstance(value, list) else value is switch.value


def _with_real_path(approval_key: str) -> str:
    """A key begins with the hooks' file, which the host may have spelled another way."""
    path, *rest = approval_key.rsplit(":", 3)
    return ":".join([os.path.realpath(path), *rest])


def _name_of(switch: Switch) -> str:
    return ".".join(map(str, switch.path[-2:]))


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


def setup_installed(
    *, program: str, project_root: str | None = None, remove: bool = False, dry_run: bool = False, remind: bool = False
) -> SetupResults:
    """`setup` for every host that is installed. One whose settings cannot be changed does not stop the others."""
    results: list[SetupResult] = []
    failures: list[SetupFailure] = []
    for host in HOSTS if remove else installed_hosts():  # hyphae's entries may have outlasted their host
        try:
            result = setup(
                host, program=program, project_root=project_root, remove=remove, dry_run=dry_run, remind=remind
            )
        except HyphaeError as error:
            failures.append({"host": host, "message": error.message, "hint": error.hint})
            continue
        if result["files"] or not remove:
            results.append(result)
    changed = (result["status"] for result in results if result["files"])
    return {"status": "partial" if failures else next(changed, "unchanged"), "results": results, "failures": failures}


def installed_hosts() -> list[str]:
    """Those whose program or settings folder is here."""
    return [host for host in HOSTS if os.path.isdir(settings_folder(host)) or shutil.which(host_named(host).program)]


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
    if layout.script:
        with installation.script(layout.script) as script:
            script.install(launcher)
        if remind:
            notes.append(f"--remind does nothing in {installation.title}.")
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
    if layout.script:
        with installation.script(layout.script) as script:
            script.remove()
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


def check(project_root: str | None) -> list[HostFinding]:
    """What is wrong with the hosts that have been set up for hyphae."""
    return [
        HostFinding(
            host=host,
            project=bool(root),
            message=problem.message,
            fix=problem.fix or f"git hyphae setup {host}{' --project' if root else ''}",
            fixable=not problem.fix,
        )
        for host in HOSTS
        for root in _scopes(project_root)
        for problem in _problems(host, Installation(host, root))
    ]


def not_set_up(project_root: str | None) -> list[str]:
    """The hosts that are installed, and know nothing of hyphae."""
    return [
        host
        for host in installed_hosts()
        if not any(_may_hold_ours(Installation(host, root).layout) for root in _scopes(project_root))
    ]


def _scopes(project_root: str | None) -> list[str | None]:
    """In a repo of dotfiles, the project's files are the user's own."""
    is_project = project_root and os.path.realpath(project_root) != os.path.realpath(home())
    return [None, project_root] if is_project else [None]


def _problems(host: str, installation: Installation) -> list[_Problem]:
    try:
        return list(_problems_in_settings(host, installation))
    except UnusableSettingsError as error:
        return [_Problem(error.message, _edit(error.place))] if _may_hold_ours(installation.layout) else []


def _problems_in_settings(host: str, installation: Installation) -> Iterator[_Problem]:
    layout, title = installation.layout, installation.title
    with installation.server() as server:
        command_lines = {SERVE: [server.words] if server.present else []}
    lacking = []
    if layout.hooks:
        with installation.hooks(layout.hooks) as hooks:
            command_lines |= {command: [hook.words for hook in hooks.find(command)] for command in HOOK_COMMANDS}
            missing = {command: hooks.missing(command) for command in (START, TURN_STEP, TURN_END)}
            lacking = [f"the {command} hook for {', '.join(events)}" for command, events in missing.items() if events]
    if layout.script:
        with installation.script(layout.script) as script:
            command_lines[START] = [[*script.launcher, START]] if script.launcher else []
            lacking = [] if script.is_current else ["the current plugin"]
    if not any(command_lines.values()):
        return
    if not command_lines[SERVE]:
        yield _Problem(f"{title} has hyphae's hook, but not its server.")
    if lacking:
        yield _Problem(f"{title} is set up for hyphae, but without {' and '.join(lacking)}.")
    programs = {
        words[0]
        for subcommand, lines in command_lines.items()
        for words in lines
        if arguments_after(words, subcommand) is not None
    }
    for program in sorted(programs):
        if os.path.isabs(program) and not (os.path.isfile(program) and os.access(program, os.X_OK)):
            yield _Problem(f"{title} starts hyphae as {program!r}, which is gone or cannot be run.")
    for place, sentence in installation.switched_off():
        yield _Problem(sentence, _edit(place))
    if layout.approvals and installation.lacks_approval():
        yield _Problem(f"{title} skips hyphae's hooks until they are approved. {layout.approvals.how}.", host)


def _may_hold_ours(layout: Layout) -> bool:
    """It looks at the bytes, since the files may not parse."""
    for place in [layout.server.place, *([layout.hooks.place] if layout.hooks else [])]:
        with suppress(RecordError):
            if _TRACE_OF_OURS.search((read_bytes(place) or b"").replace(b"\0", b"")):
                return True
    return False


def _edit(place: Place) -> str:
    return f"${{EDITOR:-vi}} {shlex.quote(place.path)}"
