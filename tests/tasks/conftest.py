import pytest

from support.desk import Desk
from support.errands import TRIP, errand_tools
from support.orders import BUY, PURCHASE, order_tools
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


@pytest.fixture
def start_order(open_reach, upstream):
    """Starts `buy`, with these answers from its tools and these steps, and gives the `Desk` of its task."""

    async def run(answers, *steps, changes=None, posted=False, **workflows):
        workflows = {"buy": {**BUY, "steps": steps or BUY["steps"]}, "purchase": PURCHASE, **workflows}
        reach = await open_reach(*order_tools(upstream, **changes or {}), workflows=workflows)
        for name, given in answers.items():
            upstream.answer(name, *given)
        what = {"steps": list(steps)} if posted else {"workflow": "buy"}
        return Desk(reach, await reach.tasks.start(**what, input={"sku": "A"}, **FOR_MEI))

    return run
