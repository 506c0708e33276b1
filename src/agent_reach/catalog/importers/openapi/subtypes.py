"""A `discriminator`: the property whose value says which subtype of a schema an object is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import as_list
from agent_reach.core.jsontext import distinct

_OWN_VALUE = ("x-discriminator-value", "x-ms-discriminator-value")


@dataclass(frozen=True)
class Discriminator:
    """The name of the telling property, and the values that select each subtype."""

    name: str
    #: By the subtype's reference.
    values: dict[str, list[str]]
    #: The subtypes whose values the document states. The others' are their names, which servers often do not use.
    stated: frozenset[str]


@dataclass(frozen=True)
class Subtype:
    """What one subtype adds to its parent."""

    values: list[str]
    fields: dict[str, Any]
    required: list[str]


@dataclass(frozen=True)
class Family:
    """A parent and its subtypes as one object, which has the fields of them all."""

    discriminator: str
    #: The parent's schema with those fields, unconverted.
    schema: dict[str, Any]
    subtypes: list[Subtype]
    #: The fields that the subtypes do not all define alike, so that each one's own is checked as well.
    varying: frozenset[str]
    inherited: frozenset[str]

    def rules(self, convert: Callable[[Any], Any], arguments: dict[str, str] | None = None) -> list[dict[str, Any]]:
        """What holds for each subtype.

        `arguments` has each field's name where the fields are a tool's arguments. Another subtype's is then refused.
        """
        names = arguments or {name: name for name in self.schema["properties"]}
        key = names[self.discriminator]
        rules = []
        for each in self.subtypes:
            fields = {names[name]: convert(field) for name, field in each.fields.items() if name in self.varying}
            if arguments:
                fields |= {names[name]: False for name in names if name not in {*self.inherited, *each.fields}}
            required = [names.get(name, name) for name in each.required]
            if then := {keyword: part for keyword, part in (("properties", fields), ("required", required)) if part}:
                rules.append({"if": {"properties": {key: {"enum": each.values}}, "required": [key]}, "then": then})
        return rules


class Discriminators:
    """Finds the subtypes that a document's discriminators select among."""

    def __init__(self, document: OpenApiDocument) -> None:
        self._document = document

    def of(self, raw: dict[str, Any], members: list[str]) -> Discriminator | None:
        """`members` are the references that it may select, besides those in its mapping."""
        declared = self._declared(raw)
        keys = {"propertyName": declared} if isinstance(declared, str) else self._document.resolve(declared)
        if not isinstance(keys.get("propertyName"), str):
            return None
        values: dict[str, list[str]] = {}
        for value, target in self._document.resolve(keys.get("mapping")).items():
            values.setdefault(self._reference(str(target), members), []).append(str(value))
        stated = set(values)
        for reference in (each for each in members if each not in stated):
            target = self._document.target(reference)
            own = [str(target[key]) for key in _OWN_VALUE if key in target]
            values[reference] = own[:1] or [reference.rpartition("/")[2]]
            stated.update([reference] if own else [])
        return Discriminator(keys["propertyName"], values, frozenset(stated))

    def descendants(self, reference: str) -> list[str]:
        found = [reference]
        for each in found:
            found += [child for child in self._children.get(each, ()) if child not in found]
        return found[1:]

    def is_in(self, raw: dict[str, Any]) -> bool:
        return self._declared(raw) is not None

    def _declared(self, raw: dict[str, Any]) -> Any:
        """Its own, and not one that it inherits."""
        parts = [each for each in as_list(raw.get("allOf")) if isinstance(each, dict)]
        return next((each["discriminator"] for each in (raw, *parts) if "discriminator" in each), None)

    def _reference(self, target: str, members: list[str]) -> str:
        """A mapping gives a reference, which was not made absolute on loading, or only a schema's name."""
        end = f"/{target.rpartition('/')[2]}"
        known = (each for each in (*members, *self._named) if each.removesuffix("#").endswith(end))
        return target if target in self._named or target in members else next(known, target)

    @cached_property
    def _named(self) -> dict[str, Any]:
        root = self._document.root
        components = self._document.resolve(root.get("components"))
        folders = {"#/definitions": root.get("definitions"), "#/components/schemas": components.get("schemas")}
        return {
            f"{folder}/{name}": schema
            for folder, schemas in folders.items()
            for name, schema in self._document.resolve(schemas).items()
        }

    @cached_property
    def _children(self) -> dict[str, list[str]]:
        children: dict[str, list[str]] = {}
        for reference, schema in self._named.items():
            for parent in references_in(schema, "allOf"):
                children.setdefault(parent, []).append(reference)
        return children


def references_in(schema: Any, *keywords: str) -> Iterator[str]:
    parts = (each for key in keywords if isinstance(schema, dict) for each in as_list(schema.get(key)))
    return (each["$ref"] for each in parts if isinstance(each, dict) and isinstance(each.get("$ref"), str))


def family_of(
    parent: dict[str, Any], discriminator: Discriminator, subtypes: list[Subtype], merged: Callable[[Any], Any]
) -> Family:
    """`parent` and the subtypes hold only what a request may give. `merged` resolves a field's schema."""
    name = discriminator.name
    properties = dict(parent["properties"])
    inherited = frozenset({*properties, name})
    properties[name] = _telling(merged(properties.get(name, {"type": "string"})), discriminator)
    varying = set()
    for field in dict.fromkeys(field for each in subtypes for field in each.fields):
        owners = [each for each in subtypes if field in each.fields]
        forms = distinct([each.fields[field] for each in owners])
        if field in inherited or len(forms) > 1:
            varying.add(field)
        if field not in inherited:
            values = " or ".join(value for each in owners for value in each.values)
            about = f"If {name} is {values[:200]}. {merged(forms[0]).get('description') or ''}"
            properties[field] = {"allOf" if len(forms) == 1 else "anyOf": forms, "description": about}
    return Family(name, {**parent, "properties": properties}, subtypes, frozenset(varying), inherited)


def _telling(field: dict[str, Any], discriminator: Discriminator) -> dict[str, Any]:
    """The discriminator's own schema, with its values. They are enforced only if the document states them."""
    values = [value for each in discriminator.values.values() for value in each]
    if "enum" in field or "const" in field:
        return field
    if discriminator.stated and field.get("type", "string") == "string":
        return {**field, "enum": values}
    return {**field, "description": f"One of: {', '.join(values)}. {field.get('description') or ''}"}


def tagged(branch: dict[str, Any], reference: Any, discriminator: Discriminator, field: dict[str, Any]) -> Any:
    """A converted branch of a union, held to the values that select it. `field` is its schema of the discriminator."""
    values = discriminator.values.get(reference)
    is_fixed = "const" in field or len(as_list(field.get("enum"))) == 1
    if not values or is_fixed or field.get("type", "string") != "string":
        return branch
    if reference in discriminator.stated:
        rule: dict[str, Any] = {"enum": values}
    else:
        others = [value for each in discriminator.values.values() for value in each if value not in values]
        rule = {"examples": values, **({"not": {"enum": others}} if 0 < len(others) <= 20 else {})}
    properties = branch.get("properties", {})
    own = {"type": "string", **properties.get(discriminator.name, {}), **rule}
    return {**branch, "properties": {**properties, discriminator.name: own}}
