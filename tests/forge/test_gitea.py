"""A thread through a pull request's whole life, on a real forge, over http with a credential helper."""

import shutil

import pytest
from support.agent_sessions import Claude
from support.forge import PASSWORD, running_gitea
from support.required import missing
from travel.notices import our_lines

pytestmark = pytest.mark.slow
STYLES = ("merge", "squash", "rebase")


@pytest.fixture(scope="module")
def forge():
    with running_gitea(shutil.which("gitea") or missing("gitea")) as server:
        yield server


def remote_refs(clone, remote="origin"):
    return [line.partition("\t")[2] for line in clone.out("ls-remote", remote).splitlines()]


def shipped(clone):
    return {row["thread_name"]: row["shipped"] for row in clone.json("list")["threads"]}


@pytest.mark.parametrize("setup", ["in-repo", "side", "home"])
def test_a_pull_requests_life(world, forge, setup):
    url = forge.new_repo(setup, protected=True)
    home_url = forge.new_repo("notes") if setup == "home" else ""
    init = ["--code", *{"in-repo": ["--in-repo"], "side": ["--side"], "home": ["--home", "~/notes"]}[setup]]
    machines = [world.machine(name) for name in ("desk", "laptop")]
    askings, _ = map(forge.log_in, machines)
    for machine in machines if home_url else []:
        machine.clone(home_url, init=None)
    desk, laptop = (machine.clone(url, init=init) for machine in machines)

    # The laptop sends first, so the desk's first push must also fetch and try again.
    laptop.hyphae("leave")
    requests = {}
    for style in STYLES:
        desk.git("switch", "-qc", style, "main")
        desk.commit(f"{style}.py")
        desk.save(style, task=f"Ship by {style}", next_steps="Open the pull request")
        askings()
        (sent,) = our_lines(desk.git("push", "-u", "origin", "HEAD"))
        assert "Sent 1 thread" in sent and askings() == 2
        requests[style] = forge.open_pull_request(setup, style)
    assert any(name.startswith(".hyphae/") for name in forge.files_of(setup, requests["merge"])) == (setup == "in-repo")
    assert "3 thread(s) from another machine" in laptop.git("pull").stderr
    assert shipped(laptop) == dict.fromkeys(STYLES, False)

    for style, number in requests.items():
        forge.merge(setup, number, style)
    assert not {f"refs/heads/{style}" for style in STYLES} & set(remote_refs(desk))
    assert "shipped" in laptop.git("pull", "--prune").stderr.lower()
    assert shipped(laptop) == dict.fromkeys(STYLES, True)
    brief = laptop.json("resume", "squash", "--no-fetch")["brief"]
    assert "shipped" in brief.lower() and "git push" not in brief and "git fetch" not in brief

    # Main is protected, and the closings still reach the desk.
    main = laptop.rev()
    laptop.hyphae("close", "--shipped")
    said = laptop.git("push").stderr
    assert ("Not allowed to push to protected branch main" in said) == (setup == "in-repo")
    desk.git("switch", "-q", "main")
    desk.git("pull", "-q", "--prune")
    assert desk.threads() == [] and desk.rev() == laptop.rev() == main

    # Half-done code goes by a parcel, and the project gets no ref where the store is a home.
    desk.git("switch", "-qc", "next")
    unpushed = desk.commit("next.py")
    desk.write("draft.py", "half done\n")
    assert desk.json("leave")["status"] == "left"
    assert laptop.json("arrive")["status"] == "arrived"
    assert (laptop.rev(), laptop.read("draft.py")) == (unpushed, "half done\n")

    # A second turn is a layer on the first, and its conversation comes along.
    for clone in (desk, laptop):
        clone.git("config", "hyphae.drafts", "true")
    laptop.write("draft.py", "nearly done\n")
    Claude(laptop, "next").start().prompt("Finish the draft").end("Nearly there.")
    laptop.hyphae("leave")
    assert "Finish the draft" in desk.json("arrive")["brief"] and desk.read("draft.py") == "nearly done\n"
    gone = desk.json("forget", "laptop")["refs"]
    assert len(gone) == 3 and not set(gone) & set(remote_refs(desk, home_url or "origin"))
    ours = [ref for ref in remote_refs(desk) if ref.startswith("refs/hyphae/")]
    assert bool(ours) == (setup != "home") and "refs/heads/next" not in remote_refs(desk)


def test_a_user_who_may_only_read_and_then_forks(world, forge):
    url = forge.new_repo("upstream")
    forge.api("PUT", "repos/dev/upstream/collaborators/guest", permission="read")
    machine = world.machine("guest", author="Guest")
    forge.log_in(machine, "guest")
    clone = machine.clone(url)
    clone.git("switch", "-qc", "fix")
    clone.commit("fix.py")
    clone.save("fix", task="Fix it")
    left = clone.json("leave", code=1)
    assert left["status"] == "partial"
    (stay,) = (stay for stay in left["stays"] if "you may only read origin" in stay["cause"])
    assert "--home" in stay["remedy"] and "hyphae.ref" not in str(left)

    fork = forge.api("POST", "repos/dev/upstream/forks", "guest", name="upstream")["clone_url"]
    clone.git("remote", "rename", "origin", "upstream")
    clone.git("remote", "add", "origin", fork)
    clone.hyphae("init", "--side")
    assert "Sent 1 thread" in clone.git("push", "-u", "origin", "fix").stderr
    assert forge.files_of("upstream", forge.open_pull_request("upstream", "guest:fix", "guest")) == ["fix.py"]
    assert "refs/hyphae/state" in set(remote_refs(clone)) - set(remote_refs(clone, "upstream"))

    # With no helper, a login is reported as missing; GIT_ASKPASS gives one.
    machine.git("config", "--global", "--remove-section", f"credential.{forge.address}")
    clone.save("fix", next_steps="Wait for the review")
    assert "Log in to origin" in str(clone.json("leave", code=1)["stays"])
    answers = f'#!/bin/sh\ncase "$1" in Username*) echo guest ;; *) echo {PASSWORD} ;; esac\n'
    assert clone.json("leave", env={"GIT_ASKPASS": str(machine.write("ask", answers, executable=True))})["sent"]
