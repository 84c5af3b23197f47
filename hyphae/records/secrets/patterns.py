"""Find secrets by their names (`password = ...`) and by the syntax around them (keys, URLs, headers and logins).

Compiling every pattern would cost a hook milliseconds, so each waits for a substring test. Each is bounded or consumes
what it scans, so time is linear. A value ends at a quote or a backslash, so it is the same once YAML quotes it.
"""

import re
from collections.abc import Iterator

from hyphae.records.secrets import values
from hyphae.records.secrets.long_values import HARMLESS_KINDS
from hyphae.records.secrets.providers import is_stand_in
from hyphae.records.secrets.values import words_of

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
    """The start and end of each."""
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
        self._text = text
        self._last_found = range(0)  # a name inside a secret needs no look
        self._harmless: set[str] = set()  # stretches that have been judged, for text that repeats itself

    def value_after(self, at: int) -> tuple[int, int] | None:
        text = self._text
        before = text[max(0, at - 30) : at]
        stretch = f"{before}\0{text[at : at + _LONGEST_MATCH]}"
        if at in self._last_found or stretch in self._harmless or not _is_telling(text[at : at + 12], before):
            return None
        match = re.compile(_ASSIGNMENT).match(text, at)
        length = self._assigned_length(match, before) if match else 0
        if not length and " " in text[at : at + 14] and not text[at : at + 3].lower().startswith(("key", "aut")):
            match = re.compile(_SENTENCE).match(text, at)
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
        match = re.compile(pattern).match(self._text, at)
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


# Find secrets by the syntax around them: private keys, URLs, headers, and logins in commands and calls.


_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_URL_CHAR = r"[\w!#-&(-.;-?^{-~]"  # letters, digits and ASCII punctuation, less quotes and \ / : @ [ ]
_KEY_GAP = r"""(?:[\s"',+#>]|\\++[nrt\s"']|-(?!-))"""
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_KEY_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}"
    rf"(?:{_KEY_GAP}*+(?=[A-Za-z0-9/]{{3}})(?:[A-Za-z0-9/=.]|{_KEY_GAP})*+-{{5,6}}END [A-Z0-9 ]{{0,50}}-----"
    rf"|(?:{_KEY_GAP}*+[A-Za-z0-9+/=]{{20,}}+)++)"
)
# The user's own key, also with one character wrong, missing or doubled, and where a line was wrapped after a hyphen.
_HYPHAE_KEY = r"(?ai)hyphae(?:-\s{0,20}+[0-9a-z]{3,5}(?![0-9a-z])){8}"
# A substring, and a pattern whose group is a token.
_TOKENS_IN_PLACE = (
    ("hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{24,})"),
    ("/api/webhooks/", r"/api/webhooks/\d{10,30}/([\w-]{40,})"),  # Discord
    (":AA", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),  # Telegram
    ("webhook.office.com/", r"/IncomingWebhook/([\w/-]{32,})"),  # Teams
    ("sig=", r"[?&]sig=([\w%+/=]{30,})"),  # Azure's signed URLs
)
_VALUE = rf"{QUOTES}({VALUE_CHAR}{{4,200}}+)"
_ARGUMENTS = r"(?: [^\s|;&]{1,100}+){0,12}?"
_NO_IDS = rf"(?!{QUOTES}\d{{1,6}}:\d{{1,6}}(?!\w))"  # as in `docker run -u 1000:1000`
_LOGIN_CALL = rf"""\( ?[\w"'@.-]{{1,80}}+, ?(?=\\?["']){_VALUE}(?=\\?["'])"""
# Substrings that must all be in the lower-case text, and a pattern whose group is a password unless it is a stand-in.
_LOGINS = (
    (("curl ", " -u"), rf" -u ?{_NO_IDS}{QUOTES}[\w.@-]{{1,80}}+:{_VALUE}"),
    (("curl ", " --user"), rf" --user[ =]{_NO_IDS}{QUOTES}[\w.@-]{{1,80}}+:{_VALUE}"),
    (("mysql", " -p"), rf"\bmysql\w{{0,8}}{_ARGUMENTS} -p{_VALUE}"),
    (("mariadb", " -p"), rf"\bmariadb{_ARGUMENTS} -p{_VALUE}"),
    (("mongo", " -p "), rf"(?<![:/])\bmongo(?:sh|dump|restore)? -[^\sp]{{1,20}}{_ARGUMENTS} -p (?![\d:]+\s){_VALUE}"),
    ((" login ", " -p "), rf"\b(?:docker|podman|az|oc|cf|registry) login{_ARGUMENTS} -p {_VALUE}"),
    (("sshpass -p",), rf"sshpass -p ?{_VALUE}"),
    (("redis-cli", " -a "), rf"redis-cli{_ARGUMENTS} -a {_VALUE}"),
    (("echo ", "| sudo -s"), rf"echo {_VALUE}{QUOTES} \| sudo -S"),
    (("echo ", "--password-stdin"), rf"echo (?:-n )?{_VALUE}{QUOTES} \|{_ARGUMENTS} --password-stdin"),
    (("identified ",), rf"(?:IDENTIFIED|(?<=['`] )identified) (?i:(?:with \w{{1,40}} )?by) (?=\\?[\"']){_VALUE}"),
    (("auth=(",), f"auth={_LOGIN_CALL}"),
    (("basicauth(",), f"BasicAuth{_LOGIN_CALL}"),
    ((".login(",), rf"\.login{_LOGIN_CALL}"),
    (("credential", '("'), f"Credentials?{_LOGIN_CALL}"),
    (("getconnection(",), rf"getConnection\([^\s,]{{1,200}}+, ?[^\s,]{{1,80}}+, ?(?=\\?\"){_VALUE}"),
    (("@tcp(",), r"(?<![\w.-])[\w.-]{1,60}+:([^\s\"'`\\]{4,100})@tcp\("),  # Go's driver for MySQL
    ((":5432:",), rf":5432:[\w*-]{{1,64}}+:[\w*.-]{{1,64}}+:{_VALUE}"),  # a line of .pgpass
    (("sqlcmd", " -p "), rf"sqlcmd{_ARGUMENTS} -P {_VALUE}"),
    (("ldap", " -w "), rf"\bldap[a-z]{{3,8}}{_ARGUMENTS} -w {_VALUE}"),
    (("zip ", " -p "), rf"zip{_ARGUMENTS} -P {_VALUE}"),
    (("htpasswd -",), rf"htpasswd -[a-zA-Z]{{0,3}}b[a-zA-Z]{{0,3}}(?: [^\s|;&]{{1,100}}+){{1,2}} {_VALUE}"),
    (("smbclient", " -u "), rf" -U {QUOTES}[\w.@/-]{{1,80}}+%{_VALUE}"),
    (("chpasswd",), rf"echo {QUOTES}[\w.-]{{1,40}}+:{_VALUE}{QUOTES} \| (?:sudo )?chpasswd"),
    (("-asplaintext",), rf"SecureString (?:-String )?{_VALUE}"),
)
# "Log in as admin / X". Only what looks like a password counts here.
_SPOKEN_LOGIN_WORDS = ("login", "log in", "sign in", "credentials", "creds")
_SPOKEN_LOGIN = (
    rf"(?i)(?:{'|'.join(_SPOKEN_LOGIN_WORDS)})(?::(?:\*\*)?| as| with| is| are| for [\w ]{{1,30}}(?::| is| are))"
    rf" {QUOTES}[\w.@+-]{{2,60}}+{QUOTES}(?: / |[:/]){_VALUE}"
)


