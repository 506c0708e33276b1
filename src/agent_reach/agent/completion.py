"""The agent's work on a message as one text, for a front end that can show nothing else."""

import re
from collections.abc import Callable

from agent_reach.agent.listener import ChatListener
from agent_reach.agent.outcome import Chat
from agent_reach.catalog.formats.base import EarlyStop
from agent_reach.config.server import path_of_call
from agent_reach.core.action import Action
from agent_reach.core.messages import Translator

_FENCE = re.compile(r"^ {0,3}```", re.M)
_FINISH_REASONS = {"length": "length", "filter": "content_filter"}


class Completion(ChatListener):
    """Joins the model's words of every turn, then what the gateway has to say, as Markdown paragraphs."""

    def __init__(self, say: Translator, on_piece: Callable[[str], None] | None = None) -> None:
        """With `on_piece`, the text is streamed to that."""
        self.streams = on_piece is not None
        self.text = ""
        self.finish_reason = "stop"
        self.tokens = {"input": 0, "output": 0}
        #: Why the model gave no answer, if nothing was done or shown before that.
        self.failure: str | None = None
        self._say = say
        self._on_piece = on_piece
        self._begins_paragraph = True
        self._has_answered = False

    def on_text(self, delta: str) -> None:
        piece = f"\n\n{delta}" if self._begins_paragraph and self.text else delta
        self._begins_paragraph = False
        self.text += piece
        if self._on_piece:
            self._on_piece(piece)

    def on_turn_end(self, tokens: dict[str, int | None], early_stop: EarlyStop | None) -> None:
        self._begins_paragraph = True
        self.finish_reason = _FINISH_REASONS.get(early_stop.kind, "stop") if early_stop else "stop"
        for side, count in tokens.items():
            self.tokens[side] += count or 0
        self._has_answered = True

    def finish(self, chat: Chat) -> None:
        """A client tries again after an error, so there is none once a call has been made."""
        if chat.status == "error" and not (self.text or self._has_answered):
            self.failure = chat.reply
            return
        if len(_FENCE.findall(self.text)) % 2:  # or the rest would be shown as the model's code
            self._begins_paragraph = False
            self.on_text("\n```")
        for paragraph in self._closing(chat):
            self._begins_paragraph = True
            self.on_text(paragraph)

    def _closing(self, chat: Chat) -> list[str]:
        say = self._say
        paragraphs = [say("chat_warning", warning=each) for each in chat.warnings]
        if chat.status == "done":
            return paragraphs
        writes = [each for each in chat.calls if each.may_have_written]
        if made := [f"{each.tool}: {each.status} ({each.action_id})" for each in writes if each.status != "pending"]:
            paragraphs += [say("chat_calls_made"), _as_block("\n".join(made))]
        if chat.status != "pending":
            return [*paragraphs, _as_block(chat.reply) if chat.status == "error" else chat.reply]
        waiting = {each.action_id: each for each in chat.calls if each.status == "pending"}
        return [*paragraphs, *(paragraph for each in waiting.values() for paragraph in self._waiting(each))]

    def _waiting(self, action: Action) -> list[str]:
        say = self._say
        link = (
            say("chat_link", url=action.url)
            if action.url
            else say("chat_path", path=path_of_call(action.waits_on or action.action_id))
        )
        paragraphs = [say("agent_pending", previews="").strip(), _as_block(action.preview or action.tool)]
        if action.task_id:
            paragraphs.append(say("chat_step_of", tool=action.tool, id=action.action_id))
        return [*paragraphs, link]


def _as_block(text: str) -> str:
    """So that a link or an image in other people's text stays text."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}\n{text}\n{fence}"
