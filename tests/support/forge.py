"""A real Gitea on loopback: offline, on SQLite, and never as root."""

import base64
import contextlib
import json
import os
import pwd
import socket
import subprocess
import tempfile
import time
import urllib.error
import urllib.request
from pathlib import Path

from world import write

USERS = ("dev", "guest")
PASSWORD = "made-up-for-tests"
SETTINGS = """\
RUN_MODE = prod
WORK_PATH = {folder}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[actions]
ENABLED = false
[indexer]
ISSUE_INDEXER_TYPE = db
[queue]
TYPE = channel
BATCH_LENGTH = 1
[log]
LEVEL = Warn
"""


class Forge:
    def __init__(self, port):
        self.address = f"http://127.0.0.1:{port}"
        self._client = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def api(self, method, path, user="dev", **body):
        login = base64.b64encode(f"{user}:{PASSWORD}".encode()).decode()
        headers = {"Authorization": f"Basic {login}", "Content-Type": "application/json"}
        data = json.dumps(body).encode() if body else None
        request = urllib.request.Request(f"{self.address}/api/v1/{path}", data, headers, method=method)
        with self._client.open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")

    def new_repo(self, name, *, protected=False):
        """A private repo of dev's, whose `main` has one commit. Returns its URL."""
        made = self.api("POST", "user/repos", name=name, private=True, auto_init=True, readme="Default")
        if protected:
            self.api("POST", f"repos/dev/{name}/branch_protections", rule_name="main", enable_push=False)
        return made["clone_url"]

    def open_pull_request(self, repo, head, user="dev"):
        return self.api("POST", f"repos/dev/{repo}/pulls", user, head=head, base="main", title=head)["number"]

    def files_of(self, repo, number):
        return [file["filename"] for file in self.api("GET", f"repos/dev/{repo}/pulls/{number}/files")]

    def merge(self, repo, number, style):
        """Merge and delete the branch. Gitea refuses until it has checked the pull request, in the background."""
        path = f"repos/dev/{repo}/pulls/{number}/merge"
        retry(lambda: self.api("POST", path, Do=style, delete_branch_after_merge=True))

    def log_in(self, machine, user="dev"):
        """Give a machine a credential helper. Returns a function that counts the askings since it was last called."""
        asked = machine.write("asked", "")
        answer = f"echo >> '{asked}'; echo username={user}; echo password={PASSWORD}"
        helper = machine.write("helper", f'#!/bin/sh\n[ "$1" != get ] || {{ {answer}; }}\n', executable=True)
        machine.git("config", "--global", f"credential.{self.address}.helper", helper)

        def count():
            times = len(asked.read_text())
            asked.write_text("")
            return times

        return count


def retry(attempt, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        try:
            return attempt()
        except urllib.error.URLError as error:
            if time.monotonic() > deadline or getattr(error, "code", 405) != 405:
                raise
            time.sleep(0.1)


@contextlib.contextmanager
def running_gitea(program):
    program = Path(program).resolve()
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    # Not pytest's own folder, which another user cannot enter.
    with tempfile.TemporaryDirectory(prefix="gitea-", dir="/tmp", ignore_cleanup_errors=True) as folder:
        settings = write(Path(folder, "app.ini"), SETTINGS.format(folder=folder, port=port))
        account = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        env = {"HOME": folder, "USER": account.pw_name, "PATH": f"{program.parent}:/usr/bin:/bin"}
        options = {"env": env, "cwd": folder}
        if os.geteuid() == 0:
            options |= {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (folder, settings):
                os.chown(path, account.pw_uid, account.pw_gid)
        gitea = [program, "--config", settings]
        accounts = [
            f"admin user create --username {user} --password {PASSWORD} --email {user}@example.com" for user in USERS
        ]
        for command in ("migrate", *(f"{line} --must-change-password=false" for line in accounts)):
            done = subprocess.run([*gitea, *command.split()], capture_output=True, text=True, check=False, **options)
            assert done.returncode == 0, done.stdout + done.stderr
        with subprocess.Popen([*gitea, "web"], stdout=subprocess.DEVNULL, **options) as server:
            try:
                forge = Forge(port)
                retry(lambda: forge.api("GET", "version"))
                yield forge
            finally:
                server.kill()
