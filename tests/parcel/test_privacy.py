"""Through the installed hooks: only the key's owner can read what is private, or can have written it."""

import random

import pytest
from support.agent_sessions import Claude, wait_for_sender
from support.http_remote import served
from support.parcels import everything_readable, refs_of
from world import HEADLINE, key_of

SETUPS = {"in-repo": ["--in-repo"], "side": ["--side"], "home": ["--home", "~/notes"]}
NO_PYTHON = {"HYPHAE_TRACE": "1"}  # any Python of hyphae's then names the git commands that it runs


def clones(world, origin, setup, *flags, names=("desk", "laptop")):
    home = world.remote("notes") if setup == "home" else None
    machines = [world.machine(name) for name in names]
    for machine in machines if home else []:
        machine.clone(home, init=None)
    return home, *(machine.clone(origin, init=[*SETUPS[setup], *flags]) for machine in machines)


@pytest.mark.slow
@pytest.mark.parametrize("setup", SETUPS)
def test_whoever_holds_the_whole_remote_and_no_key_finds_none_of_a_days_private_words(world, origin, setup):
    home, desk, laptop = clones(world, origin, setup, "--auto", "--code")
    other = desk.machine.new_repo("zqotherrepo")
    other.commit("zqotherfile.txt")
    desk.env["HYPHAE_REPOS"] = str(other.path)
    desk.save("public", task="Words for everyone")
    desk.commit()
    desk.git("push")

    desk.git("switch", "-qc", "zqbranch")
    desk.commit("zqcommitted.py", "zqline = 1\n", "Add zqsubject")
    if setup != "home":  # a home always gets a thread, and with it the name of its branch
        desk.save("zqthread", task="Keep zqtask quiet")
    desk.write("README.md", "zqstashed\n")
    desk.git("stash", "-q", "-m", "zqstashname")
    desk.write("zquntracked.txt", "zqcontent\n")
    desk.write(".git/info/exclude", desk.read(".git/info/exclude") + ".env\n")
    desk.write(".env", "NAME=zqcarried\n")
    desk.hyphae("carry", ".env")
    desk.hyphae("remind", "Call zqreminder", "--in", "2h")
    desk.hyphae("fruit", "--priorities", "zqpriority", "--working-memory", "zqmemory")
    Claude(desk, "zqbranch").start().prompt("Please zqprompt").run("zqcommand", 1, "zqoutput").end("Done: zqreply")
    wait_for_sender(desk)
    desk.hyphae("leave")
    assert "zqprompt" in laptop.json("arrive")["brief"] and laptop.read("zquntracked.txt") == "zqcontent\n"
    laptop.write("zquntracked.txt", "zqchanged\n")
    laptop.hyphae("leave")
    desk.git("stash", "-qu")
    desk.git("switch", "-q", "main")
    desk.commit()
    desk.git("push")
    desk.git("fetch")
    for clone in (desk, laptop):
        wait_for_sender(clone)

    readable = "".join(everything_readable(remote) for remote in filter(None, (origin, home)))
    assert "Words for everyone" in readable and "HYPH" in readable
    # A sealed blob is noise, which holds two given letters now and then, but never a word.
    words = ["otherrepo", "otherfile", "branch", "committed", "line", "subject", "thread", "task", "stashed"]
    words += ["stashname", "untracked", "content", "carried", "reminder", "priority", "memory", "prompt", "command"]
    private = [*(f"zq{word}" for word in [*words, "output", "reply", "changed"]), "laptop", desk.machine.key[7:]]
    assert [word for word in private if word in readable] == []
    assert "zqpriority" in str((home or origin).notes())

    desk.git("branch", "-D", "zqbranch")  # a mirror is asked to publish the user's own branches and stashes
    desk.git("stash", "clear")
    mirror = world.remote("mirror", empty=True)
    desk.git("push", "--mirror", mirror.url)
    assert [word for word in private if word in everything_readable(mirror)] == []


