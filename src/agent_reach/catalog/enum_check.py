"""A schema's allowed values. One that is not of the declared type is listed to a model, and can never be given."""

from collections.abc import Iterator
from functools import lru_cache

from agent_reach.arguments.schema import Schema, SchemaNode
from agent_reach.arguments.wording import brief
from agent_reach.catalog.keyword_check import subschemas
from agent_reach.core.jsontext import encode
from agent_reach.core.mistakes import Alternatives, Mistake

_DATES = ("date", "date-time")


def enum_mistakes(schema: Schema) -> Iterator[tuple[Mistake, bool]]:
    """Each with whether no value at all fits. Null is passed over: it is often listed for one that may be left out."""
    text = encode(schema.document)
    for pointer, part in subschemas(schema.document) if b'"enum"' in text or b'"const"' in text else ():
        node = schema.node([pointer])
        if not (isinstance(node.options, list) and node.get("type") and node.types):
            continue
        date = node.get("format") if node.get("format") in _DATES and "string" in node.types else None
        values = [each for each in node.options if each is not None]
        misfits = [each for each in values if not _kind(node.types, date).accepts(each)]
        # A type beside a reference may narrow the values that are listed there.
        if misfits and ("enum" in part or misfits == values):
            kind = Alternatives((f"key_a_{date}",) if date else tuple(f"type_{each}" for each in node.types))
            path = ("input_schema", *map(str, pointer), "const" if "const" in part else "enum")
            yield Mistake(path, "key_misfit", {"value": brief(misfits[0]), "kind": kind}), misfits == values


@lru_cache(maxsize=64)
def _kind(types: tuple[str, ...], date: str | None) -> SchemaNode:
    return Schema({"type": list(types), **({"format": date} if date else {})}).root
