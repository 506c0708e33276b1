"""Limits kept in Redis, for every node of one store. Each step is one Lua script, and so atomic."""

import logging
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError, ReadOnlyError, RedisError, ResponseError

from agent_reach.core.errors import ConfigError
from agent_reach.core.guards import Breaker, Rate
from agent_reach.pipeline.limits.base import Health
from agent_reach.pipeline.limits.local import LocalLimits

log = logging.getLogger("agent_reach")
TIMEOUT_S = 1
#: How long calls go without Redis before one tries it again.
REST_S = 2
_AWAY = object()

# Each script follows its namesake in LocalLimits, by Redis's clock. Numbers go back as text, or Redis would round them.
_NOW = "local t = redis.call('TIME'); local now = t[1] + t[2] / 1e6; local key = KEYS[1]\n"
_SCRIPTS = {
    "take": """
        local qps, capacity = tonumber(ARGV[1]), tonumber(ARGV[2])
        local kept = redis.call('HMGET', key, 'spent', 'at')
        local refilled = math.max(now - (kept[2] or now), 0) * qps
        local spent = math.max(math.min(tonumber(kept[1] or 0), capacity) - refilled, 0)
        local lacking = spent + 1 - capacity
        if lacking > 1e-9 then return tostring(lacking / qps) end
        redis.call('HSET', key, 'spent', spent + 1, 'at', string.format('%.6f', now))
        redis.call('EXPIRE', key, math.ceil(capacity / qps) + 1)
        return '0'""",
    "return": "if redis.call('EXISTS', key) == 1 then redis.call('HINCRBYFLOAT', key, 'spent', -1) end",
    "enter": """
        redis.call('ZREMRANGEBYSCORE', key, '-inf', now)
        if redis.call('ZCARD', key) >= tonumber(ARGV[1]) and not redis.call('ZSCORE', key, ARGV[2]) then return 0 end
        redis.call('ZADD', key, now + ARGV[3], ARGV[2])
        redis.call('EXPIRE', key, math.max(math.ceil(ARGV[3]), redis.call('TTL', key)))
        return 1""",
    "leave": "redis.call('ZREM', key, ARGV[1])",
    "pass": """
        local kept = redis.call('HMGET', key, 'until', 'probe_until')
        if not kept[1] then return '0' end
        if tonumber(kept[2] or 0) > now then return '1' end
        if tonumber(kept[1]) > now then return tostring(kept[1] - now) end
        redis.call('HSET', key, 'probe', ARGV[1], 'probe_until', now + ARGV[2])
        return '0'""",
    "tell": """
        local kept, health = redis.call('HMGET', key, 'until', 'probe'), ARGV[2]
        local was_probe = kept[2] == ARGV[1]
        if kept[1] and not was_probe then return end
        if was_probe then redis.call('HDEL', key, 'probe', 'probe_until') end
        if health == 'ok' or (was_probe and health == 'answered') then
            redis.call('DEL', key)
        elseif health == 'failed' then
            if redis.call('HINCRBY', key, 'failures', 1) >= tonumber(ARGV[3]) or was_probe then
                redis.call('HSET', key, 'until', now + ARGV[4])
            end
            redis.call('EXPIRE', key, math.ceil(ARGV[4]) + 86400)
        end""",
    "recall": "return redis.call('GET', key)",
    "remember": "redis.call('SET', key, ARGV[1], 'PX', ARGV[2])",
}


def connector(url: str) -> Callable[[str], "SharedLimits"]:
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            max_connections=32,
            timeout=TIMEOUT_S,
            socket_timeout=TIMEOUT_S,
            socket_connect_timeout=TIMEOUT_S,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise ConfigError("redis: must be a URL such as redis://localhost:6379/0") from None
    return partial(SharedLimits, Redis.from_pool(pool))


class SharedLimits:
    """The `Limits` of all nodes of one store, in Redis. While Redis is down, it falls back to LocalLimits."""

    def __init__(self, redis: Redis, store_id: str) -> None:
        self._redis = redis
        self._prefix = f"reach:{store_id}:"
        self._local = LocalLimits()
        self._scripts = {name: redis.register_script(_NOW + text) for name, text in _SCRIPTS.items()}
        #: 0 while Redis answers.
        self._away_until = 0.0

    async def take_token(self, name: str, rate: Rate) -> float:
        wait = await self._run("take", f"rate:{name}", rate.qps, rate.capacity)
        return await self._local.take_token(name, rate) if wait is _AWAY else float(wait)

    async def return_token(self, name: str, rate: Rate) -> None:
        if await self._run("return", f"rate:{name}") is _AWAY:
            await self._local.return_token(name, rate)

    async def enter(self, name: str, limit: int, holder: str, longest_s: float) -> bool:
        """A place is also taken here, so that calls in flight still count if Redis goes away."""
        if not await self._local.enter(name, limit, holder, longest_s):
            return False
        entered = False
        try:
            entered = bool(await self._run("enter", f"inside:{name}", limit, holder, longest_s))
        finally:
            if not entered:
                await self._local.leave(name, holder)
        return entered

    async def leave(self, name: str, holder: str) -> None:
        await self._local.leave(name, holder)
        await self._run("leave", f"inside:{name}", holder)

    async def pass_breaker(self, name: str, breaker: Breaker, holder: str, longest_s: float) -> float:
        wait = await self._run("pass", f"breaker:{name}", holder, longest_s)
        return await self._local.pass_breaker(name, breaker, holder, longest_s) if wait is _AWAY else float(wait)

    async def tell_breaker(self, name: str, breaker: Breaker, holder: str, health: Health) -> None:
        told = await self._run("tell", f"breaker:{name}", holder, health, breaker.failures, breaker.reset_s)
        await self._local.tell_breaker(name, breaker, holder, health if told is _AWAY or health == "ok" else "untried")

    async def recall(self, key: str) -> bytes | None:
        value = await self._run("recall", f"cache:{key}")
        return await self._local.recall(key) if value is _AWAY else value

    async def remember(self, key: str, value: bytes, seconds: float) -> None:
        if await self._run("remember", f"cache:{key}", value, max(int(seconds * 1000), 1)) is _AWAY:
            await self._local.remember(key, value, seconds)

    async def close(self) -> None:
        await self._redis.aclose()

    async def _run(self, script: str, key: str, *args: Any) -> Any:
        if self._away_until:
            if (now := time.monotonic()) < self._away_until:
                return _AWAY
            self._away_until = now + REST_S  # only this call waits to find out
        try:
            answer = await self._on_primary(script, self._prefix + key, args)
        except (RedisError, OSError) as error:
            if not self._away_until:
                log.warning("Redis is away, so rates, caps, breakers and the cache hold for each node alone: %s", error)
            self._away_until = time.monotonic() + REST_S
            return _AWAY
        if self._away_until:
            log.warning("Redis is back, and limits are shared again")
            self._away_until = 0
        return answer

    async def _on_primary(self, script: str, key: str, args: tuple[Any, ...]) -> Any:
        """A replica refuses a script's first write, so nothing has changed. A new connection may reach the primary."""
        try:
            return await self._scripts[script]([key], args)
        except ResponseError as error:
            if not (isinstance(error, ReadOnlyError | MasterDownError) or "READONLY" in str(error)):
                raise
        await self._redis.connection_pool.disconnect(inuse_connections=False)
        return await self._scripts[script]([key], args)
