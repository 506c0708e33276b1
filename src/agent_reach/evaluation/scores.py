"""Figures from what search found for each case. Higher is better in every one."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent_reach.evaluation.cases import Case

DEPTH = 5
#: By name. A figure is None when no case bears on it.
Figures = dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Outcome:
    case: Case
    #: Best first.
    found: Sequence[str]
    match: bool

    def recall(self, depth: int) -> float:
        return len(set(self.found[:depth]) & set(self.case.tools)) / len(self.case.tools)

    def ndcg(self) -> float:
        gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
        earned = sum(gain for gain, name in zip(gains, self.found, strict=False) if name in self.case.tools)
        return earned / sum(gains[: len(self.case.tools)])


def score(outcomes: Sequence[Outcome]) -> Figures:
    """The ranking is scored whatever `match` said, which has figures of its own."""
    fitting = [each for each in outcomes if each.case.tools]
    return {
        "recall@1": _mean(each.recall(1) for each in fitting),
        "recall@5": _mean(each.recall(DEPTH) for each in fitting),
        "ndcg@5": _mean(each.ndcg() for each in fitting),
        "matched": _mean(each.match for each in fitting),
        "refused": _mean(not each.match for each in outcomes if not each.case.tools),
    }


def misses(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """The cases that were not answered perfectly, worst first."""
    return sorted((each for each in outcomes if _merit(each) < (1, True)), key=_merit)


def _merit(outcome: Outcome) -> tuple[float, bool]:
    if outcome.case.tools:
        return outcome.ndcg(), outcome.match
    return float(not outcome.match), True


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return round(math.fsum(listed) / len(listed), 4) if listed else None
