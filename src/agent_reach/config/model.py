"""The language model that the agent loop talks to."""

from typing import Literal

from pydantic import Field

from agent_reach.core.model import Count, HttpUrl, Model, Name, Positive
from agent_reach.credentials.settings import HeaderValue


class ModelSettings(Model):
    """The `model` key: the model's endpoint, and the limits of one turn."""

    protocol: Literal["openai", "anthropic"] = "openai"
    base_url: HttpUrl | None = None
    name: Name
    api_key: HeaderValue = Field(default="", repr=False)
    #: Turns of the model's for one message.
    max_steps: Count = 5
    max_tools: Count = 10
    context_chars: int = Field(default=24000, ge=1000)
    #: For one answer. Unset, it is the server's own limit, or 4096 where the protocol needs one.
    max_tokens: Count | None = None
    #: Seconds for one answer, with its retries.
    timeout: Positive = 120
