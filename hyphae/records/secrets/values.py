"""Judge a value that stands where a secret could: it may as well be a placeholder, a word or a piece of code."""

from hyphae.records.secrets.randomness import is_random, is_uuid

_PLACEHOLDER_WORDS = frozenset(
    (
        *("your", "yours", "example", "sample", "placeholder", "redacted", "dummy", "fake", "changeme", "changeit"),
        *("todo", "tbd", "here", "insert", "replace", "change", "hidden", "masked", "removed", "xxx"),
    )
)
_NOT_PASSWORDS = frozenset(
    (
        *("password", "passwd", "pass", "pwd", "pw", "passphrase", "token", "mypassword", "yourpassword", "mypass"),
        *("password1", "password2", "none", "null", "true", "false", "string", "required", "optional", "undefined"),
        *("x-oauth-basic", "api_token", "access_token", "api_key", "current-password", "new-password"),
    )
)
# Words that often carry a number in a sentence about passwords: algorithms, standards, types and units.
_TECHNICAL_WORDS = frozenset(
    "argon id bcrypt scrypt pbkdf sha md aes rsa hmac hs rs es ed gcm cbc base utf http https rfc nist iso cve oauth "
    "tls ssl fido pkcs ntlm scram varchar char int uint ipv k h fa x v password auth encoded hashed signed salted bit "
    "bits byte bytes chars characters digit digits ms s sec secs min mins m d day days hour hours kb mb gb st nd rd "
    "th t z b i".split()
)
_NAME_WORDS = ("pass", "pwd", "secret", "token", "key", "cred", "auth")
_LETTERS_ONLY = {code: " " for code in range(128) if not chr(code).isalpha()}
_WITHOUT_JOINERS = dict.fromkeys(map(ord, "_-./:+=,"), " ")


def is_placeholder(value: str) -> bool:
    """Whether a value stands in for a secret, as `${TOKEN}`, `<your key>` and `changeme` do."""
    lowered = value.lower()
    if any(mark in lowered for mark in ("${", "$(", "{{", "#{", "%(", "...", "***", "xxxxxx", "[redacted]")):
        return True
    if value[0] + value[-1] in ("<>", "{}", "[]", "%%", "()", "@@") or value.startswith(("<", "{", "%s", "__")):
        return True
    if value[0] == "$" and _is_variable(value[1:]):
        return True
    words = value.translate(_LETTERS_ONLY).split()
    # A random value may hold "tBd" between two digits.
    spelled = (word.lower() for word in words if (len(word) > 3 or len(words) < 5) and word[1:] in (word[1:].lower(), word[1:].upper()))
    return not lowered.strip("x*.-_#?") or not _PLACEHOLDER_WORDS.isdisjoint(spelled)


def is_login_password(value: str) -> bool:
    """Judge what stands after `user:` or in a command's option, where anything but a stand-in is a password."""
    port, query, _ = value.replace("#", "?").replace(",", "?").partition("?")
    if query and port.isdigit():
        return False
    return value.lower() not in _NOT_PASSWORDS and not is_placeholder(value) and not _is_constant(value)


def is_token(value: str, shortest: int) -> bool:
    """Whether a value is long enough, and made by a machine rather than of words."""
    if len(value) < shortest or not value.isascii() or is_placeholder(value):
        return False
    return any(len(part) >= 8 and not _is_word(part) for part in value.translate(_WITHOUT_JOINERS).split())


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
        if not value or _is_code(value) or is_placeholder(value):
            return 0
        in_list = value.endswith((",", ")", "):"))
        value = value.rstrip(".,;:)]}")
    if len(value) < 4 or is_placeholder(value) or _is_reference(value) or _is_technical(value):
        return 0
    if not quoted and sign.strip() != "=" and _is_commit_or_uuid(value):  # long_values.py weighs their surroundings
        return 0
    if sign == " " and not _digits(value):
        return 0
    for_people = _is_for_people(name)
    if " " in value:
        found = for_people and _is_passphrase(value)
    elif for_people:
        found = _is_password(value, name, sign, quoted, in_list)
    else:
        literal = quoted or (sign == "=" and name.isupper())
        if not literal and value.endswith(("Key", "Token")):  # a class, such as Ed25519PrivateKey
            return 0
        found = is_token(value, 12) or (
            (literal or not _is_name(value))
            and (name.lower() != "token" or name.isupper())
            and _is_mixed(value, 8 if "secret" in name.lower() else 12)
        )
    return len(value) if found else 0


def spoken_length(name: str, value: str) -> int:
    """As `assigned_length`, for a sentence or a table. Any word may stand there, so the value must look the part."""
    value = value.rstrip(".,;:)]}*")
    is_generated = len(value) >= 10 and is_random("".join(filter(str.isalpha, value))) and not value.islower()
    if len(value) < 7 or not (_digits(value) or is_generated) or not value.isascii() or sum(map(str.isalpha, value)) < 3:
        return 0
    is_address = "." in value and all(map(_is_word, value.replace("@", ".").translate(_WITHOUT_JOINERS).split()))
    if is_address or is_placeholder(value) or _is_code(value) or _is_reference(value) or _is_name(value):
        return 0
    if _is_technical(value) or _is_commit_or_uuid(value) or value.startswith(("-", "#")) or "=" in value[:-2] and _is_word(value.partition("=")[0]):
        return 0
    return len(value) if _is_for_people(name) or is_token(value, 12) else 0


