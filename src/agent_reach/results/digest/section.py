"""A part of a digest, and how lines are fitted into its room."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(slots=True)
class Section:
    """Lines of a digest, and the calls that fetch what they leave out. Those stand at the end of the summary."""

    lines: list[str] = field(default_factory=list)
    hints: list[str] = field(default_factory=list)
    #: It has every row, and its hint is only an example.
    is_complete: bool = False

    @property
    def size(self) -> int:
        return size_of(self.lines) + size_of(self.hints)


def size_of(lines: Iterable[str]) -> int:
    return sum(len(line) + 1 for line in lines)


def first_lines(lines: Iterable[str], room: int) -> list[str]:
    """As many of the first lines as fit."""
    kept = []
    for line in lines:
        room -= len(line) + 1
        if room < 0:
            break
        kept.append(line)
    return kept


def listed(heading: str, items: list[str], room: int) -> list[str]:
    """One line with as many of the items as fit, and a count of the others. No line if not even one fits."""
    line = heading + ", ".join(items)
    if len(line) < room:
        return [line] if items else []
    kept = first_lines([f"{item}," for item in items], room - len(heading) - len(f"+{len(items)}") - 1)
    return [f"{heading}{' '.join(kept)} +{len(items) - len(kept)}"] if kept else []
