"""The example check, `examples/daily_limit.py`."""

import asyncio
import runpy
import sys
from pathlib import Path

import pytest

from support.people import FOR_MEI
from support.upstream import HANG_UP, Answer, schema

DailyLimit = runpy.run_path(Path(__file__).parents[2] / "examples" / "daily_limit.py")["DailyLimit"]


@pytest.fixture
def open_limited(upstream, open_reach, tmp_path):
    async def start(*answers, gate="none", keys=None, **settings):
        tool = upstream.write("pay", *answers, args=schema(to="string", amount="number"), gate=gate)
        reach = await open_reach({**tool, **(keys or {})}, **settings)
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


async def test_a_payment_that_failed_part_of_the_way_still_counts(open_limited):
    command = [sys.executable, "-c", "raise SystemExit(1)", "{to}", "{amount}"]
    reach = await open_limited(keys={"execution": {"channel": "cli", "command": command}})
    failed = await pay(reach, 90)
    assert (failed.status, failed.had_no_effect) == ("error", False)
    assert (await pay(reach, 80)).status == "denied"


async def test_a_duplicate_that_is_caught_after_the_check_is_freed(upstream, open_limited):
    reach = await open_limited(keys={"duplicate": {"within_s": 600}})
    args = {"to": "li", "amount": 40}
    await asyncio.gather(*(reach.call("pay", args, idempotency_key=key, **FOR_MEI) for key in "ab"))
    assert len(upstream.received) == 1
    assert (await pay(reach, 60)).status == "ok"


def test_the_ledger_does_not_depend_on_the_current_folder():
    with pytest.raises(ValueError, match="absolute"):
        DailyLimit({"pay": "amount"}, limit=100, ledger="spending.db")
