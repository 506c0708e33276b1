"""The counters behind rates, concurrency caps, breakers and the cache."""

from collections.abc import Callable

from agent_reach.core.errors import needing
from agent_reach.pipeline.limits.base import Limits


def limits_at(url: str | None) -> Callable[[str], Limits] | None:
    """Checks the `redis` setting, and gives what makes shared limits from a store's id."""
    if not url:
        return None
    with needing("redis", "redis"):
        from agent_reach.pipeline.limits.shared import connector
    return connector(url)
