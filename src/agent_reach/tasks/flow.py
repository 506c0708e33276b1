"""The deterministic logic of a task: which operations it runs, and in what order.

After a crash or an upgrade the engine runs this again from the top, and answers each `run_operation` call from its
history. So nothing here may read a clock, the store or the configuration, and a release must never change which calls
an existing definition makes, or their order. Where that must change, the new behaviour applies only once an outcome has
carried the `revision` that introduced it, which no older history holds.
"""

from typing import Any

from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.messages import Translator
from agent_reach.core.task import Pause, Progress, TaskSpec
from agent_reach.results.placeholders import has_placeholders
from agent_reach.tasks.turns import Outcome, RunOperation, Turns
from agent_reach.tasks.undoing import Undoing
from agent_reach.tasks.workflow import MAX_ITEMS, Step, Workflow
from agent_reach.tasks.writes import Writes

MAX_CAVEATS = 50
#: A step's arguments, and the names of those that were left out.
Given = tuple[Any, list[str]]


class TaskFailed(Exception):
    """Raised when a task cannot complete, to start compensation. Its message is the reason."""


class TaskCancelled(Exception):
    """Raised when a flow finds that its task was cancelled, to start compensation."""


class _StepFailed(Exception):
    """Raised when the current step fails. Its task fails with it, unless the step is optional."""


