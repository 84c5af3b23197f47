"""The list of this machine's stores."""

from __future__ import annotations

from hyphae.system.files import expand, home_as_tilde, read_text, state_home, write_file
from hyphae.system.lock import Lock


def known_stores() -> list[str]:
    """The work trees on this machine that hold a store. Some may have gone since."""
    return [expand(line) for line in read_text(f"{state_home()}/stores").split("\n") if line]


def remember_store(root: str, *, forget: bool = False) -> None:
    """Add a work tree to the list, or with `forget` take it off."""
    if (root in known_stores()) == forget:
        with Lock(f"{state_home()}/lock"):
            roots = [known for known in known_stores() if known != root] + ([] if forget else [root])
            write_file(f"{state_home()}/stores", "".join(f"{home_as_tilde(path)}\n" for path in roots))
