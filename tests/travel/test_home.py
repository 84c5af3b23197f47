from concurrent.futures import ThreadPoolExecutor

import pytest
from support.repos import (
    POLICY,
    by_name,
    everything_in,
    picture,
    push_from_elsewhere,
    start_a_rebase,
)
from world import HEADLINE


@pytest.fixture
def notes(world):
    return world.remote("notes")


def with_home(machine, origin, notes, folder="notes"):
    home = machine.clone(notes, folder, init=None)
    project = machine.clone(origin, init=("--home", f"~/{folder}"))
    project.home = home
    return project


@pytest.fixture
def work(world, origin, notes):
    return with_home(world.machine("work"), origin, notes)


@pytest.fixture
def personal(world, origin, notes):
    return with_home(world.machine("personal"), origin, notes, "my docs/private")


def is_untouched(project, origin):
    refs = project.out("for-each-ref") + origin.out("for-each-ref")
    traces = refs + origin.out("log", "--all", "--name-only")
    return "hyphae" not in traces.lower() and not (project.path / ".hyphae").exists()


@pytest.mark.parametrize("rebase", [False, True])
def test_a_plain_push_and_pull_carry_the_home(work, personal, origin, notes, rebase):
    work.save("retry", task="Retry webhooks")
    head = work.commit()
    assert "Sent 1 thread to origin of ~/notes" in work.git("push").stderr
    assert origin.rev("main") == head == work.rev()
    assert work.home.in_sync() and ".hyphae/active/retry.yaml" in notes.files("main")
    assert "hyphae" not in work.git("push").stderr

    if rebase:
        personal.commit("other.txt")
    assert HEADLINE.format(1) in personal.git("pull", *["--rebase"] * rebase).stderr
    assert personal.home.capsule("retry")["project_name"] == "project"
    assert is_untouched(work, origin) and is_untouched(personal, origin)


def test_edits_in_the_home_are_not_disturbed(world, work, personal, notes):
    for project in (work, personal):
        project.home.write("README.md", "unstaged\n")
        project.home.write("staged.txt", "staged\n")
        project.home.git("add", "staged.txt")
        project.save("retry", task="Retry", decisions=f"From {project.machine.name}")
    push_from_elsewhere(world, notes)
    work.git("push")
    personal.git("push")
    assert work.home.status() == personal.home.status() == " M README.md\nA  staged.txt"
    assert notes.files("main") == [".hyphae/active/retry.yaml", "README.md", "theirs.txt"]
    assert sorted(personal.thread("retry")["decisions"].splitlines()) == ["From personal", "From work"]
    assert notes.out("rev-list", "--merges", "main") == ""


@pytest.mark.parametrize("trouble", ["unpushed", "in the way", "rebasing", "detached", "offline", "refused"])
def test_when_the_hook_cannot_go_on_it_says_what_to_type(world, work, origin, notes, trouble):
    if trouble == "unpushed":
        work.home.commit("diary.txt")
    elif trouble == "in the way":
        push_from_elsewhere(world, notes, "README.md")
        work.home.write("README.md", "mine\n")
    elif trouble == "rebasing":
        start_a_rebase(work.home)
    elif trouble == "detached":
        work.home.git("switch", "-q", "--detach")
    elif trouble == "offline":
        work.home.git("remote", "set-url", "origin", world.root / "unplugged")
    else:
        notes.hook("update", 'test "$1" != refs/heads/main')
    work.save("retry", task="Retry")
    head = work.commit()
    before = picture(work.home), notes.rev("main")
    told = work.git("push").stderr
    assert ("Nothing was sent" if trouble == "offline" else "Threads are not on the branch of ~/notes") in told
    assert ": git hyphae sync" not in told
    assert (picture(work.home), notes.rev("main")) == before
    assert origin.rev("main") == head
    if trouble == "unpushed":
        work.commit("private.txt")
        work.run("sh", "-c", told.partition("To push it all: ")[2].partition("\n")[0])
        assert notes.files("main") == [".hyphae/active/retry.yaml", "README.md", "diary.txt"]
        assert origin.rev("main") == head


@pytest.mark.slow
def test_a_home_that_is_behind_still_saves_on_the_newest_words(work, personal):
    work.save("retry", task="Retry", decisions="First")
    work.home.commit("diary.txt")
    work.commit()
    work.hyphae("sync")
    assert HEADLINE.format(1) in personal.git("pull").stderr
    assert not (personal.home.path / "diary.txt").exists()
    personal.save("retry", "--append", decisions="Second")
    personal.git("push")
    assert personal.home.in_sync() and personal.home.capsule("retry")["decisions"].split() == ["First", "Second"]


