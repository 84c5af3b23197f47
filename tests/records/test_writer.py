import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import RecordError
from hyphae.records import COMMENTS
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document

AWKWARD = [*"\n\n  \t\r:#-'\"\\|>.01eé\x85\u2028\ufeff\ud83c\udf3f", "no", "<<", "---", "<<<<<<< ", "\\udc80"]
TEXT = st.text(max_size=12) | st.lists(st.sampled_from(AWKWARD), max_size=8).map("".join)
KEYS = TEXT.filter(lambda key: key != COMMENTS)
VALUES = st.recursive(
    TEXT, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3), max_leaves=6
)


@settings(derandomize=True, database=None, deadline=None, max_examples=120)
@given(st.dictionaries(KEYS, VALUES, max_size=4))
def test_write_then_read(record):
    data = write_document(record)
    assert list(read_document(data).items()) == list(record.items())
    assert yaml.safe_load(data) == record


@pytest.mark.parametrize(
    "text",
    ["00123456", "no", "On", "1.10", "12:30", "1e3", "0x1F", "1_000", ".inf", ".5", "~", "=", "2026-03-02 1:02:03 Z"],
)
def test_text_stays_text_for_other_readers(text):
    assert yaml.safe_load(write_document({"a": text})) == {"a": text}


def test_layout():
    record = {
        "task": "Café 日本語 👩‍💻",
        "notes": "a\n\nb\n",
        "id": "5c0e91ab",
        "n": 2,
        "r": [{"p": "~/x", "ok": True}],
    }
    assert write_document(record).decode() == (
        "task: Café 日本語 👩‍💻\nnotes: |\n  a\n\n  b\nid: 5c0e91ab\n'n': 2\nr:\n  - p: ~/x\n    ok: true\n"
    )


def test_a_long_key_reads_back():
    record = {"k" * 2000: [{"\udc80" * 300: "v"}]}
    assert read_document(write_document(record)) == record


def test_refuses_what_the_reader_would():
    deep = []
    for _ in range(19):
        deep = [deep]
    for value in ("é" * 2**19, deep, ["a"] * 100_000):
        with pytest.raises(RecordError, match="limit"):
            write_document({"a": value})
