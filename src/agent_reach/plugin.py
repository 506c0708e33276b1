"""The public names for a package that adds a channel."""

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.core.reply import BadArgument, File, NotSent, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool

__all__ = [
    "BadArgument",
    "Channel",
    "Context",
    "File",
    "Keys",
    "NotSent",
    "Refused",
    "Reply",
    "Request",
    "Sender",
    "Tool",
    "Unanswered",
]
