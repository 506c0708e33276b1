"""What the loop tells of a message while it works on it."""

from msgspec.structs import replace

from agent_reach.catalog.formats.base import EarlyStop
from agent_reach.core.action import Action
from agent_reach.core.messages import Translator
from agent_reach.credentials.secrets import Secrets
from agent_reach.credentials.text_stream import MaskedText


class ChatListener:
    """Hears nothing. A door that shows more than the outcome subclasses it. Its methods must not block."""

    #: Whether the model is asked to stream. If not, `on_text` is given each turn's words at once.
    streams = False

    def on_text(self, delta: str) -> None:
        """More of the model's words, masked."""

    def on_call(self, action: Action) -> None:
        """A call has a new status."""

    def on_turn_end(self, tokens: dict[str, int | None], early_stop: EarlyStop | None) -> None:
        """The model has stopped, after an answer or a round of calls."""


class TurnText:
    """Passes one turn's words to a listener: masked, and without the white space that a reply loses at its ends."""

    def __init__(self, listener: ChatListener, secrets: Secrets) -> None:
        self._listener = listener
        self._masked = MaskedText(secrets)
        self._received = 0
        self._space: str | None = None

    def add(self, piece: str) -> None:
        self._received += len(piece)
        self._pass_on(self._masked.add(piece))

    def end(self, whole: str, *, goes_on: bool) -> None:
        """`whole` is the turn's text, of which a server may have streamed all or none."""
        self.add(whole[self._received :])
        self._pass_on(self._masked.end())
        if goes_on and self._space:
            self._listener.on_text(self._space)

    def _pass_on(self, text: str) -> None:
        text = text.lstrip() if self._space is None else self._space + text
        if words := text.rstrip():
            self._listener.on_text(words)
        if text:
            self._space = text[len(words) :]


class CallStatuses:
    """Tells a listener of each status of a call once, however often it is tried."""

    def __init__(self, listener: ChatListener, say: Translator) -> None:
        self._listener = listener
        self._say = say
        self._told: dict[str, str] = {}

    def on_send(self, action: Action) -> None:
        self.on_answer(replace(action.copy(), status="running", summary=self._say("running", id=action.action_id)))

    def on_answer(self, action: Action) -> None:
        if self._told.get(action.action_id) != action.status:
            self._told[action.action_id] = action.status
            self._listener.on_call(action)
