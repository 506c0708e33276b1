"""`{connector: path}`: a tool written in Python. Also tool objects that a program registers."""

from dataclasses import replace
from typing import Any

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.spellings import overlay
from agent_reach.channels.base import Keys
from agent_reach.config.documents import read_document
from agent_reach.connectors.egress import Egress
from agent_reach.connectors.folder import README, SETTINGS, ConnectorFolder
from agent_reach.connectors.running import describe, is_tool
from agent_reach.connectors.sender import ConnectorRunner, ConnectorSender, InProcessRunner
from agent_reach.core.domains import Domains
from agent_reach.core.errors import ConfigError
from agent_reach.core.files import read_text
from agent_reach.core.hosts import Host
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.model import Many, Model, Name, Text, within
from agent_reach.core.tool import Tool


class ConnectorEntry(Model):
    """The key of a registry entry that gives a connector's path."""

    connector: Text


class ConnectorGrants(Model):
    """What the configuration's owner lets a connector do. Its own files cannot set these."""

    trusted: bool = False
    credential: Name | None = None
    allowed_domains: Many[Host] | None = None


class ConnectorBasics(Model):
    """The keys of a connector that are needed before its tool can be built."""

    name: Name
    protocol: Text | None = None
    idempotent: bool = False


class ConnectorKeys(Keys):
    """The `execution` keys of a connector's tool, which the importer fills in."""

    #: A hash of the code and its grants, so that a change invalidates cached results and waiting approvals.
    revision: str = ""


GRANTS = tuple(ConnectorGrants.model_fields)
ATTRIBUTES = (*Tool.model_fields, "parameters", "args_schema", "danger_level", "protocol", *GRANTS)


def load(declaration: dict[str, Any], builder: Builder) -> list[CompiledTool]:
    from agent_reach.connectors.loading import load_sandboxed, load_trusted

    context = builder.context
    keys = dict(declaration)
    path = ConnectorEntry.parse(_take(keys, ("connector",))).connector
    grants = ConnectorGrants.parse(_take(keys, GRANTS))
    with within(path):
        folder = ConnectorFolder.read(context.folder / path, context.private)
        context.watched.add(folder.path)
        settings, readme = _read_settings_and_readme(folder)
        wanted = next((each["name"] for each in (keys, settings) if isinstance(each.get("name"), str)), None)
        code = (load_trusted if grants.trusted else load_sandboxed)(folder, wanted, ATTRIBUTES, context)
        own = overlay(code.attributes, settings)
        ignored = _take_grants(own)
        merged = overlay(own, keys)
        if merged.get("protocol") and not grants.allowed_domains:
            where = " (it counts only there)" if "allowed_domains" in ignored else ""
            raise ConfigError(f"it has a protocol, so its registry entry needs allowed_domains{where}")
    revision = fingerprint(code.digest, grants.credential, grants.trusted, repr(grants.allowed_domains))
    merged = overlay(merged, {"execution": {"revision": revision}})
    if grants.allowed_domains is None and not grants.trusted:
        grants = grants.model_copy(update={"allowed_domains": ()})
    compiled = _build(merged, grants, code.runner, builder, path, code.attributes.get("name"))
    if compiled.sender:
        advice = [f"{key} counts only in the registry entry, so the connector's own is ignored" for key in ignored]
        compiled.sender.advice = (*advice, *filter(None, [code.gap]))
    return [replace(compiled, readme=readme)]


def tool_for(tool: Any, builder: Builder, place: str, keys: dict[str, Any] | None = None) -> CompiledTool:
    """For a ReachConnector or a plain tool, class or instance, run in this process. `keys` win over its attributes."""
    with within(place):
        if not is_tool(tool if isinstance(tool, type) else type(tool)):
            raise ConfigError("must be a ReachConnector with handle(), or have name and execute()")
        try:
            instance = tool() if isinstance(tool, type) else tool
        except TypeError as error:
            raise ConfigError(f"cannot be made with no arguments ({error}); register an instance") from None
        try:
            own = describe(instance, ATTRIBUTES)
        except ValueError as error:
            raise ConfigError(str(error)) from None
        declaration = overlay(own, keys or {})
        grants = ConnectorGrants.parse(_take(declaration, GRANTS))
    return _build(declaration, grants, InProcessRunner(instance, builder.context.say), builder, place, own.get("name"))


def _build(
    declaration: dict[str, Any],
    grants: ConnectorGrants,
    runner: ConnectorRunner,
    builder: Builder,
    place: str,
    own_name: Any,
) -> CompiledTool:
    context = builder.context
    with within(place):
        basics = ConnectorBasics.parse(
            {key: declaration[key] for key in ConnectorBasics.model_fields if key in declaration}
        )
        credential = context.credential(grants.credential) or context.credentials.get(basics.name)
    domains = None if grants.allowed_domains is None else Domains(grants.allowed_domains)
    names = [name for name in (basics.name, own_name, grants.credential) if isinstance(name, str)]
    sender = ConnectorSender(runner, Egress(context, domains, credential), names)
    sender.risk = "read" if basics.idempotent else "write"
    declaration = overlay({"execution": {"channel": "connector"}}, declaration)
    declaration.pop("protocol", None)
    compiled = builder.build(declaration, place, sender=sender, keys=ConnectorKeys)
    if compiled.keys.channel != "connector":
        raise ConfigError(f"{place}: execution.channel: a connector runs its own code; remove this key")
    sender.writes = compiled.tool.writes
    return replace(compiled, unset=credential.unset) if credential else compiled


def _read_settings_and_readme(folder: ConnectorFolder) -> tuple[dict[str, Any], str]:
    """The folder's keys and its README. `${NAME}` is not expanded: the connector's author could read any secret."""
    settings = None
    readme = ""
    if file := folder.find(SETTINGS):
        with within(file.name):
            settings = read_document(file)
            if not isinstance(settings, dict | None):
                raise ConfigError("must be a mapping of keys to values")
    if file := folder.find(README):
        with within(file.name):
            readme = read_text(file)
    return {key: value for key, value in (settings or {}).items() if value is not None}, readme


def _take_grants(own: dict[str, Any]) -> list[str]:
    """Removes the grants that a connector tried to give itself, and returns their names."""
    taken = list(_take(own, GRANTS))
    if isinstance(own.get("permission"), dict) and _take(own["permission"], ("allow",)):
        taken.append("permission.allow")
    return taken


def _take(declaration: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: declaration.pop(key) for key in keys if key in declaration}
