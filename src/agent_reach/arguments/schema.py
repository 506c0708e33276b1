"""A JSON Schema as the repair walks it: `$ref` and `allOf` are resolved, and each part can judge a value alone."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote, unquote

import jsonschema_rs

from agent_reach.arguments.cost import Costs
from agent_reach.arguments.engine import Pointer
from agent_reach.arguments.notation import changes_meaning
from agent_reach.arguments.validator import CompiledDocument, Validator
from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.core.jsontext import as_text, encode, pointer_key
from agent_reach.core.names import fold

TYPES = ("null", "boolean", "integer", "number", "string", "object", "array")


class Schema:
    """A compiled JSON Schema. Making one raises ConfigError if it is invalid or refers outside itself."""

    def __init__(self, document: dict[str, Any]) -> None:
        text = encode(document)
        self.document = _with_escaped_references(document) if b'"$ref"' in text else document
        self.may_recur_in_unions = b'"$ref"' in text and (b'"anyOf"' in text or b'"oneOf"' in text)
        self._compiled = CompiledDocument(self.document, Costs(self))
        self.validator = _compile(self._compiled, [()])
        self._nodes: dict[Any, SchemaNode] = {}
        self.root = self.node([()])

    def node(self, pointers: list[Pointer], chosen: frozenset[Pointer] = frozenset()) -> "SchemaNode":
        """The node at which all these parts apply. `chosen` are the unions whose branch is among them."""
        key = (tuple(pointers), chosen)
        if key not in self._nodes:
            self._nodes[key] = SchemaNode(self, pointers, chosen)
        return self._nodes[key]

    def at(self, pointer: Pointer) -> Any:
        part: Any = self.document
        for step in pointer:
            part = part[step]
        return part

    def follow(self, reference: str) -> Pointer | None:
        """None for a reference by anchor or id, which is validated but not repaired through."""
        if reference != "#" and not reference.startswith("#/"):
            return None
        pointer: Pointer = ()
        try:
            for step in unquote(reference).split("/")[1:]:
                key = int(step) if isinstance(self.at(pointer), list) else pointer_key(step)
                pointer = (*pointer, key)
            self.at(pointer)
        except (LookupError, ValueError, TypeError):
            return None
        return pointer

    def validator_at(self, pointers: list[Pointer]) -> Validator:
        return self.validator if pointers == [()] else _compile(self._compiled, pointers)


def is_valid_pattern(pattern: str) -> bool:
    """Whether the validator can compile this regular expression."""
    try:
        Schema({"pattern": pattern})
    except ConfigError:
        return False
    return True


class SchemaNode:
    """The subschemas that apply at one place in a value, with `$ref` and `allOf` resolved."""

    def __init__(self, schema: Schema, pointers: list[Pointer], chosen: frozenset[Pointer]) -> None:
        self._schema = schema
        self._pointers = pointers
        self._chosen = chosen
        self._options_by_level: dict[Callable[[str], str], dict[str, list[tuple[Any, list[str]]]]] = {}

    @cached_property
    def parts(self) -> dict[Pointer, dict[str, Any]]:
        """Every subschema that holds here."""
        found: dict[Pointer, dict[str, Any]] = {}
        queue = list(self._pointers)
        for pointer in queue:
            part = self._schema.at(pointer)
            if pointer not in found and isinstance(part, dict):
                found[pointer] = part
                if isinstance(part.get("$ref"), str) and (target := self._schema.follow(part["$ref"])) is not None:
                    queue.append(target)
                queue += [(*pointer, "allOf", index) for index in range(len(part.get("allOf", ())))]
        return found

    @cached_property
    def validator(self) -> Validator:
        return self._schema.validator_at(self._pointers)

    def accepts(self, value: Any) -> bool:
        return self.validator.is_valid(value)

    def get(self, keyword: str, default: Any = None) -> Any:
        return next((part[keyword] for part in self.parts.values() if keyword in part), default)

    @cached_property
    def branches(self) -> list["SchemaNode"]:
        """The alternatives of an `anyOf` or `oneOf`, each with everything else that holds here."""
        for pointer, part in self.parts.items():
            for keyword in ("anyOf", "oneOf"):
                union = (*pointer, keyword)
                if keyword in part and union not in self._chosen:
                    pointers = ([(*union, index), *self._pointers] for index in range(len(part[keyword])))
                    return [self._schema.node(each, self._chosen | {union}) for each in pointers]
        return []

    @cached_property
    def options(self) -> list[Any] | None:
        """The values of an `enum` or a `const`."""
        constants = [part["const"] for part in self.parts.values() if "const" in part]
        return constants[:1] or self.get("enum")

    def options_named(self, text: str, level: Callable[[str], str]) -> list[tuple[Any, list[str]]]:
        """The options with a name or label that `level` makes equal to the text, each with those names."""
        if level not in self._options_by_level:
            index: dict[str, dict[int, tuple[Any, list[str]]]] = {}
            for place, (option, names) in enumerate(self._spellings):
                for name in names:
                    index.setdefault(level(name), {}).setdefault(place, (option, []))[1].append(name)
            self._options_by_level[level] = {key: list(each.values()) for key, each in index.items()}
        return self._options_by_level[level].get(level(text), [])

    @cached_property
    def option_names(self) -> list[str]:
        return [name for _, names in self._spellings for name in names]

    @cached_property
    def _spellings(self) -> list[tuple[Any, list[str]]]:
        return [(option, [as_text(option), *self.labels.get(as_text(option), ())]) for option in self.options or ()]

    @cached_property
    def types(self) -> tuple[str, ...]:
        """The types that are declared, or implied by other keywords. Empty when anything goes."""
        declared = [_as_set(part["type"]) for part in self.parts.values() if "type" in part]
        if declared:
            allowed = set.intersection(*(each | {"integer"} if "number" in each else each for each in declared))
            return tuple(name for name in TYPES if name in allowed and not (name == "integer" and "number" in allowed))
        if self.get("properties"):
            return ("object",)
        return ("array",) if self.get("items") else ()

    @cached_property
    def properties(self) -> dict[str, "SchemaNode"]:
        found: dict[str, list[Pointer]] = {}
        for pointer, part in self.parts.items():
            for name in part.get("properties", ()):
                found.setdefault(name, []).append((*pointer, "properties", name))
        return {name: self._schema.node(pointers) for name, pointers in found.items()}

    @cached_property
    def required(self) -> set[str]:
        return {name for part in self.parts.values() for name in part.get("required", ())}

    @cached_property
    def defaults(self) -> dict[str, Any]:
        """The properties' defaults that are valid."""
        declared = ((name, node) for name, node in self.properties.items() if node.get("default", ...) is not ...)
        return {name: node.get("default") for name, node in declared if node.accepts(node.get("default"))}

    def meant_by(self, name: str, aliases_only: bool) -> set[str]:
        """The properties whose name or `x-aliases` this could be another spelling of."""
        found = (not aliases_only and self._names.get(fold(name))) or self._aliases.get(fold(name), [])
        meant = {proper for _, proper in found}
        if len(meant) == 1 and all(changes_meaning(name, spelling, self.properties) for spelling, _ in found):
            return set()
        return meant

    @cached_property
    def _names(self) -> dict[str, list[tuple[str, str]]]:
        return _by_folded((name, name) for name in self.properties)

    @cached_property
    def _aliases(self) -> dict[str, list[tuple[str, str]]]:
        properties = self.properties.items()
        return _by_folded((alias, name) for name, node in properties for alias in _as_set(node.get("x-aliases", ())))

    @cached_property
    def labels(self) -> dict[str, list[str]]:
        """`x-labels`, by the text of each value."""
        declared = self.get("x-labels")
        if not isinstance(declared, dict):
            return {}
        return {
            str(value): [str(x) for x in (each if isinstance(each, list) else [each])]
            for value, each in declared.items()
        }

    def member(self, name: str) -> "SchemaNode | None":
        """The node of one key of an object, if the schema says anything of it."""
        if name in self.properties:
            return self.properties[name]
        pointers = list(self._matching(name)) or self._subschemas("additionalProperties")
        return self._schema.node(pointers) if pointers else None

    def names(self, name: str) -> bool:
        """Whether a property or a pattern, here or in any branch, covers this key."""
        return name in self.properties or any(self._matching(name)) or any(b.names(name) for b in self.branches)

    def item(self, index: int) -> "SchemaNode | None":
        for pointer, part in self.parts.items():
            for keyword in ("prefixItems", "items"):
                if isinstance(part.get(keyword), list) and index < len(part[keyword]):
                    return self._schema.node([(*pointer, keyword, index)])
        return self._items

    @cached_property
    def _items(self) -> "SchemaNode | None":
        pointers = self._subschemas("items")
        return self._schema.node(pointers) if pointers else None

    def _subschemas(self, keyword: str) -> list[Pointer]:
        return [(*pointer, keyword) for pointer, part in self.parts.items() if isinstance(part.get(keyword), dict)]

    def _matching(self, name: str) -> Iterator[Pointer]:
        for pointer, part in self.parts.items():
            for pattern in part.get("patternProperties", ()):
                if _pattern(pattern).is_valid(name):
                    yield (*pointer, "patternProperties", pattern)


