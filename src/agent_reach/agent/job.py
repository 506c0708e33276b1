"""A message that has been checked and masked, and is to be answered."""

import asyncio
from dataclasses import dataclass, field

from agent_reach.core.action import Action
from agent_reach.services.dispatch import Turn


@dataclass(slots=True)
class ChatJob:
    """One user message, with who sent it and the calls that have been made for it."""

    turn: Turn
    trace_id: str
    message: str
    #: The instructions, which stay the same to the end.
    system: str
    #: Whether search waits for its embedding model.
    wait: bool = False
    has_tools: bool = True
    calls: list[Action] = field(default_factory=list)
    #: Set when nobody waits for the outcome any more.
    abandoned: asyncio.Event = field(default_factory=asyncio.Event)
