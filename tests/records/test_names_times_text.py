import datetime
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import HyphaeError
from hyphae.records.names import check_name, file_stem, is_record_file, name_from_file, name_key
from hyphae.text.decoding import decode, first_word_line, is_true, printable
from hyphae.text.times import age, format_time, parse_time

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)
NAME_PIECES = [*"a. /%:é한~_", "%2F", "con", "--closed-20260302T174000Z", "_BASE_1", ".orig", "~$", ".yaml", "\u200d"]


def test_case_and_unicode_form_make_one_key():
    assert name_key("CAFE\u0301") == name_key("café") != name_key("cafe")
    assert name_key("Straße") == name_key("STRASSE")
    assert check_name(" feat/cafe\u0301 ") == "feat/café"


@pytest.mark.parametrize(
    "name", ["", " ", "x" * 101, "a\nb", "a\x1b", "a\u202e", "\udc80", "a\\b", "/a", "..", "a/./b"]
)
def test_refused_names(name):
    with pytest.raises(HyphaeError) as refusal:
        check_name(name)
    assert refusal.value.hint
    assert refusal.value.message.isprintable()


@pytest.mark.parametrize(
    ("name", "stem"),
    [("Café 2", "Café 2"), ("feat/x", "feat%2Fx"), (".a.", "%2Ea%2E"), ("NUL.x", "%4EUL.x"), ("5%?", "5%25%3F")],
)
def test_stems(name, stem):
    assert file_stem(name) == stem


@seeded
@given(st.lists(st.sampled_from(NAME_PIECES), min_size=1, max_size=5).map("".join))
def test_a_stem_is_a_record_file_and_gives_the_name_back(name):
    assert is_record_file(file_stem(name) + ".yaml")
    assert name_from_file(file_stem(name) + ".yaml") == name
    assert name_from_file(file_stem(name) + "--closed-20260302T174000Z.yml") == name


def test_long_names_get_short_distinct_stems():
    stems = {file_stem(letter * 99 + last) for letter in "한?🌿" for last in "ab"}
    assert len(stems) == 6
    assert all(len(unicodedata.normalize("NFD", stem).encode()) <= 200 for stem in stems)


def test_litter_is_not_a_record():
    assert all(map(is_record_file, ["a.yaml", "A.YML", "#12.yaml", "data_base_2.yaml"]))
    litter = [".a.yaml", "._a.yaml", "a.yaml~", "#a.yaml#", "a.yaml.orig", "a_REMOTE_812.yaml", "~$a.yaml", "yaml"]
    assert not any(map(is_record_file, litter))


@seeded
@given(st.datetimes(timezones=st.just(datetime.UTC)))
def test_the_calendar_agrees_with_datetime(moment):
    us = (moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)) // datetime.timedelta(microseconds=1)
    assert format_time(us) == moment.isoformat(timespec="microseconds")
    assert parse_time(moment.isoformat()) == us


@pytest.mark.parametrize(
    "typed",
    [
        *("2026-03-22T17:40:00Z", "2026-03-22T19:40:00+02:00", "2026-03-22 17:40", "2026-03-22t12:40:00-0500"),
        *("2026/3/22 17:40:00 UTC", "22.03.2026 17:40", "22/03/2026 17:40", "3/22/26 5:40 PM", "20260322T174000Z"),
        *("March 22nd, 2026 at 5:40pm", "22-Mar-2026 18:40 CET", "Sun, 22 Mar 2026 17:40:00 GMT", "1774201200"),
        *("Sun Mar 22 18:40:00 2026 +0100", "Sun Mar 22 10:40:00 PDT 2026", "2026年3月22日 17:40", "1774201200000"),
        "Sun Mar 22 2026 18:40:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_spellings_of_one_moment(typed):
    assert format_time(parse_time(typed)) == "2026-03-22T17:40:00.000000+00:00"


@pytest.mark.parametrize(
    "typed",
    ["", "soon", "01/02/2026", "22/03/26", "2026-02-30", "2026-03-22T25:00:00Z", "2026-03-22 1:00 IST", "²²²²-1-1"],
)
def test_unreadable_or_ambiguous_times(typed):
    assert parse_time(typed) == 0


def test_the_last_moment_has_a_successor():
    last = parse_time("9999-12-31T23:59:59.999999-23:59")
    assert parse_time(format_time(last + 1)) == last + 1


def test_age():
    ages = [age(1, 1 + seconds * 10**6) for seconds in (-500, 59, 300, 7300, 3 * 86400)]
    assert ages == ["just now", "just now", "5m ago", "2h ago", "3d ago"]
    assert age(0, 5) == ""


def test_printable():
    assert printable("a\x1b[2J\r\x9b\x7f\u202e\udc80") == r"a\x1b[2J\r\x9b\x7f\u202e\udc80"
    real = "a\tb\n👩‍💻 می‌خواهم 日本語\u3000\xa0"
    assert printable(real) == real


def test_a_line_added_in_another_encoding():
    assert decode("crème brûlée\n".encode() + "thé".encode("cp1252")) == "crème brûlée\nthé"


@pytest.mark.parametrize("text", ["work", "\n# mine\n  work \r\nother", '"work"', "'work' # desk", "work # desk"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_first_word_line(text, encoding):
    assert first_word_line(text.encode(encoding)) == "work"


def test_is_true():
    assert all(map(is_true, [True, "true", "YES", " On"]))
    assert not any(map(is_true, [False, "false", "1", 1, "", None, ["true"]]))
