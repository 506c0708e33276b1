"""An envelope as JSON. The WSDL gives types and lists; what a service sends beyond it is kept as it comes."""

from dataclasses import dataclass
from email import message_from_bytes
from email.message import Message
from typing import Any

from agent_reach.channels.soap.scalars import value_of
from agent_reach.channels.soap.service import SoapOperation
from agent_reach.channels.soap.soap_types import TEXT, SoapField, SoapType, SoapTypes
from agent_reach.channels.soap.xml import (
    ARRAY_TYPE,
    ENCODING,
    NIL,
    SOAP_11,
    SOAP_12,
    TYPE,
    XSI,
    Node,
    local,
    parse,
    qualified,
    text_of,
)
from agent_reach.core.reply import MAX_REPLY, File
from agent_reach.web.client import WebResponse
from agent_reach.web.replies import MAX_REPLY_DEPTH

#: References within a reply may make it this many times larger.
MAX_GROWTH = 20
_PROTOCOL_NAMESPACES = tuple(f"{{{namespace}}}" for namespace in (XSI, ENCODING, SOAP_11, SOAP_12))


@dataclass(frozen=True, slots=True)
class SoapReply:
    """The content of a response envelope: its data or its fault, and any attachments."""

    data: Any
    #: A fault's code. `data` is then its text and detail.
    fault: str | None = None
    files: tuple[File, ...] = ()


def read_envelope(response: WebResponse, operation: SoapOperation) -> SoapReply:
    """Raises ValueError unless it is an envelope, of either version."""
    root, files = _unpack(response)
    soap = next((each for each in (SOAP_11, SOAP_12) if root.tag == f"{{{each}}}Envelope"), None)
    body = root.find(f"{{{soap}}}Body")
    if soap is None or body is None:
        raise ValueError("it is not a SOAP envelope")
    reader = _EnvelopeReader(body, operation.soap_types, len(response.body or b""))
    if (fault := body.find(f"{{{soap}}}Fault")) is not None:
        return _fault(fault, reader)
    return SoapReply(reader.output(operation), files=files)


def _unpack(response: WebResponse) -> tuple[Node, tuple[File, ...]]:
    """With MTOM or attachments, the envelope is one of several parts."""
    head = f"Content-Type: {response.headers.get('Content-Type', 'text/xml')}\r\n\r\n".encode(errors="replace")
    whole = message_from_bytes(head)
    body = response.body or b""
    if whole.get_content_maintype() != "multipart":
        return parse(body, whole.get_content_charset()), ()
    parts = [part for part in message_from_bytes(head + body).walk() if not part.is_multipart()]
    if not parts:
        raise ValueError("it has no parts")
    first = next((part for part in parts if part.get("Content-ID", "") == whole.get_param("start")), parts[0])
    others = (part for part in parts if part is not first)
    files = (File(f"attachment-{n}", part.get_content_type(), _bytes(part)) for n, part in enumerate(others, 1))
    return parse(_bytes(first), first.get_content_charset()), tuple(files)


def _bytes(part: Message) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _fault(fault: Node, reader: "_EnvelopeReader") -> SoapReply:
    codes = [*fault.iterfind("{*}faultcode"), *fault.iterfind("{*}Code//{*}Value")]
    text = text_of(next(iter([*fault.iterfind("{*}faultstring"), *fault.iterfind("{*}Reason/{*}Text")]), None))
    details = [*fault.iterfind("{*}detail"), *fault.iterfind("{*}Detail")]
    try:
        detail = reader.value(details[0]) if details else None
    except ValueError:  # it is a fault all the same
        detail = None
    code = local(text_of(codes[-1])) if codes else ""
    return SoapReply({"message": text, "detail": detail} if detail else text, code or "Fault")


