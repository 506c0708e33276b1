"""The deterministic logic of a task: which operations it runs, and in what order.

After a crash or an upgrade the engine runs this again from the top, and answers each `run_operation` call from its
history. So nothing here may read a clock, the store or the configuration, and a release must never change which calls
an existing definition makes, or their order. Where that must change, the new behaviour applies only once an outcome has
carried the `revision` that introduced it, which no older history holds.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from agent_reach.core.expressions import Expression, ExpressionError
from agent_reach.core.messages import Translator
from agent_reach.core.task import Progress, State, TaskSpec
from agent_reach.results.placeholders import has_placeholders
from agent_reach.tasks.workflow import MAX_ITEMS, Step, Workflow

Outcome = dict[str, Any]
#: A wait normally ends when the task is nudged (its `nudges` count rises). This limit only covers a lost nudge.
LONG_WAIT_S = 7 * 86400
UNDO_PAUSES_S = (1, 3)
MAX_CAVEATS = 50
#: 2: a write that two steps share is undone once, and a cancel that comes just before the end is obeyed.
REVISION = 2


#: Saves the progress, then runs the named method of `operations.Operations` with these arguments, once.
RunOperation = Callable[[Progress, str, dict[str, Any]], Awaitable[Outcome]]


class TaskFailed(Exception):
    """Raised when a step fails, to start compensation. Its message is the reason."""


class TaskCancelled(Exception):
    """Raised when a flow finds that its task was cancelled, to start compensation."""


@dataclass(frozen=True, slots=True)
class _CompletedWrite:
    """A write that took effect, and the call that would undo it."""

    step_state: dict[str, Any]
    key: str
    undo: dict[str, Any] | None
    action_id: str


class Flow:
    """One run of a task: its steps or prompt and, after a failure or a cancel, the compensation of its writes."""

    def __init__(self, spec: TaskSpec, run_operation: RunOperation, say: Translator) -> None:
        self._spec = spec
        self._run_operation = run_operation
        self._say = say
        self._progress = first_progress(spec)
        self._scope = {"input": spec.input, "user": spec.user_details, "agent": spec.agent, "task_id": spec.task_id}
        self._skipped: set[str] = set()
        self._completed_writes: list[_CompletedWrite] = []
        self._undone: set[str] = set()
        self._prompt_wrote = False
        self._last_outcome: Outcome = {}
        self._revision = 1

    async def run(self) -> None:
        progress = self._progress
        progress.state = "dispatching"
        try:
            await (self._steps(Workflow.parse(self._spec.definition)) if self._spec.definition else self._prompt())
            await self._complete()
        except (TaskFailed, TaskCancelled) as error:
            progress.state = "compensating"
            progress.reason = str(error) or self._say("task_cancelled")
            while self._completed_writes:
                await self._undo_once(self._completed_writes.pop())
            progress.state = "compensated"
            await self._do("signals")

    async def _complete(self) -> None:
        """Marks the task completed, unless a cancel reached the store first."""
        progress = self._progress
        progress.state = "completed"
        if (await self._do("signals"))["cancelled"] and self._revision >= 2:
            progress.state = "compensating"
            progress.output = None
            if self._prompt_wrote:
                await self._until_resumed(self._say("prompt_cancelled"))
            raise TaskCancelled

    async def _steps(self, workflow: Workflow) -> None:
        for step, step_state in zip(workflow.steps, self._progress.steps, strict=True):
            try:
                await self._step(step, step_state)
            except (TaskFailed, ExpressionError) as failure:
                step_state["status"] = "error" if step_state["status"] in ("waiting", "ok") else step_state["status"]
                reason = self._say("step_failed", step=step.id, why=failure)
                if not step.optional:
                    raise TaskFailed(reason) from None
                self._progress.warnings.append(reason)
        if (await self._do("signals"))["cancelled"]:
            raise TaskCancelled
        try:
            outputs = {step.id: self._scope[step.id] for step in workflow.steps if step.id in self._scope}
            self._progress.output = workflow.output.render(self._scope) if workflow.output else outputs
        except ExpressionError as error:
            self._progress.warnings.append(f"output: {error}")

    async def _step(self, step: Step, step_state: dict[str, Any]) -> None:
        per_item = step.for_each and step.when and any(path[0] == "item" for path in step.when.reads())
        if step.needs() & self._skipped or not (per_item or await self._should_run(step, self._scope)):
            step_state["status"] = "skipped"
            self._skipped.add(step.id)
        elif step.for_each is None:
            self._scope[step.id] = await self._poll(step, step_state, self._scope, step.id)
        else:
            items = step.for_each(self._scope)
            if not isinstance(items, list) or len(items) > MAX_ITEMS:
                raise TaskFailed(self._say("step_items", limit=MAX_ITEMS))
            scopes = [(place, {**self._scope, "item": item}) for place, item in enumerate(items)]
            chosen = [(f"{step.id}[{place}]", scope) for place, scope in scopes if await self._should_run(step, scope)]
            self._scope[step.id] = [await self._poll(step, step_state, scope, key) for key, scope in chosen]
            step_state["status"] = "ok"

    async def _evaluate(self, condition: Expression, scope: dict[str, Any]) -> Any:
        """Evaluates a condition. One that reads a secret goes to the `judge` operation, which can decrypt it."""
        if not any(has_placeholders(_value_at(scope, path)) for path in condition.reads()):
            return condition(scope)
        outcome = await self._do("judge", condition=condition.source, scope=scope)
        if outcome["failure"]:
            raise TaskFailed(outcome["failure"])
        return outcome["verdict"]

    async def _should_run(self, step: Step, scope: dict[str, Any]) -> bool:
        result = await self._evaluate(step.when, scope) if step.when else True
        if not isinstance(result, bool):
            raise TaskFailed(self._say("step_when"))
        return result

    async def _poll(self, step: Step, step_state: dict[str, Any], scope: dict[str, Any], key: str) -> Any:
        """Calls the step's tool, again and again if it has an `until`, and gives the last output."""
        args = step.args.render(scope) if step.args else {}
        until = step.until
        missed = step.missed(args, scope)
        outcome = await self._call(step, step_state, args, key, missed)
        deadline = outcome["at"] + (until.timeout_s if until else 0)
        tries = 0
        while (
            until and await self._evaluate(until.when, {**scope, "args": args, "output": outcome["output"]}) is not True
        ):
            if outcome["at"] >= deadline:
                raise TaskFailed(self._say("step_until", seconds=until.timeout_s))
            await self._wait(min(until.every_s, deadline - outcome["at"]))
            tries += 1
            outcome = await self._call(step, step_state, args, f"{key}#{tries}", missed)
        self._progress.partial |= outcome.get("partial", False)
        for caveat in [*(self._say("step_missed", path=name) for name in missed), *outcome.get("caveats", ())]:
            warning = self._say("note", text=step.id, note=caveat)
            if warning not in self._progress.warnings and len(self._progress.warnings) < MAX_CAVEATS:
                self._progress.warnings.append(warning)
        return outcome["output"]

    async def _call(self, step: Step, step_state: dict[str, Any], args: Any, key: str, missed: list[str]) -> Outcome:
        outcome = await self._do(
            "step", key=key, tool=step.tool, args=args, fresh=step.until is not None, missed=missed
        )
        if outcome["status"] is None:
            raise TaskCancelled
        outcome = await self._until_decided(outcome, step_state, withdraw=True)
        if outcome["status"] == "unknown":
            outcome = await self._until_resolved(outcome, step.id, step_state)
        if outcome["status"] != "ok":
            raise TaskCancelled if outcome["cancelled"] else TaskFailed(outcome["summary"])
        if outcome["wrote"]:
            self._completed_writes.append(_CompletedWrite(step_state, key, outcome["undo"], outcome["action_id"]))
        return outcome

    async def _until_decided(self, outcome: Outcome, step_state: dict[str, Any], *, withdraw: bool) -> Outcome:
        """Waits until the call is neither pending nor running. With `withdraw`, cancelling the task rejects it."""
        while True:
            step_state.update(status=outcome["status"], action_id=outcome["action_id"])
            if outcome["status"] not in ("pending", "running"):
                self._progress.waits_on = None
                return outcome
            self._progress.waits_on = outcome["action_id"] if outcome["status"] == "pending" else None
            seen = await self._do("look", action_id=outcome["action_id"], withdraw=withdraw)
            if seen["status"] == outcome["status"]:
                await self._wait(LONG_WAIT_S if seen["will_nudge"] else 1)
            outcome = seen

    async def _until_resolved(self, outcome: Outcome, step_id: str, step_state: dict[str, Any]) -> Outcome:
        """Pauses until an `unknown` call is resolved. If a person resolved it, also waits for a resume or a cancel."""
        action_id = outcome["action_id"]
        resumes = outcome["resumes"]
        before = self._pause(self._say("step_unknown", step=step_id, id=action_id), action_id)
        while True:
            outcome = await self._do("look", action_id=action_id, withdraw=False)
            may_continue = outcome["resumes"] > resumes or outcome["cancelled"] or not outcome["settled_by_hand"]
            if outcome["status"] not in ("unknown", "pending", "running") and may_continue:
                break
            if step_state["status"] == outcome["status"]:
                await self._wait(LONG_WAIT_S)
            step_state["status"] = outcome["status"]
        self._unpause(before)
        step_state["status"] = outcome["status"]
        return outcome

    async def _undo_once(self, write: _CompletedWrite) -> None:
        """Undoes a write. One that two steps share, as duplicates, is undone only at the earlier step."""
        is_shared = write.action_id in self._undone or any(
            other.action_id == write.action_id for other in self._completed_writes
        )
        if not (is_shared and self._revision >= 2):
            await self._undo(write)
            self._undone.add(write.action_id)
        for step_state in self._progress.steps:
            is_left = any(other.step_state is step_state for other in self._completed_writes)
            if (
                write.step_state["status"] == "compensated"
                and step_state["action_id"] == write.action_id
                and not is_left
            ):
                step_state["status"] = "compensated"

    async def _undo(self, write: _CompletedWrite) -> None:
        step_id = write.step_state["id"]
        no_undo_reason = self._say("no_undo", step=step_id, why=self._progress.reason)
        if write.undo is None:
            await self._until_resumed(no_undo_reason)
            return
        call: dict[str, Any] = {}
        undo = dict(write.undo)
        previous_status = None
        for tries in count():
            outcome = await self._do("undo", key=write.key, tries=tries, **undo)
            write.step_state["compensation"] = call
            outcome = await self._until_decided(outcome, call, withdraw=False)
            undo["needs_approver"] &= not outcome.get("approved")
            if outcome["status"] == "unknown" and outcome["repeatable"]:
                undo.setdefault("repeats", outcome["action_id"])
            if outcome["status"] == "unknown" and not outcome["repeatable"]:
                outcome = await self._until_resolved(outcome, step_id, call)
                if outcome["status"] != "ok":
                    undo.pop("repeats", None)
                    continue  # someone has found that it did not happen, and has resumed the task
            if outcome["status"] == "ok":
                break
            if outcome["status"] == previous_status == "unknown_tool":
                # The tool is still missing, so this write has no compensation.
                await self._until_resumed(no_undo_reason)
                return
            previous_status = outcome["status"]
            if (outcome["retryable"] or outcome["status"] == "unknown") and tries % 3 < len(UNDO_PAUSES_S):
                await self._wait(max(UNDO_PAUSES_S[tries % 3], outcome.get("retry_after") or 0))
            else:
                await self._until_resumed(self._say("undo_failed", step=step_id, why=outcome["summary"]))
        if not any(other.step_state is write.step_state for other in self._completed_writes):
            write.step_state["status"] = "compensated"

    async def _prompt(self) -> None:
        outcome = await self._do("chat", prompt=self._spec.prompt)
        if outcome["status"] is None:
            raise TaskCancelled
        self._progress.output = outcome["output"]
        self._progress.warnings += outcome["warnings"]
        self._prompt_wrote = outcome["wrote"]
        if outcome["status"] not in ("done", "pending"):
            if outcome["wrote"]:  # its calls have no compensation to run
                await self._until_resumed(outcome["summary"])
            raise TaskFailed(outcome["summary"])

    async def _until_resumed(self, reason: str) -> None:
        resumes = (await self._do("signals"))["resumes"]
        before = self._pause(reason, None)
        while (await self._do("signals"))["resumes"] == resumes:
            await self._wait(LONG_WAIT_S)
        self._unpause(before)

    def _pause(self, reason: str, waits_on: str | None) -> tuple[State, str | None]:
        progress = self._progress
        before = progress.state, progress.reason
        progress.resumes_as = progress.state
        progress.state = "paused"
        progress.reason = reason
        progress.waits_on = waits_on
        progress.resumes = self._last_outcome["resumes"]
        return before

    def _unpause(self, before: tuple[State, str | None]) -> None:
        progress = self._progress
        progress.state, progress.reason = before
        progress.waits_on = None
        progress.resumes_as = None

    async def _do(self, operation: str, **details: Any) -> Outcome:
        self._last_outcome = await self._run_operation(self._progress, operation, details)
        self._revision = max(self._revision, self._last_outcome.get("revision", 1))
        return self._last_outcome

    async def _wait(self, seconds: float) -> None:
        """Ends early if anything has happened to the task since the last operation began."""
        await self._do("wait", seen=self._last_outcome["nudges"], until=self._last_outcome["at"] + seconds)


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
