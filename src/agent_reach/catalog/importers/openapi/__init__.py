"""`{openapi: FILE or URL}`: every operation of a 2.0, 3.0 or 3.1 document, as a plain `http` tool."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from pydantic import Field

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.batch import ImportBatch
from agent_reach.catalog.importers.openapi.declaration import ToolDeclarer
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.catalog.importers.openapi.operations import OpenApiOperation, operations
from agent_reach.catalog.importers.openapi.reply_fields import reply_fields
from agent_reach.catalog.importers.openapi.servers import moved_to
from agent_reach.catalog.importers.selection import Selection, Selector
from agent_reach.catalog.policy.danger import DangerGuesser
from agent_reach.catalog.policy.operation_words import OperationWords
from agent_reach.catalog.policy.origins import RiskGuess
from agent_reach.catalog.policy.overrides import Overrides
from agent_reach.channels.base import Success
from agent_reach.core.errors import ConfigError
from agent_reach.core.model import HttpUrl, Name, Text, within
from agent_reach.credentials.credential import OutboundCredential

#: What a document that violates the specification can make the import raise.
_MALFORMED = (ConfigError, LookupError, TypeError, ValueError, AttributeError, RecursionError)


class OpenApiEntry(Selection):
    """A registry entry that imports the operations of an OpenAPI document."""

    openapi: Text
    base_url: HttpUrl | None = None
    server: HttpUrl | None = None
    credential: Name | None = None
    headers: dict[str, Any] = Field(default_factory=dict)
    success: dict[str, Any] | None = None


def load(declaration: dict[str, Any], builder: Builder) -> list[CompiledTool]:
    source = OpenApiEntry.parse(declaration)
    if source.success is not None:
        with within("success"):
            Success.parse(source.success)
    context = builder.context
    context.secrets.add_from(source.openapi)
    label = context.secrets.text(source.openapi.partition("?")[0])
    with within(label):
        document = OpenApiDocument.open(source.openapi, context.folder, context.say, context.private)
    supplied = _supplied(document, context.credential(source.credential))
    declarer = ToolDeclarer(document, source.base_url, source.credential, supplied, source.headers)
    found = list(operations(document))
    candidates = [source.candidate(each.name, each.tags, each.method) for each in found]
    selector = Selector(source, candidates)
    selector.check()
    batch = ImportBatch(builder)
    importer = _OperationImporter(source, document, declarer, DangerGuesser(list(map(_words_of, found))), batch)
    for operation, candidate in zip(found, candidates, strict=True):
        if selector.keeps(candidate):
            importer.add(operation, selector.overrides_of(candidate), f"{label} ({candidate.name})")
    if not found:
        document.warn("it has no operations under paths")
    context.watched.update(document.files)
    return batch.finish(label, document.warnings)


@dataclass(frozen=True)
class _OperationImporter:
    """Adds one document's operations to a batch. What the document gets wrong is a warning, and is not raised."""

    source: OpenApiEntry
    document: OpenApiDocument
    declarer: ToolDeclarer
    guesser: DangerGuesser
    batch: ImportBatch

    def add(self, operation: OpenApiOperation, matched: Overrides, place: str) -> None:
        declared = self._declare(operation, matched)
        overrides = declared and self.batch.coverage.fit(matched, declared)
        if overrides and overrides is not matched:  # its body need not be taken apart for a field that it lacks
            declared = self._declare(operation, overrides)
        if not (declared and overrides):
            return
        _check_enforced(declared, overrides, self.source)
        words = replace(
            _words_of(operation),
            acts=declared.pop("risk", None) == "write",
            input_schema=declared["input_schema"],
            reply_fields=partial(reply_fields, self.document, operation),
        )
        self._build_leniently(declared, place, overrides, self.guesser.guess(words))

    def _declare(self, operation: OpenApiOperation, overrides: Overrides) -> dict[str, Any] | None:
        server = None if self.source.base_url else self.source.server
        origin = (server and moved_to(server, self.document, operation.keys)) or self.declarer.origin_of(operation)
        try:
            declared = self.declarer.declare(operation, origin, set(overrides.enforced))
        except _MALFORMED as error:
            self.document.warn(f"{operation.name} is left out: {error!r}")
            return None
        if self.source.success:
            declared["execution"]["success"] = self.source.success
        return {**declared, "name": f"{self.source.prefix}{operation.name}"}

    def _build_leniently(
        self, declared: dict[str, Any], place: str, overrides: Overrides, guess: RiskGuess | None
    ) -> None:
        """Builds the tool, without validation if its schema is unusable. A mistake in the configuration is raised."""
        try:
            return self.batch.add(declared, place, overrides, guess)
        except ConfigError as error:
            problem = error
        name = declared["name"].removeprefix(self.source.prefix)
        loose = self.declarer.loosened(declared)
        try:
            self.batch.add(loose, place, overrides, guess)
        except ConfigError:
            # A pattern is not to blame for an operation that is unusable without it too.
            is_named = len(overrides.patterns) < len(overrides.matched)
            if self.source.headers or is_named or (overrides.matched and self.batch.is_usable(loose)):
                raise
            return self.document.warn(f"{name} is left out: {problem}")
        return self.document.warn(f"the values of {name} are not checked: {problem}")


def _words_of(operation: OpenApiOperation) -> OperationWords:
    keys = operation.keys
    text = "\n".join(str(keys[key]).strip() for key in ("summary", "description") if keys.get(key))
    name = str(keys.get("operationId") or "")
    return OperationWords(name, text, operation.method, operation.path, tuple(operation.tags))


def _supplied(document: OpenApiDocument, credential: OutboundCredential | None) -> set[tuple[str, str]]:
    """The location and lower-case name of each parameter that the credential sets."""
    if credential is None:
        return set()
    keys = [(str(each.get("in")), str(each["name"])) for each in document.security_schemes() if "name" in each]
    keys += [("header", name) for name in credential.header_names]
    keys += [("query", name) for name in credential.query_names]
    return {(place, name.lower()) for place, name in keys}


def _check_enforced(declared: dict[str, Any], overrides: Overrides, source: OpenApiEntry) -> None:
    """Refuses a bound argument that the request would never carry, since it would protect nothing."""
    if "body" not in declared["execution"]:
        return
    templates = str([source.headers, overrides.keys.get("execution")])
    for each in sorted(overrides.enforced.keys() - declared["input_schema"]["properties"].keys()):
        if each not in templates:
            raise ConfigError(
                f'overrides.{declared["name"]}: "{each}" would never be sent, since it is not a parameter and the '
                "body is sent whole; name a parameter, or place it with execution.body"
            )
