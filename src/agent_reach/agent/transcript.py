"""A conversation that a front end keeps, and sends whole with each message.

It holds only words. So where it goes on from the session's last reply, the session's own history is used, which also
has the calls, their results and the model's reasoning. Any other transcript replaces that history.
"""

import re
import time
from dataclasses import dataclass

from agent_reach.agent import identifiers
from agent_reach.agent.history import Answered, ChatMessage, History
from agent_reach.core.ids import first_id_at
from agent_reach.core.jsontext import fingerprint

#: The same request within this time may be a client's retry, so the model is told what was written for it.
RETRY_S = 1800
MAX_NAMED_CALLS = 20
_ACTION_ID = re.compile(r"\bact_[0-9a-f]{25}\b")


@dataclass(frozen=True, slots=True)
class Transcript:
    """A front end's instructions, the messages before the latest, and the latest, which is the user's."""

    instructions: str
    earlier: list[ChatMessage]
    message: str

    @property
    def said(self) -> list[str]:
        """The user's messages."""
        return [*(each.text for each in self.earlier if each.by == "user"), self.message]

    @property
    def session(self) -> str:
        """A name that stays the same as the conversation grows."""
        return f"chat_{fingerprint(self.said[0].strip())[:24]}"

    def history_from(self, stored: History) -> History:
        """The history to which the latest message is to be added."""
        last = stored.answered or Answered()
        request = _hash([*self.earlier, ChatMessage("user", self.message)])
        if last.with_reply == _hash(self.earlier):
            stored.answered = Answered(request)
            return stored
        named = [found for each in self.earlier if each.by == "model" for found in _ACTION_ID.findall(each.text)]
        recent = first_id_at("act", time.time() - RETRY_S)
        written = [each for each in last.writes if each > recent] if last.request == request else []
        return History(
            messages=[*self.earlier],
            open=dict.fromkeys([*named[-MAX_NAMED_CALLS:], *written], ""),
            given=identifiers.remember([], [key for each in self.earlier for key in identifiers.given_in(each.text)]),
            traces=stored.traces,
            secrets=stored.secrets,
            answered=Answered(request, writes=written),
        )

    def close(self, history: History, reply: str) -> None:
        """Notes what the front end was given, which it will send back."""
        if history.answered:
            said = [*self.earlier, ChatMessage("user", self.message), ChatMessage("model", reply)]
            history.answered.with_reply = _hash(said)


def _hash(messages: list[ChatMessage]) -> str:
    return fingerprint([(each.by, each.text.strip()) for each in messages])
