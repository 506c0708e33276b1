"""How a tool declares its references and its guards."""

import math
from typing import Any

from pydantic import Field, model_validator

from agent_reach.core.model import Count, Expr, Model, Name, NonNegative, Positive, Tmpl


class Reference(Model):
    """A call to another tool, made on the configuration's authority.

    Without `args`, it is given those of the call's arguments that its own schema names.
    """

    tool: Name
    args: dict[str, Tmpl] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: Any) -> Any:
        return {"tool": data} if isinstance(data, str) else data


class Exists(Reference):
    """A look-up that must succeed, and meet `require`, before a call goes ahead."""

    require: Expr | None = None
    message: Tmpl | None = None
    alias: Name | None = Field(default=None, alias="as")


class Verify(Reference):
    """A read that tells whether an unanswered write took effect."""

    applied: Expr


class Rate(Model):
    """A token-bucket rate limit."""

    qps: Positive
    burst: Count | None = None

    @property
    def capacity(self) -> int:
        """The size of the bucket: `burst`, or else one second's worth of calls."""
        return self.burst or math.ceil(self.qps)


class Lock(Model):
    """A tool's resource lock: calls whose `key` renders the same run one at a time."""

    key: Tmpl
    wait_s: NonNegative = 0


class Breaker(Model):
    """The circuit breaker's settings: how many failures open it, and for how long."""

    failures: Count = 5
    reset_s: Positive = 30
