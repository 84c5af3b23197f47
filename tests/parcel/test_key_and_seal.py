import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.parcel import key as keys
from hyphae.parcel.key import Flaw, Key, MistypedKeyError, RefusedError, decode, encode, seal, unseal

KEY, OTHER = Key(bytes(range(16))), Key(bytes(range(1, 17)))
PLACE = ("project", "clone", "notes")
quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)


def flaw_of(blob, keys=(KEY,), place=PLACE, limit=10_000):
    with pytest.raises(RefusedError) as refusal:
        unseal(keys, blob, place, limit)
    return refusal.value.flaw


@quick
@given(st.binary(min_size=16, max_size=16))
def test_a_key_is_read_back_however_it_was_typed(secret):
    text = encode(Key(secret))
    bare = text.removeprefix("hyphae-")
    for typed in (text, f" '{text.upper()}'\r\n", bare.replace("-", " "), bare.replace("0", "O").replace("1", "l")):
        assert decode(typed) == Key(secret)


def test_each_mistake_of_one_letter_is_caught_and_never_repeated():
    letters = encode(KEY).removeprefix("hyphae").replace("-", "")
    wrong = {letters[:at] + new + letters[at + 1 :] for at in range(32) for new in (*keys.ALPHABET, "u", "é", "")}
    for text in wrong - {letters}:
        with pytest.raises(MistypedKeyError) as error:
            decode(text)
        assert text[:8] not in str(error.value)
    assert repr(KEY) == "Key()"


def test_the_environment_outranks_stored_keys_and_is_never_written(monkeypatch):
    assert keys.current_key() is None
    keys.store_key(OTHER)
    keys.store_key(KEY)
    given_key = keys.make_key()
    monkeypatch.setenv("HYPHAE_KEY", encode(given_key))
    assert keys.reading_keys() == [given_key, KEY, OTHER]
    keys.store_key(OTHER, keep_earlier=False)
    assert Path(keys.key_file()).read_text() == encode(OTHER) + "\n"
    assert Path(keys.key_file()).stat().st_mode & 0o777 == 0o600
    monkeypatch.setenv("HYPHAE_KEY", "hyphae-oops")
    with pytest.raises(MistypedKeyError, match="HYPHAE_KEY cannot be used"):
        keys.current_key()


def test_looking_at_the_key_loads_no_cipher():
    program = "import sys, hyphae.parcel.key, hyphae.parcel.key as k; k.make_key().id; sys.exit('nacl' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@quick
@given(st.binary(max_size=3000), st.data())
def test_a_blob_opens_only_whole_and_unchanged(content, data):
    blob = seal(KEY, content, PLACE)
    assert unseal([OTHER, KEY], blob, PLACE, len(content)) == content
    at = data.draw(st.integers(0, len(blob) - 1))
    assert flaw_of(blob[:at]) is flaw_of(blob + b"\0") is Flaw.DAMAGED
    changed = blob[:at] + bytes([blob[at] ^ data.draw(st.integers(1, 255))]) + blob[at + 1 :]
    assert flaw_of(changed) in (Flaw.DAMAGED, Flaw.OTHER_KEY, Flaw.NEWER)


@pytest.mark.slow
@quick
@given(st.lists(st.text(max_size=8), max_size=4).filter(lambda place: tuple(place) != PLACE))
def test_a_blob_opens_only_in_its_place_and_with_its_key(place):
    blob = seal(KEY, b"words", PLACE)
    assert flaw_of(blob, place=place) is flaw_of(blob, place=("projectclone", "", "notes")) is Flaw.DAMAGED
    assert flaw_of(blob, keys=[OTHER]) is Flaw.OTHER_KEY
    assert b"words" not in blob and len(blob) == len(seal(KEY, b"a few other words", PLACE))


def test_a_blob_that_unpacks_beyond_the_limit_is_refused_within_it():
    blob = seal(KEY, bytes(30_000_000), PLACE)
    tracemalloc.start()
    try:
        assert flaw_of(blob, limit=100_000) is Flaw.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()
