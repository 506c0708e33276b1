"""What only a person does: deciding a pending call, and (through `resolutions.py`) settling an unknown one."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from agent_reach.auth import rights
from agent_reach.catalog.sources import Sources
from agent_reach.core.action import Action
from agent_reach.core.call import MAX_REASON, check_label
from agent_reach.core.caller import Caller
from agent_reach.core.errors import BadRequest, Conflict, Forbidden
from agent_reach.pipeline import admit, outcome, run, secret_arguments, verdicts
from agent_reach.pipeline.context import CallContext, HandedOver, Stop
from agent_reach.pipeline.driver import Pipeline
from agent_reach.pipeline.resume import GONE, resume
from agent_reach.pipeline.stages import exists, gate
from agent_reach.pipeline.stages.name import denial
from agent_reach.services import resolutions

SOURCE_WAIT_S = 10
TASK_WAIT_S = 30


class Approvals:
    def __init__(self, pipeline: Pipeline, sources: Sources) -> None:
        self._pipeline = pipeline
        self._views = pipeline.views
        self._sources = sources

    async def decide(self, person: Caller, action_id: str, approve: bool, note: str | None = None) -> Action:
        """Gives the action once it has run, or was rejected. Of several decisions, the first counts."""
        check_label("note", note, MAX_REASON)
        if not isinstance(approve, bool):
            raise BadRequest("approve must be true or false")
        with self._auditing_refusal(person, action_id):
            return await self._pipeline.background.shielded(self._decide(person, action_id, approve, note))

    async def settle(
        self, person: Caller, action_id: str, applied: bool, output: Any = None, note: str | None = None
    ) -> Action:
        """Records what a person found out about an `unknown` write, or what came of work that they did by hand."""
        check_label("note", note, MAX_REASON)
        if not isinstance(applied, bool):
            raise BadRequest("applied must be true or false")
        with self._auditing_refusal(person, action_id):
            return await resolutions.settle(self._pipeline, person, action_id, applied, output, note)

    @contextmanager
    def _auditing_refusal(self, person: Caller, action_id: str) -> Iterator[None]:
        check_label("action_id", action_id)
        try:
            yield
        except Forbidden as error:
            call = self._pipeline.secrets.text(action_id)
            self._pipeline.journal.note_audit("decision_refused", person, action_id=call, why=str(error))
            raise

    async def _decide(self, person: Caller, action_id: str, approve: bool, note: str | None) -> Action:
        leave = await self._pipeline.turnstile.enter(action_id)
        try:
            action = await verdicts.find(self._pipeline, person, action_id)
            if action.task_id and action.status == "pending":
                return await self._decide_its_step(person, action, approve, note)
            if action.by_hand and approve:
                raise Conflict("this call waits for a person's work, so it takes a resolution rather than a yes")
            if action.gate != "none" or action.by_hand:  # a call that never waited is nobody's to decide
                self._check_decider(person, action, approve)
            if action.status != "pending":
                raise Conflict(f"this call is {action.status}, so it can no longer be decided")
            context = resume(self._pipeline, action)
            if approve and not context.has_tool:
                context = await self._once_its_source_is_up(person, action)
            if approve and secret_arguments.lacks_arguments(context):
                raise Conflict(self._pipeline.snapshot.say("other_key"))
            context.leave = leave
            action.decision = verdicts.signed(context, person, note, approve=approve)
            action.mark("decision", approve, by=action.decision["by"])
            await (self._approved(context, person) if approve else self._rejected(context, action.decision))
            return await self._views.revealed(person, self._views.shown(person, context.action), context.revealed)
        except run.StillBusy as busy:
            action = await self._views.get(person, action_id)
            action.warnings.append(self._pipeline.snapshot.say("still_busy", why=busy))
            return action
        finally:
            leave()

    async def _decide_its_step(self, person: Caller, action: Action, approve: bool, note: str | None) -> Action:
        """A yes is passed on only to the first step that waited, so that a second click cannot reach the next."""
        step = str(action.waits_on)
        if approve and any(mark.get("waits_on") not in (None, step) for mark in action.timeline):
            raise Conflict(f"a later step waits now; look at the call {step}, and decide that")
        await self._decide(person, step, approve, note)

        def has_gone_on(now: Action) -> bool:
            return now.status != "running" and (now.status, now.waits_on) != ("pending", step)

        return await self._views.wait_until(action, has_gone_on, TASK_WAIT_S, True)

    async def _once_its_source_is_up(self, person: Caller, action: Action) -> CallContext:
        """A yes is not spent on a call whose tool is missing only because its source has not come up yet."""
        if not await self._sources.wait_for(action.tool, SOURCE_WAIT_S):
            raise Conflict(f"the source of {action.tool} is not up yet; the call is still pending, so try again")
        if action.expires_at and action.expires_at <= time.time():
            raise Conflict("this call has expired, so it can no longer be decided")
        self._check_decider(person, action, True)  # by the tool's rules of today
        return resume(self._pipeline, action)

    def _check_decider(self, person: Caller, action: Action, approve: bool) -> None:
        roles = self._views.approver_roles(action)
        if not (rights.may_approve if approve else rights.may_resolve)(person, action, roles):
            who = action.user if action.is_for_its_user else f"someone else with the role {' or '.join(roles)}"
            raise Forbidden(f"this call is for {who} to decide")

    async def _approved(self, context: CallContext, person: Caller) -> None:
        self._pipeline.in_flight.add(action_id := context.action.action_id)
        try:
            self._readmit(context)
            if context.compiled.tool.exists:
                await exists.check(context)
            admit.check_consent(context)
            await self._heed_raised_gate(context, person)
            await run.run(context)
        except HandedOver:
            return
        except Stop as stop:
            self._pipeline.stop(context, stop)
        finally:
            self._pipeline.in_flight.discard(action_id)
        if context.stored == "pending":
            await verdicts.commit(context, "pending")
        else:
            await self._pipeline.finish(context)

    def _readmit(self, context: CallContext) -> None:
        action = context.action
        snapshot = context.snapshot
        if not context.has_tool:
            raise Stop("error", snapshot.say("changed"), stage="recheck", code="tool_changed")
        if context.call.caller is GONE or not rights.is_its_user(context.call.caller, action):
            raise denial(context, snapshot.say("why_gone"))
        admit.recheck(context)

    async def _heed_raised_gate(self, context: CallContext, person: Caller) -> None:
        """If the gate rose while the call waited, its user's yes only passes it on to the approvers."""
        action = context.action
        if action.gate == "approve" or gate.gate_of(context) != "approve":
            return
        action.gate = "approve"
        action.approver_roles = self._views.approver_roles(action)
        if not rights.may_approve(person, action, action.approver_roles):
            action.decision = None
            gate.describe(context, action)
            await verdicts.commit(context, "pending")
            gate.notify(context)
            self._check_decider(person, action, True)

    async def _rejected(self, context: CallContext, decision: dict[str, Any]) -> None:
        say = context.snapshot.say
        what = say("rejected", by=decision["by"])
        what = say("note", text=what, note=decision["note"]) if decision["note"] else what
        outcome.end(context.action, "rejected", say, what, say("unsent"), context.max_chars)
        await verdicts.commit(context, "pending")
