"""A cache is never the reason for a wrong answer."""

import os
import shutil
import time

from support.threads import RETRY, close, commit_store, publish, save

from hyphae.store.cache import is_settled
from hyphae.store.store import open_store
from hyphae.threads.catalog import SMALL_HISTORY
from hyphae.threads.listing import primordia

CLOSED = "task: Done\ntimestamp: '2026-01-01T00:00:00Z'\ncompleted_at: '2026-01-02T00:00:00Z'\n"


def listing(clone, **options):
    with clone.inside():
        store = open_store()
        return store.report.added_to(primordia(store, **options))


def tasks(clone):
    """What is listed, which must be what is listed with no cache."""
    cache, aside = clone.path / ".git/hyphae/cache", clone.path / ".git/aside"
    cached = listing(clone)
    cache.mkdir(exist_ok=True)
    cache.rename(aside)
    assert listing(clone) == cached
    shutil.rmtree(cache, ignore_errors=True)
    aside.rename(cache)
    return [row["task"] for row in cached["threads"]]


def let_settle(path):
    """Wait until the cache will trust this file's times."""
    while not is_settled(path.stat().st_ctime_ns):
        time.sleep(0.02)


def test_edits_of_the_same_size_and_time_are_seen(work):
    path = work.write(RETRY, "task: Number 00\n")
    stamp = path.stat()
    for number in range(12):
        path.write_text(f"task: Number {number:02}\n")
        os.utime(path, ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
        if number % 4 == 0:
            let_settle(path)
        assert [row["task"] for row in listing(work)["threads"]] == [f"Number {number:02}"]


def test_checkouts_fetches_and_deletions_are_seen(work, personal):
    work.git("switch", "-c", "feat/x")
    save(work, task="First")
    publish(work)
    assert tasks(personal) == []
    personal.git("fetch")
    assert tasks(personal) == ["First"]
    save(work, task="Other")
    publish(work)
    personal.git("switch", "feat/x")
    let_settle(personal.path / RETRY)
    assert tasks(personal) == ["First"]
    personal.git("pull")
    assert tasks(personal) == ["Other"]
    (personal.path / RETRY).unlink()
    assert tasks(personal) == []
    personal.git("switch", "-f", "main")
    assert tasks(personal) == ["Other"]
    personal.git("branch", "-D", "feat/x")
    personal.git("branch", "-Dr", "origin/feat/x")
    assert tasks(personal) == []


def test_deepening_a_shallow_clone_is_seen(world, origin, work):
    save(work, task="Dropped later")
    publish(work)
    work.git("push", "origin", "HEAD:refs/heads/merged")
    work.git("rm", RETRY)
    work.git("commit", "-m", "Drop it")
    work.git("push")
    shallow = world.machine("shallow").clone(f"file://{origin.url}", None, "--depth=1", "--no-single-branch")
    assert tasks(shallow) == ["Dropped later"]
    shallow.git("fetch", "--unshallow")
    assert tasks(shallow) == []


def test_a_damaged_cache_changes_no_answer(shared, work):
    before = listing(work)
    files = list((work.path / ".git/hyphae/cache").iterdir())
    assert files
    for damage in (lambda data: data[:-9], lambda data: data.replace(b"Survive", b"Corrupt"), lambda data: b""):
        for path in files:
            path.write_bytes(damage(path.read_bytes()))
        assert listing(work) == before


def test_a_long_history_is_seen_to_change(work):
    history = work.path / ".hyphae/history"
    for number in range(SMALL_HISTORY + 1):
        work.write(history / f"old{number}.yaml", CLOSED)
    save(work, task="Open")
    commit_store(work)

    def settled_tasks():
        let_settle(history)
        return tasks(work)

    assert settled_tasks() == ["Open"]
    close(work)
    assert settled_tasks() == []
    work.git("checkout", "HEAD", "--", RETRY)
    assert settled_tasks() == []
    for folder in (history, work.path / ".git/hyphae/journal/kept/history"):
        (folder / "retry.yaml").unlink()
    assert settled_tasks() == ["Open"]
    # An editor that writes in place leaves the folder's own times as they were.
    work.write(history / "old7.yaml", CLOSED.replace("01-01", "01-03"))
    assert "old7" in work.threads()
    assert settled_tasks() == ["Open", "Done"]
    work.write(history / "old7.yaml", CLOSED)
    assert settled_tasks() == ["Open"]
