"""Keeps argument values out of what a library logs while it works for the gateway.

Libraries log whole messages, frames and URLs. A host program's own use of the same library is logged as before.
"""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from agent_reach.core.frames import frames

_for_the_gateway = ContextVar("for_the_gateway", default=False)


def filter_loggers(*packages: str) -> None:
    """Filters these packages' loggers. Call it after importing them, since a filter is not inherited."""
    for name in list(logging.root.manager.loggerDict):
        if name.partition(".")[0] in packages:
            logging.getLogger(name).addFilter(_without_values)


@contextmanager
def values_unlogged() -> Iterator[None]:
    """Turns the filter on within the block, and in every task that is started there."""
    token = _for_the_gateway.set(True)
    try:
        yield
    finally:
        _for_the_gateway.reset(token)


def _without_values(record: logging.LogRecord) -> bool:
    """A warning or an error keeps its wording, with the blanks not filled in. Lesser lines are dropped."""
    if not _for_the_gateway.get():
        return True
    if record.levelno < logging.WARNING:
        return False
    record.args = None
    if record.exc_info and record.exc_info[1]:
        record.msg = f"{record.msg}\n{frames(record.exc_info[1])}"
        record.exc_info = None
    return True
