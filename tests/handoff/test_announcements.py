import pytest
from world import HEADLINE


def send(clone, *names):
    for name in names:
        clone.save(name, task=f"Task of {name}")
    clone.git("push")


def python_starts(clone, *command):
    """Whether git's hooks start hyphae: each start is in the log of firings."""
    log = clone.path / ".git/hyphae/firings"
    log.unlink(missing_ok=True)
    clone.git(*command)
    return log.exists()


@pytest.mark.slow
@pytest.mark.parametrize("way", ["--no-rebase", "--rebase"])
def test_a_pull_with_local_commits_announces_once(work, personal, way):
    send(work, "a")
    personal.commit("mine.txt")
    assert personal.git("pull", way).stderr.count(HEADLINE.format(1)) == 1


@pytest.mark.slow
def test_at_most_five_threads_follow(work, personal):
    send(work, *"abcdefg")
    lines = personal.git("pull", "-q").stderr.splitlines()
    assert lines[0] == HEADLINE.format(7)
    assert [line.split()[0] for line in lines[1:6]] == list("gfedc")
    assert lines[6:] == ["   … and 2 more", "   Run: git hyphae germinate"]


def test_what_a_fetch_brought_is_announced_at_the_next_switch(work, personal):
    send(work, "a")
    assert "ready" not in personal.git("fetch").stderr
    assert HEADLINE.format(1) in personal.git("switch", "-c", "other").stderr
    assert "hyphae" not in personal.git("switch", "main").stderr


@pytest.mark.slow
def test_no_news_starts_no_python(work, personal):
    send(work, "a")
    assert python_starts(personal, "pull")
    work.commit()
    send(work)
    for command in (["pull"], ["switch", "-c", "other"], ["checkout", "--", "README.md"], ["fetch"]):
        assert not python_starts(personal, *command), command
    assert not python_starts(personal, "commit", "--allow-empty", "-m", "Empty")


@pytest.mark.slow
def test_what_this_clone_sent_is_no_news_to_it(world, work, origin):
    colleague = world.machine("other").clone(origin, init=None)
    for commits_it in (False, True):
        work.save("a", task=str(commits_it))
        if commits_it:
            work.git("commit", "-qam", "Notes")
        work.git("push")
        colleague.git("pull")
        colleague.commit()
        colleague.git("push")
        assert not python_starts(work, "pull")


def test_init_announces_what_is_waiting(world, work, origin):
    send(work, "a")
    fresh = world.machine("laptop").clone(origin, init=None)
    assert HEADLINE.format(1) in fresh.hyphae("init").stderr
    assert fresh.json("germinate", "--no-fetch")["origin"] == "work"


@pytest.mark.slow
@pytest.mark.parametrize(("setting", "count"), [("all", 2), ("mine", 1), ("none", 0)])
def test_whose_threads_are_announced(world, work, personal, origin, setting, count):
    send(work, "mine")
    send(world.machine("personal", author="Colleague", folder="theirs").clone(origin), "theirs")
    personal.git("config", "hyphae.announce", setting)
    said = personal.git("pull", "-q").stderr
    assert said.startswith(HEADLINE.format(count)) if count else said == ""
    assert [line.split()[0] for line in said.splitlines()[1:-1]] == ["mine", "theirs"][:count]
    assert ("theirs (Colleague on personal" in said) == (setting == "all")


@pytest.mark.slow
def test_only_the_new_thread_is_named_and_the_command_works_for_any_name(work, personal):
    work.git("switch", "-q", "-c", "feature")
    work.hyphae("save", "--task", "Go on", "--", "-v2 of it")
    work.git("push", "-u", "origin", "feature")
    assert personal.git("pull", "-q").stderr.splitlines()[1:] == [
        "   -v2 of it (work, just now, branch feature): Go on",
        "   Run: git hyphae arrive",
    ]
    assert "hyphae" not in personal.git("switch", "feature").stderr
    assert "Go on" in personal.run("sh", "-c", personal.json("status", "--no-fetch")["waiting"][0]["command"]).stdout
    send(work, "first")
    assert "   first (" in personal.git("pull", "-q").stderr
    send(work, "second")
    said = personal.git("pull", "-q").stderr
    assert said.startswith(HEADLINE.format(2)) and "   second (" in said and "first" not in said


@pytest.mark.slow
@pytest.mark.parametrize("setup", [(), ("--side",)])
def test_shipped_work_gets_one_line_at_the_pull_and_none_at_session_start(world, origin, setup):
    work, forge = world.machine("work").clone(origin, init=setup), world.machine("forge").clone(origin, init=None)
    work.git("switch", "-q", "-c", "feature")
    work.commit("queue.py")
    work.save("retry", task="Open the pull request")
    work.git("push", "-u", "origin", "feature")
    work.git("switch", "main")
    assert "retry" in work.hyphae("session-start").stdout
    forge.git("fetch")
    forge.git("merge", "--squash", "origin/feature")
    forge.git("commit", "-m", "Squashed")
    forge.git("push", "origin", "main", ":feature")

    assert work.git("pull", "-q").stderr == "🌿 [hyphae] Shipped: retry. To close: git hyphae close --shipped\n"
    forge.commit()
    forge.git("push")
    assert work.git("pull", "-q").stderr == ""
    assert work.hyphae("session-start").stdout == ""
