"""A person's yes or no to a pending call. After a yes, `driver.execute_approved` checks the call again and sends it."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from agent_reach.auth import rights
from agent_reach.core.action import UNACCEPTED, Action
from agent_reach.core.call import MAX_REASON, check_label
from agent_reach.core.caller import OWNER, Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.core.events import NOBODY, Listener
from agent_reach.pipeline import driver, outcome, record, secret_arguments, waiting
from agent_reach.pipeline.context import CallContext
from agent_reach.pipeline.resume import resume
from agent_reach.pipeline.run import StillBusy
from agent_reach.pipeline.runtime import Runtime
from agent_reach.pipeline.stages import gate, variables
from agent_reach.services import sign_off
from agent_reach.services.records import CallRecords
from agent_reach.store import transitions
from agent_reach.store.backend import CAME_IN_AT
from agent_reach.store.tasks import TaskStore

SOURCE_WAIT_S = 10
TASK_WAIT_S = 30


@dataclass(frozen=True, slots=True)
class _Answer:
    """A person's yes or no."""

    approve: bool
    note: str | None
    #: The OAuth client that asked them, and passed it on.
    through: str | None = None
    #: The client that waits for the call.
    listener: Listener = NOBODY


class Approvals:
    """Takes decisions on pending calls, from every door."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._records = CallRecords(runtime)

    async def decide(self, person: Caller, action_id: str, approve: bool, note: str | None = None) -> Action:
        """Gives the action once it has run, or was rejected. Of several decisions, the first counts."""
        check_label("note", note, MAX_REASON)
        if not isinstance(approve, bool):
            raise BadRequest("approve must be true or false")
        with sign_off.auditing_refusal(self._runtime, person, action_id):
            return await self._runtime.background.shielded(self._decide(person, action_id, _Answer(approve, note)))

    async def confirm_through(self, client: Caller, action_id: str, approve: bool, listener: Listener) -> Action:
        """Takes the answer that an MCP client got from its user by elicitation, as that user's own."""
        with sign_off.auditing_refusal(self._runtime, client, action_id):
            if not rights.may_confirm_through(client, await self._records.stored(client, action_id)):
                raise Forbidden(self._runtime.snapshot.say("access_token_decides"))
            deciding = self._decide(Caller(client.user), action_id, _Answer(approve, None, client.client, listener))
            return await self._runtime.background.shielded(deciding)

    async def withdraw(self, action_id: str, by: str) -> None:
        """Rejects a step's call, if it still waits, in the name of whoever cancelled its task."""
        CAME_IN_AT.set(time.monotonic())
        release_lock = await self._runtime.keyed_lock.acquire(action_id)
        try:
            context = resume(self._runtime, await self._records.stored(OWNER, action_id))
            if context.action.status == "pending":
                sign_off.sign(context, "decision", by, False, None)
                with suppress(Conflict):
                    await _reject(context, context.snapshot.say("task_cancelled"))
        finally:
            release_lock()

    async def _decide(self, person: Caller, action_id: str, answer: _Answer) -> Action:
        CAME_IN_AT.set(time.monotonic())
        release_lock = await self._runtime.keyed_lock.acquire(action_id)
        try:
            action = await sign_off.find(self._runtime, person, action_id)
            if action.task_id and action.status == "pending":
                return await self._decide_its_step(person, action, answer)
            return await self._decide_call(person, action, answer, release_lock)
        except StillBusy as busy:
            action = await self._records.get(person, action_id)
            action.warnings.append(self._runtime.snapshot.say("still_busy", why=busy))
            return action
        finally:
            release_lock()

    async def _decide_call(
        self, person: Caller, action: Action, answer: _Answer, release_lock: Callable[[], None]
    ) -> Action:
        approve = answer.approve
        if action.by_hand and approve:
            raise Conflict("this call waits for a person's work, so it takes a resolution rather than a yes")
        if approve and action.gate != "none":
            self._require_approver(person, action)
        elif action.gate != "none" or action.by_hand:  # a call that never waited is nobody's to decide
            rights.require_decider(person, action, self._records.approver_roles(action), approve=False)
        if action.status != "pending":
            raise Conflict(f"this call is {action.status}, so it can no longer be decided")
        context = resume(self._runtime, action)
        if approve and not context.has_tool:
            context = await self._wait_for_its_source(person, action)
        if approve and secret_arguments.lacks_arguments(context):
            raise Conflict(self._runtime.snapshot.say("other_key"))
        if approve:
            await self._require_variables(context)
        context.release_waiters = release_lock
        context.call.listener = answer.listener
        facts = {} if answer.through is None else {"through": answer.through}
        sign_off.sign(context, "decision", sign_off.name_of(person), approve, answer.note, **facts)
        if approve:
            await driver.execute_approved(context, person)
        else:
            await _reject(context)
        shown = self._records.shown(person, context.action)
        return await self._records.revealed(person, shown, context.revealed)

    def _require_approver(self, person: Caller, action: Action) -> None:
        """A call whose tool was accepted a moment ago may still be stored with the gate of an unaccepted one."""
        roles = self._records.approver_roles(action)
        is_held = action.status == "pending" and UNACCEPTED in action.flags
        if is_held and (usual := gate.gate_once_accepted(resume(self._runtime, action))):
            is_for_approver = usual == "approve" or rights.may_approve(person, action, roles)
            gate.return_to(action, "approve" if is_for_approver else "confirm")
        gate.require_approver(person, action, roles, self._runtime.snapshot.say)

    async def _require_variables(self, context: CallContext) -> None:
        """Keeps a yes from being spent on a call, or on a step of a workflow, that lacks a value to go on."""
        if not context.snapshot.config.variables.unset:
            return
        if context.has_tool and (why := variables.refusal(context)):
            raise Conflict(context.snapshot.say("still_pending", why=why))
        task_id = context.action.step_of
        task = await TaskStore(self._runtime.journal).get(task_id) if task_id else None
        if task is None or task.state == "compensating":  # an undoing needs none of the steps
            return
        if whole := await self._runtime.records.action(task.spec.action_id or ""):
            await self._require_variables(resume(self._runtime, whole))

    async def _decide_its_step(self, person: Caller, action: Action, answer: _Answer) -> Action:
        """Decides the step that a workflow's call waits for.

        A yes goes only to the first step that waited, so a second click approves nothing more.
        """
        step = str(action.waits_on)
        had_its_yes = action.decision or any(mark.get("waits_on") not in (None, step) for mark in action.timeline)
        if answer.approve and had_its_yes:
            raise Conflict(f"a later step waits now; look at the call {step}, and decide that")
        await self._decide(person, step, answer)

        def has_moved_on(now: Action) -> bool:
            return now.status != "running" and (now.status, now.waits_on) != ("pending", step)

        return await waiting.wait_until(self._runtime, action, has_moved_on, TASK_WAIT_S, give_up_on_stop=True)

    async def _wait_for_its_source(self, person: Caller, action: Action) -> CallContext:
        """Waits for the tool's source to come up, so that an approval is not wasted on a tool that is still loading."""
        asker = resume(self._runtime, action).call.caller  # a per-user source may list it only to them
        await self._runtime.sources.list_as(asker, lambda source: source.might_offer(action.tool))
        if not await self._runtime.sources.wait_for(action.tool, SOURCE_WAIT_S):
            raise Conflict(f"the source of {action.tool} is not up yet; the call is still pending, so try again")
        if action.expires_at and action.expires_at <= time.time():
            raise Conflict("this call has expired, so it can no longer be decided")
        # The tool is back, and may have other approvers than it had.
        rights.require_decider(person, action, self._records.approver_roles(action), approve=True)
        return resume(self._runtime, action)


async def _reject(context: CallContext, cause: str | None = None) -> None:
    say = context.snapshot.say
    decision = context.action.decision
    assert decision is not None
    what = say("rejected", by=decision["by"])
    if why := cause or decision["note"]:
        what = say("note", text=what, note=why)
    outcome.end(context.action, "rejected", say, what, say("unsent"), context.max_chars)
    await record.commit_decision(context, transitions.REJECT)
