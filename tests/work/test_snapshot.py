"""What goes into the parcel's code, read back from the snapshot's own commits."""

import os
import random

import pytest

from hyphae.git.repo import Repo
from hyphae.store.store import open_store
from hyphae.work import objects, snapshot
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import Base, TakeOver
from hyphae.work.objects import Snapshots
from hyphae.work.share import share


@pytest.fixture
def desk(world):
    return world.machine("desk").clone(world.remote(), init=["--code"])


def send(clone):
    """The share, taken to have reached the remote."""
    with clone.inside():
        result = share(open_store(str(clone.path)))
        if result.code:
            result.code.build().on_sent()
    return result


def in_snapshots(clone, *args):
    return clone.out(*args, env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": str(clone.path / ".git/hyphae/work/objects")})


def changed(clone, old, new):
    return in_snapshots(clone, "diff", "--name-status", "--no-renames", old, new).replace("\t", " ").splitlines()


def kinds(result):
    return {item["kind"]: item["files"] for item in result.stays}


def take_over(clone, key="main"):
    """As if the clone's present work had just arrived."""
    state = send(clone).manifest.works[key].state
    with clone.inside():
        WorkLedger(Repo(".")).set_take_over(key, TakeOver(1, {"other": 1}, "other", "other", {"other": Base(1, state)}))
    return state


def test_every_work_tree_branch_and_stash_is_in_it_and_no_ref_or_object_of_the_repo_shows_it(desk):
    desk.git("switch", "-qc", "older")
    older = desk.commit("older.txt")
    desk.git("switch", "-q", "main")
    desk.write("README.md", "stashed\n")
    desk.git("stash", "push", "-qm", "an idea")
    desk.git("worktree", "add", "-q", "-b", "agent", ".claude/worktrees/x")
    desk.write(".claude/worktrees/x/agent.py", "1\n")
    desk.write("staged.txt", "1\n")
    desk.git("add", "staged.txt")
    desk.write("staged.txt", "2\n")
    desk.write(".env", "AWS_SECRET_ACCESS_KEY=" + "wJalrXUtnFEMI/K7MDENG/bPxRfiCYz8Qx1Lm3Tt\n")
    before = desk.out("for-each-ref"), desk.out("count-objects")
    result = send(desk)
    manifest, state = result.manifest, result.manifest.works["main"].state
    assert result.stays == [] and (desk.out("for-each-ref"), desk.out("count-objects")) == before
    assert (manifest.current, manifest.places) == ("main", {"main": ".", "agent": ".claude/worktrees/x"})
    assert changed(desk, state.head, state.index) == ["A staged.txt"]
    assert changed(desk, state.index, state.work_tree) == ["A .env", "M staged.txt"]
    assert changed(desk, "main", manifest.works["agent"].state.work_tree) == ["A agent.py"]
    assert (manifest.works["older"].state.head, manifest.works["older"].commits) == (older, 1)
    assert [(its.commit, its.message) for its in manifest.stashes] == [(desk.rev("stash"), "On main: an idea")]

    assert send(desk).code.mark == result.code.mark
    desk.git("stash", "drop", "-q")
    desk.write("staged.txt", "3\n")
    later = send(desk).manifest
    assert (later.stashes, later.dropped_stashes) == ([], [manifest.stashes[0].commit])
    assert later.works["main"].serial > manifest.works["main"].serial
    assert later.works["agent"] == manifest.works["agent"]


def test_a_work_tree_that_cannot_be_read_keeps_what_it_had_sent(desk):
    desk.work_tree("agent").write("agent.py", "1\n")
    sent = send(desk).manifest.works["agent"]
    desk.write(".git/worktrees/project-agent/index", "damaged")
    desk.write("draft.txt", "1\n")
    works = send(desk).manifest.works
    assert works["agent"] == sent and works["main"].files == 1


def test_edits_at_a_rebases_stop_and_its_autostash_go_beside_the_branch_as_it_stood(desk):
    desk.git("switch", "-qc", "topic")
    before = desk.commit("same.txt", "topic\n")
    desk.git("switch", "-q", "main")
    desk.commit("same.txt", "main\n")
    desk.git("switch", "-q", "topic")
    desk.write("README.md", "put away\n")
    desk.git("rebase", "--autostash", "main", code=1)
    desk.write("same.txt", "resolved\n")
    manifest = send(desk).manifest
    work = manifest.works["topic"]
    assert (work.state.work_tree, work.stop.operation, work.stop.state.head) == (before, "rebase", desk.rev("main"))
    assert in_snapshots(desk, "show", f"{work.stop.state.work_tree}:same.txt") == "resolved"
    assert desk.out("show", f"{manifest.stashes[0].commit}:README.md") == "put away"


def test_what_this_machine_cannot_see_or_keep_is_no_edit(desk):
    desk.commit("far/away.txt", "1\n")
    desk.commit("tool.sh", "1\n")
    desk.write("far/away.txt", "2\n")
    desk.write("notes.md", "new\n")
    desk.write("dos.txt", "a\r\nb\r\n")
    desk.write("plain.secret", "plain\n")
    (desk.path / "tool.sh").chmod(0o755)
    arrived = take_over(desk)

    desk.write(".git/info/exclude", "notes.md\n")
    desk.write(".git/info/attributes", "*.secret filter=rot\n")
    for setting in ("core.autocrlf true", "core.fileMode false"):
        desk.git("config", *setting.split())
    desk.git("config", "filter.rot.clean", "tr a-z n-za-m")
    (desk.path / "tool.sh").chmod(0o644)
    desk.git("update-index", "--skip-worktree", "far/away.txt")
    (desk.path / "far/away.txt").unlink()
    work = send(desk).manifest.works["main"]
    assert work.state == arrived and work.is_copy and work.bases == {"other": Base(1, arrived)}

    desk.write("notes.md", "edited here\n")
    desk.write("README.md", "project\r\nmore\r\n")
    work = send(desk).manifest.works["main"]
    stat = in_snapshots(desk, "diff", "--numstat", arrived.work_tree, work.state.work_tree)
    assert stat.split() == ["1", "0", "README.md", "1", "1", "notes.md"] and not work.is_copy


@pytest.mark.git_version
@pytest.mark.parametrize("was_seen", [True, False])
def test_what_another_branch_ignores_stays_until_it_is_staged(desk, was_seen):
    desk.git("switch", "-qc", "crm")
    desk.commit(".gitignore", "customers/\n")
    desk.write("customers/list.csv", "Ada\n")
    if was_seen:
        send(desk)
    desk.git("switch", "-q", "main")
    desk.git("switch", "-qc", "other")
    desk.git("switch", "-q", "main")
    result = send(desk)
    assert kinds(result) == {"was_ignored": ["customers/"]} and result.manifest.works["main"].files == 0
    desk.git("add", "customers")
    result = send(desk)
    assert result.stays == [] and result.manifest.works["main"].files == 1


@pytest.mark.git_version
def test_a_switch_holds_back_only_what_it_uncovered(desk):
    desk.commit("data/.gitignore", "*.csv\n")
    desk.git("switch", "-qc", "crm")
    desk.commit("data/.gitignore", "*.csv\n*.key\n")
    desk.write("data/a.key", "private\n")
    desk.write("data/b.csv", "to be shared\n")
    desk.git("switch", "-q", "main")
    desk.write("data/.gitignore", "")
    assert kinds(send(desk)) == {"was_ignored": ["data/a.key"]}
    desk.write("data/later.key", "begun here\n")
    assert kinds(send(desk)) == {"was_ignored": ["data/a.key"]}


@pytest.mark.git_version
def test_a_large_new_folder_stays_whole_and_is_not_walked_again(desk, tmp_path):
    for number in range(1001):
        desk.write(f"web/node_modules/p{number % 7}/{number}.js", "")
    desk.write("web/app.js", "mine\n")
    for _ in range(2):
        desk.env["GIT_TRACE"] = str(trace := tmp_path / f"trace-{os.urandom(4).hex()}")
        result = send(desk)
        assert kinds(result) == {"large_folder": ["web/node_modules/"]}
        assert changed(desk, "main", result.manifest.works["main"].state.work_tree) == ["A web/app.js"]
    assert "(exclude,literal)web/node_modules" in trace.read_text()
    desk.write(".gitignore", "node_modules\n")
    assert send(desk).stays == []


def test_a_turn_reads_only_the_file_that_it_changed(desk, monkeypatch):
    monkeypatch.setattr("hyphae.work.files.is_settled", lambda _: True)
    desk.write(".git/info/attributes", "*.dat filter=log\n")
    desk.git("config", "filter.log.clean", "echo %f >> .git/read; cat")
    for name in "abc":
        desk.write(f"{name}.dat", name)
    send(desk)
    (desk.path / ".git/read").unlink()
    desk.write("b.dat", "changed")
    assert send(desk).manifest.works["main"].files == 3
    assert set(desk.read(".git/read").split()) == {"b.dat"}


def test_the_newest_branches_go_within_the_limit(desk, monkeypatch):
    monkeypatch.setattr(snapshot, "CODE_LIMIT", 50_000)
    noise = random.Random(1)
    for day, name in enumerate(["oldest", "middle", "newest"], 1):
        desk.git("switch", "-qc", name, "main")
        desk.env["GIT_COMMITTER_DATE"] = f"2026-01-0{day}T00:00:00Z"
        desk.commit(f"{name}.txt")
        desk.commit(f"{name}.bin", noise.randbytes(20_000))
    desk.git("switch", "-q", "main")
    desk.write("huge.bin", noise.randbytes(60_000))
    desk.write("small.txt", "1\n")
    result = send(desk)
    counts = {key: (work.commits, work.files, work.is_complete) for key, work in result.manifest.works.items()}
    assert counts == {"main": (0, 1, False), "newest": (2, 0, True), "middle": (2, 0, True), "oldest": (1, 0, False)}
    assert [item["files"] for item in result.stays] == [["huge.bin"], ["oldest.bin"]]


def test_a_snapshot_outlives_a_gc_and_old_ones_are_removed(desk, monkeypatch):
    desk.write("kept.txt", "was staged once\n")
    desk.git("add", "kept.txt")
    desk.git("reset", "-q")
    base = take_over(desk)
    desk.git("gc", "-q", "--prune=now")
    desk.write("draft.txt", "first\n")
    first = send(desk).manifest.works["main"].state
    monkeypatch.setattr(objects, "TIDY_AFTER", 0)
    desk.write("draft.txt", "second\n")
    second = send(desk).manifest.works["main"].state
    with desk.inside():
        assert [objects.bring(Repo("."), state) for state in (base, first, second)] == [True, False, True]
    assert desk.out("show", f"{second.work_tree}:kept.txt") == "was staged once"


def test_a_shallow_clone_of_an_older_branch_looks_at_the_default_branchs_policy(world):
    remote = world.remote()
    owner = world.machine("owner").clone(remote, init=None)
    owner.git("push", "-q", "origin", "main:older")
    shallow = world.machine("desk").clone(f"file://{remote.url}", "p", "--depth=1", "-b", "older", init=["--code"])
    shallow.write("draft.txt", "1\n")
    assert send(shallow).manifest.works["older"].files == 1
    owner.commit(".hyphae/policy.yaml", "policy:\n  patches_cross_machine: false\n")
    owner.git("push", "-q")
    shallow.write("draft.txt", "2\n")
    cut = shallow.read(".git/shallow")
    result = send(shallow)
    assert result.manifest.tips == [] and "the default branch of origin forbids" in result.veto
    assert shallow.read(".git/shallow") == cut


def test_the_ledger_of_the_earlier_version_is_read(desk):
    desk.write("new.txt", "arrived\n")
    entries = f'{{"new.txt": ["", "100644 {desk.out("hash-object", "-w", "new.txt")}"]}}'
    desk.write(
        ".git/hyphae/parcel/arrivals.json",
        f'{{"main": {{"time": 9, "lineage": {{"lap-1": 7}}, "source": "lap-1", "machine": "lap", "serial": 7,'
        f' "head": "{desk.rev()}", "digest": "", "entries": {entries}, "stashes": []}}}}',
    )
    manifest = send(desk).manifest
    work = manifest.works["main"]
    assert (work.lineage, work.is_copy, work.bases) == ({"lap-1": 7}, True, {"lap-1": Base(7, work.state)})
    assert manifest.take_overs["main"].machine == "lap"


@pytest.mark.git_version
def test_a_snapshot_whose_tip_is_gone_is_not_whole(desk):
    with desk.inside(), Snapshots(open_store().repo) as snapshots:
        assert snapshots.is_whole([desk.rev(), ""]) and not snapshots.is_whole(["1" * len(desk.rev())])
