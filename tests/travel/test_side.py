import pytest
from world import HEADLINE, STATE_REF


@pytest.fixture
def work(world, origin):
    return world.machine("work").clone(origin, init=("--side",))


@pytest.fixture
def personal(world, origin):
    return world.machine("personal").clone(origin, "code/elsewhere", init=("--side",))


def test_no_branch_gets_a_commit_and_a_new_clone_follows(world, work, origin):
    work.save("retry", task="Retry")
    head = work.commit()
    assert "Sent 1 thread" in work.git("push").stderr
    assert (work.rev(), origin.rev("main"), work.status()) == (head, head, "")
    assert "active/retry.yaml" in origin.files(STATE_REF)

    newcomer = world.machine("new").clone(origin, init=None)
    reply = newcomer.json("init")
    assert reply["setup"] == "side" and HEADLINE.format(1) in reply["announcement"]
    newcomer.hyphae("senescence", "retry")
    newcomer.commit("other.txt")
    newcomer.git("push")
    work.git("pull")
    assert (work.threads(), work.threads("--closed"), newcomer.status()) == ([], ["retry"], "")


def test_both_machines_began_before_either_pushed(work, personal):
    for clone in (work, personal):
        clone.save("shared", task="Share", decisions=f"From {clone.machine.name}")
        clone.save(clone.machine.name, task="Own")
    work.git("push")
    personal.git("push")
    work.git("pull")
    for clone in (work, personal):
        assert sorted(clone.threads()) == ["personal", "shared", "work"]
        assert sorted(clone.thread("shared")["decisions"].splitlines()) == ["From personal", "From work"]


@pytest.mark.slow
@pytest.mark.parametrize("closed_last", [True, False])
def test_an_edit_meets_a_closing(work, personal, closed_last):
    work.save("retry", task="Retry")
    work.hyphae("sync")
    personal.hyphae("sync")
    acts = [lambda: personal.save("retry", next_steps="Last words"), lambda: work.hyphae("senescence", "retry")]
    for act in acts if closed_last else reversed(acts):
        act()
    for clone in (work, personal, work):
        clone.hyphae("sync")
    assert work.threads() == personal.threads() == ([] if closed_last else ["retry"])
    assert work.thread("retry")["next_steps"] == "Last words"


def test_the_hint_after_a_refusal_works(world, origin):
    origin.hook("update", 'test "$1" != refs/heads/main')
    clone = world.machine("laptop").clone(origin)
    clone.save("retry", task="Retry")
    assert "git hyphae init --side" in clone.git("push").stderr
    assert clone.json("init", "--side")["moved"] == ["retry"]
    clone.git("push")
    assert clone.in_sync() and "active/retry.yaml" in origin.files(STATE_REF)


def test_a_fork_gets_it_and_upstream_gets_nothing(world, origin):
    fork = world.remote("fork", empty=True)
    clone = world.machine("laptop").clone(origin, init=None)
    clone.git("remote", "add", "fork", fork.url)
    clone.git("config", "remote.pushDefault", "fork")
    assert clone.json("init")["setup"] == "side"
    clone.save("retry", task="Retry")
    clone.hyphae("sync")
    assert "active/retry.yaml" in fork.files(STATE_REF) and not origin.rev(STATE_REF)
