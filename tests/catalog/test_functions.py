"""The program's own functions and classes as tools."""

import asyncio
import enum
import json
import sys
import threading
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field, model_validator

from agent_reach import ConfigError, Reach, ReachConnector, Result
from support.people import write_config
from support.waiting import soon


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Stay(BaseModel):
    first: date
    last: date

    @model_validator(mode="after")
    def in_order(self):
        if self.last < self.first:
            raise ValueError("last is before first")
        return self


@dataclass
class Quote:
    day: date
    price: Decimal


def listing(reach, name):
    return next(tool for tool in reach.tools() if tool["name"] == name)


async def test_the_signature_is_the_schema_and_arguments_arrive_as_its_types(open_reach):
    reach = await open_reach()
    got = []

    @reach.tool(risk="read")
    def ship(
        day: date,
        /,
        speed: Speed,
        boxes: Annotated[int, Field(ge=1, description="How many.")],
        schema: Annotated[Literal["a", "b"], "Which form."] = "a",
        *,
        stays: list[Stay] | None = None,
        tags: list[str] = Field(default_factory=list),  # noqa: B008
    ) -> Quote:
        """Price a shipment.

        Args:
            day: When it leaves.
            boxes: Not this.
        """
        got.extend([day, speed, boxes, schema, stays, tags])
        return Quote(day, Decimal("1.10"))

    shown = listing(reach, "ship")
    about = {name: each.get("description") for name, each in shown["inputSchema"]["properties"].items()}
    assert [about[name] for name in ("day", "boxes", "schema")] == ["When it leaves.", "How many.", "Which form."]
    assert shown["description"] == "Price a shipment.\nReturns: {day, price}"
    day = date(2026, 1, 5)
    args = {"day": "2026年1月5日", "speed": "FAST", "boxes": "2"}
    action = await reach.call("ship", {**args, "stays": {"first": "2026/1/5", "last": "2026/1/5"}})
    assert (action.output, action.warnings) == ({"day": "2026-01-05", "price": "1.10"}, [])
    assert got == [day, Speed.FAST, 2, "a", [Stay(first=day, last=day)], []]
    for wrong in ({"boxes": 0}, {"colour": "red"}):
        assert (await reach.call("ship", {**args, **wrong})).status == "param_error"


async def test_a_models_fields_are_the_arguments_and_its_validators_come_before_the_gate(open_reach):
    reach = await open_reach()

    @reach.tool
    async def book(stay: Stay):
        return stay

    reach.tool(lambda first, last: (last - first).days, name="nights", risk="read", args_schema=Stay)
    refused = await reach.call("book", {"first": "2026-01-05", "last": "2026-01-01"})
    assert refused.status == "param_error" and "last is before first" in refused.summary
    args = {"first": "2026-01-01", "last": "2026-01-05"}
    assert (await reach.decide((await reach.call("book", args)).action_id, approve=True)).output == args
    assert (await reach.call("nights", args)).output == 4


async def test_bound_and_further_arguments_reach_the_function(open_reach):
    reach = await open_reach()
    reach.tool(lambda who, **more: [who, more], name="echo", risk="read", bind={"who": "{{ user.name }}"})
    assert (await reach.call("echo", {"who": "ada", "n": 1}, user="mei")).output == ["mei", {"n": 1}]


async def test_bytes_are_an_artifact_and_a_result_is_honoured(open_reach):
    reach = await open_reach()
    reach.tool(lambda: b"\x00\xff", name="scan", risk="read")
    reach.tool(lambda status: Result(status=status, summary="said", raw={"n": 1}), name="say", gate="none")
    assert await reach.artifact((await reach.call("scan")).action_id) == b"\x00\xff"
    for status in ("ok", "param_error", "error"):
        action = await reach.call("say", {"status": status})
        assert action.status == status and "said" in action.summary


