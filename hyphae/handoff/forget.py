"""forget: take the parcels of one of the user's own machines off the remote. Its threads stay."""

from hyphae.errors import HyphaeError, NotFoundError, explain
from hyphae.git import remotes
from hyphae.machine.choices import read_choices
from hyphae.parcel.key import require_key
from hyphae.parcel.received import Parcel, parcels
from hyphae.results import Forgotten
from hyphae.store.consent import allows_drafts
from hyphae.store.layout import FRUITS
from hyphae.store.notes import FRUIT_NOTE, Notes
from hyphae.store.store import Store
from hyphae.text.lines import command, some_of
from hyphae.travel.fetch import fetch_state
from hyphae.travel.waiting.overview import what_waits
from hyphae.work.offers import not_taken_over


def forget(store: Store, machine: str, *, force: bool = False) -> Forgotten:
    from hyphae.parcel.outgoing import own_refs_on_remote, take_off_own
    from hyphae.travel.upgrade import machines_with_plain_code, plain_files_of, take_off_plain_state

    if not (remote := remotes.state_remote(store.repo)):
        raise HyphaeError("There is no remote, so no other machine is known.", "Run: git remote add origin URL")
    require_key()
    if not (outcome := fetch_state(store, branches=False)).ok:
        raise HyphaeError(f"Could not fetch from {remote} ({outcome.reason}).", "Nothing was changed. Try again later.")
    known = parcels(store)
    chosen = [parcel for parcel in known if parcel.machine == machine]
    plain = plain_files_of(store, machine)
    is_this_machine = machine == store.identity.machine
    if not (chosen or plain or is_this_machine):
        raise _unknown(machine, known)
    anyway = f"To forget it all the same: {command('git hyphae forget --force', machine)}"
    if not force and is_this_machine:
        raise HyphaeError(f"{machine} is this machine, and its next push would bring it back.", anyway)
    if not force and (waiting := _not_taken_over(store, machine)):
        raise HyphaeError(
            f"{machine} left a parcel that no machine has taken over: {some_of(waiting)}.",
            f"Take it with: git hyphae arrive. {anyway}",
            branches=waiting,
        )
    if not force and machine in machines_with_plain_code(store):
        raise HyphaeError(
            f"An earlier version of hyphae on {machine} left code that this machine has not taken over.",
            f"Take it with: git hyphae arrive --unverified. {anyway}",
        )
    refs = sorted(ref for parcel in chosen for ref in parcel.refs)
    fruits = sum(parcel.note(FRUIT_NOTE) is not None for parcel in chosen)
    fruits += sum(name.startswith(f"{FRUITS}/") for name in plain)
    retire(store, chosen)
    if plain and not (outcome := take_off_plain_state(store, plain)).ok:
        raise HyphaeError(f"What {machine} sent is still on {remote} ({outcome.reason}).", "Try again.")
    if is_this_machine:
        own = own_refs_on_remote(store)
        if not (outcome := take_off_own(store)).ok:
            raise HyphaeError(f"This clone's parcel is still on {remote} ({outcome.reason}).", "Try again.")
        refs, fruits = [*refs, *own.tips], fruits + 1
    return {"status": "forgotten", "machine": machine, "fruits": fruits, "refs": refs}


def forget_finished_containers(store: Store) -> None:
    """After an arrival: remove each ephemeral machine whose work has all been taken over. A failure is a notice."""
    for parcel in parcels(store):
        choices = read_choices(parcel)
        if not (choices and choices.ephemeral and parcel.in_this_project) or _not_taken_over(store, parcel.machine):
            continue
        if parcel.has_conversations and not allows_drafts(store):
            continue  # this clone keeps no conversations, so they would be lost
        try:
            retire(store, [parcel])
        except (HyphaeError, OSError) as error:
            store.report.notify(f"{parcel.machine} stays among your machines until the next arrival. {explain(error)}")


def retire(store: Store, chosen: list[Parcel]) -> None:
    """Take other clones' parcels off the remote, once this clone's has what only they held."""
    from hyphae.conversation.sending import adopt_conversations
    from hyphae.machine.adoption import adopt
    from hyphae.parcel.outgoing import take_off
    from hyphae.travel.send import Occasion, send

    for parcel in chosen:
        adopt(store, Notes(parcel.folder))
        adopt_conversations(store, parcel)
    if not (sent := send(store, Occasion(only_parcel=True, verify=True))).reached_remote:
        raise HyphaeError(sent.stays[0]["cause"], "Nothing was taken off the remote. Try again later.")
    if not (outcome := take_off(store, chosen)).ok:
        remote = remotes.state_remote(store.repo)
        raise HyphaeError(f"The parcel is still on {remote} ({outcome.reason}).", "Try again.")


def _not_taken_over(store: Store, machine: str) -> list[str]:
    waiting = not_taken_over(store, machine)
    waiting += [item.branch or "HEAD" for item in what_waits(store) if item.draft and item.draft.machine == machine]
    return list(dict.fromkeys(waiting))


def _unknown(machine: str, others: list[Parcel]) -> HyphaeError:
    known = sorted({parcel.machine for parcel in others})
    hint = f"Your other machines: {some_of(known, 10)}" if known else "No other machine of yours is known."
    return NotFoundError(f"There is no machine named '{machine}'.", hint, machine=machine, machines=known)
