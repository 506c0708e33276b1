"""Validation errors as sentences that tell a model what to change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from agent_reach.arguments.engine import MAX_ERRORS, Violation
from agent_reach.arguments.faults import faults
from agent_reach.arguments.schema import Schema
from agent_reach.arguments.secret_fields import conceal
from agent_reach.arguments.walk import Path, show_path
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import SENTENCES, Translator

_FORMAT_HINTS = {
    "time": "time (hh:mm:ss+hh:mm)",
    "date": "date (YYYY-MM-DD)",
    "date-time": "date-time (YYYY-MM-DDThh:mm:ss+hh:mm)",
}


@dataclass(frozen=True, slots=True)
class _RootValue:
    """The whole value that is being described, with its secrets masked, and what to call it in a sentence."""

    name: str
    masked: Any

    def place(self, path: Path) -> str:
        return show_path(path) or self.name

    def quote(self, path: Path) -> str:
        value = self.masked
        for step in path:
            if not isinstance(value, dict | list):  # a secret is masked whole
                break
            value = value[step] if isinstance(value, list) else value.get(str(step))  # type: ignore[index]
        return brief(value)


def brief(value: Any, limit: int = 60) -> str:
    text = dumps(value)
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def describe(schema: Schema, value: Any, say: Translator, whole: str) -> list[str]:
    """What is wrong with the value, quoting no secret. `whole` is what to call its top."""
    sentences = []
    top = _RootValue(whole, conceal(value, node=schema.root))
    for error, at in islice(faults(schema, value), MAX_ERRORS):
        sentences += _describe([error], at, say, top) if error else [say("required", path=show_path(at))]
    return sentences


def _describe(errors: Iterable[Violation], at: Path, say: Translator, top: _RootValue) -> list[str]:
    return [sentence for error in islice(errors, MAX_ERRORS) for sentence in _sentences(error, at, say, top)]


def _sentences(error: Violation, at: Path, say: Translator, top: _RootValue) -> Iterator[str]:
    rule = error.rule
    facts = error.facts
    inner = error.path
    path = (*at, *inner)
    # Of a union's branches, those that take the value's type.
    meant = [branch for branch in facts.get("context", ()) if not _wrong_type(branch, inner)]
    meant = [branch for branch in meant if not _wrong_tag(branch, inner)] or meant
    if rule == "falseSchema" and path:
        yield say("not_here", path=show_path(path)[:80])
    elif rule == "required":
        yield say("required", path=show_path((*path, str(facts["property"]))))
    elif rule in ("additionalProperties", "unevaluatedProperties"):
        yield from (say("unexpected", path=show_path((*path, name))[:80]) for name in facts["unexpected"][:MAX_ERRORS])
    elif len(meant) == 1:
        yield from _describe(meant[0], at, say, top) or [say("breaks_rule", path=top.place(path), rule=rule)]
    else:
        yield say("got", text=_requirement(rule, facts, at, inner, say, top), value=top.quote(path))


def _requirement(rule: str, facts: dict[str, Any], at: Path, path: Path, say: Translator, top: _RootValue) -> str:
    place = top.place((*at, *path))
    if "context" in facts and all(_wrong_type(each, path) for each in facts["context"]):
        rule = "type"
        facts = {"types": [name for each in facts["context"] for name in _wrong_type(each, path)]}
    if rule == "type":
        names = sorted(set(facts["types"]), key=lambda name: (name == "null", name))
        return say("type", path=place, types=say("or").join(say(f"type_{name}") for name in names))
    if rule in ("enum", "const", "constant"):
        return say("enum", path=place, options=brief(facts.get("options") or list(facts.values()), 300))
    if rule in SENTENCES and "context" not in facts:
        limit = next(iter(facts.values()), "")
        return say(rule, path=place, limit=_FORMAT_HINTS.get(limit, limit) if rule == "format" else limit)
    if rule == "anyOf":
        return say("or").join(say("comma").join(_describe(each[:3], at, say, top)) for each in facts["context"][:4])
    return say("breaks_rule", path=place, rule=rule)


def _wrong_tag(errors: list[Violation], path: Path) -> bool:
    """Whether a branch of a union failed on a member that tells the branches apart."""
    of_members = (error for error in errors if error.path[:-1] == path != error.path)
    return any(each.rule in ("const", "not") or len(each.facts.get("options", ())) == 1 for each in of_members)


def _wrong_type(errors: list[Violation], path: Path) -> list[str]:
    """The types that a branch of a union wanted, if the value's type is why it failed."""
    wrong = (error for error in errors if error.rule == "type" and error.path == path)
    return [name for error in wrong for name in error.facts["types"]]
