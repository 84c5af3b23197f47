"""Threads go only to the place that was meant for them, however git is told of another."""

import pytest
from travel.notices import our_lines
from world import STATE_REF


def test_sync_commits_no_thread_on_a_branch_that_goes_to_another_remote(world, work, origin):
    public = world.remote("public", empty=True)
    work.git("remote", "add", "public", public.url)
    work.in_process("init", "--in-repo")
    work.git("config", "branch.main.pushRemote", "public")
    work.save("private", task="Not for them")
    assert "sent 1 thread" in work.hyphae("sync").stdout
    assert public.rev("main") == work.rev() == origin.rev("main") and "active/private.yaml" in origin.sealed_records()

    work.git("add", ".hyphae")
    work.git("commit", "-qm", "Keep my notes")
    assert "all who can read it can read your threads" in work.hyphae("sync").stderr


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["insteadOf", "pushInsteadOf"])
def test_a_rewritten_url_is_a_new_place(world, work, origin, setting):
    work.save("private", task="Not for them")
    work.hyphae("leave")
    public = world.remote("public", empty=True)
    work.git("config", f"url.{public.url}.{setting}", origin.url)
    assert our_lines(work.git("push"))[-1].endswith("git hyphae init")
    assert public.rev("main") == origin.rev("main") and not public.own_refs()

    work.hyphae("init")
    work.hyphae("leave")
    assert "active/private.yaml" in public.sealed_records()


def test_a_state_ref_that_cannot_be_built_on_leads_to_doctor(work, origin):
    work.in_process("init", "--side")
    work.save("first", task="Begin")
    origin.git("update-ref", STATE_REF, "main")
    assert "holds another one. To see why: git hyphae doctor" in work.hyphae("leave", code=1).stdout
