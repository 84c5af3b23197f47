"""The formats of providers' tokens. To teach the check a new one, add its prefix here.

A token of 24 random characters or more, in both letter cases, is found without an entry. An entry is for a short or
hexadecimal one.
"""

from hyphae.records.secrets.values import is_hexadecimal, is_random, is_uuid, is_word, pieces_of

# What may follow a prefix. ANY suits a prefix that is evidence by itself, the others one that words begin with too.
ANY, RANDOM, HEX, CAPITALS, UUID = "any", "random", "hex", "capitals", "uuid"

# Prefixes, what follows them, and its least length.
_FORMATS = (
    # Code and packages
    ("ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", ANY, 20),  # GitHub
    ("glpat- gldt- glrt- glptt- glcbt- glft- glimt- gloas- glsoat- glffct- glagent- GR1348941", ANY, 20),  # GitLab
    ("ATATT3 ATCTT3 ATBB BBDC- CCIPAT_ CCIPRJ_", ANY, 24),  # Atlassian, CircleCI
    ("npm_ pypi-AgE dckr_pat_ dckr_oat_ PMAK-", ANY, 24),  # npm, PyPI, Docker, Postman
    ("AKCp cmVmdGtu oy2", RANDOM, 40),  # Artifactory, NuGet
    ("rubygems_ CLOJARS_ bkua_ bkaa_ bkct_ pul-", HEX, 40),  # RubyGems, Clojars, Buildkite, Pulumi
    ("squ_ sqp_ sqa_ sgp_ sgp_local_", HEX, 16),  # SonarQube, Sourcegraph
    # Clouds and databases
    ("AKIA ASIA ABIA ACCA", CAPITALS, 16),  # AWS
    ("AIza ya29. GOCSPX-", ANY, 20),  # Google
    ("1//0", RANDOM, 40),  # Google
    ("LTAI AKID", ANY, 16),  # Alibaba, Tencent
    ("dop_v1_ doo_v1_ dor_v1_ sbp_ sbp_v0_ dapi", HEX, 32),  # DigitalOcean, Supabase, Databricks
    ("sb_secret_ pscale_pw_ pscale_tkn_ pscale_oauth_ AVNS_", ANY, 16),  # Supabase, PlanetScale, Aiven
    ("npg_", ANY, 12),  # Neon
    ("rnd_ nfp_ fo1_", RANDOM, 24),  # Render, Netlify, Fly.io
    ("HRKU- tskey- hvs. hvb. hvr. sha256~", ANY, 24),  # Heroku, Tailscale, Vault, OpenShift
    ("dp.pt. dp.st. dp.sa. dp.ct. AGE-SECRET-KEY-1 ops_eyJ", ANY, 40),  # Doppler, age, 1Password
    # Models
    ("sk-", ANY, 20),  # OpenAI, Anthropic and many others
    ("hf_ gsk_ r8_ xai- pplx- nvapi- tvly- pcsk_ csk-", ANY, 30),  # Hugging Face, Groq, Replicate, xAI and others
    ("lsv2_ ls__ jina_", ANY, 30),  # LangSmith, Jina
    ("fc- sk_", HEX, 32),  # Firecrawl, ElevenLabs
    # Payments and shops
    ("sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ whsec_", ANY, 16),  # Stripe, Clerk, Paystack
    ("sq0atp- sq0csp- FLWSECK- FLWSECK_TEST- APP_USR-", ANY, 22),  # Square, Flutterwave, Mercado Pago
    ("rzp_live_ rzp_test_", ANY, 14),  # Razorpay
    ("shpat_ shpss_ shpca_ shppa_ shippo_live_ shippo_test_ ck_ cs_", HEX, 32),  # Shopify, Shippo, WooCommerce
    ("access-production- access-development- access-sandbox-", UUID, 36),  # Plaid
    # Messages, monitoring and office work
    ("xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxd- xoxe. xapp-", ANY, 10),  # Slack
    ("SG.", RANDOM, 33),  # SendGrid
    ("xkeysib- xsmtpsib- mlsn. lin_api_ lin_oauth_ ntn_ CFPAT- figd_", ANY, 30),  # Brevo, MailerSend, Linear and others
    ("glsa_ glc_ sntrys_ sntryu_ NRAK- NRII- NRIQ- NRAA- dt0c01.", ANY, 24),  # Grafana, Sentry, New Relic, Dynatrace
    ("pat-na1- pat-na2- pat-eu1- xaat- xapt-", UUID, 36),  # HubSpot, Axiom
    ("1000.", HEX, 32),  # Zoho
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
    """Whether what follows a prefix is a row of x, or words, as in `sk-your-key` and the branch `sk-123-fix-login`."""
    pieces = pieces_of(body[:_FURTHEST_START])
    if not pieces or (len(pieces[-1]) >= 8 and not pieces[-1].strip("xX0")):
        return True
    if len(pieces) == 1:
        return False
    if body.islower() and max(map(len, pieces)) < 16 and sum(map(is_word, pieces)) >= 2:
        return True
    folder = pieces_of(body.partition("/")[0][:_FURTHEST_START]) if "/" in body else []
    if folder and all(piece.islower() and is_word(piece) for piece in folder):  # npm_and_yarn/...
        return True
    in_words = sum(len(piece) for piece in pieces if is_word(piece) or (len(piece) <= 2 and piece.islower()))
    in_numbers = sum(len(piece) for piece in pieces if piece.isdigit() and len(piece) <= 8)
    unexplained = sum(map(len, pieces)) - in_words - in_numbers
    return unexplained == 0 or (unexplained <= 12 and in_words > unexplained)
