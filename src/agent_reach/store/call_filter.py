"""Which calls a list is of."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, func, or_

from agent_reach.core.action import OPEN, Status
from agent_reach.core.caller import Caller
from agent_reach.core.search_terms import Term
from agent_reach.store.records import ColumnForm, indexed, unindexed, visible_to
from agent_reach.store.tables import actions


@dataclass(frozen=True, slots=True, kw_only=True)
class CallFilter:
    """A viewer, and what they ask of the calls that they may see. What is left empty asks nothing."""

    viewer: Caller
    #: The tools whose approver the viewer is today.
    approves: Sequence[str] = ()
    #: The tools that the viewer may call, or None for all. A search may skip what other tools withhold from them.
    may_call: Sequence[str] | None = None
    statuses: tuple[Status, ...] = ()
    tool: str | None = None
    user: str | None = None
    agent: str | None = None
    without_users: Sequence[str] = ()
    terms: tuple[Term, ...] = ()

    @property
    def is_of_open_calls(self) -> bool:
        return bool(self.statuses) and all(status in OPEN for status in self.statuses)

    @property
    def needs_search(self) -> bool:
        """Whether the table's own indexes could leave a long way to read for one page."""
        if self.terms:
            return True
        is_by_two_indexes = bool(self.statuses and (self.user or not self.viewer.is_person_with("admin")))
        is_by_no_index = bool(self.tool or self.agent) or len(self.statuses) > 1
        return (is_by_two_indexes or is_by_no_index) and not self.is_of_open_calls

    def conditions(self) -> list[ColumnElement[bool]]:
        """All but the terms, in a form for calls that are fetched by id."""
        conditions = [*self._names(unindexed), or_(*visible_to(self.viewer, self.approves, unindexed))]
        return [*conditions, unindexed(actions.c.status).in_(self.statuses)] if self.statuses else conditions

    def selections(self) -> list[list[ColumnElement[bool]]]:
        """Lists of conditions, each served by an index, that together give all but the terms."""
        # Open calls are few, so their own index must be the one that is used.
        column = unindexed if self.is_of_open_calls else indexed
        conditions = self._names(column)
        if self.statuses:
            conditions.append(actions.c.status.in_(self.statuses))
        return [[*conditions, visible] for visible in visible_to(self.viewer, self.approves, column)]

    def _names(self, column: ColumnForm) -> list[ColumnElement[bool]]:
        named = ((actions.c.tool, self.tool), (actions.c.user_name, self.user), (actions.c.agent_name, self.agent))
        others = [func.coalesce(actions.c.user_name, "") != name for name in self.without_users]
        return [*(column(each) == name for each, name in named if name), *others]
