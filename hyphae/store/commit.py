"""Hyphae's own commit: which of the store's files may go into it, its message, and how it is made and taken back."""

import contextlib
import os
from collections.abc import Collection, Iterator

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import STATUS_SECONDS, Status
from hyphae.records.names import name_from_file
from hyphae.store.branches import note_store_trees, scan_capsules
from hyphae.store.layout import (
    ACTIVE,
    CONTENT_FOLDERS,
    HISTORY,
    KEEP,
    KNOWLEDGE,
    NOT_IN_ARCHIVES,
    STORE,
    in_store,
    is_capsule,
    is_content,
)
from hyphae.store.store import Store, first_symlink
from hyphae.store.visibility import hide_private, is_hidden_as_private, publishable
from hyphae.system.child_process import encode
from hyphae.system.files import list_folder, read_file, read_text, remove_file, write_file
from hyphae.text.lines import counted

HIDDEN_FIX = f"git add -f {STORE}/{ACTIVE}, or keep them off your branches: git hyphae init --side"


class Screening:
    """Sorts the files `names` of a store's `folder` into those that are `fit` to send, and the rest by cause."""

    def __init__(self, store: Store, folder: str, names: list[str]) -> None:
        self.store, self.folder = store, folder
        self.fit: list[str] = []
        self.with_secret: list[str] = []
        self.secret_in_name: list[str] = []
        self.unreadable: dict[str, RecordError] = {}
        parts = {name.partition("/")[0] for name in names} & {ACTIVE, HISTORY}
        self._bad_capsules = {
            f"{part}/{file}": error for part in parts for file, error in scan_capsules(store, folder, part)[1].items()
        }
        for name in names:
            try:
                self._sort(name)
            except RecordError as error:
                self.unreadable[name] = error

    def held_back(self) -> list[tuple[str, str]]:
        """For each file that may not travel, a sentence with the cause and one with the remedy."""
        if not (self.with_secret or self.secret_in_name or self.unreadable):
            return []
        from hyphae.store.allowed_secrets import allow_file_command, redact_text

        held = []
        for name in (*self.with_secret, *self.secret_in_name, *self.unreadable):
            shown = self.store.display(f"{self.folder}/{name}")
            if name in self.unreadable:
                held.append((f"{shown} stays behind ({self.unreadable[name]}).", "Mend it, then push again."))
            elif name in self.with_secret:
                remedy = f"Take it out, then push again. If it is none: {allow_file_command(shown)}"
                held.append((f"{shown} seems to hold a secret and stays behind.", remedy))
            else:
                cause = f"The name of {redact_text(self.store, shown)} seems to hold a secret, so it stays behind."
                held.append((cause, "Rename the file, then push again. If it is none: git hyphae allow --value NAME"))
        return held

    def _sort(self, name: str) -> None:
        from hyphae.store.allowed_secrets import record_holds_secret, text_holds_secret

        path = f"{self.folder}/{name}"
        if first_symlink(self.folder, name):
            raise RecordError("it is behind a symlink, which hyphae never follows")
        if not os.path.lexists(path):
            self.fit.append(name)  # a removal sends nothing
        elif text_holds_secret(self.store, os.path.splitext(os.path.basename(name))[0]):
            self.secret_in_name.append(name)
        elif name in self._bad_capsules:
            self.store.report_unreadable(path, self._bad_capsules[name])
            raise self._bad_capsules[name]
        else:
            data = read_file(path) or b""
            if name.startswith(f"{KNOWLEDGE}/"):
                from hyphae.records.node import read_node

                read_node(data, os.path.basename(name))
            (self.with_secret if record_holds_secret(self.store, data) else self.fit).append(name)


def fit_to_send(store: Store, folder: str, names: list[str]) -> list[str]:
    """Leave out, and name in a notice, each file that holds a secret or cannot be read."""
    screening = Screening(store, folder, names)
    for cause, remedy in screening.held_back():
        store.report.notify(f"{cause} {remedy}")
    return screening.fit


