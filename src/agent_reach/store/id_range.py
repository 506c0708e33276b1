"""A stretch of calls, by their ids, which sort by the time they were made."""

from dataclasses import dataclass, replace
from typing import Any, Self, TypeVar

from sqlalchemy import ColumnElement, Select

from agent_reach.core.ids import first_id_at

Query = TypeVar("Query", bound=Select[Any])
#: A call's id is made a moment after its `created_at`, and never by this much.
_SLACK_S = 0.05
#: A later time has more digits than an id.
_LAST_MOMENT = 16**13 // 10**6


@dataclass(frozen=True, slots=True)
class IdRange:
    """The ids between two bounds, without them, and the direction in which they are read."""

    low: str | None = None
    high: str | None = None
    newest_first: bool = True

    @classmethod
    def around(cls, since: float | None, until: float | None, *, newest_first: bool) -> Self:
        """A range with every call that was made between these times, and perhaps a few more."""
        low = None if since is None else first_id_at("act", min(since - _SLACK_S, _LAST_MOMENT))
        high = None if until is None else first_id_at("act", min(until + _SLACK_S, _LAST_MOMENT))
        return cls(low, high, newest_first)

    def __contains__(self, action_id: str) -> bool:
        return self.overlaps(action_id, action_id)

    def overlaps(self, first: str, last: str) -> bool:
        return (self.low is None or last > self.low) and (self.high is None or first < self.high)

    def after(self, action_id: str) -> Self:
        """What is left to read of it after this id."""
        if self.newest_first:
            return replace(self, high=min(action_id, self.high or action_id))
        return replace(self, low=max(action_id, self.low or action_id))

    def narrow(self, query: Query, column: ColumnElement[str]) -> Query:
        """The query's rows in this range, in its order."""
        if self.low is not None:
            query = query.where(column > self.low)
        if self.high is not None:
            query = query.where(column < self.high)
        return query.order_by(column.desc() if self.newest_first else column)
