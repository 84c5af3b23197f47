"""Download and unpack the conversations and the code that a parcel's verified notes name, and no others."""

import contextlib
from collections.abc import Iterator

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes, transfer
from hyphae.git.bundle import thin_pack
from hyphae.git.repo import Repo
from hyphae.git.transfer import NO_SUCH_REF
from hyphae.parcel import layers
from hyphae.parcel.contents import Part
from hyphae.parcel.intake import Unpacked, intake_lock, list_parcel_refs, sealed_folder
from hyphae.parcel.key import RefusedError, reading_keys
from hyphae.parcel.received import Parcel
from hyphae.store.store import Store
from hyphae.system.files import load_json, read_text, remove_folder, save_json, write_file
from hyphae.system.lock import Lock


class NotSentError(HyphaeError):
    """The notes name a large part that the remote does not hold."""


def fetch_conversations(store: Store, parcel: Parcel, seconds: float = transfer.NETWORK_SECONDS) -> str:
    """The folder of a parcel's conversations, as its notes name them. It uses the network only if they are not here."""
    wanted = parcel.receipt.manifest.parts.get(Part.CONVERSATIONS)
    stamp = f"{parcel.conversations_folder}.layer"
    if wanted and read_text(stamp) != wanted.last_layer:
        _download(store, parcel, Part.CONVERSATIONS, seconds)
        with intake_lock(store), _naming(parcel):
            repo = _unpack(store, store.repo, parcel, Part.CONVERSATIONS)
            layers.write_files(repo, wanted.tips[0], parcel.conversations_folder)
            write_file(stamp, wanted.last_layer, durable=False)
    return parcel.conversations_folder


def fetch_code(store: Store, parcel: Parcel) -> None:
    """Download the sealed code that a parcel's notes name, unless it is here."""
    if parcel.has_code:
        _download(store, parcel, Part.CODE, transfer.NETWORK_SECONDS)


def is_code_here(store: Store, parcel: Parcel) -> bool:
    """Whether `fetch_code` would need no network."""
    held = load_json(f"{sealed_folder(store, parcel.receipt.slot, Part.CODE)}/sealed.json").get("layers", [])
    return not parcel.has_code or parcel.receipt.manifest.parts[Part.CODE].last_layer in held


def unpack_code(store: Store, parcel: Parcel) -> None:
    """Put the tips of downloaded code into the project's repo, whole. Its prerequisites must be there. No ref moves."""
    if not (parcel.has_code and store.here):
        return
    with intake_lock(store), _naming(parcel):
        private = _unpack(store, store.here, parcel, Part.CODE)
        try:
            layers.store_pack(store.here, thin_pack(private, parcel.tips, parcel.prerequisites))
        except HyphaeError:
            remove_folder(Unpacked(store, store.here, parcel.receipt.slot, Part.CODE).folder)
            raise


def _download(store: Store, parcel: Parcel, part: Part, seconds: float) -> None:
    """Afterwards the file `sealed.json` lists the part's layers, with the one that the notes name among them."""
    slot, wanted = parcel.receipt.slot, parcel.receipt.manifest.parts[part].last_layer
    folder = sealed_folder(store, slot, part)
    with Lock(f"{folder}.lock", store.lock.seconds), _naming(parcel):
        held = load_json(f"{folder}/sealed.json")
        if wanted in held.get("layers", []):
            return
        listed, ref = list_parcel_refs(store, seconds), slot.ref(part)
        outcome, tip, chain = listed.outcome, listed.tips.get(ref, ""), []
        if tip and tip != held.get("commit"):
            repo = layers.with_objects(store.repo, folder)
            # Only a download that ended well is offered as known, so one that was cut is made again.
            options = [f"--negotiation-tip={held['commit']}"] if held else []
            options.append("--no-filter")  # else a partial clone would ask for each layer by itself
            source, terminal = remotes.state_source(repo), store.caller.terminal
            outcome = transfer.fetch(
                repo, source, ref, options=options, terminal=terminal, timeout=seconds, while_silent=True
            )
            if outcome.ok and objects.present(repo, [tip]):
                chain = layers.list_layers(repo, tip)
                save_json(f"{folder}/sealed.json", {"commit": tip, "layers": chain})
        if not outcome.ok and outcome.verdict != NO_SUCH_REF:
            remote = remotes.state_remote(store.repo)
            raise HyphaeError(
                f"Could not fetch from {remote} ({outcome.reason}).", "Nothing was written. Try again later."
            )
        if wanted not in chain:
            raise NotSentError(
                f"The remote lacks the latest {part} from {parcel.machine}, or what it holds was changed.",
                f"An upload may still be under way: try again. Otherwise run `git hyphae leave` on {parcel.machine}.",
            )


def _unpack(store: Store, repo: Repo, parcel: Parcel, part: Part) -> Repo:
    slot, wanted = parcel.receipt.slot, parcel.receipt.manifest.parts[part].last_layer
    folder = sealed_folder(store, slot, part)
    chain: list[str] = load_json(f"{folder}/sealed.json").get("layers", [])
    if wanted not in chain:
        raise NotSentError(f"The {part} from {parcel.machine} has not been fetched.", "Try again when online.")
    chain = chain[: chain.index(wanted) + 1]
    unpacked, sealed = Unpacked(store, repo, slot, part), layers.with_objects(store.repo, folder)
    try:
        opened = list(layers.open_layers(sealed, reading_keys(), slot, part, chain, unpacked.resume_at(chain)))
    except RefusedError:
        remove_folder(folder)  # so that a mended parcel is fetched anew
        raise
    return unpacked.add(chain, (pack for _, pack in opened))


@contextlib.contextmanager
def _naming(parcel: Parcel) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        raise RefusedError(error.flaw, f"The parcel from {parcel.machine}") from None
