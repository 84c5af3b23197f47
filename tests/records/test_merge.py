import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import RecordError
from hyphae.records.capsule import read_capsule, write_capsule
from hyphae.records.merge import merge_file, merge_records
from hyphae.records.reader import read_document, split_conflict

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
EARLY, LATE = "2026-03-02T12:00:00+02:00", "2026-03-02T11:00:00+00:00"


def merged(base, newer, older):
    newer, older = {"timestamp": LATE, **newer}, {"timestamp": EARLY, **older}
    result = merge_records(base, newer, older)
    assert list(result.items()) == list(merge_records(base, older, newer).items())
    return result


@pytest.mark.parametrize(
    ("base", "newer", "older", "expected"),
    [
        ("a", "aN", "aO", "aNO"),
        ("a", "N", "O", "NO"),
        ("abc", "ac", "abcO", "acO"),
        ("a", "aXN", "aXO", "aXNO"),
        ("abc", "aNc", "Obc", "ONc"),
        ("abc", "Nbc", "aOc", "NOc"),
        ("abc", "aNc", "OPc", "NOPc"),
        ("abc", "cab", "abcO", "cOab"),
        ("abc", "aNbc", "cab", "caNb"),
        ("abc", "cab", "bca", "cab"),
        ("ab", "", "abO", "O"),
        ("", "aNb", "aOb", "aNOb"),
        ("a", "a N", "a O", "a N O"),
        ("xaxb", "axb", "xaxbO", "axbO"),
        ("xax", "ax", "xa", "ax"),
    ],
)
def test_lines(base, newer, older, expected):
    base, newer, older = ({"decisions": "\n".join(side)} for side in (base, newer, older))
    assert merged(base, newer, older)["decisions"] == "\n".join(expected)


def test_files_lists_and_unknown_keys():
    base = {"relevant_files": "a.py, b.py", "tags": ["a", "b"], "gone": "x", "deep": {"k": "1"}}
    newer = {"relevant_files": "a.py, n.py", "tags": ["a", "n", "x"], "deep": {"k": "1", "n": "2"}, "machine": "n"}
    older = base | {"relevant_files": "a.py, b.py\no.py", "tags": ["a", "b", "x"], "deep": {"o": "3"}, "own": "y"}
    assert merged(base, newer, older | {"machine": "o"}) == {
        **{"timestamp": LATE, "machine": "n", "relevant_files": "a.py, n.py\no.py", "tags": ["a", "n", "x"]},
        **{"deep": {"n": "2", "o": "3"}, "own": "y"},
    }


def test_a_single_value_follows_whoever_changed_it():
    assert merged({"name": "a"}, {"name": "a"}, {"name": "o"})["name"] == "o"
    assert merged({"name": "a"}, {"name": "n"}, {"name": "o"})["name"] == "n"


def test_the_beginning_and_the_closing_stay_on_record():
    closed = {"created_at": EARLY, "completed_at": EARLY, "completed_on": "desk", "completion_summary": "Done"}
    for base in (None, {"task": "a"}, closed):
        assert merged(base, {"created_at": LATE}, closed) == closed | {"timestamp": LATE}
    later = merged(None, closed, {"completed_at": LATE, "completed_on": "lap", "completion_summary": "Shipped"})
    assert (later["completed_at"], later["completed_on"], later["completion_summary"]) == (LATE, "lap", "Done\nShipped")


LINES = st.lists(st.sampled_from([*"abcdefgh", ""]), max_size=8)


@seeded
@given(LINES, LINES, LINES)
def test_no_line_is_lost_or_revived(base, newer, older):
    result = merged(*({"context": "\n".join(side)} for side in (base, newer, older)))["context"].split("\n")
    for line in "abcdefgh":
        was, new, old = base.count(line), newer.count(line), older.count(line)
        if max(new, old) > was or (new and old):
            assert line in result
        elif not new or not old:
            assert line not in result
        assert result.count(line) <= max(new, old)


VALUES = st.recursive(
    st.text("ab,\n", max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=3,
)
KEYS = st.sampled_from(["task", "relevant_files", "machine", "name", "created_at", "completed_at", "timestamp"])
RECORDS = st.dictionaries(KEYS, VALUES | st.sampled_from([EARLY, LATE]), max_size=4)


@seeded
@given(st.none() | RECORDS, RECORDS, RECORDS)
def test_either_side_may_merge(base, ours, theirs):
    assert repr(merge_records(base, ours, theirs)) == repr(merge_records(base, theirs, ours))
    assert merge_records(ours, ours, ours) == ours


def test_among_many_repeated_lines_both_sides_keep_their_new_one():
    base = "a\nb\n" * 20_000
    result = merged({"context": base}, {"context": "n\n" + base[2:]}, {"context": base + "o\n"})
    assert {"n", "o"} <= set(result["context"].split("\n"))


@pytest.mark.parametrize("base", [None, b"", b"task: 'cut", b"thread_name: other\ntask: a"])
def test_a_useless_base_counts_as_none(base):
    data = merge_file(".hyphae/active/x.yaml", base, b"# mine\ntask: a", b"# yours\nThread name: X\ntask: b")
    capsule = read_capsule(data, "x.yaml")
    assert sorted(capsule["task"].split("\n")) == ["a", "b"]
    assert sorted(capsule["#"].split("\n")) == ["# mine", "# yours"]


def test_other_folders_hold_plain_documents():
    data = merge_file("projects/p.yaml", None, b"on: [a]\nformat_version: 1", f"on: [b]\ntimestamp: {LATE}".encode())
    assert read_document(data) == {"on": ["b", "a"], "timestamp": LATE, "format_version": "1"}


@pytest.mark.parametrize(
    ("folder", "theirs"),
    [("history", "thread_name: y"), ("knowledge", "id: y"), ("active", "task: ["), ("projects", "format_version: 2")],
)
def test_refusals(folder, theirs):
    with pytest.raises(RecordError):
        merge_file(f"{folder}/x.yaml", None, b"task: a", theirs.encode())


@pytest.mark.parametrize("style", [[], ["--diff3"], ["--diff3", "--marker-size=12"]])
@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_a_conflict_that_git_wrote(tmp_path, style, newline):
    sides = {name: write_capsule({"task": name, "context": f"=======\n{name}"}) for name in ("ours", "base", "theirs")}
    for name, data in sides.items():
        (tmp_path / name).write_bytes(data.replace(b"\n", newline))
    conflict = subprocess.run(["git", "merge-file", "-p", *style, *sides], cwd=tmp_path, capture_output=True).stdout
    assert split_conflict(conflict) == (sides["base"] if style else None, sides["ours"], sides["theirs"])
    assert split_conflict(sides["ours"]) is None


def test_a_conflict_inside_another_stays_in_its_side():
    inner = b"<<<<<<< a\nx: 1\n=======\nx: 2\n>>>>>>> b\n"
    assert split_conflict(b"<<<<<<< c\n" + inner + b"=======\nx: 3\n>>>>>>> d\n") == (None, inner, b"x: 3\n")


@pytest.mark.parametrize("text", [b"<<<<<<< a\nx: 1\n=======\n", b"x: 1\n>>>>>>> b\n", b"<<<<<<< a\n>>>>>>> b\n"])
def test_broken_markers(text):
    with pytest.raises(RecordError, match="by hand"):
        split_conflict(text)
