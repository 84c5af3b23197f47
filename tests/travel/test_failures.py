"""When state cannot go, the push is unharmed, nothing is lost, and one line says what to type."""

import pytest
from travel.notices import follow_advice, our_lines
from world import HEADLINE, STATE_REF

STAYS = "?? .hyphae/active/a.yaml"


def is_armed(clone):
    return any((clone.path / ".git/hyphae/armed").iterdir())


@pytest.mark.slow
def test_a_rejected_push_then_a_pull_that_rebases(work, personal, origin):
    personal.commit("theirs.txt")
    personal.git("push", "--no-verify")
    head = work.commit()
    work.save("a", task="t")
    assert our_lines(work.git("push", code=1)) == []
    assert (work.rev(), work.status(), origin.sealed_records()) == (head, STAYS, [])

    work.git("pull", "--rebase")  # its fetch meets the armed hook, which must not act
    assert (work.status(), origin.sealed_records()) == (STAYS, [])
    work.git("push")
    assert work.in_sync() and not is_armed(work) and ".hyphae/active/a.yaml" in origin.files("main")


def test_a_leftover_armed_hook_does_not_act_on_a_push_that_skips_hooks(work, origin):
    work.save("a", task="t")
    work.commit()
    origin.hook("pre-receive", "rm hooks/pre-receive; exit 1")
    work.git("push", code=1)
    assert is_armed(work)
    assert our_lines(work.git("push", "--no-verify")) == []
    assert work.status() == STAYS and not origin.sealed_records()


@pytest.mark.slow
@pytest.mark.parametrize(("hook", "staged"), [("update", True), ("pre-receive", False)])
def test_a_remote_that_refuses_our_commit(work, origin, hook, staged):
    refuse = 'git diff-tree -r --name-only "$new" | grep -q ^.hyphae && exit 1'
    origin.hook(
        hook, f"new=$3; {refuse}; exit 0" if hook == "update" else f"while read _ new _; do {refuse}; done; exit 0"
    )
    head = work.commit()
    work.save("a", task="t")
    if staged:
        work.git("add", ".hyphae")
    before = work.status()
    refusal = our_lines(work.git("push"))[0]
    assert "refused hyphae's commit" in refusal
    assert (work.rev(), origin.rev("main"), work.status()) == (head, head, before)
    assert origin.sealed_records() == ["active/a.yaml"]

    follow_advice(work, refusal)
    work.git("push")
    assert "active/a.yaml" in origin.files(STATE_REF) and work.rev() == head


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["update", "pre-receive"])
def test_a_remote_that_refuses_our_ref(work, personal, origin, hook):
    origin.hook(hook, "! { echo $1; [ $# = 0 ] && cat; } | grep -q refs/hyphae/state")
    work.in_process("init", "--side")
    work.save("a", task="t")
    sent, line = our_lines(work.git("push"))
    assert "for your own machines only" in sent and "hyphae.ref" in line

    for clone in (work, personal):
        follow_advice(clone, line)
    work.git("push")
    assert "active/a.yaml" in origin.files("hyphae-state") and origin.sealed_records() == []
    assert personal.json("germinate", "a")["thread"]["task"] == "t"
    assert "+refs/heads/hyphae-state*:refs/hyphae/state*" in personal.out("config", "--get-all", "remote.origin.fetch")


@pytest.mark.slow
def test_another_clone_pushes_in_between(work, personal, origin):
    head = work.commit()
    work.save("a", task="t")
    origin.hook(
        "post-receive",
        "rm hooks/post-receive; git update-ref refs/heads/main $(git commit-tree -p main -m Theirs main^{tree})",
    )
    line = our_lines(work.git("push"))[0]
    assert "another push reached main first" in line and (work.rev(), work.status()) == (head, STAYS)
    follow_advice(work, line)
    assert HEADLINE.format(1) in personal.git("pull").stderr


def test_two_machines_race_for_the_state_ref(work, personal, origin):
    for clone in (personal, work):
        clone.git("config", "hyphae.side", "true")
    for clone, name in ((personal, "a"), (work, "b"), (personal, "c")):  # neither has fetched the other's
        clone.save(name, "--push", task="t")
    assert origin.files(STATE_REF) == ["active/a.yaml", "active/b.yaml", "active/c.yaml"]
    assert origin.out("rev-list", "--count", "--no-merges", STATE_REF) == "3"


@pytest.mark.parametrize("fault", ["index.lock", "no signing key"])
def test_a_commit_that_cannot_be_made_leaves_nothing_staged(work, origin, fault):
    head = work.commit()
    work.save("a", task="t")
    if fault == "index.lock":
        work.write(".git/index.lock", "")
    else:
        work.git("config", "commit.gpgSign", "true")
        work.git("config", "gpg.program", "false")
    assert "Threads stay uncommitted" in our_lines(work.git("push"))[0]
    assert (work.rev(), origin.rev("main"), work.status()) == (head, head, STAYS)


@pytest.mark.slow
def test_our_commits_are_signed_when_the_users_are(work, origin):
    signer = "cat >/dev/null; echo '\n[GNUPG:] SIG_CREATED ' >&2; printf -- '-----BEGIN PGP SIGNATURE-----\\nx\\n'"
    work.git("config", "gpg.program", work.machine.write("signer", f"#!/bin/sh\n{signer}\n", executable=True))
    work.git("config", "commit.gpgSign", "true")
    work.save("a", task="t")
    work.git("push")
    work.in_process("init", "--side")
    work.git("push")
    assert all("\ngpgsig " in origin.out("cat-file", "commit", ref) for ref in ("main", STATE_REF))


def by_url(world, origin):
    return world.machine("work").clone(origin), [origin.url, "main"]


