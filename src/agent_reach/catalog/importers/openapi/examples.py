"""A document's examples, as many and as long as help a model."""

from collections.abc import Iterator
from typing import Any

from agent_reach.arguments.secret_fields import conceal, conceal_text
from agent_reach.arguments.subschemas import rewritten
from agent_reach.catalog.importers.openapi.document import OpenApiDocument
from agent_reach.core.jsontext import dumps, leaves_of, plain

MAX_EXAMPLES = 3
#: For all the examples of one schema, as JSON.
MAX_CHARS = 400
#: What generators write where the author gave no example.
_PLACEHOLDERS: tuple[Any, ...] = (None, "", "string", [], {}, ["string"])


def examples_in(document: OpenApiDocument, holder: dict[str, Any]) -> Iterator[Any]:
    """The values that a schema, a parameter or a media type gives as examples."""
    for key in ("example", "x-example"):
        if key in holder:
            yield holder[key]
    for listed in (holder.get("examples"), holder.get("x-examples")):
        if isinstance(listed, list):
            yield from listed
        elif isinstance(listed, dict):
            for each in document.resolve(listed).values():
                yield document.resolve(each).get("value") if isinstance(each, dict) else each


def fit_to_show(values: list[Any]) -> list[Any]:
    """Whole ones only, since a model would copy one that was cut."""
    shown: list[Any] = []
    for value in values:
        try:
            value = plain(value)
        except ValueError:
            continue
        text = dumps([*shown, value])
        is_useful = value not in _PLACEHOLDERS and value not in shown and '"$ref"' not in text
        if is_useful and len(text) <= MAX_CHARS and not _holds_secret(value):
            shown.append(value)
        if len(shown) == MAX_EXAMPLES:
            break
    return shown


def _holds_secret(value: Any) -> bool:
    texts = (each for each in leaves_of(value) if isinstance(each, str))
    return conceal(value) is not value or any(conceal_text(each) != each for each in texts)


def without_examples(schema: dict[str, Any]) -> dict[str, Any]:
    return dict(rewritten(schema, lambda each: {key: value for key, value in each.items() if key != "examples"}))
