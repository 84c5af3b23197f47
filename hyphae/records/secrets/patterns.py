"""Find secrets by the syntax around them: private keys, URLs, headers, and logins in commands and calls.

Each pattern is compiled only after a substring test, since `re` costs a hook milliseconds. It is bounded or consumes
what it scans, so time is linear. Its value ends at a quote or a backslash, so a value is the same once YAML quotes it.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from hyphae.records.secrets import values
from hyphae.records.secrets.named_values import QUOTES, VALUE_CHAR
from hyphae.records.secrets.providers import is_stand_in

Spans = Iterator[tuple[int, int]]

_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_URL_CHAR = r"[\w!#-&(-.;-?^{-~]"  # letters, digits and ASCII punctuation, less quotes and \ / : @ [ ]
_KEY_GAP = r"""(?:[\s"',+#>]|\\++[nrt\s"']|-(?!-))"""
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_KEY_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}"
    rf"(?:{_KEY_GAP}*+(?=[A-Za-z0-9/]{{3}})(?:[A-Za-z0-9/=.]|{_KEY_GAP})*+-{{5,6}}END [A-Z0-9 ]{{0,50}}-----"
    rf"|(?:{_KEY_GAP}*+[A-Za-z0-9+/=]{{20,}}+)++)"
)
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
        yield from (match.span() for match in _matches(_PRIVATE_KEY, text))
    if "eyJ" in text:  # a JSON Web Token
        for match in _matches(_WORD_START + r"eyJ[\w-]*+(?:\.[\w-]++){0,4}", text):
            if match[0].count(".") >= 2 and len(match[0]) >= 30:
                yield match.span()
    for hint, pattern in _TOKENS_IN_PLACE:
        if hint in text:
            yield from (match.span(1) for match in _matches(f"(?a){pattern}", text) if not is_stand_in(match[1]))
    if "://" in text and "@" in text:
        yield from _url_credentials(text)
    lowered = text.lower()
    if "authorization" in lowered or "bearer " in lowered:
        yield from _authorization_headers(text, lowered)
    for hints, pattern in _LOGINS:
        if all(hint in lowered for hint in hints):
            yield from (match.span(1) for match in _matches(pattern, text) if values.is_login_password(match[1]))
    if any(_has_pair_after(word, lowered) for word in _SPOKEN_LOGIN_WORDS):
        for match in _matches(_SPOKEN_LOGIN, text):
            if length := values.spoken_length("password", match[1]):
                yield match.start(1), match.start(1) + length


def _matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    import re

    return re.finditer(pattern, text)


def _has_pair_after(word: str, lowered: str) -> bool:
    """Whether a slash or colon, and a digit, follow the word on its line."""
    rests = (rest[1:100].partition("\n")[0] for rest in lowered.split(word)[1:] if rest.startswith((":", " ")))
    return any(("/" in rest or ":" in rest) and any(map(str.isdigit, rest)) for rest in rests)


def _url_credentials(text: str) -> Spans:
    password = rf"(?:{_URL_CHAR}|[:@]){{1,500}}|(?!\d++[/?#])(?:{_URL_CHAR}|/){{1,100}}+"
    for match in _matches(rf"://((?:{_URL_CHAR}|@){{0,200}}+)(?::({password})@|(?<=\w))", text):
        user, at, _ = match[1].partition("@")
        if match[2] and values.is_login_password(match[2]):
            yield match.span(2)
        elif (at or match[2]) and values.is_token(user, 24) and user.isalnum():
            yield match.start(1), match.start(1) + len(user)


def _authorization_headers(text: str, lowered: str) -> Spans:
    rests = (rest[:13] for scheme in ("bearer ", "basic ", "token ") for rest in lowered.split(scheme)[1:])
    if any(len(rest) >= 12 and len(rest[:12].split()) == 1 and " " not in rest[:12] for rest in rests):
        pattern = rf"(?i)(?:bearer|authorization{QUOTES}: ?{QUOTES}(basic|token)) +([A-Za-z0-9_.~+/=-]{{12,}})"
        for match in _matches(pattern, text):
            if values.is_token(match[2], 12 if match[1] else 16):
                yield match.span(2)
