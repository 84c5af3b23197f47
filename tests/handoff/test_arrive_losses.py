"""An arrival under stress loses and damages nothing."""

import os
import shlex
import stat
import time

import pytest
from support.handover import (
    act,
    arrive,
    clone_fixture,
    clone_with_code,
    everything,
    follow,
    half_done,
    killed_at,
    leave,
    standing,
    stays,
)
from upgrade.written_by_0_2 import unpack

from hyphae.errors import HyphaeError
from hyphae.handoff.arrive import arrive as arrive_in

pytestmark = pytest.mark.git_version
desk, laptop = clone_fixture("desk"), clone_fixture("laptop")


def there_and_back(desk, laptop, meanwhile=lambda: None):
    leave(desk, status=None)
    arrive(laptop)
    meanwhile()
    laptop.write("other.txt", "from the laptop\n")
    leave(laptop, status=None)
    result = arrive(desk)
    assert desk.read("other.txt") == "from the laptop\n" and "set_aside" not in result
    return result


def mode_of(clone, name):
    return stat.S_IMODE((clone.path / name).stat().st_mode)


@pytest.mark.parametrize("cut", ["branch", "parcel"])
def test_a_download_that_was_cut_is_made_again(world, origin, desk, cut):
    laptop = clone_with_code(world, f"file://{origin.url}", "laptop", "--single-branch")
    desk.git("switch", "-q", "-c", "feature")
    desk.commit("large.bin", os.urandom(300_000))
    if cut == "branch":
        desk.git("push", "-q", "-u", "origin", "feature")
    leave(desk)
    hook = laptop.machine.write("cut.sh", '#!/bin/sh\n"$@" | head -c 150000\n', executable=True)
    laptop.git("config", "--global", "uploadpack.packObjectsHook", hook)
    before = everything(laptop)
    with pytest.raises(HyphaeError, match="Could not fetch"):
        act(laptop, arrive_in, "feature")
    assert everything(laptop) == before
    laptop.git("config", "--global", "--unset", "uploadpack.packObjectsHook")
    arrive(laptop, "feature")
    assert standing(laptop) == standing(desk)
    laptop.git("fsck", "--no-dangling")
    laptop.git("gc", "-q")


def test_a_file_that_is_saved_during_the_arrival_is_kept(desk, laptop):
    desk.commit(".gitattributes", "*.slow filter=editor\n")
    desk.commit("a.slow", "one\n")
    desk.write("README.md", "from the desk\n")
    leave(desk)
    laptop.git("config", "filter.editor.smudge", f"echo typed > {shlex.quote(str(laptop.path))}/README.md; cat")
    result = arrive(laptop, status="blocked")
    assert result["in_the_way"][0]["names"] == ["README.md"]
    assert laptop.status() == " M README.md" and laptop.read("README.md") == "typed\n"


def test_what_the_other_machine_cannot_see_or_keep_is_no_change(desk, laptop):
    for step in ("clean", "smudge"):
        desk.git("config", f"filter.cipher.{step}", "tr a-z n-za-m")
    desk.commit(".gitattributes", "*.private filter=cipher\n")
    for name in ("local.cfg", "old.private", "run.sh"):
        desk.commit(name, "committed\n")
    desk.git("rm", "-q", "--cached", "local.cfg")
    files = {
        ".gitignore": "local.cfg\n", "local.cfg": "mine alone\n", "notes.md": "new\n", "todo.md": "new\n",
        "old.private": "plain words\n", "new.private": "more words\n",
    }  # fmt: skip
    for name, text in files.items():
        desk.write(name, text)
    (desk.path / "run.sh").chmod(0o750)
    laptop.write(".git/info/exclude", "*.md\n")
    laptop.git("config", "core.fileMode", "false")
    there_and_back(desk, laptop, lambda: laptop.write("notes.md", "new\nand edited\n"))
    assert {name: desk.read(name) for name in files} == files | {"notes.md": "new\nand edited\n"}
    assert mode_of(desk, "run.sh") == 0o750 and laptop.read("new.private") == "zber jbeqf\n"


