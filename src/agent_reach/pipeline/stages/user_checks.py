"""Runs the users' own checks (`agent_reach.plugin.Check`), in the order in which they were added."""

import time
from types import MappingProxyType
from typing import Any

from agent_reach.core.action import CHECK_STAGE
from agent_reach.core.checks import Deny, ProposedCall, RaiseGate
from agent_reach.core.errors import Conflict
from agent_reach.core.text import cut, inline
from agent_reach.core.tool import GATES
from agent_reach.pipeline.check_runner import CheckRunner, checks_seen_by
from agent_reach.pipeline.context import CallContext, Stop

MAX_REASON = 300


async def run(context: CallContext) -> None:
    checks = context.runtime.checks
    if context.phase == "approved":
        _require_same_checks(context)
    if not checks or context.compiled.builtin:
        return
    call = _proposed(context)
    for check in checks:
        await _apply(context, check, call)


async def _apply(context: CallContext, check: CheckRunner, call: ProposedCall) -> None:
    action = context.action
    say = context.snapshot.say
    began = time.perf_counter()
    decision = await check.decide(call)
    if decision is None:
        reason = say("check_denied", tool=call.tool, why=say("why_check_failed", name=check.name))
        raise Stop("denied", reason, stage=CHECK_STAGE, code="check_failed", check=check.name)
    if isinstance(decision, Deny):
        reason = say("check_denied", tool=call.tool, why=_as_clause(context, decision.reason))
        raise Stop("denied", reason, stage=CHECK_STAGE, check=check.name)
    # A look-up, a snapshot or a notice cannot wait for a person. A task's undo can.
    can_wait = not call.reference or action.step_of is not None
    if isinstance(decision, RaiseGate) and can_wait:
        context.raised_gate = max(context.raised_gate, decision.gate, key=GATES.index)
        reason = _as_clause(context, decision.reason)
        action.mark(CHECK_STAGE, True, began, check=check.name, gate=decision.gate, reason=reason)
    else:
        action.mark(CHECK_STAGE, True, began, check=check.name)


def _require_same_checks(context: CallContext) -> None:
    """A yes may reach another process on the same store. If that lacks a check, it must not send the call."""
    missing = checks_seen_by(context.action) - {check.name for check in context.runtime.checks}
    if missing:
        say = context.snapshot.say
        raise Conflict(say("check_missing", names=say("comma").join(sorted(missing))))


def _proposed(context: CallContext) -> ProposedCall:
    action = context.action
    tool = context.compiled.tool
    user = context.call.caller.user
    return ProposedCall(
        action_id=action.action_id,
        trace_id=action.trace_id,
        phase=context.phase,
        tool=tool.name,
        version=tool.version,
        risk=tool.risk,
        args=_read_only(context.args),
        found=_read_only(context.found),
        user=action.user,
        department=user.department if user else None,
        roles=tuple(user.roles) if user else (),
        agent=action.agent,
        session=action.session,
        reference=context.call.reference,
        language=context.snapshot.say.language,
    )


def _read_only(value: Any) -> Any:
    if isinstance(value, dict):
        return MappingProxyType({name: _read_only(each) for name, each in value.items()})
    if isinstance(value, list):
        return tuple(map(_read_only, value))
    return value


def _as_clause(context: CallContext, reason: str) -> str:
    """A reason may quote an argument, so it is masked and kept to one short line."""
    return cut(inline(context.secrets.text(reason)), MAX_REASON).rstrip(".!?。！？") or "…"
