"""Judge the value that is given to a name such as `password`, or that stands in a login."""

from hyphae.records.secrets.harmless import (
    digits_of,
    is_code,
    is_commit_or_uuid,
    is_constant,
    is_made_of_words,
    is_name,
    is_name_part,
    is_placeholder,
    is_reference,
    is_technical,
    parts_of,
)
from hyphae.records.secrets.randomness import is_random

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
    if not (for_people or quoted or "=" in sign) and is_commit_or_uuid(value):  # labels.py weighs such a value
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
