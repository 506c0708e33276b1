"""`demo --serve`: leaves something of each kind in the console's inbox, and waits."""

from functools import partial
from typing import Any

from agent_reach.demo.narrator import Narrator
from agent_reach.doors.server import until_signalled


async def keep(narrator: Narrator, url: str, token: str) -> None:
    narrator.scene("The console is yours")
    await _fill_inbox(narrator)
    narrator.say("An order waits for your yes, a payment for you to check it, and a shelf for someone to count it.")
    # Printed plainly, since a wrapped link or token cannot be copied.
    invitation = f"\n   Open     {url}/console\n   Sign in  {token}\n\n   Ctrl-C ends the demo."
    await until_signalled(partial(print, invitation, flush=True))


async def _fill_inbox(narrator: Narrator) -> None:
    async def call(trace: str, tool: str, reason: str, **args: Any) -> Any:
        return await narrator.agent(
            "/v1/calls", {"tool": tool, "args": args, "reason": reason, "trace_id": trace}, "li"
        )

    async def approved(waiting: Any) -> Any:
        return await narrator.person("POST", f"/v1/calls/{waiting['action_id']}/decision", {"approve": True})

    await narrator.agent("/v1/tools/search", {"query": "How many units are in stock?", "trace_id": "restock"}, "li")
    await call("restock", "query_stock", "li asked about the USB-C cables.", SKU=87234)
    await approved(await call("restock", "correct_stock", "Four were found damaged.", sku="87234", available=38))
    await call("restock", "create_order", "Only 38 USB-C cables are left.", sku="87234", quantity="两百")

    order = await approved(await call("chargers", "create_order", "For the spring sale.", sku="55501", quantity=60))
    order_id = order["output"]["order_id"]
    await call("chargers", "pay_deposit", "The supplier ships once the deposit is paid.", order_id=order_id)
    await call("chargers", "count_shelf", "The last count is a month old.", sku="55501", by="tomorrow")
    await call("refund", "refund_deposit", "The supplier waived it.", order_id="ORD1001")
