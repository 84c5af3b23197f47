"""Cut what `germinate` returns to a budget, for a reader that gets the object and not the brief.

The reply is taken apart into a frame, which always stays, and pieces in the order of their usefulness. As many pieces
as fit are then put back.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from typing import Any

from hyphae.handoff.brief.rendering import BY_USEFULNESS, rest_budget
from hyphae.records.fields import TEXT_FIELDS
from hyphae.text.lines import count_tokens, cut_end, cut_middle, most_that_fits

Reply = dict[str, Any]
# Where a value goes in the reply. At the path of a list, it is one more item.
Path = tuple[str | int, ...]
Piece = tuple[Path, Any]

# What a reply costs with nothing in it.
SMALLEST_BUDGET = 150
IDENTITY = ("thread_name", "machine", "timestamp", "session_id", "author")  # nobody's words go without their name
ORIGIN = ("branch",)
ROW_KEYS = ("thread_name", "task", "machine", "author", "timestamp", "pending", "branch", "shipped")
PROSE = (*TEXT_FIELDS, "completion_summary", "draft", "priorities", "working_memory")
FILLED_LATER = ("also", "also_drift")
MENU_LISTS = ("threads", "repos", "waiting", "machines", "patches_available", "extension_gaps", "colleagues")
FIRST_ITEMS = 5
ROW_TASK = 100


def shorten_reply(reply: Reply, budget: int, encode: Callable[[Mapping[str, Any]], str]) -> Reply:
    """`reply` with as much as fits, most useful first. Due reminders always stay, since they come only once."""
    whole = encode(reply)
    if count_tokens(whole) <= budget:
        return reply
    frame: Reply = {
        key: value
        for key, value in reply.items()
        if key in ("status", "due_reminders", "read_more") or isinstance(value, bool)
    }
    frame["cut"] = f"Cut to fit. For the rest, call again with budget={rest_budget([whole])}."
    layout = _thread_pieces if reply["status"] == "germinated" else _menu_pieces
    pieces = [(path, value, _size(value)) for path, value in layout(reply, frame)]
    # A token holds at most four characters, so no more than this can fit.
    room = most_that_fits(budget * 4, lambda room: count_tokens(encode(_assemble(frame, pieces, room))) <= budget)
    return _assemble(frame, pieces, room)


def _size(value: object) -> int:
    """A lower bound for a value's length in JSON."""
    return len(value) if isinstance(value, str) else 1 + 5 * len(value) if isinstance(value, dict) else 1


def _assemble(frame: Reply, pieces: list[tuple[Path, Any, int]], room: int) -> Reply:
    """The frame with the first `room` characters of the pieces. Only prose is cut midway, never a name or an id."""
    reply = deepcopy(frame)
    for (*parents, key), value, size in pieces:
        holder: Any = reply
        for parent in parents:
            holder = holder[parent]
        if size > room:
            if room and key in PROSE:
                holder[key] = cut_middle(value, room)
            break
        room -= size
        if isinstance(holder.get(key), list):
            holder[key].append(deepcopy(value) if key in FILLED_LATER else value)
        else:
            holder[key] = value
    return reply


def _thread_pieces(reply: Reply, frame: Reply) -> Iterator[Piece]:
    """The pieces of germinated threads. It adds their empty containers to `frame`."""
    blank = dict.fromkeys(("thread_name", *TEXT_FIELDS, "timestamp", "machine", "session_id"), "")
    frame.update(instructions=reply["instructions"], thread=blank, also=[], drift={"notes": []}, also_drift=[])
    frame["knowledge"] = []
    places: list[tuple[Path, Path]] = [(("thread",), ("drift",))]
    places += [(("also", number), ("also_drift", number)) for number in range(len(reply["also"]))]
    threads = list(zip(places, [reply["thread"], *reply["also"]], [reply["drift"], *reply["also_drift"]], strict=True))
    for (at, drift_at), capsule, _ in threads:
        if at[0] == "also":
            yield from [(at[:1], {}), (drift_at[:1], {"notes": []})]
        yield from (((*at, key), str(capsule[key])[:100]) for key in IDENTITY if key in capsule)
        yield (*at, "task"), capsule["task"]
    for field in BY_USEFULNESS[1:]:
        for (at, drift_at), capsule, drift in threads:
            if field == "drift":
                yield from (((*at, key), capsule[key][:100]) for key in ORIGIN if key in capsule)
                yield from (((*drift_at, "notes"), note[:600]) for note in drift["notes"])
                yield from (((*drift_at, key), value) for key, value in drift.items() if isinstance(value, int))
            elif field != "knowledge" and capsule.get(field):
                yield (*at, field), capsule[field]
        if field == "drift":
            yield from _troubles(reply, frame, slice(2))
    yield from ((("knowledge",), node) for node in reply["knowledge"])
    for (at, drift_at), capsule, drift in threads:
        yielded = (*BY_USEFULNESS, *IDENTITY, *ORIGIN)
        yield from (
            ((*drift_at, key), value) for key, value in drift.items() if key != "notes" and not isinstance(value, int)
        )
        yield from (((*at, key), value) for key, value in capsule.items() if key not in yielded)
    yield from _troubles(reply, frame, slice(2, None))


def _menu_pieces(reply: Reply, frame: Reply) -> Iterator[Piece]:
    """The pieces of the menu, or of the reply that there is nothing. It adds their empty containers to `frame`."""
    lists = [key for key in MENU_LISTS if key in reply]
    texts = [key for key in ("message", "origin", "fruited_at", "author", "instructions") if key in reply]
    notes = [key for key in ("priorities", "working_memory") if key in reply]
    frame.update({key: [] for key in lists} | dict.fromkeys(texts + notes, ""))
    if lists:
        frame["totals"] = {key: len(reply[key]) for key in lists[:2]}
    yield from (((key,), reply[key][:300]) for key in texts)
    items = {key: reply[key] for key in lists}
    if lists:
        rows = sorted(reply["threads"], key=lambda row: (row["other_author"], not row["pending"]))
        items["threads"] = [{key: row[key] for key in ROW_KEYS} | {"task": row["task"][:ROW_TASK]} for row in rows]
        repos = sorted(reply["repos"], key=lambda repo: not repo["notes"])
        items["repos"] = [{**repo, "fruit_dirty_files": repo["fruit_dirty_files"][:FIRST_ITEMS]} for repo in repos]
    # The start of each part first, so that a long one does not hide the others.
    yield from ((("threads",), row) for row in items.get("threads", [])[:FIRST_ITEMS])
    yield from (((key,), cut_end(reply[key], 500)) for key in notes)
    yield from _troubles(reply, frame, slice(2))
    yield from (((key,), item) for key in lists[1:] for item in items[key][:FIRST_ITEMS])
    yield from (((key,), reply[key]) for key in notes if len(reply[key]) > 500)
    yield from (((key,), item) for key in lists for item in items[key][FIRST_ITEMS:])
    yield from _troubles(reply, frame, slice(2, None))


def _troubles(reply: Reply, frame: Reply, part: slice) -> Iterator[Piece]:
    """Some of the notices and unreadable files."""
    for key in ("notices", "problems"):
        if key in reply:
            frame[key] = []
            yield from (((key,), item) for item in reply[key][part])
