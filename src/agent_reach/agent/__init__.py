"""The agent loop: a model that works through the pipeline."""

from agent_reach.agent.loop import AgentLoop
from agent_reach.pipeline.driver import Pipeline

_AGENTS: dict[Pipeline, AgentLoop] = {}


def agent_of(pipeline: Pipeline) -> AgentLoop:
    """A gateway's one Agent, made on first use and closed with it."""
    if pipeline not in _AGENTS:
        _AGENTS[pipeline] = AgentLoop(pipeline)

        async def close() -> None:
            await _AGENTS.pop(pipeline).close()

        pipeline.closers.append(close)
    return _AGENTS[pipeline]
