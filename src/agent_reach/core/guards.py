"""How a tool declares its references and its guards."""

import math
from typing import Any

from pydantic import Field, model_validator

from agent_reach.core.model import Count, Expr, Model, Name, NonNegative, Positive, Tmpl


class Reference(Model):
    """Another tool, called on the configuration's authority. Without `args` it takes what its schema names."""

    tool: Name
    args: dict[str, Tmpl] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, data: Any) -> Any:
        return {"tool": data} if isinstance(data, str) else data


class Exists(Reference):
    require: Expr | None = None
    message: Tmpl | None = None
    alias: Name | None = Field(default=None, alias="as")


class Verify(Reference):
    applied: Expr


class Rate(Model):
    qps: Positive
    burst: Count | None = None

    @property
    def capacity(self) -> int:
        """A second's worth, unless `burst` says otherwise."""
        return self.burst or math.ceil(self.qps)


class Lock(Model):
    key: Tmpl
    wait_s: NonNegative = 0


class Breaker(Model):
    failures: Count = 5
    reset_s: Positive = 30
