"""PostgreSQL commits a call, and the connection breaks before it can say so."""

import pytest

from agent_reach.core.errors import StoreUnavailable
from support.people import FOR_MEI
from support.store_relay import StoreRelay
from support.upstream import schema
from support.waiting import soon


class Relay(StoreRelay):
    status = None

    def arm(self, status, fault="unanswered", *, stays_away=False):
        """Spoils the next commit of a call with this status."""
        self.status = f'"status":"{status}"'.encode()

        def once(sent):
            if not (self.status and self.status in sent):
                return None
            self.status = None
            self.is_away = stays_away
            return fault

        self.fault = once


@pytest.fixture
def relay(postgres_url):
    with Relay(postgres_url) as made:
        yield made


WORKFLOWS = {"restock": {"description": "restocks", "input_schema": schema(), "steps": [{"id": "o", "tool": "order"}]}}


@pytest.mark.parametrize("fault", ["unanswered", "unsent"])
@pytest.mark.parametrize(
    ("tool", "gate", "stored", "told"),
    [
        ("order", "none", "running", "ok"),
        ("order", "none", "ok", "ok"),
        ("order", "confirm", "pending", "pending"),
        ("restock", "none", "running", "ok"),
    ],
)
async def test_the_server_is_asked_and_the_call_goes_on(relay, open_reach, upstream, tool, gate, stored, told, fault):
    reach = await open_reach(upstream.write("order", gate=gate), workflows=WORKFLOWS, store=relay.url)
    relay.arm(stored, fault)
    action = await reach.call(tool)
    assert (relay.status, action.status, len(upstream.received)) == (None, told, told == "ok")
    assert (await reach.get(action.action_id)).status == told


@pytest.mark.parametrize(
    ("tool", "gate", "stored", "then"),
    [("order", "confirm", "pending", "pending"), ("restock", "none", "running", "ok")],
)
async def test_what_may_go_on_is_not_told_as_unsent(relay, open_reach, upstream, tool, gate, stored, then):
    reach = await open_reach(upstream.write("order", gate=gate), workflows=WORKFLOWS, store=relay.url)
    relay.arm(stored, stays_away=True)
    action = await reach.call(tool)
    assert action.status == "unknown" and "Nothing was sent" not in action.summary
    relay.is_away = False

    async def has_gone_on():
        return (await reach.get(action.action_id)).status == then

    assert await soon(has_gone_on)


async def test_a_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order", gate="none"), store=relay.url)
    relay.arm("running", stays_away=True)
    refused = await reach.call("order", idempotency_key="k")
    relay.is_away = False
    assert (await reach.get(refused.action_id, wait=30)).status == refused.status == "error"
    assert not upstream.received
    assert (await reach.call("order", idempotency_key="k")).status == "ok"


async def test_a_commit_that_arrives_after_it_was_given_up_stores_nothing(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order"), store=relay.url)
    waiting = await reach.call("order", **FOR_MEI)
    relay.arm("rejected", "late", stays_away=True)
    with pytest.raises(StoreUnavailable, match="may or may not"):
        await reach.decide(waiting.action_id, approve=False, user="mei")
    relay.is_away = False
    await reach.call("order", user="tao")  # any write first closes the receipt
    relay.deliver_late()
    assert (await reach.decide(waiting.action_id, approve=True, user="mei")).status == "ok"


async def test_an_approved_write_is_not_left_running(relay, open_reach, upstream):
    reach = await open_reach(upstream.write("order"), store=relay.url)
    waiting = await reach.call("order", **FOR_MEI)
    relay.arm("running", stays_away=True)
    with pytest.raises(StoreUnavailable, match="may or may not"):
        await reach.decide(waiting.action_id, approve=True, user="mei")
    relay.is_away = False
    after = await reach.get(waiting.action_id, wait=30)
    assert after.status == "error" and after.error["code"] == "store_unavailable"
    assert not upstream.received


async def test_over_http_a_commit_in_doubt_is_no_fault_of_the_request(relay, open_api, upstream):
    api = await open_api(upstream.write("order"), store=relay.url)
    mei = api.client("mei")
    waiting = (await mei.post("/v1/calls", json={"tool": "order"})).json()
    relay.arm("running", stays_away=True)
    answer = await mei.post(f"/v1/calls/{waiting['action_id']}/decision", json={"approve": True})
    relay.is_away = False
    assert answer.status_code == 503 and "may or may not" in answer.text
