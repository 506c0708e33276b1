"""Admission: every check that a call must pass before it is sent, in one list.

To add a check to the gateway, write a function in `stages/` and give it a line in `CHECKS`. Users add theirs with
`agent_reach.plugin.Check`, and `user_checks.run` runs those.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import get_args

from agent_reach.core.budget import MAX_CPU_S, TooCostly
from agent_reach.core.checks import Phase
from agent_reach.core.jsontext import encode
from agent_reach.pipeline.context import CallContext, Stop
from agent_reach.pipeline.stages import (
    accounts,
    arguments,
    consent,
    duplicates,
    evidence,
    exists,
    gate,
    name,
    permission,
    user_checks,
    variables,
)

#: More bytes of arguments than this are checked in a thread from the start.
LONG_ARGS = 16 << 10
EVERY_PHASE: set[Phase] = set(get_args(Phase))
#: It returns to let the call go on, and raises Stop to refuse it. It may be a plain function or a coroutine function.
Run = Callable[[CallContext], Awaitable[None] | None]


@dataclass(frozen=True, slots=True)
class AdmissionCheck:
    """One step of admission, and the phases in which it runs."""

    run: Run
    phases: set[Phase]


CHECKS = (
    # The tool and the caller
    AdmissionCheck(consent.check_tool_exists, {"approved"}),
    AdmissionCheck(permission.check_caller_exists, {"approved", "replay"}),
    AdmissionCheck(name.resolve, {"first", "replay"}),
    AdmissionCheck(consent.check_tool_unchanged, {"approved"}),
    AdmissionCheck(permission.check, EVERY_PHASE),
    # The arguments
    AdmissionCheck(arguments.refuse_if_cut_off, {"first"}),
    AdmissionCheck(arguments.prepare, {"first", "fallback", "replay"}),
    AdmissionCheck(arguments.bind_again, {"approved"}),
    AdmissionCheck(arguments.check_scope, EVERY_PHASE),
    AdmissionCheck(consent.check_arguments_unchanged, {"approved"}),
    AdmissionCheck(arguments.note_choices, {"first", "approved", "replay"}),
    # Duplicates
    AdmissionCheck(duplicates.make_claim, {"first"}),
    AdmissionCheck(duplicates.claim_across_key_edits, {"first"}),
    AdmissionCheck(duplicates.look_ahead, {"first"}),
    # The tool's own conditions, and the users'
    AdmissionCheck(variables.check, {"first", "approved", "fallback"}),
    AdmissionCheck(accounts.check, {"first", "approved", "fallback"}),
    AdmissionCheck(evidence.check, {"first", "fallback"}),
    AdmissionCheck(exists.check, {"first", "approved", "fallback"}),
    AdmissionCheck(consent.check_request_unchanged, {"approved"}),
    AdmissionCheck(consent.check_fallback_covered, {"fallback"}),
    AdmissionCheck(user_checks.run, EVERY_PHASE),
    # The gate, which each phase meets in its own way
    AdmissionCheck(permission.refuse_if_it_cannot_wait, {"first"}),
    AdmissionCheck(gate.hold_if_needed, {"first"}),
    AdmissionCheck(gate.escalate_if_stricter, {"approved"}),
    AdmissionCheck(gate.refuse_if_stricter, {"fallback"}),
    AdmissionCheck(gate.note_only, {"replay"}),
)


def _split(phase: Phase) -> tuple[list[Run], list[Run]]:
    """A phase's checks before the first one that awaits, and the rest."""
    checks = [check.run for check in CHECKS if phase in check.phases]
    immediate = list(takewhile(lambda run: not inspect.iscoroutinefunction(run), checks))
    return immediate, checks[len(immediate) :]


_BY_PHASE = {phase: _split(phase) for phase in EVERY_PHASE}


async def admit(context: CallContext) -> None:
    """Runs all the checks of the context's phase. Raises Stop, DuplicateCall or HandedOver unless it may be sent."""
    await check_request(context)
    await check_and_gate(context)


async def check_request(context: CallContext) -> None:
    """The checks before the first `async` one. A slow one starts again in a thread, so each must be safe to repeat."""
    remaining = _BY_PHASE[context.phase][0][::-1]

    def run_remaining() -> None:
        while remaining:
            remaining[-1](context)
            remaining.pop()

    call = context.call
    try:
        await context.runtime.fair_work.run(call.caller.key, run_remaining, is_long=_is_long(call.args))
    except TooCostly:
        if not context.stored:  # their secrets may not have been masked yet
            context.action.args = None
            context.action.repairs = []
            context.action.reason = None
        raise Stop("param_error", context.snapshot.say("too_costly", limit=MAX_CPU_S), stage="arguments") from None


def _is_long(args: object) -> bool:
    try:
        return len(encode(args)) > LONG_ARGS
    except Exception:  # admission will say what is wrong with them
        return False


async def check_and_gate(context: CallContext) -> None:
    """The checks from the first `async` one on, ending with the gate."""
    if context.phase == "first" and context.compiled.sender is None:
        return  # the call can only fail, so nothing is looked up and nobody is asked
    _, later = _BY_PHASE[context.phase]
    for run in later:
        waiting = run(context)
        if waiting is not None:
            await waiting
