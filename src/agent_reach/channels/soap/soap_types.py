"""zeep's types in the one form from which schemas, requests and replies are all made."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from zeep import xsd
from zeep.exceptions import Error

from agent_reach.channels.soap.files import WsdlFiles
from agent_reach.channels.soap.scalars import find, schema_of
from agent_reach.channels.soap.xml import XSD, Node, local, text_of

#: The key of an element's own text, where it also has attributes.
TEXT = "value"
#: The key that says which type stands in for an abstract one.
VARIANT = "xsi_type"


@dataclass(frozen=True)
class SoapField:
    """An element or an attribute. With no tag, it is its parent's text."""

    name: str
    tag: str
    soap_type: "SoapType"
    min_occurs: int = 1
    #: None for no limit.
    max_occurs: int | None = 1
    nillable: bool = False
    is_attribute: bool = False
    description: str = ""

    @property
    def repeats(self) -> bool:
        return self.max_occurs != 1

    def fields(self) -> Iterator["SoapField"]:
        yield self


@dataclass(frozen=True)
class FieldGroup:
    """An XML Schema sequence, choice or `all`: fields and further groups."""

    members: tuple["SoapField | FieldGroup", ...]
    is_choice: bool = False
    optional: bool = False
    repeats: bool = False

    def fields(self) -> Iterator[SoapField]:
        """Its fields as the keys of one object."""
        for field in (field for member in self.members for field in member.fields()):
            min_occurs = 0 if self.optional or self.is_choice else field.min_occurs
            yield replace(field, min_occurs=min_occurs, max_occurs=None if self.repeats else field.max_occurs)

    def choices(self) -> Iterator["FieldGroup"]:
        if self.is_choice and not self.repeats and len(self.members) > 1:
            yield self
        for member in self.members:
            if isinstance(member, FieldGroup):
                yield from member.choices()

    def branches(self) -> str:
        return " | ".join(" + ".join(field.name for field in member.fields()) for member in self.members)


class SoapType:
    """An XML Schema type. Its parts are computed on first use, since a type may contain itself."""

    def __init__(self, source: Any, soap_types: "SoapTypes", definition: Node | None = None) -> None:
        self._source = source
        self._soap_types = soap_types
        self._definition = definition
        self.is_object = isinstance(source, xsd.ComplexType)
        #: The built-in type from which a simple one derives.
        self.kind = local(str(source._default_qname)) if isinstance(source, xsd.AnySimpleType) else None
        self.name: str | None = str(source.qname) if source.qname and source.is_global and definition is None else None

    @cached_property
    def scalar(self) -> dict[str, Any]:
        named = self._soap_types.files.simple_types
        definition = find(named, self.name) if self.name else self._definition
        return schema_of(self.kind, definition, named) if self.kind else {}

    @cached_property
    def item(self) -> "SoapType | None":
        """For an array in SOAP's own encoding."""
        if not (self.is_object and (marker := self._source._array_type)):
            return None
        elements = (each.type for each in self._particles() if isinstance(each, xsd.Element))
        return self._soap_types.of(marker.array_type or next(elements, None))

    @cached_property
    def content(self) -> FieldGroup:
        if not self.is_object or self.item:
            return FieldGroup(())
        source = self._source._element
        if isinstance(source, xsd.Element):  # zeep's stand-in for the base type
            base = self._soap_types.of(source.type)
            inner = FieldGroup((SoapField(TEXT, "", base, min_occurs=0),) if base.kind else ())
        else:
            inner = self._soap_types.group(source)
        taken = {field.name for field in inner.fields()}
        attributes = (self._soap_types.field(each) for _, each in self._source.attributes if each.name)
        return FieldGroup((inner, *(replace(a, name=f"@{a.name}") if a.name in taken else a for a in attributes)))

    @cached_property
    def fields(self) -> dict[str, SoapField]:
        return {field.name: field for field in self.content.fields()}

    @cached_property
    def is_open(self) -> bool:
        """Whether it takes elements that it does not name."""
        return not self.is_object or any(isinstance(each, xsd.Any) for each in self._particles())

    @cached_property
    def variants(self) -> dict[str, "SoapType"]:
        """For an abstract type, those that can stand in for it."""
        files = self._soap_types.files
        family = [self.name] if self.name and self.name in files.abstract else []
        for name in family:
            family += [derived for derived in files.derived_types.get(name, ()) if derived not in family]
        concrete = (name for name in family if name not in files.abstract)
        return {local(name): soap_type for name in concrete if (soap_type := self._soap_types.named(name))}

    def _particles(self) -> Iterator[Any]:
        queue = [self._source._element]
        for part in queue:
            queue += [part.child] if isinstance(part, xsd.Group) else part if isinstance(part, list) else []
            yield part


class SoapTypes:
    """The types of one WSDL, each converted from zeep's form once."""

    def __init__(self, types: Any, files: WsdlFiles) -> None:
        self._types = types
        self.files = files
        self._made: dict[int, SoapType] = {}
        self.anything = SoapType(xsd.AnyType(), self)  # type: ignore[no-untyped-call]

    def of(self, source: Any) -> SoapType:
        if source is None:
            return self.anything
        source = source.resolve()  # a type that holds itself refers to its own form from before it was extended
        if id(source) not in self._made:
            self._made[id(source)] = SoapType(source, self)
        return self._made[id(source)]

    def named(self, name: str) -> SoapType | None:
        try:
            return self.of(self._types.get_type(name))
        except (Error, ValueError):
            return None

    def field(self, source: Any) -> SoapField:
        node = None if source.default is None else self.files.declarations[int(source.default)]
        inline = None if node is None else node.find(f"{{{XSD}}}simpleType")
        soap_type = self.of(source.type) if inline is None else SoapType(source.type, self, inline)
        description = "" if node is None else text_of(node.find(f"{{{XSD}}}annotation/{{{XSD}}}documentation"))
        field = SoapField(source.name, str(source.qname), soap_type, nillable=source.nillable, description=description)
        if isinstance(source, xsd.Attribute):
            return replace(field, min_occurs=int(source.required), is_attribute=True)
        max_occurs = source.max_occurs
        return replace(
            field, min_occurs=source.min_occurs, max_occurs=None if max_occurs == "unbounded" else max_occurs
        )

    def group(self, source: Any) -> FieldGroup:
        if source is None:
            return FieldGroup(())
        parts = [source.child] if isinstance(source, xsd.Group) else source
        members = tuple(
            self.field(part) if isinstance(part, xsd.Element) else self.group(part)
            for part in parts
            if isinstance(part, xsd.Element | xsd.Group | xsd.Sequence | xsd.Choice | xsd.All) and part.max_occurs != 0
        )
        optional = source.min_occurs == 0 or (isinstance(source, xsd.Choice) and len(members) < len(parts))
        return FieldGroup(members, isinstance(source, xsd.Choice), optional, source.accepts_multiple)
