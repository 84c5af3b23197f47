"""Work out the next layer of each part that has changed, and the commit that carries it."""

import os
import re
import time
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.bundle import prerequisites_of, thin_pack
from hyphae.git.commits import revisions
from hyphae.git.repo import HEADS, Repo
from hyphae.parcel import layers
from hyphae.parcel.contents import Built, Contents, Files, Part
from hyphae.parcel.key import Key
from hyphae.parcel.ledger import Chain, Ledger, digests, folder_of, sender_mark
from hyphae.parcel.manifest import LargePart, sender_of, write_manifest
from hyphae.parcel.remote import address_of
from hyphae.store.store import Store
from hyphae.system.files import MIB, list_folder
from hyphae.text.times import now

MESSAGE = "chore(hyphae): update a sealed parcel"
SKIP_CI = "[skip ci]"
LAYERS_BETWEEN_MEASURES = 50


def object_folders(store: Store, part: Part) -> list[str]:
    """One for each chain. That of the last one stays until its successor is on the remote."""
    return [f"{folder_of(store)}/{name}" for name in list_folder(folder_of(store)) if name.startswith(f"{part}-")]


def carrier(
    store: Store, repo: Repo, files: Mapping[str, bytes | str], parent: str, ref: str, *, signed: bool = False
) -> str:
    """A commit for the remote, which tells nothing of what its files hold."""
    # Some remotes take commits only from a known address, or with a message of a set form.
    message = store.config.get("hyphae.message") or MESSAGE
    message += f" {SKIP_CI}\n" if ref.startswith(HEADS) and SKIP_CI not in message else "\n"
    name, address = (re.sub("[<>\n]", "", text) for text in (store.identity.author, address_of(store)))
    who = f"committer {name or 'hyphae'} <{address or 'hyphae@localhost'}> {int(time.time())} +0000\n"
    header = os.fsencode(f"{who}data {len(os.fsencode(message))}\n{message}")
    commit = layers.commit_files(repo, files, parent, header=header, from_scratch=True)
    if not (signed and store.caller.terminal):  # a signer may prompt, so the background never runs one
        return commit
    options = ("-S", *(("-p", parent) if parent else ()), f"{commit}^{{tree}}")
    made = repo.run("commit-tree", *options, stdin=os.fsencode(message), terminal=True)
    return made.text if made.ok else commit  # the remote's refusal then says what it wants


class PartCommits(NamedTuple):
    """What a part is to hold, as commits that `repo` can read."""

    repo: Repo
    tips: list[str]
    prerequisites: dict[str, int]


