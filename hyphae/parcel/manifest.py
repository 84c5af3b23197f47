"""What every layer of the notes says of its parcel: who sealed it, when, for which repo, and with which large parts."""

import json
import os
import re
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.git import objects, remotes
from hyphae.git.repo import Repo
from hyphae.parcel.key import Flaw, RefusedError
from hyphae.parcel.remote import PARCELS
from hyphae.records.shapes import ObjectId, from_json, to_json
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde

CLONE_ID = r"[A-Za-z0-9][A-Za-z0-9-]{0,99}"  # it becomes a folder's name


class LargePart(NamedTuple):
    last_layer: ObjectId  # each layer is bound to the one before, so this one stands for them all
    tips: list[ObjectId] = []
    prerequisites: dict[ObjectId, int] = {}  # commits that the layers build on, with times


class Manifest(NamedTuple):
    clone: str
    machine: str
    author: str
    repo_url: str  # of the repo that the parcel was sealed for
    repo_commit: ObjectId  # an early commit of that repo, since machines may spell its URL apart
    project: str  # these three are empty unless that repo is a home
    project_url: str
    root_commit: ObjectId
    counter: int = 0
    sealed_at: int = 0  # microseconds
    notes: ObjectId = ""  # the commit whose files are the notes
    parts: dict[str, LargePart] = {}


def write_manifest(manifest: Manifest) -> bytes:
    return json.dumps(to_json(manifest)).encode()


def read_manifest(data: bytes) -> Manifest:
    try:
        manifest = from_json(Manifest, json.loads(data))
    except (RecordError, ValueError, RecursionError):
        raise RefusedError(Flaw.DAMAGED) from None
    if not (re.fullmatch(CLONE_ID, manifest.clone) and manifest.notes):
        raise RefusedError(Flaw.DAMAGED)
    return manifest


def sender_of(store: Store, clone: str, repo_commit: str = "") -> Manifest:
    """The part of the manifest that says who sends."""
    project, url, root = "", "", ""
    if store.is_home and store.here:
        from hyphae.store.project_identity import ProjectIdentity

        identity = ProjectIdentity(store.here)
        project, url = identity.ids()[0], next(iter(identity.remotes), "")
        root = "" if identity.remote else identity.root_commit
    who = store.identity
    return Manifest(clone, who.machine, who.author, repo_url(store.repo), repo_commit, project, url, root)


def repo_url(repo: Repo) -> str:
    """Where parcels go, without credentials."""
    return home_as_tilde(remotes.normalise_url(remotes.state_url(repo)))


def early_commit(repo: Repo) -> str:
    """The remote's first commit, or in a shallow clone the oldest that is here. Empty for an empty remote."""
    tips = _fetched_branches(repo)
    return repo.run("rev-list", "--first-parent", "--max-parents=0", tips[0]).text if tips else ""


def is_for_this_repo(manifest: Manifest, repo: Repo) -> bool:
    """False for a parcel that was copied here from another of the user's repos."""
    url, commit = repo_url(repo), manifest.repo_commit
    if remotes.is_same_place(manifest.repo_url, url) or (commit and objects.present(repo, [commit])):
        return True
    can_tell = commit and _fetched_branches(repo) and not os.path.exists(f"{repo.common_dir}/shallow")
    return not can_tell and os.path.basename(manifest.repo_url).casefold() == os.path.basename(url).casefold()


def is_of_this_project(manifest: Manifest, store: Store) -> bool:
    """A home holds the parcels of many projects."""
    if not (manifest.project and store.here):
        return not store.is_home
    from hyphae.store.project_identity import ProjectIdentity

    identity = ProjectIdentity(store.here)
    return manifest.project in identity.ids() or identity.is_repo(manifest.project_url, manifest.root_commit)


def _fetched_branches(repo: Repo) -> list[str]:
    """The tips of the remote's branches. Its HEAD sorts first."""
    prefix = f"refs/remotes/{remotes.state_remote(repo)}/"
    return [tip for ref, tip in repo.refs().items() if ref.startswith(prefix) and not ref.startswith(prefix + PARCELS)]
