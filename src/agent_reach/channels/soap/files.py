"""A WSDL and the files that it refers to, handed to zeep in place of its own transport."""

from urllib.parse import unquote

from zeep.wsdl.bindings import Soap11Binding, Soap12Binding

from agent_reach.channels.shared.documents import DocumentLoader, FolderLoader, OutsideFolder, RawDocument
from agent_reach.channels.soap.xml import ENCODING, WSDL, XSD, Node, etree, local, parse, qualified, text_of
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import within

_XML = "http://www.w3.org/XML/1998/namespace"
_ENCODED = (
    "string boolean decimal float double integer long int short byte date time dateTime duration anyURI QName "
    "base64Binary hexBinary unsignedLong unsignedInt unsignedShort unsignedByte"
)
#: As much as a WSDL uses of the schemas that zeep would fetch from the web.
_STANDARD = {
    _XML: "".join(f'<attribute name="{name}" type="string"/>' for name in ("lang", "space", "base", "id")),
    ENCODING: '<attribute name="arrayType" type="string"/><attribute name="offset" type="string"/>'
    '<attributeGroup name="commonAttributes"/><attributeGroup name="arrayAttributes"/><complexType name="Struct"/>'
    '<complexType name="Array"><attribute ref="own:arrayType"/></complexType>'
    '<simpleType name="base64"><restriction base="base64Binary"/></simpleType>'
    + "".join(f'<simpleType name="{name}"><restriction base="{name}"/></simpleType>' for name in _ENCODED.split()),
    WSDL: "",
}


class WsdlFiles:
    """The transport through which zeep reads a WSDL and its imports, backed by a `DocumentLoader`.

    It also keeps what zeep drops while it reads, such as facets and documentation.
    """

    binding_classes = (Soap11Binding, Soap12Binding)

    def __init__(self, loader: DocumentLoader) -> None:
        self._loader = loader
        main = loader.read_bytes(loader.location)
        #: The main document's path, or its URL after any redirect.
        self.location = main.location
        self._main: Node | None = _parse(main)
        #: Every element and attribute. zeep's copy of each holds its index here as its `default`.
        self.declarations: list[Node] = []
        self.simple_types: dict[str, Node] = {}
        self.abstract: set[str] = set()
        #: The complex types that derive directly from each.
        self.derived_types: dict[str, list[str]] = {}
        #: By the names of the port type and the operation.
        self.documentation: dict[tuple[str, str], str] = {}
        #: The names of each binding and operation whose request is in SOAP's own encoding.
        self.encoded: set[tuple[str, str]] = set()

    def load(self, location: str) -> bytes:
        if location in _STANDARD:
            head = f'<schema xmlns="{XSD}" xmlns:own="{location}" targetNamespace="{location}">'
            return f"{head}{_STANDARD[location]}</schema>".replace(f' xmlns:own="{_XML}"', "").encode()
        root = self._read(location)
        if location == self.location and root.tag != f"{{{WSDL}}}definitions":
            raise ConfigError(f"is not a WSDL 1.1 document: its root is <{local(root.tag)}>")
        for schema in root.iter(f"{{{XSD}}}schema"):
            self._note(schema)
        for operation in root.iterfind(f"{{{WSDL}}}portType/{{{WSDL}}}operation"):
            key = operation.getparent().get("name"), operation.get("name")
            self.documentation[key] = text_of(operation.find(f"{{{WSDL}}}documentation"))
        for operation in root.iterfind(f"{{{WSDL}}}binding/{{{WSDL}}}operation"):
            if operation.find(f"{{{WSDL}}}input/{{*}}body[@use='encoded']") is not None:
                self.encoded.add((operation.getparent().get("name"), operation.get("name")))
        for reference in root.iter(f"{{{XSD}}}import", f"{{{XSD}}}include", f"{{{WSDL}}}import"):
            self._redirect(reference)
        return bytes(etree.tostring(root, encoding="utf-8"))

    def _read(self, location: str) -> Node:
        """Raises a ConfigError that names the document."""
        if location == self.location and self._main is not None:
            root = self._main
            self._main = None  # `load` edits the tree, so it serves only once
            return root
        shown = location.partition("?")[0]  # the query may hold a key
        if not isinstance(self._loader, FolderLoader):
            with within(shown):
                return _parse(self._loader.read_bytes(location))
        try:
            return _parse(self._loader.read_bytes(location))
        except OutsideFolder:
            advice = "only files beside it are read, so save that there and refer to it"
            raise ConfigError(f"refers to {shown}; {advice}") from None
        except ConfigError as error:
            raise ConfigError(f"{self._loader.relative_name(location)} {error}") from None

    def _for_zeep(self, reference: str) -> str:
        """A reference is a URI, but in a local document zeep takes it for a path."""
        if "://" in reference or not isinstance(self._loader, FolderLoader):
            return reference
        return unquote(reference).replace("\\", "/")

    def _redirect(self, reference: Node) -> None:
        key = "location" if reference.tag == f"{{{WSDL}}}import" else "schemaLocation"
        if reference.get("namespace") in _STANDARD and key == "schemaLocation":
            reference.set(key, reference.get("namespace"))
        elif location := reference.get(key):
            reference.set(key, self._for_zeep(location))

    def _note(self, schema: Node) -> None:
        namespace = schema.get("targetNamespace")
        for node in schema.iterfind(f"{{{XSD}}}simpleType"):
            self.simple_types[etree.QName(namespace, node.get("name")).text] = node
        for node in schema.iterfind(f"{{{XSD}}}complexType"):
            name = etree.QName(namespace, node.get("name")).text
            if node.get("abstract") in ("true", "1"):
                self.abstract.add(name)
            for derivation in node.iterfind("*/*[@base]"):
                self.derived_types.setdefault(qualified(derivation, derivation.get("base")), []).append(name)
        for node in schema.iter(f"{{{XSD}}}element", f"{{{XSD}}}attribute"):
            node.set("default", str(len(self.declarations)))
            self.declarations.append(node)
        for choice in schema.iter(f"{{{XSD}}}choice"):  # zeep forgets which branches were optional
            if any(branch.get("minOccurs") == "0" for branch in choice):
                choice.set("minOccurs", "0")


def _parse(document: RawDocument) -> Node:
    try:
        return parse(document.content, document.charset)
    except ValueError as error:
        raise ConfigError(f"cannot be read: {error}") from None