class _EnvelopeReader:
    """Converts the body of one envelope to JSON, within limits on its depth and size."""

    def __init__(self, body: Node, soap_types: SoapTypes, size: int) -> None:
        self._body = body
        self._soap_types = soap_types
        self._left = min(MAX_GROWTH * size + (1 << 18), 2 * MAX_REPLY)
        #: SOAP's encoding may put a value beside the answer, and refer to it.
        self._shared = {f"#{node.get('id')}": node for node in body[1:] if node.get("id")}

    def output(self, operation: SoapOperation) -> Any:
        """The operation's result. The WSDL alone decides what is unwrapped, so the output always has the same form."""
        nodes = self._body[:1] if operation.is_rpc or self._shared else self._body[:]
        parts = operation.output
        if not nodes:
            return None
        if len(parts) > 1 or len(nodes) > 1:
            return self._members(nodes, parts, 0)
        soap_type = next((part.soap_type for part in parts.values()), self._soap_types.anything)
        data = self.value(nodes[0], soap_type)
        if len(soap_type.fields) != 1 or not isinstance(data, dict):
            return data
        (lone,) = soap_type.fields.values()
        if operation.is_rpc and len(nodes[0]) == 1 and not lone.repeats:  # the name of a return value means nothing
            return self.value(nodes[0][0], lone.soap_type)
        return data.get(lone.name) if data.keys() <= {lone.name} else data

    def value(self, node: Node, soap_type: SoapType | None = None, depth: int = 0) -> Any:
        is_shared = node.get("href") in self._shared
        node = self._shared[node.get("href")] if is_shared else node
        self._left -= 8 + len(local(node.tag)) + len(node.text or "") + sum(map(len, node.values()))
        if depth > MAX_REPLY_DEPTH // 2 - 2 or self._left < 0:  # an element may be a list and an object
            raise ValueError("it is nested too deeply, or its references repeat too much")
        if node.get(NIL) in ("true", "1"):
            return None
        soap_type = self._actual_type(node, soap_type or self._soap_types.anything)
        if soap_type.item or node.get(ARRAY_TYPE):
            return [self.value(child, soap_type.item, depth + 1) for child in node]
        if soap_type.kind and not len(node):
            return value_of(soap_type.kind, node.text or "")
        attributes = {
            local(name): text
            for name, text in node.items()
            if not name.startswith(_PROTOCOL_NAMESPACES) and not (is_shared and name == "id")
        }
        if not (attributes or len(node)) and (
            not soap_type.is_object or (text_of(node) and TEXT not in soap_type.fields)
        ):
            return node.text or ""
        return self._object(node, soap_type.fields, attributes, depth)

    def _actual_type(self, node: Node, declared: SoapType) -> SoapType:
        """The type that the element names in `xsi:type`, or else the declared one."""
        name = node.get(TYPE)
        said = self._soap_types.named(qualified(node, name)) if name and not declared.item else None
        return said if said and (said.kind or said.is_object) else declared

    def _object(
        self, node: Node, fields: dict[str, SoapField], attributes: dict[str, str], depth: int
    ) -> dict[str, Any]:
        data = self._members(node, fields, depth)
        own = fields.get(TEXT)
        if own and not own.tag:
            data[TEXT] = value_of(own.soap_type.kind or "", node.text or "")
        elif text := " ".join(filter(None, (each.strip() for each in node.xpath("text()")))):
            data.setdefault(TEXT, text)
        for name, text in attributes.items():
            key = f"@{name}" if name in data or f"@{name}" in fields else name
            data[key] = value_of(fields[key].soap_type.kind or "", text) if key in fields else text
        return data

    def _members(self, nodes: Any, fields: dict[str, SoapField], depth: int) -> dict[str, Any]:
        found: dict[str, list[Any]] = {}
        for node in nodes:
            name = local(node.tag)
            field = fields.get(name)
            found.setdefault(name, []).append(self.value(node, field.soap_type if field else None, depth + 1))
        lists = [name for name, field in fields.items() if field.repeats]
        data = {name: items if len(items) > 1 or name in lists else items[0] for name, items in found.items()}
        return data | {name: [] for name in lists if name not in data}
