"""One turn of the model's, with nothing run: what it would call for a question."""

from dataclasses import replace

from agent_reach.agent import agent_of
from agent_reach.agent.history import Message
from agent_reach.agent.offer import MAX_QUERY, instructions, offer
from agent_reach.catalog.formats.base import ToolCall
from agent_reach.core.caller import Caller
from agent_reach.pipeline.pipeline import Pipeline


async def choose(pipeline: Pipeline, caller: Caller, query: str) -> list[ToolCall]:
    """The model is offered what a new session would offer it. Raises ModelFailed, or BadRequest with no model.

    Tools have their names in the registry. Arguments are as the model wrote them, which may be JSON text.
    """
    model = agent_of(pipeline).model
    setup = pipeline.setup
    limit = model.settings.max_tools
    found = await pipeline.finder.search(caller, query[:MAX_QUERY], limit, wait=True, record=False)
    tools = offer(setup, caller, [hit.name for hit in found.tools if found.match], limit)
    answer = await model.ask(instructions(setup, found.match), [Message("user", pipeline.secrets.text(query))], tools)
    named = ((call, setup.registry.index.find(call.name)) for call in answer.calls)
    return [replace(call, name=entry.tool.name) if entry else call for call, entry in named]
