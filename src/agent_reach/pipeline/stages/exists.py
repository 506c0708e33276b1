"""Asks other tools whether what the arguments name is really there."""

from contextlib import suppress

from agent_reach.core.expressions import ExpressionError
from agent_reach.core.guards import Exists
from agent_reach.pipeline.flight import Flight, Stop
from agent_reach.pipeline.references import follow
from agent_reach.results.masking import hidden_texts


async def check(flight: Flight) -> None:
    """In order, so that one reference can use what an earlier one found."""
    for reference in flight.entry.tool.exists:
        asked = await follow(flight, reference, {}, {})
        masked = asked.shaped.output if asked else None
        output = asked.shaped.unmasked if asked else None
        if not (asked and asked.action.status == "ok" and _is_met(flight, reference, output)):
            say = flight.setup.say
            reasons = [_message(flight, reference, masked)]
            if asked and asked.action.error and asked.action.error["retryable"]:
                reasons = [*reasons[: bool(reference.message)], say("unchecked", tool=reference.tool)]
            raise Stop("param_error", say("and").join(reasons), stage="exists")
        if reference.alias:
            flight.seen[reference.alias] = output
            flight.seen_masked[reference.alias] = masked
            flight.secrets = flight.secrets.plus(hidden_texts(masked, output))
    flight.action.mark("exists")


def _is_met(flight: Flight, reference: Exists, output: object) -> bool:
    if reference.require is None:
        return output not in (None, "", [], {})
    try:
        return bool(reference.require(_scope(flight.scope(), reference, output)))
    except ExpressionError:
        return False


def _message(flight: Flight, reference: Exists, output: object) -> str:
    with suppress(ExpressionError):
        if reference.message:
            return reference.message.text(_scope(flight.masked_scope(), reference, output))
    return flight.setup.say("not_there", tool=reference.tool)


def _scope(scope: dict[str, object], reference: Exists, output: object) -> dict[str, object]:
    return {**({reference.alias: output} if reference.alias else {}), **scope, "output": output}
