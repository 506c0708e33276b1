"""The public names for code that adds a channel or an admission check."""

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.core.checks import Allow, Check, Deny, ProposedCall, RaiseGate
from agent_reach.core.reply import BadArgument, File, NotSent, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool

__all__ = [
    "Allow",
    "BadArgument",
    "Channel",
    "Check",
    "Context",
    "Deny",
    "File",
    "Keys",
    "NotSent",
    "ProposedCall",
    "RaiseGate",
    "Refused",
    "Reply",
    "Request",
    "Sender",
    "Tool",
    "Unanswered",
]
