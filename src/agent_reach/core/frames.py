"""An exception as the log may show it. Its message is left out, since that often quotes an argument."""

import traceback

MAX_CAUSES = 5


def frames(error: BaseException) -> str:
    """The type and the frames of the exception, after those of the ones that led to it."""
    tracebacks: list[str] = []
    link: BaseException | None = error
    while link is not None and len(tracebacks) < MAX_CAUSES:
        tracebacks.append("".join(traceback.format_tb(link.__traceback__)) + type(link).__name__)
        if isinstance(link, BaseExceptionGroup):
            link = link.exceptions[0]
        else:
            link = link.__cause__ if link.__suppress_context__ else link.__context__
    return "\nwhich led to\n".join(reversed(tracebacks))
