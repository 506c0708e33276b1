"""Lets calls that arrive together go through the pipeline in step.

A whole call runs more code than a processor's caches hold, so one call after another runs all of it cold. One stage
for many calls in a row runs warm, which docs/speed.md measures. A call that arrives alone never waits.
"""

import asyncio

#: For fewer calls, the further turns of the loop would cost more than they save.
MIN_SIZE = 3


class Cohort:
    """The calls that began in one turn of the event loop."""

    __slots__ = ("size",)

    def __init__(self) -> None:
        self.size = 0

    @property
    def is_in_step(self) -> bool:
        return self.size >= MIN_SIZE

    async def keep_step(self) -> None:
        """Between two stages: lets the others finish the one before. Never between a write's intent and its sending."""
        if self.size >= MIN_SIZE:
            await asyncio.sleep(0)


ALONE = Cohort()


class Cohorts:
    """Gives each new call its cohort."""

    def __init__(self) -> None:
        self._forming: Cohort | None = None

    def join(self) -> Cohort:
        if self._forming is None:
            self._forming = Cohort()
            asyncio.get_running_loop().call_soon(self._close)
        self._forming.size += 1
        return self._forming

    def _close(self) -> None:
        self._forming = None
