"""A flow halts at its limits, but never within what an earlier run has been through."""

import pytest

from agent_reach.core.messages import Translator
from agent_reach.core.task import Progress, TaskSpec
from agent_reach.store.tasks import StoredTask
from agent_reach.tasks.active import ActiveTask
from agent_reach.tasks.budget import CPU_S, MAX_KEPT
from agent_reach.tasks.computing import Workers
from agent_reach.tasks.flow import Flow
from agent_reach.tasks.workflow import MAX_ITEMS

STEPS = [{"id": name, "tool": "book", "optional": True} for name in "abc"]
SPEC = TaskSpec(task_id="task_1", trace_id="t", created_at=0, definition={"steps": STEPS})
DONE = {"status": "ok", "cancelled": False, "at": 0, "output": None, "wrote": True, "undo": {"needs_approver": False}}


async def run(*, turn=0, spec=SPEC, progress=None, size=0, cpu_s=0):
    """Each operation gives an outcome of `size`, and is followed by `cpu_s` of computing."""
    task = ActiveTask(StoredTask("dispatching", False, 0, 1, turn, spec, progress or Progress(), [], 0), Workers())
    calls = []
    saved = []

    async def world(progress, operation, details):
        saved.append(progress)
        calls.extend([f"{operation} {details['key']}"] if "key" in details else [])
        task.stopwatch.used_s += cpu_s
        return {**DONE, "action_id": details.get("key"), "size": size}

    await Flow(spec, world, Translator(), (task, lambda work: work)).run()
    return calls, saved[-1]


@pytest.mark.parametrize(("cost", "said"), [({"size": MAX_KEPT + 1}, "256 MiB"), ({"cpu_s": CPU_S + 1}, "s of CPU")])
async def test_a_task_past_a_limit_is_undone(cost, said):
    calls, progress = await run(**cost)
    assert (calls, progress.state) == (["step a", "undo a"], "compensated")
    assert said in progress.reason


async def test_a_long_loop_may_search_a_large_result_for_each_item():
    steps = [{"id": "a", "tool": "book", "for_each": "input"}]
    spec = TaskSpec(task_id="task_1", trace_id="t", created_at=0, definition={"steps": steps}, input=[0] * MAX_ITEMS)
    calls, progress = await run(spec=spec, cpu_s=0.2)
    assert (len(calls), progress.state) == (MAX_ITEMS, "completed")


async def test_no_limit_changes_the_calls_that_were_begun_before():
    calls, _ = await run(turn=2, cpu_s=CPU_S + 1)
    assert calls == ["step a", "step b", "undo b", "undo a"]


async def test_a_replay_halts_where_the_first_run_did_however_fast_it_is():
    first, progress = await run(cpu_s=CPU_S + 1)
    assert (await run(turn=3, progress=progress))[0] == first