def _is_for_people(name: str) -> bool:
    """Whether a name is that of a password, which a person may have chosen."""
    return not name.lower().startswith(("secret", "token", "key", "auth"))


def _is_technical(value: str) -> bool:
    """Such as `argon2id`, `HTTP401` and `1200ms`."""
    words = value.lower().translate(_LETTERS_ONLY).split()
    is_plain = "".join(value.translate(_WITHOUT_JOINERS).split()).isalnum()
    return bool(words) and is_plain and len(_digits(value)) <= 18 and _TECHNICAL_WORDS.issuperset(words) and not value.lower().startswith("password")


def _is_commit_or_uuid(value: str) -> bool:
    return is_uuid(value) or ((7 <= len(value) <= 12 or len(value) in (40, 64)) and not value.strip("0123456789abcdef") and not value.isdigit())


def _is_variable(name: str) -> bool:
    """What follows a `$`. A generated password may begin with one too."""
    return name.replace(":", "_").replace(".", "_").isidentifier() and all(map(_is_word, name.translate(_WITHOUT_JOINERS).split()))


def _is_password(value: str, name: str, sign: str, quoted: bool, in_list: bool) -> bool:
    tight = sign == "=" and not in_list  # as in a shell or a URL; code has spaces, or a comma after an argument
    if value.lower().rstrip(":") in _NOT_PASSWORDS or _is_constant(value) or len(value) < 6:
        return False
    if not value.isascii() and not _digits(value):  # a label in another language
        return False
    names_itself = not _digits(value) and any(word in value.lower() for word in _NAME_WORDS)
    if quoted:
        return not (names_itself and "secret" not in value.lower()) and not (value.istitle() and value.isalpha())
    if tight and name.isupper():  # a line of a .env file
        return True
    if value.isalpha():
        return (tight and len(value) >= 8 and not names_itself) or is_token(value, 12)
    if _is_name(value):
        is_variable = "." in value or (sign.strip() == "=" and not tight)
        return is_token(value, 12) or (not is_variable and _is_mixed(value, 8))
    return bool(_digits(value)) or any(mark in value.rstrip("!?") for mark in "!@#$%^&*")


def _is_passphrase(value: str) -> bool:
    """Several words in quotes are more often a prompt or a message."""
    words = value.split()
    if any(word in value.lower() for word in _NAME_WORDS) or not value.isascii():
        return False
    plain_english = not {"the", "a", "is", "be", "to", "not", "of", "for", "in", "or", "and"}.isdisjoint(words)
    return _is_mixed(words[0], 6) or (
        len(words) >= 3 and value.islower() and "".join(words).isalnum() and not plain_english
    )


def _is_code(value: str) -> bool:
    """A call, an index or a generic type."""
    if value.endswith(("(", "()")):
        return True
    head = value.lstrip("(*&!@").replace("[", "(").replace("<", "(").replace("{", "(").partition("(")
    name = head[0].replace("::", ".").replace("->", ".").replace("?.", ".").rstrip("!")
    is_path = all(part.isidentifier() for part in name.lstrip("$").split("."))
    if head[1]:
        return not name or (is_path and all(map(_is_word, name.translate(_WITHOUT_JOINERS).split())))
    return is_path and (name != head[0].rstrip("!") or value[0] in "(*&!@") and not _digits(value)


def _is_reference(value: str) -> bool:
    """Says where the secret is kept."""
    if value.startswith(("~/", "./", "../", "arn:", "vault:", "env:", "file:")) or "://" in value:
        return True
    return "/" in value and all(_is_word(part) for part in value.translate(_WITHOUT_JOINERS).split())


def _is_name(value: str) -> bool:
    """snake_case, dotted.name or hyphenated-words."""
    parts = value.replace(".", "_").replace("-", "_").split("_")
    return len(parts) > 1 and all(not part or (part.isalnum() and _is_word(part)) for part in parts)


def _is_constant(value: str) -> bool:
    return value.isupper() and "_" in value and _is_name(value)


def _is_mixed(value: str, shortest: int) -> bool:
    return len(value) >= shortest and len(_digits(value)) >= 2 and any(map(str.isalpha, value))


def _is_word(part: str) -> bool:
    """A word, a short number, or words in camelCase with one number among them."""
    if part.isdigit():
        return len(part) < 12
    kinds = "".join("9" if char.isdigit() else "A" if char.isupper() else "a" for char in part[:80])
    numbers = kinds.count("a9") + kinds.count("A9") + kinds.startswith("9")
    return numbers <= 1 and kinds.count("9") <= 5 and kinds.count("aA") * 4 <= len(kinds)


def _digits(value: str) -> str:
    return "".join(filter(str.isdigit, value))
