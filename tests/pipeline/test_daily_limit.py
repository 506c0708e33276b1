"""The example check, `examples/daily_limit.py`."""

import asyncio
import runpy
from pathlib import Path

import pytest

from support.people import FOR_MEI
from support.upstream import HANG_UP, Answer, schema

DailyLimit = runpy.run_path(Path(__file__).parents[2] / "examples" / "daily_limit.py")["DailyLimit"]


@pytest.fixture
def open_limited(upstream, open_reach, tmp_path):
    async def start(*answers, gate="none", **settings):
        tool = upstream.write("pay", *answers, args=schema(to="string", amount="number"), gate=gate)
        reach = await open_reach(tool, **settings)
        reach.add_check(DailyLimit({"pay": "amount"}, limit=100, ledger=tmp_path / "spending.db"))
        return reach

    return start


def pay(reach, amount, to="li", **who):
    return reach.call("pay", {"to": to, "amount": amount}, **(who or FOR_MEI))


async def test_calls_side_by_side_cannot_overspend(upstream, open_limited):
    nodes = [await open_limited(), await open_limited()]
    actions = await asyncio.gather(*(pay(nodes[n % 2], 30, to=f"payee {n}") for n in range(12)))
    assert sorted(each.status for each in actions) == ["denied"] * 9 + ["ok"] * 3
    assert len(upstream.received) == 3
    assert (await pay(nodes[0], 100, user="tao")).status == "ok"


@pytest.mark.parametrize(("language", "told"), [("en", "the 0.1 left of today's limit of 100"), ("zh", "仅剩 0.1")])
async def test_the_model_is_told_what_is_left(open_limited, language, told):
    reach = await open_limited(language=language)
    await pay(reach, 99.9)
    assert told in (await pay(reach, 0.2)).summary
    assert (await pay(reach, -50)).status == "denied"
    assert (await pay(reach, 0.1)).status == "ok"


async def test_a_waiting_call_holds_its_amount_until_it_is_rejected(open_limited):
    reach = await open_limited(gate="confirm")
    waiting = await pay(reach, 80)
    assert (await pay(reach, 70)).status == "denied"
    await reach.decide(waiting.action_id, approve=False)
    second = await pay(reach, 70)
    assert (await reach.decide(second.action_id, approve=True)).status == "ok"
    assert (await pay(reach, 31)).status == "denied"


async def test_a_refused_payment_is_freed_and_an_unknown_one_only_once_resolved(open_limited):
    reach = await open_limited(Answer({}, 400), HANG_UP, {})
    assert (await pay(reach, 90)).status == "error"
    unknown = await pay(reach, 80)
    assert (unknown.status, (await pay(reach, 70)).status) == ("unknown", "denied")
    await reach.resolve(unknown.action_id, applied=False)
    assert (await pay(reach, 70)).status == "ok"
