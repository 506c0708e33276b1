import asyncio

import pytest

from agent_reach.core.time_limits import TimeLimits


@pytest.mark.parametrize("seconds", [0.001, 0.08])
async def test_work_past_its_limit_raises_timeout_and_its_task_goes_on(seconds):
    with pytest.raises(TimeoutError), TimeLimits().of(seconds):
        await asyncio.Event().wait()
    assert asyncio.current_task().cancelling() == 0


async def test_a_limit_that_was_left_in_time_cancels_nothing_later():
    limits = TimeLimits()
    for seconds in (0.001, 0.06):
        with limits.of(seconds):
            pass
    with limits.of(60):
        await asyncio.sleep(0.1)


async def test_a_limit_can_be_lifted_and_set_again():
    with pytest.raises(TimeoutError), TimeLimits().of(0.06) as limit:
        limit.reschedule(None)
        await asyncio.sleep(0.1)
        assert not limit.has_expired
        limit.reschedule(asyncio.get_running_loop().time())
        await asyncio.Event().wait()


async def test_a_cancellation_from_outside_is_no_timeout_even_if_both_come_at_once():
    async def work():
        with TimeLimits().of(0.001):
            try:
                await asyncio.Event().wait()
            finally:
                task.cancel()

    task = asyncio.create_task(work())
    with pytest.raises(asyncio.CancelledError):
        await task
