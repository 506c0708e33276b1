"""Parses untrusted XML: no entity is expanded and nothing is fetched."""

from typing import Any

from lxml import etree as etree  # type: ignore[import-untyped]

from agent_reach.core.decoding import NotText, decode_text

XSD = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
WSDL = "http://schemas.xmlsoap.org/wsdl/"
ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"
SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
NIL = f"{{{XSI}}}nil"
TYPE = f"{{{XSI}}}type"
ARRAY_TYPE = f"{{{ENCODING}}}arrayType"

#: An element of lxml, which has no annotations.
Node = Any


def parse(content: bytes, charset: str | None = None) -> Node:
    """`charset` is the one that its sender named. Raises ValueError."""
    # lxml takes no text that has a declaration, so it gets UTF-8 and is told so.
    parser = etree.XMLParser(
        encoding="utf-8", resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
    )
    try:
        root = etree.fromstring(decode_text(content, charset).encode(), parser)
    except NotText as error:
        raise ValueError(f"it {error}") from None
    except etree.XMLSyntaxError as error:
        raise ValueError(f"it is not valid XML: {error.msg}") from None
    declarations = root.getroottree().docinfo.internalDTD
    if (declarations is not None and declarations.entities()) or next(root.iter(etree.Entity), None) is not None:
        raise ValueError("it uses entities, which are not allowed")
    return root


def local(name: str) -> str:
    """A name without its namespace or prefix."""
    return name.rpartition("}")[2].rpartition(":")[2]


def qualified(node: Node, name: str) -> str:
    """`prefix:name`, as it is meant at this node, in the form `{namespace}name`."""
    prefix, _, bare = name.strip().rpartition(":")
    namespace = node.nsmap.get(prefix or None)
    return f"{{{namespace}}}{bare}" if namespace else bare


def text_of(node: Node | None) -> str:
    return "" if node is None else " ".join("".join(node.itertext()).split())
