"""A server's questions to the client: which may be passed on, and how the person is told whose they are."""

from collections.abc import Mapping
from typing import Any

from agent_reach.core.events import CAPABILITY_OF, Listener, NoAnswer, Questions
from agent_reach.core.jsontext import encode
from agent_reach.core.messages import Translator
from agent_reach.core.terminal import harmless
from agent_reach.core.text import cut, inline

_IN_A_SESSION: dict[str, Any] = {"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}}
MAX_QUESTIONS = 20
MAX_BYTES = 1 << 20
#: The second would have the client add what it knows from other servers.
_NOT_PASSED_ON = ("_meta", "includeContext", "task")


class Questioner:
    """Puts one server's questions to the callers of its tools."""

    def __init__(self, may_ask: frozenset[str], say: Translator) -> None:
        self.may_ask = may_ask
        self._say = say
        self.server_name = ""

    @property
    def session_capabilities(self) -> dict[str, Any]:
        """For the earlier revisions, in which one handshake speaks for every caller."""
        return {name: each for name, each in _IN_A_SESSION.items() if name in self.may_ask}

    def capabilities_of(self, listener: Listener) -> dict[str, Any]:
        return {name: each for name, each in listener.capabilities.items() if name in self.may_ask}

    async def ask(self, listener: Listener, requests: Any) -> dict[str, Any]:
        """Raises NoAnswer, with nothing asked if any of them cannot be."""
        if not isinstance(requests, dict) or len(requests) > MAX_QUESTIONS or len(encode(requests)) > MAX_BYTES:
            raise NoAnswer
        offered = self.capabilities_of(listener)
        questions: Questions = {key: self._question(each, offered) for key, each in requests.items()}
        return await listener.ask(questions)

    def marked(self, params: dict[str, Any]) -> dict[str, Any]:
        """An elicitation whose first line says that the server asks, and not the gateway."""
        server = cut(inline(self.server_name), 60).replace('"', "'")
        message = self._say("source_question", server=server, message=params.get("message") or "")
        return {**params, "message": harmless(message)}

    def _question(self, request: Any, offered: Mapping[str, Any]) -> dict[str, Any]:
        method = request.get("method") if isinstance(request, dict) else None
        capability = CAPABILITY_OF.get(str(method))
        if capability not in offered or not isinstance(given := request.get("params") or {}, dict):
            raise NoAnswer
        params = {key: each for key, each in given.items() if key not in _NOT_PASSED_ON}
        if capability != "elicitation":
            return {"method": method, "params": params}
        if str(params.get("mode") or "form") not in (offered["elicitation"] or {"form": {}}):
            raise NoAnswer
        return {"method": method, "params": self.marked(params)}
