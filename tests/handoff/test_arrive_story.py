"""Desk, laptop, shallow cloud clone, desk: with the installed commands and hooks, in each set-up."""

import pytest
from support.handover import half_done, parcel_refs, standing


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("setup", ["in_repo", "side", "home"])
def test_a_dirty_feature_branch_goes_round_with_only_leave_and_arrive(world, origin, setup):
    notes = world.remote("notes")

    def clone(name, *options):
        machine = world.machine(name)
        flags = {"in_repo": [], "side": ["--side"], "home": ["--home", "~/notes"]}[setup]
        if setup == "home":
            machine.clone(notes, init=None)
        return machine.clone(f"file://{origin.url}", "project", *options, init=["--code", *flags])

    desk, laptop = clone("desk"), clone("laptop")
    half_done(desk)
    desk.save("retry", task="Survive a restart", next_steps="Write the test")
    desk.git("clone", "-q", origin.url, "../colleague")
    for number in range(2):  # main moves on, so the shallow clone lacks what the branch builds on
        desk.git("commit", "-q", "--allow-empty", "-m", f"Other work {number}", cwd="../colleague")
    desk.git("push", "-q", cwd="../colleague")
    branches = origin.out("for-each-ref", "refs/heads")
    cloud = clone("cloud", "--depth=1")

    for here, there in ((desk, laptop), (laptop, cloud), (cloud, desk)):
        left = standing(here)
        said = here.hyphae("leave").stdout
        assert "unpushed commits" in said and "Nothing stays behind" in said
        assert standing(here) == left
        arrived = there.hyphae("arrive")
        assert f"Arrived on feature from {here.machine.name}" in arrived.stdout
        assert "Survive a restart" in arrived.stdout and "git hyphae arrive feature" not in arrived.stdout
        assert "germinate" not in arrived.stderr and "not merged" not in arrived.stdout
        assert ("Sent to origin of ~/notes:" in said) == (setup == "home")
        assert standing(there) == left
        if there is not desk:
            there.commit("step.py")
            there.write("queue.py", f"{there.machine.name} was here\n")

    assert "Set aside" not in arrived.stdout  # the desk's copy was merely superseded
    assert desk.json("arrive")["status"] == "empty"
    assert origin.out("for-each-ref", "refs/heads") == branches
    assert len(parcel_refs(notes if setup == "home" else origin)) == 3
    assert (origin.out("for-each-ref", "refs/hyphae") == "") == (setup == "home")
    for each in (desk, laptop, cloud):
        assert "parcel" not in each.out("for-each-ref") and "incoming" not in each.out("for-each-ref")
        each.git("fsck", "--no-dangling")


@pytest.mark.slow
def test_the_parcel_rides_a_plain_push_and_a_pull_announces_it(world, origin):
    desk, laptop = (world.machine(name).clone(origin, init=["--code"]) for name in ("desk", "laptop"))
    desk.write("README.md", "half done\n")
    assert "1 uncommitted file" in desk.git("push").stderr
    sent = parcel_refs(origin)
    desk.commit()
    assert "1 uncommitted file" in desk.git("push").stderr and parcel_refs(origin) != sent
    assert "hyphae" not in desk.git("push").stderr

    assert "git hyphae arrive" in laptop.git("pull").stderr
    assert laptop.status() == ""
    assert laptop.json("arrive")["restored"] == ["README.md"]
    laptop.git("commit", "-q", "-am", "Finish")
    laptop.git("push")

    # The desk's copy would stop its pull.
    assert desk.json("arrive")["status"] == "arrived"
    assert desk.in_sync() and desk.rev() == laptop.rev()
    desk.git("push")
    assert parcel_refs(origin) == {}
