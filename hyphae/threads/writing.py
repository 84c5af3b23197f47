"""Change a capsule as a save asks, and put it back in its file. Callers that write hold the store's lock."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hyphae.errors import HyphaeError, RecordError, UsageError, unreadable
from hyphae.places.copies import all_notes, is_twin
from hyphae.records import Record
from hyphae.records.capsule import Version, read_capsule, summarise, write_capsule
from hyphae.records.fields import BOOKKEEPING, CLOSING_FIELDS, TEXT_FIELDS, is_newer
from hyphae.records.names import file_stem, name_from_file, name_key
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, is_content
from hyphae.store.sessions import session_id
from hyphae.store.store import Store
from hyphae.store.visibility import note_unpushed, remember_public
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import CUT, dropped_by_field
from hyphae.text.times import format_time, now, parse_time
from hyphae.threads.catalog import Catalog, closing_of, in_folder, stray_edits


def next_time(catalog: Catalog, name: str, *, by_clock: bool = True) -> str:
    """A timestamp later than every version of the thread, whatever the clocks say. If not `by_clock`, only just."""
    latest = max([last_save_time(catalog.store, name), *(version.time for version in catalog.named(name))])
    return format_time(max(now() if by_clock else 0, latest + 1))


def stamp_save(catalog: Catalog, capsule: Record, timestamp: str) -> None:
    identity = catalog.store.identity
    capsule["created_at"] = capsule.get("created_at") or capsule.get("timestamp") or timestamp
    if identity.is_other_author(earlier := capsule.get("author", "")):
        known = [*capsule.get("co_authors", "").splitlines(), earlier, identity.author]
        capsule["co_authors"] = "\n".join(dict.fromkeys(known))
    capsule.update(timestamp=timestamp, machine=identity.machine, author=identity.author)
    capsule["session_id"] = session_id(catalog.store)


def last_save_time(store: Store, name: str) -> int:
    """When this clone last saved or closed the thread; 0 if it never did."""
    return int(Journal(store.private, "threads").latest().get(name_key(name), ["", 0])[1])


def starting_point(catalog: Catalog, name: str, *, reopen: bool = False) -> tuple[Record, list[Version]]:
    """The capsule that a save or a closing changes, and the versions that it was read from. None begins afresh.

    It is this work tree's version, so that git's later merge drops nothing; failing that, the newest.
    """
    versions, here = catalog.named(name), catalog.writable(name)
    copies = catalog.lone_copies(name)
    if catalog.store.setup.is_side:
        note_unpushed(catalog.store, others=all_notes(catalog.store)[1:])
    if here and here[0].is_open:
        sources = [here[0], *stray_edits(here[0], here)]
        # Lines from before a closing must not come back into a thread that has begun afresh.
        sources = [older for older in sources if not copies or catalog.is_in_present_run(older)] or copies[:1]
        capsule = catalog.read_joined(catalog.read_merged(sources), copies)
    elif versions and (versions[0].is_open or reopen):
        capsule, sources = catalog.read_whole(versions[0]), versions[:1]
    elif reopen:
        raise catalog.not_found(name)
    else:
        return {}, []
    sources = sorted(dict.fromkeys([*sources, *copies]), key=lambda source: -source.time) if copies else sources
    return {key: value for key, value in capsule.items() if key not in CLOSING_FIELDS}, sources


def write_open(store: Store, catalog: Catalog, capsule: Record) -> str:
    """Write a capsule to active/, in place of this work tree's copies. Returns its path."""
    name = capsule["thread_name"]
    replaced = _active_here(catalog, name)
    own = [version for version in catalog.named(name) if not (version.closed_at or version.is_renamed)]
    here = [version.file for version in replaced if version in own]
    file = here[0] if here else _free_file(store, ACTIVE, name, [one.file for one in own if not is_twin(one.file)])
    return _write(store, catalog, capsule, file, replaced)


def write_closed(store: Store, catalog: Catalog, capsule: Record) -> str:
    """Write a capsule to a new file in history/, and remove it from active/. Returns its path."""
    name = capsule["thread_name"]
    stamp = "".join(filter(str.isalnum, capsule["completed_at"][:19])) + "Z"
    stamped = f"{HISTORY}/{file_stem(name)}--closed-{stamp}.yaml"
    closed_at = parse_time(capsule["completed_at"])
    others = [version for version in catalog.named(name) if version.closed_at != closed_at]  # `restore` repeats one
    taken = {version.file for version in others}
    reused = any(version.closed_at for version in others)
    file = stamped if reused else f"{HISTORY}/{file_stem(name)}.yaml"
    suffix = 1
    while file in taken or os.path.lexists(f"{store.content_folder}/{file}"):
        file, suffix = (stamped if suffix == 1 else f"{stamped[:-5]}-{suffix}.yaml"), suffix + 1
    if not store.setup.is_side and not os.path.lexists(f"{store.folder}/{KEEP}"):
        store.write(KEEP, b"")
    return _write(store, catalog, capsule, file, _active_here(catalog, name))


