"""The requests for resources, prompts and completions."""

from functools import partial
from typing import Any

import msgspec

from agent_reach.app.gateway import Gateway
from agent_reach.channels.mcp.protocol import INTERNAL_ERROR, INVALID_PARAMS, METHOD_NOT_FOUND
from agent_reach.core.call import as_label
from agent_reach.core.errors import BadRequest, NotFound, ReachError
from agent_reach.core.events import Listener
from agent_reach.core.jsontext import encode
from agent_reach.doors.mcp import blocks, schemas
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.jsonrpc import JsonRpcError, Result, without_nulls
from agent_reach.doors.mcp.relay import Relay
from agent_reach.doors.mcp.results import Client
from agent_reach.services.resources import ReadFailed, ReadTarget, Resources

#: A page of a listing stays below the 1 MiB that some clients take as one event.
MAX_PAGE_BYTES = 512 << 10
#: The earlier revisions' code. In 2026-07-28 it is "invalid params".
RESOURCE_NOT_FOUND = -32002


class Reads:
    """Turns each of these requests into a listing or a read of `Resources`."""

    def __init__(self, gateway: Gateway, relay: Relay, resources: Resources) -> None:
        self._gateway = gateway
        self._relay = relay
        self._resources = resources

    async def list_page(self, key: str, context: RequestContext, client: Client, params: schemas.PageParams) -> Result:
        cursor = params.cursor or "0"
        if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 10):
            raise BadRequest(self._gateway.snapshot.say("mcp_bad_cursor"))
        items = await self._resources.listing(client.caller, key, fresh=cursor == "0")
        if key == "resourceTemplates" and any(not each.builtin for each in self._gateway.tools(client.caller)):
            items += blocks.own_templates(self._gateway.snapshot.say)
        start = int(cursor)
        end = start
        size = 0
        while end < len(items) and size < MAX_PAGE_BYTES:
            size += len(encode(items[end]))
            end += 1
        following = {"nextCursor": str(end)} if end < len(items) else {}
        return {key: items[start:end], **following}

    async def read(self, context: RequestContext, client: Client, params: schemas.ResourceParams) -> Result:
        uri = params.uri
        if uri.startswith(blocks.SCHEME):
            return await blocks.read_own(self._gateway, client.caller, uri)
        target = await self._resources.resource(client.caller, uri)
        return await self._send(context, client, target, uri, {"uri": uri}, {"uri": target.own})

    async def prompt(self, context: RequestContext, client: Client, params: schemas.PromptParams) -> Result:
        target = await self._resources.prompt(client.caller, params.name)
        arguments = params.arguments or {}
        sent = {"name": target.own, "arguments": arguments}
        return await self._send(context, client, target, params.name, arguments, sent)

    async def complete(self, context: RequestContext, client: Client, params: schemas.CompletionParams) -> Result:
        asked = without_nulls(msgspec.to_builtins({"argument": params.argument, "context": params.context}))
        context.capabilities = {}  # its result cannot be a question
        try:
            if isinstance(params.ref, schemas.PromptReference):
                name = params.ref.name
                target = await self._resources.prompt(client.caller, name)
                reference = {"type": "ref/prompt", "name": target.own}
            elif (name := params.ref.uri).startswith(blocks.SCHEME):
                return {"completion": {"values": []}}
            else:
                target = await self._resources.resource(client.caller, name)
                reference = {"type": "ref/resource", "uri": target.own}
            return await self._send(context, client, target, name, asked, {**asked, "ref": reference})
        except JsonRpcError as error:
            if error.code != METHOD_NOT_FOUND:  # the gateway offers completion, whether or not this server does
                raise
            return {"completion": {"values": []}}

    async def _send(
        self, context: RequestContext, client: Client, target: ReadTarget, name: str, args: Any, sent: dict[str, Any]
    ) -> Result:
        """`name` and `args` are what the client asked for, and `sent` the same as its server knows it."""

        async def read(listener: Listener) -> Result | JsonRpcError:
            call = client.call(as_label(name), args, context.meta, listener)
            call.idempotency_key = None  # a client may send the header with every request
            try:
                return await self._resources.read(call, target, context.method, sent)
            except ReachError as error:
                return as_rpc_error(self._gateway, context, error)

        finish = partial(_as_result, context)
        return await finish(await self._relay.run(context, client.caller, read, finish))


def as_rpc_error(gateway: Gateway, context: RequestContext, error: ReachError) -> JsonRpcError:
    """A server's own code is kept, except that each revision has its own for a resource that is not there."""
    code = INVALID_PARAMS if isinstance(error, NotFound | BadRequest) else INTERNAL_ERROR
    if isinstance(error, ReadFailed) and error.code.startswith("-") and error.code[1:].isdigit():
        code = int(error.code)
    uri = context.params.get("uri")
    if uri and not isinstance(error, BadRequest) and code in (INVALID_PARAMS, RESOURCE_NOT_FOUND):
        code = INVALID_PARAMS if context.is_stateless else RESOURCE_NOT_FOUND
        return JsonRpcError(code, gateway.secrets.text(str(error)), {"uri": uri})
    return JsonRpcError(code, gateway.secrets.text(str(error)))


async def _as_result(context: RequestContext, outcome: Result | JsonRpcError) -> Result:
    """Only what the method's result holds is passed on."""
    if isinstance(outcome, JsonRpcError):
        raise outcome
    key, schema = schemas.READ_RESULTS[context.method]
    value = outcome.get(key)
    if not schemas.fits(value, schema):
        raise JsonRpcError(INTERNAL_ERROR, f"The server's result has no valid {key}")
    if key != "messages":
        return {key: value}
    known = [each for each in outcome[key] if blocks.is_known_in(context.revision, each["content"])]
    return without_nulls({key: known, "description": outcome.get("description")})