def uncommitted(store: Store, status: Status | None = None) -> list[str]:
    """The store's known files that differ from HEAD. Those that cannot be committed as things stand draw a notice."""
    if not os.path.lexists(store.folder) and status is None:
        return []
    status = status if status and status.has_untracked else Status(store.repo, STORE, timeout=STATUS_SECONDS)
    changed = status.untracked if store.setup.is_side else sorted({*status.dirty} - {*status.conflicted})
    names = [name for path in changed if in_store(path) and is_content(name := path[len(STORE) + 1 :])]
    if store.setup.is_side:
        if stray := [name for name in names if name != KEEP and "/" in name]:
            store.report.notify(
                f"{STORE}/{stray[0]} is in the work tree and stays behind. To take it along: git hyphae init --side"
            )
        return []
    if is_hidden(store, status):
        store.report.notify(f"{describe_hiding(store, status)} Run: {HIDDEN_FIX}")
    return names + [name for name in _ignored(store, status) if is_hidden_as_private(store, name)]


def is_hidden(store: Store, status: Status) -> bool:
    """Whether an ignore rule hides a capsule or node from git."""
    return bool(_first_hidden(store, status))


def describe_hiding(store: Store, status: Status) -> str:
    from hyphae.git.attributes import ignore_rule

    rule = ignore_rule(store.repo, f"{STORE}/{_first_hidden(store, status)}")
    return f"An ignore rule hides {STORE}/{f' ({rule})' if rule else ''}, so threads stay behind."


def _first_hidden(store: Store, status: Status) -> str:
    return next((name for name in _ignored(store, status) if not is_hidden_as_private(store, name)), "")


def _ignored(store: Store, status: Status) -> Iterator[str]:
    for path in filter(in_store, status.ignored):
        name = path[len(STORE) + 1 :].rstrip("/")
        folders = [folder for folder in CONTENT_FOLDERS if name in ("", folder)]
        inside = (f"{folder}/{file}" for folder in folders for file in list_folder(f"{store.folder}/{folder}"))
        yield from (file for file in (name, *inside) if is_content(file) and file != KEEP)


# The message of hyphae's commits. On a branch it follows its parent, so that CI and checks treat the two alike.


# githooks/common.sh looks for this too.
TRAILER = "Hyphae-Machine"
SIGN_OFF = "Signed-off-by: "
SKIP_CHECKS = "skip-checks: true"  # GitHub's trailer, which must stand last
SKIPPED = ("ci", "actions", "azp", "azurepipelines", "pipelines", "travis", "netlify")
SKIP_MARKERS = (
    "[no ci]", "***no_ci***",
    *(f"[{words}]" for name in SKIPPED for gap in " -" for words in (f"skip{gap}{name}", f"{name}{gap}skip")),
)  # fmt: skip


def commit_message(store: Store, names: list[str], otherwise: str = "", *, parent: str = "") -> str:
    """For a commit of the store's files `names`, or about `otherwise` if there are none. `parent` is on a branch."""
    repo = store.repo
    subject = store.config.get("hyphae.message") or repo.config.get("hyphae.message")
    usual = f"chore(hyphae): {f'save {files_in_words(names)}' if names else otherwise}"
    before = objects.commit_message_of(repo, parent)
    if parent and _markers_in(subject) and not _markers_in(before) and _has_unpushed_code(repo, parent):
        for marker in _markers_in(subject):  # CI looks at the tip alone, and must run for that code
            subject = " ".join(subject.replace(marker, " ").split())
    subject = subject or usual
    subject = " ".join([subject, *(marker for marker in _markers_in(before) if marker.lower() not in subject.lower())])
    # The commit must tell its readers no more than its files do.
    is_named = any(store.identity.machine in read_text(f"{store.content_folder}/{name}") for name in names)
    trailers = [f"{TRAILER}: {store.identity.machine if is_named else 'unnamed'}"]
    if f"\n{SIGN_OFF.lower()}" in before.lower():
        trailers.append(SIGN_OFF + repo.run("var", "GIT_AUTHOR_IDENT").text.rsplit(" ", 2)[0])
    if before.lower().replace(" ", "").endswith(SKIP_CHECKS.replace(" ", "")):
        trailers += ["", "", SKIP_CHECKS]
    return "\n".join([subject, "", *trailers, ""])


