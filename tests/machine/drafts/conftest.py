import pytest


@pytest.fixture
def desk(world):
    """A repo with a store and the consent to drafts. It has no remote, which makes it cheap."""
    repo = world.machine("desk").new_repo("shop")
    repo.commit(".hyphae/policy.yaml", "policy: {}\n")
    repo.git("config", "hyphae.drafts", "true")
    return repo
