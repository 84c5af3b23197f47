"""Any remote will do. Each is git's own http server on loopback, with a hook or a proxy's habits."""

import random

import pytest
from support.http_remote import served
from support.parcels import bare_clone, code_of, fetch, files_in, refs_of, send, take_all

from hyphae.git.transfer import OVERSIZED, REFUSED
from hyphae.parcel import large_parts
from hyphae.parcel.contents import Contents, Part
from hyphae.parcel.intake import keys_on_remote
from hyphae.parcel.key import make_key, store_key
from hyphae.parcel.ledger import has_changed
from hyphae.parcel.outgoing import take_off, take_off_own
from hyphae.store.store import open_store

pytestmark = pytest.mark.git_version
ONLY_FORWARD = """while read -r old new ref; do
case $new in 0000000*) echo "Deleting needs a right that you lack" >&2; exit 1 ;; esac
case $old in 0000000*) ;; *) git merge-base --is-ancestor "$old" "$new" || { echo "No force" >&2; exit 1; } ;; esac
done"""
ONLY_SIGNED = """while read -r old new ref; do for commit in $(git rev-list "$new" --not --all); do
git cat-file commit "$commit" | grep -q ^gpgsig || { echo "Commits must have verified signatures" >&2; exit 1; }
done; done"""
SIGNER = """#!/bin/sh
echo >>"$HOME/signed"; cat >/dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\nmade up\\n-----END PGP SIGNATURE-----\\n'
"""


@pytest.fixture
def proxy(origin):
    with served(origin) as running:
        yield running


@pytest.fixture
def desk(world, proxy):
    return bare_clone(world, proxy.url, "desk")


@pytest.fixture
def laptop(world, proxy):
    return bare_clone(world, proxy.url, "laptop")


def turn(desk, laptop, text, **options):
    """Send new notes and code, and see that the laptop gets those very ones."""
    head = desk.commit("work.py", text)
    delivered = send(desk, {"n": text.encode()}, {}, code_of(desk), **options)
    assert delivered.ok, delivered
    assert take_all(laptop)[0] == {"n": text.encode(), "head": head.encode()}
    assert laptop.out("show", f"{head}:work.py") == text
    return delivered


def ask(clone, function, *arguments):
    with clone.inside():
        return function(open_store(), *arguments)


@pytest.mark.slow
def test_a_remote_that_takes_only_branches_and_no_deletion(origin, proxy, desk, laptop):
    proxy.only_branches = True
    assert turn(desk, laptop, "one").moved_to_branch
    proxy.uploads.clear()
    assert not turn(desk, laptop, "two").moved_to_branch and len(proxy.uploads) == 1
    refs = refs_of(origin)
    assert all(ref.startswith("refs/heads/hyphae/") for ref in refs.values()) and "hyphae" not in desk.out(
        "branch", "-a"
    )
    assert all(
        subject.endswith("[skip ci]") for subject in origin.out("log", "--format=%s", *refs.values()).split("\n")
    )
    assert send(desk, {"n": b"done"}).removed == [Part.CODE] and origin.files(refs["code"]) == []
    turn(desk, laptop, "three")
    assert ask(laptop, take_off, fetch(laptop)[0]).ok and fetch(laptop) == ([], [])
    turn(desk, laptop, "it comes back")


@pytest.mark.slow
def test_a_remote_that_refuses_force_pushes_and_deletions(origin, desk, laptop):
    origin.hook("pre-receive", ONLY_FORWARD)
    turn(desk, laptop, "one")
    turn(desk, laptop, "two", afresh=True)
    turn(desk, laptop, "three", afresh=True)
    assert send(desk, {}).ok and not fetch(laptop)[0][0].has_code
    turn(desk, laptop, "four")
    (desk.path / ".git/hyphae/parcel/ledger.json").unlink()
    turn(desk, laptop, "five")
    assert all(ref.startswith("refs/hyphae/") for ref in refs_of(origin).values())
    assert ask(desk, take_off_own).ok and fetch(laptop) == ([], [])


