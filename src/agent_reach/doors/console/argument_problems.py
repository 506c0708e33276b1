"""Why a call from the form was refused, by field, with the fields' labels and in the browser's language."""

import re
from contextlib import suppress
from functools import partial
from typing import Any

from agent_reach.arguments.walk import leading_name
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.action import Action
from agent_reach.core.budget import TooCostly
from agent_reach.core.messages import Language, Translator
from agent_reach.doors.console.fields import OTHERS, FormField, takes_others
from agent_reach.doors.console.problems import Problem
from agent_reach.doors.console.visit import Visit


class LabellingTranslator(Translator):
    """A translator whose sentences call an argument by its label, and which remembers the argument of each."""

    def __init__(self, language: Language, fields: dict[str, FormField]) -> None:
        super().__init__(language)
        self._fields = fields
        self._subjects: list[tuple[str, FormField]] = []

    def __call__(self, key: str, /, **values: object) -> str:
        path = str(values.get("path", ""))
        name = leading_name(path, self._fields)
        if name is None:
            return super().__call__(key, **values)
        field = self._fields[name]
        sentence = super().__call__(key, **{**values, "path": field.title + path.removeprefix(name)})
        self._subjects.append((sentence, field))
        return sentence

    def subject_of(self, error: str) -> FormField | None:
        """An error may go on from a sentence, as to quote the value."""
        return next((field for sentence, field in self._subjects if error.startswith(sentence)), None)


async def problems_of_call(
    visit: Visit, compiled: CompiledTool, fields: list[FormField], args: dict[str, Any], refused: Action
) -> list[Problem]:
    """The call's own message is one text for a model, in the gateway's language, so the schema's is worded again."""
    stages = [mark["stage"] for mark in refused.timeline if not mark["ok"]]
    problems = []
    if stages == ["arguments"]:
        worded = partial(_against_the_schema, visit, compiled, fields, args, refused)
        with suppress(TooCostly):
            problems = await visit.gateway.runtime.fair_work.run(visit.caller.key, worded, is_long=True)
    return problems or [_as_told(refused.error["message"] if refused.error else refused.summary, fields)]


def _against_the_schema(
    visit: Visit, compiled: CompiledTool, fields: list[FormField], args: dict[str, Any], refused: Action
) -> list[Problem]:
    say = LabellingTranslator(visit.page.words.language, {each.name: each for each in fields})
    arguments = compiled.arguments
    repaired = arguments.repair(args, say, visit.gateway.snapshot.now)
    recorded = refused.args if isinstance(refused.args, dict) else {}
    filled_in = {name: value for name, value in recorded.items() if arguments.root.names(name)}
    errors = [*repaired.errors, *arguments.validate(filled_in | repaired.args, say)]
    elsewhere = OTHERS if takes_others(compiled) and visit.form_value(OTHERS) else None
    subjects = ((error, say.subject_of(error)) for error in errors)
    return [Problem(field.key if field else elsewhere, visit.gateway.secrets.text(error)) for error, field in subjects]


def _as_told(message: str, fields: list[FormField]) -> Problem:
    """A channel's or a guard's own sentence. It is about the argument that it starts with, if any."""
    for each in sorted(fields, key=lambda each: -len(each.name)):
        if re.match(rf"{re.escape(each.name)}(?!\w)", message):
            return Problem(each.key, each.title + message.removeprefix(each.name))
    return Problem(None, message)
