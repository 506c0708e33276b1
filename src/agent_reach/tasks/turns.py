"""How a flow runs its operations, and waits between them. The rules of `tasks/flow.py` hold here too."""

from collections.abc import Awaitable, Callable, Collection
from typing import Any

from agent_reach.core.action import OPEN
from agent_reach.core.messages import Translator
from agent_reach.core.task import Pause, Progress, State
from agent_reach.tasks.writes import Writes

Outcome = dict[str, Any]
#: A task's state and reason.
Standing = tuple[State, str | None]
#: Saves the progress, then runs the named method of `operations.Operations` with these arguments, once.
#: The outcome gains its own `size`.
RunOperation = Callable[[Progress, str, dict[str, Any]], Awaitable[Outcome]]
#: A wait normally ends when the task is nudged (its `nudges` count rises). This limit only covers a lost nudge.
LONG_WAIT_S = 7 * 86400
#: A task polls ten times a second at most.
MIN_WAIT_S = 0.1
#: 2: a write that two steps share is undone once, and a cancel that comes just before the end is obeyed.
#: 3: a compensation that a person found not to have happened waits for a resume before it is sent again.
REVISION = 3
#: The task's call copies each note at the next turn, so only the latest few need to be looked at.
MAX_NOTED = 3


class Turns:
    """Runs one task's operations in turn, and pauses the task where it needs a person."""

    def __init__(self, progress: Progress, writes: Writes, run_operation: RunOperation, say: Translator) -> None:
        self._progress = progress
        self._writes = writes
        self._run_operation = run_operation
        self._say = say
        self.corrections = 0
        self.last: Outcome = {}
        self.revision = 1
        #: How many operations it has run, how many of those were a step's calls or its conditions, and their outcomes.
        self.count = 0
        self.calls = 0
        self.judgements = 0
        self.history_bytes = 0

    async def do(self, operation: str, **details: Any) -> Outcome:
        self.last = await self._run_operation(self._progress, operation, details)
        self.count += 1
        self.calls += operation == "step"
        self.judgements += operation == "judge"
        self.history_bytes += self.last.get("size", 0)
        self.revision = max(self.revision, self.last.get("revision", 1))
        for corrected in self.last.get("corrected", ()):
            self.corrections += 1
            self._writes.correct(corrected)
            take_note(self._progress, corrected)
        take_note(self._progress, self.last)
        return self.last

    async def wait(self, seconds: float) -> None:
        """Ends early if anything has happened to the task since the last operation began."""
        await self.do("wait", seen=self.last["nudges"], until=self.last["at"] + max(seconds, MIN_WAIT_S))

    async def until_decided(self, outcome: Outcome, shown: dict[str, Any], *, withdraw: bool) -> Outcome:
        """Waits until the call is neither pending nor running. With `withdraw`, cancelling the task rejects it."""
        while True:
            shown.update(status=outcome["status"], action_id=outcome["action_id"])
            if outcome["status"] not in ("pending", "running"):
                self._progress.waits_on = None
                return outcome
            self._progress.waits_on = outcome["action_id"] if outcome["status"] == "pending" else None
            seen = await self.do("look", action_id=outcome["action_id"], withdraw=withdraw)
            if seen["status"] == outcome["status"]:
                await self.wait(LONG_WAIT_S if seen["will_nudge"] else 1)
            outcome = seen

    async def until_resolved(
        self, outcome: Outcome, shown: dict[str, Any], pause: Pause, in_use: Collection[str] = ()
    ) -> tuple[Outcome, str | None]:
        """Pauses until an `unknown` call is resolved. If a person resolved it, also waits for a resume or a cancel.

        Gives its outcome, and how the task was resumed if it was. The results of the steps `in_use` cannot be corrected
        meanwhile.
        """
        action_id = outcome["action_id"]
        pause.action_id = action_id
        resumes = outcome["resumes"]
        before = self._progress.state, self._progress.reason
        self._show_call(outcome, pause, before, in_use)
        while True:
            outcome = await self.do("look", action_id=action_id, withdraw=pause.kind == "step", seen=self.corrections)
            if outcome["status"] not in OPEN and (outcome["resumes"] > resumes or not self._stays(pause, outcome)):
                break
            self._show_call(outcome, pause, before, in_use)
            if shown["status"] == outcome["status"]:
                await self.wait(LONG_WAIT_S)
            shown["status"] = outcome["status"]
        self._unpause(before)
        shown["status"] = outcome["status"]
        return outcome, outcome.get("last_resume") if outcome["resumes"] > resumes else None

    async def until_resumed(self, describe: Callable[[], tuple[Pause, str]]) -> str:
        """Gives `resume`, `skip` or `retry`. `describe` gives the pause and why, which a correction may change."""
        resumes = (await self.do("signals"))["resumes"]
        before = self._progress.state, self._progress.reason
        self._pause(*describe(), before, resumes)
        while (signals := await self.do("signals", seen=self.corrections))["resumes"] == resumes:
            self._pause(*describe(), before, resumes)
            await self.wait(LONG_WAIT_S)
        self._unpause(before)
        return str(signals.get("last_resume") or "resume")

    def _stays(self, pause: Pause, outcome: Outcome) -> bool:
        if outcome["cancelled"] and self.revision < 3:
            return False
        happened = outcome["status"] == "ok"
        return pause.needs_resume(happened=happened, by_hand=outcome["settled_by_hand"], cancelled=outcome["cancelled"])

    def _show_call(self, outcome: Outcome, pause: Pause, before: Standing, in_use: Collection[str]) -> None:
        """A nested workflow's call is `unknown` only while its task is paused, and this one is paused just as long."""
        status = outcome["status"]
        if status in ("pending", "running"):
            self._unpause(before)
            self._progress.waits_on = pause.action_id if status == "pending" else None
            return
        self._pause(pause, reason_of_call(self._say, pause, status, outcome.get("task_id")), before, outcome["resumes"])
        pause.correctable = {call: step for call, step in pause.correctable.items() if step not in in_use}
        self._progress.waits_on = pause.action_id

    def _pause(self, pause: Pause, reason: str, before: Standing, resumes: int) -> None:
        progress = self._progress
        progress.resumes_as, pause.cause = before
        pause.undoes = self._writes.standing_steps()
        pause.correctable = self._writes.correctable(is_undoing=pause.kind != "step")
        progress.state = "paused"
        progress.pause = pause
        progress.reason = reason
        progress.resumes = resumes

    def _unpause(self, before: Standing) -> None:
        progress = self._progress
        progress.state, progress.reason = before
        progress.pause = None
        progress.waits_on = None
        progress.resumes_as = None


def take_note(progress: Progress, outcome: Outcome) -> None:
    """Remembers a call on which a person has left a note, for the task's own call to pass on."""
    if outcome.get("noted") and outcome["action_id"] not in progress.noted:
        progress.noted = [*progress.noted, outcome["action_id"]][-MAX_NOTED:]


def reason_of_call(say: Translator, pause: Pause, status: str, task_id: str | None = None) -> str:
    """Why a task is paused at a call that is `unknown`, or has been resolved since."""
    if task_id:
        return say("step_paused", step=pause.step, id=task_id)
    finding = {"unknown": "unknown", "ok": "happened"}.get(status, "not_happened")
    return say(f"{pause.kind}_{finding}", step=pause.step, id=pause.action_id)
