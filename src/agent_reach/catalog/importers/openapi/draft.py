"""A tool while its arguments are being collected."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class ToolDraft:
    """The `execution` and input schema of an operation's tool, to which parameters and the body add arguments."""

    execution: dict[str, Any]
    schema: dict[str, Any] = field(default_factory=lambda: {"type": "object", "properties": {}, "required": []})

    def add(self, place: str, name: str, schema: dict[str, Any], required: bool, style: dict[str, Any]) -> str:
        """Adds an argument and gives its name, which is prefixed with its location if the plain one is taken."""
        argument = name
        while argument in self.schema["properties"]:
            argument = f"{place}_{argument}"
        self.schema["properties"][argument] = schema
        self.schema["required"] += [argument] if required else []
        if place != "body" or argument != name or style:
            self.execution["parameters"][argument] = {"in": place, "name": name, **style}
        return argument

    def place_of(self, argument: str) -> tuple[str, str]:
        """Its location, which for a field of the body is the body's type, and its name there."""
        placement = self.execution["parameters"].get(argument, {"in": "body", "name": argument})
        if placement["in"] != "body":
            return placement["in"], placement["name"]
        return "json" if self.execution.get("body_type") == "json" else "form", placement["name"]

    def unlist(self, argument: str) -> None:
        """Makes an argument optional, and keeps it from the model."""
        schema = self.schema
        schema["properties"][argument] = {**schema["properties"][argument], "x-unlisted": True}
        for part in (schema, *schema.get("anyOf", ())):
            part["required"] = [name for name in part["required"] if name != argument]
        for name, needs in schema.get("dependentRequired", {}).items():
            schema["dependentRequired"][name] = [each for each in needs if each != argument]