@pytest.mark.slow
@pytest.mark.parametrize("limit", [8_000, 100_000])
def test_notes_do_not_wait_for_code_that_is_too_large_and_old_code_is_not_taken_for_it(proxy, desk, laptop, limit):
    turn(desk, laptop, "one")
    proxy.largest_upload = limit
    desk.commit("large.bin", random.Random(0).randbytes(2 * limit))
    delivered = send(desk, {"n": b"two"}, {"t": b"talk"}, code_of(desk))
    assert delivered.sent == [Part.NOTES, Part.CONVERSATIONS] and delivered.failures[Part.CODE].verdict == OVERSIZED
    (parcel,), _ = fetch(laptop)
    assert parcel.note("n") == b"two"
    with pytest.raises(large_parts.NotSentError, match="lacks the latest code from desk"):
        ask(laptop, large_parts.fetch_code, parcel)
    assert ask(desk, has_changed, Contents({"n": b"two"}, {"t": b"talk"}, code_of(desk)))
    kept = sum(len(data) for data in files_in(desk.path / ".git/hyphae/parcel").values())
    send(desk, {"n": b"two"}, {"t": b"talk"}, code_of(desk))
    assert sum(len(data) for data in files_in(desk.path / ".git/hyphae/parcel").values()) < kept + limit
    proxy.largest_upload = 1 << 40
    turn(desk, laptop, "three")


def test_a_refusal_is_shown_whole_and_one_for_a_secret_leads_to_no_branch(origin, desk):
    lines = ["Push cannot contain secrets", *(f"line {number} of the advice {'x' * 80}" for number in range(8))]
    said = "; ".join(f"echo '{line}' >&2" for line in lines)
    origin.hook("pre-receive", f"grep -q refs/hyphae || exit 0; {said}; exit 1")
    failure = send(desk, {"n": b"one"}).failures[Part.NOTES]
    assert failure.verdict == REFUSED and all(line in failure.reason for line in lines) and refs_of(origin) == {}


@pytest.mark.slow
def test_commits_are_signed_only_where_that_is_demanded_and_never_in_the_background(origin, desk, laptop):
    desk.git("config", "commit.gpgSign", "true")
    desk.git("config", "gpg.program", desk.machine.write("signer", SIGNER, executable=True))
    signed = desk.machine.path / "signed"
    assert send(desk, {"n": b"one"}, terminal=True).ok and not signed.exists()
    origin.hook("pre-receive", ONLY_SIGNED)
    assert send(desk, {"n": b"two"}).failures[Part.NOTES].about_signature and not signed.exists()
    turn(desk, laptop, "three", terminal=True)
    signed.unlink()
    assert not send(desk, {"n": b"four"}).ok and not signed.exists()
    turn(desk, laptop, "five", terminal=True)
    assert send(desk, {}, terminal=True).ok and list(refs_of(origin)) == ["notes"]


def test_a_parcel_that_a_mirror_push_deleted_is_noticed_and_sent_again(origin, desk, laptop):
    turn(desk, laptop, "one")
    turn(desk, laptop, "two")
    laptop.git("push", "-q", "--mirror")
    origin.git("gc", "-q", "--prune=now")
    contents = Contents({"n": b"two"}, {}, code_of(desk))
    assert refs_of(origin) == {} and fetch(desk) == ([], []) and ask(desk, has_changed, contents)
    assert send(desk, contents.notes, {}, contents.code).ok and not ask(desk, has_changed, contents)
    assert take_all(laptop)[0]["n"] == b"two"


@pytest.mark.slow
def test_a_new_key_seals_anew_and_two_keys_under_one_name_show(world, origin, proxy, desk, laptop):
    turn(desk, laptop, "one")
    keyless = bare_clone(world, proxy.url, "new", key=False)
    colleague = bare_clone(world, proxy.url, "theirs", author="Sam")
    colleague.git("config", "user.email", "sam@example.com")
    found = [ask(clone, keys_on_remote) for clone in (laptop, keyless, colleague)]
    assert [(keys.own, keys.other) for keys in found] == [(True, False), (False, True), (False, False)]
    assert fetch(keyless) == fetch(colleague) == ([], [])

    key = make_key()
    with desk.inside():
        store_key(key)
    assert send(desk, {"n": b"two"}).ok and ask(laptop, keys_on_remote).ids == {key.id}
    assert ask(laptop, keys_on_remote).other and fetch(laptop) == ([], [])
    with laptop.inside():
        store_key(key)
    turn(desk, laptop, "three")


@pytest.mark.slow
def test_a_slow_line_is_waited_for_as_long_as_it_moves(proxy, desk, laptop):
    talk = {"t": random.Random(0).randbytes(3_500_000)}
    proxy.bytes_a_second = 100_000  # the upload takes longer than the limit of 30 s
    assert send(desk, {}, talk).ok and proxy.uploads[0] < 5000
    proxy.bytes_a_second = 350_000
    folder = ask(laptop, large_parts.fetch_conversations, fetch(laptop)[0][0], 6)
    assert files_in(folder)["t"] == talk["t"]
