"""What the stages ask of the counters, wherever those are kept."""

from typing import Literal, Protocol

from agent_reach.core.guards import Breaker, Rate

#: What a call showed of the other system. It `answered` when it refused the caller's own mistake.
Health = Literal["ok", "failed", "answered", "untried"]


class Limits(Protocol):
    """The counters behind rate limits, concurrency caps, circuit breakers and the cache.

    Each name stands for one tool. No method raises.
    """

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
