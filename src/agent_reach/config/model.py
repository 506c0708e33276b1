"""The language model that the agent loop talks to."""

from typing import Any, Literal

from pydantic import Field, field_validator

from agent_reach.core.jsontext import plain
from agent_reach.core.model import Count, HttpUrl, Model, Name, Positive
from agent_reach.credentials.settings import HeaderValue

#: The fields of a request that the loop fills in, or that would have the server keep the conversation in its place.
_THE_LOOPS_OWN = (
    "model",
    "messages",
    "input",
    "system",
    "instructions",
    "tools",
    "stream",
    "conversation",
    "previous_response_id",
    "background",
)


class ModelSettings(Model):
    """The `model` key: the model's endpoint, and the limits of one turn."""

    protocol: Literal["openai", "responses", "anthropic"] = "openai"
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
    #: More fields for each request. One that is None is left out.
    params: dict[str, Any] = Field(default_factory=dict, repr=False)

    @field_validator("params")
    @classmethod
    def _leave_the_conversation_alone(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name in _THE_LOOPS_OWN:
            if name in params:
                raise ValueError(f'"{name}" cannot be set, since the gateway keeps the conversation itself')
        return dict(plain(params))
