"""A conversation, in no vendor's form. The store keeps it as JSON, so a field may be added but never renamed."""

from typing import Any, Literal

import msgspec

from agent_reach.core.action import Action


class ChatStep(msgspec.Struct, omit_defaults=True):
    """One tool call together with its result, so that shortening a history cannot separate them."""

    id: str
    name: str
    args: dict[str, Any]
    result: str = ""
    action_id: str | None = None
    status: str = "unknown"
    #: What the server attached to the call and wants back, such as a signature.
    carried: dict[str, Any] = {}

    def set_result(self, action: Action) -> None:
        self.result = action.summary
        self.action_id = action.action_id
        self.status = action.status


class ChatMessage(msgspec.Struct, omit_defaults=True):
    """One message, from the user, the model or the gateway. A model's message that has steps is called a round."""

    by: Literal["user", "model", "gateway"]
    text: str = ""
    steps: list[ChatStep] = []
    #: What the server sent with the turn, such as its reasoning. It goes back untouched for as long as the turn does.
    carried: dict[str, Any] = {}

    @property
    def carries(self) -> bool:
        return bool(self.carried) or any(step.carried for step in self.steps)


class Answered(msgspec.Struct, omit_defaults=True):
    """A request of a front end that keeps the conversation itself, by which a later one is recognised."""

    #: Hashes of its messages: as they came, and with the reply.
    request: str = ""
    with_reply: str = ""
    idempotency_key: str | None = None
    #: The action ids of the writes that were made for it. With any, its reply is kept, to be given to a retry.
    writes: list[str] = []
    reply: str = ""


class History(msgspec.Struct, omit_defaults=True):
    """A session's messages, and the state that the agent loop keeps between them."""

    messages: list[ChatMessage] = []
    #: A summary of the messages that were dropped.
    note: str = ""
    calls_since_note: int = 0
    #: What the model last saw of each call that was still open: its status, and a "+" for each person's note.
    open: dict[str, str] = {}
    #: Names, the latest first: the tools that the model called or looked up, and those last found for the user.
    used: list[str] = []
    found: list[str] = []
    #: The tools that the last request offered, in its order.
    offered: list[str] = []
    #: A hash of the protocol, server and name of the model that wrote the turns.
    model: str = ""
    #: A front end's latest request, and those before it that made writes. Conversations that begin alike share these.
    answered: Answered | None = None
    answered_before: list[Answered] = []
    #: The identifiers that users and results gave, the latest last.
    given: list[str] = []
    #: The trace id and start time of a round whose calls are in flight.
    sending: tuple[str, float] | None = None
    #: The traces of the latest turns. Their events may quote the user, so they are masked when a secret turns up.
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
