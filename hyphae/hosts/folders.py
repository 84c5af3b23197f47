"""Folders that variables name. Every push looks for goose's, so this imports nothing heavy."""

import os


def goose_folders() -> list[str]:
    """Where goose's settings may be. The first is where goose reads them."""
    root, xdg = absolute_variable("GOOSE_PATH_ROOT"), absolute_variable("XDG_CONFIG_HOME")
    folders = [root and os.path.join(root, "config"), xdg and os.path.join(xdg, "goose")]
    return [*filter(None, folders), os.path.expanduser("~/.config/goose")]


def absolute_variable(name: str) -> str:
    """The folder that a variable names; empty when it is unset or relative."""
    folder = os.path.expanduser(os.environ.get(name, ""))
    return folder if os.path.isabs(folder) else ""
