"""The sessions that clients of the earlier revisions hold over HTTP."""

import asyncio
import secrets
import time
from collections import Counter

from agent_reach.core.caller import Caller
from agent_reach.doors.mcp.context import NOWHERE, ClientSession
from agent_reach.doors.open_requests import Holder, holder_of

#: A session ends once it has had no request and no open stream for this long.
IDLE_S = 30 * 60
#: In one process.
MAX_SESSIONS = 10_000
#: To make room, one in this many of a holder's sessions go at once, so that they are seldom sorted.
_ONE_IN = 100


class HttpSession(ClientSession):
    """A session that only the caller who opened it can use."""

    def __init__(self, caller: Caller) -> None:
        super().__init__()
        self.id = secrets.token_hex(16).encode()
        self.owner = caller.identity
        self.holder = holder_of(caller)
        self.headers = {b"mcp-session-id": self.id}
        self.used_at = time.monotonic()
        self.timer: asyncio.TimerHandle | None = None

    @property
    def is_in_use(self) -> bool:
        return bool(self.requests) or self.outlet is not NOWHERE


class SessionTable:
    """One process's sessions, by the holders of their tokens."""

    def __init__(self, idle_s: float = IDLE_S, limit: int = MAX_SESSIONS) -> None:
        self._idle_s = idle_s
        self._limit = limit
        self._by_holder: dict[Holder, dict[bytes, HttpSession]] = {}
        self._count = 0

    def find(self, caller: Caller, session_id: bytes) -> HttpSession | None:
        sessions = self._by_holder.get(holder_of(caller))
        session = sessions.get(session_id) if sessions else None
        return session if session and session.owner == caller.identity else None

    def add(self, session: HttpSession) -> bool:
        """False if there is no room for it."""
        if self._count >= self._limit and not self._make_room(session.holder):
            return False
        self._by_holder.setdefault(session.holder, {})[session.id] = session
        self._count += 1
        self._expire_if_idle(session)
        return True

    def remove(self, session: HttpSession) -> None:
        """Ends the session, and cancels its requests."""
        sessions = self._by_holder[session.holder]
        del sessions[session.id]
        if not sessions:
            del self._by_holder[session.holder]
        self._count -= 1
        if session.timer:
            session.timer.cancel()
        for request in session.requests:
            request.cancel()
        session.end()

    def _make_room(self, holder: Holder) -> bool:
        """At the cost of whoever holds the most, and of an agent's users likewise, so that none keeps the rest out."""
        most = max(self._by_holder.values(), key=len).values()
        counts = Counter(each.owner for each in most)
        first, *rest = sorted(most, key=lambda each: (each.is_in_use, -counts[each.owner], each.used_at))
        if first.is_in_use and len(most) <= len(self._by_holder.get(holder, ())) + 1:
            return False
        self.remove(first)
        for session in rest[: len(rest) // _ONE_IN]:
            if not session.is_in_use:
                self.remove(session)
        return True

    def _expire_if_idle(self, session: HttpSession) -> None:
        """A request only notes its time, which costs less than moving the timer."""
        left_s = self._idle_s if session.is_in_use else session.used_at + self._idle_s - time.monotonic()
        if left_s > 0:
            session.timer = asyncio.get_running_loop().call_later(left_s, self._expire_if_idle, session)
        else:
            self.remove(session)
