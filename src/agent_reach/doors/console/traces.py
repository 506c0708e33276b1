"""A trace as a timeline, and its replay."""

from typing import Any

from starlette.responses import Response

from agent_reach.core.action import timestamp
from agent_reach.core.messages import Translator
from agent_reach.doors.console.cards import Card, add_raw, skip_long_requests
from agent_reach.doors.console.visit import Routes, Visit
from agent_reach.services.replay import replay

PAGE = 50
#: The bytes of replies that one page reads from the store. The rest are on their calls' own pages.
RAW_BUDGET = 4 << 20


async def show(visit: Visit) -> Response:
    cursor = visit.query_value("cursor") or None
    part = await visit.gateway.call_records.trace(visit.caller, visit.id, cursor)
    every: list[Card | dict[str, Any]] = [*part.events, *map(Card, part.calls)]
    every.sort(key=_sort_key)
    first = visit.offset()
    left = RAW_BUDGET
    shown = every[first : first + PAGE]
    cards = [each for each in shown if isinstance(each, Card)]
    skip_long_requests(cards)
    for card in cards:
        card.raw_is_skipped = card.call.size > left
        if not card.raw_is_skipped:
            await add_raw(visit, card)
            left -= card.raw_size
    following: dict[str, Any] | None = {"cursor": part.next} if part.next else None
    if first + PAGE < len(every):
        following = {"cursor": cursor, "from": first + PAGE}
    return await visit.page.render(
        "trace",
        trace_id=visit.id,
        moments=[(_sort_key(each)[0], each) for each in shown],
        calls=len(part.calls),
        following=following,
    )


def _sort_key(moment: Card | dict[str, Any]) -> tuple[str, int]:
    """Within one millisecond, a call comes after what led to it and before the reply that tells of it."""
    if isinstance(moment, Card):
        return timestamp(moment.call.created_at), 1
    return moment["ts"], 2 if moment["type"] == "chat_end" else 0


async def show_replay(visit: Visit) -> Response:
    say = Translator(visit.page.words.language)
    return await visit.page.render(
        "replay", say=say, **await replay(visit.gateway.runtime, visit.caller, visit.id, say)
    )


ROUTES: Routes = {("GET", "/console/trace"): show, ("GET", "/console/trace/replay"): show_replay}
