"""The `email` channel."""

import asyncio
from typing import Annotated, Any

from pydantic import Field, PlainValidator

from agent_reach.channels.base import Channel, Context, Request, Sender
from agent_reach.channels.email.letter import BREAKS, Mailbox, compose, mailboxes
from agent_reach.channels.email.smtp import MailConnection
from agent_reach.channels.shared.message_pool import MessagePool, MessagePools
from agent_reach.channels.shared.message_server import ServerKeys, find_server
from agent_reach.channels.shared.named_arguments import NamedArguments
from agent_reach.core.model import Many
from agent_reach.core.reply import BadArgument, Reply
from agent_reach.core.tool import Tool

MAX_RECIPIENTS = 100
MAX_SUBJECT = 900
MAX_BODY = 1_000_000


def _one(example: str) -> PlainValidator:
    def parse(text: Any) -> Mailbox:
        try:
            (mailbox,) = mailboxes(str(text))
        except ValueError:
            raise ValueError(f"must be one address, such as {example}") from None
        return mailbox

    return PlainValidator(parse)


Author = Annotated[Mailbox, _one("shop@example.com or Shop <shop@example.com>")]
Allowed = Annotated[Mailbox, _one("li@example.com, or *@example.com for a whole domain")]


class EmailKeys(ServerKeys):
    """The `execution` keys of an email tool: its server, its From address and its allowed recipients."""

    author: Author = Field(alias="from")
    allowed_recipients: Many[Allowed] | None = None


class EmailSender(Sender):
    """Checks the recipients and sends one email over a pooled SMTP connection."""

    takes = ("to", "subject", "body")
    needs = ("to",)
    sends = frozenset(takes)

    def __init__(self, tool: Tool, keys: EmailKeys, context: Context, pool: MessagePool[MailConnection]) -> None:
        self._server = find_server(keys, context, plain={}, secure={"smtp": 25, "smtps": 465})
        self._author = keys.author
        self._pool = pool
        self._say = context.say
        allowed = keys.allowed_recipients
        self._allowed = None if allowed is None else {each.address.lower() for each in allowed}
        self._named = NamedArguments(tool, self.takes, context.say)

    def check(self, request: Request) -> None:
        self._read(request.args)

    async def send(self, request: Request) -> Reply:
        deadline = asyncio.get_running_loop().time() + request.connect_timeout
        to, subject, body = self._read(request.args)
        say = self._say
        message_id = f"<{request.action_id}@{self._author.domain}>"
        content = compose(self._author, to, subject, body, message_id)
        addresses = [each.address for each in to]
        async with self._pool.lease(MailConnection, self._server, say, request.connect_timeout) as connection:
            refused = await connection.address(self._author.address, addresses, deadline)
            await connection.deliver(content)
        accepted = [address for address in addresses if address not in refused]
        missed = ", ".join(f"{address} ({why[:100]})" for address, why in refused.items())
        return Reply(
            {"message_id": message_id, "accepted": accepted, "refused": refused},
            summary=say("email_sent", addresses=", ".join(accepted)),
            warnings=(say("email_some_refused", addresses=missed),) if refused else (),
        )

    def _read(self, args: dict[str, Any]) -> tuple[list[Mailbox], str, str]:
        self._named.check(args)
        to = self._recipients(args.get("to"))
        subject = self._named.text(args, "subject", limit=MAX_SUBJECT)
        if BREAKS.search(subject):
            raise BadArgument(self._say("email_one_line"))
        return to, subject, self._named.text(args, "body", limit=MAX_BODY)

    def _recipients(self, given: Any) -> list[Mailbox]:
        say = self._say
        texts = given if isinstance(given, list) else [given]
        if not texts or not all(isinstance(text, str) for text in texts):
            raise BadArgument(say("email_address"))
        if sum(map(len, texts)) > MAX_RECIPIENTS * 400:
            raise BadArgument(say("email_too_many", limit=MAX_RECIPIENTS))
        try:
            to = list({each.address: each for text in texts for each in mailboxes(text)}.values())
        except ValueError:
            raise BadArgument(say("email_address")) from None
        if len(to) > MAX_RECIPIENTS:
            raise BadArgument(say("email_too_many", limit=MAX_RECIPIENTS))
        if barred := [each.address for each in to if not self._allows(each)]:
            raise BadArgument(say("email_not_allowed", addresses=", ".join(barred)))
        return to

    def _allows(self, mailbox: Mailbox) -> bool:
        return self._allowed is None or not self._allowed.isdisjoint((mailbox.address.lower(), f"*@{mailbox.domain}"))


class EmailChannel(Channel[EmailKeys]):
    """The channel that sends email. It owns the pools of SMTP connections."""

    keys = EmailKeys
    remote_safe = True

    def __init__(self) -> None:
        self._pools = MessagePools[MailConnection]()

    def bind(self, tool: Tool, keys: EmailKeys, context: Context) -> Sender:
        return EmailSender(tool, keys, context, self._pools.of(keys))

    async def close(self) -> None:
        await self._pools.close()
