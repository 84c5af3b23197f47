"""With nothing saved, the other machine still learns the branch, what its commits say and what to type."""

import pytest


@pytest.mark.slow
@pytest.mark.git_version
def test_a_branch_with_no_thread_is_announced_listed_and_briefed(work, personal):
    work.git("switch", "-q", "-c", "feat/dates")
    work.commit("parser.py", message="Parse ISO dates")
    work.write("test_parser.py", "half done")
    work.git("push", "-q", "-u", "origin", "feat/dates")

    assert personal.git("pull", "-q").stderr.splitlines() == [
        "🌿 [hyphae] Work from another machine is waiting on 1 branch",
        "   branch feat/dates (work, just now): Parse ISO dates",
        "   ! project: 1 file left uncommitted on work",
        "   Run: git hyphae arrive",
    ]
    assert personal.git("pull", "-q").stderr == ""

    work.commit("zones.py", message="Handle time zones")
    assert "hyphae" not in work.git("push").stderr  # the fruit is as it was
    assert "Handle time zones" in personal.git("pull", "-q").stderr
    assert personal.git("pull", "-q").stderr == ""

    [draft] = personal.json("list")["drafts"]
    assert (draft["branch"], draft["machine"], draft["summary"]) == ("feat/dates", "work", "Handle time zones")
    assert "hyphae_arrive" in personal.hyphae("session-start").stdout
    brief = personal.hyphae("germinate", "feat/dates").stdout
    for words in (
        "draft",
        "Handle time zones\n  Parse ISO dates",
        "parser.py, zones.py",
        "only on work: test_parser.py",
    ):
        assert words in brief
    assert personal.json("status", "--no-fetch")["waiting"], "reading the brief has not brought the branch"
    personal.git("switch", "-q", "feat/dates")
    personal.hyphae("germinate", "feat/dates")
    reply = personal.json("status", "--no-fetch")
    assert reply["waiting"] == [] and reply["machines"][1]["only_there"]


@pytest.mark.git_version
def test_a_branch_that_was_taken_in_amended_or_only_begun_does_not_wait(work, personal):
    def waiting():
        personal.git("fetch", "-q")
        return [row["branch"] for row in personal.json("status", "--no-fetch")["waiting"]]

    work.git("switch", "-q", "-c", "topic")
    work.git("push", "-q", "-u", "origin", "topic")
    assert waiting() == []
    work.commit(message="Begin the topic")
    work.git("push", "-q")
    assert waiting() == ["topic"]
    personal.git("switch", "-q", "topic")
    assert waiting() == []
    personal.git("commit", "-q", "--amend", "-m", "Begin it better")
    assert waiting() == []


@pytest.mark.slow
def test_a_pull_that_names_its_branch_tells_of_another_and_the_next_one_does_not_repeat_it(work, personal):
    work.git("switch", "-q", "-c", "topic")
    for message in ("Begin the topic", "Go on"):  # never fetched here, then fetched before
        work.commit(message=message)
        work.hyphae("fruit", "--priorities", message)
        work.git("push", "-q", "-u", "origin", "topic")
        assert f"branch topic (work, just now): {message}" in personal.git("pull", "-q", "origin", "main").stderr
        assert personal.git("pull", "-q").stderr == ""


@pytest.mark.slow
@pytest.mark.parametrize("is_checked_out", [True, False])
def test_a_branch_that_was_pushed_and_left_waits_until_it_is_deleted_there(work, personal, is_checked_out):
    work.git("switch", "-q", "-c", "dates")
    work.commit("parser.py", message="Parse ISO dates")
    if is_checked_out:
        work.git("push", "-q", "-u", "origin", "dates")
    work.git("switch", "-q", "main")
    work.commit()
    work.git("push", "-q", "origin", "main", *([] if is_checked_out else ["dates"]))
    work.commit()
    assert "hyphae" not in work.git("push").stderr  # the fruit is as it was

    assert "branch dates (work, just now): Parse ISO dates" in personal.git("pull", "-q").stderr
    assert personal.git("pull", "-q").stderr == ""
    arrived = personal.json("arrive")
    assert arrived["branch"] == "dates" and "Parse ISO dates" in arrived["brief"]
    personal.hyphae("arrive", "--undo")
    assert [row["branch"] for row in personal.json("status", "--no-fetch")["waiting"]] == ["dates"]

    work.git("branch", "-D", "dates")
    work.hyphae("leave")
    assert personal.json("status")["waiting"] == []


def push_and_leave(clone, branch, subject, name_on_remote=""):
    clone.git("switch", "-q", *([] if clone.rev(branch) else ["-c"]), branch)
    clone.commit(f"{branch}.py", message=subject)
    clone.git("push", "-q", "-u", "origin", f"{branch}:{name_on_remote or branch}")
    clone.git("switch", "-q", "main")
    clone.hyphae("leave")


@pytest.mark.slow
def test_a_branch_that_was_left_is_news_without_being_fetched(world, origin, work, personal):
    cloud = world.machine("cloud").clone(f"file://{origin.url}", None, "--depth=1")
    push_and_leave(work, "dates", "Parse ISO dates", "dev/dates")
    assert "branch dates (work, just now): Parse ISO dates" in personal.git("pull", "-q", "origin", "main").stderr
    for clone in (personal, cloud):
        assert clone.json("arrive")["branch"] == "dates" and clone.rev() == work.rev("dates")


@pytest.mark.slow
def test_of_the_branches_that_were_left_the_last_to_be_pushed_comes_first(work, personal):
    for branch in ("dates", "zones"):
        push_and_leave(work, branch, f"Begin {branch}")
    work.git("switch", "-q", "dates")
    work.commit()
    work.git("switch", "-q", "main")
    work.git("push", "-q", "origin", "dates")
    assert personal.json("arrive")["branch"] == "dates"

    work.git("switch", "-q", "zones")
    work.commit()
    work.git("switch", "-q", "main")
    work.hyphae("leave")
    [stayed] = personal.json("arrive", "zones")["stayed"]
    work.run("sh", "-c", stayed.rpartition("run there: ")[2])
    assert personal.json("arrive", "zones")["stayed"] == [] and personal.rev() == work.rev("zones")
