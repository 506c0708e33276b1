import asyncio

import pytest
from sqlalchemy import create_engine, insert, select

from agent_reach.store.tables import tasks
from agent_reach.store.tasks import MAX_OPEN
from support.errands import TRIP, errand_tools
from support.waiting import soon

TRIGGER = {"event": "trip", "workflow": "trip", "input": {"ref": "{{ event_id }}"}, "user": "mei"}


def copy_task(store, task_id, count):
    """The copies stay open, since they look as if some node had started them."""
    engine = create_engine(store.replace("postgresql:", "postgresql+psycopg:"))
    with engine.begin() as connection:
        row = connection.execute(select(tasks).where(tasks.c.id == task_id)).one()._asdict()
        row |= {"start_key": None, "heeded": row["nudges"], "state": "dispatching"}
        connection.execute(insert(tasks), [{**row, "id": f"task_{n}"} for n in range(count)])
    engine.dispose()


def start(client, ref):
    return client.post("/v1/tasks", json={"workflow": "trip", "input": {"ref": ref}, "idempotency_key": ref})


@pytest.fixture
def open_node(open_api, upstream, store):
    tools = errand_tools(upstream, book={"gate": "confirm"})
    return lambda: open_api(*tools, workflows={"trip": TRIP}, triggers=[TRIGGER], store=store)


async def test_a_burst_on_two_nodes_opens_no_more_than_the_limit(open_node, store):
    clients = [(await open_node()).client("mei") for _ in range(2)]
    copy_task(store, (await start(clients[0], "first")).json()["task_id"], MAX_OPEN - 4)
    replies = await asyncio.gather(*(start(clients[n % 2], str(n)) for n in range(12)))
    assert sorted(reply.status_code for reply in replies) == [200] * 3 + [429] * 9


async def test_a_caller_at_the_limit_is_refused_only_what_is_new(open_node, store):
    node = await open_node()
    mei = node.client("mei")
    call = {"tool": "trip", "args": {"ref": "called"}, "idempotency_key": "called"}
    called = (await mei.post("/v1/calls", json=call)).json()
    first = (await start(mei, "first")).json()["task_id"]
    copy_task(store, first, MAX_OPEN - 2)

    assert "1000 open tasks" in (await start(mei, "new")).json()["detail"]
    assert (await mei.post("/v1/events/trip", json={"id": "new"})).status_code == 429
    refused = (await mei.post("/v1/calls", json={"tool": "trip", "args": {"ref": "new"}})).json()
    assert (refused["status"], refused["error"]["retryable"]) == ("busy", True)

    assert (await start(mei, "first")).json()["task_id"] == first
    assert (await mei.post("/v1/calls", json=call)).json()["action_id"] == called["action_id"]
    assert (await start(node.client("tao"), "new")).is_success

    await mei.post(f"/v1/tasks/{first}/cancel")

    async def has_room():
        return (await start(mei, "new")).is_success

    await soon(has_room)
