"""Send and read parcels through their own door, with made-up contents."""

from pathlib import Path

from hyphae.parcel import large_parts, received
from hyphae.parcel.contents import Built, Code, Contents
from hyphae.parcel.intake import fetch_parcels
from hyphae.parcel.outgoing import Outgoing
from hyphae.store.store import open_store


def bare_clone(world, remote, machine, **options):
    return world.machine(machine, **options).clone(remote, init=None)


def code_of(clone):
    """The commits of HEAD that origin's main lacks."""
    head, known = clone.rev(), clone.rev("origin/main")
    return Code(head, lambda: Built([head], [known], notes={"head": head.encode()}))


def send(clone, notes=None, conversations=None, code=None, *, terminal=False, **options):
    with clone.inside():
        store = open_store()
        store.caller.terminal = terminal
        with Outgoing(store, Contents(notes or {}, conversations or {}, code), **options) as outgoing:
            return outgoing.finish({})


def fetch(clone):
    """The other clones' parcels, and what was said on the way."""
    with clone.inside():
        store = open_store()
        assert fetch_parcels(store).ok
        return received.parcels(store), store.report.notices


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def take_all(clone):
    """The notes and the conversations of the one other parcel. Its code is put into the clone."""
    (parcel,), notices = fetch(clone)
    assert notices == []
    with clone.inside():
        store = open_store()
        large_parts.fetch_code(store, parcel)
        large_parts.unpack_code(store, parcel)
        return files_in(parcel.folder), files_in(large_parts.fetch_conversations(store, parcel))


def refs_of(remote):
    """Each part's ref, where the remote holds one parcel."""
    refs = remote.out("for-each-ref", "--format=%(refname)", "refs/hyphae/parcels", "refs/heads/hyphae").split()
    return {ref.split("/")[-2]: ref for ref in refs}


def everything_readable(remote):
    """Every ref's name and every object, as someone with no key can fetch them."""
    reachable = remote.out("rev-list", "--objects", "--all", "--no-object-names")
    return remote.out("for-each-ref") + remote.out("cat-file", "--batch", stdin=f"{reachable}\n")
