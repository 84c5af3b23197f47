"""A false alarm loses no text, and an allowed value travels."""

import os
import re

import pytest

from hyphae.errors import HyphaeError
from hyphae.handoff.allow import allow
from hyphae.knowledge.adding import add_node
from hyphae.knowledge.nodes import show_node
from hyphae.machine.capture import fruit
from hyphae.store.store import open_store
from hyphae.threads.sporulate import sporulate

HARMLESS = "Fixture2026!"
REAL = "ghp_" + "aB3xK9mQ2vL7" * 3
NOTE = f"The test user's password is {HARMLESS}"


def codes_in(text):
    return re.findall(r"git hyphae allow ([0-9a-f]{16})\b", text)


def files_holding(folder, value):
    return [path for path in folder.rglob("*") if path.is_file() and value.encode() in path.read_bytes()]


def test_the_replys_command_puts_the_value_back_and_it_survives_another_machines_edit(work, personal):
    saved = work.hyphae("save", "login", "--task", "Test the login", "--context", f"{NOTE}\nCI uses {REAL}")
    assert HARMLESS not in saved.stderr and REAL not in saved.stderr
    assert files_holding(work.machine.path, HARMLESS) == []
    work.save("login", "--append", context="Saved in between")
    (notice,) = (line for line in saved.stderr.splitlines() if f"{len(HARMLESS)} characters" in line)
    assert "Put back" in work.run("sh", "-c", notice.rpartition(": ")[2]).stdout
    as_typed = f"{NOTE}\nCI uses [redacted]\nSaved in between"
    assert work.capsule("login")["context"] == as_typed
    assert files_holding(work.machine.path, REAL) == []
    work.git("push")
    assert work.in_sync()

    personal.git("pull")
    assert personal.save("login", next_steps="Run it")["redacted"] == []
    personal.git("push")
    assert personal.in_sync() and personal.capsule("login")["context"] == as_typed
    # What arrived allows the value in that record alone.
    assert personal.save("other", task=NOTE)["redacted"] == ["task"]


def test_a_file_edited_by_hand_is_allowed_by_its_name(work, origin):
    work.write(".hyphae/active/login.yaml", f"# Mine\ntask: {NOTE}\n")
    held = work.git("push").stderr
    assert ".hyphae/active/login.yaml" not in origin.files("main")
    work.run("sh", "-c", re.search(r"git hyphae allow \S+\.yaml", held)[0])
    work.git("push")
    sent = origin.out("show", "main:.hyphae/active/login.yaml")
    assert NOTE in sent and "# Mine" in sent and "false_alarms:" in sent


def test_nodes_and_fruits_get_their_values_back_and_codes_run_out(work):
    def allow_what_was_offered(store):
        (code,) = codes_in(" ".join(store.report.notices))
        return allow(open_store(), [code])["restored"], code

    with work.inside():
        node = add_node(store := open_store(), title="Fixtures", body=NOTE)["id"]
        restored, code = allow_what_was_offered(store)
        assert restored == [f"the node {node}"] and show_node(open_store(), node)["body"] == NOTE
        with pytest.raises(HyphaeError, match="works once"):
            allow(open_store(), [code])

        assert allow(open_store(), reset=True)["total"] == 0
        fruit(store := open_store(), priorities=NOTE)
        assert allow_what_was_offered(store)[0] == ["the fruit"] and NOTE in work.read(".hyphae/fruit.yaml")

        sporulate(store := open_store(), "late", {"task": REAL})
        for entry in (work.path / ".git/hyphae/withheld").iterdir():
            os.utime(entry, (0, 0))
        with pytest.raises(HyphaeError, match="7 days"):
            allow_what_was_offered(store)
        assert list((work.path / ".git/hyphae/withheld").iterdir()) == []

        work.write(".env", f"PASSWORD={HARMLESS}\n")
        with pytest.raises(HyphaeError, match="for its name"):
            allow(open_store(), [".env"])
        allow(open_store(), values=[REAL])
        assert sporulate(open_store(), "late", {"task": REAL})["redacted"] == []
