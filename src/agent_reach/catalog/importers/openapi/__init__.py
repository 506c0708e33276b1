"""`{openapi: FILE or URL}`: every operation of a 2.0, 3.0 or 3.1 document, as a plain `http` tool."""

import logging
from typing import Any

from pydantic import Field

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.openapi.declaration import ToolDeclarer
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import operations
from agent_reach.catalog.importers.openapi.servers import moved_to
from agent_reach.catalog.importers.selection import Selection
from agent_reach.channels.base import Context
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import HttpUrl, Name, Text, within
from agent_reach.credentials.credential import OutboundCredential

log = logging.getLogger("agent_reach.importers")
MAX_WARNINGS = 20
#: What a document that violates the specification can make the import raise.
_MALFORMED = (ConfigError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


class OpenApiEntry(Selection):
    """A registry entry that imports the operations of an OpenAPI document."""

    openapi: Text
    base_url: HttpUrl | None = None
    server: HttpUrl | None = None
    credential: Name | None = None
    headers: dict[str, Any] = Field(default_factory=dict)


def load(declaration: dict[str, Any], builder: Builder) -> list[CompiledTool]:
    source = OpenApiEntry.parse(declaration)
    context = builder.context
    context.secrets.add_from(source.openapi)
    label = context.secrets.text(source.openapi.partition("?")[0])
    with within(label):
        document = OpenApiDocument.open(source.openapi, context.folder, context.private)
    supplied = _supplied(document, context.credential(source.credential))
    declarer = ToolDeclarer(document, source.base_url, source.credential, supplied, source.headers)
    found = list(operations(document))
    source.check_overrides([each.name for each in found])
    compiled_tools = []
    for operation in (each for each in found if source.apply({"name": each.name})):
        name = f"{source.prefix}{operation.name}"
        moved = source.server and not source.base_url and moved_to(source.server, document, operation.keys)
        origin = moved or declarer.origin_of(operation)
        enforced = _enforced_arguments(source.overrides.get(name, {}))
        try:
            declared = declarer.declare(operation, origin, enforced)
        except _MALFORMED as error:
            document.warn(f"{operation.name} is left out: {error!r}")
            continue
        _check_enforced(declared, enforced, source, name)
        if _sets_method(source.overrides.get(name, {})):
            declared.pop("risk", None)  # the guess would hide that a DELETE is dangerous
        compiled_tools += _build_leniently(declared, f"{label} ({name})", source, builder, document, declarer)
    if not found:
        document.warn("it has no operations under paths")
    context.watched.update(document.files)
    _report([f"{label}: {each}" for each in document.warnings], context)
    return compiled_tools


def _supplied(document: OpenApiDocument, credential: OutboundCredential | None) -> set[tuple[str, str]]:
    """The location and lower-case name of each parameter that the credential sets."""
    if credential is None:
        return set()
    keys = [(str(each.get("in")), str(each["name"])) for each in document.security_schemes() if "name" in each]
    keys += [("header", name) for name in credential.header_names]
    keys += [("query", name) for name in credential.query_names]
    return {(place, name.lower()) for place, name in keys}


def _enforced_arguments(override: dict[str, Any]) -> set[str]:
    """The arguments that the gateway binds or scope-checks. Malformed keys are left for the builder to report."""
    bind = override.get("bind")
    permission = override.get("permission")
    names = [*(bind if isinstance(bind, dict) else ()), isinstance(permission, dict) and permission.get("scope_arg")]
    return {name for name in names if isinstance(name, str)}


def _sets_method(override: dict[str, Any]) -> bool:
    """Whether it replaces the document's method with one that writes."""
    execution = override.get("execution")
    return isinstance(execution, dict) and str(execution.get("method", "GET")).upper() not in ("GET", "HEAD")


def _check_enforced(declared: dict[str, Any], enforced: set[str], source: OpenApiEntry, name: str) -> None:
    """Refuses a bound argument that the request would never carry, since it would protect nothing."""
    if "body" not in declared["execution"]:
        return
    templates = str([source.headers, source.overrides.get(name, {}).get("execution")])
    for each in sorted(enforced - declared["input_schema"]["properties"].keys()):
        if each not in templates:
            raise ConfigError(
                f'overrides.{name}: "{each}" would never be sent, since it is not a parameter and the body is sent '
                "whole; name a parameter, or place it with execution.body"
            )


def _report(warnings: list[str], context: Context) -> None:
    warnings = list(map(context.secrets.text, warnings))
    context.warnings.extend(warnings)
    for warning in warnings[:MAX_WARNINGS]:
        log.warning("%s", warning)
    if len(warnings) > MAX_WARNINGS:
        log.warning("and %d more warnings, which agent-reach check lists", len(warnings) - MAX_WARNINGS)


def _build_leniently(
    declared: dict[str, Any],
    place: str,
    source: OpenApiEntry,
    builder: Builder,
    document: OpenApiDocument,
    declarer: ToolDeclarer,
) -> list[CompiledTool]:
    """Builds the tool, without validation if its schema is unusable. A mistake in the configuration is raised."""
    try:
        return [builder.build(source.apply(declared), place)]
    except ConfigError as error:
        problem = error
    try:
        compiled = builder.build(source.apply(declarer.loosened(declared)), place)
    except ConfigError:
        if source.headers or f"{source.prefix}{declared['name']}" in source.overrides:
            raise
        document.warn(f"{declared['name']} is left out: {problem}")
        return []
    document.warn(f"the values of {declared['name']} are not checked: {problem}")
    return [compiled]
