"""A workflow as it is declared, and what is checked before it may run."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any, Self

from pydantic import field_validator, model_validator

from agent_reach.arguments.own_formats import with_own_formats
from agent_reach.arguments.repair import Arguments, Repaired
from agent_reach.catalog.nulls import with_nullable
from agent_reach.catalog.registry import Index
from agent_reach.core.errors import BadRequest, ConfigError, did_you_mean
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.guards import Reference
from agent_reach.core.model import Many, Model, Name, Positive, Text
from agent_reach.core.templates import Template
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.tasks.bounded import BoundedTemplate, Expr, Tmpl

MAX_STEPS = 100
MAX_ITEMS = 1000
_BUILTIN_NAMES = {"input", "user", "agent", "task_id"}


class Until(Model):
    """A step's polling rule: repeat the call every `every_s` until `when` holds, for at most `timeout_s`."""

    when: Expr
    every_s: Positive = 5
    timeout_s: Positive = 300


class Step(Model):
    """One step of a workflow: a tool call, with its condition, loop and polling rule."""

    id: Name
    tool: Name
    args: Tmpl | None = None
    when: Expr | None = None
    for_each: Expr | None = None
    until: Until | None = None
    optional: bool = False

    @cached_property
    def needs(self) -> set[str]:
        """The names that it reads from outside itself."""
        names = {path[0] for part in (self.args, self.when, self.for_each) if part for path in part.reads()}
        names |= {path[0] for path in self.until.when.reads()} - {"output", "args"} if self.until else set()
        return names - {"item"} if self.for_each else names

    def known_args(self, scope: dict[str, Any]) -> Any:
        """Its arguments, without those that cannot be made from this part of the scope."""
        made = {}
        for name, template in self.each_argument.items():
            with suppress(ExpressionError):
                made[name] = template.render(scope)
        return made.get(None, made)

    @cached_property
    def each_argument(self) -> dict[str | None, Template]:
        """A template for each argument. If `args` is a single template, it is under the key None."""
        source = self.args.source if self.args else {}
        parts = source.items() if isinstance(source, dict) else [(None, source)]
        return {name: BoundedTemplate(part) for name, part in parts}

    def arguments(self, scope: dict[str, Any]) -> tuple[Any, list[str]]:
        """Its arguments, and the names of those that were left out since an earlier step's output lacks their field."""
        args = self.args.render(scope) if self.args else {}
        source = self.args.source if self.args else None
        if not (isinstance(source, dict) and isinstance(args, dict)):
            return args, []
        outputs = scope.keys() - _BUILTIN_NAMES
        absent = [name for name in source if name not in args]
        return args, [name for name in absent if any(path[0] in outputs for path in self.each_argument[name].reads())]


class Workflow(Model):
    """An ordered list of steps. With a description and an input schema, it is also offered as a tool."""

    steps: tuple[Step, ...]
    output: Tmpl | None = None
    description: Text | None = None
    input_schema: dict[str, Any] | None = None
    examples: Many[Text] = ()
    avoid: Many[Text] = ()
    #: Set on a task that holds placeholders. A node that predates them cannot read it, and leaves it to a newer one.
    sealed: bool = False

    @classmethod
    def parse(cls, data: Any) -> Self:
        try:
            return super().parse(data)
        except ConfigError as error:
            steps = data.get("steps") if isinstance(data, dict) else None
            for step in steps if isinstance(steps, list) and "valid expression" in str(error) else ():
                name = str(step.get("id")) if isinstance(step, dict) else ""
                if "-" in name and name in str(error):
                    raise ConfigError(f'{error}; an id with a hyphen goes in double quotes: "{name}".field') from None
            raise

    @field_validator("steps", mode="before")
    @classmethod
    def _check_step_count(cls, steps: Any) -> Any:
        if isinstance(steps, list | tuple) and not 0 < len(steps) <= MAX_STEPS:
            raise ValueError(f"must be 1 to {MAX_STEPS} steps")
        return steps

    @model_validator(mode="after")
    def _check_names(self) -> Self:
        known = set(_BUILTIN_NAMES)
        ids = [step.id for step in self.steps]
        for place, step in enumerate(self.steps):
            if step.id in known or step.id in ("item", "output", "args"):
                raise ValueError(
                    f'steps[{place}]: id: "{step.id}" is repeated, or is a name that templates already see'
                )
            for name in sorted(step.needs - known):
                why = "is not an earlier step" if name in ids else f"is not known{did_you_mean(name, known)}"
                raise ValueError(f'steps[{place}] ({step.id}): "{name}" {why}')
            known.add(step.id)
        for name in sorted({path[0] for path in self.output.reads()} - known) if self.output else ():
            raise ValueError(f'output: "{name}" is not known{did_you_mean(name, known)}')
        return self

    @property
    def is_tool(self) -> bool:
        return self.description is not None and self.input_schema is not None

    @cached_property
    def arguments(self) -> Arguments:
        return Arguments(with_own_formats(with_nullable(self.input_schema or {})))

    def accept(self, given: Any, snapshot: ConfigSnapshot) -> Repaired:
        """The input, repaired. Raises BadRequest."""
        fixed = self.arguments.repair(given, snapshot.say, snapshot.now)
        if errors := fixed.errors or self.arguments.validate(fixed.args, snapshot.say):
            raise BadRequest(f"input: {'; '.join(errors)}")
        return fixed

    def check_tools(self, index: Index) -> None:
        for place, step in enumerate(self.steps):
            where = f"steps[{place}] ({step.id})"
            compiled = index.check(Reference(tool=step.tool), f"{where}: tool")
            if compiled and step.until and compiled.tool.writes:
                raise ConfigError(f'{where}: until: repeats its tool, so "{step.tool}" must be a read')

    def approver_roles(self, index: Index) -> Iterator[str]:
        for step in self.steps:
            if (compiled := index.find(step.tool)) and (compiled.tool.writes or compiled.tool.gate != "none"):
                yield from compiled.tool.permission.approver_roles
