"""Judge a value by its looks: drawn at random, made of words, a placeholder or code, or a password after all."""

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


# Recognise what stands where a secret could, and is none: a placeholder, a piece of code, a name or a term.


_PLACEHOLDER_WORDS = frozenset(
    (
        *("your", "yours", "example", "sample", "placeholder", "redacted", "dummy", "fake", "changeme", "changeit"),
        *("todo", "tbd", "here", "insert", "replace", "change", "hidden", "masked", "removed", "xxx"),
    )
)
# Words that often carry a number in a sentence about passwords: algorithms, standards, types and units.
_TECHNICAL_WORDS = word_set(
    "argon id bcrypt scrypt pbkdf sha md aes rsa hmac hs rs es ed gcm cbc base utf http https rfc nist iso cve oauth "
    "tls ssl fido pkcs ntlm scram varchar char int uint ipv k h fa x v password auth encoded hashed signed salted bit "
    "bits byte bytes chars characters digit digits ms s sec secs min mins m d day days hour hours kb mb gb st nd rd "
    "th t z b i"
)
_LETTERS_ONLY = {code: " " for code in range(128) if not chr(code).isalpha()}
_WITHOUT_JOINERS = dict.fromkeys(map(ord, "_-./:+=,"), " ")


def parts_of(value: str) -> list[str]:
    return value.translate(_WITHOUT_JOINERS).split()


def is_made_of_words(value: str) -> bool:
    return all(map(is_name_part, parts_of(value)))


def is_placeholder(value: str) -> bool:
    """Whether a value stands in for a secret, as `${TOKEN}`, `<your key>` and `changeme` do."""
    lowered = value.lower()
    if any(mark in lowered for mark in ("${", "$(", "{{", "#{", "%(", "...", "***", "xxxxxx", "[redacted]")):
        return True
    if value[0] + value[-1] in ("<>", "{}", "[]", "%%", "()", "@@") or value.startswith(("<", "{", "%s", "__")):
        return True
    if value[0] == "$" and ("->" in value or _is_variable(value[1:])):
        return True
    words = value.translate(_LETTERS_ONLY).split()
    # A random value may hold "tBd" between two digits.
    spelled = (
        word.lower()
        for word in words
        if (len(word) > 3 or len(words) < 5) and word[1:] in (word[1:].lower(), word[1:].upper())
    )
    return not lowered.strip("x*.-_#?") or not _PLACEHOLDER_WORDS.isdisjoint(spelled)


def is_code(value: str) -> bool:
    """A call, an index or a generic type."""
    if value.endswith(("(", "()")):
        return True
    head = value.lstrip("(*&!@").replace("[", "(").replace("<", "(").replace("{", "(").partition("(")
    name = head[0].replace("::", ".").replace("->", ".").replace("?.", ".").rstrip("!")
    is_path = all(part.isidentifier() for part in name.lstrip("$").split("."))
    if head[1]:
        return not name or (is_path and is_made_of_words(name))
    return is_path and (name != head[0].rstrip("!") or value[0] in "(*&!@") and not digits_of(value)


def is_reference(value: str) -> bool:
    """Whether a value says where the secret is kept."""
    if value.startswith(("~/", "./", "../", "arn:", "vault:", "env:", "file:")) or "://" in value:
        return True
    if value.startswith("/") and value.count("/") > 1 and value.split("/")[1].isalpha() and value.islower():
        return True
    return "/" in value and is_made_of_words(value)


def is_name(value: str) -> bool:
    """snake_case, dotted.name or hyphenated-words."""
    parts = value.replace(".", "_").replace("-", "_").split("_")
    return len(parts) > 1 and all(not part or (part.isalnum() and is_name_part(part)) for part in parts)


def is_constant(value: str) -> bool:
    return value.isupper() and "_" in value and is_name(value)


def is_name_part(part: str) -> bool:
    """A word, a short number, or words in camelCase with one number among them."""
    if part.isdigit():
        return len(part) < 12
    kinds = "".join("9" if char.isdigit() else "A" if char.isupper() else "a" for char in part[:80])
    numbers = kinds.count("a9") + kinds.count("A9") + kinds.startswith("9")
    return numbers <= 1 and kinds.count("9") <= 5 and kinds.count("aA") * 4 <= len(kinds)


def digits_of(value: str) -> str:
    return "".join(filter(str.isdigit, value))


def is_technical(value: str) -> bool:
    """Such as `argon2id`, `HTTP401`, `1200ms`, the error `E1045` and the ticket `PROJ-1234`."""
    code = value.rstrip("0123456789")
    if code != value and (code == "E" or (code[-1:] in ("-", "_") and code[:-1].isalpha() and code.isupper())):
        return len(value) - len(code) <= 5
    words = value.lower().translate(_LETTERS_ONLY).split()
    is_plain = "".join(parts_of(value)).isalnum() and len(digits_of(value)) <= 18
    return is_plain and bool(words) and _TECHNICAL_WORDS.issuperset(words) and not value.lower().startswith("password")


def is_commit_or_uuid(value: str) -> bool:
    has_length = 7 <= len(value) <= 12 or len(value) in (40, 64)
    return is_uuid(value) or (has_length and not value.strip("0123456789abcdef") and not value.isdigit())


def _is_variable(name: str) -> bool:
    """Judge what follows a `$`, since a generated password may begin with one too."""
    return name.replace(":", "_").replace(".", "_").isidentifier() and is_made_of_words(name)


# Judge the value that is given to a name such as `password`, or that stands in a login.


