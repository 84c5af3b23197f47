"""The commands for agent hosts: setup, mcp, and the hooks that setup registers."""

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.terminal import emit, is_interactive, paint, wrap
from hyphae.errors import UsageError, explain
from hyphae.git.repo import Repo
from hyphae.hosts.table import HOSTS
from hyphae.results import SetupResult, SetupResults
from hyphae.system.files import home_as_tilde

HEADLINES = {
    "configured": "Set up {host} at {scope} scope:",
    "removed": "Took hyphae out of {host} at {scope} scope:",
    "planned": "This would change for {host} at {scope} scope. Nothing was written.",
    "unchanged": "Nothing to change for {host} at {scope} scope.",
}
DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


@click.command("setup")
@click.argument("host", type=click.Choice(sorted(HOSTS), case_sensitive=False), metavar="[HOST]", required=False)
@click.option("--project", is_flag=True, help="Set up this repo only, in files that you can commit.")
@click.option("--dry-run", is_flag=True, help="Show the diff, and write nothing.")
@click.option("--remove", is_flag=True, help="Take out hyphae's entries, and nothing else.")
@click.option("--remind", is_flag=True, help="Add a stop hook that asks the agent, once a session, to save its thread.")
@with_invocation
def setup_command(
    invocation: Invocation, host: str | None, project: bool, dry_run: bool, remove: bool, remind: bool
) -> None:
    """Register the MCP server and the session hooks with your agent hosts.

    HOST is claude, codex, copilot, cursor, gemini, goose or opencode; without it, every one that is installed. All
    else in their settings stays as it is, comments too, and it is safe to run this again.
    """
    from hyphae.cli.keys import settle_key
    from hyphae.hosts.setup import setup, setup_installed
    from hyphae.install.program import program_path

    if remove and remind:
        raise UsageError("--remove and --remind do not go together.", "--remove takes out the reminder too.")
    root = Repo(".", inherit=True).root if project else None
    program = program_path()
    if not (dry_run or remove):
        settle_key(invocation)
    if host:
        result = setup(host, program=program, project_root=root, remove=remove, dry_run=dry_run, remind=remind)
        invocation.finish(result, _render_setup, read=dry_run)
    else:
        each = setup_installed(program=program, project_root=root, remove=remove, dry_run=dry_run, remind=remind)
        invocation.finish(
            each, lambda _: render_setups(each, remove=remove), failed=bool(each["failures"]), read=dry_run
        )


@click.command("mcp")
@click.option("--repo", "folder", default="", metavar="PATH", help="The project to serve, whatever the host says.")
@with_invocation
def mcp_command(invocation: Invocation, folder: str) -> None:
    """Serve hyphae's tools to an agent over MCP.

    An agent host starts this and talks to it on stdin and stdout; `git hyphae setup HOST` arranges that. It needs the
    extra [mcp].
    """
    from hyphae.mcp.server import serve

    if is_interactive():
        emit(
            "Waiting for MCP messages on stdin; Ctrl-D ends. To give this to an agent: git hyphae setup HOST", err=True
        )
    serve(folder)


@click.command("session-start")
@with_invocation
def session_start_command(invocation: Invocation) -> None:
    """Tell an agent that is starting which threads are waiting.

    This is the hook that `setup` registers. It tells the host from stdin and answers in that host's shape; with no
    input it prints plain text. It fetches only after `init --auto`, prints nothing when there is nothing to say, and
    exits 0.
    """
    _run_hook(invocation, "session-start")


@click.command("turn-end")
@with_invocation
def turn_end_command(invocation: Invocation) -> None:
    """Keep an agent's turn that has ended, and send it.

    This is a hook that `setup` registers. It does nothing in a clone where `init --auto` has not been run, prints
    nothing, and exits 0.
    """
    _run_hook(invocation, "turn-end")


@click.command("turn-step")
@with_invocation
def turn_step_command(invocation: Invocation) -> None:
    """Note a prompt, an edit or a command within an agent's turn.

    This is a hook that `setup` registers for every host's prompts, and for the tools of those that have no
    transcript. Like turn-end, it keeps nothing without `init --auto`, and exits 0.
    """
    _run_hook(invocation, "turn-step")


@click.command("session-stop")
@with_invocation
def session_stop_command(invocation: Invocation) -> None:
    """Ask an agent to save its thread when only the repo has moved.

    This is the hook that `setup --remind` registers. It asks at most once a session, and exits 0.
    """
    _run_hook(invocation, "session-stop")


def _run_hook(invocation: Invocation, name: str) -> None:
    """Hosts come in through `hyphae.entry`, without click. This is the way for `--json`."""
    from hyphae.handoff.host_hooks.session_stop import silence
    from hyphae.hooks.agent_hooks import answer, read_host_call

    try:
        nudge = answer(name, read_host_call()) or silence()
    except Exception as error:
        invocation.fail(explain(error))
    else:
        invocation.finish(nudge, lambda result: result["text"], read=True)


def render_setups(each: SetupResults, *, remove: bool = False) -> str:
    parts = [_render_setup(result) for result in each["results"]]
    parts += [paint(wrap(f"{one['host']}: {one['message']} {one['hint']}"), "red") for one in each["failures"]]
    if not parts and remove:
        return "No agent host is set up for hyphae."
    return "\n".join(parts) or "No agent host is installed here. Once one is, run: git hyphae setup"


def _render_setup(result: SetupResult) -> str:
    lines = [HEADLINES[result["status"]].format_map(result)]
    if result["status"] == "planned":
        lines += [paint(line, DIFF_STYLES.get(line[:1], "")) for line in result["diff"].splitlines()]
    else:
        lines += [f"  {home_as_tilde(file)}" for file in result["files"]]
    return "\n".join([*lines, *(wrap(home_as_tilde(note)) for note in result["notes"])])
