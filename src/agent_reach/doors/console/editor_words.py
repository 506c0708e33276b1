"""What the editor says of a declaration's mistakes and of another admin's changes, by the labels of its fields."""

from dataclasses import replace
from typing import Any

from agent_reach.catalog.spellings import respell
from agent_reach.catalog.three_way import KeyChange
from agent_reach.core.errors import ReachError
from agent_reach.core.jsontext import as_text
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut
from agent_reach.doors.console.declaration import Form, field_at, form_of
from agent_reach.doors.console.lists import join_list
from agent_reach.doors.console.problems import Problem
from agent_reach.doors.console.rendering import ConsoleTranslator
from agent_reach.doors.console.visit import Visit
from agent_reach.services.stored_tools import BrokenTool, place_of

MAX_QUOTED = 500


def problems_of(visit: Visit, error: ReachError, declaration: dict[str, Any], form: Form) -> list[Problem]:
    words = visit.page.words
    place = place_of(declaration)
    problems = []
    for mistake in error.mistakes:
        path = mistake.path[1:] if mistake.path[:1] == (place,) else mistake.path
        if mistake.sentence == "key_never_sent":
            path = (*path, "properties", str(mistake.values["name"]))
        field, label = field_at(path, form, words)
        text = mistake.told(Translator(words.language))
        problems.append(Problem(field, words("labelled", label=label, text=text) if label else text))
    problems = problems or [Problem(None, str(error).removeprefix(f"{place}: "))]
    return [replace(each, text=visit.gateway.secrets.text(each.text)) for each in problems]


def why_broken(visit: Visit, broken: BrokenTool) -> list[Problem]:
    declaration = respell(broken.stored.declaration)
    return problems_of(visit, broken.cause, declaration, form_of(declaration))


def told_change(change: KeyChange, words: ConsoleTranslator) -> str:
    _, label = field_at(change.path, {}, words)
    return words("labelled", label=label, text=_difference(change, words))


def clash_of(change: KeyChange, by: str | None, form: Form, words: ConsoleTranslator) -> Problem:
    field, label = field_at(change.path, form, words)
    text = words("both_changed", by=by or words("owner"), theirs=_difference(change, words))
    return Problem(field, words("labelled", label=label, text=text))


def _difference(change: KeyChange, words: ConsoleTranslator) -> str:
    if change.path[-2:-1] == ("properties",) and None in (change.before, change.after):
        return words("was_removed" if change.after is None else "was_added")
    if change.path[-2:-1] == ("required",):
        return words("set_to", after=words("quoted", text=words("yes" if change.after else "no")))
    key = "set_to" if change.before is None else "was_cleared" if change.after is None else "changed_from"
    return words(key, before=_shown(change.path, change.before, words), after=_shown(change.path, change.after, words))


def _shown(path: tuple[str, ...], value: Any, words: ConsoleTranslator) -> str:
    """A value as its field shows it."""
    match path, value:
        case ("risk" | "gate" as group,), _:
            text = words.name(group, value)
        case (*_, "type" | "format"), str():
            text = words.name("type", "text" if value == "string" else value)
        case _, list():
            text = join_list([as_text(each) for each in value])
        case _:
            text = as_text(value)
    return words("quoted", text=cut(text, MAX_QUOTED))
