"""What is searched of a tool. `avoid` is left out: it tells what the tool does not do."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.search.effects import Effect, tool_effect
from agent_reach.core.names import spell_out

MAX_EXAMPLES = 20
MAX_FIELD = 20_000
MAX_PASSAGE = 500
#: How much a word counts in the name, the description, the examples, the parameters, the README, and the tags and path.
WEIGHTS = (2.0, 1.0, 0.7, 0.4, 0.4, 0.5)
_ORIGIN = re.compile(r"^[a-z]+://[^/]*|^\{\{.*?\}\}")
_SLOT = re.compile(r"\{+[^{}]*\}+")
_WORDS = re.compile(r"[^\d]{1,40}")
_MARKUP = re.compile(r"</?[a-z]+(?: [^<>]*)?>|\]\([^()\s]*\)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[。\n]")
_DEPRECATED = re.compile(r"\W*(?:deprecated|已废弃|已弃用)\W*", re.I)


@dataclass(frozen=True, slots=True)
class RoutePath:
    """The path of an HTTP tool, and its words. They are all empty for any other tool."""

    text: str
    #: Its words, without the slots.
    words: str
    #: The words before each slot, which name the things whose ids it takes.
    identified: str
    #: The words of its last segment, unless that is a slot.
    last: str


@dataclass(frozen=True, slots=True)
class SearchDocument:
    """The searchable text of one tool: fields for BM25, passages to embed, and what kind of tool it is."""

    compiled: CompiledTool
    #: Each field's text, in the order of `WEIGHTS`.
    fields: tuple[str, ...]
    #: The texts whose meanings are blended into the tool's, each with its weight.
    passages: tuple[tuple[str, float], ...]
    #: The first sentence of its description.
    summary: str
    path: RoutePath
    effect: Effect
    deprecated: bool


def document_of(compiled: CompiledTool, learned: Sequence[str]) -> SearchDocument:
    tool = compiled.tool
    method, path = _route(tool.execution or {})
    deprecation = _DEPRECATED.match(tool.description)
    description = _MARKUP.sub(" ", tool.description[deprecation.end() if deprecation else 0 :][:MAX_FIELD]).strip()
    if path and description.startswith(f"{method} /"):  # all that is known of an operation with no summary
        description = ""
    summary = _SENTENCE_END.split(description, maxsplit=1)[0]
    route_path = _route_path(path)
    parameters = list(_parameters(compiled.shown_schema))
    examples = [*tool.examples, *learned]
    fields = (
        " ".join([tool.name, *tool.aliases]),
        description,
        "\n".join(examples),
        "\n".join(" ".join(each) for each in parameters),
        compiled.readme,
        " ".join([*tool.tags, route_path.words]).strip(),
    )
    details = "; ".join(about or spell_out(name) for name, about, _ in parameters)
    passages = [(f"{spell_out(tool.name)}: {description} {details}".strip(), 2.0)]
    if path:  # an API's reference text is long, and mostly about other things than what the operation is for
        passages.append((f"{spell_out(tool.name)}: {summary}".strip(), 2.0))
    passages += [(example, 1.0) for example in examples[-MAX_EXAMPLES:]]
    if compiled.readme:
        passages.append((compiled.readme, 1.0))
    return SearchDocument(
        compiled,
        tuple(text[:MAX_FIELD] for text in fields),
        tuple((text[:MAX_PASSAGE], weight) for text, weight in passages if text.strip()),
        summary,
        route_path,
        tool_effect(tool.name, summary[:MAX_PASSAGE], method, path, writes=tool.writes),
        deprecation is not None or "deprecated" in tool.name.lower(),
    )


def _route(execution: dict[str, Any]) -> tuple[str, str]:
    """The method and the path of an HTTP tool. The origin and the query say nothing of what it does."""
    if execution.get("channel") != "http":
        return "", ""
    path = _ORIGIN.sub("", str(execution.get("endpoint", ""))).partition("?")[0]
    return str(execution.get("method", "GET")).upper(), path.rstrip("/") or "/"


def _route_path(path: str) -> RoutePath:
    segments = path.split("/")
    identified = [segment for segment, following in pairwise(segments) if "{" in following]
    return RoutePath(path, _path_words(segments), _path_words(identified), _path_words(segments[-1:]))


def _path_words(segments: Sequence[str]) -> str:
    """A segment with a digit, or a very long one, is a version, an id or a key. A search must never confirm a key."""
    return spell_out(" ".join(filter(_WORDS.fullmatch, (_SLOT.sub("", each) for each in segments))))


def _parameters(schema: Any, depth: int = 0) -> Iterator[tuple[str, str, str]]:
    """Each parameter's name, its description, and the other words for it and its values."""
    if not isinstance(schema, dict) or depth > 3:
        return
    for name, each in schema.get("properties", {}).items():
        if isinstance(each, dict):
            others = [each.get(keyword, "") for keyword in ("enum", "x-aliases", "x-labels")]
            yield name, str(each.get("description", "")), " ".join(map(str, others))[:MAX_PASSAGE]
            yield from _parameters(each, depth + 1)
            yield from _parameters(each.get("items"), depth + 1)
