import itertools
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from simulation.killing import run_and_kill, sweep_after_git
from support.threads import RETRY, close, commit_store, publish, resume, save, store_files

from hyphae.machine.capture import fruit
from hyphae.store import journal
from hyphae.store.layout import PrivateFiles
from hyphae.store.store import open_store
from hyphae.travel.listener import is_listener

# The program, in a process that first runs one line of Python.
AFTER = "import os, resource, sys; {}; from hyphae.entry import main; main()"


def hyphae_after(clone, line, *arguments, **options):
    return clone.run(sys.executable, "-B", "-c", AFTER.format(line), *arguments, **options)


@pytest.mark.parametrize(
    "setting",
    [
        "hyphae.commitOnSave=true",
        *(f"hyphae.side={side}" for side in ("false", "true")),
    ],
)
def test_twelve_appends_at_once_all_land(work, setting):
    work.git("config", *setting.split("="))
    save(work, task="Retry")
    lines = [f"Line {number}" for number in range(12)]
    with ThreadPoolExecutor(12) as pool:
        replies = list(pool.map(lambda line: work.save("retry", "--append", decisions=line), lines))
    assert sorted(work.thread("retry")["decisions"].split("\n")) == sorted(lines)
    assert len({reply["timestamp"] for reply in replies}) == 12
    assert [reply["notices"] for reply in replies if "notices" in reply] == []
    assert work.status() == (f"?? {RETRY}" if setting == "hyphae.side=false" else "")


@pytest.mark.parametrize("command", ["sporulate retry --context", "senescence retry --summary"])
def test_a_full_disk_leaves_the_old_file(work, command):
    save(work, task="Retry")
    before = store_files(work)
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))"
    done = hyphae_after(work, limit, *command.split(), "words " * 1000, code=1)
    assert "disk space" in done.stderr and "retry.yaml" in done.stderr
    assert store_files(work) == before and not list(work.path.rglob("*.tmp"))
    assert "vanished" not in work.json("primordia")


def test_a_disk_with_no_room_at_all_still_reads(shared, personal):
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert "Survive a restart" in hyphae_after(personal, limit, "primordia").stdout
    assert "Use SQLite" in hyphae_after(personal, limit, "germinate", "retry").stdout


def test_a_save_that_landed_is_no_error_when_only_the_journal_is_full(work):
    for number in range(12):
        save(work, f"{number} {'long name ' * 9}", task="Fills the journal's index")
    limit = "resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500))"
    done = hyphae_after(work, limit, "sporulate", "retry", "--task", "Retry")
    assert "saved, but" in done.stderr and work.capsule("retry")["task"] == "Retry"


@pytest.mark.parametrize("side", ["false", "true"])
def test_a_closing_that_is_killed_at_any_write_leaves_the_thread_whole(work, side):
    work.git("config", "hyphae.side", side)
    for point in itertools.count(1):
        save(work, name := f"thread{point}", task="Retry", decisions="Keep me")
        die = (
            f"left = iter(range({point - 1}, -99, -1)); sys.addaudithook(lambda event, _: "
            "event in ('os.rename', 'os.remove') and not next(left) and os.kill(os.getpid(), 9))"
        )
        status = hyphae_after(work, die, "senescence", name, code=None).returncode
        if not resume(work, name)["closed"]:
            assert status
            close(work, name)
        assert resume(work, name)["thread"]["decisions"] == "Keep me" and ".tmp" not in work.status()
        if not status:
            break
    assert point > 3


@pytest.mark.parametrize(
    ("sent", "command", "stride"),
    [
        (signal.SIGKILL, "push", 13),
        pytest.param(signal.SIGKILL, "push", 1, marks=pytest.mark.slow),
        pytest.param(signal.SIGINT, "push", 5, marks=pytest.mark.slow),
        (signal.SIGINT, "hyphae push", 8),
    ],
)
def test_after_a_kill_at_any_point_the_next_push_carries_everything(work, origin, sent, command, stride):
    save(work, task="Retry")
    work.write("staged.txt", "staged\n")
    work.git("add", "staged.txt")
    for point in itertools.count(1, stride):
        own = work.commit()
        save(work, context=f"Before kill {point}.")
        with work.inside():
            fruit(open_store(), f"Before kill {point}.")
        hit = run_and_kill(work, ["git", *command.split()], point, sent)
        sweep_after_git(work, origin)
        assert "behind" not in work.git("push").stderr
        assert f"Before kill {point}." in origin.out("show", f"main:{RETRY}")
        assert (work.status(), work.rev(), work.rev("HEAD^")) == ("A  staged.txt", origin.rev("main"), own)
        assert f"Before kill {point}." in origin.notes()["work"]["fruit.yaml"]
        hook = work.path / ".git/hooks/reference-transaction"
        assert is_listener(str(hook)) or not hook.exists()
        if not hit:
            break
    assert point > 20


def test_log_joins_the_journal_and_git_history(shared, work, personal):
    save(personal, context="Never committed")
    save(personal, context="Committed")
    commit_store(personal)
    close(personal)
    versions = personal.json("log", "retry")["versions"]
    assert [(version["capsule"]["context"], version["closed"]) for version in versions] == [
        *(("Committed", True), ("Committed", False), ("Never committed", False), ("", False))
    ]
    assert versions[1]["sources"] == ["journal", personal.out("rev-parse", "--short", "HEAD")]
    assert versions[2]["sources"] == ["journal"]
    assert "changed context" in personal.hyphae("log", "retry").stdout
    assert personal.json("log", "nothing", code=1)["status"] == "not_found"
    personal.hyphae("restore", "retry", "--version", "3")
    assert personal.threads() == ["retry"] and personal.capsule("retry")["context"] == "Never committed"
    personal.hyphae("restore", "retry", "--version", "9", code=1)


