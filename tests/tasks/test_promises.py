"""A task undoes each write once, obeys a cancel that it accepted, and outlasts trouble with its store."""

import asyncio
import resource
import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime

import pytest

from agent_reach import Conflict, NotFound
from agent_reach.core.messages import Translator
from agent_reach.core.task import TaskSpec
from agent_reach.tasks.flow import Flow
from support.line import Line
from support.upstream import HANG_UP, Answer
from support.waiting import soon, until

PAY = {"id": "pay", "tool": "pay"}
SHIP = {"id": "ship", "tool": "ship"}


def shop(upstream, *refunds, pay=None, **refund):
    return [
        upstream.write("pay", **{"gate": "none", "compensation": "refund", **(pay or {})}),
        upstream.write("ship", Answer({}, 409), gate="none"),
        upstream.write("refund", *refunds, **refund),
    ]


async def run(reach, workflow="sell"):
    return await reach.tasks.get((await reach.tasks.start(workflow)).task_id, wait=60)


async def test_an_unanswered_compensation_is_repeated_under_one_key(open_reach, upstream):
    execution = {"idempotency_header": "Key", "body": {"no": "{{ action_id }}"}, "retry_policy": {"max_attempts": 1}}
    tools = shop(upstream, HANG_UP, Answer({}, 429), HANG_UP, {"done": True}, execution=execution)
    reach = await open_reach(*tools, workflows={"sell": {"steps": [PAY, SHIP]}})
    task = await run(reach)
    if task.state == "paused":
        await reach.tasks.resume(task.task_id)
    assert (await reach.tasks.get(task.task_id, wait=60)).state == "compensated"
    sent = upstream.got("refund")
    assert len(sent) == 4 and len({each.headers["Key"] for each in sent} | {each.json["no"] for each in sent}) == 1


async def test_a_write_that_was_met_twice_is_undone_once(open_reach, upstream):
    steps = [PAY, {**PAY, "id": "again", "for_each": "`[1, 2]`"}, SHIP]
    reach = await open_reach(
        *shop(upstream, pay={"duplicate": {"within_s": 600}}), workflows={"sell": {"steps": steps}}
    )
    task = await run(reach)
    assert [each.path for each in upstream.received] == ["/pay", "/ship", "/refund"]
    assert [step["status"] for step in task.steps] == ["compensated", "compensated", "error"]


@pytest.mark.parametrize(("revision", "undone"), [({}, 2), ({"revision": 2}, 1)])
async def test_an_older_history_is_replayed_as_it_was_made(revision, undone):
    asked = []

    async def world(progress, operation, details):
        asked.append(operation)
        undo = {"tool": "refund", "args": {}, "needs_approver": False}
        status = "error" if details.get("key") == "ship" else "ok"
        return {
            "status": status,
            "action_id": "a",
            "at": 0,
            "output": {},
            "summary": "",
            "wrote": True,
            "undo": undo,
            "cancelled": False,
            **revision,
        }

    definition = {"steps": [PAY, {**PAY, "id": "again"}, SHIP]}
    await Flow(TaskSpec(task_id="task_1", trace_id="t", created_at=0, definition=definition), world, Translator()).run()
    assert asked.count("undo") == undone


