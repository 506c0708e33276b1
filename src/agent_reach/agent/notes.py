"""Summarises long conversations: every five calls, a note replaces all but the last three rounds."""

from collections.abc import Callable
from itertools import accumulate

from msgspec.structs import replace

from agent_reach.agent.context_window import LINE, WHOLE_ROUNDS, line_of, shortened, size
from agent_reach.agent.history import ChatMessage, History
from agent_reach.core.messages import Translator
from agent_reach.core.text import cut, excerpt

CALLS_PER_NOTE = 5
#: About 500 tokens. A character outside ASCII weighs four.
NOTE_WEIGHT = 2200
#: A conversation with few calls is summarised too, once it has this many messages.
MAX_MESSAGES = 40
#: Of the user's messages among those replaced, the first and this many of the last stay.
KEPT_REQUESTS = 4


def due(history: History, fits: Callable[[], bool]) -> int:
    """How many of the first messages a note should now replace. A front end's own messages stay while they fit."""
    rounds = history.rounds
    if history.calls_since_note >= CALLS_PER_NOTE and len(rounds) > WHOLE_ROUNDS:
        return rounds[-WHOLE_ROUNDS]
    if len(history.messages) <= MAX_MESSAGES or (history.answered and fits()):
        return 0
    return len(history.messages) - MAX_MESSAGES // 2


def record(history: History, count: int, room: int, say: Translator) -> str:
    """What the model writes its note from, in at most `room` characters of JSON."""
    for limit in (8000, 2000, 1000, 500, 250, LINE):
        text = "\n".join(filter(None, [history.note, *_lines(history.messages[:count], limit, say)]))
        if size(text) <= room:
            break
    while text and size(text) > room:
        text = text[len(text) // 10 + 1 :]
    return text


def plain_note(history: History, count: int, say: Translator) -> str:
    """For when the model writes none: a line for each step, as many of the latest as fit."""
    replaced = [message for message in history.messages[:count] if message.by != "user"]
    lines = [*history.note.splitlines(), *_lines(replaced, LINE, say)]
    fitting = sum(total <= NOTE_WEIGHT for total in accumulate(_weight(line) + 1 for line in reversed(lines)))
    return "\n".join(lines[-max(fitting, 1) :])


def replace_with(history: History, count: int, note: str) -> None:
    requests = [message for message in history.messages[:count] if message.by == "user"]
    history.messages[:count] = requests[:1] + requests[1:][-KEPT_REQUESTS:]
    history.note = cut(note, sum(total <= NOTE_WEIGHT for total in accumulate(map(_weight, note))))
    history.calls_since_note = 0


def _lines(messages: list[ChatMessage], limit: int, say: Translator) -> list[str]:
    lines = []
    for message in messages:
        if message.text:
            lines.append(f"{message.by}: {excerpt(message.text, 2 * limit)}")
        for step in message.steps:
            result = excerpt(step.result, limit)
            lines.append(line_of(replace(shortened(step, limit, say), result=result)))
    return lines


def _weight(text: str) -> int:
    return sum(1 if character.isascii() else 4 for character in text)
