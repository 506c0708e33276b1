"""What a person who resolves a step is asked for."""

import pytest

from support.orders import ORDER, order_tools
from support.upstream import HANG_UP, schema

ORDERS = {**ORDER, "args": {"sku": "{{ item }}"}, "for_each": '`["A"]`'}
REMARK = schema("total", total="number", text="string")
UNDO = ("order_id", "string", True, ())


def remark(**keys):
    return {"id": "later", "tool": "remark", "args": {"total": 1}, **keys}


CASES = [
    (ORDER, remark(args={"total": "{{ order.price.total }}"}), ("price.total", "number", True, ("later",))),
    (ORDER, remark(args={"total": "{{ order.total || `0` }}"}), ("total", None, False, ("later",))),
    (ORDER, remark(args={"total": 1, "text": "{{ order.note }}"}), ("note", "string", False, ("later",))),
    (ORDER, remark(args={"total": 1, "text": "No. {{ order.no }}"}), ("no", None, True, ("later",))),
    (ORDER, remark(args={"total": "{{ order.total }}"}, optional=True), ("total", "number", False, ("later",))),
    (ORDER, remark(when="order.code == '100'"), ("code", "string", False, ("later",))),
    (ORDER, remark(when="`50` < order.left"), ("left", "number", False, ("later",))),
    (ORDER, remark(when="order.urgent"), ("urgent", "any", False, ("later",))),
    (ORDER, remark(for_each="order.lines"), ("lines", "array", True, ("later",))),
    (ORDERS, remark(for_each="order", args={"total": "{{ item.total }}"}), ("total", "number", True, ("later",))),
    (ORDERS, remark(args={"total": "{{ sum(order[*].total) }}"}), ("total", None, False, ("later",))),
    (ORDERS, remark(args={"total": "{{ order[0].total }}"}), ("total", None, False, ("later",))),
]


@pytest.mark.parametrize("compensation", [{"tool": "cancel", "args": {"order_id": "{{ output.order_id }}"}}, "cancel"])
async def test_each_field_that_is_read_later_is_asked_for(open_reach, upstream, compensation):
    tools = order_tools(upstream, order={"compensation": compensation})
    stays_closed = {"failures": len(CASES) + 1}  # every case loses a reply from the same tool
    reach = await open_reach(*tools, upstream.write("remark", args=REMARK, gate="none"), breaker=stays_closed)
    upstream.answer("order", HANG_UP)
    tasks = [await reach.tasks.start(steps=[first, later], input={"sku": "A"}) for first, later, _ in CASES]
    found = []
    for task in tasks:
        paused = await reach.tasks.get(task.task_id, wait=60)
        assert paused.state == "paused", paused.reason
        call = await reach.get(paused.steps[0]["action_id"])
        needs = await reach._open.tasks.needs_of(call)
        found.append([(need.name, need.type, need.is_required, need.steps) for need in needs])
    assert found == [[expected, UNDO] for _, _, expected in CASES]