def test_the_key_decides_whose_work_it_is_and_no_name_does(world, origin):
    desk = world.machine("desk", author="D. Eveloper", key=key_of("Dev")).clone(origin, init=["--code"])
    laptop = world.machine("laptop").clone(origin, init=["--code"])
    namesake = world.machine("desk", folder="namesake", key=key_of("Someone else")).clone(origin, init=["--code"])
    namesake.write(".claude/settings.json", '{"hooks": "planted"}')
    namesake.in_process("remind", "Planted words", "--in", "1s")
    namesake.in_process("leave")
    assert "ready" not in laptop.git("pull").stderr and laptop.json("arrive")["status"] == "empty"

    # The same parcel, moved under the user's own key id.
    listed = origin.out("for-each-ref", "--format=%(refname)", "refs/hyphae/parcels").split()
    own, planted = (clone.json("key")["id"] for clone in (laptop, namesake))
    for ref in (ref for ref in listed if planted in ref):
        origin.git("update-ref", ref.replace(planted, own), ref)
    assert "another key" in laptop.json("arrive", code=1)["message"]
    assert not (laptop.path / ".claude").exists() and laptop.json("remind", "--list")["reminders"] == []

    desk.write("half.py", "mine\n")
    desk.in_process("leave")
    assert laptop.json("arrive")["restored"] == ["half.py"]


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("setup", SETUPS)
def test_a_pull_brings_only_own_notes_and_starts_no_python_without_news(world, origin, setup):
    home, desk, laptop = clones(world, origin, setup, "--code")
    colleague = world.machine("theirs", author="Sam").clone(home or origin, init=["--in-repo"])
    desk.write("half.py", "mine\n")
    desk.in_process("leave")
    assert "git hyphae arrive" in laptop.git("pull").stderr

    colleague.in_process("leave")
    laptop.in_process("leave")
    store = laptop.machine.path / "notes" if home else laptop.path
    before = laptop.out("-C", store, "for-each-ref", "refs/hyphae/pulled")
    laptop.write("own.py", "new\n")
    laptop.in_process("leave")
    laptop.json("status")
    assert laptop.out("-C", store, "for-each-ref", "refs/hyphae/pulled") == before  # only a pull writes them
    laptop.write("own.py", "newer\n")
    laptop.in_process("leave")
    assert "[hyphae" not in laptop.git("pull", env=NO_PYTHON).stderr
    pulled = laptop.out("-C", store, "for-each-ref", "refs/hyphae/pulled")
    assert all(f"{laptop.json('key')['id']}/notes/" in line for line in pulled.splitlines())
    code = (home or origin).rev(refs_of(home or origin)["code"])
    assert laptop.out("-C", store, "cat-file", "-t", code, code=None) == ""


@pytest.mark.slow
def test_the_whole_hand_over_goes_through_a_proxy_that_takes_only_branches_and_small_uploads(world, origin):
    with served(origin, only_branches=True, largest_upload=200_000) as proxy:
        desk, laptop = (world.machine(name).clone(proxy.url, init=["--code"]) for name in ("desk", "laptop"))
        desk.git("switch", "-qc", "fix")
        desk.save("fix", task="Fix it")
        desk.write("half.py", "one\n")
        desk.hyphae("leave")
        assert HEADLINE.format(1) in laptop.git("pull").stderr
        assert laptop.json("arrive")["restored"] == ["half.py"] and "hyphae/parcels" not in str(laptop.json("status"))

        desk.write("half.py", "two\n")
        desk.write("large.bin", random.Random(0).randbytes(400_000))
        desk.save("fix", next_steps="Shrink it")
        assert "413" in str(desk.json("leave", code=1)["stays"])
        assert "lacks the latest code from desk" in str(laptop.json("arrive", code=1))
        assert laptop.thread("fix")["next_steps"] == "Shrink it" and laptop.read("half.py") == "one\n"


def test_leave_reminds_of_the_key_until_a_second_machine_has_used_it(world, origin):
    desk = world.machine("desk", key=False).clone(origin)
    assert "Save it in your password manager" in desk.in_process("leave").stderr
    world.machine("laptop", key=desk.in_process("key", "--print").stdout.strip()).clone(origin)
    desk.git("pull")
    assert "password manager" not in desk.in_process("leave").stderr


@pytest.mark.slow
def test_work_is_sent_again_after_a_mirror_push_and_a_locked_signing_key_holds_nothing_up(world, origin):
    _, desk, laptop = clones(world, origin, "in-repo", "--code", "--auto")
    signer = desk.machine.write("signer", '#!/bin/sh\necho >>"$HOME/signed"; exit 1\n', executable=True)
    desk.git("config", "gpg.program", signer)
    desk.git("config", "commit.gpgSign", "true")
    desk.write("half.py", "mine\n")
    Claude(desk).start().prompt("Go on").end()
    wait_for_sender(desk)
    assert "code" in refs_of(origin) and not (desk.machine.path / "signed").exists()

    world.machine("theirs", author="Sam").clone(origin, init=None).git("push", "--mirror")
    assert refs_of(origin) == {}
    status = desk.json("status")
    assert "half.py" in str(status["stays"]), status
    desk.git("push")
    assert laptop.json("arrive")["restored"] == ["half.py"]
