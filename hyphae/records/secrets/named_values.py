"""Find secrets by their names: the value in `password = ...`, in any syntax, in a sentence or in a table."""

from __future__ import annotations

import re
from collections.abc import Iterator

from hyphae.records.secrets import values
from hyphae.records.secrets.labels import HARMLESS_KINDS
from hyphae.records.secrets.randomness import words_of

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
    rf"|\s{{1,40}}+(?:\{{\s{{1,40}}+default|value|content) ?[:=] ?"  # Terraform, Kubernetes, an XML attribute
    r"|</(?:key|name)>\s{0,40}+<(?:string|value)>|>(?=[^<\s]{4,100}</))"  # an XML element
    rf"|(?P<hint>{_SPACE}(?:\|\|?|\?\?|→|->|–|—|- |is |or (?=[\"'])|[,(](?= ?[\"']))?{_SPACE}))"
)
_JUDGED_LENGTH = 120  # of a value; the rest of a longer one shares its fate
_ASSIGNMENT = (
    rf"(?i){_NAME}{_LINK}(?P<quote>{QUOTES})"
    rf"(?P<value>{VALUE_CHAR}{{4,{_JUDGED_LENGTH}}})"
)
# "The password for staging is X", "password (admin): X", "reset the password to X".
_SENTENCE = (
    rf"(?i){_NAME}(?:\*\*|__)?"
    r"(?:,? (?:for|of|on|in|at|is|was|has|it's|\([^()\n]{1,30}\))(?:[ ,][^\s:]{1,40}){0,6}?)?"
    rf"(?P<hint>,? (?:is|was|now|to|=|→)|:(?:\*\*)?) {QUOTES}\*{{0,2}}(?P<value>{VALUE_CHAR}{{6,{_JUDGED_LENGTH}}})"
)
_SETTING_VERBS = ("set", "chang", "rotat", "updat", "switch")
_DIGITS = frozenset("0123456789")
_SIGNS = frozenset("=:\"'>|：")
_REACH = 100
_LONGEST_MATCH = 300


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
    """Where a name may begin that is followed by a long word with a digit in it, or, for a password, by a sign."""
    for stem in _STEMS:
        at = lowered.find(stem)
        while at >= 0:
            after = lowered[at : _end_of_reach(lowered, at)]
            has_sign = stem in _PASSWORD_STEMS and not _SIGNS.isdisjoint(after[:30])
            if has_sign or (not _DIGITS.isdisjoint(after) and any(map(_may_be_value, after.split()))):
                yield at
            at = lowered.find(stem, at + len(stem))


def _may_be_value(word: str) -> bool:
    return len(word) >= 6 and not _DIGITS.isdisjoint(word)


def _end_of_reach(lowered: str, at: int) -> int:
    """How far a name's value may stand: on its line, or on the next in XML, Kubernetes and Terraform."""
    end = lowered.find("\n", at, at + _REACH)
    if end < 0:
        return at + _REACH
    goes_on = "value" in lowered[end : end + 40] or lowered[end - 1] in "{>"
    return end + _REACH if goes_on else end


class _Reader:
    """Reads the value after each name in one text."""

    def __init__(self, text: str) -> None:
        import re

        self._text, self._compile = text, re.compile
        self._last_found = range(0)  # a name inside a secret needs no look
        self._harmless: set[str] = set()  # stretches that have been judged, for text that repeats itself

    def value_after(self, at: int) -> tuple[int, int] | None:
        text = self._text
        before = text[max(0, at - 30) : at]
        stretch = f"{before}\0{text[at : at + _LONGEST_MATCH]}"
        if at in self._last_found or stretch in self._harmless or not _is_telling(text[at : at + 12], before):
            return None
        match = self._compile(_ASSIGNMENT).match(text, at)
        length = self._assigned_length(match, before) if match else 0
        if not length and " " in text[at : at + 14] and not text[at : at + 3].lower().startswith(("key", "aut")):
            match = self._compile(_SENTENCE).match(text, at)
            length = _spoken_length(match, before) if match else 0
        if not (match and length):
            self._harmless.add(stretch)
            return None
        start = match.start("value")
        end = start + length
        if length >= _JUDGED_LENGTH - 10:
            end += len(self._read(f"{VALUE_CHAR}*", end))
        self._last_found = range(start, end)
        return start, end

    def _assigned_length(self, match: re.Match[str], before: str) -> int:
        name, sign, value, quoted = match["name"], match["sign"], match["value"], bool(match["quote"])
        if sign is None and not (quoted and match["hint"].strip() == "is" and self._is_phrase(match)):
            return _hinted_length(match, before)
        sign = sign or ":"
        if sign.endswith(">") and "=" not in sign:  # the content of an XML element
            value, quoted = value.partition("</")[0], True
        elif quoted:
            value = self._read(f"(?:{VALUE_CHAR}| ){{0,200}}", match.start("value")).rstrip()
        in_query = before.endswith(("?", "&", "_"))
        return values.assigned_length(name, sign, value, quoted, in_query) if value else 0

    def _is_phrase(self, match: re.Match[str]) -> bool:
        return self._text.startswith(" ", match.end("value"))

    def _read(self, pattern: str, at: int) -> str:
        match = self._compile(pattern).match(self._text, at)
        return match[0] if match else ""


def _hinted_length(match: re.Match[str], before: str) -> int:
    """The length of the secret after a name with no sign: `--password X`, `setPassword("X")`, `| password | X |`."""
    name, hint, value, quoted = match["name"], match["hint"].strip(), match["value"], bool(match["quote"])
    is_setter = hint == "(" and before.lower().endswith(("set", "set_", "with", "with_"))
    if not (match["hint"] or quoted) or (hint == "(" and not is_setter):
        return 0
    is_flag = not hint and before.rpartition(" ")[2].rpartition("\n")[2].lstrip("`\"'").startswith("--")
    is_keyword = not hint and name.isupper() and name.startswith("PASS")  # SQL's PASSWORD 'X', or a #define
    if is_flag or hint == "is" or (quoted and (is_setter or is_keyword)):
        is_literal = quoted and hint != "is"  # a sentence quotes ordinary words too
        return values.assigned_length(name, "=" if is_literal else " ", value, quoted, in_query=False)
    return values.spoken_length(name, value if quoted else value.partition("|")[0])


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
            columns = [
                at for at, cell in enumerate(cells) if cell.endswith(("password", "passphrase")) or cell == "pass"
            ]
        elif columns:
            cell_start = start
            for column, cell in enumerate(line.split("|")):
                value = cell.strip(" `*\r")
                if column in columns and " " not in value and (length := values.spoken_length("password", value)):
                    yield cell_start + cell.find(value), cell_start + cell.find(value) + length
                cell_start += len(cell) + 1
        start, previous = start + len(line) + 1, line
