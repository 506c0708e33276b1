"""What a model is shown of a result that is too long to show whole, and the calls that fetch the rest."""

from typing import Any

from agent_reach.arguments.schema import SchemaNode
from agent_reach.core.jsontext import as_text
from agent_reach.results.digest.excerpts import stretch
from agent_reach.results.digest.fields import is_keyed
from agent_reach.results.digest.hints import Hints
from agent_reach.results.digest.record import only_row, outline
from agent_reach.results.digest.section import Section
from agent_reach.results.digest.table import Table


def digest(value: Any, node: SchemaNode | None, hints: Hints, room: int) -> Section:
    """`node` is the value's schema, which says what its fields are where their names do not."""
    if not isinstance(value, list | dict) or not value:
        return stretch(as_text(value), 0, room, hints)[1]
    if isinstance(value, dict) and not is_keyed(value):
        return outline(value, (), node, hints, room)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        return only_row(value, (), node, hints, room)
    return Table(value, (), node, hints, room).section(room)
