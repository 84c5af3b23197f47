"""project: the registry of projects, and the links between them."""

from collections.abc import Callable

import click

from hyphae.cli.invocation import Invocation, nearest_store, with_invocation
from hyphae.cli.terminal import table, wrap
from hyphae.knowledge.results import Cleaned, Linked, ProjectChanged, Projects
from hyphae.system.files import home_as_tilde


def _with_fields(command: Callable[..., None]) -> Callable[..., None]:
    name = click.option("--name", help="What to call it; at first, its repo's or folder's name.")
    description = click.option("--description", help="What it is, in a sentence.")
    tags = click.option(
        "--tag", "--tags", "tags", multiple=True, help="A tag; may be repeated. These replace its tags."
    )
    return name(description(tags(command)))


@click.group("project", no_args_is_help=False)
def project_command() -> None:
    """Register the projects that knowledge belongs to, and link them.

    A PROJECT is named by its id, a unique prefix of that, its name or its path; . is the current one.
    """


@project_command.command("register")
@click.argument("path", default="")
@_with_fields
@with_invocation
def register(
    invocation: Invocation, path: str, name: str | None, description: str | None, tags: tuple[str, ...]
) -> None:
    """Make the current folder, or PATH, a project."""
    from hyphae.projects.commands import register_project

    store = nearest_store(invocation, path or ".")
    result = register_project(store, path, name=name, description=description, tags=tags or None)
    invocation.finish(result, _changed)


@project_command.command("list")
@with_invocation
def list_all(invocation: Invocation) -> None:
    """List the projects. A * marks the current one."""
    from hyphae.projects.commands import list_projects

    empty = "No project is registered. Run: git hyphae project register"
    invocation.finish(list_projects(nearest_store(invocation)), lambda result: _listed(result) or empty, read=True)


@project_command.command("search")
@click.argument("text", nargs=-1, required=True)
@with_invocation
def search(invocation: Invocation, text: tuple[str, ...]) -> None:
    """Find projects by name, description, tags or folder."""
    from hyphae.projects.commands import list_projects

    result = list_projects(nearest_store(invocation), " ".join(text))
    invocation.finish(result, lambda result: _listed(result) or "No project fits.", read=True)


@project_command.command("update")
@click.argument("project", default="")
@_with_fields
@with_invocation
def update(
    invocation: Invocation, project: str, name: str | None, description: str | None, tags: tuple[str, ...]
) -> None:
    """Change a project's name, description or tags."""
    from hyphae.projects.commands import update_project

    result = update_project(nearest_store(invocation), project, name=name, description=description, tags=tags or None)
    invocation.finish(result, _changed)


@project_command.command("link")
@click.argument("origin", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--relation", required=True, help="depends_on, complements, extends, publishes or relates_to.")
@click.option("--remove", is_flag=True, help="Take the link away.")
@with_invocation
def link(invocation: Invocation, origin: str, target: str, relation: str, remove: bool) -> None:
    """Link two projects, so that reads in FROM reach TO."""
    from hyphae.projects.commands import link_projects

    invocation.finish(link_projects(nearest_store(invocation), origin, target, relation, remove=remove), _linked)


@project_command.command("delete")
@click.argument("project")
@with_invocation
def delete(invocation: Invocation, project: str) -> None:
    """Take a project out of the registry. Its knowledge stays."""
    from hyphae.projects.commands import delete_project

    invocation.finish(delete_project(nearest_store(invocation), project), _changed)


@project_command.command("clean")
@with_invocation
def clean(invocation: Invocation) -> None:
    """Forget the projects whose folder is gone.

    One that another machine has stays, and so does all knowledge.
    """
    from hyphae.projects.commands import clean_projects

    invocation.finish(clean_projects(nearest_store(invocation)), _cleaned)


@project_command.command("remap")
@click.argument("project")
@click.argument("path", default="")
@with_invocation
def remap(invocation: Invocation, project: str, path: str) -> None:
    """Say that a project has moved.

    It is now at PATH, or in the current folder, and keeps its id and its knowledge.
    """
    from hyphae.projects.commands import remap_project

    invocation.finish(remap_project(nearest_store(invocation, path or "."), project, path), _changed)


def _changed(result: ProjectChanged) -> str:
    place = f" at {home_as_tilde(result['path'])}" if result["path"] else ""
    line = f"{result['status'].capitalize()} project {result['name']} ({result['id']}){place}"
    kept = "\nIts knowledge stays." if result["status"] == "deleted" else ""
    return wrap(line + kept)


def _listed(result: Projects) -> str:
    rows = []
    for row in result["projects"]:
        links = [f"{link['relation']} {link['title']}" for link in row["links"]]
        about = [row["description"], " ".join(f"#{tag}" for tag in row["tags"]), *links]
        place = home_as_tilde(row["path"]) or f"on {', '.join(row['machines']) or 'another machine'}"
        mark = ("*" * row["current"], "green")
        rows.append((mark, (row["id"], "yellow"), row["name"], place, "; ".join(filter(None, about))))
    return table(rows)


def _linked(result: Linked) -> str:
    return wrap(f"{result['status'].capitalize()}: {result['from_name']} {result['relation']} {result['to_name']}")


def _cleaned(result: Cleaned) -> str:
    lines = [f"Removed {row['name']} ({row['id']}): {home_as_tilde(row['path'])} is gone." for row in result["removed"]]
    lines += [f"Kept {row['name']} ({row['id']}): another machine has it." for row in result["kept_elsewhere"]]
    lines += [f"Forgot the store in {root}: it is gone." for root in result["forgotten_stores"]]
    return wrap("\n".join(lines) or "Nothing to clean.")
