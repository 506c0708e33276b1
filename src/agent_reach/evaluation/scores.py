"""Scores what search found for each case. Higher is better in every score."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from agent_reach.evaluation.cases import Case

DEPTH = 5
MODEL_SCORES = ("choice", "arguments")
#: By name. A score is None when no case bears on it.
Scores = dict[str, float | None]


@dataclass(frozen=True, slots=True)
class Choice:
    """The tools that a model chose for a case, and whether they and their arguments were right."""

    tools: tuple[str, ...]
    right_tools: bool
    #: None when the case gives no `args`.
    right_arguments: bool | None


@dataclass(frozen=True, slots=True)
class CaseOutcome:
    """What search found for one case, and what a model chose, if one was asked."""

    case: Case
    #: Best first.
    found: Sequence[str]
    match: bool
    #: What a model made of the case, if one was asked.
    choice: Choice | None = None

    def recall(self, depth: int) -> float:
        return len(set(self.found[:depth]) & set(self.case.tools)) / len(self.case.tools)

    def ndcg(self) -> float:
        gains = [1 / math.log2(rank + 2) for rank in range(DEPTH)]
        earned = sum(gain for gain, name in zip(gains, self.found, strict=False) if name in self.case.tools)
        return earned / sum(gains[: len(self.case.tools)])


def score(outcomes: Sequence[CaseOutcome]) -> Scores:
    """Scores the ranking whatever `match` said. `matched` and `refused` score that separately."""
    fitting = [each for each in outcomes if each.case.tools]
    return {
        "recall@1": _mean(each.recall(1) for each in fitting),
        "recall@5": _mean(each.recall(DEPTH) for each in fitting),
        "ndcg@5": _mean(each.ndcg() for each in fitting),
        "matched": _mean(each.match for each in fitting),
        "refused": _mean(not each.match for each in outcomes if not each.case.tools),
    } | _model_scores([each.choice for each in outcomes if each.choice])


def _model_scores(choices: Sequence[Choice]) -> Scores:
    if not choices:
        return {}
    return {
        "choice": _mean(each.right_tools for each in choices),
        "arguments": _mean(each.right_arguments for each in choices if each.right_arguments is not None),
    }


def misses(outcomes: Iterable[CaseOutcome]) -> list[CaseOutcome]:
    """The cases that were not answered perfectly, worst first."""
    return sorted((each for each in outcomes if _merit(each) < (True, 1, True)), key=_merit)


def _merit(outcome: CaseOutcome) -> tuple[bool, float, bool]:
    choice = outcome.choice
    chose_well = choice is None or (choice.right_tools and choice.right_arguments is not False)
    if outcome.case.tools:
        return chose_well, outcome.ndcg(), outcome.match
    return chose_well, float(not outcome.match), True


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return round(math.fsum(listed) / len(listed), 4) if listed else None
