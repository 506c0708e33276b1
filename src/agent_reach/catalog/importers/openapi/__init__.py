"""`{openapi: FILE or URL}`: every operation of a 2.0, 3.0 or 3.1 document, as a plain `http` tool."""

import logging
from typing import Any

from pydantic import Field

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.entry import Entry
from agent_reach.catalog.importers.openapi.declaration import Declarer, loosened
from agent_reach.catalog.importers.openapi.document import Document
from agent_reach.catalog.importers.openapi.operations import operations
from agent_reach.catalog.importers.selection import Selection
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import HttpUrl, Name, Text, within

log = logging.getLogger("agent_reach")
MAX_WARNINGS = 20
#: What a document that bends the specification can make the import raise.
_BENT = (ConfigError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


class OpenApiEntry(Selection):
    openapi: Text
    base_url: HttpUrl | None = None
    credential: Name | None = None
    headers: dict[str, Any] = Field(default_factory=dict)


def load(declaration: dict[str, Any], builder: Builder) -> list[Entry]:
    source, context = OpenApiEntry.parse(declaration), builder.context
    label = context.secrets.text(source.openapi.partition("?")[0])
    with within(label):
        document = Document.open(source.openapi, context.folder)
    credential = context.credential(source.credential)
    supplied = {name.lower() for name in getattr(credential, "header_names", ())}
    supplied |= {str(each.get("name")).lower() for each in document.security_schemes() if credential}
    declarer = Declarer(document, source.base_url, source.credential, supplied, source.headers)
    found = list(operations(document))
    source.check_overrides([each.name for each in found])
    entries = []
    for operation in (each for each in found if source.apply({"name": each.name})):
        place, origin = f"{label} ({source.prefix}{operation.name})", declarer.origin_of(operation)
        try:
            declared = declarer.declare(operation, origin)
        except _BENT as error:
            document.warn(f"{operation.name} is left out: {error!r}")
            continue
        entries += _built(declared, place, source, builder, document)
    context.watched.update(document.files)
    for warning in list(document.warnings)[:MAX_WARNINGS]:
        log.warning("%s: %s", label, warning)
    if len(document.warnings) > MAX_WARNINGS:
        log.warning("%s: and %d more warnings", label, len(document.warnings) - MAX_WARNINGS)
    return entries


def _built(
    declared: dict[str, Any], place: str, source: OpenApiEntry, builder: Builder, document: Document
) -> list[Entry]:
    """A schema that cannot be used costs its checks, not its tool. A mistake in the configuration is raised."""
    try:
        return [builder.build(source.apply(declared), place)]
    except ConfigError as error:
        problem = error
    try:
        entry = builder.build(source.apply(loosened(declared)), place)
    except ConfigError:
        if source.headers or f"{source.prefix}{declared['name']}" in source.overrides:
            raise
        document.warn(f"{declared['name']} is left out: {problem}")
        return []
    document.warn(f"the values of {declared['name']} are not checked: {problem}")
    return [entry]
