"""Keeps secrets out of what travels. A safety net of patterns, not a guarantee."""

from __future__ import annotations

from hyphae.records.secrets.patterns import REDACTED, find_secrets, may_name_secret

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from hyphae.records import Record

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


def has_secret(text: str) -> bool:
    return next(find_secrets(text), None) is not None


def redact(text: str) -> str:
    # Again until nothing is left, since taking one secret out can lay bare its neighbour.
    while spans := sorted(find_secrets(text)):
        pieces: list[str] = []
        done = 0
        for start, end in spans:
            if start >= done:
                pieces += (text[done:start], REDACTED)
            done = max(done, end)
        text = "".join(pieces) + text[done:]
    return text


def redact_fields(record: Record) -> list[str]:
    """Redacts in place, and returns the top-level keys that changed."""
    clean = _redact_value("", record)
    changed = [key for key, value in clean.items() if key not in record or record[key] != value]
    if clean.keys() != record.keys():
        record.clear()
        record.update(clean)
    record.update((key, clean[key]) for key in changed)
    return changed


def _redact_value(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {redact(name): _redact_value(name, item) for name, item in value.items()}
    if isinstance(value, (list, tuple)):
        return type(value)(_redact_value("", item) for item in value)
    if not isinstance(value, str):
        return value
    text = redact(value)
    # In the file, a key such as `password` makes an assignment of its value, quoted or not.
    if may_name_secret(key) and any(has_secret(f"{key}: {quote}{text}") for quote in ("", "'")):
        return REDACTED
    return text


def is_secret_file(path: str) -> bool:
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
