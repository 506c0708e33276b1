"""The agent loop: a model that works through the pipeline."""

from agent_reach.agent.loop import Agent
from agent_reach.pipeline.pipeline import Pipeline

_AGENTS: dict[Pipeline, Agent] = {}


def agent_of(pipeline: Pipeline) -> Agent:
    """A gateway's one Agent, made on first use and closed with it."""
    if pipeline not in _AGENTS:
        _AGENTS[pipeline] = Agent(pipeline)

        async def close() -> None:
            await _AGENTS.pop(pipeline).close()

        pipeline.closers.append(close)
    return _AGENTS[pipeline]
