"""The record of calls, as each viewer may see it."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, get_args

from agent_reach.auth import rights, visibility
from agent_reach.catalog.registry import Index
from agent_reach.core.action import OPEN, Action, Status
from agent_reach.core.call import check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, NotFound
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import File
from agent_reach.core.search_terms import holds_all, parse_terms
from agent_reach.pipeline import disclosure, earlier_writes, waiting
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.query import run_query
from agent_reach.results.revealed import Revealed
from agent_reach.services.paging import MAX_PAGE, full_page
from agent_reach.services.times import Period, parse_period
from agent_reach.store.call_filter import CallFilter
from agent_reach.store.id_range import IdRange
from agent_reach.store.listing import CallListing
from agent_reach.store.sizes import MAX_PAGE_BYTES, RowBatch

MAX_WAIT_S = 300
#: The statuses of a call that its tool failed to carry out, or may have. The others are refusals, or no failure.
FAILED: tuple[Status, ...] = ("error", "busy", "unknown")


@dataclass(slots=True)
class TracePage:
    """A trace's calls and events, oldest first, and the cursor of the rest if there is more."""

    calls: list[Action]
    events: list[dict[str, Any]]
    next: str | None = None

    def details(self) -> dict[str, Any]:
        details = {"calls": [action.details() for action in self.calls], "events": self.events}
        return {**details, "next": self.next} if self.next else details


