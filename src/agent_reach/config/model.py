"""The language model that the agent loop talks to."""

from typing import Literal

from pydantic import Field

from agent_reach.config.credentials import HeaderValue
from agent_reach.core.model import Count, HttpUrl, Model, Name


class ModelSettings(Model):
    protocol: Literal["openai", "anthropic"] = "openai"
    base_url: HttpUrl | None = None
    name: Name
    api_key: HeaderValue = Field(default="", repr=False)
    max_steps: Count = 5
    max_tools: Count = 10
    context_chars: Count = 24000