class Packer:
    """Gives the `Chain` that each part should have. A part that has not changed keeps its own."""

    def __init__(self, store: Store, ledger: Ledger, key: Key, *, afresh: bool) -> None:
        self._store, self._ledger, self._key, self._afresh = store, ledger, key, afresh
        self.built: Built | None = None
        self.failures: dict[Part, HyphaeError] = {}

    def pack(self, contents: Contents) -> dict[Part, Chain]:
        """A large part that cannot be packed is left out, and holds up no other."""
        chains = {}
        for part, pack_part in ((Part.CONVERSATIONS, self._conversations), (Part.CODE, self._code)):
            try:
                if chain := pack_part(contents):
                    chains[part] = chain
            except HyphaeError as error:
                self.failures[part] = error
        return {Part.NOTES: self._notes(contents, chains), **chains}

    def carrier(self, part: Part, chain: Chain, parent: str, new_layer: bytes | None = None) -> str:
        """The commit with all of a chain's layers. `new_layer` is the last one, if git does not have it yet."""
        files: dict[str, bytes | str] = {layers.layer_name(number): blob for number, blob in enumerate(chain.layers)}
        if new_layer:
            files[layers.layer_name(len(chain.layers) - 1)] = new_layer
        repo, ledger = self.sealed_objects(part, chain), self._ledger
        return carrier(self._store, repo, files, parent, ledger.slot.ref(part), signed=ledger.signs)

    def sealed_objects(self, part: Part, chain: Chain) -> Repo:
        others = object_folders(self._store, part)
        return layers.with_objects(self._store.repo, self._folder(chain), others)

    def new_chain(self, part: Part) -> Chain:
        return Chain(f"{part}-{os.urandom(4).hex()}")

    def _folder(self, chain: Chain) -> str:
        return f"{folder_of(self._store)}/{chain.folder}"

    def _before(self, part: Part) -> Chain | None:
        return None if self._afresh else self._ledger.chains.get(part)

    def _conversations(self, contents: Contents) -> Chain | None:
        if not contents.conversations:
            return None
        return self._of_files(Part.CONVERSATIONS, contents.conversations, "", lambda _: b"")

    def _code(self, contents: Contents) -> Chain | None:
        here, before = self._store.here, self._before(Part.CODE)
        if not (contents.code and here):
            return None
        if before and before.mark == contents.code.mark:
            return before
        self.built = built = contents.code.build()
        if not built.tips:
            return None
        notes = {name: data.hex() for name, data in built.notes.items()}
        if before and set(before.tips) == set(built.tips) and self._still_stands(here, before, built.known):
            return before._replace(mark=contents.code.mark, notes=notes)

        def snapshot(chain: Chain) -> PartCommits:
            repo = layers.with_objects(here, self._folder(chain), [built.objects])
            return PartCommits(repo, built.tips, prerequisites_of(repo, built.tips, built.known))

        if before and not self._still_stands(here, before, built.known):
            before = None
        chain = self._extend(Part.CODE, before, snapshot, lambda _: b"")
        return chain._replace(mark=contents.code.mark, notes=notes)

    def _still_stands(self, repo: Repo, chain: Chain, known: Collection[str]) -> bool:
        """Whether a reader can still get the commits that the earlier layers build on."""
        if not (older := chain.prerequisites.keys() - set(known)):
            return True
        lost = repo.run("rev-list", "-1", "--stdin", stdin=revisions(older, objects.present(repo, known)))
        return lost.ok and not lost.out

    def _notes(self, contents: Contents, large: dict[Part, Chain]) -> Chain:
        store, ledger = self._store, self._ledger
        files = dict(contents.notes)
        if code := large.get(Part.CODE):
            files |= {name: bytes.fromhex(text) for name, text in code.notes.items()}
        elif self.built and Part.CODE not in self.failures:
            files |= self.built.notes
        parts = {str(part): LargePart(it.layers[-1], it.tips, it.prerequisites) for part, it in large.items()}
        mark = " ".join([sender_mark(store, ledger), *(part.last_layer for part in parts.values())])

        def manifest(snapshot: PartCommits) -> bytes:
            # By the clock too, so that a clone which was restored from a backup still counts upward.
            ledger.counter = max(ledger.counter + 1, now())
            sender = sender_of(store, ledger.clone, ledger.repo_commit)
            rest = {"counter": ledger.counter, "sealed_at": now(), "notes": snapshot.tips[0], "parts": parts}
            return write_manifest(sender._replace(**rest))  # type: ignore[arg-type]

        return self._of_files(Part.NOTES, files, mark, manifest)

    def _of_files(self, part: Part, files: Files, mark: str, header: Callable[[PartCommits], bytes]) -> Chain:
        before, wanted = self._before(part), digests(files)
        if before and (before.files, before.mark) == (wanted, mark):
            return before

        def snapshot(chain: Chain) -> PartCommits:
            repo = layers.with_objects(self._store.repo, self._folder(chain))
            changes: dict[str, bytes | None] = dict.fromkeys(chain.files.keys() - wanted.keys())
            for name, content in files.items():
                if chain.files.get(name) != wanted[name]:
                    changes[name] = content if isinstance(content, bytes) else _read(content)
            return PartCommits(repo, [layers.commit_files(repo, changes, *chain.tips)], {})

        return self._extend(part, before, snapshot, header)._replace(files=wanted, mark=mark)

    def _extend(
        self,
        part: Part,
        before: Chain | None,
        take_snapshot: Callable[[Chain], PartCommits],
        header: Callable[[PartCommits], bytes],
    ) -> Chain:
        """Add a layer to the chain, or begin a new one where that has grown too long or its objects are lost."""
        chain = before if before and len(before.layers) < layers.MOST_LAYERS else self.new_chain(part)
        try:
            snapshot = take_snapshot(chain)
            pack = thin_pack(snapshot.repo, snapshot.tips, [*chain.tips, *snapshot.prerequisites])
            content_size = self._content_size(part, chain, snapshot, len(pack))
            if chain.size + len(pack) <= 2 * content_size + MIB:
                return self._with_layer(part, chain, snapshot, header(snapshot), pack, content_size)
        except HyphaeError:
            if not chain.layers:
                raise
        return self._extend(part, None, take_snapshot, header)

    def _content_size(self, part: Part, chain: Chain, snapshot: PartCommits, added: int) -> int:
        """Measuring packs everything, so it is done only when the answer may be "begin afresh"."""
        if not chain.layers:
            return added
        has_outgrown = chain.size + added > 2 * chain.content_size + MIB
        may_have_shrunk = len(chain.layers) % LAYERS_BETWEEN_MEASURES == 0 or not (
            snapshot.prerequisites.keys() <= chain.prerequisites.keys()
        )
        if not (has_outgrown or (may_have_shrunk and chain.size > MIB)):
            return chain.content_size
        tips = snapshot.tips if part is Part.CODE else [f"{snapshot.tips[0]}^{{tree}}"]
        return len(thin_pack(snapshot.repo, tips, snapshot.prerequisites))

    def _with_layer(
        self, part: Part, chain: Chain, snapshot: PartCommits, header: bytes, pack: bytes, content_size: int
    ) -> Chain:
        ledger = self._ledger
        blob = layers.seal_layer(self._key, ledger.slot, part, chain.layers[-1] if chain.layers else "", header, pack)
        longer = chain._replace(
            layers=[*chain.layers, objects.object_id(self._store.repo, blob)],
            size=chain.size + len(blob),
            content_size=content_size,
            tips=snapshot.tips,
            prerequisites=chain.prerequisites | snapshot.prerequisites,
        )
        return longer._replace(commit=self.carrier(part, longer, chain.commit, blob))


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()