@pytest.mark.parametrize("accident", ["reset", "clean", "rebase"])
def test_a_save_outlives_an_accident_and_restore_brings_back_its_file(work, accident):
    save(work, task="Retry", next_steps="Old step")
    if accident == "reset":
        commit_store(work)
    save(work, next_steps="New step")
    saved = work.read(RETRY)
    if accident == "rebase":
        commit_store(work)
        work.commit()
    work.git(
        *{"reset": "reset --hard", "clean": "clean -fdx", "rebase": "rebase --onto HEAD~2 HEAD~"}[accident].split()
    )
    assert work.thread("retry")["next_steps"] == "New step" and "vanished" not in work.json("primordia")
    assert work.json("restore", "retry")["status"] == "restored" and work.read(RETRY) == saved
    assert "nothing changed" in work.hyphae("restore", "retry").stderr


@pytest.mark.parametrize("theirs_is_newer", [False, True])
def test_restore_after_a_reset_and_a_pull_keeps_both_sides(shared, work, personal, theirs_is_newer):
    saves = [(work, {"decisions": "From work", "append": True}), (personal, {"next_steps": "From personal"})]
    for clone, fields in saves[:: -1 if theirs_is_newer else 1]:
        save(clone, **fields)
    publish(work)
    personal.git("reset", "--hard")
    personal.git("pull")
    personal.hyphae("restore", "retry")
    capsule = personal.capsule("retry")
    assert (capsule["decisions"], capsule["next_steps"]) == ("Use SQLite\nFive tries\nFrom work", "From personal")


def test_restore_brings_back_a_closing(shared, work):
    close(work, summary="Shipped")
    before = store_files(work)
    work.git("reset", "--hard")
    work.git("clean", "-fd")
    work.hyphae("restore", "retry")
    assert store_files(work) == before


def test_a_thread_that_was_closed_or_left_on_its_branch_has_not_vanished(shared, work, personal):
    close(personal)
    publish(personal)
    work.git("pull")
    work.git("switch", "-c", "feat/x")
    save(work, "export", task="Export")
    commit_store(work)
    work.git("switch", "main")
    assert "vanished" not in work.json("primordia")
    assert "closed after" in work.hyphae("restore", "retry", code=1).stderr


def test_a_save_after_a_reset_builds_on_the_one_that_was_reset(shared, work):
    save(work, context="Reset")
    work.git("reset", "--hard")
    assert "notices" not in work.save("retry", next_steps="Go on")
    assert work.capsule("retry")["context"] == "Reset"


def test_a_thread_that_is_gone_is_named_and_can_be_closed(work):
    save(work, task="Retry")
    work.git("push")
    work.git("reset", "--hard", "HEAD~")
    work.git("push", "--force", "--no-verify")
    assert work.json("primordia")["vanished"] == ["retry"]
    assert "git hyphae restore retry" in work.hyphae("primordia").stderr
    close(work)
    assert "vanished" not in work.json("primordia") and work.capsule("retry", "history")["task"] == "Retry"


def test_an_edit_by_hand_is_journalled_before_it_is_replaced(work):
    work.write(RETRY, "task: Typed by hand\n")
    save(work, task="Replaced")
    assert [version["task"] for version in work.json("log", "retry")["versions"]] == ["Replaced", "Typed by hand"]


def test_the_journal_is_bounded(tmp_path, monkeypatch):
    kept = journal.Journal(PrivateFiles(SimpleNamespace(common_dir=str(tmp_path))), "threads")
    for number in range(60):
        kept.add("many", b"%d" % number, ["many", number, True])
    assert kept.versions("many") == [b"%d" % number for number in range(59, 9, -1)]
    for number in range(6):
        kept.add("large", bytes([number]) * 1_000_000, ["large", number, True])
    assert [data[0] for data in kept.versions("large")] == [5, 4, 3, 2]
    monkeypatch.setattr(journal, "MOST_RECORDS", 2)
    kept.add("third", b"x", ["third", 0, True])
    assert list(kept.latest()) == ["large", "third"] and kept.versions("many") == []


def test_time_goes_forward_whatever_the_clock_says(work):
    work.write(RETRY, "task: From a fast clock\ntimestamp: '2999-01-01T00:00:00+00:00'\n")
    assert save(work, context="Now")["timestamp"] == "2999-01-01T00:00:00.000001+00:00"
    close(work)
    assert work.threads() == []


def test_commit_on_save_lets_a_rebasing_pull_through(shared, work, personal):
    personal.git("config", "pull.rebase", "true")
    assert "commitOnSave" in personal.save("retry", context="From personal")["notices"][0]
    personal.git("config", "hyphae.commitOnSave", "true")
    personal.write("staged.txt", "staged\n")
    personal.git("add", "staged.txt")
    assert "notices" not in personal.save("export", task="Export")
    personal.hyphae("senescence", "export")
    assert personal.status() == "A  staged.txt" and "staged.txt" not in personal.files()
    personal.git("commit", "-m", "My own")
    save(work, next_steps="From work")
    publish(work)
    personal.git("pull")
    assert [personal.capsule("retry")[key] for key in ("context", "next_steps")] == ["From personal", "From work"]


def test_commit_on_save_with_a_detached_head_saves_and_says_so(work):
    work.git("config", "hyphae.commitOnSave", "true")
    work.git("switch", "--detach")
    assert "not committed" in work.save("retry", task="Retry")["notices"][0]
    assert work.status() == f"?? {RETRY}"


def test_a_save_keeps_the_mode_of_a_private_file(work):
    save(work, task="Retry")
    (work.path / RETRY).chmod(0o600)
    save(work, context="More")
    assert (work.path / RETRY).stat().st_mode & 0o777 == 0o600
