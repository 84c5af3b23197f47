"""Hyphae's fetches and commits do no harm to the user's branch, its CI, or their later pushes."""

import pytest
from travel.notices import our_lines
from world import git_version

from hyphae.git import transfer
from hyphae.git.transfer import UNKNOWN
from hyphae.store.branches import gone_branches, refs_as_fetched
from hyphae.store.store import open_store
from hyphae.travel import fetch


def all_refs(clone):
    return clone.out("for-each-ref", "refs/remotes", "refs/heads", "refs/tags", "refs/hyphae-incoming")


@pytest.mark.git_version
def test_a_fetch_moves_no_ref_of_the_users_and_its_notes_lapse(work, personal, origin):
    work.commit()
    work.git("push", "--no-verify", "origin", "main", "main:old")
    personal.git("pull", "-q", "--no-verify")
    theirs = personal.commit("theirs.txt")
    personal.git("push", "--no-verify", "origin", "main", "main:new", ":old")
    work.git("commit", "-q", "--amend", "-m", "Amended")
    before = all_refs(work)

    def fetched():
        with work.inside():
            repo = open_store().repo
            return {ref.rpartition("/")[2]: tip for ref, tip in refs_as_fetched(repo).items() if "/remotes/" in ref}

    with work.inside():
        store = open_store()
        assert fetch.fetch_news(store).fetched and gone_branches(store.repo) == {"refs/remotes/origin/old"}
        again = fetch.fetch_news(store)
        assert not again.fetched and "s ago" in again.caveat and again.age < 60
        assert fetch.fetch_news(store, force=True).caveat == ""
    assert all_refs(work) == before and fetched()["main"] == fetched()["new"] == theirs
    assert "stale info" in work.git("push", "--force-with-lease", "--no-verify", code=1).stderr

    work.git("gc", "-q", "--prune=now")
    assert "new" not in fetched()
    with work.inside():
        assert fetch.fetch_state(open_store()).ok
    newer = personal.commit("theirs.txt")
    personal.git("push", "--no-verify", "origin", "main", ":new")
    work.git("fetch", "-q")
    assert fetched()["main"] == newer and "new" not in fetched()


@pytest.mark.git_version
def test_no_commit_in_a_reftable_repos_cherry_pick(world, origin):
    if git_version() < (2, 45):
        pytest.skip("reftable needs git 2.45")
    clone = world.machine("work").clone(origin, None, "--ref-format=reftable")
    clone.git("switch", "-qc", "other")
    picked = clone.commit()
    clone.git("switch", "-q", "main")
    head = clone.commit()
    clone.save("a", task="t")
    clone.git("cherry-pick", picked, code=1)
    assert "A cherry-pick is in progress" in clone.git("push").stderr
    clone.git("cherry-pick", "--abort")
    assert clone.rev() == origin.rev("main") == head and clone.status() == "?? .hyphae/active/a.yaml"


@pytest.mark.git_version
def test_the_users_config_hooks_do_not_run_in_hyphaes_step(work):
    if git_version() < (2, 54):
        pytest.skip("hooks in the config need git 2.54")
    work.git("config", "hook.Mine.command", 'echo "${HYPHAE_SKIP:-user}" >> .git/ran; true')
    for event in ("reference-transaction", "post-index-change", "pre-push"):
        work.git("config", "--add", "hook.Mine.event", event)
    work.save("a", task="t")
    assert "HEAD moved" in work.git("push").stderr
    assert set(work.read(".git/ran").split()) == {"user"}


@pytest.mark.parametrize("lands", [True, False])
def test_a_second_push_with_no_answer_keeps_its_commit(work, personal, origin, lands):
    """The server's process dies, which git cannot tell from one that is slow. The commit may land afterwards."""
    keep = 'git pack-objects -q --revs "$GIT_DIR/objects/pack/pack" >/dev/null <<END\n$new\nEND\n'
    origin.hook(
        "pre-receive",
        f'read _ new _; git log -1 --format=%s "$new" | grep -q hyphae || exit 0\n{keep}rm "$0"; kill -9 $PPID',
    )
    work.commit()
    work.save("a", task="t")
    assert "It is not known whether origin got hyphae's commit" in work.git("push").stderr
    ours = work.rev()
    assert work.status() == "" and origin.rev("main") != ours
    if lands:
        origin.git("fetch", "-q", work.path, "main:main")
        work.json("germinate", "--fetch")
        assert work.in_sync()
    work.git("pull", "-q")
    work.git("push")
    assert work.in_sync() and origin.rev("main") == ours


def test_a_timeout_is_unknown(work, origin):
    origin.hook("pre-receive", "exec sleep 20")
    with work.inside():
        update = transfer.RefUpdate("refs/heads/new", work.rev())
        (outcome,) = transfer.push(open_store().repo, "origin", [update], timeout=0.3).values()
    assert (outcome.verdict, outcome.reason) == (UNKNOWN, "no answer within 0.3 s")


@pytest.mark.slow
def test_capsules_that_lfs_tracks_can_be_cloned(world, origin, need):
    need("git-lfs")
    machines = [world.machine(name) for name in ("work", "personal")]
    for machine in machines:
        machine.git("lfs", "install", "--skip-repo")
    work = machines[0].clone(f"file://{origin.path}")
    work.commit(".gitattributes", "*.yaml filter=lfs diff=lfs merge=lfs -text\n")
    work.save("a", task="Large")
    work.git("push")
    personal = machines[1].clone(f"file://{origin.path}")
    assert work.in_sync() and personal.in_sync() and personal.capsule("a")["task"] == "Large"


def test_hyphaes_commit_follows_its_parent(work, origin):
    def pushed_message(message, push):
        work.commit(message=message)
        work.save("a", task=message)
        work.git(*push)
        return origin.out("log", "-1", "--format=%B", "main")

    followed = pushed_message("Typo [CI Skip]\n\nSigned-off-by: Other <other@example.com>", ["push"])
    assert followed.splitlines() == [
        "chore(hyphae): save 1 thread [CI Skip]",
        "",
        "Hyphae-Machine: work",
        "Signed-off-by: Dev <dev@example.com>",
    ]
    work.git("config", "hyphae.message", "notes [skip ci]")
    assert pushed_message("Code", ["hyphae", "push"]) == "notes\n\nHyphae-Machine: work"
    assert pushed_message("More code", ["push"]).startswith("notes [skip ci]\n")


def test_safecrlf_and_a_hiding_rule_are_named(work, origin):
    work.git("config", "core.autocrlf", "true")
    work.git("config", "core.safecrlf", "true")
    work.save("a", task="t")
    assert "`git config core.safecrlf warn`" in our_lines(work.git("push"))[0]
    work.git("config", "core.safecrlf", "warn")
    assert "HEAD moved" in work.git("push").stderr

    work.commit(".gitignore", "# data\n*.yaml\n")
    work.save("private", task="t")
    assert "(.gitignore:2: *.yaml)" in our_lines(work.git("push"))[0]
    assert not [name for name in origin.files("main") if "private" in name]
