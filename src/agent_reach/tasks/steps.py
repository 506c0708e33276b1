"""Runs a workflow's steps in order, and makes its output. The rules of `tasks/flow.py` hold here too."""

from functools import partial
from itertools import count
from typing import Any

from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.messages import Translator
from agent_reach.core.task import Pause, Progress, TaskSpec
from agent_reach.tasks.active import ActiveTask, TaskCancelled, TaskFailed
from agent_reach.tasks.budget import INLINE_PARSE_BYTES, LIMITS, Budget, Halted, OnGateway
from agent_reach.tasks.conditions import verdict_of
from agent_reach.tasks.turns import Outcome, Turns
from agent_reach.tasks.workflow import MAX_ITEMS, Step, Workflow
from agent_reach.tasks.writes import Writes

MAX_CAVEATS = 50
Scope = dict[str, Any]


class _StepFailed(Exception):
    """Raised when the current step fails. Its task fails with it, unless the step is optional."""


class _Retry(Exception):
    """Raised when a person has found that a call did not happen, and asks for it to be made again."""


class Steps:
    """One run of a workflow's steps, with what each has given to the later ones."""

    def __init__(
        self,
        spec: TaskSpec,
        progress: Progress,
        writes: Writes,
        turns: Turns,
        say: Translator,
        host: tuple[ActiveTask, OnGateway] | None,
    ) -> None:
        self._definition = spec.definition
        self._progress = progress
        self._writes = writes
        self._turns = turns
        self._say = say
        self._budget = Budget(progress, turns, host)
        self._scope = {"input": spec.input, "user": spec.user_details, "agent": spec.agent, "task_id": spec.task_id}
        #: Of each step that has ended: its call's outcome, or with `for_each` a list of them.
        self._outcomes: dict[str, Outcome | list[Outcome]] = {}
        #: The warning of each optional step that failed, until a correction says otherwise.
        self._failures: dict[str, str] = {}
        self._skipped: set[str] = set()

    async def run(self) -> None:
        """Raises TaskFailed and TaskCancelled."""
        try:
            workflow = await self._budget.evaluate(partial(Workflow.parse, self._definition), INLINE_PARSE_BYTES)
            await self._each_step(workflow)
        except Halted as halted:
            await self._turns.do("signals")  # which saves the halt, and tells who cancelled
            raise TaskCancelled if halted.cause == "cancel" else TaskFailed(self._why(halted)) from None
        if (await self._turns.do("signals"))["cancelled"]:
            raise TaskCancelled
        await self._make_output(workflow)

    def has_happened(self, failed_step: str) -> bool:
        outcome = self._outcomes.get(failed_step)
        return isinstance(outcome, dict) and outcome["status"] == "ok"

    def _why(self, halted: Halted) -> str:
        return self._say("task_cancelled" if halted.cause == "cancel" else f"task_over_{halted.cause}", **LIMITS)

    async def _each_step(self, workflow: Workflow) -> None:
        for step, shown in zip(workflow.steps, self._progress.steps, strict=True):
            try:
                await self._step(step, shown)
            except (_StepFailed, ExpressionError) as failure:
                shown["status"] = "error" if shown["status"] in ("waiting", "running", "ok") else shown["status"]
                reason = self._say("step_failed", step=step.id, why=failure)
                if not step.optional:
                    raise TaskFailed(reason, step.id) from None
                self._progress.warnings.append(reason)
                self._failures[step.id] = reason
            except TaskCancelled:
                if shown["status"] == "running":
                    shown["status"] = "cancelled" if shown["action_id"] else "waiting"
                raise
            except Halted as halted:
                if halted.cause != "cancel":
                    shown["status"] = "error"
                elif shown["action_id"]:
                    shown["status"] = "cancelled"
                raise

    async def _make_output(self, workflow: Workflow) -> None:
        if workflow.output is None:
            self._progress.output = {step.id: self._scope[step.id] for step in workflow.steps if step.id in self._scope}
            return
        try:
            self._progress.output = await self._budget.evaluate(partial(workflow.output.render, self._scope))
        except ExpressionError as error:
            self._progress.warnings.append(f"output: {error}")
        except Halted as halted:
            self._progress.warnings.append(f"output: {self._why(halted)}")

    async def _step(self, step: Step, shown: dict[str, Any]) -> None:
        """After a retry or a correction, its calls are worked out afresh, and those that were made are not repeated."""
        made: list[tuple[Scope, Outcome]] = []
        for attempt in count():
            calls = await self._calls_of(step)
            if calls is None and not made:
                shown["status"] = "skipped"
                self._skipped.add(step.id)
                return
            if await self._make(step, shown, self._not_yet_made(step, calls or [], made), made, attempt):
                break
        outcomes = [outcome for _, outcome in made]
        self._outcomes[step.id] = outcomes if step.for_each else outcomes[0]
        shown["status"] = "ok"
        self._publish(step.id)

    async def _calls_of(self, step: Step) -> list[tuple[str, Scope]] | None:
        """Each call's key, and what only that call sees: its item. None if the step is skipped."""
        if step.needs & self._skipped:
            return None
        per_item = step.for_each and step.when and any(path[0] == "item" for path in step.when.reads())
        if not (per_item or await self._should_run(step, {})):
            return None
        if step.for_each is None:
            return [(step.id, {})]
        items = await self._budget.evaluate(partial(step.for_each, self._scope))
        if not isinstance(items, list) or len(items) > MAX_ITEMS:
            raise _StepFailed(self._say("step_items", limit=MAX_ITEMS))
        calls = [(f"{step.id}[{place}]", {"item": item}) for place, item in enumerate(items)]
        return [(key, own) for key, own in calls if await self._should_run(step, own)]

    def _not_yet_made(
        self, step: Step, calls: list[tuple[str, Scope]], made: list[tuple[Scope, Outcome]]
    ) -> list[tuple[str, Scope]]:
        """An item that was sent and is no longer listed stands for the first that is new, which may be a respelling."""
        unlisted = [own for own, _ in made]
        left = []
        for key, own in calls:
            if own in unlisted:
                unlisted.remove(own)
            else:
                left.append((key, own))
        if unlisted:
            self._warn(self._say("step_list_corrected", step=step.id, count=len(unlisted)))
        return left[len(unlisted) :]

    async def _make(
        self,
        step: Step,
        shown: dict[str, Any],
        calls: list[tuple[str, Scope]],
        made: list[tuple[Scope, Outcome]],
        attempt: int,
    ) -> bool:
        """False if it stopped short, since a person asked for a retry, or corrected what the rest may follow from."""
        corrections = self._turns.corrections
        for key, own in calls:
            try:
                made.append((own, await self._poll(step, shown, own, f"{key}~{attempt}" if attempt else key)))
            except _Retry:
                return False
            if step.for_each and self._turns.corrections != corrections:
                return False
        return True

    def _publish(self, *step_ids: str) -> None:
        """Lets later steps see these steps' outputs, as they are after any correction."""
        for step_id in step_ids:
            found = self._outcomes[step_id]
            outcomes = found if isinstance(found, list) else [found]
            outputs = [each["output"] for each in outcomes if each["status"] == "ok"]
            if len(outputs) < len(outcomes):
                self._scope.pop(step_id, None)
                continue
            self._scope[step_id] = outputs if isinstance(found, list) else outputs[0]
            if failure := self._failures.pop(step_id, None):
                self._progress.warnings.remove(failure)

    async def _evaluate(self, condition: Expression, own: Scope) -> Any:
        return await verdict_of(condition, self._scope | own, self._budget, self._turns)

    async def _should_run(self, step: Step, own: Scope) -> bool:
        result = await self._evaluate(step.when, own) if step.when else True
        if not isinstance(result, bool):
            raise _StepFailed(self._say("step_when"))
        return result

    async def _poll(self, step: Step, shown: dict[str, Any], own: Scope, key: str) -> Outcome:
        """Calls the step's tool, again and again if it has an `until`, and gives the last outcome."""
        until = step.until
        args, missed = await self._budget.evaluate(partial(step.arguments, self._scope | own))
        outcome = await self._call(step, shown, key, args, missed)
        deadline = outcome["at"] + (until.timeout_s if until else 0)
        tries = 0
        while until and await self._evaluate(until.when, own | {"args": args, "output": outcome["output"]}) is not True:
            if outcome["at"] >= deadline:
                raise _StepFailed(self._say("step_until", seconds=until.timeout_s))
            shown["status"] = "running"
            await self._turns.wait(min(until.every_s, deadline - outcome["at"]))
            tries += 1
            outcome = await self._call(step, shown, f"{key}#{tries}", args, missed)
        self._budget.kept_bytes += outcome.get("size", 0)
        self._progress.partial |= outcome.get("partial", False)
        for caveat in [*(self._say("step_missed", path=name) for name in missed), *outcome.get("caveats", ())]:
            self._warn(self._say("note", text=step.id, note=caveat))
        return outcome

    def _warn(self, warning: str) -> None:
        if warning not in self._progress.warnings and len(self._progress.warnings) < MAX_CAVEATS:
            self._progress.warnings.append(warning)

    async def _call(self, step: Step, shown: dict[str, Any], key: str, args: Any, missed: list[str]) -> Outcome:
        outcome = await self._send(step, shown, key, args, missed)
        how = None
        disproved = None
        if outcome["status"] == "unknown" or await self._lacks_fields(step, outcome):
            in_use = step.needs if outcome.get("task_id") else set()  # a nested workflow keeps the input it was given
            outcome, how = await self._turns.until_resolved(outcome, shown, Pause(kind="step", step=step.id), in_use)
            self._publish(*self._outcomes)
            disproved = self._writes.first_disproved()  # only a pause brings corrections
        if outcome["status"] != "ok" and how == "retry" and not disproved:
            raise _Retry
        self._writes.add(shown, key, outcome, is_needed=not step.optional)
        if disproved:
            raise TaskFailed(self._say("step_failed", step=disproved.step, why=disproved.outcome["summary"]))
        if outcome["status"] == "ok":
            return outcome
        if step.for_each is None:
            self._outcomes[step.id] = outcome  # a correction may yet make it `ok`
        raise TaskCancelled if outcome["cancelled"] else _StepFailed(outcome["summary"])

    async def _send(self, step: Step, shown: dict[str, Any], key: str, args: Any, missed: list[str]) -> Outcome:
        shown["status"] = "running"
        fresh = step.until is not None
        outcome = await self._turns.do("step", key=key, tool=step.tool, args=args, fresh=fresh, missed=missed)
        if outcome["status"] is None:
            raise TaskCancelled
        if outcome.get("task_id"):
            shown["task_id"] = outcome["task_id"]
        return await self._turns.until_decided(outcome, shown, withdraw=True)

    async def _lacks_fields(self, step: Step, outcome: Outcome) -> bool:
        """Whether work was done by hand, and its result does not give what later steps need."""
        if not (outcome["status"] == "ok" and outcome.get("resolved") and outcome["settled_by_hand"]):
            return False
        return bool((await self._turns.do("lacks", step=step.id, action_id=outcome["action_id"]))["lacks"])
