"""Steering a task through the library."""

from support.waiting import soon


class Desk:
    """A person who looks after one task."""

    def __init__(self, reach, task):
        self.reach = reach
        self.id = task.task_id

    async def look(self, holds=lambda task: True):
        async def ready():
            task = await self.reach.tasks.get(self.id, wait=60, user="mei")
            return holds(task) and task

        return await soon(ready)

    async def resolve(self, step, applied=True, note=None, **output):
        call = (await self.look()).steps[step]["action_id"]
        return await self.reach.resolve(call, applied=applied, output=output or None, note=note, user="mei")

    async def resume(self, **keys):
        await self.reach.tasks.resume(self.id, user="mei", **keys)
        return await self.look()


def ways(task):
    return {option["action"]: option["does"] for option in task.options}


def statuses(task):
    return [step["status"] for step in task.steps]
