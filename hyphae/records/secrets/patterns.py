"""Where the secrets in a text are.

Three rules hold for every pattern. It is compiled only after a substring test, since `re` costs a hook milliseconds.
It is bounded or consumes what it scans, so time is linear. Its value ends at a quote or a backslash, so text that is
clean stays clean when YAML quotes it.
"""

from __future__ import annotations

from hyphae.records.secrets import values

TYPE_CHECKING = False
if TYPE_CHECKING:
    import re
    from collections.abc import Iterator

    Spans = Iterator[tuple[int, int]]

REDACTED = "[redacted]"

# Prefixes, and what follows them.
_PROVIDER_KEYS = (
    (("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"[A-Za-z0-9]{20,}"),  # GitHub
    (("github_pat_",), r"\w{22,}"),
    (("glpat-", "gldt-", "glrt-", "glptt-"), r"[\w-]{20,}(?:\.\w\w\.\w+)?"),  # GitLab
    (("AKIA", "ASIA"), r"[A-Z0-9]{16}(?![A-Za-z0-9])"),  # AWS
    (("sk-",), r"[\w-]{20,}"),  # OpenAI, Anthropic and others
    (("sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"), r"[A-Za-z0-9]{16,}"),  # Stripe
    (("xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "xoxe-", "xapp-"), r"[\w-]{10,}"),  # Slack
    (("AIza",), r"[\w-]{30,}"),  # Google
    (("ya29.", "GOCSPX-"), r"[\w-]{20,}(?:\.[\w-]+)*"),
    (("SG.",), r"[\w-]{16,40}\.[\w-]{16,}"),  # SendGrid
    (("npm_", "hf_", "gsk_", "r8_", "xai-", "pplx-", "lin_api_", "ntn_"), r"[A-Za-z0-9]{30,}"),
    (("shpat_", "shpss_", "shpca_", "dop_v1_", "doo_v1_", "sbp_", "dapi"), r"[a-f0-9]{32,}"),
    (("pypi-AgE", "dckr_pat_", "hvs.", "glsa_", "sntrys_", "PMAK-", "ATATT3", "tskey-"), r"[\w=-]{24,}"),
    (("AGE-SECRET-KEY-1",), r"[A-Z0-9]{50,}"),
)
# A hint, and a pattern whose first group is the secret.
_IN_CONTEXT = (
    ("hooks.slack.com/", r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{24,})"),
    ("/api/webhooks/", r"/api/webhooks/\d{10,30}/([\w-]{40,})"),  # Discord
    (":AA", r"(?<!\d)(\d{8,10}:AA[\w-]{30,})"),  # Telegram
    ("sig=", r"[?&]sig=([\w%+/=]{30,})"),  # Azure's signed URLs
)
_WORD_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt]))"
_QUOTES = r"""(?:\\{0,8}["'`]){0,8}+"""
_VALUE_CHAR = r"[\w!#-&(-/:-@\[\]^{-~]"  # letters, digits and ASCII punctuation, less quotes and the backslash
_URL_CHAR = r"[\w!#-&(-.;-?^{-~]"  # nor / : @ [ ]
_NAMES = (
    r"pass(?:word|wd|phrase)|(?<=[_.-])(?:pass|pw)|pwd|secret(?:[_-]?key(?:[_-]?base)?)?|token|(?<=_)auth"
    r"|(?:api|access|private|account|auth|app|signing|encryption|master|license)[_ -]?key"
)
_NAME_ENDINGS = (
    b"password",
    b"passwd",
    b"phrase",
    b"pass",
    b"pw",
    b"pwd",
    b"secret",
    b"token",
    b"auth",
    b"key",
    b"keybase",
)
_JUDGED_LENGTH = 120  # of a value; the rest of a longer one shares its fate
_ASSIGNMENT = (
    rf"(?i)(?P<name>{_NAMES}){_QUOTES}\]?(?P<sign>[ \t]{{0,40}}+(?::=|=>|=(?!=)|:(?!:))[ \t]{{0,40}}+| is | (?=\S))"
    rf"(?P<quote>{_QUOTES})(?=(?P<value>{_VALUE_CHAR}{{4,{_JUDGED_LENGTH}}}))"
)
_KEY_GAP = r"""(?:[\s"',+#>]|\\++[nrt\s"']|-(?!-))"""
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    rf"(?:{_KEY_GAP}*+(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}+){{0,4}}"
    rf"(?:{_KEY_GAP}*+(?=[A-Za-z0-9/]{{3}})(?:[A-Za-z0-9/=.]|{_KEY_GAP})*+-{{5,6}}END [A-Z0-9 ]{{0,50}}-----"
    rf"|(?:{_KEY_GAP}*+[A-Za-z0-9+/=]{{20,}}+)++)"
)


