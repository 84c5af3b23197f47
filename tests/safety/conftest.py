import pytest
from safety.support import publish, save


@pytest.fixture
def shared(work, personal):
    """Both clones have the thread `retry`, committed."""
    save(work, task="Survive a restart", decisions="Use SQLite\nFive tries", next_steps="Write the test")
    publish(work)
    personal.git("pull", "-q")
