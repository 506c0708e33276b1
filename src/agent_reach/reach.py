"""The gateway as a Python library."""

import math
from collections.abc import AsyncGenerator, Callable
from datetime import date
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, Self, TypeVar, overload

from agent_reach.agent.outcome import Chat, ChatEvent
from agent_reach.app.checks import as_check
from agent_reach.app.gateway import Gateway
from agent_reach.catalog.formats import list_tools
from agent_reach.catalog.search.found import Found
from agent_reach.config.loader import Config, load_config, parse_config
from agent_reach.core.action import Action, Status
from agent_reach.core.call import Call
from agent_reach.core.caller import Caller
from agent_reach.core.checks import Check
from agent_reach.core.errors import ConfigError, ReachError
from agent_reach.services.dispatch import Dispatched, Turn, dispatch
from agent_reach.tasks.library import Tasks

T = TypeVar("T")
CheckOrClass = TypeVar("CheckOrClass", bound=Check | type[Check])


class Reach:
    """A gateway in this process, used with `async with`.

    Every method acts as the configuration's owner unless it is given a `user`, an `agent` or both. A call's outcome
    is its status; an exception means that the program asked for something that it may not or cannot have.
    """

    def __init__(self, config: str | PathLike[str] | Config | None = None, /, **settings: Any) -> None:
        """Takes a file's path, or the configuration's keys, in which paths start at the current folder."""
        self._gateway = Gateway(_configuration(config, settings), embedded=True)
        self._checks: list[Check] = []
        self._state = "new"

    @classmethod
    def from_config(cls, path: str | Path = "config.yaml") -> Self:
        return cls(load_config(path))

    async def __aenter__(self) -> Self:
        if self._state == "open":
            raise ReachError("this Reach is already open")
        config = self._gateway.snapshot.config
        tools = self._gateway.python_tools
        if self._gateway.watcher.is_stale():
            self._gateway = Gateway(
                load_config(config.path) if config.path else config, tools, self._checks, embedded=True
            )
        elif self._state == "used":
            self._gateway = Gateway(config, tools, self._checks, embedded=True)
        self._state = "used"
        await self._gateway.__aenter__()
        self._state = "open"
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            await self._gateway.close()
        finally:
            self._state = "used"

    def register(self, tool: T, /, **keys: Any) -> T:
        """Adds a typed function, a ReachConnector or a plain tool class, or an instance of one, and gives it back.

        Keyword arguments are a tool's keys, and win over its own. It runs in this process, with no sandbox.
        """
        from agent_reach.catalog.functions import python_tool

        self._gateway.add_tool(python_tool(tool, keys))
        return tool

    @overload
    def tool(self, function: T, /, **keys: Any) -> T: ...

    @overload
    def tool(self, /, **keys: Any) -> Callable[[T], T]: ...

    def tool(self, function: Any = None, /, **keys: Any) -> Any:
        """`register` as a decorator: `@reach.tool`, or `@reach.tool(risk="read")`."""
        return partial(self.register, **keys) if function is None else self.register(function, **keys)

    def add_check(self, check: CheckOrClass, /) -> CheckOrClass:
        """Adds an admission check of your own, or its class, and gives it back. It runs after those added before it."""
        made = as_check(check)
        self._checks.append(made)
        self._gateway.add_check(made)
        return check

    async def call(
        self,
        tool: str,
        args: Any = None,
        *,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
        reason: str | None = None,
        idempotency_key: str | None = None,
    ) -> Action:
        """Runs one call through the pipeline. `args` is a dict, or JSON text as a model wrote it."""
        call = Call(tool, args, self._caller(user, agent), session, trace_id, reason, idempotency_key)
        return await self._open.call(call)

    async def decide(
        self,
        action_id: str,
        *,
        approve: bool,
        note: str | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> Action:
        """Says yes or no to a pending call, and gives it back once it has run."""
        return await self._open.approvals.decide(self._caller(user, agent), action_id, approve, note)

    async def resolve(
        self,
        action_id: str,
        *,
        applied: bool,
        output: Any = None,
        note: str | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> Action:
        """Resolves an `unknown` call as `ok` or `error`."""
        return await self._open.resolutions.resolve(self._caller(user, agent), action_id, applied, output, note)

    async def get(
        self, action_id: str, *, wait: float = 0, user: str | None = None, agent: str | None = None
    ) -> Action:
        """A call as it is now, or once it is no longer open if that takes under `wait` seconds."""
        return await self._open.call_records.get(self._caller(user, agent), action_id, wait)

    async def calls(
        self,
        status: Status | None = None,
        *,
        limit: int = 50,
        cursor: str | None = None,
        tool: str | None = None,
        q: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> list[Action]:
        """Newest first. For the next page, give the last one's `action_id` as `cursor`.

        `q` is text in a call's arguments, summary or reason. `since` and `until` bound the time at which it was made.
        """
        viewer = self._caller(user, agent)
        page, _ = await self._open.call_records.page(
            viewer,
            status,
            limit,
            cursor,
            tool=tool,
            q=q,
            since=_as_iso(since),
            until=_as_iso(until),
            max_bytes=math.inf,
        )
        return await self._open.call_records.with_earlier_writes(viewer, page)

    async def raw(
        self, action_id: str, query: str | None = None, *, user: str | None = None, agent: str | None = None
    ) -> Any:
        """A call's whole reply, or the part that an expression names."""
        return await self._open.call_records.raw_part(self._caller(user, agent), action_id, query)

    async def artifact(
        self, action_id: str, index: int = 0, *, user: str | None = None, agent: str | None = None
    ) -> bytes:
        """The content of a binary reply."""
        return (await self._open.call_records.artifact(self._caller(user, agent), action_id, index)).content

    async def trace(self, trace_id: str, *, user: str | None = None, agent: str | None = None) -> dict[str, Any]:
        """`{calls, events}`, in order."""
        return (await self._open.call_records.trace(self._caller(user, agent), trace_id, max_bytes=math.inf)).details()

    async def search(
        self,
        query: str,
        limit: int = 5,
        *,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
    ) -> Found:
        """The tools that fit a question, best first. The first search waits for the embedding model."""
        caller = self._caller(user, agent)
        return await self._open.tool_search.search(caller, query, limit, trace_id=trace_id, session=session, wait=True)

    async def dispatch(
        self,
        format: str,
        message: Any,
        *,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
    ) -> Dispatched:
        """Runs the tool calls of a model's whole reply, or of its message, given as a dict or as its SDK's object."""
        return await dispatch(self._open.runtime, Turn(self._caller(user, agent), session, trace_id), format, message)

    async def chat(
        self,
        message: str,
        *,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
    ) -> Chat:
        """Has the configured model answer a message, with the tools that the caller may call."""
        caller = self._caller(user, agent)
        return await self._open.agent.chat(caller, message, session=session, trace_id=trace_id, wait=True)

    def chat_stream(
        self,
        message: str,
        *,
        user: str | None = None,
        agent: str | None = None,
        session: str | None = None,
        trace_id: str | None = None,
    ) -> AsyncGenerator[ChatEvent]:
        """As `chat`, for `async for`: the model's words and its calls as they come, and last the Chat."""
        return self._open.agent.stream(Turn(self._caller(user, agent), session, trace_id), message, wait=True)

    def tools(self, format: str = "mcp", *, user: str | None = None, agent: str | None = None) -> list[dict[str, Any]]:
        """The tools that the caller may call, with the built-in ones."""
        return list_tools(self._gateway.tools(self._caller(user, agent)), format)

    @property
    def tasks(self) -> Tasks:
        """`start`, `list`, `get`, `resume` and `cancel`. An open Reach carries tasks out, as a server does."""
        return Tasks(self._open.tasks, self._caller)

    @property
    def _open(self) -> Gateway:
        if self._state != "open":
            raise ReachError("use Reach inside `async with`, which opens and closes its store")
        return self._gateway

    def _caller(self, user: str | None, agent: str | None) -> Caller:
        return self._gateway.snapshot.directory.caller(user, agent)


def _as_iso(moment: str | date | None) -> str | None:
    return moment.isoformat() if isinstance(moment, date) else moment


def _configuration(given: object, settings: dict[str, Any]) -> Config:
    if given is None:
        return parse_config(settings, Path.cwd())
    if settings:
        raise ConfigError("give Reach a configuration file or its keys, and not both")
    if isinstance(given, str | PathLike):
        return load_config(Path(given))
    if isinstance(given, Config):
        return given
    raise ConfigError('give Reach a path, as in Reach("config.yaml"), or keys, as in Reach(**settings)')