@pytest.mark.slow
def test_an_empty_home(world, origin):
    notes = world.remote("fresh", empty=True)
    projects = [with_home(world.machine(name), origin, notes) for name in ("work", "personal")]
    for project in projects:
        project.save(project.machine.name, task="Begin")
        project.git("push")
    assert notes.files("main") == [".hyphae/active/personal.yaml", ".hyphae/active/work.yaml"]
    assert projects[1].home.in_sync()


@pytest.mark.slow
def test_a_global_home_serves_several_projects(world, origin, notes):
    machine = world.machine("work")
    home = machine.clone(notes, init=None)
    machine.git("config", "--global", "hyphae.home", "~/notes")
    project, lib = machine.clone(origin), machine.clone(world.remote("lib"))
    own = machine.clone(world.remote("own"), init=("--in-repo",))
    for clone in (project, lib, own):
        clone.save(clone.path.name, task="Work")
    assert (project.threads(), lib.threads(), own.threads()) == (["project", "lib"], ["lib", "project"], ["own"])
    lib.write("draft.txt", "draft\n")
    project.git("push")
    assert home.in_sync() and is_untouched(project, origin)
    assert by_name(machine.json("germinate")["repos"])["lib"]["fruit_dirty_files"] == ["draft.txt"]
    machine.hyphae("sporulate", "errand", "--task", "From outside any repo", "--push")
    assert ".hyphae/active/errand.yaml" in notes.files("main")


@pytest.mark.slow
def test_projects_that_share_a_home_push_at_once(world, work, personal, notes):
    lib = world.remote("lib")
    projects = [work, personal]
    projects += [clone.machine.clone(lib, init=("--home", clone.home.path)) for clone in projects]
    for number, project in enumerate(projects):
        project.save(f"thread-{number}", task="Work")
    with ThreadPoolExecutor(4) as pool:
        told = "".join(pool.map(lambda project: project.git("push").stderr, projects))
    assert "Run:" not in told
    assert len(notes.files("main")) == 5


@pytest.mark.slow
def test_the_variable_chooses_the_store(world, origin, notes):
    projects = []
    for name in ("work", "personal"):
        machine = world.machine(name)
        machine.clone(notes, init=None)
        machine.env["HYPHAE_REPO_ROOT"] = "~/notes"
        projects.append(machine.clone(origin))
    work, personal = projects
    work.save("retry", task="Retry")
    work.commit()
    work.git("push")
    assert HEADLINE.format(1) in personal.git("pull").stderr
    assert is_untouched(work, origin) and is_untouched(personal, origin)


@pytest.mark.slow
def test_a_push_and_a_pull_in_a_linked_work_tree(work, personal, origin, notes):
    tree, other = work.work_tree("feature"), personal.work_tree("review")
    tree.save("retry", task="Retry")
    tree.commit()
    tree.git("push", "-u", "origin", "feature")
    assert work.home.in_sync() and notes.own_refs() and is_untouched(tree, origin)
    assert HEADLINE.format(1) in other.git("pull", "origin", "feature").stderr
    assert personal.home.in_sync() and other.status() == ""


def test_sync_gives_the_project_no_commit(work, origin):
    work.write(".hyphae/active/stray.yaml", "thread_name: stray\ntask: Typed in the wrong place\n")
    reply = work.json("sync", "--commit-all")
    assert by_name(reply["results"])["project"]["uncommitted"] == [".hyphae/active/stray.yaml"]
    assert origin.files("main") == ["README.md"] and not origin.own_refs()


def test_a_policy_of_yes_sends_no_code_to_a_home_without_consent(work, origin, notes):
    work.home.write(".hyphae/policy.yaml", POLICY.format("true"))
    work.write("draft.txt", "private words\n")
    work.git("push")
    assert [stay["kind"] for stay in work.json("leave")["stays"]] == ["uncommitted"]
    assert "private words" not in everything_in(origin) + everything_in(notes)


def test_a_home_that_has_gone_does_not_stop_the_push(world, work, origin):
    work.home.path.rename(world.root / "moved")
    head = work.commit()
    assert "~/notes is not the top of a git work tree" in work.git("push").stderr
    assert origin.rev("main") == head
    work.hyphae("uninstall")
    assert "hyphae" not in work.read(".git/config")


def test_uninstall_frees_the_home_with_its_last_project(world, origin, notes):
    machine = world.machine("work")
    home, project, lib = (machine.clone(remote, init=None) for remote in (notes, origin, world.remote("lib")))
    settings = [clone.read(".git/config") for clone in (home, project, lib)]
    for clone in (project, lib):
        clone.hyphae("init", "--home", home.path)
    project.hyphae("uninstall")
    lib.save("parser", task="Parse")
    assert "hyphae" not in project.git("push").stderr
    assert "Sent 1 thread" in lib.git("push").stderr
    lib.hyphae("uninstall")
    assert [clone.read(".git/config") for clone in (home, project, lib)] == settings
    assert home.in_sync() and home.capsule("parser")["task"] == "Parse"
