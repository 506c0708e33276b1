"""What is searched of a tool. `avoid` is left out: it tells what the tool does not do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.core.names import spell_out

MAX_EXAMPLES = 20
MAX_FIELD = 20_000
MAX_PASSAGE = 500


@dataclass(frozen=True, slots=True)
class SearchDocument:
    """The searchable text of one tool: fields for BM25, and passages to embed."""

    compiled: CompiledTool
    #: Each field's text, in the order of `WEIGHTS`.
    fields: tuple[str, ...]
    #: The texts whose meanings are blended into the tool's, each with its weight.
    passages: tuple[tuple[str, float], ...]


#: How much a word counts in the name, the description, the examples, the parameters and the README.
WEIGHTS = (2.0, 1.0, 0.7, 0.4, 0.4)


def document_of(compiled: CompiledTool, learned: Sequence[str]) -> SearchDocument:
    tool = compiled.tool
    parameters = list(_parameters(compiled.shown_schema))
    examples = [*tool.examples, *learned]
    fields = (
        " ".join([tool.name, *tool.aliases]),
        tool.description,
        "\n".join(examples),
        "\n".join(" ".join(each) for each in parameters),
        compiled.readme,
    )
    details = "; ".join(description or spell_out(name) for name, description, _ in parameters)
    passages = [(f"{spell_out(tool.name)}: {tool.description} {details}".strip(), 2.0)]
    passages += [(example, 1.0) for example in examples[-MAX_EXAMPLES:]]
    if compiled.readme:
        passages.append((compiled.readme, 1.0))
    return SearchDocument(
        compiled,
        tuple(text[:MAX_FIELD] for text in fields),
        tuple((text[:MAX_PASSAGE], weight) for text, weight in passages if text.strip()),
    )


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
