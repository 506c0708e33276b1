"""Sends a call to a connector, and decides what its ending proves."""

import asyncio
import logging
from typing import Protocol

from agent_reach.channels.base import Request, Sender
from agent_reach.channels.web.replies import MAX_REPLY_DEPTH
from agent_reach.connectors.egress import Egress, Trip
from agent_reach.connectors.running import MAX_NOTES, Call, Outcome, blocks, run
from agent_reach.connectors.sandbox.pool import Pool
from agent_reach.connectors.session import Fetch
from agent_reach.connectors.threads import Threads
from agent_reach.core.jsontext import decode, plain
from agent_reach.core.messages import Say
from agent_reach.core.reply import LARGE, MAX_REPLY, BadArgument, Failure, File, NotSent, Refused, Reply, Unanswered

log = logging.getLogger("agent_reach.connectors")


class Runner(Protocol):
    #: `self.session` is the code's only way to affect anything.
    sealed: bool

    async def run(self, call: Call, fetch: Fetch, start_within: float) -> tuple[Outcome, bytes]: ...

    async def close(self) -> None: ...


class InProcess:
    sealed = False

    def __init__(self, tool: object, say: Say) -> None:
        self._tool, self._threads = tool, Threads(say)

    async def run(self, call: Call, fetch: Fetch, start_within: float) -> tuple[Outcome, bytes]:
        call.args = plain(call.args, MAX_REPLY_DEPTH)  # a copy, so that the record keeps what was asked
        if blocks(self._tool):
            await self._threads.reserve(start_within)
        return await run(self._tool, call, fetch, self._threads.run)

    async def close(self) -> None:
        """The object belongs to whoever made it."""


class ConnectorSender(Sender):
    def __init__(self, runner: Runner, egress: Egress, names: list[str]) -> None:
        """`names` are those under which the connector may ask for its credential. The first is the tool's."""
        self._runner, self._egress, self._names = runner, egress, names
        self._say, self._secrets = egress.context.say, egress.context.secrets
        self.writes = True

    async def warm_up(self) -> None:
        if isinstance(self._runner, Pool):
            await self._runner.warm_up()

    async def send(self, request: Request) -> Reply:
        trip, caller = Trip(self._egress, request, writes=self.writes), request.caller
        about = {"user": caller.user_name, "agent": caller.agent_name, "session": request.session}
        about |= {"action_id": request.action_id, "trace_id": request.trace_id}
        call = Call(request.args, about, dict.fromkeys(self._names, self._egress.placeholders()))
        outcome, body = await self._runner.run(call, trip.fetch, request.connect_timeout)
        if outcome.notes:
            level = logging.WARNING if outcome.status == "raised" else logging.INFO
            log.log(level, "connector %s: %r", self._names[0], self._secrets.text(outcome.notes)[-MAX_NOTES:])
        if outcome.status == "raised":
            raise self._failure(outcome, trip)
        if outcome.status == "param_error":
            raise BadArgument(self._secrets.text(outcome.summary) or self._say("connector_arguments"))
        reply = await asyncio.to_thread(self._read, outcome, body) if len(body) > LARGE else self._read(outcome, body)
        if outcome.status == "error":
            raise Refused("connector_error", outcome.summary or self._say("connector_error"), data=reply.data)
        if reply.unreadable and not self.writes:
            raise Unanswered("unreadable", reply.warnings[0])
        return reply

    async def close(self) -> None:
        await self._runner.close()
        await self._egress.close()

    def _failure(self, outcome: Outcome, trip: Trip) -> Failure:
        """Code that is not sealed in may have acted in ways that the gateway does not see."""
        said = " ".join(self._secrets.text(outcome.summary)[:500].split())
        unsent = not trip.sent and (self._runner.sealed or outcome.code is not None)
        message = said if outcome.code else self._say("connector_raised", error=said)
        kind = NotSent if unsent else Unanswered
        return kind(outcome.code or "exception", message, transient=outcome.transient, busy=outcome.code == "429")

    def _read(self, outcome: Outcome, body: bytes) -> Reply:
        summary = outcome.summary or None
        if len(body) > MAX_REPLY:
            why = self._say("too_large", limit=MAX_REPLY >> 20)
        elif outcome.form == "binary":
            return Reply(None, len(body), summary, files=(File("result", "application/octet-stream", body),))
        elif outcome.form == "unreadable":
            why = self._secrets.text(body.decode(errors="replace"))[:200]
        else:
            try:
                return Reply(plain(decode(body), MAX_REPLY_DEPTH), len(body), summary)
            except ValueError as error:
                why = str(error)
        return Reply(summary=summary, warnings=(self._say("unreadable", why=why),), unreadable=True)