def find_secrets(text: str) -> Spans:
    """Start and end of each secret, in no order. They may overlap."""
    yield from _provider_keys(text)
    if "PRIVATE KEY" in text:
        yield from (match.span() for match in _matches(_PRIVATE_KEY, text))
    if "eyJ" in text:
        for match in _matches(_WORD_START + r"eyJ[\w-]*+(?:\.[\w-]++){0,4}", text):
            if match[0].count(".") >= 2 and len(match[0]) >= 30:
                yield match.span()
    if "://" in text and "@" in text:
        yield from _url_credentials(text)
    if "curl " in text:
        pattern = rf" (?:-u|--user)[ =]{_QUOTES}[\w.@-]{{1,80}}+:({_VALUE_CHAR}++)"
        yield from (m.span(1) for m in _matches(pattern, text) if values.is_login_password(m[1]))
    yield from _authorization_headers(text)
    if _may_assign(text):
        yield from _assignments(text)


def _matches(pattern: str, text: str) -> Iterator[re.Match[str]]:
    import re

    return re.finditer(pattern, text)


def _provider_keys(text: str) -> Spans:
    long_words = " ".join(word for word in text.split() if len(word) >= 15)
    if not long_words:
        return
    for prefixes, body in _PROVIDER_KEYS:
        for prefix in prefixes:
            if _begins_word(prefix, long_words):
                literal = prefix.replace(".", r"\.")
                for match in _matches(f"(?a){_WORD_START}{literal}({body})", text):
                    if values.is_key_body(match[1]):
                        yield match.span()
    for hint, pattern in _IN_CONTEXT:
        if hint in long_words:
            yield from (m.span(1) for m in _matches(f"(?a){pattern}", text) if values.is_key_body(m[1]))


def _begins_word(prefix: str, text: str) -> bool:
    """`sk-` is also in `task-queue`."""
    at = text.find(prefix)
    while at > 0 and text[at - 1].isascii() and text[at - 1].isalnum() and text[at - 2] != "\\":
        at = text.find(prefix, at + 1)
    return at >= 0


def _url_credentials(text: str) -> Spans:
    pattern = rf"://((?:{_URL_CHAR}|@){{0,200}}+)(?::((?:{_URL_CHAR}|[:@]){{1,500}})@|(?<=\w))"
    for match in _matches(pattern, text):
        user, at, _ = match[1].partition("@")
        if match[2] and values.is_login_password(match[2]):
            yield match.span(2)
        elif (at or match[2]) and values.is_token(user, 24) and user.isalnum():
            yield match.start(1), match.start(1) + len(user)


def _authorization_headers(text: str) -> Spans:
    lowered = text.lower()
    if "authorization" not in lowered and "bearer " not in lowered:
        return
    words = lowered.split()
    if any(len(after) >= 12 and word.endswith(("bearer", "basic", "token")) for word, after in zip(words, words[1:])):  # noqa: B905, RUF007
        pattern = rf"(?i)(?:bearer|authorization{_QUOTES}: ?{_QUOTES}(basic|token)) +([A-Za-z0-9_.~+/=-]{{12,}})"
        for match in _matches(pattern, text):
            if values.is_token(match[2], 12 if match[1] else 16):
                yield match.span(2)


def may_name_secret(key: str) -> bool:
    return _may_assign(f"{key}=")


def _may_assign(text: str) -> bool:
    lowered = text.encode("utf-8", "replace").lower()
    squeezed = lowered.translate(bytes.maketrans(b":", b"="), b" \t\"'`\\]_-")
    if b"=" in squeezed and any(ending + b"=" in squeezed for ending in _NAME_ENDINGS):
        return True
    # Without a sign: `the password is ...` and `--token ...`.
    words = lowered.split()
    for at, word in enumerate(words[:-1]):
        if word.rstrip(b"\"'`\\]").endswith(_NAME_ENDINGS):
            value = b"".join(words[at + 2 : at + 3]) if words[at + 1] == b"is" else words[at + 1]
            if (b"--" in word or words[at + 1] == b"is") and value.translate(None, b"0123456789") != value:
                return True
    return False


def _assignments(text: str) -> Spans:
    import re

    word = re.compile(f"{_VALUE_CHAR}*")
    phrase = re.compile(f"(?:{_VALUE_CHAR}| ){{0,200}}")
    done = 0
    for match in _matches(_ASSIGNMENT, text):
        start, name, sign, quoted = match.start("value"), match["name"], match["sign"], bool(match["quote"])
        before = text[max(0, match.start() - 30) : match.start()]
        if start < done or (sign == " " and "--" not in before.rpartition(" ")[2].rpartition("\n")[2]):
            continue
        whole = phrase.match(text, start) if quoted else None
        value = whole[0].rstrip() if whole else match["value"]
        length = values.assigned_length(name, sign, value, quoted, in_query=before.endswith(("?", "&", "_")))
        if length:
            done = start + length
            if length >= _JUDGED_LENGTH - 10 and (rest := word.match(text, done)):
                done = rest.end()
            yield start, done
