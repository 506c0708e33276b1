"""Marks the argument in which an operation that stores a secret takes it. Its name is often just `data`."""

import re
from typing import Any

from agent_reach.catalog.policy.merging import value_at
from agent_reach.core.names import spell_out

_HOLDER = re.compile(r"(?:^| )(?:value|data|plaintext|secret string)$")


def with_secret_values(declaration: dict[str, Any]) -> dict[str, Any]:
    """An object with fields of its own is only an envelope, which whoever approves the call must be able to read."""
    properties = value_at(declaration, "input_schema.properties")
    if not isinstance(properties, dict):
        return declaration
    marked = {
        name: {**schema, "writeOnly": True}
        for name, schema in properties.items()
        if _HOLDER.search(spell_out(name)) and isinstance(schema, dict) and not {"properties", "$ref"} & schema.keys()
    }
    return {**declaration, "input_schema": {**declaration["input_schema"], "properties": properties | marked}}
