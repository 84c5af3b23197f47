"""The secret check on model-labelled texts. Keys are made at run time, so that no scanner finds one here."""

import os
import random
import string
from types import SimpleNamespace

import pytest
from benchmark import secrets_held_out, secrets_tuning
from benchmark.secrets_rates import is_caught, is_mangled
from hypothesis import given, settings
from hypothesis import strategies as st
from world import key_of

from hyphae.records.secrets import (
    digest,
    has_secret,
    is_secret_file,
    redact,
    redact_value,
    scannable,
    strip_credentials,
)
from hyphae.records.writer import write_document
from hyphae.store.allowed_secrets import record_holds_secret

_random = random.Random(1)


def made(length, alphabet=string.ascii_letters + string.digits):
    return "".join(_random.choices(alphabet, k=length))


def hexadecimal(length):
    return made(length, "0123456789abcdef")


def armour(edge, kind="RSA PRIVATE"):
    return f"-----{edge} {kind} KEY-----"


UUID = "-".join(map(hexadecimal, (8, 4, 4, 4, 12)))
KEYS = [
    *(prefix + made(36) for prefix in ("ghp_", "gho_", "ghs_", "npm_", "hf_", "gsk_", "xai-", "whsec_", "AIza")),
    *(prefix + made(30) for prefix in ("glcbt-", "xoxc-", "hvb.", "acme_", "")),
    *(prefix + made(48) for prefix in ("sk-", "sk-proj-", "sk-ant-api03-", "ya29.", "pypi-AgE", "hvs.", "ATATT3")),
    *(prefix + made(24) for prefix in ("glpat-", "sk_live_", "rk_live_", "GOCSPX-", "dckr_pat_")),
    *(prefix + made(16, string.ascii_uppercase + "234567") for prefix in ("AKIA", "ASIA")),
    *(prefix + hexadecimal(32) for prefix in ("shpat_", "dop_v1_", "dapi", "sk-or-v1-")),
    f"github_pat_{made(22)}_{made(59)}",
    f"xoxb-{made(12, string.digits)}-{made(12, string.digits)}-{made(24)}",
    f"SG.{made(22)}.{made(43)}",
    f"eyJ{made(30)}.eyJ{made(50)}.{made(43)}",
    f"{made(10, string.digits)}:AA{made(33)}",
    f"{armour('BEGIN')}\n{made(64)}\n{made(10)}==\n{armour('END')}",
    f"{armour('BEGIN', 'OPENSSH PRIVATE')}\n{made(70)}\n{made(70)}",
    f"{armour('BEGIN', 'PRIVATE')}\\n{made(64)}\\n{armour('END', 'PRIVATE')}",
    f"{armour('BEGIN')}\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00\n\n{made(64)}\n{armour('END')}",
]
# Each is a text with a gap, and the secret that fills it.
SECRETS = [
    *(("Use {} for now.", key) for key in KEYS),
    ("postgres://app:{}@db.internal:5432/shop", "tr0ub4dor"),
    ("redis://:{}@cache", "swordfish"),
    ("amqp://me@corp:{}@host/x", "p@ss:w0rd!"),
    ("https://{}@git.example.com/a.git", hexadecimal(40)),
    ("https://hooks.slack.com/services/{}", f"T{made(8)}/B{made(8)}/{made(24)}"),
    ("https://api.example.com/v1?access_token={}&page=2", made(32)),
    ("https://x.blob.example.net/a?sv=1&sig={}", made(44)),
    ("password={}", "hunter2"),
    ("password={}", "swordfish"),
    ("password = {}", "Summer2026!"),
    ("Password: {}", "hunter22"),
    ("the password is {}, rotate it", "Tr0ub4dor&3"),
    ("DB_PASSWORD={}", "correct_horse"),
    ("export SMTP_PASS='{}'", "letmein"),
    ('"password": "{}",', "s3cr3t-p@ss"),
    ("config['passwd'] = '{}'", "opensesame"),
    ("note: 'set password=''{}'' there'", "opensesame"),
    ('passphrase: "{}"', "correct horse battery staple"),
    ("Server=db;Pwd={};Database=x", "Zx9!kq22"),
    ("mysql --password={} shop", "r00tr00t"),
    ("login --token {}", made(32)),
    ("curl -u admin:{} localhost", "hunter2"),
    ("aws_secret_access_key = {}", f"{made(13)}/{made(7)}+{made(18)}"),
    ("api_key: {}", hexadecimal(32)),
    ("HEROKU_API_KEY={}", UUID),
    ('const apiKey = "{}";', made(28)),
    ("client_secret: {}", made(300)),
    ("SECRET_KEY = '{}'", "k#9z!v$2m(x@8q^w5&r*t7-b+n=4c)j6"),
    ("JWT_SECRET={}", "supersecret123"),
    ("//registry.example.com/:_authToken={}", UUID),
    ("AccountName=a;AccountKey={};Suffix=b", made(86) + "=="),
    ("Authorization: Bearer {}", made(40)),
    ("Authorization: Basic {}", made(22) + "=="),
    ("X-Api-Key: {}", made(24)),
    *(
        (f"{label} {{}}", "Harbor2026!")
        for label in ("**Password:**", "The password for staging is", "deploy --password")
    ),
    ("| password | {} |", "Harbor2026"),
    ("<password>{}</password>", "opensesame"),
    ("CREATE USER app WITH PASSWORD '{}';", "opensesame"),
    ('API_KEY: str = "{}"', hexadecimal(32)),
    ("AZURE_OPENAI_KEY={}", hexadecimal(32)),
    ("postgres://app:{}@db/shop", "aB3/xK9mQ2"),
    ('the password is "{}"', "correct horse battery staple"),
]
HARMLESS = [
    *(
        "md5 of secrets.enc.yaml is 9e107d9d372bb6826bd81d3542a419d6",
        "Checksum for keys/api_token.txt: e4d909c290d0fb1ca068ffaddf22cbd0",
    ),
    *("curl localhost; docker run -u 1000:1000 app", 'docker run --user "1000:1000" curl localhost'),
    *(f"  FirebaseAuth: {hexadecimal(40)}", f"example.com/token v1.2.0/go.mod h1:{made(43)}="),
    *(
        f'  resolved "https://example.com/js-tokens-4.0.0.tgz#{hexadecimal(40)}"',
        f"  checksum: 10c0/{hexadecimal(128)}",
    ),
    *("first_pass: 1200ms", "Wrong password: HTTP401", "password: argon2id", "branch: sk-12345-fix-login-redirect"),
    *(f"commit {hexadecimal(40)}", f"sha256:{hexadecimal(64)}", f"request {UUID}", f"integrity sha512-{made(86)}=="),
    *("~/development/shop/src/main/java/com/example/auth/TokenRefreshService2.java", "PWD=/home/dev/shop2"),
    *("task-queue-retry-with-backoff-2026", "sk-learn-compatible-estimator-api", "npm_config_registry_override"),
    *("ghp_" + "x" * 36, "sk-" + "X" * 40, "sk-your-api-key-goes-here", "xoxb-your-bot-token", "sk-ant-..."),
    *("password = get_password()", "password = self.password", "password=password", "login(user, password=pw2)"),
    *("password: str", "password: Optional[str] = None", "password = os.environ['DB_PASSWORD']", "password = ''"),
    *("password = form.cleaned_data.password1", "password: &str,", "password = $env:DB_PASS", "PASSWORD=$DB_PASSWORD"),
    *("token: ${{ secrets.X }}", "password: ${DB_PASSWORD}", "api_key: <your key>", "password={password}"),
    *("PASSWORD=changeme", "password: '********'", "API_KEY=your_api_key_here", "password = '%s'", "token=[redacted]"),
    *("token = lexer.next_token()", "token = tokens[0]", "max_tokens=4096", "token: expired", "secret: kubernetes"),
    *("token = base64.b64encode(raw)", "apiKey: process.env.OPENAI_API_KEY", "secret_key = settings.SECRET_KEY_2026"),
    *("password: needs rotation", "The password is required.", "The token is 32 bytes", "pass: 12 tests"),
    *('"password": "Forgot your password?"', '"password": "Password"', 'password: "must not be empty"'),
    *("private_key: Ed25519PrivateKey", "private_key = backend.X25519PrivateKey"),
    *("private_key: ~/.ssh/id_ed25519", "secret: projects/shop/secrets/db2", "password_file=/run/secrets/db1"),
    *("postgres://user:password@localhost/db", "https://user:${TOKEN}@host/a", "ssh://git@host:22/a.git"),
    *("http://localhost:8080/@me", "http://host:8080?mail=a@b.c", "git@example.com:a/b.git", "curl -u user:$PASS x"),
    *("Authorization: Bearer $TOKEN", "Use Bearer authentication", "if password == other123:", "Token::Identifier2"),
    *(f"line.startswith('{armour('BEGIN')}')", f"{armour('BEGIN', 'PUBLIC')}\n{made(64)}\n{armour('END', 'PUBLIC')}"),
]


