"""Asks the model which tools it would call for a question, without running them. Evaluation uses this."""

from dataclasses import replace

from agent_reach.agent.history import ChatMessage
from agent_reach.agent.loop import AgentLoop
from agent_reach.agent.offer import MAX_QUERY, instructions, offer
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.core.caller import Caller


async def choose(agent: AgentLoop, caller: Caller, query: str) -> list[ToolCall]:
    """The model is offered what a new session would offer it. Raises ModelFailed, or BadRequest with no model.

    Tools have their names in the registry. Arguments are as the model wrote them, which may be JSON text.
    """
    runtime = agent.runtime
    model = agent.model
    snapshot = runtime.snapshot
    limit = model.settings.max_tools
    found = await agent.tool_search.search(caller, query[:MAX_QUERY], limit, wait=True, record=False)
    tools = offer(snapshot, caller, [hit.name for hit in found.tools if found.match], limit)
    answer = await model.ask(instructions(snapshot), [ChatMessage("user", runtime.secrets.text(query))], tools)
    named = ((call, snapshot.registry.index.find(call.name)) for call in answer.calls)
    return [replace(call, name=compiled.tool.name) if compiled else call for call, compiled in named]
