"""This installation of hyphae: its program, its man page, and the copy of its hooks in each clone."""

import os
import re
import shlex
import sys

from hyphae import __version__
from hyphae.git.repo import Repo
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import list_folder, read_text, remove_file, remove_if_empty, write_file
from hyphae.travel.listener import TEMPLATE

PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
PAGE = "git-hyphae.1"


def program_path() -> str:
    """The `git-hyphae` that starts this installation; empty when it has none."""
    import shutil

    started = os.path.abspath(sys.argv[0]) if os.path.basename(sys.argv[0]) in ("git-hyphae", "hyphae") else ""
    beside = [os.path.join(os.path.dirname(path), "git-hyphae") for path in (started, sys.executable) if path]
    found = next((path for path in beside if os.access(path, os.X_OK)), None) or shutil.which("git-hyphae")
    return os.path.abspath(found) if found else ""


def shipped_hook(name: str) -> str:
    """The text of a file of githooks/, which is inside the package once installed and beside it in a checkout."""
    inside = os.path.join(PACKAGE, "githooks")
    folder = inside if os.path.isdir(inside) else os.path.join(os.path.dirname(PACKAGE), "githooks")
    with open(os.path.join(folder, name), encoding="utf-8") as file:
        return file.read()


def manual_path() -> str:
    return os.path.expanduser(f"~/.local/share/man/man1/{PAGE}")


def place_manual() -> None:
    """Write the page, unless `man` finds one already: it looks in ../share/man beside each folder on PATH."""
    own = manual_path()
    text = read_text(f"{PACKAGE}/cli/data/{PAGE}")
    beside_path = (f"{os.path.dirname(folder.rstrip('/'))}/share/man/man1/{PAGE}" for folder in os.get_exec_path())
    needed = os.path.lexists(own) or not any(map(os.path.isfile, beside_path))
    if text and needed and not os.path.islink(own) and read_text(own) != text:
        try:
            write_file(own, text, durable=False)
        except OSError:
            pass  # `git hyphae help` has the same text


# The copy of githooks/ under the git directory. Git calls the copy, which outlives the package.


ONLY_IF_EPHEMERAL = "post-commit"
EVENTS = ("pre-push", "post-merge", "post-rewrite", "post-checkout", ONLY_IF_EPHEMERAL)
# In the order of writing: git may run a script at any moment, and must find the ones that it loads.
SCRIPTS = ("announce.sh", *EVENTS, "merge-driver", "listener.sh", "common.sh", TEMPLATE)
PATHS = "paths.sh"
# Names the events at which lefthook runs the scripts.
BY_LEFTHOOK = "by-lefthook"
# Present while the hooks are in git's config. It lists the exec paths of the gits that are known to run them.
IN_CONFIG = "in-config"
# Present once a git that ignores hooks in the config has worked in this clone.
OLDER_GIT = "older-git"
# Not empty while a pull has not been announced.
UNHEARD = "unheard"
NOT_SET = ("", "0", "false", "no", "off")


def scripts_folder(repo: Repo) -> str:
    return PrivateFiles(repo).scripts


def wanted(repo: Repo, names: tuple[str, ...] = EVENTS) -> list[str]:
    """Those of the events or scripts that this clone needs."""
    return [name for name in names if name != ONLY_IF_EPHEMERAL or repo.config.flag("hyphae.ephemeral")]


def has_scripts(repo: Repo) -> bool:
    return os.path.exists(f"{scripts_folder(repo)}/{PATHS}")


def missing_scripts(repo: Repo) -> list[str]:
    return [name for name in wanted(repo, SCRIPTS) if not os.access(f"{scripts_folder(repo)}/{name}", os.X_OK)]


def launcher(script: str, arguments: str, otherwise: str) -> str:
    """A line of sh that runs one of the scripts, or `otherwise` if it is gone. The repo may move."""
    return (
        'd=.git; [ -z "$GIT_DIR" ] && [ -d .git ] || d=$(git rev-parse --git-common-dir); '
        f'[ -x "$d/hyphae/hooks/{script}" ] || {otherwise}; exec "$d/hyphae/hooks/{script}" {arguments}'
    )


def write_scripts(repo: Repo) -> None:
    folder = scripts_folder(repo)
    for name in wanted(repo, SCRIPTS):
        write_if_changed(f"{folder}/{name}", shipped_hook(name.removesuffix(".template")))
    write_if_changed(f"{folder}/{PATHS}", f"{_installation()}program={shlex.quote(program_path())}\n")


def remove_scripts(repo: Repo) -> None:
    for name in list_folder(folder := scripts_folder(repo)):
        remove_file(f"{folder}/{name}")
    remove_if_empty(folder)


def scripts_are_stale(repo: Repo) -> bool:
    """Whether the scripts come from an earlier release, or name an installation that is gone."""
    text = read_text(f"{scripts_folder(repo)}/{PATHS}")
    if text.startswith(_installation()):
        return False
    try:
        paths = dict(word.partition("=")[::2] for word in shlex.split(text, comments=True))
    except ValueError:
        return True
    package = paths.get("package", "")
    works = os.access(paths.get("python", ""), os.X_OK) and os.path.isfile(f"{package}/__main__.py")
    # Another installation that works keeps its clones, unless it is older. Else the two would take turns.
    is_replaced = package == PACKAGE and not text.startswith(_release())
    return not works or is_replaced or _version_in(text) < _version_in(__version__)


def _version_in(text: str) -> list[int]:
    found = re.search(r"\d+(\.\d+)+", text.partition("\n")[0])
    return [int(part) for part in found[0].split(".")] if found else []


def write_if_changed(path: str, text: str) -> None:
    if read_text(path) != text or not os.access(path, os.X_OK):
        write_file(path, text, 0o755, durable=False)


def _release() -> str:
    """The first line of paths.sh. The time tells apart two installs of one version, as from a git URL."""
    return f"# {__version__} {os.stat(__file__).st_mtime_ns}\n"


def _installation() -> str:
    return f"{_release()}python={shlex.quote(sys.executable)}\npackage={shlex.quote(PACKAGE)}\n"


def is_skipped() -> bool:
    """HYPHAE_SKIP turns every hook off. `is_skipped` in githooks/common.sh has the same rule."""
    return os.environ.get("HYPHAE_SKIP", "").lower() not in NOT_SET