@pytest.mark.parametrize("number", range(len(SECRETS)))
def test_a_secret_goes_and_its_surroundings_stay(number):
    template, secret = SECRETS[number]
    text = template.format(secret)
    assert redact(text) == template.format("[redacted]")
    for written in (text, f"a: {text}", f"{text}\nmore", f"\x1b\n{text}"):
        assert has_secret(write_document({"context": written}).decode())
        assert not has_secret(write_document({"context": redact(written)}).decode())
    assert has_secret("".join(f"+{line}\n" for line in text.split("\n")))


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_harmless_text_passes(text):
    assert redact(text) == text


@pytest.mark.parametrize("labelled", [secrets_tuning, secrets_held_out], ids=["tuning", "held out"])
def test_the_benchmarks_sets_keep_their_rates(labelled):
    """Lower bounds, so that a better check passes too."""
    for templates in (labelled.TOKENS, labelled.IN_CONTEXT):
        assert 5 * sum(map(is_caught, templates)) >= 4 * len(templates)
    assert 8 * sum(map(is_mangled, labelled.ORDINARY)) <= len(labelled.ORDINARY)
    assert list(filter(is_mangled, labelled.IDENTIFIERS)) == []


def test_a_token_goes_wherever_its_dashes_fall():
    for place in range(20):
        for joiner in "-_":
            assert redact(f"glpat-{made(place)}{joiner}{made(19 - place)}") == "[redacted]"


