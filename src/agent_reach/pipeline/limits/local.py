"""Limits kept in this process."""

import time
from collections import defaultdict
from dataclasses import dataclass

from agent_reach.core.guards import Breaker, Rate
from agent_reach.pipeline.limits.base import Health

CACHE_BYTES = 32 << 20
_ENTRY_BYTES = 200


@dataclass(slots=True)
class _BreakerState:
    """One tool's circuit breaker, from its first failure until its next success."""

    failures: int = 0
    #: 0 while the breaker is closed.
    open_until: float = 0
    #: The one call that is let through while it is half open.
    probe: str | None = None


class LocalLimits:
    """The `Limits` of a single process, in memory."""

    def __init__(self) -> None:
        #: How many tokens each bucket lacked, and when. Counted in tokens, so that an edited rate holds at once.
        self._spent: dict[str, tuple[float, float]] = {}
        self._inside: defaultdict[str, set[str]] = defaultdict(set)
        self._breakers: dict[str, _BreakerState] = {}
        self._cache: dict[str, tuple[float, bytes]] = {}
        self._cached_bytes = 0

    async def take_token(self, name: str, rate: Rate) -> float:
        now = time.monotonic()
        spent, at = self._spent.get(name, (0, now))
        spent = max(min(spent, rate.capacity) - (now - at) * rate.qps, 0)
        if (lacking := spent + 1 - rate.capacity) > 1e-9:
            return lacking / rate.qps
        self._spent[name] = (spent + 1, now)
        return 0

    async def return_token(self, name: str, rate: Rate) -> None:
        if name in self._spent:
            spent, at = self._spent[name]
            self._spent[name] = (spent - 1, at)

    async def enter(self, name: str, limit: int, holder: str, longest_s: float) -> bool:
        inside = self._inside[name]
        if len(inside) < limit:
            inside.add(holder)
        return holder in inside

    async def leave(self, name: str, holder: str) -> None:
        self._inside[name].discard(holder)

    async def pass_breaker(self, name: str, breaker: Breaker, holder: str, longest_s: float) -> float:
        state = self._breakers.get(name)
        if state is None or not state.open_until:
            return 0
        if state.probe:
            return 1
        if (wait := state.open_until - time.monotonic()) > 0:
            return wait
        state.probe = holder
        return 0

    async def tell_breaker(self, name: str, breaker: Breaker, holder: str, health: Health) -> None:
        state = self._breakers.setdefault(name, _BreakerState()) if health == "failed" else self._breakers.get(name)
        if state is None or (state.open_until and state.probe != holder):
            return  # once it is open, only its probe counts
        was_probe = state.probe == holder
        state.probe = None
        if health == "ok" or (was_probe and health == "answered"):
            del self._breakers[name]
        elif health == "failed":
            state.failures += 1
            if was_probe or state.failures >= breaker.failures:
                state.open_until = time.monotonic() + breaker.reset_s

    async def recall(self, key: str) -> bytes | None:
        until, value = self._cache.get(key, (0, b""))
        return value if time.monotonic() < until else None

    async def remember(self, key: str, value: bytes, seconds: float) -> None:
        now = time.monotonic()
        self._forget(key)
        self._cache[key] = (now + seconds, value)
        self._cached_bytes += len(value) + _ENTRY_BYTES
        while self._cache:
            oldest = next(iter(self._cache))
            if self._cached_bytes <= CACHE_BYTES and self._cache[oldest][0] > now:
                break
            self._forget(oldest)

    async def close(self) -> None:
        self._cache.clear()

    def _forget(self, key: str) -> None:
        if found := self._cache.pop(key, None):
            self._cached_bytes -= len(found[1]) + _ENTRY_BYTES
