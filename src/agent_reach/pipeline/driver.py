"""Takes a Call and gives back its Action."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from agent_reach.core.action import Action
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.call import Call
from agent_reach.core.caller import ExternalUser
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.frames import frames
from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.core.jsontext import encode
from agent_reach.core.keyed_lock import KeyedLock
from agent_reach.core.reply import NotSent
from agent_reach.credentials.secrets import Secrets
from agent_reach.pipeline import admit, outcome, run
from agent_reach.pipeline.config_snapshot import ConfigSnapshot
from agent_reach.pipeline.context import CallContext, DuplicateCall, HandedOver, Stop, Unconfirmed
from agent_reach.pipeline.earlier_rules import EarlierRules
from agent_reach.pipeline.limits import Limits
from agent_reach.pipeline.limits.local import LocalLimits
from agent_reach.pipeline.stages import duplicates, name
from agent_reach.results.placeholders import Placeholders
from agent_reach.results.sealing import Sealer
from agent_reach.services.records import CallRecords
from agent_reach.services.search import ToolSearch
from agent_reach.services.verification import Verifier
from agent_reach.store.journal import Journal
from agent_reach.store.locks import Locks
from agent_reach.store.sessions import session_id

log = logging.getLogger("agent_reach")
#: How long an approved call waits for its guards.
APPROVED_WAIT_S = 30.0
LONG_ARGS = 16 << 10


def _is_long(args: object) -> bool:
    try:
        return len(encode(args)) > LONG_ARGS
    except Exception:  # which admission will put into words
        return False


class Pipeline:
    def __init__(
        self, snapshot: ConfigSnapshot, journal: Journal, secrets: Secrets, *, approved_wait_s: float = APPROVED_WAIT_S
    ) -> None:
        self.snapshot = snapshot
        self.journal = journal
        self.secrets = secrets
        self.approved_wait_s = approved_wait_s
        #: The ids of the calls that may yet use a sender.
        self.in_flight: set[str] = set()
        self.exports_spans = False
        self.background = BackgroundTasks(self.report)
        self.turnstile = KeyedLock()
        self.limits: Limits = LocalLimits()
        self.locks = Locks(journal)
        self.sealer = Sealer(snapshot.config.folder)
        self.placeholders = Placeholders(self.sealer)
        self.earlier_rules = EarlierRules(self)
        self.views = CallRecords(self)
        self.verifier = Verifier(self)
        self.finder = ToolSearch(self)
        #: Told of each status that a call comes to rest in. They run on the event loop and must be quick.
        self.observers: list[Callable[[Action], None]] = []
        #: Awaited when the gateway stops, once calls in flight have finished.
        self.closers: list[Callable[[], Awaitable[None]]] = [self.finder.close]

    async def close(self) -> None:
        await self.background.finish()
        while self.closers:
            await self.closers.pop()()

    async def outlast_calls(self) -> None:
        """Returns once the calls that are now in flight have finished, however many begin meanwhile."""
        await asyncio.sleep(0)  # a write that was just admitted starts in a task of its own
        waiting = set(self.in_flight)
        while waiting := waiting & self.in_flight:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def call(self, call: Call) -> Action:
        context = await self.fly(call)
        if context.action.reveals:
            return await self.views.revealed(call.caller, context.action, context.revealed)
        return context.action

    async def fly(self, call: Call) -> CallContext:
        """As `call`, for those that also need the whole output."""
        if call.tool == "reach_call":
            call = name.unwrap(call, self.snapshot)
        context = CallContext(self, self.snapshot, call, self.new_action(call))
        try:
            if _is_long(call.args):  # mending them may take seconds
                await asyncio.to_thread(admit.identify, context)
            else:
                admit.identify(context)
        except Stop as stop:
            self.stop(context, stop)
            if not self._cannot_audit(context):
                await self.finish(context)
            return context
        if self._cannot_audit(context):
            return context
        if context.claim is None:
            await self._carry(context)
        else:  # a caller who hangs up does not abandon a write
            await self.background.shielded(self._carry(context))
        return context

    def stop(self, context: CallContext, stop: Stop) -> None:
        """Ends an action that was not sent."""
        action = context.action
        say = context.snapshot.say
        reason = context.secrets.text(stop.reason)
        outcome.set_error(action, stop.code, reason)
        outcome.end(action, stop.status, say, reason, " ".join([*context.notes, say("unsent")]), context.max_chars)
        action.mark(stop.stage, False)

    async def finish(self, context: CallContext) -> None:
        await run.record(context)
        self.announce(context.action)
        if context.action.status == "unknown" and (verified := await self.verifier.verify(context.action)):
            context.action = verified
            context.shaped.output = verified.output

    def announce(self, action: Action) -> None:
        self.verifier.watch(action)
        for observer in self.observers:
            observer(action)

    def report(self, what: str, error: BaseException) -> None:
        """Logs a programmer's error by its type and its frames. Its message may quote an argument."""
        log.error("%s\n%s", what, self.secrets.text(frames(error)))

    async def _carry(self, context: CallContext) -> None:
        self.in_flight.add(action_id := context.action.action_id)
        try:
            try:
                if not await admit.clear(context):
                    self.announce(context.action)
                    return
                await run.run(context)
            except DuplicateCall as repeat:
                context.leave()
                context.action = await duplicates.answer(context, repeat.earlier)
                context.shaped.output = context.shaped.unmasked = context.action.output
                self.announce(context.action)
                return
        except HandedOver:
            if not context.action.task_id:  # a task tells of its own call
                self.announce(context.action)
            return
        except Stop as stop:
            self.stop(context, stop)
        except Unconfirmed:
            self._leave_in_doubt(context)
            return
        except StoreUnavailable as error:
            self._refuse_unrecorded(context, error)
        finally:
            self.in_flight.discard(action_id)
            context.leave()
        await self.finish(context)

    def _cannot_audit(self, context: CallContext) -> bool:
        """While the store is away and no more audit records can be held, what would need one is turned away."""
        if not (self.journal.buffer.is_full_of_audit and context.action.is_audited):
            return False
        self._refuse_unrecorded(context, StoreUnavailable("too many audit records wait for it"))
        self.announce(context.action)
        return True

    def _leave_in_doubt(self, context: CallContext) -> None:
        """If the call is not there once the store is back, it is recorded as never sent."""
        unsent = context.action
        action = context.action = unsent.copy()
        say = context.snapshot.say
        failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
        outcome.fail(unsent, failure, failure.message, say, context.max_chars)
        self.journal.note(unsent, {})
        outcome.set_error(action, "store_unavailable", say("unconfirmed"))
        what = say("unconfirmed_call", tool=action.tool, why=say("unconfirmed"))
        outcome.end(action, "unknown", say, what, say("unconfirmed_tail", id=action.action_id), context.max_chars)
        self.announce(action)

    def _refuse_unrecorded(self, context: CallContext, error: StoreUnavailable) -> None:
        log.error("a call to %s was refused, since the store is unavailable: %s", context.action.tool, error)
        say = context.snapshot.say
        tried_intent = context.action.status == "running"
        failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
        outcome.fail(context.action, failure, failure.message, say, context.max_chars)
        if tried_intent and self.journal.database.is_remote:  # a commit whose answer was lost may have gone through
            self.background.spawn(run.keep_trying(context))

    def new_action(self, call: Call) -> Action:
        now = time.time()
        caller = call.caller
        tool, trace_id, session, reason = self.secrets.scrub([call.tool, call.trace_id, call.session, call.reason])
        watched = self.snapshot.registry.index.watches_sessions
        return Action(
            action_id=new_id("act"),
            trace_id=trace_id or new_trace_id(),
            tool=tool,
            status="error",
            user=caller.user_name,
            agent=caller.agent_name,
            external=isinstance(caller.user, ExternalUser),
            session=session or None,
            reason=reason,
            session_key=session_id(caller.user_name, caller.agent_name, session) if watched else None,
            origin=call.origin,
            reference=call.reference,
            traceparent=call.traceparent,
            created_at=now,
            updated_at=now,
        )
