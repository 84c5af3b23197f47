"""Shipped work is noticed, and nothing else is taken for it. A clone without hyphae plays the hosting site."""

import json

import pytest
from support.threads import ask, close, lines, resume, rows, save

from hyphae.git.history.branches import default_branch, default_names
from hyphae.git.repo import Repo
from hyphae.store.store import open_store
from hyphae.threads.evidence import known_evidence, record_evidence
from hyphae.threads.senescence import close_shipped

pytestmark = pytest.mark.git_version


@pytest.fixture
def site(world, origin):
    clone = world.machine("site", author="Maintainer").clone(origin, init=None)
    clone.commit("core.py", lines())
    clone.git("push", "-q")
    return clone


@pytest.fixture
def alone(world, origin, site):
    """A clone without hooks, so that all is judged from its own refs."""
    return world.machine("work").clone(origin, init=None)


def merge(site, branch, style="squash"):
    site.git("fetch", "-q")
    if style == "rebase":
        site.git("cherry-pick", "--allow-empty", f"main..origin/{branch}")
    else:
        site.git("merge", {"merge": "--no-ff", "ff": "--ff-only", "squash": "--squash"}[style], f"origin/{branch}")
    if style == "squash":
        site.git("commit", "-q", "-m", f"Squash {branch}")
    site.git("push", "-q", "origin", "main", f":{branch}")


def begin(clone, branch, start="origin/main", **files):
    clone.git("switch", "-q", "--no-track", "-c", branch, start)
    for name, content in files.items():
        clone.commit(f"{name}.py", content, f"Write {name}")
    save(clone, branch, task=f"Work on {branch}")
    clone.git("push", "-q", "-u", "origin", branch)


def shipped(clone):
    return sorted(name for name, row in rows(clone).items() if row["shipped"])


def evidence_after_a_push(clone):
    with clone.inside():
        record_evidence(store := open_store())
        return [evidence.branch for evidence in known_evidence(store)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setup", "style"), [("default", "squash"), ("--side", "rebase"), ("--home", "merge")], ids=lambda word: word
)
def test_a_clone_that_never_fetched_the_branch_sees_it_ship(world, origin, site, setup, style):
    notes = world.remote("notes")
    clones = []
    for name in ("work", "personal"):
        machine = world.machine(name)
        init = {"default": [], "--side": [setup]}.get(setup)
        clones.append(
            machine.clone(origin, init=[setup, machine.clone(notes, init=None).path] if init is None else init)
        )
    work, personal = clones
    begin(work, "retry", core=lines(n3="First try"))
    work.commit("core.py", lines(n3="Second try"), "Try again")  # after the last save
    work.git("push", "-q")
    site.commit("core.py", lines(n20="Meanwhile"))
    merge(site, "retry", style)
    site.commit("core.py", lines(n3="Tuned later", n20="Meanwhile"))
    site.git("push", "-q")

    reply = resume(personal, fetch=True)
    assert reply["drift"]["shipped"] and len(reply["drift"]["notes"]) == 2, reply["drift"]
    assert "Since the merge, Maintainer changed on origin/main: core.py" in reply["brief"]
    assert not any(hint in reply["brief"] for hint in ("git switch", "push it", "never reached"))
    work.git("fetch", "-q", "--prune")
    assert shipped(work) == shipped(personal) == ["retry"]
    assert "retry (shipped)" in (listed := personal.hyphae("list").stdout) and "git hyphae close --shipped" in listed
    (closed,) = personal.json("close", "--shipped")["closed"]
    assert ("Squash retry" if style == "squash" else "Try again") in closed["summary"] and rows(personal) == {}

    work.git("switch", "-q", "main")
    close(work)
    assert evidence_after_a_push(work) == ["retry"]  # it shows that the branch's commits are not stranded here
    work.git("branch", "-D", "retry")
    assert evidence_after_a_push(work) == []


@pytest.mark.slow
def test_only_work_that_is_wholly_in_the_base_has_shipped(alone, site):
    begin(alone, "ff", ff="1\n")
    merge(site, "ff", "ff")
    alone.git("fetch", "-q")
    for branch in ("merged", "squashed", "reverted", "open", "later"):
        begin(alone, branch, **{branch: "1\n"})
    begin(alone, "partly", one="1\n", two="2\n")
    begin(alone, "fresh")
    begin(alone, "stacked", start="squashed")
    begin(alone, "stacked-too", start="merged")
    merge(site, "merged", "merge")
    for branch in ("squashed", "later", "reverted"):
        merge(site, branch)
    site.git("revert", "--no-edit", "HEAD")
    site.git("cherry-pick", "origin/partly~")
    site.git("mv", "squashed.py", "renamed.py")
    site.git("commit", "-q", "-m", "Rename")
    site.git("push", "-q")
    alone.git("switch", "-q", "later")
    alone.git("fetch", "-q", "--prune")
    assert shipped(alone) == ["ff", "later", "merged", "squashed"]

    alone.write("later.py", "2\n")
    assert "there is later work" in resume(alone, "later")["brief"]
    alone.commit("later.py", "2\n")
    assert shipped(alone) == ["ff", "merged", "squashed"]
    alone.run("rm", "-r", ".git/hyphae/cache")
    result = ask(alone, close_shipped)
    assert sorted(result["threads"]) == ["ff", "merged", "squashed"] and shipped(alone) == []
    assert all(f"Write {closed['thread']}" in closed["summary"] for closed in result["closed"])


