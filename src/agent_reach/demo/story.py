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
from agent_reach.demo.shop import SALES, Shop
from agent_reach.demo.stage import TRACE, Stage
from agent_reach.doors.server import listen, serving


async def tell(model: ModelSettings | None = None, serve: bool = False) -> None:
    """With a model, it makes the calls; without, they are scripted. With `serve`, it then runs until it is stopped."""
    if callable(on_ctrl_c := signal.getsignal(signal.SIGINT)):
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
            stage = Stage(http, tokens)
            stage.say("Agent-Reach demo", "bold", 0)
            stage.say(f"A real shop runs at {shop.url}, and the gateway at {url}.", indent=0)
            if model:
                stage.say(f"The model {model.name} makes the calls.", indent=0)
                await with_model.play(stage, shop)
            else:
                stage.say(
                    "No model is involved: the agent's calls are scripted. All that answers them is real.", indent=0
                )
                await _play(stage, shop)
            await _show_trace(stage)
            if serve:
                await open_house.keep(stage, url, tokens["LI_TOKEN"])
            stage.say("\nNext: `agent-reach init` writes a configuration for your own system.", indent=0)


async def _play(stage: Stage, shop: Shop) -> None:
    stage.scene("A sloppy argument is repaired")
    await stage.agent_calls("query_stock", {"SKU": 87234})

    order_id = await _order(stage, shop)

    stage.scene("A guest may only read")
    await stage.agent_calls("create_order", {"sku": "87234", "quantity": 1}, user="visitor")

    await _lost_reply(stage, shop, order_id)

    await _failed_shipment(stage, shop)

    stage.scene(f"A report of {SALES:,} rows is cut to a summary")
    report = await stage.agent_calls("sales_report", {})
    await stage.agent_calls("reach_raw", {"action_id": report["action_id"], "query": "max_by(rows, &amount)"})


async def _show_trace(stage: Stage) -> None:
    stage.scene("The trace keeps the record")
    for call in (await stage.person("GET", f"/v1/traces/{TRACE}"))["calls"]:
        signed = [
            f", {verb} by {call[key]['by']}"
            for key, verb in (("decision", "decided"), ("resolution", "settled"))
            if call[key]
        ]
        who = f"{call['agent']} for {call['user']}"
        stage.say(
            Text.assemble(f"{call['created_at'][11:23]}  {call['tool']:15} {who:18} ", stage.status(call), *signed)
        )


async def _order(stage: Stage, shop: Shop) -> str:
    stage.scene("A write waits for a person")
    order = await stage.agent_calls("create_order", {"sku": "87234", "quantity": "一百"})
    stage.say(f"Orders in the shop's database: {len(shop.query('select * from orders'))}", "dim")
    order = await stage.decide(order)
    stage.say(f"Orders in the shop's database: {len(shop.query('select * from orders'))}", "dim")
    return str(order["output"]["order_id"]) if order["status"] == "ok" else "ORD1000"


async def _failed_shipment(stage: Stage, shop: Shop) -> None:
    stage.scene("A shipment fails, and its task cancels the order")
    call = await stage.agent_calls("order_and_ship", {"sku": "55501", "quantity": 20})
    await stage.decide(call)
    for order in shop.query("select * from orders where sku = '55501'"):
        stage.say(f"That order in the shop's database: {order['state']}", "dim")


async def _lost_reply(stage: Stage, shop: Shop, order_id: str) -> None:
    stage.scene("A reply is lost, and the write is not sent again")
    payment = await stage.agent_calls("pay_deposit", {"order_id": order_id})
    await stage.agent_calls("pay_deposit", {"order_id": order_id})
    taken = shop.query("select * from payments")
    stage.say(f"Payments in the shop's database: {len(taken)}", "dim")
    stage.say("li looks there, and settles the call.", "yellow")
    finding = {"applied": bool(taken), "output": {"payment": taken[0]["id"]} if taken else None}
    stage.show(await stage.person("POST", f"/v1/calls/{payment['action_id']}/resolution", finding))
