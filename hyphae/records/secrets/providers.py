"""The formats of providers' tokens. To teach the check a new one, add its prefix here.

A token of 24 random characters or more, in both letter cases, is found without an entry. An entry is for a short or
hexadecimal one.
"""

from __future__ import annotations

from hyphae.records.secrets.randomness import is_hexadecimal, is_random, is_uuid, is_word, pieces_of

# What may follow a prefix. ANY is for a prefix that is evidence by itself, the others for one that words begin with too.
ANY, RANDOM, HEX, CAPITALS, UUID = "any", "random", "hex", "capitals", "uuid"

# Prefixes, what follows them, and its least length.
_FORMATS = (
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", ANY, 20),  # GitHub
    ("glpat- gldt- glrt- glptt- glcbt- glft- glimt- gloas- glsoat- glffct- glagent- GR1348941", ANY, 20),  # GitLab
    ("AKIA ASIA", CAPITALS, 16),  # AWS
    ("AIza ya29. GOCSPX-", ANY, 20),  # Google
    ("1//0", RANDOM, 40),  # Google
    ("sk-", ANY, 20),  # OpenAI, Anthropic and many others
    ("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ whsec_", ANY, 16),  # Stripe, Clerk
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xoxe. xapp-", ANY, 10),  # Slack
    ("hvs. hvb. hvr.", ANY, 24),  # Vault
    ("SG.", RANDOM, 33),  # SendGrid
    ("npm_ hf_ gsk_ r8_ xai- pplx- lin_api_ ntn_", ANY, 30),  # npm, Hugging Face, Groq, Replicate, xAI, Linear, Notion
    ("pypi-AgE dckr_pat_ dckr_oat_ PMAK- ATATT3 tskey-", ANY, 24),  # PyPI, Docker, Postman, Atlassian, Tailscale
    ("glsa_ glc_ sntrys_ sntryu_ NRAK- NRII- NRIQ-", ANY, 24),  # Grafana, Sentry, New Relic
    ("dp.pt. dp.st. dp.sa. dp.ct. AGE-SECRET-KEY-1", ANY, 40),  # Doppler, age
    ("sq0atp- sq0csp- xkeysib- xsmtpsib- lsv2_", ANY, 22),  # Square, Brevo, LangSmith
    ("shpat_ shpss_ shpca_ shppa_ dop_v1_ doo_v1_ dor_v1_", HEX, 32),  # Shopify, DigitalOcean
    ("sbp_ dapi pul- rubygems_", HEX, 32),  # Supabase, Databricks, Pulumi, RubyGems
    ("pat-na1- pat-na2- pat-eu1-", UUID, 36),  # HubSpot
)
# Prefixes that a cache key or a commit id may carry too, so only this exact number of hexadecimal digits counts.
_EXACT_FORMATS = {"SK": 32, "key-": 32}  # Twilio, Mailgun

_FURTHEST_START = 200

_BY_START: dict[str, list[tuple[str, str, int]]] = {}
for _prefixes, _body, _length in _FORMATS:
    for _prefix in _prefixes.split():
        _BY_START.setdefault(_prefix[:3], []).append((_prefix, _body, _length))


def provider_token(run: str) -> tuple[int, int] | None:
    """The start and end of a provider's token within a run of letters, digits and joining punctuation."""
    if _is_exact_format(run):
        return 0, len(run)
    at = 0
    for piece in pieces_of(run[:_FURTHEST_START]):
        at = run.find(piece, at)
        for prefix, body, length in _BY_START.get(run[at : at + 3], ()):
            if run.startswith(prefix, at) and (fitting := _body_length(run[at + len(prefix) :], body, length)):
                return at, at + len(prefix) + fitting
        at += len(piece)
    return None


def _is_exact_format(run: str) -> bool:
    for prefix, length in _EXACT_FORMATS.items():
        if len(run) == len(prefix) + length and run.startswith(prefix) and is_hexadecimal(run[len(prefix) :]):
            return True
    if run[32:35] == "-us" and run[35:].isdigit():  # Mailchimp
        return is_hexadecimal(run[:32])
    return run.startswith("pat") and run[17:18] == "." and len(run) == 82 and is_hexadecimal(run[18:])  # Airtable


def _body_length(rest: str, body: str, least: int) -> int:
    """How much of what follows a prefix belongs to the token; 0 if it is no token."""
    first = (pieces_of(rest) or [""])[0]
    if body == CAPITALS:
        return least if len(first) == least and first == first.upper() and not is_stand_in(first) else 0
    if body == HEX:
        return len(rest) if len(first) >= least and not first.strip("0123456789abcdef") and first.strip("0") else 0
    if body == UUID:
        return least if is_uuid(rest[:least]) else 0
    if len(rest) < least or is_stand_in(rest):
        return 0
    return len(rest) if body == ANY or is_random(rest) else 0


def is_stand_in(body: str) -> bool:
    """Whether a token's body is a row of x, or words and short numbers, as in `sk-your-key-here` and the branch `sk-12345-fix-login`."""
    pieces = pieces_of(body[:_FURTHEST_START])
    if not pieces or (len(pieces[-1]) >= 8 and not pieces[-1].strip("xX0")):
        return True
    if len(pieces) == 1:
        return False
    in_words = sum(len(piece) for piece in pieces if is_word(piece) or (len(piece) <= 2 and piece.islower()))
    in_numbers = sum(len(piece) for piece in pieces if piece.isdigit() and len(piece) <= 8)
    unexplained = sum(map(len, pieces)) - in_words - in_numbers
    return unexplained == 0 or (unexplained <= 12 and in_words > unexplained)