@pytest.mark.parametrize(("risk", "raised", "unfit"), [("read", "error", "error"), ("write", "unknown", "ok")])
async def test_failures_show_no_traceback_or_secret(open_reach, caplog, risk, raised, unfit):
    reach = await open_reach(credentials={"shop": {"bearer": "very-secret-token"}})

    @reach.tool(risk=risk, gate="none")
    def fail():
        raise RuntimeError("refused very-secret-token")

    @reach.tool(risk=risk, gate="none")
    async def leave():
        sys.exit(1)

    reach.tool(lambda: next(iter(())), name="dry", risk=risk, gate="none")
    reach.tool(lambda: object(), name="odd", risk=risk, gate="none")
    actions = [await reach.call(name) for name in ("fail", "leave", "dry", "odd")]
    assert [action.status for action in actions] == [raised, raised, raised, unfit]
    shown = json.dumps(actions[0].details())
    assert "RuntimeError" in shown and "Traceback" not in shown and "very-secret" not in shown + caplog.text


async def test_blocking_functions_hold_up_nothing_else(open_reach):
    reach = await open_reach()
    go = threading.Event()
    inside = []
    reach.tool(lambda: inside.append(1) or go.wait(60), name="block", risk="read", timeout=60)
    reach.tool(lambda: "done", name="quick", gate="none")
    blocked = asyncio.gather(*(reach.call("block") for _ in range(80)))
    await soon(lambda: len(inside) == 64)
    assert (await reach.call("quick")).output == "done" and (await reach.search("quick")).match
    go.set()
    assert {action.status for action in await blocked} == {"ok"}


async def test_a_blocking_write_that_outlasts_its_timeout_is_unknown(open_reach):
    reach = await open_reach()
    go = threading.Event()
    reach.tool(lambda: go.wait(60), name="block", gate="none", timeout=0.05)
    assert (await reach.call("block")).status == "unknown"
    go.set()


async def test_classes_and_instances_are_registered_before_opening_and_keep_their_state(tmp_path):
    class Counter:
        name = "count"
        description = "Count."
        risk = "read"
        input_schema = {"type": "object"}
        count = 0

        async def execute(self):
            self.count += 1
            return self.count

    class Hello(ReachConnector):
        name = "hello"
        idempotent = True

        async def handle(self, ctx, req):
            return Result(status="ok", summary="hello")

    reach = Reach.from_config(write_config(tmp_path, []))
    assert reach.register(Counter) is Counter
    reach.register(Hello())
    for expected in (1, 2):
        async with reach:
            assert ((await reach.call("count")).output, (await reach.call("hello")).summary) == (expected, "hello")


async def test_a_mistake_is_named_at_once_and_adds_nothing(open_reach, upstream):
    reach = await open_reach(upstream.tool("stock"))

    def stock(): ...

    def odd(lock: threading.Thread): ...

    def lost(thing: "Missing"): ...  # noqa: F821

    for function, keys, cause in [
        (stock, {}, "already declared"),
        (stock, {"name": "other", "timeuot": 1}, "timeuot"),
        (odd, {}, "odd: a parameter has no JSON form"),
        (lost, {}, "Missing"),
        (lambda: 1, {}, "name"),
        ("stock", {}, "function"),
    ]:
        with pytest.raises(ConfigError, match=cause):
            reach.tool(function, **keys)
    assert [tool["name"] for tool in reach.tools() if not tool["name"].startswith("reach_")] == ["stock"]


async def test_a_long_decimal_arrives_as_the_type_that_is_asked_for(open_reach):
    reach = await open_reach()
    long = Decimal("1234567890.123456789012")
    got = []

    @reach.tool(risk="read")
    def price(exact: Decimal, rough: float, untyped, quotes: list[Quote], speed: Speed) -> Decimal:
        got.extend([exact, rough, untyped, quotes, speed])
        return exact

    quotes = [{"day": "2026-01-05", "price": long}, {"day": "2026-01-05", "price": 0.1}]
    action = await reach.call(
        "price", {"exact": long, "rough": long, "untyped": [long], "quotes": quotes, "speed": "fast"}
    )
    day = date(2026, 1, 5)
    assert got == [long, float(long), [long], [Quote(day, long), Quote(day, Decimal("0.1"))], Speed.FAST]
    assert (type(got[1]), action.output) == (float, str(long))


async def test_a_write_that_reports_an_error_may_have_done_some_work(open_reach):
    reach = await open_reach()
    reach.tool(lambda: Result("error", "step 2 failed"), name="ship", gate="none")
    action = await reach.call("ship")
    assert action.status == "error" and "may have been done" in action.summary
