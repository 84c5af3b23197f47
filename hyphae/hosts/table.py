"""The agent hosts that hyphae knows, and the signs by which it tells them apart.

A host is one row here and one module beside this one, with the row's name. The module has `layout(project_root)`,
which says where the host keeps its settings.
"""

from __future__ import annotations

from hyphae.hosts.layout import Layout

LONGEST_SESSION_ID = 200


class Host:
    def __init__(
        self,
        name: str,
        title: str,
        *,
        input_key: str = "",
        marker_variable: str = "",
        session_variable: str = "",
        folder_keys: tuple[str, ...] = ("cwd",),
        folder_variables: tuple[str, ...] = (),
        call_session_key: str = "",
    ) -> None:
        self.name, self.title = name, title
        self.input_key = input_key  # a key of a hook's input that no later row's host sends
        self.marker_variable = marker_variable  # set for the servers that this host starts
        self.session_variable = session_variable  # holds the session's id
        self.folder_keys = folder_keys  # where a hook's input names the project's folder
        self.folder_variables = folder_variables  # where to look if it does not
        self.call_session_key = call_session_key  # where a tool call's `_meta` has the session's id

    def layout(self, project_root: str | None) -> Layout:
        layout: Layout = __import__(f"hyphae.hosts.{self.name}", fromlist=["layout"]).layout(project_root)
        return layout


HOSTS = {
    host.name: host
    for host in (
        # Cursor's `cwd` is no guide: it runs a user's hooks in ~/.cursor.
        Host("cursor", "Cursor", input_key="cursor_version", marker_variable="WORKSPACE_FOLDER_PATHS",
             folder_keys=("workspace_roots",), folder_variables=("CURSOR_PROJECT_DIR", "CLAUDE_PROJECT_DIR")),
        Host("goose", "goose", input_key="event", marker_variable="AGENT_SESSION_ID",
             session_variable="AGENT_SESSION_ID", folder_keys=("working_dir", "cwd"),
             call_session_key="agent-session-id"),
        Host("gemini", "Gemini CLI", input_key="timestamp", marker_variable="GEMINI_CLI",
             session_variable="GEMINI_SESSION_ID", folder_variables=("GEMINI_PROJECT_DIR", "CLAUDE_PROJECT_DIR")),
        Host("codex", "Codex", input_key="turn_id", call_session_key="sessionId"),
        Host("claude", "Claude Code", marker_variable="CLAUDECODE", session_variable="CLAUDE_CODE_SESSION_ID",
             folder_variables=("CLAUDE_PROJECT_DIR",)),
        Host("opencode", "OpenCode", marker_variable="OPENCODE"),
    )
}  # fmt: skip


def title_of(name: str) -> str:
    return HOSTS[name].title if name in HOSTS else "an agent"