@pytest.mark.slow
def test_work_on_another_machine_holds_it_back_and_a_stale_copy_does_not(world, origin, site):
    work, personal = (world.machine(name).clone(origin, init=["--side"]) for name in ("work", "personal"))
    begin(work, "retry", core=lines(n3="Dropped in review"))
    personal.git("fetch", "-q")
    personal.git("branch", "retry", "origin/retry")
    work.write("core.py", lines(n4="Accepted"))
    work.git("commit", "-q", "-a", "--amend", "--no-edit")
    work.write("idea.py", "")
    work.git("push", "-q", "--force")
    merge(site, "retry")
    drift = resume(personal, fetch=True)["drift"]
    assert not drift["shipped"] and drift["uncommitted_there"] == ["idea.py"]

    work.commit("idea.py", "")
    work.hyphae("push", "origin", "origin/main:refs/heads/spare")
    assert not resume(personal, fetch=True)["drift"]["shipped"]
    work.git("reset", "-q", "--hard", "HEAD~")
    work.hyphae("push", "origin", "origin/main:refs/heads/spare")
    assert resume(personal, fetch=True)["drift"]["shipped"]

    work.git("fetch", "-q")
    work.git("switch", "-q", "-C", "retry", "origin/main")
    save(work, next_steps="A second round")
    assert shipped(work) == []


def test_a_thread_stays_with_its_part_of_a_stack_and_is_traced_to_a_renamed_branch(alone):
    begin(alone, "lower", low="1")
    begin(alone, "upper", "lower", up="2")
    save(alone, "lower", next_steps="Answer the review")
    assert alone.capsule("lower")["branch"] == "lower"

    alone.git("branch", "-m", "upper", "renamed")
    alone.git("push", "-q", "origin", "renamed", ":upper")
    (note,) = resume(alone, "upper")["drift"]["notes"]
    assert "its commits are on renamed" in note
    alone.run(*note.rpartition(": ")[2].split())
    assert alone.capsule("upper")["branch"] == "renamed"


def test_without_evidence_the_outcome_is_unknown(world, origin, site, alone):
    alone.git("switch", "-q", "-c", "retry")
    alone.commit("core.py", lines(n3="Changed"))
    save(alone, task="Retry")
    alone.git("add", ".hyphae")
    alone.git("commit", "-q", "-m", "Keep the thread")
    alone.git("push", "-q", "origin", "retry")
    merge(site, "retry")
    personal = world.machine("personal").clone(f"file://{origin.url}")
    reply = resume(personal)
    assert reply["drift"]["branch_gone"] and not reply["drift"]["shipped"] and rows(personal)["retry"]["branch_gone"]
    assert reply["drift"]["notes"] == [
        "Its branch retry is gone, and the outcome is unknown. If the work is over: git hyphae senescence retry"
    ]
    assert ask(personal, close_shipped)["status"] == "empty"
    narrow = world.machine("narrow").clone(f"file://{origin.url}", None, "--single-branch", init=None)
    assert "branch_gone" not in rows(narrow)["retry"]

    forged = {"branch": "retry", "machine": "x", "author": "", "project": "", "commits": "", "earlier": "", "time": 1}
    forged |= {"tip": "--output=written", "fork": "0" * 40, "is_fresh": False, "threads": [], "files": {}}
    personal.write(".git/hyphae/notes/branches/x.json", json.dumps(forged))
    assert "not hyphae's record" in resume(personal)["problems"][0]["cause"]


@pytest.mark.slow
def test_a_colleagues_shipped_thread_is_not_closed(world, origin, site, work):
    work.git("pull", "-q")
    begin(work, "retry", core=lines(n3="Changed"))
    colleague = world.machine("desk", author="Colleague").clone(origin)
    merge(site, "retry")
    colleague.git("pull", "-q")
    save(colleague, "older", task="Mine")
    assert shipped(colleague) == ["retry"] and ask(colleague, close_shipped)["closed"] == []


@pytest.mark.parametrize("name", ["trunk", "develop", "stable/2"])
def test_the_remote_is_asked_for_its_default_branch(world, origin, site, name):
    site.git("push", "-q", "origin", f"main:{name}", "main:topic")
    stale = world.machine("stale").clone(origin, init=None)
    origin.git("symbolic-ref", "HEAD", f"refs/heads/{name}")
    narrow = world.machine("narrow").clone(origin, None, "--single-branch", "--branch", "topic")
    assert default_branch(Repo(str(stale.path))) == "main"
    stale.in_process("status")
    origin.path.rename(origin.path.with_name("away.git"))
    assert [default_names(Repo(str(clone.path))) for clone in (stale, narrow)] == [{name}, {name}]
    origin.path.with_name("away.git").rename(origin.path)

    stale.git("switch", "-q", name)
    save(stale, "on-default", task="Work right here")
    begin(stale, "retry", f"origin/{name}", queue="queue\n")
    stale.git("push", "-q", "origin", f"retry:{name}")
    assert shipped(stale) == ["retry"]


@pytest.mark.slow
@pytest.mark.parametrize("setup", ["--in-repo", "--side"])
def test_a_branch_that_another_machine_never_pushed_is_not_gone(work, personal, setup):
    for clone in (work, personal):
        clone.in_process("init", setup)
    work.git("switch", "-qc", "plan")
    work.save("plan", task="Plan")
    work.git("switch", "-q", "main")
    work.in_process("leave")
    personal.in_process("status")
    assert "branch_gone" not in rows(personal)["plan"] and "gone" not in resume(personal, "plan")["brief"]