_NOT_PASSWORDS = frozenset(
    (
        *("password", "passwd", "pass", "pwd", "pw", "passphrase", "token", "mypassword", "yourpassword", "mypass"),
        *("password1", "password2", "none", "null", "true", "false", "string", "required", "optional", "undefined"),
        *("x-oauth-basic", "api_token", "access_token", "api_key", "current-password", "new-password"),
    )
)
_NAME_WORDS = ("pass", "pwd", "secret", "token", "key", "cred", "auth")


def is_login_password(value: str) -> bool:
    """Judge what stands after `user:` or in a command's option, where anything but a stand-in is a password."""
    port, query, _ = value.replace("#", "?").replace(",", "?").partition("?")
    if query and port.isdigit():
        return False
    return value.lower() not in _NOT_PASSWORDS and not is_placeholder(value) and not is_constant(value)


def is_token(value: str, shortest: int) -> bool:
    """Whether a value is long enough, and made by a machine rather than of words."""
    if len(value) < shortest or not value.isascii() or is_placeholder(value):
        return False
    return any(len(part) >= 8 and not is_name_part(part) for part in parts_of(value))


def assigned_length(name: str, sign: str, value: str, quoted: bool, in_query: bool) -> int:
    """How much of the value given to a name such as `password` is a secret; 0 for none."""
    if value[0] in ",;:)]}.=":
        return 0
    in_list = False
    if not quoted:
        if in_query and "=" in value.partition("&")[2]:
            value = value.partition("&")[0]
        if "=" in value.partition(";")[2]:  # a connection string goes on
            value = value.partition(";")[0]
        if not value or is_code(value) or is_placeholder(value):
            return 0
        in_list = value.endswith((",", ")", "):"))
        value = value.rstrip(".,;:)]}")
    if len(value) < 4 or is_placeholder(value) or is_reference(value) or is_technical(value):
        return 0
    if sign == " " and not digits_of(value):
        return 0
    for_people = _is_for_people(name)
    if not (for_people or quoted or "=" in sign) and is_commit_or_uuid(value):  # long_values.py weighs such a value
        return 0
    if " " in value:
        found = for_people and _is_passphrase(value)
    elif for_people:
        found = _is_password(value, name, sign, quoted, in_list)
    else:
        literal = quoted or (sign == "=" and name.isupper())
        if not literal and value.endswith(("Key", "Token")):  # a class, such as Ed25519PrivateKey
            return 0
        found = is_token(value, 12) or (
            (literal or not is_name(value))
            and (name.lower() != "token" or name.isupper())
            and _is_mixed(value, 8 if "secret" in name.lower() else 12)
        )
    return len(value) if found else 0


def spoken_length(name: str, value: str) -> int:
    """As `assigned_length`, for a sentence or a table. Any word may stand there, so the value must look the part."""
    value = value.rstrip(".,;:)]}*")
    letters = "".join(filter(str.isalpha, value))
    is_generated = len(value) >= 10 and is_random(letters) and not value.islower()
    if len(value) < 7 or len(letters) < 3 or not value.isascii() or not (digits_of(value) or is_generated):
        return 0
    is_address = "." in value and is_made_of_words(value.replace("@", "."))
    is_option = value.startswith(("-", "#")) or ("=" in value[:-2] and is_name_part(value.partition("=")[0]))
    harmless = (is_placeholder, is_code, is_reference, is_name, is_technical, is_commit_or_uuid)
    if is_address or is_option or any(test(value) for test in harmless):
        return 0
    return len(value) if _is_for_people(name) or is_token(value, 12) else 0


def _is_for_people(name: str) -> bool:
    """Whether a name is that of a password, which a person may have chosen."""
    return not name.lower().startswith(("secret", "token", "key", "auth"))


def _is_password(value: str, name: str, sign: str, quoted: bool, in_list: bool) -> bool:
    tight = sign == "=" and not in_list  # as in a shell or a URL; code has spaces, or a comma after an argument
    if value.lower().rstrip(":") in _NOT_PASSWORDS or is_constant(value) or len(value) < 6:
        return False
    if not value.isascii() and not digits_of(value):  # a label in another language
        return False
    names_itself = not digits_of(value) and any(word in value.lower() for word in _NAME_WORDS)
    if quoted:
        return not (names_itself and "secret" not in value.lower()) and not (value.istitle() and value.isalpha())
    if tight and name.isupper():  # a line of a .env file
        return True
    if value.isalpha():
        return (tight and len(value) >= 8 and not names_itself) or is_token(value, 12)
    if is_name(value):
        is_variable = "." in value or (sign.strip() == "=" and not tight)
        return is_token(value, 12) or (not is_variable and _is_mixed(value, 8))
    return bool(digits_of(value)) or any(mark in value.rstrip("!?") for mark in "!@#$%^&*")


def _is_passphrase(value: str) -> bool:
    """Whether several words in quotes are a passphrase. More often they are a prompt or a message."""
    words = value.split()
    if any(word in value.lower() for word in _NAME_WORDS) or not value.isascii():
        return False
    plain_english = not {"the", "a", "is", "be", "to", "not", "of", "for", "in", "or", "and"}.isdisjoint(words)
    return _is_mixed(words[0], 6) or (
        len(words) >= 3 and value.islower() and "".join(words).isalnum() and not plain_english
    )


def _is_mixed(value: str, shortest: int) -> bool:
    return len(value) >= shortest and len(digits_of(value)) >= 2 and any(map(str.isalpha, value))
