import os
import pty
import select
import signal

import pytest
from support.repos import listed, picture, push_from_elsewhere, statuses

# Stands in for ssh with a key that needs a passphrase.
SSH = """#!/bin/sh
[ "$SSH_ASKPASS_REQUIRE" = force ] && exit 255
printf 'Passphrase: ' >/dev/tty && read -r answer </dev/tty && [ "$answer" = open ] && exec sh -c "$2"
exit 255
"""


class Terminal:
    def __init__(self, clone, *arguments):
        self.pid, self.descriptor = pty.fork()
        if not self.pid:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.chdir(clone.path)
            os.execvpe("git-hyphae", ["git-hyphae", *arguments], clone.env | {"NO_COLOR": "1"})
        self.shown = ""

    def read(self, until=None):
        start = len(self.shown)
        while until is None or until not in self.shown[start:]:
            assert select.select([self.descriptor], [], [], 60)[0], self.shown
            try:
                chunk = os.read(self.descriptor, 4096)
            except OSError:
                chunk = b""
            if not chunk:
                assert until is None, self.shown
                return
            self.shown += chunk.decode(errors="replace")

    def type(self, text):
        os.write(self.descriptor, text.encode())

    def finish(self):
        self.read()
        os.close(self.descriptor)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


@pytest.fixture
def locked(world, work):
    ssh = work.machine.write("ssh", SSH, executable=True)
    for name in ("one", "two"):
        remote = world.remote(name)
        clone = listed(work, remote)
        clone.git("remote", "set-url", "origin", f"somewhere:{remote.url}")
        clone.git("config", "core.sshCommand", ssh)
        clone.git("config", "ssh.variant", "simple")
    return work


def test_prompts_take_turns_and_progress_gives_way(locked):
    terminal = Terminal(locked, "sync")
    for _ in range(2):
        terminal.read("Passphrase: ")
        terminal.type("open\n")
    assert terminal.finish() == 0
    assert "one: fetching" in terminal.shown
    assert terminal.shown.count("Passphrase: open\r\n") == 2


def test_without_a_terminal_nothing_is_asked_or_drawn(locked):
    assert statuses(locked.json("sync", code=1)) == {"project": "synced", "one": "offline", "two": "offline"}
    assert "\r" not in locked.hyphae("sync", code=1).stderr


@pytest.mark.parametrize("hook", ["pre-merge-commit", "pre-push"])
def test_ctrl_c_leaves_nothing_half_done(world, work, hook):
    remote = world.remote("lib")
    lib = listed(work, remote)
    tip = push_from_elsewhere(world, remote) if hook == "pre-merge-commit" else remote.rev("main")
    lib.write("new.txt", "new\n")
    lib.hook(hook, "echo in the hook >/dev/tty; sleep 60")
    before = picture(lib)
    terminal = Terminal(work, "sync", "--commit-all")
    terminal.read("in the hook")
    terminal.type("\x03")
    assert terminal.finish() != 0
    assert "Traceback" not in terminal.shown
    assert (picture(lib), remote.rev("main"), lib.rev("MERGE_HEAD")) == (before, tip, "")


def test_askpass_is_asked_without_a_terminal_and_a_failed_login_is_not_called_offline(work):
    """The remote is a transport that wants a login, as http does."""
    wants_login = 'printf "url=https://example.com\\n\\n" | git credential fill >/dev/null &&'
    work.git("config", "remote.origin.uploadpack", f"{wants_login} git upload-pack")
    askpass = work.machine.write("askpass", "#!/bin/sh\necho open\n", executable=True)
    assert statuses(work.json("sync", code=1)) == {"project": "login_failed"}
    assert statuses(work.json("sync", env={"GIT_ASKPASS": str(askpass)})) == {"project": "synced"}