def test_files_outside_a_sparse_cone_are_left_alone(desk, laptop):
    for name in ("far/kept.txt", "far/unseen.txt", "src/a.txt"):
        desk.commit(name)
    desk.git("push", "-q")
    laptop.git("pull", "-q")
    laptop.git("sparse-checkout", "init", "--cone")
    laptop.git("sparse-checkout", "set", "src")
    laptop.write(".git/info/exclude", "*.log\n")
    laptop.write("far/only.log", "ignored\n")
    desk.commit("far/unseen.txt")
    desk.commit("far/new.txt")
    desk.write("src/a.txt", "edited\n")
    leave(desk)
    before = everything(laptop)
    arrive(laptop)
    assert laptop.status() == " M src/a.txt" and os.listdir(laptop.path / "far") == ["only.log"]
    arrive(laptop, undo=True, status="undone")
    assert everything(laptop) == before
    desk.write("far/kept.txt", "edited\n")
    (desk.path / "far/unseen.txt").unlink()
    there_and_back(desk, laptop)
    assert desk.status() == " M far/kept.txt\n D far/unseen.txt\n M src/a.txt\n?? other.txt"


def test_line_ends_of_one_machine_stay_there(desk, laptop):
    desk.git("config", "core.autocrlf", "true")
    desk.write("README.md", b"project\r\none more\r\n")
    there_and_back(desk, laptop)
    assert laptop.out("diff", "--numstat") == "1\t0\tREADME.md"
    assert (desk.path / "README.md").read_bytes() == b"project\r\none more\r\n"


def test_undo_restores_every_byte_and_mode_also_after_a_repeated_set_aside(desk, laptop):
    desk.commit(".gitattributes", "*.nb filter=strip\n")
    desk.commit("books/a.nb", "code\n")
    desk.git("push", "-q")
    laptop.git("pull", "-q")
    laptop.git("config", "filter.strip.clean", "grep -v output")
    laptop.write("books/a.nb", "code\noutput\n").chmod(0o640)
    laptop.git("add", "books/a.nb")
    laptop.write("README.md", "mine\n").chmod(0o600)
    (laptop.path / "books").chmod(0o700)
    desk.git("rm", "-q", "books/a.nb")
    desk.write("README.md", "theirs\n")
    leave(desk)
    before = everything(laptop)
    assert arrive(laptop, "main", set_aside=True)["set_aside"]["files"] == ["README.md", "books/a.nb"]
    assert "set_aside" not in arrive(laptop, "main", set_aside=True) and laptop.read("README.md") == "theirs\n"
    arrive(laptop, undo=True, status="undone")
    assert everything(laptop) == before and stays(laptop, "set_aside") == []
    assert [mode_of(laptop, name) for name in ("books", "books/a.nb", "README.md")] == [0o700, 0o640, 0o600]


def test_the_only_copy_never_expires_and_is_named(desk, laptop):
    desk.commit()
    desk.write("README.md", "theirs\n")
    leave(desk)
    own = laptop.commit("own.txt")
    laptop.write("README.md", "mine\n")
    folder = laptop.machine.path / arrive(laptop, set_aside=True)["set_aside"]["folder"][2:]
    for round_ in range(2):
        desk.write("README.md", f"later {round_}\n")
        leave(desk)
        for record in folder.parent.iterdir():
            os.utime(record, (long_ago := time.time() - 31 * 86400, long_ago))
        assert "set_aside" not in arrive(laptop)
    assert len(list(folder.parent.iterdir())) == 2 and (folder / "files/README.md").read_text() == "mine\n"
    said = laptop.in_process("leave", code=None).stdout
    assert "the only copy of changes to README.md and 1 commit" in said and "Nothing stays" not in said

    laptop.git("reflog", "expire", "--expire=now", "--all")
    laptop.git("gc", "-q", "--prune=now")
    (item,) = stays(laptop, "set_aside")
    laptop.run("sh", "-c", item["remedy"].split("`")[1])
    assert laptop.rev(f"set-aside/{folder.name}") == own and "commit" not in stays(laptop, "set_aside")[0]["cause"]
    laptop.run("sh", "-c", item["remedy"].rpartition(": ")[2])
    assert stays(laptop, "set_aside") == []


