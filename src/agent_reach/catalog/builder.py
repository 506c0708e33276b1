"""Compiles a tool's declaration."""

import logging
from dataclasses import dataclass, replace
from typing import Any

from agent_reach.arguments.names import MAX_SCHEMA_DEPTH, ArgumentNames
from agent_reach.arguments.own_formats import with_own_formats
from agent_reach.arguments.repair import Arguments
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.enum_check import enum_mistakes
from agent_reach.catalog.keyword_check import check_keywords
from agent_reach.catalog.name_check import request_mistakes, rule_mistakes
from agent_reach.catalog.nulls import as_merge_patch, with_nullable
from agent_reach.catalog.policy.defaults import Defaults
from agent_reach.catalog.policy.merging import value_at
from agent_reach.catalog.policy.origins import RiskGuess
from agent_reach.catalog.policy.overrides import NO_OVERRIDES, Overrides
from agent_reach.catalog.policy.patterns import some_of
from agent_reach.catalog.policy.secret_values import with_secret_values
from agent_reach.catalog.policy.settling import Layers
from agent_reach.catalog.spellings import respell
from agent_reach.channels.base import Context, Keys, Sender
from agent_reach.channels.plugins import Channels
from agent_reach.config.environment import Variables
from agent_reach.core.errors import ConfigError
from agent_reach.core.jsontext import encode, plain
from agent_reach.core.mistakes import Mistake
from agent_reach.core.model import within
from agent_reach.core.names import portable_argument
from agent_reach.core.tool import Tool
from agent_reach.results.shaping import Shaper

log = logging.getLogger("agent_reach")
BUILTIN_PREFIX = "reach_"
#: `agent-reach check` lists the rest of the warnings.
MAX_LOGGED = 20


