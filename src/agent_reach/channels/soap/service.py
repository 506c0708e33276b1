"""A WSDL's operations."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import quote

from zeep import Settings
from zeep.wsdl import Document
from zeep.wsdl.bindings import Soap12Binding

from agent_reach.channels.shared.documents import DocumentLoader
from agent_reach.channels.soap.files import WsdlFiles
from agent_reach.channels.soap.soap_types import FieldGroup, SoapField, SoapTypes
from agent_reach.channels.soap.xml import SOAP_11, SOAP_12, local
from agent_reach.core.errors import ConfigError, did_you_mean


@dataclass(frozen=True)
class SoapOperation:
    """One operation of a WSDL, with all that is needed to write its request and read its reply."""

    name: str
    description: str
    address: str | None
    #: The envelope's namespace, which is the version of SOAP.
    version: str
    action: str
    #: Whether each value in a request must say its type.
    encoded: bool
    #: The element that holds the arguments. Without one, they lie in the body itself.
    wrapper: SoapField | None
    content: FieldGroup
    arguments: dict[str, SoapField]
    headers: dict[str, SoapField]
    #: The elements of a reply's body.
    output: dict[str, SoapField]
    is_rpc: bool
    soap_types: SoapTypes

    @property
    def http_headers(self) -> dict[str, str]:
        if self.version == SOAP_11:
            return {"Content-Type": "text/xml; charset=utf-8", "SOAPAction": f'"{self.action}"'}
        action = f'; action="{self.action}"' if self.action else ""
        return {"Content-Type": f"application/soap+xml; charset=utf-8{action}"}


class SoapService:
    """A parsed WSDL: its operations, by port."""

    def __init__(self, loader: DocumentLoader) -> None:
        """Raises ConfigError."""
        self.loader = loader
        self.files = WsdlFiles(loader)
        self._ports: dict[str, dict[str, SoapOperation]] = {}
        try:
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                document = Document(self.files.location, self.files, settings=Settings(force_https=False))  # type: ignore[arg-type]
            self._soap_types = SoapTypes(document.types, self.files)
            for name, binding, address in _ports(document):
                usable = (each for each in binding.all().values() if each.input)
                self._ports[name] = {each.name: self._operation(each, address) for each in usable}
        except ConfigError:
            raise
        except Exception as error:  # zeep meets a faulty document with errors of every kind
            raise ConfigError(f"is not a valid WSDL: {str(error)[:400] or type(error).__name__}") from None
        #: What zeep left out, and why.
        self.warnings = list(dict.fromkeys(str(each.message) for each in caught if each.category is UserWarning))
        if not any(self._ports.values()):
            raise ConfigError("; ".join(["has no operation that is bound to SOAP over HTTP", *self.warnings[:1]]))

    def operations(self, port: str | None) -> dict[str, SoapOperation]:
        """With no port named, each operation comes from the first port that has it."""
        if port is None:
            found: dict[str, SoapOperation] = {}
            for operations in self._ports.values():
                found |= {name: each for name, each in operations.items() if name not in found}
            return found
        if port not in self._ports:
            raise ConfigError(f'port: there is none named "{port}"{did_you_mean(port, self._ports)}')
        return self._ports[port]

    def _operation(self, source: Any, address: str | None) -> SoapOperation:
        binding = source.binding
        soap_types = self._soap_types
        parts = self._parts(source.input)
        lone = parts[0] if len(parts) == 1 and parts[0].soap_type.is_object and not parts[0].soap_type.item else None
        content = lone.soap_type.content if lone else FieldGroup(parts)
        headers = (soap_types.field(each) for each in source.input.header.type._element)
        port_type = local(str(binding.port_name))
        return SoapOperation(
            name=source.name,
            description=self.files.documentation.get((port_type, source.name), ""),
            address=address,
            version=SOAP_12 if isinstance(binding, Soap12Binding) else SOAP_11,
            action=quote(source.soapaction or "", safe=":/?#[]@!$&'()*+,;=% "),
            encoded=(local(str(binding.name)), source.name) in self.files.encoded,
            wrapper=lone,
            content=content,
            arguments={field.name: field for field in content.fields()},
            headers={field.name: replace(field, min_occurs=0) for field in headers},
            output={field.name: field for field in self._parts(source.output)},
            is_rpc=source.style == "rpc",
            soap_types=soap_types,
        )

    def _parts(self, message: Any) -> tuple[SoapField, ...]:
        if message is None or message.body is None:
            return ()
        elements = message.body.type._element if message._is_body_wrapped else [message.body]
        return tuple(map(self._soap_types.field, elements))


def _ports(document: Any) -> Iterator[tuple[str, Any, str | None]]:
    """Each port's name, binding and address. With no port, a binding stands for one."""
    definitions = document._definitions.values()
    ports = [port for each in definitions for service in each.services.values() for port in service.ports.values()]
    for port in ports:
        yield port.name, port.binding, (port.binding_options or {}).get("address")
    for name, binding in () if ports else (item for each in definitions for item in each.bindings.items()):
        yield local(name), binding, None
