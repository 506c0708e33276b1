"""Keeps argument values out of what a library logs while it works for the gateway.

Libraries log whole messages, frames and URLs. A host program's own use of the same library is logged as before.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from agent_reach.core.frames import frames

#: While a library works for the gateway, the lowest level at which it is heard.
_lowest_level: ContextVar[int | None] = ContextVar("lowest_level", default=None)


def filter_loggers(*packages: str) -> None:
    """Filters these packages' loggers. Call it after importing them, since a filter is not inherited."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in packages:
            logging.getLogger(name).addFilter(_without_values)


@contextmanager
def values_unlogged(lowest_level: int = logging.WARNING) -> Iterator[None]:
    """Turns the filter on within the block, and in every task that is started there."""
    token = _lowest_level.set(lowest_level)
    try:
        yield
    finally:
        _lowest_level.reset(token)


def _without_values(record: logging.LogRecord) -> bool:
    """A line that is heard keeps its wording, with the blanks not filled in. Lesser lines are dropped."""
    lowest_level = _lowest_level.get()
    if lowest_level is None:
        return True
    if record.levelno < lowest_level:
        return False
    record.args = None
    if record.exc_info and record.exc_info[1]:
        record.msg = f"{record.msg}\n{frames(record.exc_info[1])}"
        record.exc_info = None
    return True
