"""No task stalls another."""

import asyncio
import threading
from itertools import pairwise

import pytest

from agent_reach import BadRequest
from agent_reach.core.messages import Translator
from agent_reach.core.task import TaskSpec
from agent_reach.tasks.computing import MAX_THREADS, Workers
from agent_reach.tasks.flow import Flow
from agent_reach.tasks.runner import SLOTS
from support.errands import BOOK, errand_tools, reaches, sent
from support.upstream import Answer
from support.waiting import soon, until

LOOK = {"id": "look", "tool": "look"}
#: They make no call, and would take minutes.
SKIPPING = [
    {"id": f"s{n}", "tool": "look", "for_each": "input.items[:1000]", "when": "item < min(input.items)"}
    for n in range(99)
]
MANY = {"ref": "R1", "items": list(range(5000))}


async def ended(reach, task):
    return await reach.tasks.get(task.task_id, wait=60)


async def test_a_task_that_only_computes_holds_up_nobody_and_obeys_a_cancel(open_errands):
    reach = await open_errands()
    huge = await reach.tasks.start(steps=SKIPPING, input=MANY, user="gus")
    assert (await ended(reach, await reach.tasks.start(steps=[LOOK], user="mei"))).state == "completed"
    await reach.tasks.cancel(huge.task_id, user="ada")
    huge = await ended(reach, huge)
    assert (huge.state, huge.cancelled_by, huge.steps[-1]["status"]) == ("compensated", "ada", "waiting")


def test_a_task_that_was_halted_halts_at_the_same_place_after_a_crash(start_server, upstream):
    server = start_server(*errand_tools(upstream, unbook={"gate": "approve"}))
    mei = server.client("mei")
    task_id = mei.post("/v1/tasks", json={"steps": [BOOK, *SKIPPING], "input": MANY}).json()["task_id"]
    until(lambda: upstream.got("book"))
    mei.post(f"/v1/tasks/{task_id}/cancel")
    (undoing,) = until(lambda: mei.get("/v1/calls?status=pending").json()["calls"])
    before = mei.get(f"/v1/tasks/{task_id}").json()["steps"]
    server.stop()
    server.start().client("ada").post(f"/v1/calls/{undoing['action_id']}/decision", json={"approve": True})
    assert reaches(mei, task_id, "compensated")["steps"][1:] == before[1:]
    assert sent(upstream) == ["book", "unbook"]


async def test_a_task_polls_ten_times_a_second_at_most(open_errands, finish, upstream):
    reach = await open_errands()
    upstream.answer("look", *[{"ready": False}] * 5, {"ready": True})
    assert (await finish(reach, {**LOOK, "until": {"when": "output.ready", "every_s": 0.001}})).state == "completed"
    assert min(later.at - earlier.at for earlier, later in pairwise(upstream.got("look"))) > 0.09


async def test_one_callers_slow_steps_leave_workers_for_others(open_errands, upstream):
    reach = await open_errands()
    release = threading.Event()
    upstream.answer("look", lambda request: Answer({}, after=release if request.query else 0))
    slow = [{**LOOK, "args": {"ref": "slow"}}]
    try:
        await asyncio.gather(*(reach.tasks.start(steps=slow, user="tao") for _ in range(SLOTS // 2 + 4)))
        await soon(lambda: len(upstream.received) >= SLOTS // 2, 60)
        assert (await ended(reach, await reach.tasks.start(steps=[LOOK], user="mei"))).state == "completed"
    finally:
        release.set()


async def test_the_users_of_one_agent_leave_threads_for_others():
    workers = Workers()
    release = threading.Event()

    def compute(work, **caller):
        spec = TaskSpec(task_id="task_1", trace_id="t", created_at=0, **caller)
        return asyncio.ensure_future(workers.inspect(spec, work))

    crowd = [compute(release.wait, agent="shop", user=f"customer {n}") for n in range(MAX_THREADS + 1)]
    try:
        assert await asyncio.wait_for(compute(lambda: "done", user="mei"), 30) == "done"
    finally:
        release.set()
    assert all(await asyncio.gather(*crowd))


async def test_a_step_that_is_told_to_wait_obeys_a_cancel(open_errands, upstream):
    reach = await open_errands()
    upstream.answer("look", Answer(status=429, headers={"Retry-After": "55"}))
    task = await reach.tasks.start(steps=[LOOK], user="mei")
    await soon(lambda: upstream.received)
    await reach.tasks.cancel(task.task_id, user="ada")
    task = await reach.tasks.get(task.task_id, wait=45)
    assert (task.state, len(upstream.received)) == ("compensated", 1)


async def test_a_task_that_is_too_large_is_refused(open_errands):
    reach = await open_errands()
    with pytest.raises(BadRequest, match="16 MiB"):
        await reach.tasks.start(steps=[LOOK], input={"text": "x " * (9 << 20)})


async def test_a_waiter_hears_of_a_task_that_another_gateway_runs(open_errands, upstream):
    running = await open_errands()
    release = threading.Event()
    upstream.answer("look", Answer({}, after=release))
    task = await running.tasks.start(steps=[LOOK])
    await soon(lambda: upstream.received)
    other = await open_errands()
    waiting = asyncio.gather(*(other.tasks.get(task.task_id, wait=300) for _ in range(3)))
    await other.tasks.get(task.task_id, wait=0.1)
    release.set()
    assert {each.state for each in await asyncio.wait_for(waiting, 60)} == {"completed"}


async def test_ten_thousand_writes_are_undone_newest_first():
    steps = [{"id": f"s{n}", "tool": "book", "for_each": "input"} for n in range(10)] + [LOOK]
    usual = {"cancelled": False, "at": 0, "revision": 3, "summary": "", "output": None, "wrote": True}
    done = {"step": [], "undo": [], "signals": []}

    async def world(progress, operation, details):
        key = details.get("key")
        done[operation].append(key)
        status = "error" if key == "look" else "ok"
        return {**usual, "status": status, "action_id": key, "undo": {"needs_approver": False}}

    spec = TaskSpec(task_id="task_1", trace_id="t", created_at=0, definition={"steps": steps}, input=[0] * 1000)
    await Flow(spec, world, Translator()).run()
    assert done["undo"] == done["step"][-2::-1]
