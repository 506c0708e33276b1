"""The fields of a record by path, and the few of them that name it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import dumps
from agent_reach.results.decoded import DECODED_KEYS
from agent_reach.results.digest.roles import NAMING, Role, is_container, preference, role_of

Path = tuple[str | int, ...]
MAX_KEYS = 400
MAX_DEPTH = 4
MAX_WRAPPER = 8
_IDENTIFYING = (Role.ID, Role.CODE)


@dataclass(frozen=True, eq=False)
class RecordField:
    """One value of a record: a plain one, a list, or another record."""

    path: Path
    value: Any
    node: SchemaNode | None

    @cached_property
    def role(self) -> Role:
        about = self.node and (self.node.get("title") or self.node.get("description"))
        return role_of(str(self.path[-1]), self.value, str(about or ""))

    @property
    def is_plain(self) -> bool:
        return not isinstance(self.value, dict | list)


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str | list | dict) and not value)


def members(record: dict[str, Any], node: SchemaNode | None, path: Path = ()) -> Iterator[RecordField]:
    for key, value in islice(record.items(), MAX_KEYS):
        yield RecordField((*path, key), value, node and node.member(key))


def own_fields(
    record: dict[str, Any], node: SchemaNode | None, *, unwrap: bool = False, path: Path = ()
) -> Iterator[RecordField]:
    """Opens each nested object that is a part of the record, and leaves whole each that is another record.

    With `unwrap`, all the objects of a wrapper are opened.
    """
    fields = list(members(record, node, path))
    unwrap = unwrap and is_wrapper(fields)
    for field in fields:
        value = field.value
        if not isinstance(value, dict) or not value or len(field.path) >= MAX_DEPTH or is_keyed(value):
            yield field
        elif unwrap or _is_part(str(field.path[-1]), value) or not naming(value, field.node):
            yield from own_fields(value, field.node, unwrap=unwrap, path=field.path)
        else:
            yield field


def _is_part(key: str, value: dict[str, Any]) -> bool:
    """A `status` with a name is one of a list of states, and its name and id are not the record's."""
    return is_container(key) and not (key.lower() == "status" and "name" in value)


def is_wrapper(fields: list[RecordField]) -> bool:
    """Whether these are the few fields of an envelope, with no name or id. Its `code` only says how the call went."""
    plain = [field for field in fields if field.is_plain and not str(field.path[-1]).lower().endswith("code")]
    return len(plain) <= MAX_WRAPPER and not any(field.role in (Role.NAME, *_IDENTIFYING) for field in plain)


def naming(record: dict[str, Any], node: SchemaNode | None) -> list[RecordField]:
    """Its best name, then its ids and its state. Empty if it has neither a name nor an id."""
    by_role: dict[Role, list[RecordField]] = {}
    for field in members(record, node):
        if field.is_plain and not is_empty(field.value):
            by_role.setdefault(field.role, []).append(field)
    names = next((by_role[role] for role in NAMING if role in by_role), [])
    ids = next((by_role[role] for role in _IDENTIFYING if role in by_role), [])
    if not (Role.NAME in by_role or Role.ID in by_role):
        return []
    best = sorted(names, key=lambda field: preference(str(field.path[-1])))[:1]
    return [*best, *ids[:2], *by_role.get(Role.STATE, [])[:1]]


def is_fully_named(names: list[RecordField]) -> bool:
    """Whether `naming` found both a name and an id. An object with only one, as an address is, may be a mere value."""
    return any(each.role in NAMING for each in names) and any(each.role in _IDENTIFYING for each in names)


def is_keyed(value: dict[str, Any]) -> bool:
    """Whether an object is a table whose keys name its rows: very many values, or several records of one shape."""
    if len(value) > MAX_KEYS // 2:
        return True
    first = next(iter(value.values()), None)
    if len(value) < 4 or not isinstance(first, dict):
        return False
    return all(isinstance(row, dict) and 2 * len(row.keys() & first.keys()) > len(first) for row in value.values())


def expression_of(path: Path) -> str:
    """The JMESPath that leads to a path. It is empty for the whole."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{_identifier(step)}" for step in path)
    return "".join(steps).removeprefix(".")


def label_of(path: Path) -> str:
    """A path for reading. A key is quoted if it could pass for anything else."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{_readable(step)}" for step in path)
    return "".join(steps).removeprefix(".") or "@"


def heading_of(path: Path, text: str) -> str:
    return f"{label_of(path)}: {text}" if path else text


def _identifier(key: str) -> str:
    return key if (key.isascii() and key.isidentifier()) or key in DECODED_KEYS.values() else dumps(key)


def _readable(key: str) -> str:
    return key[:60] if key.isidentifier() or key in DECODED_KEYS.values() else dumps(key[:60])
