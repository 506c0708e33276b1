"""Arguments as an envelope. They only ever become the text of elements and attributes."""

import operator
import re
from collections.abc import Collection
from decimal import Decimal
from typing import Any

from agent_reach.channels.soap.empties import DefaultList, without_defaults, wraps_list
from agent_reach.channels.soap.scalars import BOUNDS, DECIMAL
from agent_reach.channels.soap.service import SoapOperation
from agent_reach.channels.soap.soap_types import VARIANT, FieldGroup, SoapField, SoapType
from agent_reach.channels.soap.xml import ARRAY_TYPE, ENCODING, NIL, TYPE, XSD, XSI, Node, etree, local
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.reply import BadArgument

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_WITHIN = dict(zip(BOUNDS.values(), (operator.ge, operator.le, operator.gt, operator.lt), strict=True))
_KINDS = {bool: "boolean", int: "long", float: "double", Decimal: "decimal", str: "string"}
_HEADERS = "soap_headers."


class EnvelopeWriter:
    """Writes one call's arguments as a request envelope.

    It raises BadArgument. Each `path` is the place of a value among the arguments, and ends in a dot.
    """

    def __init__(
        self, operation: SoapOperation, say: Translator, defaulted: Collection[str] = (), *, writes: bool = True
    ) -> None:
        self._operation = operation
        self._say = say
        self._defaulted = defaulted
        self._writes = writes

    def envelope(self, args: dict[str, Any], headers: dict[str, Any]) -> bytes:
        operation = self._operation
        soap = self._operation.version
        encoding = {"xsd": XSD, "soapenc": ENCODING} if operation.encoded else {}
        root = etree.Element(f"{{{soap}}}Envelope", nsmap={"soap": soap, "xsi": XSI, **encoding})
        if headers:
            header = etree.SubElement(root, f"{{{soap}}}Header")
            self._group(header, FieldGroup(tuple(operation.headers.values())), dict(headers), _HEADERS)
        holder = etree.SubElement(root, f"{{{soap}}}Body")
        if operation.wrapper:
            holder = etree.SubElement(holder, operation.wrapper.tag)
        if operation.encoded:
            holder.set(f"{{{soap}}}encodingStyle", ENCODING)
        is_open = operation.wrapper is not None and operation.wrapper.soap_type.is_open
        asked = without_defaults(args, self._defaulted) if self._defaulted else args
        self._object(holder, operation.content, asked, "", is_open=is_open)
        return bytes(etree.tostring(root, encoding="utf-8", xml_declaration=True))

    def _object(self, node: Node, content: FieldGroup, values: dict[str, Any], path: str, *, is_open: bool) -> None:
        names = {field.name: field for field in content.fields()}
        others = [name for name in values if name not in names]
        if others and not is_open:
            raise BadArgument(self._say("soap_unknown", path=path + others[0], names=", ".join(names) or "-"))
        for name, value in values.items():
            self._check_not_dropped(names.get(name) or self._unnamed(name, ""), value, path)
        self._group(node, content, dict(values), path)
        for name in others:
            try:
                tag = etree.QName(etree.QName(node).namespace, name).text
            except ValueError:
                raise BadArgument(self._say("soap_character", path=path + name)) from None
            self._field(node, self._unnamed(name, tag), values[name], path)

    def _unnamed(self, name: str, tag: str) -> SoapField:
        """An element that open content takes."""
        return SoapField(name, tag, self._operation.soap_types.anything, 0, None)

    def _check_not_dropped(self, field: SoapField, value: Any, path: str) -> None:
        """Refuses an empty list or a null that XML would omit. Headers and required fields are checked elsewhere."""
        if path.startswith(_HEADERS):
            return
        if value == [] and field.repeats and not (field.min_occurs or isinstance(value, DefaultList)):
            raise BadArgument(self._say("empty_list_unread", path=path + field.name))
        if value is None and self._writes and not (field.min_occurs or field.nillable):
            raise BadArgument(self._say("soap_null", path=path + field.name))

    def _given(self, part: SoapField | FieldGroup, values: dict[str, Any]) -> set[str]:
        """The fields that have something to write."""
        return {
            field.name
            for field in part.fields()
            if field.name in values and self._is_written(field, values[field.name])
        }

    def _is_written(self, field: SoapField, value: Any) -> bool:
        if value is None:
            return self._writes and field.nillable
        return value != [] or not (field.repeats or isinstance(value, DefaultList))

    def _group(self, node: Node, part: SoapField | FieldGroup, values: dict[str, Any], path: str) -> None:
        """Writes a field or a group, and removes what it wrote from `values`."""
        if isinstance(part, SoapField):
            if part.name in values or part.min_occurs:
                self._field(node, part, values.pop(part.name, None), path)
            return
        given = self._given(part, values)
        if part.optional and not given:
            return
        if part.repeats and given:
            self._repeating_group(node, part, {name: _listed(values.pop(name)) for name in given}, path)
            return
        for member in [self._chosen(part, given, values, path)] if part.is_choice else part.members:
            self._group(node, member, values, path)

    def _repeating_group(self, node: Node, group: FieldGroup, lists: dict[str, list[Any]], path: str) -> None:
        """Writes a repeating group: the first item of each list, then the second, and so on."""
        for index in range(max(map(len, lists.values()))):
            row = {name: items[index] for name, items in lists.items() if index < len(items)}
            for member in group.members:
                if not group.is_choice or self._given(member, row):
                    self._group(node, member, row, path)

    def _chosen(self, choice: FieldGroup, given: set[str], values: dict[str, Any], path: str) -> SoapField | FieldGroup:
        fitting = [member for member in choice.members if self._given(member, values) == given]
        whole = (each for each in fitting if all(field.name in given for field in each.fields() if field.min_occurs))
        chosen = next((each for each in whole if given or isinstance(each, FieldGroup)), None)
        if chosen is None:
            raise BadArgument(self._say("soap_choice", names=f"{path}({choice.branches()})"))
        return chosen

    def _field(self, parent: Node, field: SoapField, value: Any, path: str) -> None:
        path += field.name
        items = _listed(value) if field.repeats and value is not None else [value]
        if field.min_occurs and not items:
            raise BadArgument(self._say("soap_missing", path=path))
        for item in items:
            if item is None and field.nillable:
                etree.SubElement(parent, field.tag).set(NIL, "true")
            elif item is None:
                if field.min_occurs:
                    raise BadArgument(self._say("soap_missing", path=path))
                if value is not None:
                    raise BadArgument(self._say("soap_null", path=path))
            elif field.is_attribute:
                parent.set(field.tag, self._text(field.soap_type, item, path))
            elif not field.tag:
                parent.text = self._text(field.soap_type, item, path)
            else:
                self._element(parent, field.tag, field.soap_type, item, path)

    def _element(self, parent: Node, tag: str, soap_type: SoapType, value: Any, path: str) -> None:
        node = self._typed(parent, tag, soap_type, value)
        if soap_type.item:
            items = _listed(value)
            # lxml gives a name its prefix only where it is the attribute's whole value.
            node.set(ARRAY_TYPE, etree.QName(soap_type.item.name or f"{{{XSD}}}anyType"))
            node.set(ARRAY_TYPE, f"{node.get(ARRAY_TYPE)}[{len(items)}]")
            self._field(node, SoapField("item", "item", soap_type.item, 0, None, nillable=True), items, f"{path}.")
        elif isinstance(value, dict) and soap_type.variants:
            self._variant(node, soap_type.variants, dict(value), f"{path}.")
        elif isinstance(value, dict) and not soap_type.kind:
            members = {} if _is_empty_list(tag, soap_type, value) else value
            self._object(node, soap_type.content, members, f"{path}.", is_open=soap_type.is_open)
        elif soap_type.is_object:
            raise BadArgument(self._say("soap_type", path=path, kind="object"))
        else:
            node.text = self._text(soap_type, value, path)

    def _variant(self, node: Node, variants: dict[str, SoapType], values: dict[str, Any], path: str) -> None:
        soap_type = variants.get(as_text(values.pop(VARIANT, None)))
        if soap_type is None:
            raise BadArgument(self._say("soap_choice", names=f"{path}{VARIANT} = {' | '.join(variants)}"))
        node.set(TYPE, etree.QName(soap_type.name))
        self._object(node, soap_type.content, values, path, is_open=soap_type.is_open)

    def _typed(self, parent: Node, tag: str, soap_type: SoapType, value: Any) -> Node:
        node = etree.SubElement(parent, tag)
        if self._operation.encoded:
            kind = soap_type.kind or _KINDS.get(type(value))
            if (
                name := soap_type.name
                if soap_type.name and (soap_type.kind or soap_type.is_object)
                else kind and f"{{{XSD}}}{kind}"
            ):
                node.set(TYPE, etree.QName(name))
        return node

    def _text(self, soap_type: SoapType, value: Any, path: str) -> str:
        if isinstance(value, dict | list):
            raise BadArgument(self._say("soap_type", path=path, kind=soap_type.kind or "string"))
        if isinstance(value, float) and soap_type.scalar.get("type") != "number":  # only a float may have an exponent
            value = int(value) if value.is_integer() and abs(value) < 2**53 else f"{Decimal(repr(value)):f}"
        elif isinstance(value, Decimal):
            value = int(value) if soap_type.scalar.get("type") == "integer" and value == int(value) else f"{value:f}"
        text = as_text(value)
        if _NOT_XML.search(text):
            raise BadArgument(self._say("soap_character", path=path))
        if soap_type.kind == "decimal":
            self._check_decimal(soap_type.scalar, text, path)
        return text

    def _check_decimal(self, schema: dict[str, Any], text: str, path: str) -> None:
        """JSON Schema's bounds do not hold for a number that is given as text."""
        if not re.fullmatch(DECIMAL, text):
            raise BadArgument(self._say("soap_type", path=path, kind="decimal"))
        for bound, holds in _WITHIN.items():
            if bound in schema and not holds(Decimal(text), Decimal(str(schema[bound]))):
                raise BadArgument(self._say("soap_range", path=path, bound=bound, limit=schema[bound]))


def _is_empty_list(tag: str, soap_type: SoapType, value: dict[str, Any]) -> bool:
    """Whether an element with nothing in it is how the service is told of this empty list."""
    if len(soap_type.fields) != 1:
        return False
    (item,) = soap_type.fields.values()
    return item.repeats and value == {item.name: []} and wraps_list(local(tag), local(soap_type.name or ""), item.name)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
