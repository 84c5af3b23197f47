"""OpenCode. It gets the server alone, whose instructions tell the agent what is waiting. It makes no drafts."""

import os

from hyphae.hosts.folders import absolute_variable
from hyphae.hosts.layout import NAME, Layout, Place, Server, Switch, home


def layout(project_root: str | None) -> Layout:
    if project_root:
        base, folder = project_root, ""
    elif config_home := absolute_variable("XDG_CONFIG_HOME"):
        base, folder = config_home, "opencode"
    else:
        base, folder = home(), ".config/opencode"
    plain, with_comments = (Place(base, os.path.join(folder, name)) for name in ("opencode.json", "opencode.jsonc"))
    settings = with_comments if os.path.exists(with_comments.path) and not os.path.exists(plain.path) else plain
    return Layout(
        Server(settings, "mcp", settings={"type": "local"}, one_list=True),
        None,
        ["OpenCode gets the tools but no hooks, so its sessions leave no draft. Ask it to save before you leave."],
        [Switch("the server", settings, ("mcp", NAME, "enabled"), False)],
    )