class CallRecords:
    """Reads calls, traces, replies and artifacts for a viewer. A call that they may not see is not found."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records = runtime.records
        self._listing = CallListing(runtime.journal)

    async def stored(self, viewer: Caller, action_id: str) -> Action:
        """The whole action, for the gateway's own use. Raises NotFound."""
        check_label("action_id", action_id)
        action = await self._records.action(action_id)
        if action is None or not self._may_see(viewer, action):
            raise NotFound(f"there is no call {action_id}")
        return await waiting.expire_if_due(self._runtime, action)

    async def get(self, viewer: Caller, action_id: str, wait: float = 0) -> Action:
        action = await self.stored(viewer, action_id)
        action = await waiting.wait_while(self._runtime, action, OPEN, min(wait, MAX_WAIT_S), give_up_on_stop=True)
        action = self.shown(viewer, action)
        [action] = await self.with_earlier_writes(viewer, [action])
        return await self.revealed(viewer, disclosure.for_its_worker(self._runtime, viewer, action))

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
        q: str | None = None,
        since: str | None = None,
        until: str | None = None,
        failed: bool = False,
        newest_first: bool = True,
        without_users: Sequence[str] = (),
        max_bytes: float = MAX_PAGE_BYTES,
    ) -> tuple[list[Action], str | None]:
        """A page, and the cursor of the next if there is one. `failed` stands for each status in `FAILED`."""
        for field, value in (("cursor", cursor), ("tool", tool), ("user", user), ("agent", agent), ("q", q)):
            check_label(field, value)
        if status is not None and status not in get_args(Status):
            raise BadRequest(f"status must be one of {', '.join(get_args(Status))}")
        if limit < 1:
            raise BadRequest("limit must be at least 1")
        period = parse_period(since, until, self._runtime.snapshot.now().tzinfo) if since or until else Period()
        span = IdRange.around(period.since, period.until, newest_first=newest_first)
        terms = parse_terms(q or "")
        statuses = (status,) if status else ()
        wanted = CallFilter(
            viewer=viewer,
            approves=self._approved_by(viewer),
            may_call=self._callable_by(viewer) if terms else None,
            statuses=FAILED if failed else statuses,
            tool=tool,
            user=user,
            agent=agent,
            without_users=without_users,
            terms=terms,
        )
        await waiting.expire_overdue(self._runtime)

        async def fetch(count: int, after: str | None) -> RowBatch[Action]:
            return await self._listing.batch(wanted, span.after(after) if after else span, count)

        def is_listed(action: Action) -> bool:
            return action.created_at in period and self._is_listed(wanted, action)

        page = await full_page(fetch, is_listed, min(limit, MAX_PAGE), max_bytes, cursor)
        return [self.shown(viewer, action) for action in page.values], page.next

    async def failures(self, viewer: Caller, since: float) -> dict[str, int]:
        """By tool, how many calls `page` lists with `failed` and this `since`."""
        wanted = CallFilter(viewer=viewer, approves=self._approved_by(viewer), statuses=FAILED)
        return await self._listing.count_by_tool(wanted, since)

    def tool_names(self, viewer: Caller) -> list[str]:
        """The tools that the viewer may call or approve. An admin sees the calls of all."""
        if viewer.is_person_with("admin"):
            return sorted(self._index.latest)
        return sorted({*(self._callable_by(viewer) or ()), *self._approved_by(viewer)})

    def sees_others(self, viewer: Caller) -> bool:
        """Whether the viewer is an admin or an approver, and so sees the calls of other users."""
        return viewer.is_person_with("admin") or bool(self._approved_by(viewer))

    async def with_earlier_writes(self, viewer: Caller, actions: list[Action]) -> list[Action]:
        """Attaches related earlier writes, for those who may decide the calls. An agent sees only its own."""
        return await earlier_writes.attach(self._runtime, viewer, actions)

    async def revealed(self, viewer: Caller, action: Action, at_hand: Revealed | None = None) -> Action:
        """With the secrets that its tool reveals, if the viewer is its caller."""
        return await disclosure.with_secrets(self._runtime, viewer, action, at_hand)

    async def trace(
        self, viewer: Caller, trace_id: str, cursor: str | None = None, max_bytes: float = MAX_PAGE_BYTES
    ) -> TracePage:
        """Its calls and its events are paged apart, so a cursor holds a place in each."""
        check_label("trace_id", trace_id)
        check_label("cursor", cursor)
        await waiting.expire_overdue(self._runtime)
        last_call, _, last_event = (cursor or "").partition(".")
        calls = await self._records.trace_calls(viewer, self._approved_by(viewer), trace_id, last_call, max_bytes)
        events = await self._records.trace_events(viewer, trace_id, last_event, max_bytes / 4)
        page = TracePage(self._visible(viewer, calls.values), events.values)
        if calls.next or events.next:
            last_call = calls.rows[-1].id if calls.rows else last_call
            last_event = events.rows[-1].id if events.rows else last_event
            page.next = f"{last_call}.{last_event}"
        if not (page.calls or page.events or page.next or cursor):
            raise NotFound(f"there is no trace {trace_id}")
        return page

    async def raw(self, viewer: Caller, action_id: str, *, reveal: bool = True) -> bytes:
        """The whole reply, as JSON."""
        action = await self._with_result(viewer, action_id)
        if reveal and (found := await disclosure.result_for(self._runtime, viewer, action)):
            return found.raw.encode()
        content = encode(action.output) if action.raw == "output" else await self._records.blob(action_id, "raw")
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
        content = await self._records.blob(action_id, f"artifact/{index}")
        if content is None:
            raise NotFound(f"the call {action_id} has no such artifact")
        return File(action.artifacts[index]["name"], action.artifacts[index]["media_type"], content)

    def approver_roles(self, action: Action) -> tuple[str, ...]:
        return visibility.approver_roles(self._index, action)

    def shown(self, viewer: Caller, action: Action) -> Action:
        say = self._runtime.snapshot.say
        compiled = self._index.tool_of(action) if action.status == "pending" else None
        if compiled and compiled.is_unaccepted and compiled.served_version != action.held_for:
            action = action.copy()
            action.warnings.append(say("unaccepted_warning", tool=action.tool))
        return visibility.shown(self._index, viewer, action, say)

    def is_withheld(self, viewer: Caller, action: Action) -> bool:
        return visibility.is_withheld(self._index, viewer, action)

    @property
    def _index(self) -> Index:
        return self._runtime.snapshot.registry.index

    def _approved_by(self, viewer: Caller) -> list[str]:
        if viewer.agent or viewer.is_person_with("admin"):
            return []
        tools = (compiled.tool for compiled in self._index.compiled_tools)
        return [tool.name for tool in tools if viewer.is_person_with(*tool.permission.approver_roles)]

    def _callable_by(self, viewer: Caller) -> list[str] | None:
        """None for the owner, from whom nothing is withheld."""
        if viewer.is_owner:
            return None
        return [compiled.tool.name for compiled in self._index.compiled_tools if rights.may_call(viewer, compiled)]

    def _is_listed(self, wanted: CallFilter, action: Action) -> bool:
        if action.task_id and wanted.is_of_open_calls and action.status != "running":
            return False  # a workflow's call only shows what one of its steps waits for, and that step is listed itself
        if not self._may_see(wanted.viewer, action):
            return False
        if wanted.terms and self.is_withheld(wanted.viewer, action):
            return holds_all(action.reason or "", wanted.terms)
        return True

    def _may_see(self, viewer: Caller, action: Action) -> bool:
        return visibility.may_see(self._index, viewer, action)

    def _visible(self, viewer: Caller, actions: list[Action]) -> list[Action]:
        return [self.shown(viewer, action) for action in actions if self._may_see(viewer, action)]

    async def _with_result(self, viewer: Caller, action_id: str) -> Action:
        action = await self.stored(viewer, action_id)
        if action.raw is None or self.is_withheld(viewer, action):
            raise NotFound(f"the call {action_id} has no reply that you may see")
        kept_until = action.updated_at + self._runtime.snapshot.settings.retention.raw_hours * 3600
        if not action.is_open and time.time() > kept_until:
            raise NotFound(f"the reply to {action_id} is no longer kept")
        return action