def test_a_variable_keeps_its_name_when_its_generated_password_goes():
    password = "".join(("hT7#", "kq9L", "m2xZ"))
    assert redact(f"export SMTP_PASS={password}") == "export SMTP_PASS=[redacted]"


def test_an_id_stays_whatever_is_joined_to_it():
    for form in (
        "{}-dirty",
        "v1.2.3-14-g{}",
        "api-{}",
        "Shop@{}",
        "{}_copy2",
        "{}~1..HEAD",
        "k8s-{}-x86",
        "PR#12@{}^!",
    ):
        for _ in range(20):
            an_uuid = "-".join(map(hexadecimal, (8, 4, 4, 4, 12)))
            assert [
                text for text in map(form.format, (hexadecimal(40), hexadecimal(12), an_uuid)) if has_secret(text)
            ] == []


def test_utf16_is_searched_without_decoding():
    assert has_secret(scannable(f"é {KEYS[0]}".encode("utf-16")))


def test_an_allowed_value_passes_and_no_other():
    text = f"{KEYS[0]} and {KEYS[1]}"
    assert redact(text, {digest(KEYS[0])}) == f"{KEYS[0]} and [redacted]"


def redacted(record):
    return redact_value("", record, lambda _: True)


def test_the_users_own_key_is_a_secret():
    for key in map(key_of, map(str, range(200))):
        for typed in (key, key.upper(), key[:-1], key[:22] + "\n  " + key[22:]):
            assert redact(f"I pasted {typed}.") == "I pasted [redacted]."
        assert key[-9:] not in redact(f"HYPHAE_KEY={key} git hyphae join")
    assert not has_secret("hyphae" + "-xxxx" * 8 + " and hyphae-fix-the-sync-for-the-new-home-repo")


PIECES = [
    *"  \n\t'\"\\=:@,;&#\x1b",
    ": ",
    "password",
    "token",
    "--",
    " is ",
    "hunter22",
    "a",
    "://",
    "Bearer ",
    *KEYS[::9],
]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(st.dictionaries(st.sampled_from(["task", "password", "api key"]), TEXTS | st.lists(TEXTS, max_size=2)))
def test_a_redacted_record_may_travel(record):
    record = redacted(record)
    assert redacted(record) == record
    allows_nothing = SimpleNamespace(private=SimpleNamespace(allowed_values=os.devnull))
    assert not record_holds_secret(allows_nothing, write_document(record))


def test_a_yaml_escape_does_not_complete_a_private_key():
    text = f"{armour('BEGIN')}abc\x1b{armour('END')}"
    assert not has_secret(write_document({"task": redact(text)}).decode())


def test_values_inside_lists_and_mappings_are_redacted():
    record = {"task": "fine", "repos": [{"last_commit": KEYS[0], "clean": True}], "db": {"password": "hunter22"}}
    record = redacted(record)
    assert record["task"] == "fine"
    assert record["repos"] == [{"last_commit": "[redacted]", "clean": True}]
    assert record["db"] == {"password": "[redacted]"}


def test_an_ordinary_capsule_holds_no_secret():
    capsule = {
        "task": "Refresh the API token in src/auth/token_store.py before the 5th retry",
        "decisions": "The password is hashed on the server.\nKeep the key in the vault.",
        "timestamp": "2026-03-02T17:40:00.000000+00:00",
        "commit": hexadecimal(40),
        "session_id": UUID,
    }
    assert not has_secret(write_document(capsule).decode())


def test_secret_files():
    secret = [".env", "a/.env.local", "prod.env", "id_ed25519", "a/TLS.KEY", "x.pem", ".netrc", ".aws/credentials"]
    assert all(map(is_secret_file, secret))
    other = [".env.example", ".env.local.sample", "id_rsa.pub", "env.py", "secrets.py", "keys.txt", ".env/a.py"]
    assert not any(map(is_secret_file, other))


@pytest.mark.parametrize(
    ("url", "stripped"),
    [
        ("https://me:p@ss@host/a.git?x=1", "https://host/a.git"),
        ("https://me:pa/ss@host/a.git", "https://host/a.git"),
        ("https://abc@host:8443/@team/a", "https://host:8443/@team/a"),
        ("http://[::1]:80/@a", "http://[::1]:80/@a"),
        ("ssh://git:pw@host:22/a", "ssh://git@host:22/a"),
        ("me:pw@host:a/b", "me@host:a/b"),
        *((same, same) for same in ("git@host:a/b.git", "/srv/a@b", "host:a@b", "file:///srv/a@b", "")),
    ],
)
def test_strip_credentials(url, stripped):
    assert strip_credentials(url) == stripped
