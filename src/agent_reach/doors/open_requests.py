"""Limits the requests that one token has open, since each holds a connection and its body."""

from collections import Counter

from agent_reach.core.caller import Caller

_Holder = tuple[str | None, str | None]


class OpenRequests:
    """A count for each agent, and for each user who calls without one."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._counts: Counter[_Holder] = Counter()

    def enter(self, caller: Caller) -> _Holder | None:
        """Gives what `leave` takes, or None if the caller is at the limit."""
        holder = (caller.agent_name, None if caller.agent else caller.user_name)
        if self._counts[holder] >= self.limit:
            return None
        self._counts[holder] += 1
        return holder

    def leave(self, holder: _Holder) -> None:
        self._counts[holder] -= 1
        if not self._counts[holder]:
            self._counts.pop(holder)
