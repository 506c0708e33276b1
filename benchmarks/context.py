"""Characters sent to a model over a 30-call job: by the agent loop, and by a loop that appends raw results.

Run it as `python benchmarks/context.py`. The model is a script, so this measures size and not the quality of answers.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path
from random import Random
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from agent_reach import Reach
from support.model import Model, call
from support.upstream import Upstream, schema

CALLS = 30
REQUEST = "List the orders, page by page, and tell me which customers order most."
NOTE = "The pages so far were read, and their largest customers noted. " * 32  # a note of full length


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
    body = {**first, "messages": [*first["messages"]], "tools": first["tools"][:1]}
    total = size(body)
    for number in range(CALLS):
        function = {"name": "list_orders", "arguments": json.dumps({"page": number})}
        body["messages"] += [
            {"role": "assistant", "tool_calls": [{"id": f"call_{number}", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": f"call_{number}", "content": ""},
        ]
        total += size(body) + (number + 1) * size(page(number, rows))
    return total


async def measure(rows: int) -> float:
    upstream = Upstream()
    model = Model(upstream, *(call("list_orders", page=n) for n in range(CALLS)), "Done.", note=NOTE)
    tool = upstream.tool("list_orders", lambda r: page(int(r.query["page"][0]), rows), args=schema(page="integer"))
    settings = model.settings(max_steps=CALLS + 1)
    async with Reach(registry=[tool], model=settings, semantic_router={"enabled": False}) as reach:
        chat = await reach.chat(REQUEST, session=str(rows))
    upstream.close()
    assert chat.status == "done" and [each.status for each in chat.calls] == ["ok"] * CALLS, chat.reply
    sent = sum(size(asked.body) for asked in model.turns + model.notes)
    raw = raw_total(model.turns[0].body, rows)
    print(f"| {rows} | {size(page(0, rows)):,} | {raw:,} | {sent:,} | {1 - sent / raw:.1%} |")
    return 1 - sent / raw


async def main() -> None:
    print(
        "| Rows a result | Its characters | Sent with raw results | Sent by the loop | Fewer |\n|---|---|---|---|---|"
    )
    savings = {rows: await measure(rows) for rows in (10, 50, 100, 500)}
    sys.exit(0 if savings[100] >= 0.9 else "under 90% fewer with 100 rows a result")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        asyncio.run(main())
