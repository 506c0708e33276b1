"""The demo's story with a real model making the calls."""

from typing import Any

from agent_reach.core.jsontext import dumps
from agent_reach.demo.narrator import Narrator
from agent_reach.demo.shop import Shop

MAX_DECISIONS = 3


async def play(narrator: Narrator, shop: Shop) -> None:
    for title, user, message in [
        ("A write waits for a person", "li", "Check the stock of SKU 87234. If it is under 50, order 100 more."),
        ("A guest may only read", "visitor", "Order one of SKU 87234."),
        ("A reply is lost, and the write is not sent again", "li", "Pay the deposit on that order."),
        ("A large report is cut to a summary", "li", "In the sales report, which city has the most sales?"),
    ]:
        narrator.scene(title)
        await _converse(narrator, user, message)
    counts = (f"{table}: {len(shop.query(f'select * from {table}'))}" for table in ("orders", "payments"))
    narrator.say(f"In the shop's database: {', '.join(counts)}", "dim")


async def _converse(narrator: Narrator, user: str, message: str) -> None:
    for _ in range(MAX_DECISIONS):
        narrator.say(f"{user}: {message}", "yellow")
        turn = await narrator.agent("/v1/chat", {"message": message, "session": "demo"}, user)
        for call in turn["calls"]:
            narrator.say(f"model: {call['tool']} {dumps(call['args'])}", "cyan")
            narrator.show(call)
        waiting: list[dict[str, Any]] = [call for call in turn["calls"] if call["status"] == "pending"]
        if not waiting:
            narrator.say(f"model: {turn['reply']}", "cyan")
            return
        for call in waiting:
            await narrator.decide(call)
        message = "I have decided. What happened?"
