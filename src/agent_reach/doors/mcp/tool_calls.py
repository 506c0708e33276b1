"""`tools/call`: the call, and the gateway's own questions before it."""

from functools import partial

from agent_reach.app.gateway import Gateway
from agent_reach.core.action import Action
from agent_reach.core.events import Listener
from agent_reach.doors.mcp import confirmation, connecting, elicitation
from agent_reach.doors.mcp.context import RequestContext
from agent_reach.doors.mcp.elicitation import CONFIRM, CONNECT
from agent_reach.doors.mcp.jsonrpc import Result
from agent_reach.doors.mcp.relay import Relay
from agent_reach.doors.mcp.results import Client, result_of, text_result
from agent_reach.doors.mcp.schemas import ToolParams


class ToolRequest:
    """One request to call a tool."""

    def __init__(
        self, gateway: Gateway, relay: Relay, context: RequestContext, client: Client, params: ToolParams
    ) -> None:
        self._gateway = gateway
        self._relay = relay
        self._context = context
        self._client = client
        self._caller = client.caller
        self._params = params

    async def answer(self) -> Result:
        """Raises Paused, or a ReachError."""
        topic = elicitation.topic_of(self._context)
        return await (self._take_answer(topic) if topic else self._call())

    async def _take_answer(self, topic: str) -> Result:
        action = await elicitation.call_asked_about(self._gateway, self._caller, self._context)
        if action is None:
            return text_result(self._gateway.snapshot.say("mcp_other_call"))
        answers = self._params.input_responses or {}
        if topic != CONNECT:
            return await self._decide(action, answers.get(CONFIRM))
        if await connecting.has_connected(self._gateway, self._caller, action, answers.get(CONNECT)):
            return await self._call(action)
        return await self._result(action)

    async def _call(self, denied: Action | None = None) -> Result:
        """`denied` is the call's last try, since which its user has connected their account."""
        go_on = partial(self._go_on, denied)
        send = partial(self._send, denied)
        return await go_on(await self._relay.run(self._context, self._caller, send, go_on, self._may_ask()))

    def _may_ask(self) -> bool:
        """Whether the call could reach an MCP source, which alone asks questions."""
        registry = self._gateway.snapshot.registry
        compiled = registry.index.find(self._params.name) if registry.live else None
        if compiled is None or compiled.builtin or compiled.tool.fallback:
            return True
        return bool(compiled.sender and compiled.sender.is_interactive)

    async def _go_on(self, denied: Action | None, action: Action) -> Result:
        """Puts any question of the gateway's to the person, or gives the result."""
        gateway = self._gateway
        context = self._context
        caller = self._caller
        if connecting.can_be_asked(context, action) and not (denied and denied.link == action.link):
            if context.is_stateless:
                return await connecting.question(gateway, context, caller, action)
            if await connecting.ask(gateway, context, caller, action):
                return await self._call(action)
        if not confirmation.can_be_asked(context, caller, action):
            return await self._result(action)
        if context.is_stateless:
            return await confirmation.question(gateway, context, caller, action)
        return await self._decide(action, await confirmation.ask(gateway, context, caller, action))

    async def _send(self, denied: Action | None, listener: Listener) -> Action:
        call = self._client.call(self._params.name, self._params.arguments, self._context.meta, listener)
        if denied and not call.idempotency_key:  # so that an answer which is sent twice makes one call
            call.idempotency_key = f"after {denied.action_id}"
        return await self._gateway.call(call)

    async def _decide(self, action: Action, answer: Result | None) -> Result:
        deciding = partial(confirmation.decide, self._gateway, self._caller, action, answer)
        return await self._result(await self._relay.run(self._context, self._caller, deciding, self._result))

    async def _result(self, action: Action) -> Result:
        return await result_of(self._gateway, self._caller, action, self._context.revision)
