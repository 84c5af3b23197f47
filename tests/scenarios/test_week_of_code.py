"""A demanding week on three machines, by the installed commands and following only hyphae's own hints."""

import re
import shutil

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.git_version]


def said(place, *command, code=0):
    done = place.hyphae(*command, code=code)
    return done.stdout + done.stderr


def follow(place, text, word, code=0):
    """Run the first command that hyphae printed with this word in it."""
    hint = next(hint for hint in re.findall(r": (git .*)$", text, re.MULTILINE) if word in hint)
    return place.run("sh", "-c", hint, code=code).stdout


def test_no_edit_is_lost_and_no_file_is_copied_by_hand(world, origin):
    library = world.remote("library")
    machines = [world.machine(name) for name in ("desk", "laptop", "cloud")]
    desk, laptop, cloud = (machine.clone(origin, init=["--code"]) for machine in machines)
    desk_library, laptop_library = (machine.clone(library, init=["--code"]) for machine in machines[:2])

    # Monday: an ignored file that all machines need, and edits on two of them in different files.
    desk.git("switch", "-qc", "queue")
    desk.commit(".gitignore", ".env\n")
    desk.write(".env", "PORT=1\n")
    desk.hyphae("carry", ".env")
    desk.write("queue.py", "monday\n")
    follow(laptop, said(desk, "leave"), "arrive")
    desk.write("desk.py", "monday\n")
    laptop.write("laptop.py", "monday\n")
    assert "From here: desk.py. From laptop: laptop.py." in follow(desk, said(laptop, "leave"), "arrive")

    # Tuesday: edits that overlap, and then commits on both sides.
    desk.write("queue.py", "tuesday at the desk\n")
    laptop.write("queue.py", "tuesday on the laptop\n")
    blocked = follow(desk, said(laptop, "leave"), "arrive", code=1)
    assert "+tuesday on the laptop" in follow(desk, blocked, "--diff")
    follow(desk, blocked, "--merge", code=1)
    desk.write("queue.py", re.sub(r"(?m)^[<=>]{7}.*\n", "", desk.read("queue.py")))
    desk.git("add", "queue.py")
    follow(laptop, said(desk, "leave"), "arrive")
    desk.commit("one.py", "tuesday\n")
    laptop.commit("two.py", "tuesday\n")
    follow(desk, follow(desk, said(laptop, "leave"), "arrive", code=1), "--merge")

    # Wednesday: three agents in three work trees, a stash, a branch that was switched away from, and a second repo.
    agents = [f".claude/worktrees/{name}" for name in "abc"]
    for place in agents:
        desk.git("worktree", "add", "-qb", f"agent-{place[-1]}", place, "main")
        desk.write(f"{place}/agent.py", f"{place}\n")
    desk.git("switch", "-qc", "idea", cwd=agents[0])
    desk.git("commit", "-q", "--allow-empty", "-m", "An idea", cwd=agents[0])
    desk.git("switch", "-q", "agent-a", cwd=agents[0])
    desk.write("README.md", "stashed\n")
    desk.git("stash", "-q", "--", "README.md")
    desk_library.write("library.py", "wednesday\n")
    desk.machine.hyphae("leave")
    laptop.machine.hyphae("arrive", "--all")

    # Thursday: a rebase stops on the laptop, and the cloud fetches before it loses its network.
    laptop.write(f"{agents[1]}/agent.py", "thursday\n")
    laptop.git("add", "agent.py", cwd=agents[2])
    laptop.git("commit", "-qm", "Begin", cwd=agents[2])
    laptop.git("rebase", "--exec", "false", "main", cwd=agents[2], code=1)
    laptop.write(f"{agents[2]}/agent.py", "at the stop\n")
    laptop.hyphae("leave", code=None)
    cloud.hyphae("arrive", "--all", "--dry-run")
    shutil.move(origin.path, f"{origin.path}.away")
    offline = said(cloud, "arrive", "--all")
    assert "last fetched" in offline and "agent-c-rescue" in offline
    shutil.move(f"{origin.path}.away", origin.path)

    # Friday: back at the desk.
    cloud.hyphae("leave")
    desk.machine.hyphae("arrive", "--all")
    for clone in (desk, laptop, cloud):
        assert clone.read("queue.py") == "tuesday at the desk\ntuesday on the laptop\n"
        assert [clone.read(name) for name in ("desk.py", "laptop.py", "one.py", "two.py", ".env")] == [
            "monday\n", "monday\n", "tuesday\n", "tuesday\n", "PORT=1\n",
        ]  # fmt: skip
        assert [clone.read(f"{place}/agent.py") for place in agents[:2]] == [f"{agents[0]}\n", "thursday\n"]
        assert clone.out("log", "-1", "--format=%s", "idea") == "An idea"
        assert len(clone.out("stash", "list").splitlines()) == 1 and clone.out("show", "stash:README.md") == "stashed"
        clone.git("fsck", "--no-dangling")
    assert desk.out("show", "agent-c-rescue:agent.py") == "at the stop"
    assert laptop_library.read("library.py") == "wednesday\n"
