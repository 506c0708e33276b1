"""The one frozen description of a tool, whatever its source."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator
from pydantic_core import PydanticCustomError

from agent_reach.core.guards import Exists, Lock, Rate, Reference, Verify
from agent_reach.core.model import Count, Expr, Many, Model, Name, NonNegative, Positive, Text, Tmpl
from agent_reach.core.names import fold

Risk = Literal["read", "write", "dangerous", "forbidden"]
Gate = Literal["none", "confirm", "approve"]
Scope = Literal["public", "department", "personal"]
GATES: tuple[Gate, ...] = ("none", "confirm", "approve")
RISKS: tuple[Risk, ...] = ("read", "write", "dangerous", "forbidden")
DEFAULT_MAX_CHARS = 2000
#: The longest summary that a caller of `reach_raw` may ask for.
MAX_RAW_CHARS = 50_000


class Permission(Model):
    """Who may call a tool, who approves its calls, and whose data it may reach."""

    required_roles: Many[Name] = ()
    approver_roles: Many[Name] = ("admin",)
    audit_level: Literal["low", "normal", "medium", "high"] = "normal"
    scope: Scope = "public"
    scope_arg: Name | None = None
    allow: Many[Name] = ()

    @model_validator(mode="after")
    def _scope_arg_has_a_scope(self) -> Self:
        if self.scope_arg and self.scope == "public":
            raise ValueError('scope_arg needs the scope "personal" or "department"')
        return self


class Duplicate(Model):
    """Which writes of a tool count as the same, and for how long after one has succeeded."""

    key: Tmpl | None = None
    within_s: NonNegative = 0


class Warn(Model):
    """A warning that is added to a result when a condition holds."""

    when: Expr
    message: Tmpl


class ResultRules(Model):
    """A tool's `result` keys: what is selected from a reply, masked in it, and said about it."""

    select: Expr | None = None
    summary: Tmpl | None = None
    max_chars: Count = DEFAULT_MAX_CHARS
    warn: Many[Warn] = ()
    more: Expr | None = None
    artifacts: Expr | None = None
    redact: Many[Name] = ()
    reveal: Many[Name] = ()

    @cached_property
    def redacted_names(self) -> frozenset[str]:
        return frozenset(map(fold, self.redact))

    @cached_property
    def revealed_names(self) -> frozenset[str]:
        return frozenset(map(fold, self.reveal))


class Tool(Model):
    """The declaration of a tool: its name, schemas, permissions, guards and execution.

    The catalogue fills in `risk`, `gate` and `idempotent` from the channel where they are not declared.
    """

    name: Name
    version: Name = "1.0.0"
    aliases: Many[Name] = ()
    description: Text = ""
    tags: Many[Text] = ()
    examples: Many[Text] = ()
    avoid: Many[Text] = ()
    input_schema: dict[str, Any] = Field(default_factory=lambda: {"type": "object"})
    output_schema: dict[str, Any] | None = None
    risk: Risk = "write"
    gate: Gate = "confirm"
    approve_when: Expr | None = None
    permission: Permission = Permission()
    bind: dict[str, Tmpl] = Field(default_factory=dict)
    preview: Tmpl | None = None
    idempotent: bool = False
    timeout: Positive = 10
    rate: Rate | None = None
    max_concurrency: Count | None = None
    lock: Lock | None = None
    stale_accept: NonNegative = 0
    fallback: Many[Name] = ()
    routing: Literal["ordered", "adaptive"] = "ordered"
    duplicate: Duplicate = Duplicate()
    exists: Many[Exists] = ()
    after: Many[Name] = ()
    grounded: Many[Name] = ()
    snapshot: Reference | None = None
    verify: Verify | None = None
    compensation: Reference | None = None
    result: ResultRules = ResultRules()
    execution: dict[str, Any] | None = Field(default=None, repr=False)

    @field_validator("name", "version")
    @classmethod
    def _no_at_sign(cls, value: str) -> str:
        if "@" in value:
            raise PydanticCustomError("at_sign", 'cannot hold "@"')
        return value

    @model_validator(mode="after")
    def _guards_fit(self) -> Self:
        for reference in self.exists:
            if reference.alias in ("args", "output", "user", "agent", "action_id"):
                raise ValueError(f'exists: as: "{reference.alias}" is a name that templates already see')
        return self

    @property
    def writes(self) -> bool:
        return self.risk != "read"

    @property
    def needed_roles(self) -> tuple[str, ...]:
        """The roles of which a caller needs one, if any."""
        return self.permission.required_roles or (("admin",) if self.risk == "dangerous" else ())

    @property
    def full_name(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def version_order(self) -> tuple[Any, ...]:
        return order_of_version(self.version)

    def references(self) -> Iterator[tuple[str, Reference]]:
        """Every other tool that this one names, each with the key that names it."""
        for key, reference in (
            ("compensation", self.compensation),
            ("snapshot", self.snapshot),
            ("verify", self.verify),
        ):
            if reference:
                yield key, reference
        for reference in self.exists:
            yield "exists", reference
        for key, names in (("after", self.after), ("fallback", self.fallback)):
            yield from ((key, Reference(tool=name)) for name in names)


def order_of_version(version: str) -> tuple[Any, ...]:
    """Sorts 1.9.0 below 1.10.0-rc1, and that below 1.10.0."""
    release, _, preview = version.removeprefix("v").partition("+")[0].partition("-")
    return _natural(release), not preview, _natural(preview)


def _natural(text: str) -> list[tuple[int, str]]:
    return [(int(number or -1), word) for number, word in re.findall(r"([0-9]+)|([^0-9.]+)", text)]
