"""A conversation, in no vendor's form. The store keeps it as JSON, so a field may be added but never renamed."""

from typing import Any, Literal

import msgspec

from agent_reach.core.action import Action


class ChatStep(msgspec.Struct, omit_defaults=True):
    """A call together with its result, so that nothing can part them."""

    id: str
    name: str
    args: dict[str, Any]
    result: str = ""
    action_id: str | None = None
    status: str = "unknown"
    #: What the server attached to the call and wants back, such as a signature.
    carried: dict[str, Any] = {}

    def take(self, action: Action) -> None:
        self.result = action.summary
        self.action_id = action.action_id
        self.status = action.status


class ChatMessage(msgspec.Struct, omit_defaults=True):
    """One of the model's that has steps is a round."""

    by: Literal["user", "model", "gateway"]
    text: str = ""
    steps: list[ChatStep] = []
    #: The model's reasoning, which some servers want back with its calls.
    carried: dict[str, Any] = {}


class History(msgspec.Struct, omit_defaults=True):
    messages: list[ChatMessage] = []
    #: Stands for the messages that are gone.
    note: str = ""
    calls_since_note: int = 0
    #: The status that the model last saw of each call that was still open.
    open: dict[str, str] = {}
    #: Names, the latest first: the tools that the model called or looked up, and those last found for the user.
    used: list[str] = []
    found: list[str] = []
    #: The identifiers that users and results gave, the latest last.
    given: list[str] = []
    #: The trace and the start of a round whose calls are on their way.
    sending: tuple[str, float] | None = None
    #: The traces of its latest turns, in whose events a user's words may stand.
    traces: list[str] = []
    #: The secrets that the model gave or was shown. With any, the store gets only `sealed`: all of this, encrypted.
    secrets: list[str] = []
    sealed: str | None = None

    @property
    def rounds(self) -> list[int]:
        return [at for at, message in enumerate(self.messages) if message.steps]

    @property
    def steps(self) -> list[ChatStep]:
        return [step for message in self.messages for step in message.steps]
