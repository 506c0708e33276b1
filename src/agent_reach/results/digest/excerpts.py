"""A stretch of a long text, with the call that continues it. Stretches neither overlap nor leave a gap."""

from agent_reach.core.jsontext import dumps
from agent_reach.results.digest.fields import Path, expression_of, label_of
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.section import Section, size_of


def stretch(text: str, start: int, room: int, hints: Hints, length: int | None = None) -> tuple[str, Section]:
    """The text from `start`, as it is, and the section that shows it. It has `length` characters if they fit."""
    total = len(text)
    longest = [_heading(hints, total, total - 1, total), hints.read_on("", total)]
    fitting = max(room - size_of(longest) - 1, 0)
    end = start + min(length, fitting) if length else _at_a_break(text, start, start + fitting)
    if end >= total or (not length and total - start <= fitting + len(longest[1])):
        end = total
    section = Section([_heading(hints, start, end, total), text[start:end]])
    if end < total:
        section.hints.append(hints.read_on("", end))
    return text[start:end], section


def beginning(text: str, path: Path, room: int, hints: Hints) -> Section:
    """A field's text on one line, quoted so that it cannot pass for other fields."""
    whole = f"{label_of(path)}: {dumps(text[:room])}"
    if len(whole) < room:
        return Section([whole])
    expression = expression_of(path)
    label = hints.say("text_begins", path=label_of(path), count=len(text))
    fitting = room - size_of([label, hints.read_on(expression, len(text))])
    end = max(fitting, 0)
    while end and (excess := len(dumps(text[:end])) - fitting) > 0:
        end = max(end - max(excess // 6, 1), 0)  # an escape has at most six characters
    end = _at_a_break(text, 0, end)
    return Section([label + dumps(text[:end])], [hints.read_on(expression, end)])


def _heading(hints: Hints, start: int, end: int, total: int) -> str:
    return hints.say("text_ends" if end == total else "text_part", start=start, end=end, count=total)


def _at_a_break(text: str, start: int, end: int) -> int:
    """Just after a line or a word that ends shortly before `end`, if one does."""
    earliest = end - (end - start) // 8
    return text.rfind("\n", earliest, end) + 1 or text.rfind(" ", earliest, end) + 1 or end