def from_a_single_branch_clone(world, origin):
    clone = world.machine("work").clone(origin, None, "--single-branch")
    clone.git("switch", "-qc", "feat")
    return clone, ["origin", "feat"]


def to_two_urls(world, origin):
    clone = world.machine("work").clone(origin)
    for url in (origin.url, world.remote("mirror", empty=True).url):
        clone.git("remote", "set-url", "--add", "--push", "origin", url)
    return clone, []


def beside_a_foreign_ref_hook(world, origin):
    clone = world.machine("work").clone(origin)
    clone.hook("reference-transaction", "exit 0")
    return clone, []


@pytest.mark.slow
@pytest.mark.parametrize("situation", [by_url, from_a_single_branch_clone, to_two_urls, beside_a_foreign_ref_hook])
def test_where_step_two_cannot_run(world, origin, situation):
    clone, arguments = situation(world, origin)
    head = clone.commit()
    clone.save("a", task="t")
    sent, line = our_lines(clone.git("push", *arguments))
    assert "Sent 1 thread" in sent and origin.sealed_records() == ["active/a.yaml"]
    assert "To put them on the branch: git hyphae push" in line and (clone.rev(), clone.status()) == (head, STAYS)

    follow_advice(clone, line)
    branch = clone.out("branch", "--show-current")
    assert ".hyphae/active/a.yaml" in origin.files(branch)
    assert our_lines(clone.git("push", *arguments)) == []


@pytest.mark.slow
def test_an_ignore_rule_that_hides_the_store(work, origin):
    work.commit(".gitignore", ".hyphae/\n")
    work.save("a", task="t")
    assert "An ignore rule hides .hyphae/" in our_lines(work.git("push"))[0]
    assert ".hyphae/active/a.yaml" not in origin.files("main")
    work.git("add", "-f", ".hyphae/active")
    work.git("push")
    assert ".hyphae/active/a.yaml" in origin.files("main") and work.in_sync()


def test_a_hook_that_fails_says_so_in_one_line_and_lets_git_go_on(work, origin):
    work.git("config", "hyphae.home", "~/gone")
    head = work.commit()
    (line,) = our_lines(work.git("push"))
    assert "~/gone" in line and origin.rev("main") == head


def test_remote_and_message_settings(world, work, origin):
    backup = world.remote("backup", empty=True)
    work.git("remote", "add", "backup", backup.url)
    work.git("config", "hyphae.remote", "backup")
    work.git("config", "hyphae.inRepo", "true")
    work.git("config", "hyphae.message", "docs: notes [skip ci]")
    work.save("a", task="t")
    work.git("push", "backup", "main")
    assert backup.out("log", "-1", "--format=%s", "main") == "docs: notes [skip ci]"
    assert backup.own_refs() and not origin.sealed_records()


def test_the_advice_never_sends_threads_to_another_remote(world, work, origin):
    private = world.remote("private", empty=True)
    work.git("remote", "add", "private", private.url)
    work.git("config", "hyphae.remote", "private")
    work.save("a", task="t")
    (line,) = our_lines(work.git("push"))
    follow_advice(work, line)
    work.hyphae("push")
    assert private.sealed_records() == ["active/a.yaml"]
    assert origin.files("main") == ["README.md"] and origin.sealed_records() == []


@pytest.mark.parametrize("configured", [False, True])
def test_a_push_for_review_carries_the_parcel_and_moves_no_branch(work, origin, configured):
    before, head = origin.rev("main"), work.commit()
    if configured:
        work.git("config", "remote.origin.push", "HEAD:refs/for/main")
    work.save("a", task="t")
    work.git("push", *["origin", "HEAD:refs/for/main"] * (not configured))
    assert (origin.rev("main"), origin.rev("refs/for/main"), work.rev()) == (before, head, head)
    assert origin.sealed_records() == ["active/a.yaml"]


def test_a_matching_push_that_leaves_the_branch_out(work, origin):
    work.git("config", "push.default", "matching")
    work.commit()
    work.git("switch", "-qc", "local")
    work.save("a", task="t")
    work.git("push")
    assert origin.sealed_records() == ["active/a.yaml"] and not origin.rev("local")


def test_a_thread_in_another_work_tree_goes_in_the_parcel(work, origin):
    work.git("config", "push.default", "current")
    work.work_tree("feat").save("a", task="t")
    assert work.json("doctor", code=1)["findings"][0]["check"] == "travel"
    work.git("push")
    assert origin.sealed_records() == ["active/a.yaml"] and origin.files("main") == ["README.md"]


def test_a_mirror_push_that_takes_the_state_ref_elsewhere_says_so(world, work):
    public = world.remote("public", empty=True)
    work.in_process("init", "--side")
    work.save("a", "--push", task="Readable")
    (line,) = our_lines(work.git("push", "--mirror", public.url))[:1]
    assert "Readable" in public.out("log", "--all", "-p")
    follow_advice(work, line)
    assert "Readable" not in public.out("log", "--all", "-p")


def test_a_shallow_fetch_of_the_state_ref_brings_no_old_words_back(world, work, origin):
    work.hyphae("init", "--side")
    for name in "tu":
        work.save(name, task="t", next_steps="old step")
    work.git("push")
    shallow = world.machine("personal").clone(f"file://{origin.path}", None, "--depth", "1")
    work.hyphae("close", "u")
    work.git("push")
    work.save("t", "--push", next_steps="new step")
    shallow.git("fetch", "--depth", "1")
    assert our_lines(shallow.git("push")) == []
    assert shallow.thread("t")["next_steps"] == "new step" and "active/u.yaml" not in origin.files(STATE_REF)
