"""The one line that shows a person what a call will do."""

from contextlib import suppress

from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import dumps
from agent_reach.core.text import cut
from agent_reach.pipeline.context import CallContext

MAX_PREVIEW = 4000


def preview_of(context: CallContext) -> str:
    tool = context.compiled.tool
    preview = f"{tool.name} {dumps(context.action.args)}"
    with suppress(ExpressionError):
        if tool.preview and (text := tool.preview.text(context.masked_scope())):
            preview = " ".join(text.split())  # on one line, so that an argument cannot add a line of its own
    # Its own short secrets are masked by their place, and not where another argument happens to have that word.
    secrets = context.runtime.secrets.plus(context.secrets.of_the_call, short_too=False)
    return cut(secrets.text(preview), MAX_PREVIEW)