def _write(store: Store, catalog: Catalog, capsule: Record, file: str, replaced: list[Version]) -> str:
    data = encode_capsule(capsule)
    key, is_open = name_key(capsule["thread_name"]), file.startswith(ACTIVE)
    journal = Journal(store.private, "threads")
    # A file edited by hand was never journalled, and another machine's copy is the base of a later merge.
    for version in (*catalog.lone_copies(capsule["thread_name"]), *replaced):
        if version.folder:
            journal.add(key, catalog.content(version))
    here = catalog.writable(capsule["thread_name"])
    kept = [version for version in catalog.named(capsule["thread_name"]) if version.folder == store.private.kept]
    _keep_late_edits(store, catalog, replaced, here)
    path = store.write(file, data)
    saved_at = parse_time(capsule["timestamp" if is_open else "completed_at"])
    for version in replaced:
        if version.file != file:
            store.write(version.file, None)
    for version in kept:
        if version.file != file and not version.closed_at:
            store.keep(version.file, None)
    try:
        journal.add(key, data, [capsule["thread_name"], saved_at, is_open])
        _close_again(store, catalog, [version for version in here if version.closed_at and version.is_open])
    except OSError as error:
        store.report.notify(f"The thread is saved, but {error.filename} was not written ({error.strerror}).")
    # Bring the cache up to date now, so that the next hook need not import the parser.
    known = {data: summarise(capsule, in_history=not is_open)}
    for folder in (store.content_folder, store.private.kept):
        in_folder(store, folder, file.partition("/")[0], known)
    remember_public(store, [Version(known[data], file)])
    return path


def _keep_late_edits(store: Store, catalog: Catalog, replaced: list[Version], here: list[Version]) -> None:
    """Before a file in active/ goes, add its lines to the closing that it was written before but pulled after."""
    for closing in {closing_of(version, here) for version in replaced}:
        if closing and (late := [version for version in stray_edits(closing, here) if version in replaced]):
            store.write(closing.file, encode_capsule(catalog.read_merged([closing, *late])))


def _close_again(store: Store, catalog: Catalog, reopened: list[Version]) -> None:
    """Mark as closed the files in history/ that a later edit had opened again.

    That edit lives on in the file just written. Left open, they would bring back lines that were deleted since.
    """
    for version in reopened:
        capsule = catalog.read(version)
        if not is_newer(capsule):
            store.write(version.file, encode_capsule(capsule | {"timestamp": capsule["completed_at"]}))


def encode_capsule(capsule: Record) -> bytes:
    try:
        return write_capsule(capsule)
    except RecordError as error:
        raise HyphaeError(f"Nothing was saved: {error}.", "Shorten the text, or name a file that holds it.") from None


def _active_here(catalog: Catalog, name: str) -> list[Version]:
    return [version for version in catalog.writable(name) if not version.closed_at]


def _free_file(store: Store, folder: str, name: str, preferred: list[str]) -> str:
    """A file for a thread that has none here. One that another branch uses comes first, so that git merges the two."""
    present = [other for other in store.list_files(store.content_folder, folder) if is_content(f"{folder}/{other}")]
    namesakes = [f"{folder}/{other}" for other in present if name_key(name_from_file(other)) == name_key(name)]
    for file in namesakes:
        try:
            read_capsule(store.read(file) or b"", file.partition("/")[2])
        except RecordError as error:
            raise unreadable(store.display(f"{store.content_folder}/{file}"), error) from None
    file = preferred[0] if preferred else f"{folder}/{file_stem(name)}.yaml"
    if namesakes or os.path.lexists(f"{store.content_folder}/{file}"):  # it holds a thread of another name
        file = f"{folder}/{file_stem(name)}-{os.urandom(2).hex()}.yaml"
    return file


# What a save asks for, checked once for the command line, the tool and the API, and how it changes a capsule.


# Arguments that add lines to a field, whatever the rest of the save does.
ADDITIONS = {"add_decisions": "decisions"}


class Edits:
    """What a save asks for: the new values of fields, and the lines to add to them."""

    def __init__(self, given: Mapping[str, Any], *, append: bool = False) -> None:
        """A text field takes text or a list of lines. None and an empty list are not given, and "" clears.

        `given` may also hold `clear`, a list of fields to empty. A field that hyphae does not know is kept as it is.
        """
        given = {key: value for key, value in given.items() if value is not None and key not in BOOKKEEPING}
        cleared = fields_to_clear(given.pop("clear", ()), TEXT_FIELDS)
        if append and cleared:
            raise UsageError("append and clear do not go together.", "Make two calls.")
        self.values: Record = dict(cleared)
        self.additions: dict[str, str] = {}
        for key, value in sorted(given.items(), key=lambda item: item[0] in ADDITIONS):
            if key not in (*TEXT_FIELDS, *ADDITIONS) and not isinstance(value, str):
                self.values[key] = _plain_data(key, value)
            elif value in ([], ()):
                continue
            elif append or key in ADDITIONS:
                field = ADDITIONS.get(key, key)
                self.additions[field] = "\n".join(filter(None, (self.additions.get(field), _as_text(key, value))))
            else:
                self.values[key] = _as_text(key, value)

    @property
    def task(self) -> str:
        return str(self.values.get("task") or self.additions.get("task", "")).strip()


