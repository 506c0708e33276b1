"""Compares parameters with a message's fields, to find what protobuf would silently drop or round."""

import re
import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from decimal import Decimal
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from agent_reach.arguments.walk import Path, show_path
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

_INTEGERS = {
    FieldDescriptor.CPPTYPE_INT32,
    FieldDescriptor.CPPTYPE_INT64,
    FieldDescriptor.CPPTYPE_UINT32,
    FieldDescriptor.CPPTYPE_UINT64,
    FieldDescriptor.CPPTYPE_ENUM,
}
_NUMERAL = re.compile(r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\s*")
#: Messages that stand for any JSON. They keep nulls and empty lists, and hold each number as a double.
_JSON = {"google.protobuf.Struct", "google.protobuf.Value", "google.protobuf.ListValue"}
_NULLABLE = {"google.protobuf.Value", "google.protobuf.NullValue"}
_FLOAT_DIGITS = 9


class MessageFitter:
    """Converts one request's parameters to the types of a protobuf message.

    It raises BadArgument for a value that would be lost. What plainly does not fit is left for protobuf to refuse.
    """

    def __init__(self, is_implicit: Callable[[Path], bool], say: Translator, *, writes: bool) -> None:
        """`is_implicit` tells whether the value at a path comes from a default or a template, not from the caller."""
        self._is_implicit = is_implicit
        self._say = say
        self._writes = writes
        #: The fields that are 32-bit floats, and so carry fewer digits than they were given.
        self.rounded: list[str] = []

    def message(self, kind: Any, value: Any, path: Path = (), masked: frozenset[str] = frozenset()) -> Any:
        """`masked` are the paths that a field mask names, which says that they are meant to be cleared."""
        if kind.full_name in _JSON:
            return self._json(value, path)
        if kind.file.name == "google/protobuf/wrappers.proto":
            return self._single(kind.fields_by_name["value"], value, path, masked)
        if not isinstance(value, dict):
            return value
        if kind.full_name == "google.protobuf.Any":
            with suppress(KeyError):
                kind = kind.file.pool.FindMessageTypeByName(str(value["@type"]).rpartition("/")[2])
        fields = {name: field for field in kind.fields for name in (field.json_name, field.name)}
        masked |= frozenset(_masks(fields, value, path))
        return {
            name: self._field(fields[name], item, (*path, name), masked) if name in fields else item
            for name, item in value.items()
        }

    def _field(self, field: Any, value: Any, path: Path, masked: frozenset[str]) -> Any:
        kind = field.message_type or field.enum_type
        # Newer releases of protobuf have no `label`, and older ones no `is_repeated`.
        repeats = field.is_repeated if hasattr(field, "is_repeated") else field.label == field.LABEL_REPEATED
        if value is None:
            if self._writes and (repeats or not kind or kind.full_name not in _NULLABLE):
                self._refuse_if_dropped("rpc_null", path, masked)
            return None
        if field.message_type and kind.GetOptions().map_entry and isinstance(value, dict):
            member = kind.fields_by_name["value"]
            return {key: self._single(member, item, (*path, key), masked) for key, item in value.items()}
        if repeats and isinstance(value, list):
            if not value:
                self._refuse_if_dropped("empty_list_unread", path, masked)
            return [self._single(field, item, (*path, index), masked) for index, item in enumerate(value)]
        return self._single(field, value, path, masked)

    def _refuse_if_dropped(self, message_key: str, path: Path, masked: frozenset[str]) -> None:
        plain = _plain(path)
        if not (self._is_implicit(path) or any(f"{plain}.".startswith(f"{each}.") for each in masked)):
            raise BadArgument(self._say(message_key, path=show_path(path)))

    def _single(self, field: Any, value: Any, path: Path, masked: frozenset[str]) -> Any:
        if field.message_type:
            return self.message(field.message_type, value, path, masked)
        number = _number(value)
        if number is None:
            return value
        if field.type == FieldDescriptor.TYPE_STRING:  # which is how most services take an amount
            return value if isinstance(value, str) else f"{number:f}"
        if field.cpp_type in _INTEGERS:
            if number != int(number):
                raise BadArgument(self._say("rpc_fraction", path=show_path(path)))
            return int(number)
        if field.cpp_type == FieldDescriptor.CPPTYPE_DOUBLE:
            return self._double(number, path)
        if field.cpp_type == FieldDescriptor.CPPTYPE_FLOAT:
            nearest = self._double(number, path)
            if not _is_float(nearest):
                self.rounded.append(show_path(path))
            return nearest
        return value

    def _json(self, value: Any, path: Path) -> Any:
        if isinstance(value, dict):
            return {key: self._json(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self._json(item, (*path, index)) for index, item in enumerate(value)]
        number = None if isinstance(value, str) else _number(value)
        return value if number is None else self._double(number, path)

    def _double(self, number: Decimal, path: Path) -> float:
        if Decimal(repr(float(number))) != number:
            raise BadArgument(self._say("rpc_digits", path=show_path(path)))
        return float(number)


def _number(value: Any) -> Decimal | None:
    """protobuf's JSON takes a number as text too."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float | Decimal):
        return Decimal(str(value))
    return Decimal(value) if isinstance(value, str) and len(value) < 1000 and _NUMERAL.fullmatch(value) else None


def _is_float(number: float) -> bool:
    """Whether the shortest way to write the nearest 32-bit float is this number."""
    try:
        packed = struct.pack("<f", number)
        forms = (float(f"{struct.unpack('<f', packed)[0]:.{digits}g}") for digits in range(1, _FLOAT_DIGITS + 1))
        return number in (struct.unpack("<f", packed)[0], next(f for f in forms if struct.pack("<f", f) == packed))
    except OverflowError:
        return False


def _masks(fields: dict[str, Any], values: dict[str, Any], path: Path) -> Iterator[str]:
    """A mask's paths count from the message that holds it, or from the resource beside it."""
    bases = [path, *((*path, name) for name, item in values.items() if isinstance(item, dict))]
    for name, item in values.items():
        kind = fields[name].message_type if name in fields else None
        is_mask = kind and kind.full_name == "google.protobuf.FieldMask" and isinstance(item, str)
        # Such a mask chooses the fields of the reply instead.
        if is_mask and not re.match("read|response|return|view", name):
            for each in filter(None, item.split(",")):
                yield from map(_plain, bases[1:] if each == "*" else [(*base, each) for base in bases])


def _plain(path: Path) -> str:
    """The same for a field's two spellings."""
    return show_path(path).replace("_", "").lower()