class Flow:
    """One run of a task: its steps or prompt and, after a failure or a cancel, the compensation of its writes."""

    def __init__(self, spec: TaskSpec, run_operation: RunOperation, say: Translator) -> None:
        self._spec = spec
        self._say = say
        self._progress = first_progress(spec)
        self._writes = Writes()
        self._turns = Turns(self._progress, self._writes, run_operation, say)
        self._scope = {"input": spec.input, "user": spec.user_details, "agent": spec.agent, "task_id": spec.task_id}
        #: Of each step that has ended: its call's outcome, or with `for_each` a list of them.
        self._outcomes: dict[str, Outcome | list[Outcome]] = {}
        self._skipped: set[str] = set()
        self._prompt_wrote = False

    async def run(self) -> None:
        progress = self._progress
        progress.state = "dispatching"
        try:
            await (self._steps(Workflow.parse(self._spec.definition)) if self._spec.definition else self._prompt())
            await self._complete()
        except (TaskFailed, TaskCancelled) as error:
            progress.state = "compensating"
            progress.reason = str(error) or cancel_reason(self._turns.last, self._say)
            await Undoing(self._turns, self._writes, self._say, progress.reason).run()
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

    async def _steps(self, workflow: Workflow) -> None:
        for step, shown in zip(workflow.steps, self._progress.steps, strict=True):
            try:
                await self._step(step, shown)
            except (_StepFailed, ExpressionError) as failure:
                shown["status"] = "error" if shown["status"] in ("waiting", "running", "ok") else shown["status"]
                reason = self._say("step_failed", step=step.id, why=failure)
                if not step.optional:
                    raise TaskFailed(reason) from None
                self._progress.warnings.append(reason)
            except TaskCancelled:
                if shown["status"] == "running":
                    shown["status"] = "cancelled" if shown["action_id"] else "waiting"
                raise
        if (await self._turns.do("signals"))["cancelled"]:
            raise TaskCancelled
        try:
            outputs = {step.id: self._scope[step.id] for step in workflow.steps if step.id in self._scope}
            self._progress.output = workflow.output.render(self._scope) if workflow.output else outputs
        except ExpressionError as error:
            self._progress.warnings.append(f"output: {error}")

    async def _step(self, step: Step, shown: dict[str, Any]) -> None:
        per_item = step.for_each and step.when and any(path[0] == "item" for path in step.when.reads())
        if step.needs() & self._skipped or not (per_item or await self._should_run(step, {})):
            shown["status"] = "skipped"
            self._skipped.add(step.id)
            return
        if step.for_each is None:
            self._outcomes[step.id] = await self._poll(step, shown, {}, step.id)
        else:
            items = step.for_each(self._scope)
            if not isinstance(items, list) or len(items) > MAX_ITEMS:
                raise _StepFailed(self._say("step_items", limit=MAX_ITEMS))
            each = [(f"{step.id}[{place}]", {"item": item}) for place, item in enumerate(items)]
            chosen = [(key, own) for key, own in each if await self._should_run(step, own)]
            self._outcomes[step.id] = [await self._poll(step, shown, own, key) for key, own in chosen]
            shown["status"] = "ok"
        self._publish(step.id)

    def _publish(self, *step_ids: str) -> None:
        """Lets later steps see these steps' outputs, as they are after any correction."""
        for step_id in step_ids:
            found = self._outcomes[step_id]
            outcomes = found if isinstance(found, list) else [found]
            outputs = [each["output"] for each in outcomes if each["status"] == "ok"]
            if len(outputs) < len(outcomes):
                self._scope.pop(step_id, None)
            else:
                self._scope[step_id] = outputs if isinstance(found, list) else outputs[0]

    async def _evaluate(self, condition: Expression, own: dict[str, Any]) -> Any:
        """Evaluates a condition. One that reads a secret goes to the `judge` operation, which can decrypt it."""
        scope = self._scope | own
        if not any(has_placeholders(_value_at(scope, path)) for path in condition.reads()):
            return condition(scope)
        outcome = await self._turns.do("judge", condition=condition.source, scope=scope)
        if outcome["failure"]:
            raise _StepFailed(outcome["failure"])
        return outcome["verdict"]

    async def _should_run(self, step: Step, own: dict[str, Any]) -> bool:
        result = await self._evaluate(step.when, own) if step.when else True
        if not isinstance(result, bool):
            raise _StepFailed(self._say("step_when"))
        return result

    async def _poll(self, step: Step, shown: dict[str, Any], own: dict[str, Any], key: str) -> Outcome:
        """Calls the step's tool, again and again if it has an `until`. `own` is what only this call sees: its item."""
        until = step.until
        args, missed = step.arguments(self._scope | own)
        outcome = await self._call(step, shown, own, key, (args, missed))
        deadline = outcome["at"] + (until.timeout_s if until else 0)
        tries = 0
        while until and await self._evaluate(until.when, own | {"args": args, "output": outcome["output"]}) is not True:
            if outcome["at"] >= deadline:
                raise _StepFailed(self._say("step_until", seconds=until.timeout_s))
            shown["status"] = "running"
            await self._turns.wait(min(until.every_s, deadline - outcome["at"]))
            tries += 1
            outcome = await self._call(step, shown, own, f"{key}#{tries}", (args, missed))
        self._progress.partial |= outcome.get("partial", False)
        for caveat in [*(self._say("step_missed", path=name) for name in missed), *outcome.get("caveats", ())]:
            warning = self._say("note", text=step.id, note=caveat)
            if warning not in self._progress.warnings and len(self._progress.warnings) < MAX_CAVEATS:
                self._progress.warnings.append(warning)
        return outcome

    async def _call(self, step: Step, shown: dict[str, Any], own: dict[str, Any], key: str, given: Given) -> Outcome:
        """One call of a step, which is made again each time that a person finds it undone and asks for a retry."""
        retries = 0
        outcome = await self._send(step, shown, key, given)
        while outcome["status"] == "unknown":
            outcome = await self._turns.until_resolved(outcome, shown, Pause(kind="step", step=step.id))
            self._publish(*self._outcomes)
            if outcome["status"] == "ok" or outcome["how"] != "retry" or self._writes.first_disproved():
                break
            retries += 1
            outcome = await self._send(step, shown, f"{key}~{retries}", step.arguments(self._scope | own))
        self._writes.add(shown, key, outcome, is_needed=not step.optional)
        if disproved := self._writes.first_disproved():
            raise TaskFailed(self._say("step_failed", step=disproved.step, why=disproved.outcome["summary"]))
        if outcome["status"] != "ok" and step.for_each is None:
            self._outcomes[step.id] = outcome  # if the step is optional, a correction may yet give it an output
        if outcome["status"] != "ok":
            raise TaskCancelled if outcome["cancelled"] else _StepFailed(outcome["summary"])
        return outcome

    async def _send(self, step: Step, shown: dict[str, Any], key: str, given: Given) -> Outcome:
        args, missed = given
        shown["status"] = "running"
        fresh = step.until is not None
        outcome = await self._turns.do("step", key=key, tool=step.tool, args=args, fresh=fresh, missed=missed)
        if outcome["status"] is None:
            raise TaskCancelled
        if outcome.get("task_id"):
            shown["task_id"] = outcome["task_id"]
        return await self._turns.until_decided(outcome, shown, withdraw=True)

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


def _value_at(value: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def first_progress(spec: TaskSpec) -> Progress:
    steps = spec.definition["steps"] if spec.definition else []
    return Progress(
        steps=[{"id": str(step["id"]), "status": "waiting", "action_id": None} for step in steps],
        warnings=[*spec.notes],
    )
