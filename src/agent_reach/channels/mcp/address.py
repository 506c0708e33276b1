"""Where an MCP server is: at a URL, or behind a command."""

import re
from typing import Self

from pydantic import Field, model_validator
from yarl import URL

from agent_reach.core.model import HttpUrl, Model, Text

_SECRET_NAME = re.compile(r"KEY|TOKEN|SECRET|PASSW|CREDENTIAL|(?:^|_)(?:PASS|PAT|AUTH)$", re.IGNORECASE)


class McpAddress(Model):
    """The `mcp` key of a registry entry: a server's URL, or the command that starts it."""

    url: HttpUrl | None = None
    command: tuple[Text, ...] = ()
    env: dict[str, Text] = Field(default_factory=dict, repr=False)
    cwd: Text = ""

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.url) == bool(self.command):
            raise ValueError("needs either url or command")
        if self.url and (self.env or self.cwd):
            raise ValueError("env and cwd go with command, not with url")
        try:
            URL(self.url or "")
        except ValueError:
            raise ValueError("url: its host or port is not valid") from None
        return self

    def secrets(self) -> list[str]:
        return [value for name, value in self.env.items() if _SECRET_NAME.search(name)]
