import os
import shutil

import pytest
from support.handover import act
from support.repos import LINES, POLICY, TOKEN, everything_in, listed, picture

from hyphae.machine.capture import fruit

BINARY = bytes(range(256)) * 4
GOOSE_PATCH = """diff --git a/src/importer.py b/src/importer.py
index cf8e0c2..0bfef5b 100644
--- a/src/importer.py
+++ b/src/importer.py
@@ -1,2 +1,2 @@
-DELIMITER = ','
+DELIMITER = ';'
 ENCODING = 'utf-8'
"""


@pytest.fixture
def libs(world, work, personal):
    """One repo in different folders on two machines."""
    remote = world.remote("lib")
    there = listed(work, remote)
    for name in ("text", "staged", "deleted", "renamed"):
        there.write(name, LINES)
    there.write("image", BINARY)
    there.git("add", ".")
    there.git("commit", "-q", "-m", "Add files")
    there.git("push", "-q")
    return there, listed(personal, remote, "src/library")


def hand_over(work, personal):
    """A patch goes from one machine to another only by hand."""
    work.in_process("fruit")
    shutil.copytree(work.path / ".hyphae/patches", personal.path / ".hyphae/patches", dirs_exist_ok=True)


def test_by_default_a_patch_stays_here_even_after_add_all(world, origin):
    work = world.machine("work").clone(origin, init=None)
    work.write("draft.txt", "private words\n")
    assert work.json("fruit")["patches_created"] == 1
    assert "private words" in work.read(".hyphae/patches/main--project.patch")
    work.hyphae("init")
    work.run("rm", "draft.txt")
    work.git("add", "-A")
    assert work.status() == ""
    assert work.json("apply")["files"] == ["draft.txt"]
    work.git("push")
    assert "private words" not in everything_in(origin)


def test_no_policy_or_setting_sends_a_diff(work, personal, origin):
    work.commit(".hyphae/policy.yaml", POLICY.format("true"))
    work.git("config", "hyphae.patches", "true")
    work.write("draft.txt", "private words\n")
    work.hyphae("sync")
    assert "private words" not in everything_in(origin)
    assert personal.json("germinate")["patches_available"] == [] and personal.json("arrive")["restored"] == []


def test_every_kind_of_change_arrives(work, personal, libs):
    there, here = libs
    there.write("text", LINES + "no newline at the end")
    there.write("staged", "staged\r\n" + LINES)
    there.git("add", "staged")
    there.git("mv", "renamed", "moved")
    there.run("rm", "deleted")
    there.write("image", BINARY[::-1])
    for name, content in (("new/né e.bin", BINARY), ("empty", ""), (":star*", "trailing \n"), ("latin", b"caf\xe9\n")):
        there.write(name, content)
    there.write("run.sh", "#!/bin/sh\n", executable=True)
    (there.path / "link").symlink_to("text")
    for key, value in (("diff.noprefix", "true"), ("color.ui", "always"), ("diff.external", "false")):
        there.git("config", key, value)
    here.git("config", "apply.whitespace", "error")
    before = picture(there)
    hand_over(work, personal)
    assert picture(there) == before
    assert here.status() == ""

    reply = personal.json("apply")
    assert (reply["status"], reply["target"]) == ("applied", str(here.path))
    assert picture(here)[0] == before[0]
    assert (here.path / "link").is_symlink() and os.access(here.path / "run.sh", os.X_OK)
    assert "already" in personal.json("apply", "main--lib")["message"]
    assert picture(here)[0] == before[0]


def test_secrets_stay_out_of_a_patch(work, personal, libs):
    there, here = libs
    there.commit("old.cfg", f"token = {TOKEN}\n")
    there.write("old.cfg", "cleaned\n")
    secrets = {".env": "HOST=db.internal\n", "keys/clé.pem": "opaque\n", "settings.py": f'KEY = "{TOKEN}"\n'}
    secrets |= {"wide.txt": f"{TOKEN}\n".encode("utf-16"), "shell": "DB_PASSWORD=s3cr3t-Passw0rd\n"}
    for name, content in {**secrets, "harmless.txt": "hello\n"}.items():
        there.write(name, content)
    told = work.in_process("fruit").stderr
    assert all(name in told for name in secrets)
    patch = work.read(".hyphae/patches/main--lib.patch")
    assert not any(words in patch for words in (TOKEN, "db.internal", "opaque", "s3cr3t"))
    hand_over(work, personal)
    assert personal.json("apply")["files"] == ["harmless.txt"]
    assert here.status() == "?? harmless.txt"


def test_patches_are_renewed_and_retired(work, libs):
    there, _ = libs
    there.run("ln", "-sf", "text", "image")
    work.write("draft.txt", "draft\n")
    assert work.json("fruit")["patches_created"] == 2
    assert len(work.json("apply", code=1)["patches_available"]) == 2
    there.git("commit", "-qam", "Finish")
    work.git("push")
    assert not (work.path / ".hyphae/patches/main--lib.patch").exists()


def test_two_repos_with_one_folder_name(world, work):
    clones = [listed(work, world.remote(name), f"{name}/app") for name in ("one", "two")]
    for clone in clones:
        clone.write("draft.txt", f"{clone.path}\n")
    assert [work.json("fruit")["patches_created"] for _ in range(2)] == [2, 2]
    clones[1].run("rm", "draft.txt")
    assert work.json("apply", "main--app-2")["target"] == str(clones[1].path)


