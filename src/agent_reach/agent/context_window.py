"""Fits a history into `context_chars`. The user's request always stays."""

import json
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from agent_reach.agent.history import ChatMessage, ChatStep, History
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut

WHOLE_ROUNDS = 3
LINE = 120
#: Characters that the request may not use, kept for the instructions and the latest results.
RESERVE = 1200


def size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str))


def longest_request(context_chars: int) -> int:
    return max(context_chars - RESERVE, context_chars // 4)


def fit(history: History, fits: Callable[[list[ChatMessage]], bool], say: Translator) -> list[ChatMessage]:
    """The most complete version of the history that fits."""
    for messages in _candidates(history, say):
        if fits(messages):
            break
    return messages


def shortened(step: ChatStep, limit: int, say: Translator) -> ChatStep:
    """The step with its result cut to `limit` characters, on one line with its action id."""
    start = cut(" ".join(step.result.split()), limit)
    line = say("agent_folded", start=start, status=step.status, id=step.action_id).strip()
    result = line if step.action_id and len(line) < len(step.result) else step.result
    room = max(limit, LINE)
    args = step.args if len(dumps(step.args)) <= 3 * room else {"…": cut(dumps(step.args), room)}
    return replace(step, result=result, args=args)


def _shortened_message(message: ChatMessage, limit: int, say: Translator) -> ChatMessage:
    steps = [shortened(step, limit, say) for step in message.steps]
    return ChatMessage(message.by, cut(message.text, max(3 * limit, 2 * LINE)), steps)


def _candidates(history: History, say: Translator) -> Iterator[list[ChatMessage]]:
    """Yields ever shorter versions of the history. Old results are cut first, and the latest ones last."""
    kept = dict(enumerate(history.messages))
    rounds = history.rounds
    note = history.note
    request = max(at for at, message in kept.items() if message.by == "user")
    latest = _unread(history.messages, request)
    others = sorted(kept.keys() - {request, *latest}, key=lambda at: (kept[at].by == "user", at))

    def assemble() -> list[ChatMessage]:
        messages = list(kept.values())
        while messages[0].by == "model":  # a conversation begins with the user
            del messages[0]
        lead = next((at for at, message in enumerate(messages) if message.by != "user"), len(messages) - 1)
        noted = [ChatMessage("gateway", say("agent_note", note=note))] if note else []
        return [*messages[:lead], *noted, *messages[lead:]]

    def shorten(positions: list[int], limit: int) -> list[ChatMessage]:
        kept.update({at: _shortened_message(history.messages[at], limit, say) for at in positions})
        return assemble()

    def drop(positions: list[int]) -> Iterator[list[ChatMessage]]:
        for at in positions:
            del kept[at]
            yield assemble()

    yield shorten(rounds[:-WHOLE_ROUNDS], LINE)
    yield from (shorten([at], LINE) for at in others)
    yield shorten(others, 0)
    yield from (shorten(latest, limit) for limit in (16000, 8000, 4000, 2000, 1000))
    note = cut(note, 1000)
    yield from drop(others)
    for limit in (1000, 500, 250, LINE, 0):
        note = cut(note, limit)
        yield shorten(latest, limit)
    yield from drop(latest)


def _unread(messages: list[ChatMessage], request: int) -> list[int]:
    """What the model has not seen yet: the latest round, or the outcomes that arrived with the request."""
    if request < len(messages) - 1:
        return [len(messages) - 1]
    first = request
    while first and messages[first - 1].by == "gateway":
        first -= 1
    return list(range(first, request))