def files_in_words(names: list[str]) -> str:
    """Such as "2 threads and 1 knowledge node"."""
    return " and ".join(describe_files(names)) or "the store's settings"


def describe_files(names: list[str]) -> list[str]:
    """A phrase for the threads among the store's files, and one for the nodes."""
    capsules = [name for name in names if is_capsule(name)]
    counts = {
        "thread": len({name_from_file(name.partition("/")[2]) for name in capsules}),
        "knowledge node": sum(name.startswith(f"{KNOWLEDGE}/") for name in names),
    }
    return [counted(number, noun) for noun, number in counts.items() if number]


def all_ours(repo: Repo, since: str) -> bool:
    """Whether every commit of HEAD that `since` lacks is one of hyphae's, and touches only the store."""
    span = f"{since}..{repo.head}" if since else repo.head
    if not repo.head or repo.must("rev-list", "-1", "--invert-grep", f"--grep=^{TRAILER}: ", span, "--").out:
        return not repo.head
    return not repo.must("rev-list", "-1", "--full-history", span, "--", ".", f":!{STORE}").out


def _markers_in(message: str) -> list[str]:
    """The words that tell CI to skip a commit, as the message spells them."""
    folded = message.encode("ascii", "replace").decode().lower()  # of the same length, which lower() alone may not be
    return [message[at : at + len(marker)] for marker in SKIP_MARKERS if (at := folded.find(marker)) >= 0]


def _has_unpushed_code(repo: Repo, commit: str) -> bool:
    """A commit on another branch of the remote counts as unpushed: CI has not run for it on this one."""
    upstream = repo.resolve("@{push}") or repo.resolve("@{upstream}")
    return not upstream or bool(repo.run("rev-list", "-1", commit, f"^{upstream}", "--", ".", f":!{STORE}").out)


# Hyphae's own commit: the store's known files and nothing else, made so that it can be taken back.


class CapsuleCommit:
    def __init__(self, repo: Repo, branch: str, parent: str, names: list[str], *, hides_store: bool) -> None:
        self.repo, self.branch, self.parent, self.names = repo, branch, parent, names
        self.id = ""
        self.paths = [f"{STORE}/{name}" for name in names]
        attributes = f"{STORE}/{NOT_IN_ARCHIVES}"
        # It is written only as it is committed: untracked, it would stop the pull that brings another machine's.
        self._attributes = f"{repo.root}/{attributes}" if hides_store and not _exists(repo, attributes) else ""
        self.paths += [attributes] if self._attributes else []
        self._index_before = self._index_entries()

    def make(self, store: Store) -> None:
        """The index is changed first: a crash then leaves staged capsules, which the next push carries."""
        repo, made = self.repo, ""
        try:
            self._stage()
            entries = self._index_entries()
            blobs = {path: entries[path].split(" ")[1] if path in entries else "" for path in self.paths}
            trees = objects.edit_folders(repo, self.parent, blobs)
            message = commit_message(store, self.names, parent=self.parent)
            made = objects.commit_tree(repo, trees[""], self.parent, message, terminal=store.caller.terminal)
            if repo.branch() != self.branch or not repo.move_ref(HEADS + self.branch, made, self.parent, "capsules").ok:
                raise HyphaeError(f"{self.branch} moved in the meantime.")
            self.id = made
        except BaseException as error:
            if not made or isinstance(error, HyphaeError):  # else it is Ctrl-C, and git goes on to move the branch
                self._restore_index()
            raise
        note_store_trees(store, {made: trees[STORE]})

    def take_back(self) -> bool:
        """Undo the commit and keep the files. False when the user has built on it since."""
        if not self.repo.move_ref(HEADS + self.branch, self.parent, self.id, "take back capsules").ok:
            return False
        if self.repo.branch() == self.branch:
            self._restore_index()
        return True

    def _stage(self) -> None:
        if self._attributes:
            write_file(self._attributes, "* export-ignore\n", durable=False)
        paths = encode("".join(f"{path}\0" for path in self.paths))
        staged = self.repo.run("update-index", "--add", "--remove", "-z", "--stdin", stdin=paths)
        if not staged.ok:
            # Git words this failure by the line endings alone, and does not name the setting.
            is_guarded = "CRLF" in staged.err and self.repo.config.get("core.safecrlf") != "warn"
            hint = "That is core.safecrlf; to allow it, run `git config core.safecrlf warn`." if is_guarded else ""
            raise HyphaeError(f"Git could not stage them: {staged.reason}.", hint)

    def _index_entries(self) -> dict[str, str]:
        wanted = set(self.paths)
        paths = self.paths if len(wanted) <= 100 else [STORE]
        listed = self.repo.must("--literal-pathspecs", "ls-files", "--stage", "-z", "--", *paths)
        return {path: entry for entry, _, path in (field.partition("\t") for field in listed.fields) if path in wanted}

    def _restore_index(self) -> None:
        if self._attributes:
            remove_file(self._attributes)
        gone = f"0 {'0' * len(objects.empty_tree(self.repo))} 0"
        entries = "".join(f"{self._index_before.get(path, gone)}\t{path}\0" for path in self.paths)
        self.repo.run("update-index", "-z", "--index-info", stdin=encode(entries))


