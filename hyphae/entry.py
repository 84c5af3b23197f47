"""Where every run starts. Hooks are told apart here, before click is imported."""

import gc
import os
import signal
import sys

from hyphae.errors import INTERRUPTED

STREAM_ENCODING = "HYPHAE_STREAM_ENCODING"
HOST_HOOKS = ("session-start", "session-stop", "turn-end", "turn-step")


def main() -> None:
    if os.name != "posix":
        sys.exit("git hyphae does not run on Windows itself. Install it in WSL, and keep your clones there.")
    gc.set_threshold(1_000_000)  # most runs end before a collection would free anything
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if the caller ignores it, `subprocess` takes a failure for success
    try:
        _use_utf8()
        status = _run()
    except KeyboardInterrupt:
        status = INTERRUPTED
    _exit_at_once(status)


def _run() -> int:
    name, *arguments = sys.argv[1:] or [""]
    if name == "hook":
        from hyphae.hooks.git_hooks import run_hook

        return run_hook(arguments)
    if name in HOST_HOOKS and not {"-h", "--help", "--json"} & set(arguments):
        from hyphae.hooks.agent_hooks import run_session_hook

        return run_session_hook(name)
    if name == "send-in-background":
        from hyphae.handoff.background_send import run_in_background

        return run_in_background()
    from hyphae.cli.app import run

    return run(sys.argv[1:])


def serve() -> None:
    """`mcp_hyphae`, the name by which the hyphae extension for goose was started."""
    sys.argv.insert(1, "mcp")
    main()


def _use_utf8() -> None:
    """Make names and files UTF-8 whatever the locale is, by starting again if need be. The streams keep the locale."""
    encoding = os.environ.pop(STREAM_ENCODING, None)
    if sys.getfilesystemencoding() != "utf-8" and not sys.flags.utf8_mode:
        os.environ[STREAM_ENCODING] = sys.getfilesystemencoding()
        start = os.path.join(os.path.dirname(__file__), "__main__.py")
        words = [word.encode("utf-8", "surrogateescape") for word in sys.argv[1:]]
        os.execv(sys.executable, [*map(os.fsencode, (sys.executable, "-X", "utf8", "-P", start)), *words])
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="replace")


def _exit_at_once(status: int) -> None:
    """Skip the interpreter's teardown, which the user would only wait for."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except (OSError, AttributeError):
            pass
    os._exit(status)
