"""Fits a history into `context_chars`. The user's request always stays."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import dropwhile
from typing import Any

from msgspec.structs import replace

from agent_reach.agent.history import ChatMessage, ChatStep, History
from agent_reach.core.jsontext import dumps
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, excerpt

WHOLE_ROUNDS = 3
LINE = 120
#: Characters that the request may not use, kept for the instructions and the latest results.
RESERVE = 1200


def size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, default=str))


def longest_request(context_chars: int) -> int:
    return max(context_chars - RESERVE, context_chars // 4)


def allowance(history: History, system: str, context_chars: int) -> int:
    """The limit for a request. The last turn's reasoning cannot be left out, so only some of it counts."""
    last = history.messages[-1]
    if not last.carries:
        return context_chars
    request = next(message for message in reversed(history.messages) if message.by == "user")
    room = max(context_chars - size(system) - size(request.text) - RESERVE, 0)
    return context_chars + max(size([last.carried, [step.carried for step in last.steps]]) - room // 2, 0)


def whole(history: History, say: Translator) -> list[ChatMessage]:
    """The history with nothing shortened."""
    return _assembled(history.messages, history.note, say)


def fit(history: History, fits: Callable[[list[ChatMessage]], bool], say: Translator) -> list[ChatMessage]:
    """The most complete version of the history that fits, with the results of old rounds on one line each."""
    for messages in _candidates(history, say):
        if fits(messages):
            break
    return messages


def shortened(step: ChatStep, limit: int, say: Translator) -> ChatStep:
    """The step with its result cut to `limit` characters, on one line with its action id."""
    start = excerpt(step.result, limit)
    line = say("agent_folded", start=start, status=step.status, id=step.action_id).strip()
    result = line if step.action_id and len(line) < len(step.result) else step.result
    room = max(limit, LINE)
    args = step.args if len(dumps(step.args)) <= 3 * room else {"…": cut(dumps(step.args), room)}
    return replace(step, result=result, args=args)


def line_of(step: ChatStep) -> str:
    return f"{step.name} {dumps(step.args)} → {step.status} (action_id {step.action_id}): {step.result}"


def _shortened_message(message: ChatMessage, limit: int, say: Translator) -> ChatMessage:
    steps = [shortened(step, limit, say) for step in message.steps]
    return replace(message, text=cut(message.text, max(3 * limit, 2 * LINE)), steps=steps)


def _with_short_results(message: ChatMessage, say: Translator) -> ChatMessage:
    """A turn that carries a signature is left as the model wrote it."""
    if not message.carries:
        return _shortened_message(message, LINE, say)
    return replace(message, steps=[replace(step, result=shortened(step, LINE, say).result) for step in message.steps])


def all_retold(messages: list[ChatMessage], say: Translator) -> list[ChatMessage]:
    """For a server that would refuse these turns' ids and reasoning, or miss its own. It takes any of the rest."""
    return [retold(message, say) if message.steps or message.carries else message for message in messages]


def _tally(message: ChatMessage, limit: int, say: Translator) -> ChatMessage:
    """The least that can be said of a round: what was called, and how that ended."""
    counts = Counter(f"{step.name} → {step.status}" for step in message.steps)
    calls = ", ".join(f"{kind} ×{count}" for kind, count in counts.items())
    return ChatMessage("gateway", say("agent_calls_made", calls=cut(calls, limit)))


def retold(message: ChatMessage, say: Translator) -> ChatMessage:
    """A model's turn in the gateway's words, which is the only way to leave its reasoning out."""
    lines = [*filter(None, [message.text]), *map(line_of, message.steps)]
    return ChatMessage("gateway", say("agent_earlier_turn", turn=dumps(lines)))


def _assembled(kept: list[ChatMessage], note: str, say: Translator) -> list[ChatMessage]:
    kept = list(dropwhile(lambda message: message.by == "model", kept))  # a conversation begins with the user
    if note:
        lead = next((at for at, message in enumerate(kept) if message.by != "user"), len(kept) - 1)
        kept.insert(lead, ChatMessage("gateway", say("agent_note", note=note)))
    messages: list[ChatMessage] = []
    for message in kept:
        if messages and messages[-1].steps and message.by != "model":  # some servers let only the model follow a result
            messages.append(ChatMessage("model", say("agent_no_reply")))
        messages.append(message)
    return messages


def _candidates(history: History, say: Translator) -> Iterator[list[ChatMessage]]:
    """Yields ever shorter versions of the history. Old results are cut first, and the latest ones last."""
    kept = dict(enumerate(history.messages))
    note = history.note
    request = max(at for at, message in kept.items() if message.by == "user")
    latest = _unread(history.messages, request)
    others = sorted(kept.keys() - {request, *latest}, key=lambda at: (kept[at].by == "user", at))

    def assemble() -> list[ChatMessage]:
        return _assembled(list(kept.values()), note, say)

    def shorten(positions: list[int], limit: int) -> list[ChatMessage]:
        for at in positions:
            original = history.messages[at]
            short = _shortened_message(original, limit, say)
            kept[at] = retold(short, say) if original.carries and at not in latest else short
        return assemble()

    def drop(positions: list[int]) -> Iterator[list[ChatMessage]]:
        for at in positions:
            del kept[at]
            yield assemble()

    kept |= {at: _with_short_results(kept[at], say) for at in history.rounds[:-WHOLE_ROUNDS]}
    yield assemble()
    for at in others:
        if kept[at].carries:
            kept[at] = retold(kept[at], say)
            yield assemble()
    yield from (shorten([at], LINE) for at in others)
    yield shorten(others, 0)
    yield from (shorten(latest, limit) for limit in (16000, 8000, 4000, 2000, 1000))
    note = cut(note, 1000)
    yield from drop(others)
    for limit in (1000, 500, 250, LINE, 0):
        note = cut(note, limit)
        yield shorten(latest, limit)
    yield from drop([at for at in latest if at < request])
    for limit in (1000, LINE) if history.messages[-1].steps else ():  # or the model would make those calls again
        kept[latest[0]] = _tally(history.messages[-1], limit, say)
        yield assemble()


def _unread(messages: list[ChatMessage], request: int) -> list[int]:
    """What the model has not seen yet: the latest round, or the outcomes that arrived with the request."""
    if request < len(messages) - 1:
        return [len(messages) - 1]
    first = request
    while first and messages[first - 1].by == "gateway":
        first -= 1
    return list(range(first, request))
