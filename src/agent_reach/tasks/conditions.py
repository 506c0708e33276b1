"""Evaluates the `when` of a step or of its `until`. The rules of `tasks/flow.py` hold here too."""

from functools import partial
from typing import Any

from agent_reach.core.budget import check_budget
from agent_reach.core.expressions import Expression, ExpressionError, value_at_path
from agent_reach.results.placeholders import has_placeholders
from agent_reach.tasks.active import TaskCancelled
from agent_reach.tasks.budget import Budget
from agent_reach.tasks.turns import Turns

_READS_A_SECRET = object()


async def verdict_of(condition: Expression, scope: dict[str, Any], budget: Budget, turns: Turns) -> Any:
    """One that reads a secret goes to the `judge` operation, which can decrypt it. Raises ExpressionError."""
    verdict = await budget.evaluate(partial(_unless_secret, condition, scope))
    if verdict is not _READS_A_SECRET:
        return verdict
    outcome = await turns.do("judge", condition=condition.source, scope=tuple(scope.items()))
    if outcome.get("is_cut_short"):
        raise TaskCancelled
    if outcome["failure"]:
        raise ExpressionError(outcome["failure"])
    return outcome["verdict"]


def _unless_secret(condition: Expression, scope: dict[str, Any]) -> Any:
    for path in condition.reads():
        check_budget()
        if has_placeholders(value_at_path(scope, path)):
            return _READS_A_SECRET
    return condition(scope)
