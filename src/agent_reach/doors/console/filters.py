"""Narrows the inbox to one user, tool or risk."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from agent_reach.core.action import Action
from agent_reach.core.task import Task

NAMES = ("user", "tool", "risk")


@dataclass(frozen=True, slots=True)
class InboxFilter:
    """The values that a call or a task must have to be listed."""

    chosen: dict[str, str]

    @classmethod
    def given_in(cls, query: Mapping[str, str]) -> "InboxFilter":
        return cls({name: query[name] for name in NAMES if query.get(name)})

    def admits(self, waiting: Action | Task) -> bool:
        return self.chosen.items() <= _values_of(waiting).items()

    def choices(self, everything: Iterable[Action | Task]) -> dict[str, list[tuple[str, int]]]:
        """For each name, its values and how many wait with each. A chosen value stays when none is left."""
        values = [_values_of(each) for each in everything]
        choices = {}
        for name in NAMES:
            counts = Counter({self.chosen[name]: 0} if name in self.chosen else {})
            counts.update(filter(None, (each[name] for each in values)))
            choices[name] = sorted(counts.items())
        return choices


def _values_of(waiting: Action | Task) -> dict[str, str | None]:
    """A task's tool is its workflow, and it has no risk of its own."""
    if isinstance(waiting, Task):
        return {"user": waiting.user, "tool": waiting.workflow, "risk": None}
    return {"user": waiting.user, "tool": waiting.tool, "risk": waiting.risk}
