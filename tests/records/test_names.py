import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.errors import HyphaeError
from hyphae.records.names import check_name, file_stem, is_record_file, name_from_file, name_key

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
