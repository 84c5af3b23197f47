"""A machine stays itself when its host name changes, and notices another one with its name."""

import os
import shutil

import pytest
import yaml
from world import HEADLINE

from hyphae.api import Hyphae


def fruits_on(remote):
    return {machine: yaml.safe_load(notes["fruit.yaml"]) for machine, notes in remote.notes().items()}


def test_a_clone_keeps_its_name_when_the_host_name_changes(work, monkeypatch):
    def call_the_host(name):
        monkeypatch.setattr(os, "uname", lambda: os.uname_result(("Linux", name, "", "", "")))

    (work.machine.path / ".agent-machine").unlink()
    with work.inside():
        call_the_host("mac.home")
        Hyphae().sporulate("retry", task="Retry")
        Hyphae().fruit(priorities="Ship it")
        call_the_host("dhcp-17.office")
        assert [row["pending"] for row in Hyphae().primordia()["threads"]] == [False]
        assert Hyphae().fruit()["machine"] == "mac"

        work.machine.write(".agent-machine", "laptop\n")
        assert [row["pending"] for row in Hyphae().primordia()["threads"]] == [False]
        assert Hyphae().fruit()["machine"] == "laptop"
        menu = Hyphae().germinate(fetch=False)
        assert (menu["cross_machine"], menu["priorities"]) == (False, "Ship it")


@pytest.mark.slow
def test_two_machines_with_one_name_hear_of_each_other_and_keep_both_fruits(world, work, origin):
    listens, pushes_blind = (world.machine("work", folder=folder).clone(origin) for folder in ("second", "third"))
    shutil.copy(work.machine.path / ".local/state/hyphae/installation", listens.machine.path / "copied")
    (listens.machine.path / "copied").rename(listens.machine.path / ".local/state/hyphae/installation")
    work.save("retry", task="Retry")
    work.hyphae("fruit", "--priorities", "From the first", "--push")

    said = listens.git("pull", "-q").stderr
    assert HEADLINE.format(1) in said and "same name" in said and "init --machine" in said
    assert "hyphae" not in listens.git("pull", "-q").stderr

    pushes_blind.git("switch", "-q", "-c", "side")
    pushes_blind.hyphae("fruit", "--priorities", "From the third")
    pushes_blind.git("push", "-u", "origin", "side")
    assert "same name" in pushes_blind.git("pull", "-q").stderr
    pushes_blind.git("push")
    listens.git("push")
    fruits = fruits_on(origin)
    assert fruits.pop("work")["priorities"] == "From the first"
    assert all(name.startswith("work-") for name in fruits)
    assert "From the third" in [fruit["priorities"] for fruit in fruits.values()]


@pytest.mark.slow
def test_a_machine_that_is_rebuilt_keeps_its_name_and_its_fruit(world, work, origin):
    work.hyphae("fruit", "--priorities", "Ship it", "--push")
    rebuilt = world.machine("work", folder="rebuilt").clone(origin, init=None)
    assert "was in use before" in rebuilt.hyphae("init").stderr
    assert "same name" not in rebuilt.hyphae("fruit", "--working-memory", "New", "--push").stderr
    assert {name: fruit["priorities"] for name, fruit in fruits_on(origin).items()} == {"work": "Ship it"}

    shutil.rmtree(rebuilt.machine.path / ".local/state")  # the clone lives on, in a new home folder
    done = rebuilt.hyphae("fruit")
    assert done.stdout.startswith("Fruit of work:") and done.stderr == ""


@pytest.mark.slow
def test_a_second_clone_on_one_machine_erases_nothing(work, origin):
    work.hyphae("fruit", "--priorities", "Old", "--working-memory", "Old note", "--push")
    second = work.machine.clone(origin, "second")
    second.git("switch", "-q", "-c", "side")
    work.write("draft.txt", "half done")
    work.hyphae("fruit", "--priorities", "New", "--push")
    second.hyphae("fruit", "--working-memory", "New note")
    second.git("push", "-u", "origin", "side")
    for _ in range(2):  # as the two were merged, and as the next capture carries it on
        fruit = fruits_on(origin)["work"]
        assert (fruit["priorities"], fruit["working_memory"]) == ("New", "New note")
        assert {repo["path"]: repo["dirty_files"] for repo in fruit["repos"]}["~/project"] == ["draft.txt"]
        second.write(os.urandom(4).hex(), "")
        second.git("push")
    assert fruits_on(origin)["work"]["priorities"] == "New"
