"""`agent-reach demo`."""

import asyncio
import secrets
import signal
import tempfile
from contextlib import closing
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from string import Template

import aiohttp
from rich.text import Text

from agent_reach.app.gateway import Gateway
from agent_reach.config.loader import load_config
from agent_reach.config.model import ModelSettings
from agent_reach.demo import open_house, with_model
from agent_reach.demo.narrator import TRACE, Narrator
from agent_reach.demo.shop import SALES, Shop
from agent_reach.doors.server import listen, serving


async def tell(model: ModelSettings | None = None, serve: bool = False) -> None:
    """With a model, it makes the calls; without, they are scripted. With `serve`, it then runs until it is stopped."""
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    if callable(on_ctrl_c):
        signal.signal(signal.SIGTERM, on_ctrl_c)  # either way, its files are removed
    tokens = {name: f"demo-{secrets.token_hex(16)}" for name in ("LI_TOKEN", "BUYER_TOKEN", "SHOP_TOKEN")}
    with tempfile.TemporaryDirectory() as folder, closing(Shop(Path(folder, "shop.db"), tokens["SHOP_TOKEN"])) as shop:
        config = Path(folder, "config.yaml")
        template = (files("agent_reach.demo") / "config.yaml").read_text("utf-8")
        await asyncio.to_thread(config.write_text, Template(template).substitute(tokens, SHOP_URL=shop.url), "utf-8")
        loaded = load_config(config)
        loaded = replace(loaded, settings=loaded.settings.model_copy(update={"model": model}))
        listener = listen("127.0.0.1", 0)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        async with serving(Gateway(loaded), listener), aiohttp.ClientSession(url) as http:
            narrator = Narrator(http, tokens)
            narrator.say("Agent-Reach demo", "bold", 0)
            narrator.say(f"A real shop runs at {shop.url}, and the gateway at {url}.", indent=0)
            if model:
                narrator.say(f"The model {model.name} makes the calls.", indent=0)
                await with_model.play(narrator, shop)
            else:
                narrator.say(
                    "No model is involved: the agent's calls are scripted. All that answers them is real.", indent=0
                )
                await _play(narrator, shop)
            await _show_trace(narrator)
            if serve:
                await open_house.keep(narrator, url, tokens["LI_TOKEN"])
            narrator.say("\nNext: `agent-reach init` writes a configuration for your own system.", indent=0)


async def _play(narrator: Narrator, shop: Shop) -> None:
    narrator.scene("A sloppy argument is repaired")
    await narrator.agent_calls("query_stock", {"SKU": 87234})

    order_id = await _order(narrator, shop)

    narrator.scene("A guest may only read")
    await narrator.agent_calls("create_order", {"sku": "87234", "quantity": 1}, user="visitor")

    await _lost_reply(narrator, shop, order_id)

    await _failed_shipment(narrator, shop)

    narrator.scene(f"A report of {SALES:,} rows is cut to a summary")
    report = await narrator.agent_calls("sales_report", {})
    await narrator.agent_calls("reach_raw", {"action_id": report["action_id"], "query": "max_by(rows, &amount)"})


async def _show_trace(narrator: Narrator) -> None:
    narrator.scene("The trace keeps the record")
    for call in (await narrator.person("GET", f"/v1/traces/{TRACE}"))["calls"]:
        signed = [
            f", {verb} by {call[key]['by']}"
            for key, verb in (("decision", "decided"), ("resolution", "resolved"))
            if call[key]
        ]
        who = f"{call['agent']} for {call['user']}"
        narrator.say(
            Text.assemble(f"{call['created_at'][11:23]}  {call['tool']:15} {who:18} ", narrator.status(call), *signed)
        )


async def _order(narrator: Narrator, shop: Shop) -> str:
    narrator.scene("A write waits for a person")
    order = await narrator.agent_calls("create_order", {"sku": "87234", "quantity": "一百"})
    narrator.say(f"Orders in the shop's database: {len(shop.query('select * from orders'))}", "dim")
    order = await narrator.decide(order)
    narrator.say(f"Orders in the shop's database: {len(shop.query('select * from orders'))}", "dim")
    return str(order["output"]["order_id"]) if order["status"] == "ok" else "ORD1000"


async def _failed_shipment(narrator: Narrator, shop: Shop) -> None:
    narrator.scene("A shipment fails, and its task cancels the order")
    call = await narrator.agent_calls("order_and_ship", {"sku": "55501", "quantity": 20})
    await narrator.decide(call)
    for order in shop.query("select * from orders where sku = '55501'"):
        narrator.say(f"That order in the shop's database: {order['state']}", "dim")


async def _lost_reply(narrator: Narrator, shop: Shop, order_id: str) -> None:
    narrator.scene("A reply is lost, and the write is not sent again")
    payment = await narrator.agent_calls("pay_deposit", {"order_id": order_id})
    await narrator.agent_calls("pay_deposit", {"order_id": order_id})
    taken = shop.query("select * from payments")
    narrator.say(f"Payments in the shop's database: {len(taken)}", "dim")
    narrator.say("li looks there, and resolves the call.", "yellow")
    finding = {"applied": bool(taken), "output": {"payment": taken[0]["id"]} if taken else None}
    narrator.show(await narrator.person("POST", f"/v1/calls/{payment['action_id']}/resolution", finding))
