"""Limits the requests that one token has open, since each holds a connection and its body."""

from collections import Counter

from agent_reach.core.caller import Caller

Holder = tuple[str | None, str | None]


def holder_of(caller: Caller) -> Holder:
    """Whose token it is. An agent counts as one, since it may name any number of users."""
    return caller.agent_name, None if caller.agent else caller.user_name


class OpenRequests:
    """A count for each agent, and for each user who calls without one."""

    def __init__(self, limit: int) -> None:
        self.limit = limit
        self._counts: Counter[Holder] = Counter()

    def enter(self, holder: Holder) -> bool:
        """False if the holder is at the limit."""
        if self._counts[holder] >= self.limit:
            return False
        self._counts[holder] += 1
        return True

    def leave(self, holder: Holder) -> None:
        self._counts[holder] -= 1
        if not self._counts[holder]:
            self._counts.pop(holder)
