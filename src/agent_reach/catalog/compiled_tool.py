"""A tool with everything that a call needs, compiled once."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from agent_reach.arguments.repair import Arguments
from agent_reach.arguments.secret_fields import is_marked
from agent_reach.arguments.stand_ins import stand_ins_for
from agent_reach.catalog.hints import NO_HINTS, ToolHints
from agent_reach.catalog.policy.origins import Origins
from agent_reach.channels.base import Keys, Sender
from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.jsontext import encode, fingerprint
from agent_reach.core.messages import Translator
from agent_reach.core.model import templates_in
from agent_reach.core.templates import arguments_read
from agent_reach.core.tool import Tool
from agent_reach.results.shaping import Shaper

#: A tool within both is always shown whole, even as one of five in a search.
LONG_SCHEMA = 700
LONG_DESCRIPTION = 600


@dataclass(frozen=True, eq=False)
class CompiledTool:
    """A tool with its argument repairer, result shaper and sender, all built once and shared by its calls."""

    tool: Tool
    #: Where it was declared, for messages.
    place: str
    arguments: Arguments
    shaper: Shaper
    keys: Keys
    #: None for a tool that can be listed but not called.
    sender: Sender | None
    origins: Origins
    #: In the language of its configuration.
    say: Translator
    builtin: bool = False
    #: More about the tool, for search alone.
    readme: str = ""
    #: It comes from the store, so an argument that it never sends refuses a call rather than the tool.
    is_stored: bool = False
    #: For an older version: the newest, whose roles and `approve_when` hold for it too.
    newest: "CompiledTool | None" = None
    #: Variables that it needs and that have no value, beside those of `execution.credential`.
    unset: tuple[str, ...] = ()
    #: In a copy that is made for a listing: the description and the schema that it shows instead.
    shortened: tuple[str, dict[str, Any]] | None = None
    #: Its request changes nothing, even if a guess or a default has given it the risk of a write.
    only_reads: bool = False
    #: Its reply may hold a credential under any name.
    gives_credential: bool = False
    #: Its server has changed it or added it, and no admin has accepted that yet.
    is_unaccepted: bool = False
    #: Its server has added it, so no version of it was ever accepted.
    is_new: bool = False
    #: For a pinned tool, the version of the definition that its server now runs.
    served_version: str | None = None
    #: A caller needs one of these too, beside one of the tool's own roles.
    entry_roles: tuple[str, ...] = ()
    #: Mistakes in its declaration that do not rule it out.
    advice: tuple[str, ...] = ()
    hints: ToolHints = NO_HINTS
    #: The input schema as its MCP server wrote it, if MCP clients may be given just that.
    served_schema: dict[str, Any] | None = None

    @property
    def ruling(self) -> tuple["CompiledTool", ...]:
        """The versions whose rules a call to this one must meet."""
        return (self, self.newest) if self.newest else (self,)

    @cached_property
    def marks_secrets(self) -> bool:
        return is_marked(encode(self.arguments.schema.document))

    @cached_property
    def stand_ins(self) -> dict[str, str]:
        """The substitutes that a listing may show for its arguments' names, each with the name."""
        return stand_ins_for(self.arguments.root, self.sender.takes if self.sender else ())

    @cached_property
    def is_capped(self) -> bool:
        """Whether its calls count against `approvals.cap`."""
        return any(each.tool.risk == "dangerous" for each in self.ruling)

    @cached_property
    def unsent(self) -> frozenset[str]:
        """The arguments that it declares, and that neither its request nor its own bindings and look-ups read."""
        tool = self.tool
        if self.sender is None or self.sender.sends is None:
            return frozenset()
        given = [reference.args or {} for reference in (*tool.exists, tool.compensation) if reference]
        templates = [template for each in (tool.bind, *given) for template in each.values()]
        read = arguments_read([*templates, *(each.require for each in tool.exists)])
        declared = self.arguments.root.properties.keys() - tool.bind.keys()
        if read is None:
            return frozenset()
        return frozenset({*(declared - self.sender.sends - read), *self._unsent_members(declared - read)})

    def _unsent_members(self, names: set[str]) -> Iterator[str]:
        """The members that are never sent, of objects from which the templates pick single members."""
        paths = {path[1:3] for each in templates_in(self.keys) for path in each.reads() if path[0] == "args"}
        for name in names & {path[0] for path in paths if len(path) == 2}:
            in_endpoint = f"{{{name}}}" in getattr(self.keys, "endpoint", "")
            is_placed = in_endpoint or name in getattr(self.keys, "parameters", ())
            if (name,) not in paths and not is_placed:
                members = self.arguments.root.properties[name].properties
                yield from (f"{name}.{member}" for member in members if (name, member) not in paths)

    @cached_property
    def duplicate_rule(self) -> str:
        """A hash of the keys that decide which of its writes are duplicates."""
        key = self.tool.duplicate.key
        return fingerprint(key and key.source, sorted(self.tool.bind))[:8]

    @cached_property
    def execution_hash(self) -> str:
        """A hash of the keys that decide the request. `expects_json` only judges the reply."""
        execution = self.tool.execution
        return fingerprint(execution and {key: value for key, value in execution.items() if key != "expects_json"})

    @cached_property
    def identity_bindings(self) -> list[Expression]:
        """The expressions in `bind` that say who is calling. None of them may come out empty."""
        expressions = (each for template in self.tool.bind.values() for each in template.expressions())
        return [each for each in expressions if {path[0] for path in each.reads()} in ({"user"}, {"agent"})]

    @cached_property
    def needs_user(self) -> bool:
        return self.tool.permission.scope != "public" or self.lacks_identity({"agent": "any"})

    def lacks_identity(self, scope: dict[str, Any]) -> bool:
        try:
            return any(expression(scope) is None for expression in self.identity_bindings)
        except ExpressionError:
            return True

    @cached_property
    def shown_schema(self) -> dict[str, Any]:
        """What a model sees: no bound argument, and no demand for one that the gateway fills in."""
        if self.shortened:
            return self.shortened[1]
        tool = self.tool
        declared = tool.input_schema.get("properties", {})
        unlisted = {name for name, each in declared.items() if isinstance(each, dict) and each.get("x-unlisted")}
        schema = _without(tool.input_schema, {*tool.bind, *unlisted}, {*tool.bind, tool.permission.scope_arg})
        if self.sender and self.sender.takes and "properties" not in schema:
            implied = {
                "properties": {name: {"type": "string"} for name in self.sender.takes},
                "required": self.sender.needs,
            }
            schema = _without({**implied, **schema}, set(tool.bind), {*tool.bind})
        return {"type": "object", "properties": {}, **schema}

    @cached_property
    def mirrors_arguments(self) -> bool:
        """Whether its schema asks an MCP client to repeat some arguments in headers."""
        return b'"x-mcp-header"' in encode(self.shown_schema)

    @property
    def shown_description(self) -> str:
        if self.shortened:
            return self.shortened[0]
        about = self.sender and self.sender.about
        return f"{self._declared_description}\n{about}" if about else self._declared_description

    @cached_property
    def listings(self) -> dict[object, tuple[str, "CompiledTool | None"]]:
        """For each format and limit: the description that was measured, and the shortened copy if it took one."""
        return {}

    @property
    def is_long(self) -> bool:
        """Whether a listing or a search may show only a part of it."""
        return self._has_long_schema or len(self.shown_description) > LONG_DESCRIPTION

    @cached_property
    def _has_long_schema(self) -> bool:
        return len(encode(self.shown_schema)) > LONG_SCHEMA

    @cached_property
    def _declared_description(self) -> str:
        """The description with its examples, its limits and what comes back."""
        tool = self.tool
        lines = [tool.description or tool.name]
        if tool.examples:
            lines.append(f"Examples: {' | '.join(tool.examples)}")
        if tool.avoid:
            lines.append(f"Avoid: {' '.join(tool.avoid)}")
        if tool.output_schema and (returns := _outline(tool.output_schema)):
            lines.append(f"Returns: {returns[:600]}")
        return "\n".join(lines)


