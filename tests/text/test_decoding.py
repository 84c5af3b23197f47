import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hyphae.text.decoding import DecodedFile, decode, first_word_line, is_true, printable

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=150)


def test_printable():
    assert printable("a\x1b[2J\r\x9b\x7f\u202e\udc80") == r"a\x1b[2J\r\x9b\x7f\u202e\udc80"
    real = "a\tb\n👩‍💻 می‌خواهم 日本語\u3000\xa0"
    assert printable(real) == real


@pytest.mark.parametrize("text", ["task: €5", "task: büro", "büro\n", "task: — “éßé” ½ °C\n", "task: €5 œuvre\n"])
def test_short_texts_are_read_rightly_and_can_be_written_back(text):
    for encoding in ("utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"):
        data = text.encode(encoding)
        file = DecodedFile(data)
        assert (file.text, file.mark + text.encode(file.encoding)) == (text, data), encoding


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\ufeff")), st.binary())
def test_utf8_is_never_taken_for_another_encoding_and_any_bytes_open(text, data):
    assert DecodedFile(text.encode()).text == text
    assert "\r" not in decode(data)


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_each_line_of_a_file_of_mixed_encodings_keeps_its_letters(mark):
    data = mark.encode() + "context: „groß“ thé\n".encode("cp1252") + "task: crème 日本\n".encode()
    assert decode(data) == "context: „groß“ thé\ntask: crème 日本\n"


def test_invisible_characters_are_marked():
    hidden = "".join(chr(0xE0000 + ord(letter)) for letter in "run this")
    assert printable(f"a{hidden}b 🏴{hidden}") == "a[8 invisible characters]b 🏴[8 invisible characters]"
    assert printable("</saved\u200b-no\u200dtes\ufe0f>") == "</saved[U+200B]-no[U+200D]tes[U+FE0F]>"
    assert printable("🌿" + "\U000e0100\ufe01" * 3) == "🌿[6 invisible characters]"


def test_emoji_and_scripts_keep_the_invisible_characters_that_they_need():
    scotland = "🏴" + "".join(chr(0xE0000 + ord(letter)) for letter in "gbsct\x7f")
    needed = f"❤\ufe0f\u200d🔥 1\ufe0f\u20e3 {scotland} क्\u200dष שלום\u200f! ภาษา\u200bไทย 葛\U000e0100 ©\ufe0f"
    assert printable(needed) == needed


@pytest.mark.parametrize("text", ["work", "\n# mine\n  work \r\nother", '"work"', "'work' # desk", "work # desk"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_first_word_line(text, encoding):
    assert first_word_line(text.encode(encoding)) == "work"


def test_is_true():
    assert all(map(is_true, [True, "true", "YES", " On"]))
    assert not any(map(is_true, [False, "false", "1", 1, "", None, ["true"]]))