@lru_cache(maxsize=256)
def _pattern(pattern: str) -> Validator:
    """Matched by the validator's engine, whose dialect is the schema's."""
    return Schema({"pattern": pattern}).validator


def _with_escaped_references(part: Any) -> Any:
    """People write `#/$defs/订单` as it reads, but a reference is a URI."""
    if isinstance(part, list):
        return [_with_escaped_references(each) for each in part]
    if not isinstance(part, dict):
        return part
    escaped = {key: _with_escaped_references(each) for key, each in part.items()}
    if isinstance(part.get("$ref"), str):
        escaped["$ref"] = quote(part["$ref"], safe="#/:?@!$&'()*+,;=%")
    return escaped


def _by_folded(spellings: Iterable[tuple[str, str]]) -> dict[str, list[tuple[str, str]]]:
    """Groups pairs of a spelling and its property."""
    found: dict[str, list[tuple[str, str]]] = {}
    for spelling, name in spellings:
        found.setdefault(fold(spelling), []).append((spelling, name))
    return found


def _as_set(value: Any) -> set[str]:
    return {str(each) for each in value} if isinstance(value, list | tuple) else {str(value)}


def _compile(document: CompiledDocument, pointers: list[Pointer]) -> Validator:
    try:
        return Validator(document, tuple(pointers))
    except jsonschema_rs.ValidationError as error:
        path = ".".join(map(str, error.instance_path))
        place = f"{path}: " if path else ""
        if error.instance_path[-1:] == ["type"] and isinstance(error.instance, str):
            raise ConfigError(f'{place}"{error.instance}" is not a type{did_you_mean(error.instance, TYPES)}') from None
        if outside := re.match(r"Resource '(.*?)' is not present", error.message):
            raise ConfigError(f"$ref: {outside[1]} is outside the schema, and nothing is fetched") from None
        raise ConfigError(f"{place}{error.message[:300]}") from None
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        raise ConfigError(str(error).partition("\n")[0]) from None
