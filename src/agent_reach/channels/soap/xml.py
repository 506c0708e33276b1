"""XML from other people: no entity is expanded and nothing is fetched."""

from typing import Any

from lxml import etree as etree  # type: ignore[import-untyped]

XSD = "http://www.w3.org/2001/XMLSchema"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
WSDL = "http://schemas.xmlsoap.org/wsdl/"
ENCODING = "http://schemas.xmlsoap.org/soap/encoding/"
SOAP_11 = "http://schemas.xmlsoap.org/soap/envelope/"
SOAP_12 = "http://www.w3.org/2003/05/soap-envelope"
NIL, TYPE, ARRAY_TYPE = f"{{{XSI}}}nil", f"{{{XSI}}}type", f"{{{ENCODING}}}arrayType"

#: An element of lxml, which has no annotations.
Node = Any


def parse(content: bytes, charset: str | None = None) -> Node:
    """Without `charset`, the document's own declaration holds. Raises ValueError."""
    try:
        parser = etree.XMLParser(
            encoding=charset, resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
        root = etree.fromstring(content, parser)
    except (etree.XMLSyntaxError, LookupError) as error:
        raise ValueError(f"it is not valid XML: {getattr(error, 'msg', error)}") from None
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


def words(node: Node | None) -> str:
    return "" if node is None else " ".join("".join(node.itertext()).split())
