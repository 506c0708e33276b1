"""The `manual` channel: a person does the work, and their answer is the output."""

from agent_reach.channels.base import Channel, Context, Keys, Request, Sender
from agent_reach.core.reply import NotSent, Reply
from agent_reach.core.tool import Tool


class ManualSender(Sender):
    """A sender that sends nothing: it marks its tool as one whose calls wait for a person."""

    gate = "none"  # the person who does the work can refuse it
    by_hand = True

    async def send(self, request: Request) -> Reply:
        """Reached only when the tool is another's fallback, which cannot wait for a person."""
        raise NotSent("manual", "it is done by a person")


class ManualChannel(Channel[Keys]):
    """The channel for work that a person does."""

    keys = Keys
    remote_safe = True

    def bind(self, tool: Tool, keys: Keys, context: Context) -> Sender:
        return ManualSender()
