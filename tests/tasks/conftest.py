import pytest

from support.errands import TRIP, errand_tools
from support.people import FOR_MEI
from support.waiting import soon


@pytest.fixture
def open_errands(open_reach, upstream):
    async def start(changes=None, **settings):
        return await open_reach(*errand_tools(upstream, **changes or {}), **{"workflows": {"trip": TRIP}, **settings})

    return start


@pytest.fixture
def finish():
    """Starts `trip`, or these steps, and gives the task once it has ended or paused."""

    async def run(reach, *steps, given=None):
        what = {"steps": list(steps)} if steps else {"workflow": "trip"}
        task = await reach.tasks.start(**what, input=given or {"ref": "R1"}, **FOR_MEI)
        return await reach.tasks.get(task.task_id, wait=60)

    return run


@pytest.fixture
def next_pending():
    async def find(reach, **who):
        return (await soon(lambda: reach.calls("pending", **who)))[0]

    return find
