"""Takes the secrets in a reply to where they are meant to go: to a later step or a look-up, or to the caller."""

from contextlib import suppress
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.action import Action
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import Reply
from agent_reach.pipeline.flight import Flight
from agent_reach.results import revealed
from agent_reach.results.masking import Masking, hidden_texts
from agent_reach.results.placeholders import Kind
from agent_reach.results.sealing import NoKey

#: The blob with a step's output as its task sees it, if that is not the output on record.
FOR_ITS_TASK = "for_task"


def pass_on(flight: Flight, reply: Reply, masking: Masking) -> None:
    """For a call that is part of another, or of a task."""
    shaped = flight.shaped
    shaped.unmasked = flight.entry.shaper.unmasked(reply)
    if not flight.action.step_of or shaped.unmasked == shaped.output:
        return
    secrets = {*texts_of(masking.found), *flight.secrets.of_the_call}
    revealable = set(texts_of(masking.revealable))

    def kind_of(value: Any) -> Kind:
        texts = set(texts_of(value))
        return "withheld" if not texts or texts - secrets else "revealed" if texts <= revealable else "secret"

    output = flight.pipeline.placeholders.in_place_of_masks(shaped.output, shaped.unmasked, kind_of)
    shaped.blobs[FOR_ITS_TASK] = encode(output)


def reveal(flight: Flight, reply: Reply, unshaped: Action) -> None:
    """Shapes the reply once more for its caller. `unshaped` is a copy of the action from before the first time."""
    masking = flight.masking(reveals=True, as_given=reply.revealed is not None)
    shaped = flight.entry.shaper.shape(unshaped, reply.revealed or reply, flight.masked_scope, flight.notes, masking)
    raw = shaped.blobs.get("raw") or encode(shaped.output)
    secrets = (*texts_of(masking.revealable), *hidden_texts(flight.shaped.output, shaped.output))
    flight.revealed = revealed.Revealed(unshaped.summary, unshaped.output, raw.decode(), tuple(dict.fromkeys(secrets)))
    flight.action.reveals = True
    with suppress(NoKey):  # then only the answer to this very call has them
        flight.shaped.blobs[revealed.BLOB] = flight.revealed.seal(flight.pipeline.sealer, unshaped.action_id)
