"""What the remote really holds under the state ref's name, for `doctor`. Asking changes nothing in the clone."""

from dataclasses import dataclass, field

from hyphae.git import objects, remotes, transfer
from hyphae.git.transfer import Outcome
from hyphae.store.layout import is_state
from hyphae.store.state_ref import PULLED, follows
from hyphae.store.store import Store
from hyphae.system.files import read_text

IN_STEP = "in_step"
AHEAD = "ahead"  # it has commits that this clone has not fetched
NEVER_SENT = "never_sent"
DELETED = "deleted"
REWOUND = "rewound"
FOREIGN = "foreign"  # it holds other files than hyphae's
UNREACHABLE = "unreachable"


@dataclass
class RemoteState:
    kind: str  # one of the constants above
    outcome: Outcome  # of asking
    other_refs: list[str] = field(default_factory=list)  # state refs under other names: `hyphae.ref` differs somewhere
    refusal: str = ""  # the server's reason, if it refused the last send


def inspect_remote(store: Store, seconds: float = 10) -> RemoteState:
    repo, state = store.repo, store.unrefreshed_state
    refusal = read_text(store.private.state_refusal)
    # Another clone's `hyphae.ref` can be any name. These cover the default, and the one that hyphae suggests.
    patterns = dict.fromkeys((f"{state.ref}*", f"{PULLED}*", "refs/heads/hyphae*"))
    found = transfer.fetch_tips(repo, remotes.state_source(repo), *patterns, timeout=seconds)
    if not found.outcome.ok:
        return RemoteState(UNREACHABLE, found.outcome, refusal=refusal)
    tip = found.tips.pop(state.ref, "")
    others = [ref for ref, commit in sorted(found.tips.items()) if _holds_state(store, commit, only=True)]
    return RemoteState(_compare(store, tip), found.outcome, others, refusal)


def _compare(store: Store, tip: str) -> str:
    state = store.unrefreshed_state
    if not tip:
        return DELETED if state.base or state.lost_base else NEVER_SENT
    if not _holds_state(store, tip):
        return FOREIGN
    if state.lost_base or (state.base and not follows(store.repo, state.base, tip)):
        return REWOUND
    return IN_STEP if tip == state.base else AHEAD


def _holds_state(store: Store, commit: str, *, only: bool = False) -> bool:
    """With `only`, a ref must hold no file of another kind."""
    if not store.repo.resolve(f"{commit}^{{commit}}"):
        return False
    names = objects.list_files(store.repo, commit)
    if only:
        return bool(names) and all(map(is_state, names))
    return not names or any(map(is_state, names))