def find_by_syntax(text: str) -> Spans:
    """The start and end of each secret."""
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in re.finditer(_PRIVATE_KEY, text))
    if "eyJ" in text:  # a JSON Web Token
        for match in re.finditer(_WORD_START + r"eyJ[\w-]*+(?:\.[\w-]++){0,4}", text):
            if match[0].count(".") >= 2 and len(match[0]) >= 30:
                yield match.span()
    for hint, pattern in _TOKENS_IN_PLACE:
        if hint in text:
            yield from (match.span(1) for match in re.finditer(f"(?a){pattern}", text) if not is_stand_in(match[1]))
    if "://" in text and "@" in text:
        yield from _url_credentials(text)
    lowered = text.lower()
    if "hyphae-" in lowered:
        yield from (match.span() for match in re.finditer(_HYPHAE_KEY, text) if _is_hyphae_key(match[0]))
    if "authorization" in lowered or "bearer " in lowered:
        yield from _authorization_headers(text, lowered)
    for hints, pattern in _LOGINS:
        if all(hint in lowered for hint in hints):
            yield from (match.span(1) for match in re.finditer(pattern, text) if values.is_login_password(match[1]))
    if any(_has_pair_after(word, lowered) for word in _SPOKEN_LOGIN_WORDS):
        for match in re.finditer(_SPOKEN_LOGIN, text):
            if length := values.spoken_length("password", match[1]):
                yield match.start(1), match.start(1) + length


def _is_hyphae_key(found: str) -> bool:
    """Neither the placeholder `hyphae-xxxx-xxxx-…` nor a long name of short words."""
    groups = found.lower().replace("-", " ").split()[1:]
    typos = sum(len(group) != 4 for group in groups)
    return typos <= 1 and len(set(groups)) > 2


def _has_pair_after(word: str, lowered: str) -> bool:
    """Whether a slash or colon, and a digit, follow the word on its line."""
    rests = (rest[1:100].partition("\n")[0] for rest in lowered.split(word)[1:] if rest.startswith((":", " ")))
    return any(("/" in rest or ":" in rest) and any(map(str.isdigit, rest)) for rest in rests)


def _url_credentials(text: str) -> Spans:
    password = rf"(?:{_URL_CHAR}|[:@]){{1,500}}|(?!\d++[/?#])(?:{_URL_CHAR}|/){{1,100}}+"
    for match in re.finditer(rf"://((?:{_URL_CHAR}|@){{0,200}}+)(?::({password})@|(?<=\w))", text):
        user, at, _ = match[1].partition("@")
        if match[2] and values.is_login_password(match[2]):
            yield match.span(2)
        elif (at or match[2]) and values.is_token(user, 24) and user.isalnum():
            yield match.start(1), match.start(1) + len(user)


def _authorization_headers(text: str, lowered: str) -> Spans:
    rests = (rest[:13] for scheme in ("bearer ", "basic ", "token ") for rest in lowered.split(scheme)[1:])
    if any(len(rest) >= 12 and len(rest[:12].split()) == 1 and " " not in rest[:12] for rest in rests):
        pattern = rf"(?i)(?:bearer|authorization{QUOTES}: ?{QUOTES}(basic|token)) +([A-Za-z0-9_.~+/=-]{{12,}})"
        for match in re.finditer(pattern, text):
            if values.is_token(match[2], 12 if match[1] else 16):
                yield match.span(2)
