"""What a task does, step by step.

After a crash or an upgrade the engine runs this again from the top, answering each `world` call from its history. So
nothing here may read a clock, the store or the configuration, and a release must never change which calls an
existing definition makes, or their order. Where that must change, the new way is taken only once an outcome has
carried the `revision` that brought it, which no older history holds.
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
#: A wait is ended by a nudge. This only bounds the harm of a lost one.
LONG_WAIT_S = 7 * 86400
UNDO_PAUSES_S = (1, 3)
MAX_CAVEATS = 50
#: 2: a write that was met twice is undone once, and a cancel that comes just before the end is obeyed.
REVISION = 2


#: Saves the progress, then runs the named method of `operations.Operations` with these arguments, once.
World = Callable[[Progress, str, dict[str, Any]], Awaitable[Outcome]]


class TaskFailed(Exception):
    """A step has failed, for this reason."""


class TaskCancelled(Exception):
    pass


@dataclass(frozen=True, slots=True)
class _Done:
    """A write that took effect, and the call that would undo it."""

    shown: dict[str, Any]
    key: str
    undo: dict[str, Any] | None
    action_id: str


class Flow:
    def __init__(self, spec: TaskSpec, world: World, say: Translator) -> None:
        self._spec = spec
        self._world = world
        self._say = say
        self._progress = first_progress(spec)
        self._scope = {"input": spec.input, "user": spec.user_details, "agent": spec.agent, "task_id": spec.task_id}
        self._skipped: set[str] = set()
        self._done: list[_Done] = []
        self._undone: set[str] = set()
        self._prompt_wrote = False
        self._last: Outcome = {}
        self._revision = 1

    async def run(self) -> None:
        progress = self._progress
        progress.state = "dispatching"
        try:
            await (self._steps(Workflow.parse(self._spec.definition)) if self._spec.definition else self._prompt())
            await self._complete()
        except (TaskFailed, TaskCancelled) as ending:
            progress.state = "compensating"
            progress.reason = str(ending) or self._say("task_cancelled")
            while self._done:
                await self._undo_once(self._done.pop())
            progress.state = "compensated"
            await self._do("signals")

    async def _complete(self) -> None:
        """The store takes either this or a cancel, whichever comes first."""
        progress = self._progress
        progress.state = "completed"
        if (await self._do("signals"))["cancelled"] and self._revision >= 2:
            progress.state = "compensating"
            progress.output = None
            if self._prompt_wrote:
                await self._until_resumed(self._say("prompt_cancelled"))
            raise TaskCancelled

    async def _steps(self, workflow: Workflow) -> None:
        for step, shown in zip(workflow.steps, self._progress.steps, strict=True):
            try:
                await self._step(step, shown)
            except (TaskFailed, ExpressionError) as failure:
                shown["status"] = "error" if shown["status"] in ("waiting", "ok") else shown["status"]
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

    async def _step(self, step: Step, shown: dict[str, Any]) -> None:
        per_item = step.for_each and step.when and any(path[0] == "item" for path in step.when.reads())
        if step.needs() & self._skipped or not (per_item or await self._holds(step, self._scope)):
            shown["status"] = "skipped"
            self._skipped.add(step.id)
        elif step.for_each is None:
            self._scope[step.id] = await self._repeated(step, shown, self._scope, step.id)
        else:
            items = step.for_each(self._scope)
            if not isinstance(items, list) or len(items) > MAX_ITEMS:
                raise TaskFailed(self._say("step_items", limit=MAX_ITEMS))
            scopes = [(place, {**self._scope, "item": item}) for place, item in enumerate(items)]
            chosen = [(f"{step.id}[{place}]", scope) for place, scope in scopes if await self._holds(step, scope)]
            self._scope[step.id] = [await self._repeated(step, shown, scope, key) for key, scope in chosen]
            shown["status"] = "ok"

    async def _verdict(self, condition: Expression, scope: dict[str, Any]) -> Any:
        """A condition is true or false of a secret's value, which only an operation can read."""
        if not any(has_placeholders(_at(scope, path)) for path in condition.reads()):
            return condition(scope)
        outcome = await self._do("judge", condition=condition.source, scope=scope)
        if outcome["failure"]:
            raise TaskFailed(outcome["failure"])
        return outcome["verdict"]

    async def _holds(self, step: Step, scope: dict[str, Any]) -> bool:
        verdict = await self._verdict(step.when, scope) if step.when else True
        if not isinstance(verdict, bool):
            raise TaskFailed(self._say("step_when"))
        return verdict

    async def _repeated(self, step: Step, shown: dict[str, Any], scope: dict[str, Any], key: str) -> Any:
        args = step.args.render(scope) if step.args else {}
        until = step.until
        missed = step.missed(args, scope)
        outcome = await self._call(step, shown, args, key, missed)
        deadline = outcome["at"] + (until.timeout_s if until else 0)
        tries = 0
        while (
            until and await self._verdict(until.when, {**scope, "args": args, "output": outcome["output"]}) is not True
        ):
            if outcome["at"] >= deadline:
                raise TaskFailed(self._say("step_until", seconds=until.timeout_s))
            await self._wait(min(until.every_s, deadline - outcome["at"]))
            tries += 1
            outcome = await self._call(step, shown, args, f"{key}#{tries}", missed)
        self._progress.partial |= outcome.get("partial", False)
        for caveat in [*(self._say("step_missed", path=name) for name in missed), *outcome.get("caveats", ())]:
            warning = self._say("note", text=step.id, note=caveat)
            if warning not in self._progress.warnings and len(self._progress.warnings) < MAX_CAVEATS:
                self._progress.warnings.append(warning)
        return outcome["output"]

    async def _call(self, step: Step, shown: dict[str, Any], args: Any, key: str, missed: list[str]) -> Outcome:
        outcome = await self._do(
            "step", key=key, tool=step.tool, args=args, fresh=step.until is not None, missed=missed
        )
        if outcome["status"] is None:
            raise TaskCancelled
        outcome = await self._decided(outcome, shown, withdraw=True)
        if outcome["status"] == "unknown":
            outcome = await self._settled(outcome, step.id, shown)
        if outcome["status"] != "ok":
            raise TaskCancelled if outcome["cancelled"] else TaskFailed(outcome["summary"])
        if outcome["wrote"]:
            self._done.append(_Done(shown, key, outcome["undo"], outcome["action_id"]))
        return outcome

    async def _decided(self, outcome: Outcome, shown: dict[str, Any], *, withdraw: bool) -> Outcome:
        """The call once it is neither pending nor running. With `withdraw`, cancelling the task rejects it."""
        while True:
            shown.update(status=outcome["status"], action_id=outcome["action_id"])
            if outcome["status"] not in ("pending", "running"):
                self._progress.waits_on = None
                return outcome
            self._progress.waits_on = outcome["action_id"] if outcome["status"] == "pending" else None
            seen = await self._do("look", action_id=outcome["action_id"], withdraw=withdraw)
            if seen["status"] == outcome["status"]:
                await self._wait(LONG_WAIT_S if seen["will_nudge"] else 1)
            outcome = seen

    async def _settled(self, outcome: Outcome, step_id: str, shown: dict[str, Any]) -> Outcome:
        """Pauses until the call is settled and, if a person settled it, until the task is resumed or cancelled too."""
        action_id = outcome["action_id"]
        resumes = outcome["resumes"]
        before = self._pause(self._say("step_unknown", step=step_id, id=action_id), action_id)
        while True:
            outcome = await self._do("look", action_id=action_id, withdraw=False)
            may_go_on = outcome["resumes"] > resumes or outcome["cancelled"] or not outcome["settled_by_hand"]
            if outcome["status"] not in ("unknown", "pending", "running") and may_go_on:
                break
            if shown["status"] == outcome["status"]:
                await self._wait(LONG_WAIT_S)
            shown["status"] = outcome["status"]
        self._go_on(before)
        shown["status"] = outcome["status"]
        return outcome

    async def _undo_once(self, done: _Done) -> None:
        """Two steps may have been answered by one write, as duplicates. It is undone in the place of the first."""
        is_shared = done.action_id in self._undone or any(other.action_id == done.action_id for other in self._done)
        if not (is_shared and self._revision >= 2):
            await self._undo(done)
            self._undone.add(done.action_id)
        for shown in self._progress.steps:
            is_left = any(other.shown is shown for other in self._done)
            if done.shown["status"] == "compensated" and shown["action_id"] == done.action_id and not is_left:
                shown["status"] = "compensated"

    async def _undo(self, done: _Done) -> None:
        step_id = done.shown["id"]
        by_hand = self._say("no_undo", step=step_id, why=self._progress.reason)
        if done.undo is None:
            await self._until_resumed(by_hand)
            return
        call: dict[str, Any] = {}
        undo = dict(done.undo)
        before = None
        for tries in count():
            outcome = await self._do("undo", key=done.key, tries=tries, **undo)
            done.shown["compensation"] = call
            outcome = await self._decided(outcome, call, withdraw=False)
            undo["needs_approver"] &= not outcome.get("approved")
            if outcome["status"] == "unknown" and outcome["repeatable"]:
                undo.setdefault("repeats", outcome["action_id"])
            if outcome["status"] == "unknown" and not outcome["repeatable"]:
                outcome = await self._settled(outcome, step_id, call)
                if outcome["status"] != "ok":
                    undo.pop("repeats", None)
                    continue  # someone has found that it did not happen, and has resumed the task
            if outcome["status"] == "ok":
                break
            if outcome["status"] == before == "unknown_tool":  # it was not put back, so this write has no compensation
                await self._until_resumed(by_hand)
                return
            before = outcome["status"]
            if (outcome["retryable"] or outcome["status"] == "unknown") and tries % 3 < len(UNDO_PAUSES_S):
                await self._wait(max(UNDO_PAUSES_S[tries % 3], outcome.get("retry_after") or 0))
            else:
                await self._until_resumed(self._say("undo_failed", step=step_id, why=outcome["summary"]))
        if not any(other.shown is done.shown for other in self._done):
            done.shown["status"] = "compensated"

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
        self._go_on(before)

    def _pause(self, reason: str, waits_on: str | None) -> tuple[State, str | None]:
        progress = self._progress
        before = progress.state, progress.reason
        progress.resumes_as = progress.state
        progress.state = "paused"
        progress.reason = reason
        progress.waits_on = waits_on
        progress.resumes = self._last["resumes"]
        return before

    def _go_on(self, before: tuple[State, str | None]) -> None:
        progress = self._progress
        (progress.state, progress.reason) = before
        progress.waits_on = None
        progress.resumes_as = None

    async def _do(self, operation: str, **details: Any) -> Outcome:
        self._last = await self._world(self._progress, operation, details)
        self._revision = max(self._revision, self._last.get("revision", 1))
        return self._last

    async def _wait(self, seconds: float) -> None:
        """Ends early if anything has happened to the task since the last operation began."""
        await self._do("wait", seen=self._last["nudges"], until=self._last["at"] + seconds)


def _at(value: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def first_progress(spec: TaskSpec) -> Progress:
    steps = spec.definition["steps"] if spec.definition else []
    return Progress(
        steps=[{"id": str(step["id"]), "status": "waiting", "action_id": None} for step in steps],
        warnings=[*spec.notes],
    )
