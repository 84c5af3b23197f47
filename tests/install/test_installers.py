"""The package as users get it. These tests download its dependencies, so they run only where `build` is installed."""

import os
import shutil
import sys
from pathlib import Path

import pytest
from world import GIT, HEADLINE, Place, World

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[2]
# Installers need the real environment, which says where the package index is.
REAL_ENV = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
SYSTEM_PATH = f"{Path(GIT).parent}:/usr/bin:/bin"


@pytest.fixture(scope="session")
def built():
    return {}


@pytest.fixture
def sources(built, need, tmp_path_factory):
    builder = need("pyproject-build")
    if not built:
        copy = World(tmp_path_factory.mktemp("source")).host.new_repo("hyphae")
        for name in ("hyphae", "githooks"):
            shutil.copytree(CHECKOUT / name, copy.path / name, ignore=shutil.ignore_patterns("__pycache__"))
        for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
            shutil.copy(CHECKOUT / name, copy.path)
        copy.git("add", "-A")
        copy.git("commit", "-qm", "Release")
        Place(copy.path, REAL_ENV).run(builder, "--installer", "uv")
        wheel, sdist = (next(copy.path.glob(f"dist/*{ending}")).as_uri() for ending in (".whl", ".tar.gz"))
        built.update(wheel=wheel, sdist=sdist)
        built.update(url=f"git+file://{copy.path}")
    return built


def install(installer, source, folder, need):
    """Returns the folder that holds the commands."""
    folder.mkdir(exist_ok=True)
    homes = {
        "PIPX_HOME": "pipx",
        "PIPX_BIN_DIR": "bin",
        "PIPX_MAN_DIR": "man",
        "UV_TOOL_DIR": "uv",
        "UV_TOOL_BIN_DIR": "bin",
    }
    place = Place(folder, REAL_ENV | {name: str(folder / part) for name, part in homes.items()})
    if installer == "pip":
        place.run(sys.executable, "-m", "venv", folder)
        place.run(folder / "bin/python", "-m", "pip", "install", "-q", source)
    elif installer == "pipx":
        place.run(need("pipx"), "install", "--python", sys.executable, source)
    else:
        place.run(need("uv"), "tool", "install", "--python", sys.executable, source)
    return folder / "bin"


def machines_with(world, commands):
    origin, machines = world.remote(), [world.machine(name) for name in ("work", "personal")]
    for machine in machines:
        machine.env["PATH"] = f"{commands}:{SYSTEM_PATH}"
    return [machine.clone(origin) for machine in machines]


def assert_story(work, personal, name="retry-queue", env=None):
    work.write(f".hyphae/active/{name}.yaml", "task: Survive a restart\nmachine: work\n")
    work.git("push", env=env)
    assert work.in_sync()
    assert HEADLINE.format(1) in personal.git("pull", env=env).stderr
    assert "Survive a restart" in personal.hyphae("germinate", name).stdout


@pytest.mark.parametrize(
    ("installer", "source", "extra"),
    [("pipx", "url", ""), ("uv", "sdist", ""), ("uv", "wheel", "mcp"), ("uv", "url", "meaning")],
)
def test_the_story_and_the_demo_run_from_each_install(world, sources, need, installer, source, extra):
    requirement = f"git-hyphae[{extra}] @ {sources[source]}" if extra else sources[source]
    commands = install(installer, requirement, world.root / "tools", need)
    work, personal = machines_with(world, commands)
    assert_story(work, personal)
    assert work.json("demo")["status"] == "demonstrated"
    assert "complete" in work.hyphae("completion", "fish").stdout
    assert work.json("setup", "goose", "--dry-run")["status"] == "planned"


def test_a_path_with_spaces_a_move_an_upgrade_and_a_removal(world, sources, need):
    first = install("pip", sources["wheel"], world.root / "my tools", need)
    assert (first.parent / "share/man/man1/git-hyphae.1").exists()
    work, personal = machines_with(world, first)
    assert_story(work, personal, "spaces", env={"PATH": SYSTEM_PATH})

    second = install("pip", sources["wheel"], world.root / "moved", need)
    shutil.rmtree(first.parent)
    for clone in (work, personal):
        clone.env["PATH"] = f"{second}:{SYSTEM_PATH}"
    assert_story(work, personal, "found-on-path")
    assert_story(work, personal, "remembered", env={"PATH": SYSTEM_PATH})

    package = next(second.parent.glob("lib/*/site-packages/hyphae"))
    for name, addition in (("__init__.py", '__version__ = "99.0"\n'), ("githooks/pre-push", "# upgraded\n")):
        (package / name).write_text((package / name).read_text() + addition)
    assert_story(work, personal, "upgraded", env={"PATH": SYSTEM_PATH})
    assert work.read(".git/hyphae/hooks/pre-push").endswith("# upgraded\n")

    Place(second, REAL_ENV).run(second / "python", "-m", "pip", "uninstall", "-qy", "git-hyphae")
    for clone, task in ((work, "one"), (personal, "two")):
        clone.commit(".hyphae/active/spaces.yaml", f"task: {task}\n")
    assert work.git("push", "-q").stderr == work.git("switch", "-qc", "other").stderr == ""
    assert "hyphae]" not in personal.git("pull", code=1).stderr
    assert "<<<<<<<" in personal.read(".hyphae/active/spaces.yaml")
