"""Work on a caller's input leaves the event loop only if it is long itself."""

import asyncio
import gc
import threading
import time

from agent_reach.core.budget import FairWork, check_budget


async def test_short_work_that_the_machine_held_up_stays_on_the_loop():
    def work():
        time.sleep(0.03)
        check_budget()
        return threading.current_thread()

    assert await FairWork().run("mei", work) is threading.current_thread()


async def test_long_work_starts_again_in_a_thread():
    loop_thread = threading.current_thread()

    def work():
        while threading.current_thread() is loop_thread:
            check_budget()
        return "done"

    assert await FairWork().run("mei", work) == "done"


async def test_the_refusal_of_a_caller_who_hung_up_is_not_logged(caplog):
    fair_work = FairWork()
    has_hung_up = threading.Event()

    def refuse():
        has_hung_up.wait()
        raise ValueError("hunter2 is too short")

    call = asyncio.create_task(fair_work.run("mei", refuse, is_long=True))
    await asyncio.sleep(0)
    call.cancel()
    await asyncio.wait([call])
    del call
    has_hung_up.set()
    await fair_work.run("mei", bool, is_long=True)
    gc.collect()
    assert "hunter2" not in caplog.text
