"""The result of a call as form fields: one for each value that its task will read, and one for the rest."""

from collections.abc import Iterable
from copy import deepcopy
from typing import Any

from agent_reach.core.action import Action
from agent_reach.core.errors import BadRequest
from agent_reach.core.expressions import value_at_path
from agent_reach.core.jsontext import as_text, decode, dumps
from agent_reach.core.names import normalized
from agent_reach.core.secret_names import MASK
from agent_reach.doors.console.cards import Card
from agent_reach.doors.console.rendering import ConsoleTranslator
from agent_reach.doors.console.visit import Visit
from agent_reach.tasks.needs import Need, json_type, lacking

#: A field's name is this, then its path.
PREFIX = "output."


class FaultyFields(BadRequest):
    """Raised with a message for each field that is empty or does not fit."""

    def __init__(self, errors: dict[str, str]) -> None:
        super().__init__(" ".join(errors.values()))
        self.errors = errors


async def add_to(visit: Visit, cards: Iterable[Card]) -> None:
    """Gives each card that its viewer may resolve or correct the fields to ask for."""
    for card in cards:
        card.may_correct = await visit.gateway.resolutions.may_correct(visit.caller, card.call)
        if card.may_resolve or card.may_correct:
            card.needs = await visit.gateway.tasks.needs_of(card.call)
        if card.may_correct:
            card.result_fields = _filled_in(card.call, card.needs)
        if visit.form_value("applied") == "yes":
            try:
                typed_result(visit, card.needs)
            except FaultyFields as faults:
                card.result_errors = faults.errors


def typed_result(visit: Visit, needs: list[Need]) -> Any:
    """Raises FaultyFields. A required field may be empty only if the person says that they cannot find it."""
    words = visit.page.words
    output = _whole(visit.form_value("output"), words)
    errors = {}
    for need in sorted(needs, key=lambda need: len(need.path)):
        if typed := need.path and visit.form_value(PREFIX + need.name):
            try:
                output = _with(output, need.path, _value(typed, need.type))
            except ValueError:
                errors[PREFIX + need.name] = words("result_misfit", name=need.name, kind=words.name("json", need.type))
            except TypeError:
                errors["output"] = words("not_object", name=words("result_rest"))
    if not (errors or visit.form_value("not_found")):
        missing = [need for need in needs if lacking([need], output)]
        errors = {
            PREFIX + need.name if need.path else "output": words("result_missing", name=need.name or words("result"))
            for need in missing
        }
    if errors:
        raise FaultyFields(errors)
    return output


def _whole(typed: str, words: ConsoleTranslator) -> Any:
    """JSON if it is an object or an array, and otherwise text, even if it looks like a number."""
    try:
        return decode(typed) if typed.startswith(("{", "[")) else typed or None
    except ValueError as error:
        if typed.startswith("["):
            return typed
        raise FaultyFields({"output": words("not_json", name=words("result"), why=error)}) from None


def _value(typed: str, kind: str | None) -> Any:
    """Raises ValueError. An id such as 007 or 1e5 stays as it was typed, unless another type is known to be wanted."""
    if kind == "string" or (kind is None and not typed.startswith(("{", "["))):
        return typed
    try:
        value = decode(typed if kind in (None, "array", "object") else normalized(typed))
    except ValueError:
        if kind in (None, "any"):
            return typed
        raise
    if kind not in (None, "any", json_type(value)):
        raise ValueError(kind)
    return value


def _with(output: Any, path: tuple[str, ...], value: Any) -> Any:
    """Raises TypeError if something other than an object lies on the way."""
    if not path:
        return value
    within = {} if output is None else output
    if not isinstance(within, dict):
        raise TypeError(path)
    return {**within, path[0]: _with(within.get(path[0]), path[1:], value)}


def _filled_in(call: Action, needs: list[Need]) -> dict[str, str]:
    """The recorded result, for a correction to start from. A masked value has to be typed again."""
    rest = deepcopy(call.output)
    fields = {}
    for need in sorted(needs, key=lambda need: -len(need.path)):
        within = value_at_path(rest, need.path[:-1])
        if need.path and isinstance(within, dict) and (value := within.pop(need.path[-1], None)) not in (None, MASK):
            fields[PREFIX + need.name] = as_text(value)
    return fields | {"output": "" if rest in (None, {}) else rest if isinstance(rest, str) else dumps(rest)}
