import shutil

import pytest
from world import STATE_REF, git_version


def checks(reply, key="findings"):
    return sorted({finding["check"] for finding in reply[key]})


def test_a_sound_clone(work):
    assert work.hyphae("doctor").stdout == "All is well.\n"


@pytest.mark.slow
def test_a_clone_that_was_never_set_up(plain, assert_carries):
    assert checks(plain.json("doctor", code=1)) == ["driver", "hooks", "ignore", "refspec"]
    assert plain.json("doctor", "--fix")["status"] == "ok"
    assert_carries(plain)


FAULTS = {
    "hooks": lambda clone: (clone.path / ".git/hyphae/hooks/post-merge").chmod(0o644),
    "driver": lambda clone: clone.git("config", "--remove-section", "merge.hyphae"),
    "program": lambda clone: clone.write(".git/hyphae/hooks/paths.sh", "python='/gone'\npackage='/gone'\n"),
    "refspec": lambda clone: clone.git("config", "--unset-all", "remote.origin.fetch", "hyphae"),
    "ignore": lambda clone: shutil.copy("/dev/null", clone.path / ".git/info/exclude"),
}


@pytest.mark.parametrize("check", FAULTS)
def test_each_fault_is_named_and_fixed(work, check):
    FAULTS[check](work)
    found = work.json("doctor", code=1)
    assert (found["status"], checks(found)) == ("problems", [check])
    assert checks(work.json(*found["findings"][0]["fix"].split()[2:]), "fixed") == [check]
    assert work.json("doctor")["status"] == "ok"


def test_what_only_the_user_can_mend_is_left_to_them(work, origin):
    work.save("a", task="t")
    work.write(".hyphae/active/broken.yaml", b"task: \0")
    work.machine.write(".agent-machine", "\n")
    head = work.rev()
    found = work.json("doctor", "--fix", code=1)
    assert checks(found) == ["files", "machine", "travel"] and found["fixed"] == []
    assert ".hyphae/active/broken.yaml:1 cannot be read" in work.hyphae("doctor", code=1).stdout
    assert work.rev() == origin.rev("main") == head


@pytest.mark.slow
def test_commits_and_side_state_that_have_not_travelled(work):
    work.git("config", "hyphae.commitOnSave", "true")
    for set_up in ([], ["--side"]):
        work.hyphae("init", *set_up)
        work.save(f"thread{len(set_up)}", task="t")
        (finding,) = work.json("doctor", code=1)["findings"]
        work.run(*finding["fix"].split())
        assert work.json("doctor")["status"] == "ok"


def test_the_listener_can_be_done_without_beside_the_branches(work):
    listener = work.path / ".git/hooks/reference-transaction"
    work.git("config", "hyphae.everyPull", "false")
    for set_up, is_there in (("--side", False), ("--in-repo", True)):
        work.in_process("init", set_up)
        assert listener.exists() == is_there and work.json("doctor")["findings"] == []


def test_scripts_of_an_older_version_renew_themselves_at_the_next_hook(work, origin):
    scripts = work.path / ".git/hyphae/hooks"
    common, paths = (scripts / "common.sh").read_text(), (scripts / "paths.sh").read_text()
    (scripts / "common.sh").write_text(common + "# of an earlier version\n")
    (scripts / "paths.sh").write_text("# 0.1.9 0\n" + paths.partition("\n")[2])
    work.write(".git/info/attributes", "")
    work.write(".hyphae/active/typed.yaml", "task: [needs, PyYAML]\n")
    work.git("push")
    assert ".hyphae/active/typed.yaml" in origin.files("main") and (scripts / "common.sh").read_text() == common
    assert work.json("doctor")["findings"] == []


def test_a_host_that_starts_a_program_which_is_gone(work):
    work.hyphae("setup", "cursor")
    settings = work.machine.path / ".cursor/mcp.json"
    good = settings.read_text()
    settings.write_text(good.replace("/git-hyphae", "/gone/git-hyphae"))
    assert checks(work.json("doctor", code=1)) == ["hosts"]
    work.hyphae("doctor", "--fix")
    assert settings.read_text() == good


@pytest.mark.slow
def test_it_knows_what_the_remote_holds_and_each_fix_works(work, origin):
    def only_problem():
        (finding,) = [finding for finding in work.json("doctor", code=1)["findings"] if finding["check"] == "remote"]
        return finding

    work.in_process("init", "--side")
    work.git("push")
    origin.git("update-ref", "-d", STATE_REF)
    deleted = only_problem()
    assert "was deleted" in deleted["message"]
    work.run(*deleted["fix"].split())
    assert work.json("doctor")["status"] == "ok"

    origin.git("update-ref", "refs/heads/hyphae-state", STATE_REF)
    assert only_problem()["fix"] == "git config hyphae.ref refs/heads/hyphae-state"
    origin.git("update-ref", "-d", "refs/heads/hyphae-state")

    origin.hook("update", 'echo no custom refs >&2; test "$1" = refs/heads/main')
    work.in_process("save", "a", "--task", "t", "--push", code=None)
    assert "no custom refs" in only_problem()["message"]

    origin.git("update-ref", STATE_REF, "main")
    assert "holds other files" in only_problem()["message"]


def test_it_gives_no_all_clear_while_work_exists_only_here(work, personal):
    work.write("README.md", "edited\n")
    said = work.hyphae("doctor").stdout
    assert "All is well" not in said and "1 file left uncommitted" in said
    work.git("restore", "README.md")
    work.work_tree("feat").write("README.md", "edited\n")
    assert "project-feat: 1 file left uncommitted" in work.hyphae("doctor", code=1).stdout
    assert "project-feat" in " ".join(work.json("sync")["warnings"])

    personal.git("fetch")
    assert "feat" in " ".join(personal.json("doctor")["waiting"])


def test_a_copied_machine_name_and_a_stray_file(world, origin, work):
    twin = world.machine("work", folder="twin").clone(origin)
    work.hyphae("fruit", "--priorities", "Ship it", "--push")
    twin.git("pull")
    twin.write(".hyphae/handoff.md", "# Task\n\nRetry webhooks\n")
    fixes = [finding["fix"] for finding in twin.json("doctor", code=1)["findings"]]
    assert {"git hyphae init --machine NAME", "git hyphae import .hyphae/handoff.md"} <= set(fixes)


@pytest.mark.git_version
@pytest.mark.skipif(git_version() < (2, 54), reason="this git takes no hooks from its config")
def test_a_hook_that_is_disabled_in_the_config(work):
    work.git("config", "hook.hyphae-pre-push.enabled", "false")
    (finding,) = work.json("doctor", code=1)["findings"]
    work.run(*finding["fix"].split())
    assert work.json("doctor")["status"] == "ok"


@pytest.mark.slow
def test_machines_with_different_set_ups_are_named_until_they_agree(world, origin):
    desk = world.machine("desk").clone(origin, init=["--side"])
    laptop = world.machine("laptop").clone(origin, init=["--in-repo"])
    for clone in (laptop, desk):
        clone.in_process("leave")
    for clone, other in ((desk, "laptop"), (laptop, "desk")):
        clone.git("pull", "-q")
        (finding,) = clone.json("doctor", code=1)["findings"]
        assert finding["check"] == "setup" and finding["message"].startswith(other)
    laptop.in_process("init", "--side")
    assert laptop.json("doctor")["status"] == "ok"

    notes = world.remote("notes")
    for clone, findings in ((laptop, ["setup"]), (desk, [])):
        clone.machine.clone(notes, init=None)
        clone.in_process("init", "--home", "~/notes")
        clone.in_process("leave")
        assert checks(clone.json("doctor", code=None)) == findings
