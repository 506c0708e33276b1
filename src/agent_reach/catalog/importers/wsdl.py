"""`{wsdl: FILE or URL}`: every operation of a WSDL 1.1 document, as a `soap` tool."""

from typing import Any

from pydantic import Field

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.batch import ImportBatch
from agent_reach.catalog.importers.selection import Selection, Selector
from agent_reach.catalog.policy.danger import DangerGuesser
from agent_reach.catalog.policy.operation_words import OperationWords
from agent_reach.core.errors import ConfigError, did_you_mean, needing
from agent_reach.core.model import Name, Text


class WsdlEntry(Selection):
    """A registry entry that imports the operations of a WSDL document."""

    wsdl: Text
    endpoint: Text | None = None
    credential: Name | None = None
    port: Name | None = None
    #: Each goes to the operations that declare it.
    soap_headers: dict[str, Any] = Field(default_factory=dict)
    success: dict[str, Any] | None = None


def load(declaration: dict[str, Any], builder: Builder) -> list[CompiledTool]:
    source = WsdlEntry.parse(declaration)
    with needing("soap", "wsdl"):
        from agent_reach.channels.soap import SoapChannel, label_of
        from agent_reach.channels.soap.schemas import input_schema
    channel = builder.channels.get("soap")
    assert isinstance(channel, SoapChannel)
    service = channel.service(source.wsdl, builder.context)
    operations = service.operations(source.port)
    label = label_of(source.wsdl)
    selector = Selector(source, map(source.candidate, operations))
    selector.check()
    headers = {name for operation in operations.values() for name in operation.headers}
    for name in source.soap_headers.keys() - headers:
        raise ConfigError(f'soap_headers: no operation has a header named "{name}"{did_you_mean(name, headers)}')
    shared = source.model_dump(include={"wsdl", "endpoint", "credential", "port", "success"}, exclude_none=True)
    guesser = DangerGuesser([OperationWords(name) for name in operations])
    batch = ImportBatch(builder)
    for name, operation in operations.items():
        candidate = source.candidate(name)
        if not selector.keeps(candidate):
            continue
        own = {header: value for header, value in source.soap_headers.items() if header in operation.headers}
        execution = {"channel": "soap", "operation": name, **shared, **({"soap_headers": own} if own else {})}
        schema = input_schema(operation)
        description = operation.description or name
        tool = {"name": candidate.name, "description": description, "execution": execution, "input_schema": schema}
        if overrides := batch.coverage.fit(selector.overrides_of(candidate), tool):
            guess = guesser.guess(OperationWords(name, description, input_schema=schema))
            batch.add(tool, f"{label} ({candidate.name})", overrides, guess)
    return batch.finish(label, service.warnings)
