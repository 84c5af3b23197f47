"""Which threads of a home store are this project's."""

import hashlib

import pytest
from support.threads import ask, close, resume, rows, save

from hyphae.git.repo import Repo
from hyphae.store.project_identity import ProjectIdentity
from hyphae.threads.history import log


@pytest.fixture
def project(world, origin):
    """Makes clones that share a home store and a history, as forks do, each with its own URL."""
    machine = world.machine("work")
    home = machine.new_repo("notes")
    machine.git("config", "--global", "hyphae.home", home.path)

    def make(url):
        clone = machine.clone(origin, url.replace("/", "-").replace(":", "-"), init=None)
        clone.git("remote", "set-url", "origin", url)
        return clone

    return make


def test_one_name_in_several_projects_is_one_thread_each(project):
    clones = [project(f"git@git.example:{path}.git") for path in ("acme/api", "me/api", "you/api")]
    names = [save(clone, "fix-tests", task=f"Task {at}")["thread"] for at, clone in enumerate(clones)]
    assert names == ["fix-tests", "fix-tests (api)", "fix-tests (you/api)"]
    for at, clone in enumerate(clones):
        assert save(clone, "fix-tests", decisions=f"Decision {at}")["thread"] == names[at] == next(iter(rows(clone)))
        assert resume(clone, "fix")["thread"]["task"] == f"Task {at}"
    assert "belongs to the project api" in resume(clones[0], "fix-tests (api)")["brief"]
    assert close(clones[1], "fix-tests")["thread"] == ask(clones[1], log, "fix-tests")["thread"] == "fix-tests (api)"
    assert save(clones[1], "fix-tests", reopen=True)["thread"] == "fix-tests (api)" and len(rows(clones[0])) == 3


def test_a_project_keeps_its_threads_when_its_url_changes(project):
    moved, unmoved = project("https://git.example/acme/api"), project("work-alias:acme/api.git")
    name = save(moved, None, task="Retry")["thread"]
    moved.git("remote", "set-url", "origin", "https://token@new.example/acme/gateway.git")
    assert save(moved, None, context="After the move")["thread"] == name
    assert resume(moved, name)["thread"]["project_remotes"] == "new.example/acme/gateway, git.example/acme/api"
    for clone in (unmoved, project("git@new.example:acme/gateway")):
        assert save(clone, None, context="From another clone")["thread"] == name


def test_an_id_that_version_0_1_stored_still_matches(project):
    clone = project("git@git.example:acme/api.git")
    stored = {"project": hashlib.sha256(b"git.example/acme/api\n").hexdigest()[:8], "project_name": "api"}
    with clone.inside():
        identity = ProjectIdentity(Repo(str(clone.path)))
        assert identity.owns_capsule(stored) and identity.owns_capsule({})
        assert not identity.owns_capsule(stored | {"project": "0badc0de", "commit": "1" * 40})
        assert identity.owns_capsule(stored | {"project": "0badc0de", "commit": clone.rev()})
        assert identity.is_repo("", clone.rev()) and not identity.is_repo("git.example/me/api", clone.rev())
