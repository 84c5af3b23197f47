"""Find secrets by their names: the value in `password = ...`, in any syntax, in a sentence or in a table."""

from __future__ import annotations

from hyphae.records.secrets import values
from hyphae.records.secrets.labels import HARMLESS_KINDS
from hyphae.records.secrets.randomness import words_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

    Spans = Iterator[tuple[int, int]]

QUOTES = r"""(?:\\{0,8}["'`]){0,8}+"""
# Letters, digits and ASCII punctuation, less quotes and the backslash.
VALUE_CHAR = r"[\w!#-&(-/:-@\[\]^{-~]"

_FOREIGN_PASSWORDS = ("kennwort", "contraseña", "senha", "wachtwoord", "пароль", "密码", "パスワード")
# Every name holds one of these. Only for the first group is a value without digits worth a look.
_PASSWORD_STEMS = ("pass", "pw", "psk", *_FOREIGN_PASSWORDS)
_STEMS = (*_PASSWORD_STEMS, "secret", "token", "key", "auth")
_NAME = (
    rf"(?P<name>pass(?:words?|wd|phrase|wort|code|e)?|pwd?|psk|{'|'.join(_FOREIGN_PASSWORDS)}"
    r"|secret(?:[_-]?key(?:[_-]?base)?)?|token|key|auth)"
    r"(?:[_.-]?(?:prod(?:uction)?|staging|dev|test|live|local|old|new|value|[0-9]{1,2}))?(?![a-z0-9_])"
)
_SECRET_KEYS = ("api", "access", "private", "account", "auth", "app", "signing", "encryption", "master", "license")
_OTHER_PASSES = ("first", "second", "third", "last", "next", "render", "per", "by")
_SPACE = r"[ \t]{0,40}+"
# What joins a name to its value. After a `sign` comes a value. After a `hint` may as well come any other word.
_LINK = (
    rf"{QUOTES}\]?(?:\*\*|__)?(?:"
    rf"(?P<sign>{_SPACE}(?::=|=>|=(?!=)){_SPACE}"
    rf"|{_SPACE}:{_SPACE}&?[a-z][\w\[\]<>.?| ]{{1,24}}? = (?=[\"'])"  # with a type
    rf"|:-(?!\s)|{_SPACE}(?::(?!:)|：)(?:(?:\*\*|__|\*)(?= ))?{_SPACE}"
    rf"|\s{{1,40}}+(?:value|content) ?[:=] ?|</(?:key|name)>\s{{0,40}}+<(?:string|value)>|>(?=[^<\s]{{4,100}}</))"
    rf"|(?P<hint>{_SPACE}(?:\|\|?|\?\?|→|->|–|—|- |is |or (?=[\"'])|[,(](?= ?[\"']))?{_SPACE}))"
)
_JUDGED_LENGTH = 120  # of a value; the rest of a longer one shares its fate
_ASSIGNMENT = rf"(?i){_NAME}{_LINK}(?P<quote>{QUOTES}|\*\*(?=\w{VALUE_CHAR}+\*\*))(?P<value>{VALUE_CHAR}{{4,{_JUDGED_LENGTH}}})"
# "The password for staging is X", "password (admin): X", "reset the password to X".
_SENTENCE = (
    rf"(?i){_NAME}(?:\*\*|__)?(?:,? (?:for|of|on|in|at|is|was|has|it's|\([^()\n]{{1,30}}\))(?:[ ,][^\s:]{{1,40}}){{0,6}}?)?"
    rf"(?P<hint>,? (?:is|was|now|to|=|→)|:(?:\*\*)?) (?P<quote>{QUOTES})(?P<value>{VALUE_CHAR}{{6,{_JUDGED_LENGTH}}})"
)
_SETTING_VERBS = ("set", "chang", "rotat", "updat", "switch")
_DIGIT_MASK = bytes(ord("9") if 48 <= code <= 57 else ord("a") if chr(code).isalpha() else 32 for code in range(256))
_WINDOW = 100


def may_name_secret(key: str) -> bool:
    """Whether a record's key could make a secret of its value."""
    return any(stem in key.lower() for stem in _STEMS)


def find_named_values(text: str) -> Spans:
    """The start and end of each. `re` is loaded only for a name that something like a value follows."""
    lowered = text.replace("İ", "I").lower()  # the one letter whose lower case is longer
    reader = None
    for at in _likely_names(lowered):
        reader = reader or _Reader(text)
        if span := reader.value_after(at):
            yield span
    if "|" in text and "--" in text and "pass" in lowered:
        yield from _password_columns(text)


def _likely_names(lowered: str) -> Iterator[int]:
    mask = b""
    for stem in _STEMS:
        at, is_password = lowered.find(stem), stem in _PASSWORD_STEMS
        while at >= 0:
            mask = mask or lowered.encode("ascii", "replace").translate(_DIGIT_MASK)
            end = lowered.find("\n", at, at + _WINDOW)
            end = at + _WINDOW if end < 0 else end + _WINDOW * ("value" in lowered[end : end + 40] or "</" in lowered[at:end])
            has_mixed_word = mask.find(b"a9", at, end) >= 0 or mask.find(b"9a", at, end) >= 0
            if has_mixed_word or (is_password and any(map(lowered[at : min(at + 30, end)].__contains__, "=:\"'>|："))):
                yield at
            at = lowered.find(stem, at + len(stem))