async def test_an_accepted_cancel_never_ends_in_completed(open_reach, upstream, store):
    reach = await open_reach(*shop(upstream), workflows={"sell": {"steps": [PAY]}}, store=store)

    async def cancel_at_the_end():
        task_id = (await reach.tasks.start("sell")).task_id
        while (await reach.tasks.get(task_id)).steps[0]["status"] != "ok":
            await asyncio.sleep(0)
        accepted = False
        with suppress(Conflict):
            accepted = bool(await reach.tasks.cancel(task_id))
        return accepted, (await reach.tasks.get(task_id, wait=60)).state

    ends = [await cancel_at_the_end() for _ in range(15)]
    assert set(ends) <= {(True, "compensated"), (False, "completed")}
    assert len(upstream.got("refund")) == ends.count((True, "compensated"))


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
def test_a_task_goes_on_once_a_full_disk_has_room(start_server, upstream):
    look = {"id": "look", "tool": "stock", "until": {"when": "output.ready", "every_s": 2}}
    tools = [*shop(upstream), upstream.tool("stock", {"ready": False})]
    server = start_server(*tools, workflows={"sell": {"steps": [look, PAY]}})
    with server.client("mei") as mei:
        path = f"/v1/tasks/{mei.post('/v1/tasks', json={'workflow': 'sell'}).json()['task_id']}"
        until(lambda: upstream.received)
        time.sleep(1)  # into the wait, whose end only the engine records
        room = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, room[1]))
        time.sleep(3)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
        upstream.answer("stock", {"ready": True})
        until(lambda: mei.get(path).json().get("state") == "completed", 60)
    assert len(upstream.got("pay")) == 1


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits a running process")
def test_a_steps_reply_outlasts_a_disk_that_filled_as_it_was_sent(start_server, upstream):
    room = resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_the_disk(request):
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, room[1]))
        return {"access_token": "k3Qz81-canary"}

    tools = [
        upstream.write("pay", fill_the_disk, gate="none"),
        upstream.write("ship", args={"type": "object"}, gate="none"),
    ]
    steps = [PAY, {**SHIP, "args": {"text": "{{ pay.access_token }}"}}]
    server = start_server(*tools, workflows={"sell": {"steps": steps}})
    with server.client("mei") as mei:
        path = f"/v1/tasks/{mei.post('/v1/tasks', json={'workflow': 'sell'}).json()['task_id']}"
        until(lambda: upstream.received)
        time.sleep(6)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, room)
        until(lambda: mei.get(path).json().get("state") == "completed", 60)
    assert [each.json for each in upstream.got("ship")] == [{"text": "k3Qz81-canary"}]


def test_a_task_goes_on_if_room_returns_in_time_to_record_only_the_failure(start_server, upstream):
    def refuse_one_outcome(request):
        with closing(sqlite3.connect(server.config.parent / ".reach" / "reach.db-tasks")) as history:
            history.execute(
                "CREATE TRIGGER refuse BEFORE INSERT ON operation_outputs"
                " WHEN NEW.error IS NULL AND NOT EXISTS (SELECT 1 FROM operation_outputs WHERE error IS NOT NULL)"
                " BEGIN SELECT RAISE(FAIL, 'the disk is full'); END"
            )
        return {"paid": True}

    tools = [upstream.write("pay", refuse_one_outcome, gate="none"), upstream.tool("stock", {"ready": False})]
    look = {"id": "look", "tool": "stock", "until": {"when": "output.ready", "every_s": 1}}
    server = start_server(*tools, workflows={"sell": {"steps": [PAY, look]}})
    with server.client("mei") as mei:
        path = f"/v1/tasks/{mei.post('/v1/tasks', json={'workflow': 'sell'}).json()['task_id']}"
    until(lambda: upstream.got("stock"))
    server.stop()
    upstream.answer("stock", {"ready": True})
    with server.start().client("mei") as mei:
        until(lambda: mei.get(path).json().get("state") == "completed", 60)
    assert len(upstream.got("pay")) == 1


async def test_retention_keeps_the_calls_of_an_open_task_and_no_others(open_reach, upstream, store):
    tools = [upstream.write("pay", HANG_UP, gate="none"), upstream.write("ship", args={"type": "object"}, gate="none")]
    steps = [PAY, {**SHIP, "args": {"text": "{{ pay.text }}"}}]
    keep = {"calls_days": 1e-5, "audit_days": 1e-5, "raw_hours": 1e-4}
    reach = await open_reach(*tools, workflows={"sell": {"steps": steps}}, retention=keep, store=store)
    task = await run(reach)
    large = {"text": "x" * 100_000}
    await reach.resolve(task.steps[0]["action_id"], applied=True, output=large)
    later = await reach.call("ship")

    async def is_pruned():
        with suppress(NotFound):
            return not await reach.get(later.action_id)
        return True

    await soon(is_pruned)
    await reach.tasks.resume(task.task_id)
    assert (await reach.tasks.get(task.task_id, wait=60)).state == "completed"
    assert upstream.got("ship")[-1].json == large


async def test_a_firing_outlasts_an_absence_of_the_store(open_reach, upstream, postgres_url):
    line = Line(f"{postgres_url}?sslmode=disable")
    due = int(time.time()) + 8
    schedule = {"name": "once", "cron": f"{datetime.fromtimestamp(due, UTC):%S %M %H} * * *", "workflow": "sell"}
    keys = {"workflows": {"sell": {"steps": [PAY]}}, "schedules": [schedule], "timezone": "UTC"}
    reach = await open_reach(*shop(upstream), store=line.url, **keys)
    line.cut()
    await soon(lambda: time.time() > due + 2)
    line.restore()
    await soon(lambda: upstream.got("pay"), 60)
    assert len(await reach.tasks.list()) == 1