def fields_to_clear(names: str | Sequence[str], fields: Sequence[str]) -> dict[str, str]:
    """An empty value for each of `names`, which must be among `fields`."""
    names = names if isinstance(names, list | tuple) else [str(names)]
    if unknown := [name for name in names if name not in fields]:
        raise UsageError(f"'{str(unknown[0])[:100]}' is no field to clear.", f"Choose from: {', '.join(fields)}.")
    return dict.fromkeys(names, "")


def as_text(argument: str, value: object) -> str:
    """Text, a number or a path as text, and a list of those as lines."""
    items = value if isinstance(value, list | tuple) else [value]
    if not all(isinstance(item, str | int | float | os.PathLike) or item is None for item in items):
        raise UsageError(f"{argument} must be text, or a list of lines.", "Nothing was saved. Try again with that.")
    return "\n".join(str(item) for item in items if item not in (None, "")).replace("\r\n", "\n")


def _as_text(field: str, value: object) -> str:
    # No path looks like a JSON list. In prose, one may be meant as it stands.
    if field == "relevant_files" and isinstance(value, str) and value.lstrip().startswith("["):
        value = written_out_list(value) or value
    return as_text(field, value)


def written_out_list(text: str) -> list[str] | None:
    """The items of a list of texts, written as JSON or with Python's single quotes; None for any other text."""
    if re.fullmatch(r"\s*\['[^'\\]*'(?:,\s*'[^'\\]*')*\]\s*", text):
        return text.split("'")[1::2]
    try:
        items = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return items if isinstance(items, list) and all(isinstance(item, str) for item in items) else None


def _plain_data(key: str, value: object) -> object:
    if isinstance(value, list | tuple):
        return [_plain_data(key, item) for item in value]
    if isinstance(value, dict):
        return {str(name): _plain_data(key, item) for name, item in value.items()}
    return as_text(key, value)


# How much text before a cut mark shows that it came from the saved field.
ANCHOR = 40


def apply_edits(store: Store, capsule: Record, edits: Edits, *, mend_cuts: bool = False) -> dict[str, str]:
    """Change the capsule in place. Returns, for each field that has lost some, the lines that it lost.

    With `mend_cuts`, text that ends where a reply was cut to its budget gets the saved rest back.
    """
    before = {field: capsule.get(field, "") for field in TEXT_FIELDS}
    for field, value in edits.values.items():
        if isinstance(value, str):
            value = _portable(store, field, value)
            value = _with_rest(before.get(field, ""), value) if mend_cuts else value
        if value == "" and field not in TEXT_FIELDS:
            capsule.pop(field, None)
        else:
            capsule[field] = value
    for field, lines in edits.additions.items():
        old, lines = capsule.get(field), _portable(store, field, lines)
        if not (old and isinstance(old, str)):
            capsule[field] = lines or old or ""
        elif lines and (field, lines) != ("task", old):  # a client may send the task with every call
            capsule[field] = old.removesuffix("\n") + "\n" + lines
    return dropped_by_field(before, capsule, [field for field in before if field in edits.values])


def _with_rest(old: str, new: str) -> str:
    """An agent that got a field cut to its budget may send that back with a line more. The rest must not go."""
    before, cut, after = new.rpartition(CUT)
    while cut:
        anchor = before[-ANCHOR:]
        end = len(before) if old.startswith(before) else old.find(anchor) + ANCHOR if anchor in old else 0
        if len(anchor) == ANCHOR and end and old[end : end + 1] not in ("", CUT):
            return before + _less_its_end(old[end:].rstrip("\n"), after) + after
        before, cut, between = before.rpartition(CUT)
        after = between + CUT + after
    return new


def _less_its_end(rest: str, after: str) -> str:
    """A cut in the middle has left the end of `rest` standing, at the start of `after`."""
    start = rest.find(after[:ANCHOR]) if len(after) >= ANCHOR else -1
    while start >= 0 and not after.startswith(rest[start:]):
        start = rest.find(after[:ANCHOR], start + 1)
    return rest[:start] if start >= 0 else rest


def _portable(store: Store, field: str, text: str) -> str:
    """Text whose paths mean the same on another machine."""
    return home_as_tilde(_from_top(store, text) if field == "relevant_files" else text)


def _from_top(store: Store, files: str) -> str:
    """Paths as seen from the top of the project."""
    if not store.here:
        return files
    root = store.here.root
    if root in files:  # only where a path begins: a repo at /app may hold src/app/
        files = re.sub(rf"(^|[\s,;`'\"(\[]){re.escape(root)}/", r"\1", files)
    if (folder := os.path.relpath(os.path.realpath(store.cwd), root)) == ".":
        return files

    def placed(item: str) -> str:
        path = os.path.normpath(f"{folder}/{item.strip()}")
        is_local = item.strip().isprintable() and item.strip() and not path.startswith("..")
        moves = is_local and os.path.lexists(f"{root}/{path}") and not os.path.lexists(f"{root}/{item.strip()}")
        return item.replace(item.strip(), path) if moves else item

    return "\n".join(",".join(map(placed, line.split(","))) for line in files.split("\n"))
