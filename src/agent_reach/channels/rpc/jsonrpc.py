"""JSON-RPC 2.0 over the gateway's HTTP client."""

from dataclasses import replace
from typing import Any

from multidict import CIMultiDict, CIMultiDictProxy

from agent_reach.arguments.names import ArgumentNames
from agent_reach.channels.base import Context, Request, Sender
from agent_reach.channels.rpc.keys import RpcKeys
from agent_reach.channels.shared.endpoint import Endpoint
from agent_reach.channels.shared.exchange import HttpExchange, response_metadata
from agent_reach.core.jsontext import as_text, encode
from agent_reach.core.reply import Failure, Refused, Reply, Unanswered
from agent_reach.core.tool import Tool
from agent_reach.web.client import WebRequest, WebResponse
from agent_reach.web.headers import retry_after
from agent_reach.web.replies import read_reply

#: The server broke somewhere in the call, as with HTTP 500. Every other error is its answer.
INTERNAL_ERROR = -32603
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json"}


class JsonRpcSender(Sender):
    """Calls one JSON-RPC method, and accepts only a response with the request's id."""

    judges_envelopes = True

    def __init__(self, tool: Tool, keys: RpcKeys, context: Context) -> None:
        self._keys = keys
        self._say = context.say
        self._endpoint = Endpoint(keys.endpoint, ArgumentNames(tool).listed, context.say)
        self.sends = keys.arguments_sent(self._endpoint.slots)
        self._exchange = HttpExchange(keys, self._endpoint, context, writes=tool.writes)
        self.advice = self._exchange.advice
        self.repeatable = keys.idempotency_header is not None

    def check(self, request: Request) -> None:
        self._endpoint.check(request.args)
        self._keys.params_of(request, self._say)

    async def send(self, request: Request) -> Reply:
        params = self._keys.params_of(request, self._say, self._endpoint.slots)
        body = encode({"jsonrpc": "2.0", "id": request.action_id, "method": self._keys.method, "params": params})
        message = WebRequest("POST", self._endpoint.url(request.args), CIMultiDict(_HEADERS), body)
        response = await self._exchange.send(message, request)
        reply = await read_reply(_as_json(response), self._say)
        answer = reply.data if isinstance(reply.data, dict) else {}
        error = answer.get("error")
        is_ours = answer.get("id") == request.action_id
        good = 200 <= response.status < 300
        # A server that could not read the id answers with null. A proxy's own JSON has no id at all.
        if error and (is_ours or answer.get("id", None if good else ...) is None):
            raise self._failure(error, response)
        if not good:
            await self._exchange.judge(response)
        elif is_ours and "result" in answer:
            return Reply(answer["result"], reply.size, response=response_metadata(response))
        # Errors come with HTTP 200 too, so that status alone proves nothing.
        why = self._say("and").join(reply.warnings) or self._say("rpc_no_answer")
        raise response.problem or Unanswered("unreadable", why, data=reply.data)

    async def renew(self, refused: Request) -> bool:
        return await self._exchange.renew(refused)

    def _failure(self, error: Any, response: WebResponse) -> Failure:
        status = response.status
        pause = retry_after(response.headers)
        fields = error if isinstance(error, dict) else {"message": error}
        code = as_text(fields.get("code", "error"))
        said = fields.get("message") if fields.keys() <= {"code", "message"} else fields
        message = self._say("rpc_error", code=code)
        if code == str(INTERNAL_ERROR) and not 400 <= status < 500:
            kind = Refused if {INTERNAL_ERROR, status} & {*self._keys.not_applied} else Unanswered
            return kind(code, message, transient=True, retry_after=pause, data=said)
        # Servers answer an exception in a method with a code from -32000 to -32099.
        partly = len(code) == 6 and code.startswith("-320") and not 400 <= status < 500
        return Refused(
            code, message, busy=status == 429, expired=status == 401, partly=partly, retry_after=pause, data=said
        )


def _as_json(response: WebResponse) -> WebResponse:
    """Relabels the response as JSON, keeping its charset. Servers use many types, such as application/json-rpc."""
    parameters = response.headers.get("Content-Type", "").partition(";")[2]
    return replace(response, headers=CIMultiDictProxy(CIMultiDict({"Content-Type": f"application/json;{parameters}"})))