def test_after_a_kill_and_further_work_there_is_a_way_on(desk, laptop):
    half_done(desk)
    leave(desk)
    assert killed_at(laptop, 0, only={"--replace-all"}) and laptop.out("branch", "--show-current") == "feature"
    assert stays(laptop, "half_arrived")[0]["command"] == "git -C ~/project hyphae arrive"
    laptop.git("add", "-A")
    laptop.git("commit", "-q", "-m", "Go on")
    laptop.git("push", "-q", "origin", "feature")
    desk.write("later.txt", "new work\n")
    leave(desk)
    arrive(laptop)
    assert laptop.status() == "?? later.txt" and stays(laptop, "half_arrived") == []

    arrive(laptop, undo=True, status="undone")
    laptop.commit("unpushed.txt")
    laptop.write("queue.py", "newer\n")
    follow(laptop, arrive(laptop, undo=True, status="blocked"), "--set-aside")
    assert laptop.status() == "" and laptop.out("branch", "--format=%(refname:short)") == "main"
    assert "queue.py and 1 commit" in stays(laptop, "set_aside")[0]["cause"]


def test_an_untracked_file_where_a_folder_arrives_can_be_set_aside(desk, laptop):
    half_done(desk)
    leave(desk)
    laptop.write("tools", "a file\n")
    laptop.write("queue.py/notes", "in a folder\n")
    before = everything(laptop)
    follow(laptop, arrive(laptop, status="blocked"), "--set-aside")
    assert standing(laptop) == standing(desk)
    arrive(laptop, undo=True, status="undone")
    assert everything(laptop) == before


def test_what_was_ignored_before_the_arrival_stays_and_is_named(desk, laptop):
    laptop.git("switch", "-q", "-c", "import")
    laptop.commit(".gitignore", "customers/\n")
    laptop.write("customers/list.csv", "private\n")
    half_done(desk)
    leave(desk)
    arrive(laptop)
    laptop.write("more.txt", "new\n")
    assert "customers/" in str(leave(laptop, status=None)["stays"])
    assert "more.txt" in arrive(desk, "feature")["restored"] and not (desk.path / "customers").exists()


def test_a_moved_submodule_is_named_with_a_hint_that_works(world, desk, laptop):
    desk.git("submodule", "-q", "add", world.remote("lib").url, "lib")
    desk.git("commit", "-q", "-m", "Add lib")
    desk.git("push", "-q")
    laptop.git("pull", "-q")
    laptop.git("submodule", "-q", "update", "--init")
    desk.git("commit", "-q", "--allow-empty", "-m", "Go on", cwd="lib")
    desk.git("push", "-q", cwd="lib")
    desk.git("commit", "-q", "-am", "Move lib")
    leave(desk)
    laptop.run("sh", "-c", arrive(laptop)["message"].rpartition(": ")[2])
    assert laptop.status() == "" and laptop.rev() == desk.rev()


def test_what_the_earlier_release_set_aside_and_sent_still_opens(world):
    desk, laptop, _, _ = unpack(world, "in-repo")
    assert stays(laptop, "set_aside")[0]["files"] == ["README.md"]
    assert "git hyphae arrive --unverified" in laptop.in_process("arrive").stderr
    assert not (laptop.path / "till.py").exists()
    laptop.in_process("arrive", "--unverified")
    assert [laptop.read(name) for name in ("till.py", "coupon.py")] == ["ibis = True\n", desk.read("coupon.py")]
    while laptop.json("arrive", "--undo")["status"] != "empty":
        pass
    assert laptop.read("README.md") == "An edit that exists nowhere else\n"
    assert "README.md" not in str(stays(laptop, "set_aside"))
