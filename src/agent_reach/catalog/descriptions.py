"""Advice on descriptions that make a tool hard to find or to choose."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.search.words import terms

#: Tools named for each kind of weakness. The rest are counted.
MAX_NAMED = 10
#: The share of their words that two descriptions have in common when they are too alike.
ALIKE = 0.75
MAX_HOLDERS = 50
MAX_COMPARED = 8


def weak_descriptions(compiled_tools: Sequence[CompiledTool]) -> Iterator[str]:
    kinds = {
        "no description": [
            (each, "it has no description; say what it does")
            for each in compiled_tools
            if not each.tool.description.strip()
        ],
        "no examples": [
            (each, "it has no examples; add a few questions that it answers")
            for each in compiled_tools
            if not each.tool.examples
        ],
        "no limits stated": [
            (each, "it states no limits; say in avoid when not to use it")
            for each in compiled_tools
            if not each.tool.avoid
        ],
        "undescribed parameters": [
            (each, f"undescribed parameters: {_some(names)}")
            for each in compiled_tools
            if (names := _undescribed(each))
        ],
        "a description too alike to another": [
            (each, f"it and {earlier.tool.name} are described too alike; say what sets them apart")
            for each, earlier in _alike(compiled_tools)
        ],
    }
    for kind, found in kinds.items():
        yield from (f"{compiled.place}: {advice}" for compiled, advice in found[:MAX_NAMED])
        if (rest := len(found) - MAX_NAMED) > 0:
            yield f"{rest} more {'tool has' if rest == 1 else 'tools have'} {kind}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + (", …" if len(names) > MAX_NAMED else "")


def _undescribed(compiled: CompiledTool) -> list[str]:
    """Of the parameters that a model has to fill in. One that refers to another schema is described there."""
    return [
        name
        for name, schema in compiled.shown_schema["properties"].items()
        if name != compiled.tool.permission.scope_arg
        and not (isinstance(schema, dict) and (schema.get("description") or "$ref" in schema))
    ]


def _alike(compiled_tools: Sequence[CompiledTool]) -> Iterator[tuple[CompiledTool, CompiledTool]]:
    """Each tool that is too like an earlier one, with that one.

    Two alike descriptions must share one of their rarest words, so only those are looked up and no tool is compared
    with all the others.
    """
    words = [frozenset(terms(compiled.tool.description)) for compiled in compiled_tools]
    frequency = Counter(chain.from_iterable(words))
    holders: dict[str, list[int]] = {}
    for number, own in enumerate(words):
        rarest = sorted(own, key=lambda word: (frequency[word], word))[: len(own) - math.ceil(ALIKE * len(own)) + 1]
        near = Counter(chain.from_iterable(holders.get(word, [])[-MAX_HOLDERS:] for word in rarest))
        for other, _ in near.most_common(MAX_COMPARED):
            shared = len(own & words[other])
            if shared >= ALIKE * (len(own) + len(words[other]) - shared):
                yield compiled_tools[number], compiled_tools[other]
                break
        for word in rarest:
            holders.setdefault(word, []).append(number)
