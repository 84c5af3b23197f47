"""Tell this machine from another one that has the same name, as after `~/.agent-machine` was copied.

Each fruit records a random id of the installation that wrote it. Another id under this machine's name is a second
machine if it wrote after this installation began. If it wrote before, it may be this machine before a rebuild.
"""

from __future__ import annotations

import os
import zlib

from hyphae.machine.fruit_info import FruitInfo
from hyphae.store.store import Store
from hyphae.system.files import read_text, state_home, write_file
from hyphae.text.lines import one_line
from hyphae.text.times import now

RENAME = "git hyphae init --machine NAME"


class Installation:
    """`id` is empty where this machine's state folder cannot be written."""

    def __init__(self) -> None:
        path = f"{state_home()}/installation"
        self.id, self.began_at = "", 0
        try:
            if not os.path.lexists(path):
                write_file(path, f"{os.urandom(8).hex()} {now()}\n", durable=False)
            seed, _, began_at = read_text(path).strip().partition(" ")
            # With the inode in it, a copy of the whole home folder gets another id.
            self.id = f"{zlib.crc32(f'{seed} {os.stat(path).st_ino}'.encode()):08x}"
            self.began_at = int(began_at) if began_at.isdecimal() else 0
        except OSError:
            pass


def note_own_fruit(store: Store, installation: str, time: int) -> None:
    """Remember a fruit that this clone wrote, so that it stays its own under a new id or a new name."""
    identity = store.identity
    if installation:
        identity.remember(f"wrote {installation}", str(time))
    if identity.machine != identity.given_name or not identity.is_chosen:
        identity.remember(f"former {identity.machine}", "true")


def was_written_here(store: Store, fruit: FruitInfo, here: Installation) -> bool:
    last_written = store.identity.recall(f"wrote {fruit.installation}")
    by_this_clone = last_written.isdecimal() and fruit.time <= int(last_written)
    return bool(fruit.installation) and (fruit.installation == here.id or by_this_clone)


def strangers(store: Store, fruits: list[FruitInfo], here: Installation) -> dict[str, FruitInfo]:
    """By machine name, the first of these fruits that another installation wrote."""
    return {
        fruit.machine: fruit
        for fruit in reversed(fruits)
        if fruit.installation and not was_written_here(store, fruit, here)
    }


def settle_name(store: Store, fruits: list[FruitInfo], here: Installation) -> None:
    """Give this clone a name that no other machine uses. `fruits` come newest first."""
    identity, others = store.identity, strangers(store, fruits, here)
    identity.keep_host_name()
    for name in identity.former_names & others.keys():
        identity.remember(f"former {name}", "")
    namesake = others.get(identity.given_name)
    if identity.machine != identity.given_name:
        if not namesake:  # the other machine was forgotten
            identity.set_suffix("")
        return
    if not (namesake and here.id):
        return
    name = one_line(identity.given_name, 100)
    if namesake.time > here.began_at:
        identity.set_suffix(here.id[:4])
        store.report.notify(
            f"Another machine has the same name, {name}, so this one now goes by {identity.machine}. "
            f"To choose its name: {RENAME}"
        )
    elif identity.recall("inherited") != namesake.installation:
        identity.remember("inherited", namesake.installation)
        store.report.notify(
            f"The name {name} was in use before this machine was set up. If another machine still has the same "
            f"name, give this one its own: {RENAME}"
        )
