"""What is wrong with a form that was sent."""

from collections.abc import Iterable
from dataclasses import dataclass

from agent_reach.core.errors import BadRequest


@dataclass(frozen=True, slots=True)
class Problem:
    """A sentence about a form, and the name of the field at fault if one is."""

    field: str | None
    text: str


class BadField(BadRequest):
    """Raised when what was typed in a field cannot be read."""

    def __init__(self, field: str, text: str) -> None:
        super().__init__(text)
        self.problem = Problem(field, text)


def by_field(problems: Iterable[Problem]) -> dict[str, list[str]]:
    sentences: dict[str, list[str]] = {}
    for each in problems:
        if each.field:
            sentences.setdefault(each.field, []).append(each.text)
    return sentences
