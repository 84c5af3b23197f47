"""Files as people type them, files that must be refused, and the limits."""

import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import RecordError
from hyphae.records import COMMENTS, yaml_reader
from hyphae.records.reader import read_document
from hyphae.records.writer import write_document

TYPED = "task: Crème brûlée – 5 €\nnext_steps: |\n  one\n  two\n"


def read(text):
    return read_document(text.encode())


@pytest.fixture(params=["libyaml", "python"])
def either_parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(yaml_reader, "_Parser", yaml.SafeLoader)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, newline):
    record = read_document(TYPED.replace("\n", newline).encode(encoding))
    assert record == {"task": "Crème brûlée – 5 €", "next_steps": "one\ntwo\n"}


@pytest.mark.parametrize(
    "value",
    [
        *("00123456", "no", "1.10", "12:30", "null", "~", "2026-03-02", "=", "<<", "C# and F#"),
        *("Fix issue #12", "#12 is back", "Fix bug: login", "Fix: a: b #3", "Ends with:", "日本語 #12 é"),
        *("[WIP] Fix it", "[a] and [b]", '"Quoted" at first', "*bold* move", "!important fix", "&c and so on"),
        *("@sam knows", "`make` fails", "%APPDATA% is unset", "- a dash", "> 5 ms", "| pipe", "? why", "{x} is unset"),
        *("pasted \x1b[31mcolour", "next\x85line", "a\u2028b", r"C:\udata\udc80"),
        *("{{date}}", "{{ date:YYYY-MM-DD }}", "{{title}} and {{time}}"),
    ],
)
def test_a_typed_value_keeps_every_character(value, either_parser):
    assert read(f"task: {value}\nmachine: work\n") == {"task": value, "machine": "work"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("---\na: b\n...\n", {"a": "b"}),
        ("---\na: b\n---\n", {"a": "b"}),
        ("a: b\n---\nc: d\n", {"a": "b", "c": "d"}),
        ("```yaml\na: b\n```\n", {"a": "b"}),
        ("a: one\nb: x\na: two\na: one\n", {"a": "one\ntwo", "b": "x"}),
        ("a: [x]\na: y\na:\n", {"a": ["x", "y"]}),
        ("a: {b: c}\na: {d: e}\n", {"a": {"b": "c", "d": "e"}}),
        ("a:\n\t- x\n\t- y\n", {"a": ["x", "y"]}),
        ("a:\n\t- b: c\n\t\td:\xa0e\n", {"a": [{"b": "c", "d": "e"}]}),
        ("a:\n    b: c\n\td: e\n", {"a": {"b": "c", "d": "e"}}),
        ("a:b\nc:\xa0d\n", {"a": "b", "c": "d"}),
        ("a: Fix #12\n  and #13\n", {"a": "Fix #12 and #13"}),
        ("a:\n- Fix #12\n- b: c: d\n- `e`\n", {"a": ["Fix #12", {"b": "c: d"}, "`e`"]}),
        ("next_steps:\n  1. Fix bug: login\n  2. Ship\n", {"next_steps": "1. Fix bug: login\n2. Ship"}),
        ("next_steps:\n  1. Test\n  2. Ship\n", {"next_steps": "1. Test\n2. Ship"}),
        ("next_steps:\n  * one\n  * two\n", {"next_steps": "* one\n* two"}),
        ('a: "C:\\Users\\me"\n', {"a": "C:\\Users\\me"}),
        ("a: x: y\nb: |\n  c: d: e # f\nc: 'g\n\n  h: i: j'\n", {"a": "x: y", "b": "c: d: e # f\n", "c": "g\nh: i: j"}),
        ("a: &x b\nc: *x\n", {"a": "b", "c": "b"}),
        ("a: &x {b: c}\nd: {<<: *x, e: f}\n", {"a": {"b": "c"}, "d": {"b": "c", "e": "f"}}),
        ("a: !!str 5\n", {"a": "5"}),
        ('a: "\\ud83c\\udf3f"\n', {"a": "🌿"}),
        ('{\n\t"a": 1.10, "b": null, "c": [true], "a": "x"}', {"a": "1.10\nx", "b": "", "c": ["true"]}),
        ("{a: b, c: [d]}", {"a": "b", "c": ["d"]}),
    ],
)
def test_tolerated_shapes(text, expected, either_parser):
    assert read(text) == expected


def test_comments_survive_a_rewrite(either_parser):
    record = read("# top é\ntask: 日本 # why\nmachine: work #desk\nb: | # header\n  # text\n# end")
    comments = "# top é\n# why\n#desk\n# header\n# end"
    assert record == {"task": "日本", "machine": "work", "b": "# text\n", COMMENTS: comments}
    assert read_document(write_document(record)) == record


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 0, "empty"),
        ("# only this\n", 0, "empty"),
        ("just words\n", 1, "key: value"),
        ("- a\n- b\n", 1, "key: value"),
        ("a: b\ntask: 'cut sho", 2, "quote"),
        ("a: b: c\ntask: [one, two\nc: d\n", 2, "closed"),
        ("a: b\nstray words\nc: d\n", 2, "key: value"),
        ("task: a\n  machine: work\n", 2, "indentation"),
        ("a: b\n\0\0\0", 2, "binary"),
        ("a: b\n<<<<<<< HEAD\nc: d\n=======\nc: e\n>>>>>>> x\n", 2, "git hyphae resolve"),
        ("a: !!python/object/apply:os.getcwd []\n", 1, "tag"),
        ("a: &x [*x]\n", 1, "alias"),
    ],
)
def test_refusals_name_line_and_cause(text, line, words, either_parser):
    with pytest.raises(RecordError) as refusal:
        read(text)
    assert words in refusal.value.cause
    assert refusal.value.line == line


def alias_bomb(seed):
    return f"a0: &a0 {seed}\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


OVER_THE_LIMIT = {
    "size": "a: " + "x" * 2**20,
    "flow nesting": "a: " + "[" * 500_000,
    "block nesting": "a:\n" + "- " * 400_000,
    "json nesting": '{"a":' * 200_000,
    "just too deep": "a: " + "[" * 20 + "]" * 20,
    "json just too deep": '{"a": ' + "[" * 20 + "]" * 20 + "}",
    "alias count": alias_bomb("[]"),
    "alias size": alias_bomb("x" * 5000),
    "alias depth": "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(30)),
    "values": "a: [" + "b," * 500_000 + "]",
    "json values": json.dumps({"a": [1] * 300_000}),
}


@pytest.mark.parametrize("case", OVER_THE_LIMIT)
def test_what_is_over_a_limit_is_refused(case):
    with pytest.raises(RecordError, match="limit"):
        read(OVER_THE_LIMIT[case])


def test_what_is_at_the_limit_reads_and_writes():
    for text in ("a: " + "[" * 19 + "]" * 19, "a: " + "x" * (2**20 - 4) + "\n"):
        assert read_document(write_document(read(text))) == read(text)


PIECES = [*"\n\n\n  :-#'\"[]{},&*!|>?%\\\t\x1b", ": ", "- ", "task", "a", "<<", "&a ", "*a", "---\n", "\\ud800", "é"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from(PIECES), max_size=25).map(lambda pieces: ("task: " + "".join(pieces)).encode())
    | st.binary()
)
def test_any_bytes_are_refused_or_can_be_rewritten(data):
    try:
        record = read_document(data)
    except RecordError:
        return
    again = read_document(write_document(record))
    assert again | {COMMENTS: ""} == record | {COMMENTS: ""}
