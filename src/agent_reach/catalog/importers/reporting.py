"""Tells the configuration's owner what an import had to repair or leave out."""

import logging
from collections.abc import Iterable

from agent_reach.channels.base import Context

log = logging.getLogger("agent_reach.importers")
MAX_LOGGED = 20


def report(label: str, warnings: Iterable[str], context: Context) -> None:
    """Logs the first few, and keeps all for `agent-reach check`."""
    texts = [context.secrets.text(f"{label}: {each}") for each in warnings]
    context.warnings.extend(texts)
    for text in texts[:MAX_LOGGED]:
        log.warning("%s", text)
    if len(texts) > MAX_LOGGED:
        log.warning("and %d more warnings, which agent-reach check lists", len(texts) - MAX_LOGGED)
