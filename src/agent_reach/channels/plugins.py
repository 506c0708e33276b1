"""Finds channels by name. The built-in ones load through the same entry points as anyone else's."""

import asyncio
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from agent_reach.channels.base import Channel
from agent_reach.core.errors import ConfigError, did_you_mean, needing
from agent_reach.web.client import WebClient

_EXTRAS = {"browser": "browser", "message_queue": "queues", "push": "push", "soap": "soap", "sql": "db"}


@cache
def _installed() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group="agent_reach.channels")}


class Channels:
    """A gateway's channels, each imported when a tool first names it."""

    def __init__(self) -> None:
        self.web = WebClient()
        self._made: dict[str, Channel[Any]] = {}

    def get(self, name: Any) -> Channel[Any]:
        if not isinstance(name, str):
            raise ConfigError(f"channel: is required; one of {', '.join(sorted(_installed()))}")
        if name not in self._made:
            if name not in _installed():
                raise ConfigError(f'channel: there is none named "{name}"{did_you_mean(name, _installed())}')
            with needing(_EXTRAS.get(name), f'channel: "{name}"'):
                self._made[name] = _installed()[name].load()()
        return self._made[name]

    async def close(self) -> None:
        await asyncio.gather(*(channel.close() for channel in self._made.values()), return_exceptions=True)
        await self.web.close()
