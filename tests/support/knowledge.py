"""A clone whose hyphae commands run in the test's own process. Git is real, and so are the hooks that it starts."""

import contextlib

from world import Clone

from hyphae.mcp import knowledge_tools
from hyphae.mcp.tools import Tools
from hyphae.store.store import open_store

TOOLS = Tools()
knowledge_tools.register(TOOLS)


class Desk(Clone):
    @classmethod
    def at(cls, clone):
        return cls(clone.path, clone.machine)

    hyphae = Clone.in_process

    def tool(self, name, /, **arguments):
        tool = TOOLS.find(name)
        with self.store() as store:
            return tool.function(store, **tool.read_arguments(arguments))

    @contextlib.contextmanager
    def store(self):
        with self.inside():
            yield open_store()

    def sub(self, folder):
        (self.path / folder).mkdir(parents=True, exist_ok=True)
        return Desk(self.path / folder, self.machine)

    def work_tree(self, branch):
        return Desk.at(super().work_tree(branch))

    def register(self, *args):
        return self.json("project", "register", *args)["id"]

    def projects(self):
        return {row["name"]: row for row in self.json("project", "list")["projects"]}

    def add(self, title, *flags):
        return self.json("know", "add", "--title", title, *flags)["id"]

    def hits(self, *args):
        return self.json("know", "search", *args)["results"]

    def titles(self, *args):
        return [hit["title"] for hit in self.hits(*args)]

    def show(self, node_id, code=0):
        return self.json("know", "show", node_id, code=code)

    def context(self, *flags):
        return self.json("know", "context", *flags)

    def node_files(self):
        return sorted(path.name for path in self.path.glob(".hyphae/knowledge/*"))

    def uncommitted_nodes(self):
        return self.out("status", "--porcelain", "--untracked-files=all", "--", ".hyphae/knowledge")

    def type_node(self, node_id, title, rest=""):
        """As a person would, with an editor."""
        return self.write(f".hyphae/knowledge/{node_id}.yaml", f"title: {title}\n{rest}")

    def commit_all(self, message="Keep notes"):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)


def clone(machine, remote, folder=None, *, init=()):
    desk = Desk.at(machine.clone(remote, folder, init=None))
    if init is not None:
        desk.hyphae("init", *init)
    return desk


def new_repo(machine, folder):
    desk = Desk.at(machine.new_repo(folder))
    desk.commit()
    return desk
