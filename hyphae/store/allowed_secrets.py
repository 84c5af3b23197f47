"""The secret check as a store applies it: less the values that the user has allowed as false alarms.

A clone keeps the digests of its allowed values to itself. A record that holds such a value lists its digest under
`false_alarms`, so that the value also passes when another machine edits that record. The list counts for that record
alone: a pulled file allows nothing else to leave.
"""

from collections.abc import Iterable
from typing import Any

from hyphae.errors import RecordError
from hyphae.records import Record
from hyphae.records.secrets import digest, has_secret, redact, redact_value, scannable
from hyphae.store.store import Store
from hyphae.system.files import read_text, write_file
from hyphae.text.lines import command, shell_word

# Earlier releases keep an unknown key, but would redact the value of one that has "secret" in its name.
FALSE_ALARMS = "false_alarms"
MOST_OFFERS = 5


def allowed_digests(store: Store) -> frozenset[str]:
    """This clone's allowed values, for `has_secret` and `redact`."""
    return frozenset(read_text(store.private.allowed_values).split())


def set_allowed_digests(store: Store, digests: Iterable[str]) -> None:
    write_file(store.private.allowed_values, "".join(f"{line}\n" for line in sorted(digests)))


def text_holds_secret(store: Store, text: str) -> bool:
    """For a name or a diff."""
    return has_secret(text, allowed_digests(store))


def bytes_hold_secret(store: Store, data: bytes) -> bool:
    """For a file of the project, in any encoding."""
    return text_holds_secret(store, scannable(data))


def redact_text(store: Store, text: str) -> str:
    """For text that the user did not ask to save, such as a prompt. No copy is kept, and nothing is said."""
    return redact(text, allowed_digests(store))


def record_holds_secret(store: Store, data: bytes) -> bool:
    """For a file of the store that is about to travel. What a save wrote always passes."""
    text = scannable(data)
    allowed = allowed_digests(store)
    if not has_secret(text, allowed):
        return False
    from hyphae.records.reader import read_document
    from hyphae.records.writer import write_document

    try:
        record = read_document(data)
        allowed |= _listed_in(record)
        # In a file as hyphae writes it, the fields are all there is. Quoting them may have made the find.
        if write_document(record) == data:
            return bool(_Check(allowed).redacted("", record) != record)
    except RecordError:
        return True
    return has_secret(text, allowed)


def redact_for_save(store: Store, record: Record, kind: str = "", name: str = "", *, offer: bool = True) -> list[str]:
    """Redact a record in place, tell the user how to allow each value, and return the fields that changed.

    With `kind` (thread, node or fruit) and the thread's name or the node's id, `allow` puts the value back itself.
    Without `offer` nothing is said or kept, which suits text that is still in a file of the user's.
    """
    allowed = allowed_digests(store) | _listed_in(record)
    typed = {key: value for key, value in record.items() if key != FALSE_ALARMS}
    passed: set[str] = set()
    found: dict[str, dict[str, Any]] = {}  # for each value, the fields that held it, as typed
    changed = []
    record.clear()
    for key, value in typed.items():
        check = _Check(allowed)
        clean_key = check.redacted("", key)
        record[clean_key] = check.redacted(key, value)
        passed |= check.passed
        changed += [clean_key] if check.found else []
        for secret in check.found:
            found.setdefault(secret, {})[clean_key] = value
    if passed:
        record[FALSE_ALARMS] = " ".join(sorted(passed))
    if offer:
        _offer_to_allow(store, found, kind, name)
    return changed


def glimpse_of(value: str) -> str:
    """Enough of a value for its owner to know it, and too little to use."""
    return f"{value[: min(3, len(value) // 4)]}…, {len(value)} characters"


def allow_file_command(*paths: str) -> str:
    """What to type when the finds in these files are false alarms."""
    return command("git hyphae allow", *paths)


def allow_value_command(value: str) -> str:
    """The same for a name that the user has just typed. It repeats the value, so never give it a file's text."""
    return f"git hyphae allow --value {shell_word(value)}"


class _Check:
    """Redacts, and remembers the secrets that it `found` and the digests of the allowed values that `passed`."""

    def __init__(self, allowed: frozenset[str]) -> None:
        self._allowed = allowed
        self.found: dict[str, None] = {}
        self.passed: set[str] = set()

    def redacted(self, key: str, value: Any) -> Any:
        return redact_value(key, value, self._is_secret)

    def _is_secret(self, value: str) -> bool:
        if self._allowed and (its_digest := digest(value)) in self._allowed:
            self.passed.add(its_digest)
            return False
        self.found[value] = None
        return True


def _listed_in(record: Record) -> frozenset[str]:
    listed = record.get(FALSE_ALARMS)
    return frozenset(listed.split() if isinstance(listed, str) else ())


def _offer_to_allow(store: Store, found: dict[str, dict[str, Any]], kind: str, name: str) -> None:
    for secret, fields in list(found.items())[:MOST_OFFERS]:
        from hyphae.store.withheld import Withheld, withhold

        texts = {key: value for key, value in fields.items() if isinstance(value, str)}
        try:
            argument = withhold(store.private, Withheld(secret, kind, name, texts))
        except OSError:
            argument, texts = "--value VALUE", {}
        then = "this allows it and saves it as typed" if kind and texts else "allow it with this, then save again"
        store.report.notify(
            f"What looked like a secret was replaced in: {', '.join(fields)}. "
            f"If that value ({glimpse_of(secret)}) is no secret, {then}: git hyphae allow {argument}"
        )
    if len(found) > MOST_OFFERS:
        store.report.notify(
            f"{len(found) - MOST_OFFERS} more values that look like secrets were replaced. For false alarms, run "
            "`git hyphae allow --value VALUE` or `git hyphae allow FILE`, then save again."
        )
