"""An attempt that talks with its caller: progress restarts its clock, a question stops it, and a cancel ends it."""

import asyncio
from dataclasses import replace
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.channels.base import Request, Sender
from agent_reach.core.events import (
    ANSWER_WAIT_S,
    MAX_TIMEOUTS,
    NOBODY,
    Event,
    Listener,
    LogMessage,
    NoAnswer,
    ProgressReport,
    Questions,
)
from agent_reach.core.reply import NotSent, Reply, Unanswered
from agent_reach.pipeline.context import CallContext, Stop

CANCELLED = "cancelled"


async def send(context: CallContext, compiled: CompiledTool, sender: Sender, request: Request) -> Reply:
    say = context.snapshot.say
    outer = context.call.listener
    if outer.is_cancelled:
        raise NotSent(CANCELLED, say("call_cancelled"))
    listener = _AttemptListener(context, compiled)
    request.listener = listener
    outer.when_cancelled(listener.stop)
    try:
        with listener.clock:
            return await sender.send(request)
    except TimeoutError:
        failure = Unanswered if request.has_left else NotSent
        if listener.is_cancelled:
            raise failure(CANCELLED, say("call_cancelled")) from None
        raise failure("timeout", listener.why_timed_out(), transient=True) from None
    finally:
        listener.is_over = True
        outer.forget(listener.stop)


async def keep_for_later(context: CallContext) -> Any:
    """Before a call waits for a yes, by when its caller's client may be gone. Raises Stop."""
    sender = context.compiled.sender
    try:
        return await sender.keep_for_later(context.call.listener) if sender else None
    except NotSent as failure:
        raise Stop("error", failure.message, stage="gate", code=failure.code) from None


class _AttemptListener(Listener):
    """Stands between a sender and the caller's listener: it keeps the attempt's clock, and masks what passes."""

    def __init__(self, context: CallContext, compiled: CompiledTool) -> None:
        self._context = context
        self._outer = context.call.listener
        self._timeout = compiled.tool.timeout
        self._now = asyncio.get_running_loop().time
        self._last_moment = self._now() + MAX_TIMEOUTS * self._timeout
        self._patience_s: float = ANSWER_WAIT_S
        self._turn = asyncio.Lock()
        self.hides_text = bool(compiled.tool.result.redact or compiled.tool.result.select)
        self.is_over = False
        self.log_level = None if self.hides_text else self._outer.log_level
        self.capabilities = self._outer.capabilities
        self.holds_session = self._outer.holds_session
        self.clock = context.runtime.time_limits.of(self._timeout)

    def emit(self, event: Event) -> None:
        if isinstance(event, ProgressReport) and not self._turn.locked():
            self._restart_clock()
        if self._outer is NOBODY:
            return
        masking = self._context.masking()
        if isinstance(event, ProgressReport):
            message = masking.text(event.message) if event.message and not self.hides_text else None
            self._outer.emit(replace(event, message=message))
        elif isinstance(event, LogMessage):
            if event.reaches(self.log_level):
                self._outer.emit(masking.log_message(event))
        else:
            self._outer.emit(
                replace(event, message=masking.text(event.message), data=masking.secrets.scrub(event.data))
            )

    async def ask(self, questions: Questions) -> dict[str, Any]:
        async with self._turn:
            began = self._now()
            self._set_clock(None)
            try:
                async with asyncio.timeout(self._patience_s):
                    return await self._outer.ask(self._context.secrets.scrub(questions))
            except TimeoutError:
                raise NoAnswer from None
            finally:
                waited_s = self._now() - began
                self._patience_s -= waited_s
                self._last_moment += waited_s
                self._restart_clock()

    def stop(self) -> None:
        self._set_clock(self._now())
        self.is_cancelled = True

    def why_timed_out(self) -> str:
        say = self._context.snapshot.say
        if self.clock.deadline == self._last_moment:
            return say("timeout_in_all", seconds=MAX_TIMEOUTS * self._timeout)
        return say("timeout", seconds=self._timeout)

    def _restart_clock(self) -> None:
        self._set_clock(min(self._now() + self._timeout, self._last_moment))

    def _set_clock(self, when: float | None) -> None:
        if not (self.is_over or self.is_cancelled or self.clock.has_expired):
            self.clock.reschedule(when)
