"""What the user chose for a clone. It travels in the parcel, so that `join` and `init` can repeat it elsewhere."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from hyphae.git import remotes
from hyphae.git.repo import Repo
from hyphae.parcel.received import Parcel
from hyphae.records.secrets import strip_credentials
from hyphae.store.consent import AUTO_SEND, CODE, DRAFTS
from hyphae.store.project_identity import origin_url
from hyphae.store.setup import IN_REPO
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.work.presence import CARRY

NOTE = "choices.json"
EPHEMERAL = "hyphae.ephemeral"
CONSENTS = (DRAFTS, AUTO_SEND.lower(), CODE)


class Choices(NamedTuple):
    side: bool
    in_repo: bool  # by the user's own `init --in-repo`
    consents: list[str]  # those of CONSENTS that are given
    carry: list[str]
    state_ref: str  # `hyphae.ref`; mostly empty
    url: str
    path: str  # under `~`; empty for a clone that lies elsewhere
    home_url: str  # empty without a home
    home_path: str
    ephemeral: bool


def choices_notes(store: Store) -> dict[str, bytes]:
    """This clone's choices, as its share of the parcel's notes."""
    if not (project := store.here):
        return {}
    choices = Choices(
        side=store.setup.is_side,
        in_repo=store.config.flag(IN_REPO),
        consents=[key for key in CONSENTS if store.config.flag(key)],
        carry=_own_patterns(project),
        state_ref=store.repo.config.get("hyphae.ref"),
        url=strip_credentials(origin_url(project)),
        path=_under_home(project.main_root),
        home_url=strip_credentials(remotes.state_url(store.repo)) if store.is_home else "",
        home_path=_under_home(store.repo.main_root) if store.is_home else "",
        ephemeral=store.config.flag(EPHEMERAL),
    )
    return {NOTE: json.dumps(choices._asdict()).encode()}


def choices_in(found: Iterable[Parcel]) -> list[Choices]:
    """The choices in these parcels, in their order. A container only repeats what was chosen, so its come last."""
    return sorted(filter(None, map(read_choices, found)), key=lambda choices: choices.ephemeral)


def read_choices(parcel: Parcel) -> Choices | None:
    """Keys that a later version adds are passed over."""
    found = json.loads(parcel.note(NOTE) or b"{}")
    names = Choices._fields
    return Choices(**{name: found[name] for name in names}) if found.keys() >= set(names) else None


def _own_patterns(repo: Repo) -> list[str]:
    """Other clones take these for the user's consent, so none may come from an included file or the global config."""
    if CARRY not in repo.config.values:
        return []
    from hyphae.work.carry import patterns

    return patterns(repo)


def _under_home(path: str) -> str:
    return short if (short := home_as_tilde(path)).startswith("~/") else ""
