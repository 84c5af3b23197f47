import pytest
from support.knowledge import clone, new_repo


@pytest.fixture
def machine(world):
    return world.machine("work")


@pytest.fixture
def app(machine):
    """A registered project with no remote."""
    desk = new_repo(machine, "app")
    desk.id = desk.register()
    return desk


@pytest.fixture
def lib(machine):
    """Another, on the same machine and with a store of its own."""
    desk = new_repo(machine, "lib")
    desk.id = desk.register()
    return desk


@pytest.fixture
def work(machine, origin):
    return clone(machine, origin)


@pytest.fixture
def personal(world, origin):
    return clone(world.machine("personal"), origin, "code/elsewhere")