def _without(schema: dict[str, Any], hidden: set[str], optional: set[str | None]) -> dict[str, Any]:
    shown = dict(schema)
    if "properties" in schema:
        shown["properties"] = {name: each for name, each in schema["properties"].items() if name not in hidden}
    if "required" in schema:
        shown["required"] = [name for name in schema["required"] if name not in optional]
    if "dependentRequired" in schema:
        shown["dependentRequired"] = {
            name: [each for each in needs if each not in optional]
            for name, needs in schema["dependentRequired"].items()
            if name not in hidden
        }
    for keyword in {"allOf", "anyOf", "oneOf"} & schema.keys():
        shown[keyword] = [
            _without(each, hidden, optional) if isinstance(each, dict) else each for each in schema[keyword]
        ]
    return shown


def _outline(schema: Any, depth: int = 0) -> str:
    """A schema in a line: `{state (1=paid, 2=shipped), items [{sku, price (in yuan)}]}`."""
    if not isinstance(schema, dict) or depth > 3:
        return ""
    labels = schema.get("x-labels")
    notes = [str(schema["description"])] if schema.get("description") else []
    if isinstance(labels, dict):
        notes += [f"{value}={each[0] if isinstance(each, list) and each else each}" for value, each in labels.items()]
    parts = [f"({', '.join(notes)})"] if notes else []
    if properties := schema.get("properties"):
        fields = (f"{name} {_outline(each, depth + 1)}".strip() for name, each in properties.items())
        parts.append(f"{{{', '.join(fields)}}}")
    elif "items" in schema:
        parts.append(f"[{_outline(schema['items'], depth + 1)}]")
    return " ".join(parts)
