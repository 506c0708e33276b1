"""Takes the secrets in a reply to where they are meant to go: to a later step or a look-up, or to the caller."""

from contextlib import suppress
from typing import Any

from agent_reach.arguments.secret_fields import texts_of
from agent_reach.core.action import Action
from agent_reach.core.jsontext import encode
from agent_reach.core.reply import Reply
from agent_reach.credentials.sealing import NoKey
from agent_reach.pipeline.context import CallContext
from agent_reach.results import revealed
from agent_reach.results.masking import Masking, hidden_texts
from agent_reach.results.placeholders import Kind

#: The blob with a step's output as its task sees it, if that is not the output on record.
FOR_ITS_TASK = "for_task"


def pass_on(context: CallContext, reply: Reply, masking: Masking) -> None:
    """For a call that is part of another, or of a task."""
    shaped = context.shaped
    shaped.unmasked = context.compiled.shaper.unmasked(reply)
    if not context.action.step_of or shaped.unmasked == shaped.output:
        return
    secrets = {*texts_of(masking.found), *context.secrets.of_the_call}
    revealable = set(texts_of(masking.revealable))

    def kind_of(value: Any) -> Kind:
        texts = set(texts_of(value))
        return "withheld" if not texts or texts - secrets else "revealed" if texts <= revealable else "secret"

    output = context.runtime.placeholders.in_place_of_masks(shaped.output, shaped.unmasked, kind_of)
    shaped.blobs[FOR_ITS_TASK] = encode(output)


def reveal(context: CallContext, reply: Reply, unshaped: Action) -> None:
    """Shapes the reply once more for its caller. `unshaped` is a copy of the action from before the first time."""
    masking = context.masking(reveals=True, as_given=reply.revealed is not None)
    shaped = context.compiled.shaper.shape(
        unshaped, reply.revealed or reply, context.masked_scope, context.notes, masking, context.opening
    )
    raw = shaped.blobs.get("raw") or encode(shaped.output)
    secrets = (*texts_of(masking.revealable), *hidden_texts(context.shaped.output, shaped.output))
    context.revealed = revealed.Revealed(unshaped.summary, unshaped.output, raw.decode(), tuple(dict.fromkeys(secrets)))
    context.action.reveals = True
    with suppress(NoKey):  # then only the answer to this very call has them
        context.shaped.blobs[revealed.BLOB] = context.revealed.seal(context.runtime.sealer, unshaped.action_id)
