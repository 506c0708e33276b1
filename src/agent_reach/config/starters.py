"""Schedules and triggers: what starts a task without a caller."""

import re
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from agent_reach.core.model import Expr, Many, Model, Name, Tmpl


class Starter(Model):
    """What schedules and triggers share: the workflow or prompt to start, and the caller to start it as."""

    workflow: Name | None = None
    input: Tmpl | None = None
    prompt: Tmpl | None = None
    user: Name | None = None
    agent: Name | None = None

    @model_validator(mode="after")
    def _starts_one_thing(self) -> Self:
        if (self.workflow is None) == (self.prompt is None):
            raise ValueError('needs either "workflow" or "prompt"')
        return self


class Schedule(Starter):
    """A task that is started at the times of a cron line."""

    name: Name
    cron: str

    @field_validator("cron")
    @classmethod
    def _can_fire(cls, line: str) -> str:
        if re.search(r"\br\b", line, re.IGNORECASE):  # each node would draw a time of its own
            raise ValueError(f'"{line}" has a random field; give a fixed time')
        try:
            if len(line.split()) not in (5, 6) and not line.startswith("@"):
                raise ValueError
            firings(line, None).get_next()
        except (ValueError, KeyError):
            raise ValueError(
                f'"{line}" is not a cron line that ever fires: five fields, or six with seconds first'
            ) from None
        return line


class Trigger(Starter):
    """A task that is started by an event, which is posted or comes from a `source`."""

    event: Name
    when: Expr | None = None
    senders: Many[Name] | None = Field(default=None, alias="from")
    #: Left as written: its channel checks it.
    source: dict[str, Any] | None = Field(default=None, repr=False)

    @model_validator(mode="after")
    def _has_one_way_in(self) -> Self:
        if self.source is not None and self.senders is not None:
            raise ValueError('a trigger with "source" takes no posted events, so it cannot have "from"')
        return self


def firings(line: str, after: Any) -> Any:
    from croniter import croniter

    return croniter(line, after, second_at_beginning=True)
