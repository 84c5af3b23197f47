"""Keep secrets out of what travels. A safety net of patterns, not a guarantee.

`allowed` holds the digests of values that the user has declared harmless.
"""

import hashlib
from collections.abc import Callable, Container, Iterator
from typing import Any

IsSecret = Callable[[str], bool]


REDACTED = "[redacted]"


def find_secrets(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each secret, in no order. They may overlap."""
    from hyphae.records.secrets.long_values import find_long_values
    from hyphae.records.secrets.patterns import find_by_syntax, find_named_values

    yield from find_long_values(text)
    yield from find_by_syntax(text)
    yield from find_named_values(text)


def digest(value: str) -> str:
    """What stands for an allowed value. White space does not count, since YAML indents a value of several lines."""
    return hashlib.sha256("".join(value.split()).encode("utf-8", "surrogatepass")).hexdigest()[:16]


def scannable(data: bytes) -> str:
    """A file's bytes as text for the check, which needs no encoding: without its zero bytes, UTF-16 is ASCII too."""
    return data.replace(b"\0", b"").decode("utf-8", "replace")


def secret_values(text: str, allowed: Container[str] = ()) -> Iterator[str]:
    """Each value in the text that looks like a secret."""
    return filter(_unless(allowed), (text[start:end] for start, end in find_secrets(text)))


def has_secret(text: str, allowed: Container[str] = ()) -> bool:
    return next(secret_values(text, allowed), None) is not None


def redact(text: str, allowed: Container[str] = ()) -> str:
    """The text with `[redacted]` in place of each secret."""
    return _redact_text(text, _unless(allowed))


def redact_value(key: str, value: Any, is_secret: IsSecret) -> Any:
    """A redacted copy of the text, list or mapping under `key`. `is_secret` has the last word on each find."""
    from hyphae.records.secrets.patterns import may_name_secret

    if isinstance(value, dict):
        return {_redact_text(name, is_secret): redact_value(name, item, is_secret) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(redact_value("", item, is_secret) for item in value)
    if not isinstance(value, str):
        return value
    text = _redact_text(value, is_secret)
    # In the file, a key such as `password` makes an assignment of its value, quoted or not.
    if may_name_secret(key) and any(
        is_secret(found) for quote in ("", "'") for found in secret_values(f"{key}: {quote}{text}{quote}")
    ):
        return REDACTED
    return text


def _unless(allowed: Container[str]) -> IsSecret:
    return lambda value: not allowed or digest(value) not in allowed


def _redact_text(text: str, is_secret: IsSecret) -> str:
    # Again until nothing is left, since taking one secret out can lay bare its neighbour.
    while spans := sorted((start, end) for start, end in find_secrets(text) if is_secret(text[start:end])):
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text


# Secrets that are known by where they stand: in a file with a telling name, or in a remote's URL.


_TEMPLATE_WORDS = frozenset(("example", "sample", "template", "tmpl", "tpl", "dist", "defaults", "schema"))
_SOURCE_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".go", ".rs", ".rb", ".md", ".pub")
_SECRET_NAMES = frozenset(
    (
        *(".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd", ".git-credentials"),
        *(".s3cfg", ".boto", ".dockercfg", ".vault-token", ".dev.vars", "kubeconfig", "credentials", "secring.gpg"),
        *("credentials.json", "credentials.toml", "secrets.json", "secrets.yaml", "secrets.yml", "secrets.toml"),
    )
)
_SECRET_ENDINGS = (
    *(".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".keytab"),
    *(".tfvars", ".tfvars.json", ".tfstate", ".tfstate.backup", "/.docker/config.json", "/.kube/config"),
)
_SECRET_BEGINNINGS = (".env.", ".env-", ".env_", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")


def is_secret_file(path: str) -> bool:
    """Whether a file's name alone marks it as secret. Templates, source code and public keys do not count."""
    path = "/" + path.replace("\\", "/").lower().rstrip("~")
    for backup in (".bak", ".old", ".orig"):
        path = path.removesuffix(backup)
    name = path.rpartition("/")[2]
    if name.endswith(_SOURCE_ENDINGS) or not _TEMPLATE_WORDS.isdisjoint(
        name.replace("-", ".").replace("_", ".").split(".")
    ):
        return False
    if name.endswith(".json") and name.startswith(("client_secret", "service-account", "service_account")):
        return True
    return name in _SECRET_NAMES or name.startswith(_SECRET_BEGINNINGS) or path.endswith(_SECRET_ENDINGS)


def strip_credentials(url: str) -> str:
    """A remote's URL without its password. An HTTP URL also loses its user and query, since either may be a token."""
    scheme, separator, rest = url.partition("://")
    if not separator:  # git@host:path, or a folder
        login, at, place = url.partition("@")
        has_password = at and ":" in login and "/" not in login and ":" in place.partition("/")[0]
        return f"{login.partition(':')[0]}@{place}" if has_password else url
    authority = rest.partition("/")[0]
    port = authority.rpartition("]")[2].partition(":")[2].partition("?")[0]
    if "@" not in authority and port and not port.isdigit() and "@" in rest:  # a password with a bare / in it
        authority = rest[: rest.index("@") + 1]
    login, at, _ = authority.rpartition("@")
    rest = rest[len(login) + len(at) :]
    if scheme.lower().endswith(("http", "https")):
        return f"{scheme}://{rest.partition('?')[0].partition('#')[0]}"
    user = login.partition(":")[0]
    return f"{scheme}://{user}@{rest}" if user else f"{scheme}://{rest}"
