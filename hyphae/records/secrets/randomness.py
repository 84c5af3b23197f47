"""Tell a value that a machine drew at random from one that is made of words."""

# For each letter, those that commonly follow it. These are the 240 most frequent pairs in the vocabulary of Python's
# standard library: nine in ten pairs of a word are among them, and a third of random pairs.
_FOLLOWERS = (
    "a:bcdgiklmnprstuvwy b:aeilorsu c:acehiklorstu d:adeilorsu e:acdefgilmnoprstvwxy f:aefilortu g:aehilnrsu h:aeiot "
    "i:abcdefglmnoprstvz j:eu k:eis l:adeilostuy m:abeimopsu n:acdefgiklnostuv o:bcdfgiklmnoprstuvw p:aeiloprstuy q:u "
    "r:acdefgilmnoprstuy s:acehilopstuwy t:acehilmoprstuy u:abceilmnprst v:aei w:aeiors x:ept y:ps z:e"
)
_COMMON_PAIRS = frozenset(entry[0] + letter for entry in _FOLLOWERS.split() for letter in entry[2:])
_JUDGED_LENGTH = 120
# The share of orderly pairs is about 0.2 at random, and over 0.55 in most identifiers. Those with a lower share are
# mostly abbreviations, in snake_case or camelCase, so a value in short pieces must stay further below.
_MOST_ORDERLY, _MOST_ORDERLY_IN_SHORT_PIECES = 0.5, 0.4
_JOINERS = dict.fromkeys(map(ord, "_-./+~%:=,"), " ")
_CASES = str.maketrans("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789", "a" * 26 + "A" * 26 + "9" * 10)


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def pieces_of(value: str) -> list[str]:
    """The parts of a value between its punctuation."""
    return value.translate(_JOINERS).split()


def shape_of(value: str) -> str:
    """`a`, `A` or `9` in place of each small letter, capital and digit."""
    return value.translate(_CASES)


def is_random(value: str) -> bool:
    """Whether few neighbouring characters stand as they would in a word, a number or an alphabet."""
    pairs = orderly = 0
    pieces = pieces_of(value[:_JUDGED_LENGTH])
    for piece in pieces:
        repeats = sum(map(str.__eq__, piece, piece[1:]))  # padding, which says nothing either way
        pairs += len(piece) - 1 - repeats
        orderly += sum(map(_is_orderly, piece, piece[1:])) - repeats
    is_camel_case = 7 * shape_of(value[:_JUDGED_LENGTH]).count("Aaa") >= pairs
    most = _MOST_ORDERLY if pairs >= max(11 * len(pieces), 20) and not is_camel_case else _MOST_ORDERLY_IN_SHORT_PIECES
    return pairs >= 4 * len(pieces) > 0 and orderly < most * pairs


def is_word(piece: str) -> bool:
    """Whether a piece is a word or an abbreviation such as `src`, perhaps with a short number after it."""
    letters = piece.rstrip("0123456789")
    if not 3 <= len(letters) <= 30 or len(piece) - len(letters) > 4 or not letters.isalpha():
        return False
    return (len(letters) <= 4 and letters.islower()) or reads_as_word(letters)


def reads_as_word(letters: str) -> bool:
    """Whether about three in four of the pairs of letters are common ones."""
    return 4 * sum(map(_is_orderly, letters, letters[1:])) >= 3 * (len(letters) - 1) - (len(letters) > 5)


def is_hexadecimal(value: str) -> bool:
    """Of one letter case, and with both digits and letters."""
    is_of_one_case = not value.strip("0123456789abcdef") or not value.strip("0123456789ABCDEF")
    return is_of_one_case and not value.isdigit() and not value.isalpha() and len(set(value)) > 5


def is_uuid(value: str) -> bool:
    return len(value) == 36 and value[8:24:5] == "----" and is_hexadecimal(value.replace("-", ""))


def words_of(text: str) -> list[str]:
    """The words of prose or code in lower case, with snake_case and camelCase taken apart."""
    shape, words, start = shape_of(text) + " ", [], -1
    for at, kind in enumerate(shape):
        is_inside = kind in "aA9"
        begins_anew = kind == "A" and (shape[at - 1] != "A" or shape[at + 1] == "a")
        if start >= 0 and (begins_anew or not is_inside):
            words.append(text[start:at].lower())
            start = -1
        if start < 0 and is_inside:
            start = at
    return words


def _is_orderly(first: str, second: str) -> bool:
    if 0 <= ord(second) - ord(first) <= 1:
        return True
    if first <= "9" or second <= "9":
        return first <= "9" and second <= "9"
    return not (first >= "a" > second) and (first + second).lower() in _COMMON_PAIRS
