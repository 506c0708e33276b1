"""The record, as each viewer may see it. What they may not see does not exist for them."""

import asyncio
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, get_args

import msgspec

from agent_reach.auth import rights
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import OPEN, Action, Status
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, NotFound
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import File
from agent_reach.core.tool import DEFAULT_MAX_CHARS
from agent_reach.pipeline import disclosure, earlier_writes, outcome
from agent_reach.results.query import run_query
from agent_reach.results.revealed import Revealed
from agent_reach.services.paging import MAX_PAGE, full_page
from agent_reach.store.records import Records

if TYPE_CHECKING:
    from agent_reach.pipeline.driver import Pipeline

MAX_WAIT_S = 300
#: How often a wait looks for a change that another process made.
POLL_S = 0.25


class CallRecords:
    def __init__(self, pipeline: "Pipeline") -> None:
        self._pipeline = pipeline
        self.records = Records(pipeline.journal)

    async def stored(self, viewer: Caller, action_id: str) -> Action:
        """The whole action, for the pipeline's own use. Raises NotFound."""
        check_label("action_id", action_id)
        action = await self.records.action(action_id)
        if action is None or not self._may_see(viewer, action):
            raise NotFound(f"there is no call {action_id}")
        return await self.expire_if_due(action)

    async def get(self, viewer: Caller, action_id: str, wait: float = 0) -> Action:
        action = await self.stored(viewer, action_id)
        action = self.shown(viewer, await self.wait_while(action, OPEN, min(wait, MAX_WAIT_S), give_up_on_stop=True))
        [action] = await self.with_earlier_writes(viewer, [action])
        return await self.revealed(viewer, disclosure.for_its_worker(self._pipeline, viewer, action))

    async def page(
        self,
        viewer: Caller,
        status: Status | None = None,
        limit: int = 50,
        cursor: str | None = None,
        *,
        tool: str | None = None,
        user: str | None = None,
        agent: str | None = None,
    ) -> tuple[list[Action], str | None]:
        """Newest first, and the cursor of the next page if there is one."""
        for field, value in (("cursor", cursor), ("tool", tool), ("user", user), ("agent", agent)):
            check_label(field, value)
        equal = {name: value for name, value in (("tool", tool), ("user_name", user), ("agent_name", agent)) if value}
        if status is not None and status not in get_args(Status):
            raise BadRequest(f"status must be one of {', '.join(get_args(Status))}")
        if limit < 1:
            raise BadRequest("limit must be at least 1")
        limit = min(limit, MAX_PAGE)
        await self.expire_overdue()

        def is_listed(action: Action) -> bool:
            """A workflow's call only shows what one of its steps waits for, and that step is listed itself."""
            return self._may_see(viewer, action) and not (action.task_id and status in ("pending", "unknown"))

        fetch = partial(self.records.page, viewer, self._approved_by(viewer), status, equal=equal)
        page, following = await full_page(fetch, is_listed, lambda action: action.action_id, limit, cursor)
        return [self.shown(viewer, action) for action in page], following

    async def with_earlier_writes(self, viewer: Caller, actions: list[Action]) -> list[Action]:
        """For those who may decide them. An agent is told only of its own."""
        found = await earlier_writes.find(self._pipeline, [action for action in actions if action.status == "pending"])
        told = []
        for action in actions:
            earlier = [
                each for each in found.get(action.action_id, ()) if not viewer.agent or self._may_see(viewer, each)
            ]
            listed = list(map(earlier_writes.told_of, earlier))
            told.append(msgspec.structs.replace(action, earlier_writes=listed) if listed else action)
        return told

    async def revealed(self, viewer: Caller, action: Action, at_hand: Revealed | None = None) -> Action:
        """With the secrets that its tool reveals, if the viewer is its caller."""
        found = await disclosure.result_for(self._pipeline, viewer, action, at_hand)
        return found.on(action) if found else action

    async def trace(self, viewer: Caller, trace_id: str) -> dict[str, list[dict[str, Any]]]:
        calls, events = await self.trace_parts(viewer, trace_id)
        return {"calls": [action.details() for action in calls], "events": events}

    async def trace_parts(self, viewer: Caller, trace_id: str) -> tuple[list[Action], list[dict[str, Any]]]:
        check_label("trace_id", trace_id)
        await self.expire_overdue()
        found, events = await self.records.trace(viewer, self._approved_by(viewer), trace_id)
        if not (calls := self._visible(viewer, found)) and not events:
            raise NotFound(f"there is no trace {trace_id}")
        return calls, events

    async def raw(self, viewer: Caller, action_id: str, *, reveal: bool = True) -> bytes:
        """The whole reply, as JSON."""
        action = await self._with_result(viewer, action_id)
        if reveal and (found := await disclosure.result_for(self._pipeline, viewer, action)):
            return found.raw.encode()
        content = encode(action.output) if action.raw == "output" else await self.records.blob(action_id, "raw")
        if content is None:
            raise NotFound(f"the call {action_id} has no reply on record")
        return content

    async def raw_part(self, viewer: Caller, action_id: str, query: str | None, *, reveal: bool = True) -> Any:
        content = await self.raw(viewer, action_id, reveal=reveal)
        try:
            return await asyncio.to_thread(run_query, content, query)
        except ExpressionError as error:
            raise BadRequest(f"query: {error}") from None

    async def artifact(self, viewer: Caller, action_id: str, index: int) -> File:
        action = await self._with_result(viewer, action_id)
        content = await self.records.blob(action_id, f"artifact/{index}")
        if content is None:
            raise NotFound(f"the call {action_id} has no such artifact")
        return File(action.artifacts[index]["name"], action.artifacts[index]["media_type"], content)

    async def wait_while(
        self, action: Action, statuses: tuple[Status, ...], seconds: float, *, give_up_on_stop: bool = False
    ) -> Action:
        """The action once it has none of these statuses, or as it is when the time is up."""
        return await self.wait_until(action, lambda now: now.status not in statuses, seconds, give_up_on_stop)

    async def wait_until(
        self, action: Action, holds: Callable[[Action], bool], seconds: float, give_up_on_stop: bool
    ) -> Action:
        if holds(action) or seconds <= 0:
            return await self.expire_if_due(action)
        changed = asyncio.Event()
        deadline = time.monotonic() + seconds
        going_on = True
        unwatch = self._pipeline.journal.watch(action.action_id, changed)
        try:
            while True:
                changed.clear()
                action = await self.expire_if_due(await self.records.action(action.action_id) or action)
                left = deadline - time.monotonic()
                if holds(action) or left <= 0 or (give_up_on_stop and not going_on):
                    return action
                going_on = await self._pipeline.background.pause(min(left, POLL_S), changed)
                if not (going_on or give_up_on_stop):
                    await asyncio.sleep(POLL_S)
        finally:
            unwatch()

    async def expire_overdue(self) -> None:
        await asyncio.gather(*map(self.expire_if_due, await self.records.overdue()))

    async def expire_if_due(self, action: Action) -> Action:
        if action.status != "pending" or (action.expires_at or 0) > time.time():
            return action
        say = self._pipeline.snapshot.say
        compiled = self._compiled(action)
        limit = compiled.tool.result.max_chars if compiled else DEFAULT_MAX_CHARS
        outcome.end(action, "expired", say, say("expired"), say("unsent"), limit)
        action.mark("expire", False)
        if await self._pipeline.journal.move(action, "pending"):
            self._pipeline.announce(action)
            return action
        return await self.records.action(action.action_id) or action

    def approver_roles(self, action: Action) -> tuple[str, ...]:
        """Today's, if the tool is still there."""
        compiled = None if action.task_id else self._compiled(action)
        return compiled.tool.permission.approver_roles if compiled else action.approver_roles

    def shown(self, viewer: Caller, action: Action) -> Action:
        if action.snapshot_tool and not viewer.is_owner:
            read = self._pipeline.snapshot.registry.index.find(action.snapshot_tool)
            if read is None or not rights.may_call(viewer, read):
                action = msgspec.structs.replace(action, snapshots=None)
        if not self.is_withheld(viewer, action):
            return action
        note = self._pipeline.snapshot.say("withheld", tool=action.tool)
        error = action.error and {**action.error, "message": note}
        hidden: dict[str, Any] = {"output": None, "args": None, "repairs": [], "warnings": [], "artifacts": []}
        hidden["response"] = None
        return msgspec.structs.replace(action, summary=note, error=error, **hidden)

    def is_withheld(self, viewer: Caller, action: Action) -> bool:
        """A reference ran on the configuration's authority, so its result is only for those who could call its tool."""
        if not action.reference or viewer.is_owner:
            return False
        if action.escalated and action.is_open and rights.may_resolve(viewer, action, self.approver_roles(action)):
            return False  # nobody decides blind, and it has no result yet
        compiled = self._compiled(action)
        return compiled is None or not rights.may_call(viewer, compiled)

    def _compiled(self, action: Action) -> CompiledTool | None:
        return self._pipeline.snapshot.registry.index.find(f"{action.tool}@{action.version}")

    def _approved_by(self, viewer: Caller) -> list[str]:
        if viewer.agent or viewer.is_person_with("admin"):
            return []
        tools = (compiled.tool for compiled in self._pipeline.snapshot.registry.index.compiled_tools)
        return [tool.name for tool in tools if viewer.is_person_with(*tool.permission.approver_roles)]

    def _may_see(self, viewer: Caller, action: Action) -> bool:
        return rights.may_see(viewer, action, self.approver_roles(action))

    def _visible(self, viewer: Caller, actions: list[Action]) -> list[Action]:
        return [self.shown(viewer, action) for action in actions if self._may_see(viewer, action)]

    async def _with_result(self, viewer: Caller, action_id: str) -> Action:
        action = await self.stored(viewer, action_id)
        if action.raw is None or self.is_withheld(viewer, action):
            raise NotFound(f"the call {action_id} has no reply that you may see")
        kept_until = action.updated_at + self._pipeline.snapshot.settings.retention.raw_hours * 3600
        if not action.is_open and time.time() > kept_until:
            raise NotFound(f"the reply to {action_id} is no longer kept")
        return action
