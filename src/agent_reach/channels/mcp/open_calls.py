"""Works out which call a server's question or log message belongs to.

On an HTTP reply's own stream that is plain. Over stdio, and on a session's shared stream, nothing says so, and a wrong
guess would show one person's business to another.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass

from agent_reach.core.caller import Caller
from agent_reach.core.events import Listener

#: A server may go on with a call that was given up, and log just after one that it has answered.
ABANDONED_S = 60
FINISHED_S = 2


@dataclass(eq=False)
class OpenCall:
    """A request that the server is working on."""

    name: str
    caller: Caller
    listener: Listener
    #: How long a question that may be its own can be held, well within its timeout.
    patience_s: float
    is_open: bool = True
    was_abandoned: bool = False
    #: A question that was, or may have been, its own got no answer.
    was_unanswered: bool = False
    may_be_mixed_up: bool = False


class OpenCalls:
    """The calls in flight in one session."""

    def __init__(self) -> None:
        self._calls: set[OpenCall] = set()
        #: Only while someone waits for a change.
        self._changed: asyncio.Event | None = None
        #: For each question that is held, the calls that it may belong to.
        self._held: list[set[OpenCall]] = []
        #: The tools that may have asked without naming their call, whose calls take turns; and those that surely have.
        self._suspected: set[str] = set()
        self._proven: set[str] = set()
        #: By caller, until when a stray message may be about a call of theirs that has ended.
        self._abandoned: dict[object, float] = {}
        self._finished: dict[object, float] = {}
        #: Its first two callers, which is enough to tell whether there is only one.
        self._readers: dict[object, Caller] = {}

    def __len__(self) -> int:
        return len(self._calls)

    def must_wait(self, name: str) -> bool:
        return name in self._suspected and any(each.name in self._suspected for each in self._calls)

    async def wait_for_turn(self, name: str) -> None:
        while self.must_wait(name):
            await self._change()

    def add(self, call: OpenCall) -> None:
        self._calls.add(call)
        if len(self._readers) < 2:
            self._readers[_reader_of(call)] = call.caller

    def remove(self, call: OpenCall) -> None:
        now = time.monotonic()
        call.is_open = False
        self._calls.discard(call)
        _remember(self._finished, _reader_of(call), now, ABANDONED_S if call.was_abandoned else FINISHED_S)
        if not (call.name in self._proven or call.may_be_mixed_up):
            self._suspected.discard(call.name)
        if call.was_abandoned:
            _remember(self._abandoned, call.caller.identity, now, ABANDONED_S)
        self._wake()

    async def drain(self) -> None:
        while self._calls:
            await self._change()

    async def asker(self) -> OpenCall | None:
        """The call that a question which has just arrived belongs to, if that can be known.

        A call does not end before its answer, so the question is held a while for the others to end. A server may
        give up waiting without a word, though. So where callers differ, only a tool that is known to ask is believed.
        """
        arrived_among = set(self._calls)
        strangers = _still_in(self._abandoned)
        candidates = await self._hold(set(arrived_among))
        self._suspected.update(each.name for each in candidates)
        ended = arrived_among - candidates
        if len(candidates) == 1:
            [call] = candidates
            is_believed = call.name in self._proven and not any(each.name in self._proven for each in ended)
            strangers |= {each.caller.identity for each in ended if each.was_abandoned or not is_believed}
            if strangers <= {call.caller.identity}:
                self._proven.update([] if ended else [call.name])
                return call
        for each in candidates:
            each.may_be_mixed_up = True
        return None

    def owner_of_log(self, *, is_request_scoped: bool) -> OpenCall | None:
        """A call whose caller a log message that has just arrived is surely about."""
        readers = {*map(_reader_of, self._calls), *(_still_in(self._finished) if is_request_scoped else self._readers)}
        return next(iter(self._calls)) if len(self._calls) == 1 and len(readers) == 1 else None

    @property
    def only_reader(self) -> Caller | None:
        """The one caller who has ever used this session, if no call of theirs hid the server's text."""
        return next(iter(self._readers.values())) if len(self._readers) == 1 and None not in self._readers else None

    async def _hold(self, candidates: set[OpenCall]) -> set[OpenCall]:
        """Gives those of the calls that are still open when one is left, or waiting is of no more use."""
        self._held.append(candidates)
        self._wake()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(min((each.patience_s for each in candidates), default=0)):
                    while len(candidates) > 1 and not self._is_stuck(candidates):
                        await self._change()
                        for held in self._held:
                            held &= self._calls
        finally:
            self._held = [each for each in self._held if each is not candidates]
        return candidates & self._calls

    def _is_stuck(self, candidates: set[OpenCall]) -> bool:
        """With as many questions as calls, none would end. One question is then refused, so that its call does."""
        return sum(each <= candidates for each in self._held) >= len(candidates)

    async def _change(self) -> None:
        self._changed = self._changed or asyncio.Event()
        await self._changed.wait()

    def _wake(self) -> None:
        if self._changed:
            self._changed.set()
            self._changed = None


def _reader_of(call: OpenCall) -> object:
    return None if call.listener.hides_text else call.caller.identity


def _remember(until: dict[object, float], who: object, now: float, seconds: float) -> None:
    """The entries stand in the order of their last use, so those that have lapsed are dropped from the front."""
    until[who] = max(until.pop(who, 0), now + seconds)
    while until[oldest := next(iter(until))] < now:
        del until[oldest]


def _still_in(until: dict[object, float]) -> set[object]:
    now = time.monotonic()
    return {who for who, moment in until.items() if moment > now}
