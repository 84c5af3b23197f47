"""Secrets that are known by where they stand: in a file with a telling name, or in a remote's URL."""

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
