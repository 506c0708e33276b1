"""A task's side effects. An operation may run again after a crash, so each tool call has an idempotency key."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from agent_reach.auth import rights
from agent_reach.core.action import Action
from agent_reach.core.budget import TooCostly
from agent_reach.core.call import Call
from agent_reach.core.caller import OWNER, Agent, Caller, ExternalUser, User
from agent_reach.core.errors import BadRequest, Forbidden, StoreUnavailable
from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import fingerprint
from agent_reach.core.messages import Translator
from agent_reach.core.task import Progress, Steer, TaskSpec
from agent_reach.credentials.sealing import NoKey
from agent_reach.pipeline import driver
from agent_reach.pipeline.runtime import Runtime
from agent_reach.results.placeholders import NotSendable
from agent_reach.services.approvals import Approvals
from agent_reach.services.records import CallRecords
from agent_reach.store import steering
from agent_reach.store.tasks import StoredTask, TaskStore
from agent_reach.tasks.active import ActiveTask, TaskCancelled
from agent_reach.tasks.bounded import BoundedExpression
from agent_reach.tasks.budget import CPU_S
from agent_reach.tasks.computing import Workers
from agent_reach.tasks.outcomes import lacking_fields, outcome_of
from agent_reach.tasks.slots import Share
from agent_reach.tasks.turns import REVISION, Outcome

BUSY_WAIT_S = 60
#: The agent loop, which lies above tasks: `chat(caller, message, session=, trace_id=)`.
ChatFunction = Callable[..., Awaitable[Any]]


class GatewayStopping(Exception):
    """Raised when the gateway stops during an operation, which is then left for the process that takes over."""


@dataclass(frozen=True, slots=True)
class OperationContext:
    """What one turn of a task is run with."""

    runtime: Runtime
    approvals: Approvals
    chat: ChatFunction
    workers: Workers
    task: ActiveTask
    share: Share
    #: The task as it was just before this turn, and an event that is set when it is nudged after that.
    stored: StoredTask
    nudged: asyncio.Event
    turn: int


class Operations:
    """The operations that a flow can run, one public method each.

    Their names, arguments and outcome keys are part of the recorded history of running tasks, so they must not change.
    """

    def __init__(self, context: OperationContext) -> None:
        self._runtime = context.runtime
        self._records = CallRecords(context.runtime)
        self._approvals = context.approvals
        self._chat = context.chat
        self._workers = context.workers
        self._task = context.task
        self._share = context.share
        self._nudged = context.nudged
        self._stored = context.stored
        self._spec = context.stored.spec
        self._is_rerun = context.stored.turn == context.turn

    async def signals(self, seen: int | None = None) -> Outcome:
        """Gives what has been done to the task from outside: cancels, resumes and nudges.

        A paused task says how many corrections it has `seen`, and is given the outcomes of the rest.
        """
        stored = self._stored
        signals = {"cancelled": stored.cancelled, "resumes": stored.resumes, "nudges": stored.nudges}
        resumes = [each.action for each in stored.steering if each.is_resume]
        steered: Outcome = {"last_resume": resumes[-1]} if resumes else {}
        if cancel := stored.cancel:
            steered["cancel_reason"] = cancel.note or self._runtime.snapshot.say("task_cancelled_by", by=cancel.by)
        return {**signals, **steered, **await self._corrections(seen), "at": time.time(), "revision": REVISION}

    async def wait(self, seen: int, until: float) -> Outcome:
        """Sleeps until that time, or until the task has had more nudges than `seen`."""
        self._share.give_up()
        if self._stored.nudges == seen and not await self._runtime.background.pause(until - time.time(), self._nudged):
            raise GatewayStopping
        return {}

    async def step(self, key: str, tool: str, args: Any, fresh: bool, missed: list[str]) -> Outcome:
        """Calls a step's tool. The outcome's `status` is None if the task was cancelled first.

        A rerun makes the call even then, to find out what the first run did.
        """
        if self._stored.cancelled and not self._is_rerun:
            return {**await self.signals(), "status": None}
        compiled = self._runtime.snapshot.registry.index.find(tool)
        if missed and compiled and compiled.is_capped and not self._is_rerun:  # it may be the filter of a delete
            return await self._unsent("param_error", "filter_missing", path=missed[0])
        if caller := await self._caller():
            return await self._call(caller, tool, args, key, self._spec.task_id, fresh=fresh)
        return await self._unsent("denied", "why_gone")

    async def judge(self, condition: str, scope: Iterable[tuple[str, Any]]) -> Outcome:
        """Evaluates a condition that reads a secret. Only true or false is kept: anything else may be the secret."""

        def evaluate() -> Any:
            readable = self._runtime.placeholders.readable(dict(scope), withheld_too=bool(self._spec.workflow))
            return BoundedExpression(condition)(readable)

        self._share.give_up()
        result = None
        failure = None
        try:
            result = await self._task.compute(evaluate, CPU_S, is_cancellable=True)
        except TaskCancelled:
            return {**await self.signals(), "verdict": False, "failure": None, "is_cut_short": True}
        except TooCostly:
            failure = self._runtime.snapshot.say("task_over_cpu", seconds=CPU_S)
        except NoKey:
            failure = self._runtime.snapshot.say("other_key")
        except ExpressionError as error:
            failure = str(error)
        return {**await self.signals(), "verdict": result if isinstance(result, bool) else None, "failure": failure}

    async def undo(
        self,
        key: str,
        tries: int,
        tool: str,
        args: Any,
        needs_approver: bool,
        after: str | None,
        repeats: str | None = None,
        lacks: str = "",
    ) -> Outcome:
        """Calls a write's compensation. Each try has its own origin, so that an unknown one does not block the next.

        `after` is the latest try, which a person may since have found to be done.
        `repeats` is an earlier try that went unanswered. This one goes out under that one's idempotency key.
        `lacks` names the fields that it needs, and that whoever resolved the write did not give.
        """
        if after and (latest := await self._runtime.records.action(after)) and latest.status == "ok":
            return await self._outcome(latest)
        if lacks:
            return await self._unsent("param_error", "undo_lacks", names=lacks)
        if repeats and (earlier := await self._runtime.records.action(repeats)):
            outcome = await self._outcome(earlier)
            if earlier.status == "ok" or (earlier.status == "unknown" and not outcome["repeatable"]):
                return outcome  # it has been found done, or an edit has made it unsafe to repeat
        origin = f"{self._spec.task_id}/{fingerprint(key)[:8]}.{tries}"
        caller = await self._caller() or _removed_caller(self._spec)
        options = {"reference": True, "needs_approver": needs_approver, "repeats": repeats}
        return await self._call(caller, tool, args, "undo", origin, **options)

    async def look(self, action_id: str, withdraw: bool, seen: int | None = None) -> Outcome:
        """Reads a call's current outcome. With `withdraw`, a cancelled task first rejects or cancels that call."""
        action = await self._records.stored(OWNER, action_id)
        cancel = self._stored.cancel or Steer(action="cancel", by="owner")
        if withdraw and self._stored.cancelled and action.task_id and action.is_open:
            await steering.cancel(self._runtime.journal.database, action.task_id, OWNER, cancel)
        elif withdraw and self._stored.cancelled and action.status == "pending":
            await self._approvals.withdraw(action_id, cancel.by)
            action = await self._records.stored(OWNER, action_id)
        return {**await self._outcome(action), **await self._corrections(seen)}

    async def lacks(self, step: str, action_id: str) -> Outcome:
        """Gives the fields that later steps need from the result of this step's call, and that it does not have."""
        call = await self._records.stored(OWNER, action_id)
        lacks = await lacking_fields(self._runtime, self._workers, self._stored, step, call)
        return {**await self.signals(), "lacks": lacks}

    async def show_undone(self, states: list[dict[str, Any]], call: dict[str, Any] | None) -> Outcome:
        """Shows on each nested task that had completed what this one has since undone of it."""
        reason = self._runtime.snapshot.say("undone_with", id=self._spec.task_id)
        for state in states:
            await TaskStore(self._runtime.journal).amend(state["task_id"], partial(_show_undone, state, call, reason))
        return await self.signals()

    async def chat(self, prompt: str) -> Outcome:
        """Runs a prompt. A model's calls have no idempotency keys, so an interrupted prompt is not run again."""
        spec = self._spec
        caller = await self._caller()
        say = self._runtime.snapshot.say
        failed: Outcome = {"status": "error", "output": None, "warnings": [], "wrote": self._is_rerun}
        if self._is_rerun or caller is None:
            return {**failed, "summary": say("prompt_interrupted" if self._is_rerun else "why_gone")}
        if self._stored.cancelled:
            return {**await self.signals(), "status": None}
        try:
            prompt, secrets = self._runtime.placeholders.filled(prompt, withheld_too=False)
            turn = await self._chat(caller, prompt, session=spec.task_id, trace_id=spec.trace_id, secrets=secrets)
        except NoKey:
            return {**failed, "summary": say("other_key")}
        except BadRequest as error:
            return {**failed, "summary": str(error)}
        reply = self._runtime.secrets.plus([*secrets, *(each for call in turn.calls for each in call.revealed)]).text(
            turn.reply
        )
        return {
            "status": turn.status,
            "summary": reply,
            "output": {"reply": reply},
            "warnings": turn.warnings,
            "wrote": any(each.risk != "read" and (each.status == "ok" or each.is_open) for each in turn.calls),
        }

    async def _call(self, caller: Caller, tool: str, args: Any, key: str, origin: str, **options: Any) -> Outcome:
        spec = self._spec
        runtime = self._runtime
        try:  # in posted steps, a redacted field would otherwise be any caller's to send anywhere
            args, options["secrets"] = runtime.placeholders.filled(
                args, withheld_too=bool(spec.workflow) or "reference" in options
            )
        except NotSendable:
            return await self._unsent("param_error", "not_sendable")
        except NoKey:
            if self._is_rerun:  # a node that has the key may have sent it already
                raise StoreUnavailable(f"the task {spec.task_id} waits: {Translator()('other_key')}") from None
            return await self._unsent("error", "other_key")
        runtime.sealer.prepare()  # by the time a secret comes back, the disk may be too full for a new key
        deadline = time.monotonic() + BUSY_WAIT_S
        pause = 0.25
        while True:
            call = Call(
                tool, args, caller, spec.session, spec.trace_id, None, fingerprint(key), origin=origin, **options
            )
            context = await driver.execute(runtime, call)
            action = context.action
            if action.error and action.error["code"] == "store_unavailable" and not action.decision:
                raise StoreUnavailable(action.error["message"])
            is_unsent_replay = "replayed" in action.flags and not (action.sent or action.escalated or action.is_open)
            is_lost = action.status == "unknown_tool" and self._is_rerun  # its source may be on its way up
            if action.status != "ok" and is_unsent_replay and not action.task_id:
                continue  # such as a read that a crash cut short, which has freed its key
            pause = max(pause, action.retry_after or 0)
            if not (action.status == "busy" or is_lost) or time.monotonic() + pause > deadline:
                return await self._outcome(action, context.shaped.blobs)
            cancelled = self._task.cancelled if action.status == "busy" and not call.reference else None
            self._share.give_up()
            if not await runtime.background.pause(pause, cancelled):
                raise GatewayStopping
            if cancelled and await self._is_cancelled():
                return {**await self.signals(), "status": None}
            await self._share.take()
            pause = min(2 * pause, 3)

    async def _unsent(self, status: str, why: str, **values: str) -> Outcome:
        outcome = {
            "status": status,
            "action_id": None,
            "summary": self._runtime.snapshot.say(why, **values),
            "retryable": False,
        }
        return {**await self.signals(), **outcome}

    async def _corrections(self, seen: int | None) -> Outcome:
        """They are read afresh and last, since one may come at any moment until the task can go on."""
        stored = None if seen is None else await TaskStore(self._runtime.journal).get(self._spec.task_id)
        ids = [each.action_id or "" for each in stored.steering if each.action == "correct"][seen:] if stored else []
        calls = [await self._records.stored(OWNER, action_id) for action_id in ids]
        return {"corrected": [await outcome_of(self._runtime, self._spec, call, {}) for call in calls]} if ids else {}

    async def _is_cancelled(self) -> bool:
        stored = await TaskStore(self._runtime.journal).get(self._spec.task_id)
        return bool(stored and stored.cancelled)

    async def _outcome(self, action: Action, blobs: dict[str, bytes] | None = None) -> Outcome:
        return {**await self.signals(), **await outcome_of(self._runtime, self._spec, action, blobs or {})}

    async def _caller(self) -> Caller | None:
        """The task's caller with their current rights, or None if they no longer have any."""
        directory = self._runtime.snapshot.directory
        if directory.oidc:  # they may have signed in on another node a moment ago
            await directory.people.sync()
        try:
            caller = directory.asker_of(self._spec)
        except Forbidden:
            return None
        return caller if rights.is_its_user(caller, self._spec) else None


def _show_undone(state: dict[str, Any], call: dict[str, Any] | None, reason: str, progress: Progress) -> None:
    progress.state = "compensated"
    progress.reason = reason
    progress.effect = state["effect"]
    step = next(each for each in progress.steps if each["id"] == state["step"])
    step["status"] = state["status"] or step["status"]
    if call:
        step["compensation"] = call


def _removed_caller(spec: TaskSpec) -> Caller:
    """The caller by name alone, for undoing what they did before they were removed or disabled."""
    kind = ExternalUser if spec.external else User
    department = (spec.user_details or {}).get("department")
    user = None if spec.user is None else kind.model_construct(name=spec.user, department=department)
    return Caller(user, None if spec.agent is None else Agent.model_construct(name=spec.agent), spec.client)
