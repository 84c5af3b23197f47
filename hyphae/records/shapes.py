"""Read JSON into records, such as named tuples, checking every value against its field's type."""

import functools
import types
from typing import Annotated, Any, TypeVar, get_args, get_origin

from hyphae.errors import RecordError

ObjectId = Annotated[str, "a full object id, or empty"]
Shape = TypeVar("Shape")


def from_json(shape: type[Shape], value: object) -> Shape:
    """A record, from what `to_json` gave. Unknown keys are left out."""
    record: Shape = _checked(value, shape, "its content")
    return record


def to_json(value: Any) -> Any:
    """A record as plain values. `json` by itself would write a named tuple as a list."""
    if fields := getattr(type(value), "__annotations__", None):
        return {field: to_json(getattr(value, field)) for field in fields}
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    return [to_json(item) for item in value] if isinstance(value, list) else value


def _checked(value: Any, shape: Any, name: str) -> Any:
    container, inner = _parts_of(shape)
    if container is types.UnionType:
        return None if value is None else _checked(value, inner[0], name)
    if container is dict and isinstance(value, dict):
        return {_checked(key, inner[0], name): _checked(item, inner[1], name) for key, item in value.items()}
    if container is list and isinstance(value, list):
        return [_checked(item, inner[0], name) for item in value]
    if isinstance(value, dict) and isinstance(shape, type) and (fields := getattr(shape, "__annotations__", None)):
        return shape(**{field: _checked(value.get(field), kind, field) for field, kind in fields.items()})
    if not _is_valid(value, shape):
        raise RecordError(f"{name} is missing or malformed")
    return value


@functools.cache
def _parts_of(shape: Any) -> tuple[Any, tuple[Any, ...]]:
    return get_origin(shape), get_args(shape)


def _is_valid(value: Any, shape: Any) -> bool:
    if not isinstance(value, str):
        return shape in (int, bool) and type(value) is shape and 0 <= value < 1 << 60
    if shape == ObjectId:
        return len(value) in (0, 40, 64) and not value.strip("0123456789abcdef")
    # Git's bytes come as surrogate escapes. Any other surrogate, like a NUL, could be passed to no program.
    try:
        return shape is str and b"\0" not in value.encode("utf-8", "surrogateescape")
    except UnicodeEncodeError:
        return False