@dataclass(frozen=True)
class Builder:
    """Checks declarations and compiles them into tools, under one configuration."""

    context: Context
    channels: Channels
    variables: Variables
    defaults: Defaults
    #: Its declarations were accepted once and are in the store, where nobody is at hand to correct them.
    is_stored: bool = False
    #: Its schemas are another system's, so their keywords are not the owner's to correct.
    is_imported: bool = False
    #: That system may change them while the gateway runs, which must not take a tool away.
    is_live: bool = False

    def untrusted(self) -> "Builder":
        """For tools that are registered over HTTP."""
        return replace(self, context=replace(self.context, trusted=False))

    def for_stored(self) -> "Builder":
        return replace(self, is_stored=True)

    def without_defaults(self) -> "Builder":
        """For the gateway's own tools."""
        return replace(self, defaults=Defaults({}))

    def with_defaults(self, defaults: Defaults) -> "Builder":
        return replace(self, defaults=defaults)

    def for_imported(self, *, is_live: bool = False) -> "Builder":
        return replace(self, is_imported=True, is_live=is_live)

    def vet_schema(self, schema: Any, place: str, key: str) -> None:
        """Raises ConfigError for a misspelt keyword, and warns of any other that is unknown."""
        if self.is_stored or self.is_imported:
            return
        with within(key):
            for warning in check_keywords(schema):
                self.context.warnings.append(f"{place}: {key}: {warning}")
                if len(self.context.warnings) <= MAX_LOGGED:
                    log.warning("%s", self.context.warnings[-1])

    def build(
        self,
        declaration: Any,
        place: str,
        *,
        sender: Sender | None = None,
        keys: type[Keys] = Keys,
        builtin: bool = False,
        overrides: Overrides = NO_OVERRIDES,
        guess: RiskGuess | None = None,
    ) -> CompiledTool:
        """`sender` and `keys` are for a source that runs the tool its own way. Raises ConfigError, naming the place."""
        patterns = overrides.patterns
        with within(f"{place}: with the overrides {some_of(patterns)}" if patterns else place):
            if not isinstance(declaration, dict):
                raise ConfigError("must be a mapping of keys to values")
            source = respell(declaration)
            if guess and guess.gives_credential:
                source = with_secret_values(source)
            declared = overrides.over(source)
            tool = Tool.parse(self.defaults.under(declared, has_sender=sender is not None))
            if guess and guess.acts and "risk" not in tool.model_fields_set:  # so that its channel sends a write
                tool = tool.model_copy(update={"risk": guess.risk})
            for name in (tool.name, *tool.aliases):
                if name.startswith(BUILTIN_PREFIX) and not builtin:
                    raise ConfigError.of(Mistake(("name",), "key_reserved", {"name": name, "prefix": BUILTIN_PREFIX}))
            with within("input_schema"):
                schema = _plain_schema(tool)
                if b'"nullable":true' in encode(schema):
                    tool = tool.model_copy(update={"input_schema": with_nullable(schema)})
                    schema = _plain_schema(tool)
                if (reconciled := with_own_formats(schema)) is not schema:
                    tool = tool.model_copy(update={"input_schema": reconciled})
                    schema = reconciled
                arguments = Arguments(_checked_schema(tool, schema))
            self.vet_schema(tool.input_schema, place, "input_schema")
            self.vet_schema(tool.output_schema, place, "output_schema")
            for name in tool.grounded:
                if arguments.root.properties and not arguments.root.names(name):
                    raise ConfigError.of(Mistake(("grounded",), "key_no_argument", {"name": name}))
            with within("execution"):
                parsed, sender = self._bind(tool, sender, keys)
            advice = self._vet_names(tool, parsed, arguments, source, overrides, sender)
            if sender and sender.merge_patch:
                tool = tool.model_copy(update={"input_schema": as_merge_patch(tool.input_schema, sender.merge_patch)})
                arguments = Arguments(_checked_schema(tool, _plain_schema(tool)))
            self.context.secrets.add_from(tool.execution)
            self.context.secrets.add_from(_fixed_arguments(tool))
            settled = Layers(source, declared, overrides, guess, self.defaults).settle(tool, sender)
            shaper = Shaper(settled.tool, arguments.root, self.context.say)
        return CompiledTool(
            settled.tool,
            place,
            arguments,
            shaper,
            parsed,
            sender,
            settled.origins,
            self.context.say,
            builtin,
            is_stored=self.is_stored,
            only_reads=settled.only_reads,
            entry_roles=settled.entry_roles,
            gives_credential=bool(guess and guess.gives_credential),
            advice=advice,
        )

    def _vet_names(
        self,
        tool: Tool,
        keys: Keys,
        arguments: Arguments,
        source: dict[str, Any],
        overrides: Overrides,
        sender: Sender | None,
    ) -> tuple[str, ...]:
        """Raises ConfigError for a name or an allowed value that no call can have. Gives the lesser mistakes."""
        if self.is_imported and len(overrides.patterns) == len(overrides.matched):
            return ()

        def is_own(mistake: Mistake) -> bool:
            """Whether the owner wrote its key for this tool, and not for many, of which some may lack the argument."""
            key = ".".join(mistake.path[: 2 if mistake.path[0] == "execution" else 1])
            giver = overrides.giver_of(key)
            return giver.is_exact if giver else not self.is_imported and value_at(source, key) is not None

        names = ArgumentNames(tool, arguments.root, sender.takes if sender else ())
        grave = list(request_mistakes(tool, keys, names))
        lesser = list(rule_mistakes(tool, names))
        is_being_registered = not (self.context.trusted or self.is_stored)
        for mistake, fits_none in enum_mistakes(arguments.schema):
            (grave if is_being_registered or (fits_none and sender) else lesser).append(mistake)
        grave = list(filter(is_own, grave))
        if grave and not self.is_live:
            raise ConfigError.of(*grave)
        return tuple(map(str, [*grave, *filter(is_own, lesser)]))

    def _bind(self, tool: Tool, sender: Sender | None, own: type[Keys]) -> tuple[Keys, Sender | None]:
        if sender or tool.execution is None:
            return own.parse({"channel": "", **(tool.execution or {})}), sender
        name = tool.execution.get("channel")
        channel = self.channels.get(name)
        if not (self.context.trusted or channel.remote_safe):
            raise ConfigError(f'channel: a tool registered over HTTP cannot use "{name}"')
        keys = channel.keys.parse(tool.execution)
        return keys, channel.bind(tool, keys, self.context)


def _fixed_arguments(tool: Tool) -> list[dict[str, Any]]:
    """What it binds, and what it gives to the tools that it refers to."""
    given = [tool.bind, *(reference.args or {} for _, reference in tool.references())]
    return [{name: template.source for name, template in each.items()} for each in given if each]


def _plain_schema(tool: Tool) -> dict[str, Any]:
    try:
        return dict(plain(tool.input_schema, MAX_SCHEMA_DEPTH))
    except ValueError as error:
        raise ConfigError(str(error)) from None


def _checked_schema(tool: Tool, schema: dict[str, Any]) -> dict[str, Any]:
    """The schema that arguments are held to. The scope's argument is always in it, and never has a default."""
    if schema.get("type", "object") != "object":
        Arguments(schema)  # a misspelt type gets the better message
        raise ConfigError('type: must be "object", since arguments have names')
    name = tool.permission.scope_arg
    properties = schema.get("properties")
    if name and isinstance(properties, dict) and isinstance(properties.setdefault(name, {}), dict):
        properties[name].pop("default", None)
    for name, each in properties.items() if isinstance(properties, dict) else ():
        if portable_argument(name) != name and isinstance(each, dict):  # as some vendors' formats must spell it
            aliases = each.get("x-aliases", [])
            each["x-aliases"] = [*(aliases if isinstance(aliases, list) else [aliases]), portable_argument(name)]
    return schema
