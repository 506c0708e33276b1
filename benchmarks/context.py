"""Characters sent to a model over a 30-call job: by a loop that appends raw results, the agent loop, and a script.

Run it as `python benchmarks/context.py`. The model is a script, so this measures size and not the quality of answers.
"""

import asyncio
import json
import os
import sys
import tempfile
from collections import Counter
from pathlib import Path
from random import Random
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agent_reach import Chat, Reach
from support.model import Model, call
from support.upstream import Upstream, schema

CALLS = 30
REQUEST = "List the orders, page by page, and tell me which customers order most."
NOTE = "The pages so far were read, and their largest customers noted. " * 32  # a note of full length
SCRIPT = f"""\
counts = {{}}
for number in range({CALLS}):
    for order in await call("list_orders", {{"page": number}}):
        counts[order["customer"]] = counts.get(order["customer"], 0) + 1
dict(sorted(counts.items(), key=lambda pair: -pair[1])[:5])
"""


def size(value: Any) -> int:
    return len(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def page(number: int, rows: int) -> list[dict[str, Any]]:
    random = Random(number)
    return [
        {
            "order_id": f"SO{number:03}{row:04}",
            "customer": f"Customer {random.randrange(40)}",
            "sku": str(random.randrange(10000, 99999)),
            "quantity": random.randrange(1, 200),
            "total": round(random.uniform(5, 9000), 2),
            "state": random.choice(["open", "paid", "shipped"]),
            "placed": f"2026-03-{random.randrange(1, 29):02}",
        }
        for row in range(rows)
    ]


def raw_total(first: dict[str, Any], rows: int) -> int:
    """The same instructions and request, only the one tool, and each result whole."""
    body = {**first, "messages": [*first["messages"]], "tools": first["tools"][-1:]}
    total = size(body)
    for number in range(CALLS):
        function = {"name": "list_orders", "arguments": json.dumps({"page": number})}
        body["messages"] += [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": ""},
        ]
        total += size(body) + (number + 1) * size(page(number, rows))
    return total


async def run(rows: int, *turns: Any) -> tuple[Chat, Model]:
    """Both ways of doing the job read every page, and are offered the same tools."""
    upstream = Upstream()
    model = Model(upstream, *turns, "Done.", note=NOTE)
    tool = upstream.tool("list_orders", lambda r: page(int(r.query["page"][0]), rows), args=schema(page="integer"))
    settings = model.settings(max_steps=CALLS + 1)
    async with Reach(registry=[tool], model=settings, semantic_router={"enabled": False}) as reach:
        chat = await reach.chat(REQUEST, session=f"{rows} {len(turns)}")
    upstream.close()
    assert chat.status == "done" and {each.status for each in chat.calls} == {"ok"}, chat.reply
    assert len(upstream.got("list_orders")) == CALLS
    return chat, model


def sent_to(model: Model) -> int:
    return sum(size(asked.body) for asked in model.turns + model.notes)


async def measure(rows: int) -> tuple[float, float]:
    """How much less the loop sends than raw results, and a script than the loop."""
    _, by_loop = await run(rows, *(call("list_orders", page=n) for n in range(CALLS)))
    chat, by_script = await run(rows, call("reach_run", code=SCRIPT))
    customers = Counter(order["customer"] for number in range(CALLS) for order in page(number, rows))
    assert chat.calls[0].output == dict(customers.most_common(5))
    raw = raw_total(by_loop.turns[0].body, rows)
    loop = sent_to(by_loop)
    script = sent_to(by_script)
    print(f"| {rows} | {raw:,} | {loop:,} | {1 - loop / raw:.1%} | {script:,} | {1 - script / loop:.1%} |")
    return 1 - loop / raw, 1 - script / loop


async def main() -> None:
    print("| Rows a page | With raw results | By the loop | Fewer | By a script | Fewer than the loop |")
    print("|---|---|---|---|---|---|")
    savings = {rows: await measure(rows) for rows in (10, 50, 100, 500)}
    if savings[100][0] < 0.9:
        sys.exit("the loop sends under 90% fewer with 100 rows a page")
    if min(by_script for _, by_script in savings.values()) < 0.95:
        sys.exit("a script sends under 95% fewer than the loop")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        asyncio.run(main())