def test_apply_merges_three_ways_when_the_base_has_moved(work, personal, libs):
    there, here = libs
    there.write("text", LINES.replace("line 5\n", "five\n"))
    there.write("new.txt", "new\n")
    hand_over(work, personal)
    here.commit("text", LINES.replace("line 7\n", "seven\n"))
    here.write("staged", "mine\n")
    here.git("add", "staged")
    personal.hyphae("apply")
    assert here.read("text") == LINES.replace("line 5\n", "five\n").replace("line 7\n", "seven\n")
    assert here.status() == "M  staged\n M text\n?? new.txt"


def test_apply_changes_nothing_when_anything_is_in_the_way(work, personal, libs):
    there, here = libs
    there.write("text", LINES.replace("line 5\n", "five\n"))
    there.write("docs/new.txt", "new\n")
    there.run("rm", "deleted")
    hand_over(work, personal)
    base = here.rev()
    here.write(".git/info/exclude", "docs\n")
    obstacles = [
        ("text", lambda: here.commit("text", LINES.replace("line 5\n", "FIVE\n"))),
        ("text", lambda: here.write("text", LINES + "mine\n")),
        ("docs/new.txt", lambda: here.write("docs/new.txt", "ignored\n")),
        ("docs", lambda: here.write("docs", "a file\n")),
    ]
    for name, make in obstacles:
        make()
        before = picture(here)
        reply = personal.json("apply", code=1)
        assert reply["status"] == "conflict" and name in reply["message"]
        assert picture(here) == before
        here.git("reset", "-q", "--hard", base)
        here.git("clean", "-qdfx")
    assert personal.json("apply")["status"] == "applied"


def test_a_write_that_fails_half_way_is_undone(work, personal, libs):
    there, here = libs
    there.write("text", "changed\n")
    there.write("a.txt", "new\n")
    there.write("z.dat", "new\n")
    hand_over(work, personal)
    here.write(".git/info/attributes", "*.dat filter=broken\n")
    for key, value in (("clean", "cat"), ("smudge", "false"), ("required", "true")):
        here.git("config", f"filter.broken.{key}", value)
    before = picture(here)
    assert personal.json("apply", code=1)["status"] == "conflict"
    assert picture(here) == before


def test_apply_says_when_the_base_was_never_pushed(work, personal, libs):
    there, _ = libs
    base = there.commit("text", "committed\n")
    there.write("text", "edited\n")
    hand_over(work, personal)
    assert f"commit {base[:7]}, which this clone lacks" in personal.json("apply", code=1)["message"]


def test_apply_writes_only_to_a_listed_repo(work, personal, libs):
    there, here = libs
    there.write("text", "edited\n")
    hand_over(work, personal)
    personal.hyphae("repos", "remove", here.path)
    assert "repos add" in personal.json("apply", code=1)["message"]
    assert personal.json("apply", "../../README.md", code=1)["status"] == "not_found"
    assert here.status() == ""


def test_a_patch_from_the_goose_extension(world, work):
    name = ".hyphae/patches/csv-import--seedshop.patch"
    work.write(name, GOOSE_PATCH)
    work.git("add", "-f", name)
    work.git("commit", "-q", "-m", "Sync notes")
    shop = listed(work, world.remote("seedshop"))
    shop.git("switch", "-q", "-c", "csv-import")
    shop.commit("src/importer.py", "DELIMITER = ','\nENCODING = 'utf-8'\n")
    assert work.json("apply", f"/home/dev/notes/{name}")["target"] == str(shop.path)
    assert shop.read("src/importer.py") == "DELIMITER = ';'\nENCODING = 'utf-8'\n"

    assert work.json("fruit")["patches_created"] == 1
    assert work.status() == ""  # a new diff in the tracked file would be published by the next commit


def test_a_patch_cannot_change_the_store(work):
    diff = "diff --git a/{0} b/{0}\nnew file mode 100644\n--- /dev/null\n+++ b/{0}\n@@ -0,0 +1 @@\n+{1}\n"
    changes = diff.format(".hyphae/policy.yaml", "patches_cross_machine: true") + diff.format("new.txt", "new")
    work.write(".hyphae/patches/main--project.patch", changes)
    assert work.json("apply")["files"] == ["new.txt"]


def test_no_patch_is_written_through_a_symlink(world, work):
    (world.root / "outside").mkdir()
    (work.path / ".hyphae").mkdir(exist_ok=True)
    (work.path / ".hyphae/patches").symlink_to(world.root / "outside")
    work.write("draft.txt", "draft\n")
    assert "symlink" in work.hyphae("fruit").stderr
    assert os.listdir(world.root / "outside") == []


@pytest.mark.parametrize(
    ("file", "rules"),
    [
        (".gitignore", "*\n!*/\n!*.patch\n!.gitignore\n"),
        (".hyphae/.gitignore", "!patches\n"),
        (".hyphae/patches/.gitignore", "!*\n"),
    ],
)
def test_no_tracked_rule_exposes_a_diff(work, file, rules):
    work.write("README.md", "private words\n")
    work.hyphae("fruit")
    work.write(file, rules)
    work.git("add", "-f", file)
    work.git("commit", "-q", "-m", "Add rules")
    work.write("README.md", "more private words\n")
    assert work.json("fruit")["patches_created"] == 1
    assert work.status() == " M README.md"
    work.git("checkout", "README.md")
    assert work.json("apply")["files"] == ["README.md"] and work.read("README.md") == "more private words\n"


def test_a_patch_is_made_again_only_when_its_changes_have_changed(work, monkeypatch):
    monkeypatch.setattr("hyphae.machine.patches.saving.is_settled", lambda _: True)
    patch = work.path / ".hyphae/patches/main--project.patch"

    def made():
        act(work, fruit)
        return patch.stat().st_ctime_ns

    work.write("README.md", "first\n")
    assert made() == made()
    work.write("README.md", "and second\n")
    assert made() and "and second" in patch.read_text()
    patch.unlink()
    assert made()
