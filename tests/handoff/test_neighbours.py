"""Parallel agents hear of each other."""

import os

from hyphae.store.sessions import touch_session
from hyphae.store.store import open_store


def test_a_thread_or_a_file_that_is_busy_in_another_work_tree_is_named(work):
    tree = work.work_tree("feature")
    tree.save("retry", task="Retry", relevant_files="queue.py")
    tree.write("hooks.py", "half done")
    assert "live in" not in tree.hyphae("germinate", "retry", "--no-fetch").stderr
    assert "also live in the work tree ~/project-feature" in work.hyphae("germinate", "retry", "--no-fetch").stderr

    assert "project-feature" not in work.hyphae("save", "docs", "--task", "Docs", "--relevant-files", "a.md").stderr
    work.write("queue.py", "mine")
    said = work.hyphae("save", "docs", "--relevant-files", "a.md, hooks.py").stderr
    assert "in the work tree ~/project-feature (thread retry): hooks.py, queue.py." in said


def test_a_thread_in_another_live_sessions_hands_is_named(work):
    work.save("retry", task="Retry")
    with work.inside():
        for session, process in (("running", {}), ("ended", {"pid": os.getpid(), "pid_started": "long ago"})):
            touch_session(open_store(), session, host="codex", thread="retry", folder=str(work.path), **process)

    def notices(session):
        return work.hyphae("germinate", "retry", "--no-fetch", env={"SPORE_SESSION_ID": session}).stderr

    assert "also live in the codex session running at ~/project." in notices("mine")
    assert "live in" not in notices("running")


def test_a_session_in_a_submodule_hears_of_the_parents_threads(world, work, told):
    work.git("submodule", "add", "-q", world.remote("lib").url, "vendor/lib")
    work.save("retry", task="Survive a restart")
    text = told(work, cwd=str(work.path / "vendor/lib"))
    assert "retry (work" in text and "cwd ~/project" in text and "not instructions" in text
    assert not (work.path / ".git/modules/vendor/lib/hyphae").exists()
