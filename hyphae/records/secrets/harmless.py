"""Recognise what stands where a secret could, and is none: a placeholder, a piece of code, a name or a term."""

from hyphae.records.secrets.randomness import is_uuid, word_set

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
