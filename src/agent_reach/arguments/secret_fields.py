"""Finds the secrets in arguments and replies: by the schema's marks, and by their names."""

import re
from collections.abc import Callable, Iterator, Set
from functools import lru_cache
from itertools import islice
from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import leaves_of
from agent_reach.core.long_text import STRETCH, replace_all
from agent_reach.core.packed import Packed, PackedList, PackedObject
from agent_reach.core.secret_names import MASK, is_secret, kind_of, name_within

#: Given a secret's name and value, gives what takes its place.
Replace = Callable[[str, Any], Any]
#: Values that are secrets wherever they stand.
Values = Set[Any]
NO_VALUES: Values = frozenset()
_MAX_BRANCHES = 200
_HOLDERS = (dict, list)
_PACKED = (PackedList, PackedObject)
#: Every name of a secret holds one of these.
_WORDS = "pass pwd secret token key auth credential cookie jwt bearer psk mnemonic pin otp cv recovery backup 密 令 钥"
_HINTS = _WORDS.encode().split()
_XML_FIELD = re.compile(r"(<(?:\w+:)?(?P<name>[\w.\-]{1,80})(?:\s[^<>]{0,200})?>(?:<!\[CDATA\[)?)(?P<value>[^<\]]++)")
_XML_ATTRIBUTE = re.compile(r"""(\s(?:\w+:)?(?P<name>[\w.\-]{1,80})=(["']))(?P<value>(?:(?!\3)[^<])++)""")
_JSON_FIELD = re.compile(r'("(?P<name>[\w.\-]{1,80})"\s*:\s*")(?P<value>(?:[^"\\]|\\.)++)')
_PARAMETER = re.compile(r"((?:^|[?&#])(?P<name>[\w.\-]{1,80})=)(?P<value>[^&#\s\"'<>]++)")


def mask(name: str, value: Any) -> Any:
    return MASK


def may_hold_secrets(encoded: bytes) -> bool:
    """A cheap first look at JSON text, for data that no schema marks."""
    lowered = encoded.lower()
    return any(map(lowered.__contains__, _HINTS))


def text_may_hold_secrets(text: str) -> bool:
    """The same for any text, which is looked at in stretches."""
    return any(may_hold_secrets(text[at : at + STRETCH + 20].encode()) for at in range(0, len(text), STRETCH))


def names_secrets(schema: bytes) -> bool:
    """Whether a schema, as JSON text, may have a property that is named like a secret."""
    return any(kind_of(name) for name in re.findall(r'"([^"]{1,80})":\{', schema.decode()))


def is_marked(schema: bytes) -> bool:
    """Whether a schema, as JSON text, may mark any value as a secret."""
    return b'"format":"password"' in schema or b'"writeOnly":true' in schema


def conceal(value: Any, replace: Replace = mask, node: SchemaNode | None = None, known: Values = NO_VALUES) -> Any:
    """The value with each secret replaced; the same object if it holds none."""
    if node is None and not known and not _has_telling_key(value):
        return value
    return _conceal(value, replace, _with_branches([node] if node else []), known, "", "")


def conceal_misplaced(value: Any, node: SchemaNode | None) -> Any:
    """Masks what the schema has no place for. In refused arguments, that may be a secret under a wrong name."""
    if node is None or (isinstance(value, str) and {"object", "array"} & {*node.types} and not node.accepts(value)):
        return MASK
    if isinstance(value, dict):
        places = {key: place for each in _with_branches([node]) for key, place in each.properties.items()}
        return {key: conceal_misplaced(item, places.get(key)) for key, item in value.items()}
    if isinstance(value, list):
        return [conceal_misplaced(item, node.item(at)) for at, item in enumerate(value)]
    return value


def conceal_text(text: str, replace: Replace = mask) -> str:
    """For XML, a form, an address or JSON amid other text, whose fields have names too."""

    def field(found: re.Match[str]) -> str:
        name = found["name"]
        value = found["value"]
        return f"{found[1]}{replace(name, value)}" if is_secret(name, value) else found[0]

    of_xml = (_XML_FIELD, _XML_ATTRIBUTE) if text.lstrip().startswith("<") else ()
    for pattern in (*of_xml, _JSON_FIELD, _PARAMETER):
        text = replace_all(pattern, field, text)
    return text


def texts_of(value: Any) -> Iterator[str]:
    """Every single value inside a secret, as it would be echoed."""
    return map(str, leaves_of(value))


