"""Takes a Call and gives back its Action."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from agent_reach.core.action import Action
from agent_reach.core.call import Call
from agent_reach.core.caller import ExternalUser
from agent_reach.core.errors import StoreUnavailable
from agent_reach.core.frames import frames
from agent_reach.core.ids import new_id, new_trace_id
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import NotSent
from agent_reach.pipeline import admit, endings, run
from agent_reach.pipeline.background import Background
from agent_reach.pipeline.earlier_rules import EarlierRules
from agent_reach.pipeline.finder import Finder
from agent_reach.pipeline.flight import Flight, HandedOver, Repeat, Stop, Unconfirmed
from agent_reach.pipeline.limits import Limits
from agent_reach.pipeline.limits.local import LocalLimits
from agent_reach.pipeline.setup import Setup
from agent_reach.pipeline.stages import duplicates, name
from agent_reach.pipeline.turnstile import Turnstile
from agent_reach.pipeline.verifier import Verifier
from agent_reach.pipeline.views import Views
from agent_reach.results.placeholders import Placeholders
from agent_reach.results.sealing import Sealer
from agent_reach.results.secrets import Secrets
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
        self, setup: Setup, journal: Journal, secrets: Secrets, *, approved_wait_s: float = APPROVED_WAIT_S
    ) -> None:
        self.setup = setup
        self.journal = journal
        self.secrets = secrets
        self.approved_wait_s = approved_wait_s
        #: The ids of the calls that may yet use a sender.
        self.flying: set[str] = set()
        self.exports_spans = False
        self.background = Background(self.report)
        self.turnstile = Turnstile()
        self.limits: Limits = LocalLimits()
        self.locks = Locks(journal)
        self.sealer = Sealer(setup.config.folder)
        self.placeholders = Placeholders(self.sealer)
        self.earlier_rules = EarlierRules(self)
        self.views = Views(self)
        self.verifier = Verifier(self)
        self.finder = Finder(self)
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
        waiting = set(self.flying)
        while waiting := waiting & self.flying:  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def call(self, call: Call) -> Action:
        flight = await self.fly(call)
        if flight.action.reveals:
            return await self.views.revealed(call.caller, flight.action, flight.revealed)
        return flight.action

    async def fly(self, call: Call) -> Flight:
        """As `call`, for those that also need the whole output."""
        if call.tool == "reach_call":
            call = name.unwrap(call, self.setup)
        flight = Flight(self, self.setup, call, self.new_action(call))
        try:
            if _is_long(call.args):  # mending them may take seconds
                await asyncio.to_thread(admit.identify, flight)
            else:
                admit.identify(flight)
        except Stop as stop:
            self.stop(flight, stop)
            if not self._cannot_audit(flight):
                await self.finish(flight)
            return flight
        if self._cannot_audit(flight):
            return flight
        if flight.claim is None:
            await self._carry(flight)
        else:  # a caller who hangs up does not abandon a write
            await self.background.shielded(self._carry(flight))
        return flight

    def stop(self, flight: Flight, stop: Stop) -> None:
        """Ends an action that was not sent."""
        action = flight.action
        say = flight.setup.say
        reason = flight.secrets.text(stop.reason)
        endings.set_error(action, stop.code, reason)
        endings.end(action, stop.status, say, reason, " ".join([*flight.notes, say("unsent")]), flight.max_chars)
        action.mark(stop.stage, False)

    async def finish(self, flight: Flight) -> None:
        await run.record(flight)
        self.announce(flight.action)
        if flight.action.status == "unknown" and (verified := await self.verifier.verify(flight.action)):
            flight.action = verified
            flight.shaped.output = verified.output

    def announce(self, action: Action) -> None:
        self.verifier.watch(action)
        for observer in self.observers:
            observer(action)

    def report(self, what: str, error: BaseException) -> None:
        """Logs a programmer's error by its type and its frames. Its message may quote an argument."""
        log.error("%s\n%s", what, self.secrets.text(frames(error)))

    async def _carry(self, flight: Flight) -> None:
        self.flying.add(action_id := flight.action.action_id)
        try:
            try:
                if not await admit.clear(flight):
                    self.announce(flight.action)
                    return
                await run.run(flight)
            except Repeat as repeat:
                flight.leave()
                flight.action = await duplicates.answer(flight, repeat.twin)
                flight.shaped.output = flight.shaped.unmasked = flight.action.output
                self.announce(flight.action)
                return
        except HandedOver:
            if not flight.action.task_id:  # a task tells of its own call
                self.announce(flight.action)
            return
        except Stop as stop:
            self.stop(flight, stop)
        except Unconfirmed:
            self._leave_in_doubt(flight)
            return
        except StoreUnavailable as error:
            self._refuse_unrecorded(flight, error)
        finally:
            self.flying.discard(action_id)
            flight.leave()
        await self.finish(flight)

    def _cannot_audit(self, flight: Flight) -> bool:
        """While the store is away and no more audit records can be held, what would need one is turned away."""
        if not (self.journal.backlog.is_full_of_audit and flight.action.is_audited):
            return False
        self._refuse_unrecorded(flight, StoreUnavailable("too many audit records wait for it"))
        self.announce(flight.action)
        return True

    def _leave_in_doubt(self, flight: Flight) -> None:
        """If the call is not there once the store is back, it is recorded as never sent."""
        unsent = flight.action
        action = flight.action = unsent.copy()
        say = flight.setup.say
        failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
        endings.fail(unsent, failure, failure.message, say, flight.max_chars)
        self.journal.note(unsent, {})
        endings.set_error(action, "store_unavailable", say("unconfirmed"))
        what = say("unconfirmed_call", tool=action.tool, why=say("unconfirmed"))
        endings.end(action, "unknown", say, what, say("unconfirmed_tail", id=action.action_id), flight.max_chars)
        self.announce(action)

    def _refuse_unrecorded(self, flight: Flight, error: StoreUnavailable) -> None:
        log.error("a call to %s was refused, since the store is unavailable: %s", flight.action.tool, error)
        say = flight.setup.say
        tried_intent = flight.action.status == "running"
        failure = NotSent("store_unavailable", say("store_unavailable"), transient=True)
        endings.fail(flight.action, failure, failure.message, say, flight.max_chars)
        if tried_intent and self.journal.database.is_remote:  # a commit whose answer was lost may have gone through
            self.background.spawn(run.keep_trying(flight))

    def new_action(self, call: Call) -> Action:
        now = time.time()
        caller = call.caller
        tool, trace_id, session, reason = self.secrets.scrub([call.tool, call.trace_id, call.session, call.reason])
        watched = self.setup.registry.index.watches_sessions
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
