"""docs/architecture.md is true of the imports."""

import ast
from pathlib import Path

import hyphae

PACKAGE = Path(hyphae.__file__).parent
LAYERS = [
    {"__main__", "entry"},
    {"cli", "mcp", "hooks", "api"},
    {"install"},
    {"threads", "workspace", "knowledge"},
    {"hosts"},
    {"store"},
    {"git"},
    {"records"},
    {"errors", "results", "phrases", "__init__"},
]
DEPTH = {name: depth for depth, names in enumerate(LAYERS) for name in names}


def imports():
    for path in PACKAGE.rglob("*.py"):
        owner = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            names = [alias.name for alias in node.names] if isinstance(node, ast.Import) else []
            for module in [node.module] if isinstance(node, ast.ImportFrom) else names:
                yield path.name, owner, module.split(".")


def test_imports_point_down():
    ours = [(file, owner, module[1]) for file, owner, module in imports() if module[0] == "hyphae" and module[1:]]
    assert ours and [entry for entry in ours if DEPTH[entry[2]] < DEPTH[entry[1]]] == []


def test_each_heavy_library_has_one_door():
    doors = {"pygit2": {"git"}, "subprocess": {"git"}, "click": {"cli"}, "mcp": {"mcp"}, "sqlite3": {"knowledge"}}
    found = {library: {owner for _, owner, module in imports() if module[0] == library} for library in doors}
    assert found == doors
