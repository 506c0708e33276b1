"""The task that a schedule or a trigger starts."""

from typing import Any

from agent_reach.arguments.secret_fields import conceal
from agent_reach.config.starters import Starter, Trigger
from agent_reach.core.caller import scope_of
from agent_reach.core.task import TaskSpec
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.results.masking import hidden_texts
from agent_reach.tasks.service import TaskService


def spec_to_start(
    service: TaskService, snapshot: ConfigSnapshot, starter: Starter, event: dict[str, Any]
) -> TaskSpec | None:
    """None if the trigger's `when` does not hold. Raises BadRequest, Forbidden or ExpressionError."""
    caller = snapshot.directory.caller(starter.user, starter.agent)
    scope = {**scope_of(caller), **event}
    if isinstance(starter, Trigger) and starter.when and starter.when(scope) is not True:
        return None
    secrets = tuple(hidden_texts(conceal(event), event))
    if starter.prompt:
        return service.spec(caller, prompt=starter.prompt.text(scope), secrets=secrets)
    given = starter.input and starter.input.render(scope)
    return service.spec(caller, workflow=starter.workflow, given=given, secrets=secrets)
