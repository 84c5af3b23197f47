"""docs/contributing/architecture.md is true of the imports, those inside functions included."""

import ast
import configparser
import graphlib
from pathlib import Path

from world import write

CHECKOUT = Path(__file__).parents[1]
PACKAGE = CHECKOUT / "hyphae"
# Top to bottom. A folder imports only from itself and from the folders below it.
LAYERS = [
    "__main__", "entry", "cli", "mcp", "api", "hooks", "install", "importing", "handoff", "sessions", "travel",
    "machine", "work", "conversation", "search", "threads", "knowledge", "projects", "places", "parcel", "store",
    "hosts", "git", "system", "records", "text", "phrases", "errors", "results",
]  # fmt: skip


def modules_of(package):
    """Each module's dotted name below the package, with its file."""
    files = {".".join(path.relative_to(package).with_suffix("").parts): path for path in package.rglob("*.py")}
    return {name.removesuffix(".__init__"): path for name, path in files.items() if name != "__init__"}


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import, which these tests cannot follow"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def import_graph(package):
    """For each module, the package's modules that it imports."""
    modules = modules_of(package)
    graph = {}
    for module, path in modules.items():
        ours = [name.removeprefix("hyphae.") for name in imported_names(path) if name.startswith("hyphae.")]
        graph[module] = {name if name in modules else name.rpartition(".")[0] for name in ours} & modules.keys()
    return graph


def upward_imports(graph):
    def depth(module):
        return LAYERS.index("results" if module == "knowledge.results" else module.partition(".")[0])

    return sorted(
        (module, other) for module, others in graph.items() for other in others if depth(other) < depth(module)
    )


def a_circle(graph):
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        return sorted(set(error.args[1]))
    return []


def test_imports_point_down():
    graph = import_graph(PACKAGE)
    assert "store.store" in graph["api"] and upward_imports(graph) == []


def test_no_file_is_in_a_circle():
    assert a_circle(import_graph(PACKAGE)) == []


def test_a_planted_circle_and_an_upward_import_are_found(tmp_path):
    write(tmp_path / "store/first.py", "from hyphae.store import second\n")
    write(tmp_path / "store/second.py", "def late():\n    from hyphae.store.first import name\n")
    write(tmp_path / "git/low.py", "def late():\n    import hyphae.store.first\n")
    graph = import_graph(tmp_path)
    assert a_circle(graph) == ["store.first", "store.second"]
    assert upward_imports(graph) == [("git.low", "store.first")]


def test_each_heavy_library_has_one_door():
    doors = {
        "pygit2": {"git"},
        "subprocess": {"system"},
        "click": {"cli"},
        "mcp": {"mcp"},
        "sqlite3": {"knowledge", "conversation"},
    }
    found = {library: set() for library in doors}
    for module, path in modules_of(PACKAGE).items():
        for library in {name.partition(".")[0] for name in imported_names(path)} & doors.keys():
            found[library].add(module.partition(".")[0])
    assert found == doors


def test_every_folder_is_in_the_wheel():
    settings = configparser.ConfigParser()
    settings.read(CHECKOUT / "setup.cfg")
    folders = {".".join(path.parent.relative_to(CHECKOUT).parts) for path in PACKAGE.rglob("__init__.py")}
    assert folders <= set(settings["options"]["packages"].split())