def _exists(repo: Repo, path: str) -> bool:
    return os.path.lexists(f"{repo.root}/{path}") or bool(repo.resolve(f"HEAD:{path}"))


def commit_capsules(store: Store, going: Collection[str] = (), names: list[str] | None = None) -> CapsuleCommit | None:
    """One commit on top of the HEAD that was read. None when there is nothing to commit.

    `going` are the branches that are being pushed, and `names` the store's uncommitted files, if they are known.
    """
    repo = store.repo
    with store.lock:
        names = fit_to_send(
            store, store.folder, publishable(store, uncommitted(store) if names is None else names, going)
        )
        if not names:
            return None
        if operation := repo.operation():
            raise HyphaeError(f"A {operation} is in progress.")
        if not (branch := repo.branch()):
            raise HyphaeError("HEAD is detached.")
        commit = CapsuleCommit(repo, branch, repo.head, names, hides_store=not store.setup.holds_other_projects)
        commit.make(store)
        return commit


def commit_now(store: Store) -> None:
    """For `hyphae.commitOnSave`. A failure is only a notice, since the save itself has worked."""
    try:
        store.repo.moved()
        commit_capsules(store, [store.repo.branch()])
    except HyphaeError as error:
        store.report.notify(f"Saved, but not committed: {error} It will go with the next push.")


# What follows every save: a commit for those who asked for one, or a warning.


def after_save(store: Store) -> None:
    """Commit at once for those who asked; warn those whose next pull an uncommitted capsule would stop."""
    repo = store.repo
    if store.setup.is_side:
        return
    with contextlib.suppress(OSError, HyphaeError):  # the save has landed, and an error would have it made twice
        hide_private(store)
    if repo.config.flag("hyphae.commitonsave"):
        with store.lock:  # HEAD is read and moved in one turn, or saves made together would trip over each other
            commit_now(store)
    elif store.setup.rides_branches and not repo.head:
        store.report.notify("This repo has no commit yet. What you saved will travel with your first push.")
    elif store.setup.rides_branches:
        from hyphae.git.remotes import pull_rebases

        if pull_rebases(repo, repo.branch()):
            store.report.notify(
                "Your pulls rebase, and an uncommitted capsule can stop one. Use git hyphae sync, "
                "or run: git config hyphae.commitOnSave true"
            )


def merging_command(store: Store) -> str:
    """What merges fetched threads with unsent ones. With a home, `sync` would push the project's commits as well."""
    return "git hyphae leave" if store.is_home else "git hyphae sync"


def after_switch(store: Store) -> None:
    """No ignore rule hides the changes of a tracked file, so those draw a warning."""
    with store.lock:
        private = hide_private(store)
    for name in store.tracked(private):
        store.report.notify(
            f"{STORE}/{name} has changes from a branch that is not pushed. Leave it out of your commits on this one."
        )
