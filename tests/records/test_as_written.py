"""The quick reader either agrees with the full one or leaves the file to it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.records.capsule import write_capsule
from hyphae.records.fruit import write_fruit
from hyphae.records.node import write_node
from hyphae.records.reader import read_as_written
from hyphae.records.writer import write_document
from hyphae.records.yaml_reader import read_yaml

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
PIECES = [*"a1 \n\t'\"#:-|>[]{}&*!é•\\", ": ", " #", "- ", "1. ", "true", "007", "<<", "\n\n", "  ", "word"]
TEXT = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)
KEYS = st.sampled_from(["task", "a b", "commit", "x"]) | TEXT
VALUES = st.recursive(
    TEXT | st.booleans() | st.integers(0, 99),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)
FILES = st.dictionaries(KEYS, VALUES, min_size=1, max_size=3).map(write_document)
CAPSULE = {"thread_name": "a", "task": "Fix: the café's #1", "decisions": " One\n\n- Two\n", "context": "1.10"}


@seeded
@given(FILES, st.integers(0, 60), st.sampled_from(["", *PIECES]))
def test_it_agrees_with_the_full_reader_also_after_an_edit(data, place, typed):
    text = data.decode()
    for version in (text, text[:place] + typed + text[place + (not typed) :]):
        if (quick := read_as_written(version.encode())) is not None:
            assert list(quick.items()) == list(read_yaml(version).items())


def test_it_reads_each_kind_of_record():
    repo = {"path": "~/a", "dirty_files": ["a b", "c: d"], "unpushed_branches": [{"branch": "x", "commits": 2}]}
    for data in (
        write_capsule(CAPSULE),
        write_node({"id": "0012", "title": "T", "tags": ["a"], "relations": ["supports:1f"]}),
        write_fruit({"threads": ["a"], "repos": [repo, repo], "priorities": "One\nTwo"}),
    ):
        assert read_as_written(data) == read_yaml(data.decode())
