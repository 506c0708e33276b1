"""Runs an evaluation's cases against a gateway."""

from collections.abc import Callable, Iterable

from agent_reach.agent.choose import choose
from agent_reach.app.gateway import Gateway
from agent_reach.core.caller import Caller
from agent_reach.evaluation.cases import Case
from agent_reach.evaluation.choices import judge
from agent_reach.evaluation.scores import DEPTH, CaseOutcome


async def search_cases(
    gateway: Gateway,
    caller: Caller,
    cases: Iterable[Case],
    advance: Callable[[], None] = lambda: None,
    ask_model: bool = False,
) -> list[CaseOutcome]:
    """Searches as the caller would, but leaves no trace and teaches nothing. `advance` is called after each case."""
    outcomes = []
    for case in cases:
        found = await gateway.tool_search.search(caller, case.query, DEPTH, wait=True, record=False)
        choice = judge(gateway.snapshot, case, await choose(gateway.agent, caller, case.query)) if ask_model else None
        outcomes.append(CaseOutcome(case, [hit.name for hit in found.tools], found.match, choice))
        advance()
    return outcomes
