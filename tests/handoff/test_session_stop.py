import pytest
from support.agent_sessions import Claude


@pytest.mark.slow
def test_it_asks_once_a_session_in_each_hosts_shape(work, hook):
    hosts = ("goose", "claude", "codex", "gemini", "cursor")
    for host in hosts:
        hook(work, host, session=host)
    assert hook(work, "claude", "stop", session="claude") is None
    work.commit()
    assert hook(work, "claude", "stop", session="claude", stop_hook_active=True) is None
    assert hook(work, "cursor", "stop", session="cursor", status="aborted") is None
    for host in hosts:
        reply = hook(work, host, "stop", session=host)
        assert set(reply) == ({"followup_message"} if host == "cursor" else {"decision", "reason"})
        assert "hyphae_sporulate" in reply.get("followup_message", reply.get("reason"))
    work.commit()
    assert hook(work, "claude", "stop", session="claude") is None


@pytest.mark.parametrize("change", ["echo more >> README.md", "rm README.md", "mkdir new; touch new/file"])
def test_only_changes_of_this_session_count(work, hook, change):
    work.save("retry", task="Retry")
    work.write("old.txt", "uncommitted before the session")
    hook(work, "claude")
    work.thread("retry")
    work.git("add", ".hyphae")
    work.git("commit", "-m", "Commit the capsule")
    assert hook(work, "claude", "stop") is None
    work.run("sh", "-c", change)
    hook(work, "claude", source="compact")
    assert "the thread 'retry'" in hook(work, "claude", "stop")["reason"]


def test_a_saved_or_edited_capsule_settles_it(work, hook):
    hook(work, "claude")
    work.commit()
    work.save("retry", task="Retry")
    work.hyphae("push")
    assert hook(work, "claude", "stop") is None
    hook(work, "claude", session="b2")
    work.commit()
    work.write(".hyphae/active/retry.yaml", work.read(".hyphae/active/retry.yaml") + "note: by hand\n")
    assert hook(work, "claude", "stop", session="b2") is None


def test_a_session_whose_start_was_missed_is_watched_from_its_first_stop(work, hook):
    work.commit()
    assert hook(work, "codex", "stop") is None
    work.commit()
    assert hook(work, "codex", "stop")["decision"] == "block"


def test_with_drafts_it_asks_only_when_the_transcript_cannot_be_read(work, hook):
    work.git("config", "hyphae.drafts", "true")
    agent = Claude(work).prompt("Round the total")
    hook(work, "claude", transcript_path=str(agent.path))
    work.commit()
    assert hook(work, "claude", "stop", transcript_path=str(agent.path)) is None
    assert "Round the total" in work.hyphae("germinate", "main").stdout  # an older setup has no other hook
    agent.path.unlink()
    assert hook(work, "claude", "stop", transcript_path=str(agent.path))["decision"] == "block"
