"""Machines, clones and bare remotes in a scratch folder, driven through real git and the installed commands."""

import contextlib
import functools
import hashlib
import io
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import yaml

from hyphae.parcel.key import Key, decode, encode

BIN = Path(sys.executable).parent
STATE_REF = "refs/hyphae/state"
HEADLINE = "🌿 [hyphae] {} thread(s) from another machine ready to germinate"
KEPT_VARIABLES = ("LD_LIBRARY_PATH", "TMPDIR", "COVERAGE_PROCESS_START")
PATH = f"{BIN}{os.pathsep}{os.environ['PATH']}"
GIT = shutil.which("git")


@functools.cache
def git_version():
    words = subprocess.run([GIT, "--version"], capture_output=True, text=True, check=True).stdout.split()
    return tuple(int(part) for part in words[2].split(".")[:2])


def write(path, content, *, executable=False):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    if executable:
        path.chmod(0o755)
    return path


def key_of(author):
    return encode(Key(hashlib.sha256(author.encode()).digest()[:16]))


class Place:
    """A folder, and the environment that commands run with there."""

    def __init__(self, path, env):
        self.path, self.env = Path(path), env

    def run(self, *command, code=0, stdin="", env=None, cwd=None):
        """Fails the test on another exit status than `code` (None takes any), and on any traceback."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.path / (cwd or ""),
            env={name: value for name, value in {**self.env, **(env or {})}.items() if value is not None},
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
            timeout=180,
            check=False,
        )
        told = f"{command} exited {done.returncode}\nstdout: {done.stdout}\nstderr: {done.stderr}"
        assert code in (None, done.returncode), told
        assert "Traceback" not in done.stderr and "bug in hyphae" not in done.stdout + done.stderr, told
        return done

    def git(self, *args, **options):
        return self.run("git", *args, **options)

    def out(self, *args, **options):
        """What a git command prints."""
        return self.git(*args, **options).stdout.rstrip("\n")

    def hyphae(self, *args, **options):
        return self.run("git", "hyphae", *args, **options)

    def json(self, *args, code=0, **options):
        """A command's reply. It gets a process of its own only for `stdin`, `env` or `cwd`."""
        run = self.hyphae if options else self.in_process
        return json.loads(run(*args, "--json", code=code, **options).stdout)

    def in_process(self, *args, code=0):
        """As `hyphae`, less the start of a Python. Git is as real as ever, and so are the hooks that it runs."""
        if self.env["PATH"] != PATH or threading.current_thread() is not threading.main_thread():
            return Place.hyphae(self, *args, code=code)  # another installation is meant, or commands run side by side
        if "TZ" in self.env or self.env.get("LANG") != "C.UTF-8":  # Python reads these only as it starts
            return Place.hyphae(self, *args, code=code)
        from hyphae.cli.app import run

        out, err = io.StringIO(), io.StringIO()
        with self.inside(), contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
            status = run([str(word) for word in args])
        done = subprocess.CompletedProcess(args, status, out.getvalue(), err.getvalue())
        assert code in (None, status) and "bug in hyphae" not in done.stdout + done.stderr, done
        return done

    @contextlib.contextmanager
    def inside(self):
        """Run hyphae's Python in this process, as this machine and in this folder."""
        before, folder = dict(os.environ), os.getcwd()
        os.environ.clear()
        os.environ.update(self.env)
        os.chdir(self.path)
        try:
            yield
        finally:
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(before)

    def write(self, name, content, *, executable=False):
        return write(self.path / name, content, executable=executable)

    def read(self, name):
        return (self.path / name).read_text("utf-8")

    def rev(self, name="HEAD"):
        """The commit that a name means; empty when there is none."""
        return self.out("rev-parse", "--verify", "-q", name, code=None)

    def files(self, commit="HEAD"):
        return self.out("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]


class Remote(Place):
    @property
    def url(self):
        return str(self.path)

    def hook(self, name, body):
        self.write(f"hooks/{name}", f"#!/bin/sh\n{body}\n", executable=True)

    def notes(self, author="Dev"):
        """What a new machine with this author's key reads in the parcels here: by machine, each note's text."""
        from hyphae.parcel.intake import fetch_parcels
        from hyphae.parcel.received import parcels
        from hyphae.store.store import open_store

        reader = Machine(self.path.parent / f"reader-{os.urandom(4).hex()}", "reader", author).clone(self, init=None)
        found = {}
        with reader.inside():
            store = open_store()
            assert fetch_parcels(store).ok
            for parcel in reversed(parcels(store)):
                paths = (path for path in Path(parcel.folder).rglob("*") if path.is_file())
                texts = {str(path.relative_to(parcel.folder)): path.read_text("utf-8") for path in paths}
                found[parcel.machine] = found.get(parcel.machine, {}) | texts
        return found

    def sealed_records(self):
        """The threads and nodes in the user's parcels, by their paths inside a store."""
        names = {name for notes in self.notes().values() for name in notes}
        return sorted(name[8:] for name in names if name.startswith("records/") and "/projects/" not in name)

    def own_refs(self):
        """Each of hyphae's refs with its commit, to tell whether anything was sent."""
        return self.out("for-each-ref", "refs/hyphae", "refs/heads/hyphae*")


class Clone(Place):
    def __init__(self, path, machine):
        super().__init__(path, machine.env)
        self.machine = machine

    def commit(self, name="notes.txt", content=None, message=None):
        """Commit one file of the user's, and nothing else."""
        self.write(name, os.urandom(8).hex() + "\n" if content is None else content)
        self.git("add", "--", name)
        self.git("commit", "-q", "-m", message or f"Edit {name}", "--", name)
        return self.rev()

    def save(self, name, *flags, **fields):
        given = [word for key, value in fields.items() for word in (f"--{key.replace('_', '-')}", value)]
        return self.json("sporulate", name, *flags, *given)

    def threads(self, *flags):
        return [row["thread_name"] for row in self.json("primordia", *flags)["threads"]]

    def thread(self, name):
        """The newest version of a thread, wherever it is."""
        return self.json("germinate", name, "--no-fetch")["thread"]

    def capsule(self, name, folder="active"):
        """The file in this work tree."""
        return yaml.safe_load(self.read(f".hyphae/{folder}/{name}.yaml"))

    def status(self):
        return self.out("status", "--porcelain", "--untracked-files=all")

    def in_sync(self):
        return self.status() == "" and self.rev() == self.rev("@{upstream}")

    def hook(self, name, body):
        return self.write(f".git/hooks/{name}", f"#!/bin/sh\n{body}\n", executable=True)

    def work_tree(self, branch):
        path = self.path.parent / f"{self.path.name}-{branch.replace('/', '-')}"
        self.git("worktree", "add", "-q", "-b", branch, path)
        return Clone(path, self.machine)


class Machine(Place):
    """Its folder is its HOME. `key` is the text of its stored key, or None when it began without one."""

    def __init__(self, home, name, author, key=True):
        env = {variable: os.environ[variable] for variable in KEPT_VARIABLES if variable in os.environ}
        env |= {"PATH": PATH, "HOME": str(home), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1", "GIT_EDITOR": "true"}
        super().__init__(home, env | {"GIT_TERMINAL_PROMPT": "0"})
        self.name, self.author = name, author
        self.key = key_of(author) if key is True else key or None
        if self.key:
            self.write(".local/state/hyphae/keys", f"{self.key}\n").chmod(0o600)
            self.write(f".local/state/hyphae/key-{decode(self.key).id}.shared", "")  # as if it had been pasted
        self.write(".agent-machine", f"{name}\n")
        self.write(
            ".gitconfig",
            f"[user]\nname = {author}\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"
            '[pull]\nrebase = false\n[protocol "file"]\nallow = always\n[gc]\nauto = 0\n[maintenance]\nauto = false\n',
        )

    def clone(self, remote, folder=None, *options, init=()):
        """`init` holds the arguments for `git hyphae init`; None leaves the clone without hyphae."""
        url = remote if isinstance(remote, str) else remote.url
        clone = Clone(self.path / (folder or Path(url).stem), self)
        self.git("clone", "-q", *options, url, clone.path)
        if init is not None:
            clone.in_process("init", *init)
        return clone

    def new_repo(self, folder, *options):
        self.git("init", "-q", *options, folder)
        return Clone(self.path / folder, self)


class World:
    def __init__(self, root):
        self.root = Path(root).resolve()
        self.host = self.machine("host")

    def machine(self, name, author="Dev", folder=None, key=True):
        """Machines of one author share a key. `key` may also be another's, from `key_of`, or False for none."""
        return Machine(self.root / (folder or name), name, author, key)

    def remote(self, name="project", *options, empty=False):
        """A bare repo whose `main` has one commit."""
        remote = Remote(self.host.path / f"{name}.git", self.host.env)
        self.host.git("init", "-q", "--bare", *options, remote.path)
        if not empty:
            stream = "commit refs/heads/main\ncommitter Dev <dev@example.com> 1700000000 +0000\ndata 6\nBegin\n"
            remote.git("fast-import", "--quiet", stdin=f"{stream}M 644 inline README.md\ndata <<END\n{name}\nEND\n")
        return remote