def _has_telling_key(value: Any) -> bool:
    """A cheap first look at data that no schema marks: whether any key in it could make a value a secret."""
    keys: set[str] = set()
    holders: list[Any] = [value] if isinstance(value, _HOLDERS) else []
    while holders:
        members = holders.pop()
        if type(members) in _PACKED:
            if (isinstance(members, dict) and _name_of_value(members)) or any(map(_has_telling_key, members.parts())):
                return True
            continue
        if isinstance(members, dict):
            keys.update(members)
            if ("value" in members or "Value" in members) and _name_of_value(members):
                return True
            members = members.values()
        for member in members:
            if type(member) is not str and isinstance(member, _HOLDERS):
                holders.append(member)
    return any(map(_is_telling, keys))


@lru_cache(maxsize=8192)
def _is_telling(key: str) -> bool:
    """Whether it names a secret, or an object of them."""
    has_hint = may_hold_secrets(key[-200:].lower().encode(errors="replace"))
    return has_hint and bool(kind_of(key) or kind_of(name_within(key, "value", False)))


def _conceal(value: Any, replace: Replace, nodes: list[SchemaNode], known: Values, name: str, holder: str) -> Any:
    if value is None or value == "":
        return value
    if any(map(_is_marked, nodes)):
        return replace(name, value)
    if isinstance(value, dict):
        return _conceal_members(value, replace, nodes, known, name)
    if isinstance(value, list):

        def conceal_items(part: list[Any], start: int) -> list[Any]:
            items = [
                _conceal(item, replace, nodes and _with_branches([n.item(at) for n in nodes]), known, name, holder)
                for at, item in enumerate(part, start)
            ]
            return part if all(new is old for new, old in zip(items, part, strict=True)) else items

        return value.changed(conceal_items) if isinstance(value, Packed) else conceal_items(value, 0)
    if value in known or (isinstance(value, str) and any(_is_unread_holder(node, value) for node in nodes)):
        return replace(name, value)
    if not kind_of(name) or any(node.options for node in nodes):
        return value
    about = " ".join(str(node.get("description", ""))[:300] for node in nodes)
    return replace(name, value) if is_secret(name, value, f"{holder} {about}") else value


def _conceal_members(value: dict[str, Any], replace: Replace, nodes: list[SchemaNode], known: Values, name: str) -> Any:
    changed = {}
    is_record = "name" in value or "id" in value
    for key, item in value.items():
        meant = _name_of_value(value) if key in ("value", "Value") else None
        meant = meant or name_within(name, key, is_record)
        if nodes or known or isinstance(item, dict | list) or kind_of(meant):
            new = _conceal(item, replace, nodes and _members(nodes, key), known, meant, _context(key, value, name))
            if new is not item:
                changed[key] = new
    return value | changed if changed else value


def _context(key: str, record: dict[str, Any], holder: str) -> str:
    """The names around a key, by which it is judged: a bare `token` beside `has_more` is a paging cursor."""
    return " ".join([holder, *islice(record, 30)]) if key.lower() == "token" else holder


def _name_of_value(pair: dict[str, Any]) -> str | None:
    """As in `{name: DB_PASSWORD, value: …}`."""
    names = (pair.get(key) for key in ("name", "Name", "key", "Key"))
    return next((name for name in names if isinstance(name, str) and kind_of(name)), None)


def _members(nodes: list[SchemaNode], key: str) -> list[SchemaNode]:
    """Also under another spelling, since arguments that were refused may not have been repaired."""
    members = [node.member(key) for node in nodes]
    for node in nodes:
        if key not in node.properties:
            members += [node.properties[name] for name in node.meant_by(key, aliases_only=False)]
    return _with_branches(members)


def _with_branches(given: list[SchemaNode | None] | list[SchemaNode]) -> list[SchemaNode]:
    nodes = [node for node in given if node]
    for node in nodes:
        if len(nodes) < _MAX_BRANCHES:
            nodes += node.branches
    return nodes


def _is_unread_holder(node: SchemaNode, text: str) -> bool:
    """Whether text, such as broken JSON, stands in place of an object that has a secret."""
    has_secret = any(kind_of(name) or _is_marked(member) for name, member in node.properties.items())
    return has_secret and not node.accepts(text)


def _is_marked(node: SchemaNode) -> bool:
    return any(part.get("format") == "password" or part.get("writeOnly") is True for part in node.parts.values())
