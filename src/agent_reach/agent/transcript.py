"""A conversation that a front end keeps, and sends whole with each message.

It holds only words. So where it goes on from the session's last reply, the session's own history is used, which also
has the calls, their results and the model's reasoning. Any other transcript replaces that history.
"""

import re
import time
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate

from agent_reach.agent import identifiers
from agent_reach.agent.context_window import retold
from agent_reach.agent.history import Answered, ChatMessage, History
from agent_reach.core.ids import first_id_at
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.messages import Translator
from agent_reach.credentials.secrets import Secrets

#: The same request within this time may be a client's retry, so the model is told what was written for it.
RETRY_S = 1800
MAX_NAMED_CALLS = 20
MAX_ANSWERS = 20
#: Of a long transcript only the end is read: this many times `context_chars`.
WINDOWS = 4
_ACTION_ID = re.compile(r"\bact_[0-9a-f]{25}\b")


@dataclass(frozen=True)
class Transcript:
    """A front end's instructions, the messages before the latest, and the latest, which is the user's."""

    instructions: str
    earlier: list[ChatMessage]
    message: str
    has_tools: bool = True
    #: What may mark a request as a retry: its key, or its client's own word.
    idempotency_key: str | None = None
    is_retry: bool = False

    @property
    def said(self) -> list[str]:
        """The user's messages."""
        return [*(each.text for each in self.earlier if each.by == "user"), self.message]

    @property
    def session(self) -> str:
        """A name that stays the same as the conversation grows."""
        return f"chat_{fingerprint(self.said[0].strip())[:24]}"

    def masked(self, secrets: Secrets) -> "Transcript":
        instructions, message, *texts = secrets.scrub(
            [self.instructions, self.message, *(each.text for each in self.earlier)]
        )
        earlier = [ChatMessage(each.by, text) for each, text in zip(self.earlier, texts, strict=True)]
        return replace(self, instructions=instructions, earlier=earlier, message=message)

    def reply_to_retry(self, stored: History) -> str | None:
        """The reply that this request already has, if answering it again could repeat a write."""
        last = self._earlier_answer(stored)
        if last is None:
            return None
        if self.idempotency_key:
            return last.reply if last.idempotency_key == fingerprint(self.idempotency_key) else None
        return last.reply if self.is_retry and self._recent_writes(stored) else None

    def take_up(self, stored: History) -> bool:
        """Readies the session's own history for the latest message, if it is this conversation's."""
        last = stored.answered or Answered()
        is_asked_again = bool(self.earlier) and last.request == self._request
        if not (is_asked_again or last.with_reply == _hash(self.earlier)):
            return False
        if is_asked_again:  # for another reply, so the last one goes
            del stored.messages[max((at for at, each in enumerate(stored.messages) if each.by == "user"), default=0) :]
        answered = self._being_answered(stored)
        stored.answered_before = _with_writes(stored)
        stored.answered = answered
        stored.open |= dict.fromkeys(answered.writes, "")
        return True

    def as_history(self, stored: History, context_chars: int, say: Translator) -> History:
        """A history of these messages, to take the place of the stored one."""
        totals = accumulate(len(each.text) for each in reversed(self.earlier))
        count = 1 + sum(total <= WINDOWS * context_chars for total in totals)
        messages = self.earlier[-count:]
        named = [found for each in messages if each.by == "model" for found in _ACTION_ID.findall(each.text)]
        lead = next((at for at, each in enumerate(messages) if each.by == "user"), len(messages))
        answered = self._being_answered(stored)
        return History(
            messages=[*(retold(each, say) for each in messages[:lead]), *messages[lead:]],  # the user must begin
            open=dict.fromkeys([*named[-MAX_NAMED_CALLS:], *answered.writes], ""),
            given=identifiers.remember([], [key for each in messages for key in identifiers.given_in(each.text)]),
            traces=stored.traces,
            secrets=stored.secrets,
            answered=answered,
            answered_before=_with_writes(stored),
        )

    def close(self, history: History, reply: str, *, is_final: bool) -> None:
        """Notes what the front end was given, which it will send back."""
        if answered := history.answered:
            answered.with_reply = _hash([*self.earlier, ChatMessage("user", self.message), ChatMessage("model", reply)])
            answered.reply = reply if answered.writes and is_final else ""

    @cached_property
    def _request(self) -> str:
        return _hash([*self.earlier, ChatMessage("user", self.message)])

    def _earlier_answer(self, stored: History) -> Answered | None:
        return next((each for each in reversed(_with_writes(stored)) if each.request == self._request), None)

    def _recent_writes(self, stored: History) -> list[str]:
        last = self._earlier_answer(stored)
        recent = first_id_at("act", time.time() - RETRY_S)
        return [each for each in last.writes if each > recent] if last else []

    def _being_answered(self, stored: History) -> Answered:
        key = fingerprint(self.idempotency_key) if self.idempotency_key else None
        return Answered(self._request, idempotency_key=key, writes=self._recent_writes(stored))


def _with_writes(stored: History) -> list[Answered]:
    return [each for each in (*stored.answered_before, stored.answered) if each and each.writes][-MAX_ANSWERS:]


def _hash(messages: list[ChatMessage]) -> str:
    return fingerprint([(each.by, each.text.strip()) for each in messages])
