"""The note `work.json`: what is written is read back, and all else is refused in words."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import RecordError
from hyphae.work import manifest as m

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)


def built(kind, *strategies, **named):
    """Fields that are not named keep their defaults. For a named tuple, `st.builds` would make them up."""
    return st.builds(lambda *values, **fields: kind(*values, **fields), *strategies, **named)


ids = st.sampled_from(["", "a" * 40, "0b" * 32])
texts = st.binary(max_size=6).map(lambda data: data.replace(b"\0", b"").decode("utf-8", "surrogateescape"))
numbers = st.integers(0, (1 << 60) - 1)
states = built(m.State, ids, ids, ids)


def by_name(values):
    return st.dictionaries(texts, values, max_size=2)


bases = by_name(built(m.Base, numbers, states))
works = built(
    m.Work, states, serial=numbers, lineage=by_name(numbers), bases=bases, stayed=st.lists(texts, max_size=2),
    stop=st.none() | built(m.Stop, texts, states),
)  # fmt: skip
manifests = built(
    m.WorkManifest,
    works=by_name(works),
    places=by_name(texts),
    stashes=st.lists(built(m.Stash, ids, texts, numbers), max_size=2),
    take_overs=by_name(built(m.TakeOver, numbers, by_name(numbers), bases=bases)),
)
STATE = m.State("a" * 40, "b" * 40, "c" * 40)
FULL = m.WorkManifest(
    works={"topic": m.Work(STATE, lineage={"desk": 1}, bases={"desk": m.Base(1, STATE)}, raw=["x"])},
    stashes=[m.Stash("d" * 40, "On topic: try", 5)],
    carried={".": m.CarriedFiles("e" * 40, {".env": f"100644 {'f' * 40}"}, {".env": ["1" * 40]})},
    take_overs={"topic": m.TakeOver(3, {"desk": 1})},
)


def places_in(value):
    """Each container inside a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


@seeded
@given(manifests)
def test_a_manifest_is_read_as_it_was_written(manifest):
    assert m.read_manifest(m.write_manifest(manifest)) == manifest


@pytest.mark.parametrize("bad", [-1, 1 << 60, 1.5, "a\0b", "\ud800", [[]], {"a": [None]}])
def test_a_bad_value_is_refused_wherever_it_stands(bad):
    record = json.loads(m.write_manifest(FULL))
    del record["format_version"]
    for container, key in list(places_in(record)):
        good, container[key] = container[key], bad
        with pytest.raises(RecordError, match="missing or malformed"):
            m.read_manifest(json.dumps(record).encode())
        container[key] = good
    assert m.read_manifest(json.dumps({**record, "unknown": bad}).encode()) == FULL


@seeded
@given(st.integers(0, len(m.write_manifest(FULL)) - 1), st.binary(max_size=3))
def test_damage_gives_a_manifest_or_a_record_error(position, junk):
    data = m.write_manifest(FULL)
    try:
        manifest = m.read_manifest(data[:position] + junk + data[position + 1 :])
    except RecordError:
        return
    assert all(len(tip) in (0, 40) and not tip.strip("0123456789abcdef") for tip in manifest.tips)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"[" * 100_000, "not JSON"),
        (b"[]", "malformed"),
        (b'{"format_version": 2}', "newer format"),
        (b" " * (m.MANIFEST_LIMIT + 1), "over the limit"),
        (m.write_manifest(FULL).replace(b"a" * 40, b"--upload-pack=x"), "head is missing or malformed"),
    ],
    ids=["deep", "list", "newer", "large", "option"],
)
def test_each_refusal_names_its_cause(data, cause):
    with pytest.raises(RecordError, match=cause):
        m.read_manifest(data)
