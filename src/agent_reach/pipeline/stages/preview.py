"""The one line that shows a person what a call will do."""

from contextlib import suppress

from agent_reach.core.expressions import ExpressionError
from agent_reach.core.jsontext import dumps
from agent_reach.core.text import cut, inline
from agent_reach.pipeline.context import CallContext

MAX_PREVIEW = 4000


def preview_of(context: CallContext) -> str:
    tool = context.compiled.tool
    preview = f"{tool.name} {dumps(context.action.args)}"
    with suppress(ExpressionError):
        if tool.preview and (text := tool.preview.text(context.masked_scope())):
            preview = " ".join(text.split())  # on one line, so that an argument cannot add a line of its own
    preview = _with_digits_sent(context, preview)
    # Its own short secrets are masked by their place, and not where another argument happens to have that word.
    secrets = context.runtime.secrets.plus(context.secrets.of_the_call, short_too=False)
    return cut(secrets.text(preview), MAX_PREVIEW)


def _with_digits_sent(context: CallContext, preview: str) -> str:
    """A person who says yes to 1.1 must know that `1.10` goes out."""
    masked = context.action.masked_args
    spelled = [f"{inline(path)}={text}" for path, text in context.digits_sent().items() if path not in masked]
    if not spelled:
        return preview
    say = context.snapshot.say
    note = say("sent_as", values=cut(say("comma").join(sorted(spelled)), MAX_PREVIEW // 4))
    return f"{cut(preview, MAX_PREVIEW - len(note) - 1)} {note}"
