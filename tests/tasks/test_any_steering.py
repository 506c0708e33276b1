"""Whatever fails and whichever way a person then takes, a task ends, and what it says of itself is so."""

import asyncio
import random
from collections import Counter
from contextlib import suppress

from agent_reach import Conflict
from support.fuzzing import TIMES, dice
from support.orders import BUY, NESTED, NO, ORDER, PAY, PURCHASE, SHIP, order_tools
from support.people import FOR_MEI
from support.upstream import HANG_UP

UNDOES = {"cancel": "order", "refund": "pay"}
EACH = {**PAY, "for_each": "[order.order_id]", "args": {"order_id": "{{ item }}"}}
WORKFLOWS = {
    "plain": BUY,
    "purchase": PURCHASE,
    "nested": {**BUY, "steps": [NESTED, SHIP]},
    "looped": {**BUY, "steps": [ORDER, EACH, SHIP]},
}


class Shop:
    """Refuses some requests and loses the answers to others, and knows what stands. An order's id is its SKU."""

    def __init__(self, seed):
        self.seed = seed
        self.tries = Counter()
        self.stands = Counter()
        self.last_applied = {}

    def answer(self, request):
        tool = request.path[1:]
        [sku] = request.json.values()
        self.tries[sku, tool] += 1
        luck = random.Random(f"{self.seed} {sku} {tool} {self.tries[sku, tool]}").random()
        self.last_applied[sku, tool] = luck > 0.4
        if luck > 0.4:
            self.stands[sku, UNDOES.get(tool, tool)] += -1 if tool in UNDOES else 1
        return NO if luck < 0.15 else HANG_UP if luck < 0.7 else {"order_id": sku}


async def resolve(reach, shop, chance, call):
    """Sometimes wrongly at first, if the task will wait for a correction."""
    [sku] = call.args.values()
    truth = shop.last_applied[sku, call.tool]
    task = await reach.tasks.get(call.step_of, wait=60)
    if chance.random() < 0.5 and not task.cancelled_by:
        await reach.resolve(call.action_id, applied=chance.random() < 0.5, user="mei")
    await reach.resolve(call.action_id, applied=truth, output={"order_id": sku} if truth else None, user="mei")


async def steer(reach, shop, chance, sku, task):
    option = chance.choice(task.options)
    pause = next((step for step in reversed(task.steps) if step["status"] == "ok"), None)
    await reach.tasks.resume(task.task_id, **{key: option["action"] == key for key in ("skip", "retry")}, user="mei")
    if option["does"] == "pass_over":
        undoing = pause.get("compensation")
        tool = UNDOES[(await reach.get(undoing["action_id"])).tool] if undoing else "ship"
        shop.stands[sku, tool] -= 1


async def look_after(reach, shop, sku, seed):
    chance = random.Random(f"{seed} {sku}")
    outer = await reach.tasks.start(chance.choice(["plain", "nested", "looped"]), {"sku": sku}, **FOR_MEI)
    while (outer := await reach.tasks.get(outer.task_id, wait=60)).state == "paused":
        first = outer.steps[0]
        is_within = "task_id" in first and first["status"] != "ok"
        task = await reach.tasks.get(first["task_id"]) if is_within else outer
        calls = [call for step in task.steps for call in (step, step.get("compensation", {})) if "task_id" not in call]
        lost = [await reach.get(call["action_id"]) for call in calls if call.get("status") == "unknown"]
        if task.state == "paused" and lost and lost[0].status == "unknown":
            if task is outer and chance.random() < 0.15:
                await reach.tasks.cancel(outer.task_id, user="mei")
            await resolve(reach, shop, chance, lost[0])
        elif task.options:
            with suppress(Conflict):
                await steer(reach, shop, chance, sku, task)
        await asyncio.sleep(0.05)
    return outer


async def test_every_task_ends_and_tells_what_stands(open_reach, upstream):
    seed = dice().random()
    shop = Shop(seed)
    reach = await open_reach(*order_tools(upstream), workflows=WORKFLOWS, breaker={"failures": 10_000})
    for tool in ("order", "pay", "ship", *UNDOES):
        upstream.answer(tool, shop.answer)
    skus = [f"S{number}" for number in range(24 * TIMES)]
    tasks = await asyncio.gather(*(look_after(reach, shop, sku, seed) for sku in skus))
    for sku, task in zip(skus, tasks, strict=True):
        stands = [shop.stands[sku, tool] for tool in ("order", "pay", "ship")]
        expected = [1, 1, 1] if task.state == "completed" else [0, 0, int(task.effect == "kept")]
        assert stands == expected, task
    assert {task.effect for task in tasks} >= {None, "undone"}
