import pytest


@pytest.fixture
def desk(world):
    """A repo with a store and the consent to conversations. It has no remote, which makes it cheap."""
    repo = world.machine("desk").new_repo("shop")
    repo.write(".hyphae/policy.yaml", "policy: {}\n")
    repo.git("add", ".hyphae")
    repo.git("commit", "-qm", "Begin", env={"GIT_COMMITTER_DATE": "2024-01-01T00:00:00Z"})  # before any session
    repo.git("config", "hyphae.drafts", "true")
    return repo
