"""The counters behind rates, concurrency caps, breakers and the cache."""

from collections.abc import Callable
from typing import Literal, Protocol

from agent_reach.core.errors import needing
from agent_reach.core.guards import Breaker, Rate

#: What a call showed of the other system. It `answered` when it refused the caller's own mistake.
Health = Literal["ok", "failed", "answered", "untried"]


class Limits(Protocol):
    """Each name stands for one tool. No method raises."""

    async def take_token(self, name: str, rate: Rate) -> float:
        """0 if one was taken, or else the seconds until there is one."""

    async def return_token(self, name: str, rate: Rate) -> None: ...

    async def enter(self, name: str, limit: int, holder: str, longest_s: float) -> bool:
        """Takes one of `limit` places. One whose holder has vanished is free again after `longest_s`."""

    async def leave(self, name: str, holder: str) -> None: ...

    async def pass_breaker(self, name: str, breaker: Breaker, holder: str, longest_s: float) -> float:
        """0 if the call may go, or else the seconds to wait. A half-open breaker lets one holder through."""

    async def tell_breaker(self, name: str, breaker: Breaker, holder: str, health: Health) -> None: ...

    async def recall(self, key: str) -> bytes | None: ...

    async def remember(self, key: str, value: bytes, seconds: float) -> None: ...

    async def close(self) -> None: ...


def limits_at(url: str | None) -> Callable[[str], Limits] | None:
    """Checks the `redis` setting, and gives what makes shared limits from a store's id."""
    if not url:
        return None
    with needing("redis", "redis"):
        from agent_reach.pipeline.limits.shared import connector
    return connector(url)