class _Reader:
    def __init__(self, text: str) -> None:
        import re

        self._text = text
        self._assignment = re.compile(_ASSIGNMENT)
        self._found = range(0)  # the last value: a name inside it needs no look

    def value_after(self, at: int) -> tuple[int, int] | None:
        if at in self._found:
            return None
        text = self._text
        before = text[max(0, at - 30) : at]
        if not _is_telling(text[at : at + 12], before):
            return None
        match = self._assignment.match(text, at)
        length = self._assigned_length(match, before) if match else 0
        if not length and text[at : at + 1] in "pPsStT" and " " in text[at : at + 13]:
            import re

            match = re.compile(_SENTENCE).match(text, at)
            length = _spoken_length(match, before) if match else 0
        if not (match and length):
            return None
        start = match.start("value")
        end = start + length
        if length >= _JUDGED_LENGTH - 10:
            end = self._matched(f"{VALUE_CHAR}*", end).end()
        self._found = range(start, end)
        return start, end

    def _assigned_length(self, match: re.Match[str], before: str) -> int:
        name, value, quoted = match["name"], match["value"], bool(match["quote"].strip("*"))
        if match["quote"] == "**":
            value = value.partition("**")[0]
        if match["sign"] is None:
            hint = match["hint"].strip()
            is_call = hint == "(" and before.lower().endswith(("set", "set_", "with", "with_"))
            if not match["hint"] and not quoted or (hint == "(" and not is_call):
                return 0
            is_flag = not hint and before.rpartition(" ")[2].rpartition("\n")[2].lstrip("`\"'").startswith("--")
            if is_flag or hint == "is" or (quoted and (is_call or (not hint and name.isupper()))):
                return values.assigned_length(name, "=" if quoted else " ", value, quoted, in_query=False)
            return values.spoken_length(name, value if quoted else value.partition("|")[0])
        sign = match["sign"]
        if sign.endswith(">") and "=" not in sign:
            value, quoted = value.partition("</")[0], True
        elif quoted:
            value = self._matched(f"(?:{VALUE_CHAR}| ){{0,200}}", match.start("value"))[0].rstrip()
        return values.assigned_length(name, sign, value, quoted, in_query=before.endswith(("?", "&", "_")))

    def _matched(self, pattern: str, at: int) -> re.Match[str]:
        """For a pattern that also matches nothing."""
        import re

        match = re.compile(pattern).match(self._text, at)
        assert match
        return match


def _is_telling(name: str, before: str) -> bool:
    """Whether the word that begins `name` stands for a secret, given the text before it."""
    lowered, kind = name.lower(), before.lower().rstrip("_- ")
    if lowered.startswith("key"):
        return kind.endswith(_SECRET_KEYS)
    if lowered.startswith("auth"):
        return before.endswith("_")
    if lowered.startswith("passe"):
        return kind.endswith("mot de")
    is_short = lowered.startswith(("pass", "pw", "psk")) and not lowered.startswith(("passw", "passph", "passc", "pwd"))
    if is_short and before[-1:].isalpha() and not (name[0].isupper() or kind.endswith(("require", "store", "db"))):
        return False
    is_bare_pass = is_short and lowered.startswith("pass") and before[-1:] in ("", " ", "\n", "\t")
    if is_bare_pass and name[4:6].strip()[:1] not in (":", "="):  # "pass x2 to it"
        return False
    if lowered.startswith("token"):
        return HARMLESS_KINDS.isdisjoint(words_of(before)[-1:])
    return not (is_short and kind.endswith(_OTHER_PASSES)) and not (before.endswith(":") and name.startswith("secret:"))


def _spoken_length(match: re.Match[str], before: str) -> int:
    said = (before + match.string[match.start() : match.start("value")]).lower()
    if match["hint"].strip(", ") == "to" and not any(verb in said for verb in _SETTING_VERBS):
        return 0
    return values.spoken_length(match["name"], match["value"])


def _password_columns(text: str) -> Spans:
    """The cells below a Markdown table's heading "password"."""
    start, previous = 0, ""
    columns: list[int] = []
    for line in text.split("\n"):
        if "|" not in line:
            columns = []
        elif "--" in line and not line.strip("|:-+ \t\r"):
            cells = (cell.strip(" *`").lower() for cell in previous.split("|"))
            columns = [at for at, cell in enumerate(cells) if cell.endswith(("password", "passphrase")) or cell == "pass"]
        elif columns:
            cell_start = start
            for column, cell in enumerate(line.split("|")):
                value = cell.strip(" `*\r")
                if column in columns and " " not in value and (length := values.spoken_length("password", value)):
                    yield cell_start + cell.find(value), cell_start + cell.find(value) + length
                cell_start += len(cell) + 1
        start, previous = start + len(line) + 1, line
