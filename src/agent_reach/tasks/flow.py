"""The deterministic logic of a task: which operations it runs, and in what order.

After a crash or an upgrade the engine runs this again from the top, and answers each `run_operation` call from its
history. So nothing here may read a clock, the store or the configuration, and a release must never change which calls
an existing definition makes, or their order. Where that must change, the new behaviour applies only once an outcome has
carried the `revision` that introduced it, which no older history holds.
"""

from agent_reach.core.messages import Translator
from agent_reach.core.task import Pause, Progress, TaskSpec
from agent_reach.tasks.active import ActiveTask, TaskCancelled, TaskFailed
from agent_reach.tasks.budget import OnGateway
from agent_reach.tasks.steps import Steps
from agent_reach.tasks.turns import Outcome, RunOperation, Turns
from agent_reach.tasks.undoing import Undoing
from agent_reach.tasks.writes import Writes


class Flow:
    """One run of a task: its steps or prompt and, after a failure or a cancel, the compensation of its writes."""

    def __init__(
        self,
        spec: TaskSpec,
        run_operation: RunOperation,
        say: Translator,
        host: tuple[ActiveTask, OnGateway] | None = None,
    ) -> None:
        self._spec = spec
        self._say = say
        self._progress = first_progress(spec)
        self._writes = Writes()
        self._turns = Turns(self._progress, self._writes, run_operation, say)
        self._steps = Steps(spec, self._progress, self._writes, self._turns, say, host)
        self._prompt_wrote = False

    async def run(self) -> None:
        progress = self._progress
        progress.state = "dispatching"
        try:
            await (self._steps.run() if self._spec.definition else self._prompt())
            await self._complete()
        except (TaskFailed, TaskCancelled) as error:
            progress.state = "compensating"
            progress.reason = str(error) or cancel_reason(self._turns.last, self._say)
            await Undoing(self._turns, self._writes, self._say, progress.reason).run()
            if isinstance(error, TaskFailed) and error.step and self._steps.has_happened(error.step):
                progress.reason = self._say("step_failed_in_error", step=error.step)
            progress.effect = progress.effect or self._writes.effect()
            progress.kept = self._writes.kept_steps()
            progress.warnings += [self._say("step_kept", step=step) for step in progress.kept]
            progress.state = "compensated"
            await self._turns.do("signals")

    async def _complete(self) -> None:
        """Marks the task completed, unless a cancel reached the store first."""
        progress = self._progress
        progress.state = "completed"
        progress.writes = self._writes.handed_on()
        if (await self._turns.do("signals"))["cancelled"] and self._turns.revision >= 2:
            progress.state = "compensating"
            progress.output = None
            progress.writes = None
            if self._prompt_wrote:
                await self._leave_prompt_to_a_person(self._say("prompt_cancelled"))
            raise TaskCancelled

    async def _prompt(self) -> None:
        outcome = await self._turns.do("chat", prompt=self._spec.prompt)
        if outcome["status"] is None:
            raise TaskCancelled
        self._progress.output = outcome["output"]
        self._progress.warnings += outcome["warnings"]
        self._prompt_wrote = outcome["wrote"]
        if outcome["status"] not in ("done", "pending"):
            if outcome["wrote"]:
                await self._leave_prompt_to_a_person(outcome["summary"])
            raise TaskFailed(outcome["summary"])

    async def _leave_prompt_to_a_person(self, reason: str) -> None:
        """A model's calls have no compensation to run."""
        how = await self._turns.until_resumed(lambda: (Pause(kind="by_hand"), reason))
        self._progress.effect = "undone" if how == "skip" else "kept"


def cancel_reason(outcome: Outcome, say: Translator) -> str:
    return str(outcome.get("cancel_reason") or say("task_cancelled"))


def first_progress(spec: TaskSpec) -> Progress:
    steps = spec.definition["steps"] if spec.definition else []
    return Progress(
        steps=[{"id": str(step["id"]), "status": "waiting", "action_id": None} for step in steps],
        warnings=[*spec.notes],
    )
