"""The keys of both protocols."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import model_validator

from agent_reach.channels.base import Request
from agent_reach.channels.web.exchange import WebKeys
from agent_reach.core.messages import Say
from agent_reach.core.model import Name, Text, Tmpl
from agent_reach.core.reply import BadArgument


class RpcKeys(WebKeys):
    protocol: Literal["jsonrpc", "grpc"] = "jsonrpc"
    method: Name
    #: Nested templates, sent in place of the arguments.
    params: Tmpl | None = None
    descriptor_set: Text | None = None

    @model_validator(mode="after")
    def _fit_the_protocol(self) -> Self:
        if self.descriptor_set and self.protocol != "grpc":
            raise ValueError('descriptor_set: is only for the protocol "grpc"')
        if self.params and self.params.splices:
            raise ValueError("params: write it as nested keys or a list, not as text")
        return self

    def params_of(self, request: Request, say: Say, placed: Collection[str] = ()) -> Any:
        """`placed` are the arguments that the endpoint takes."""
        if self.params is None:
            return {name: value for name, value in request.args.items() if name not in placed}
        try:
            params = self.params.render(request.scope())
            if not isinstance(params, dict if self.protocol == "grpc" else dict | list):
                raise ValueError(f"params must be an object{'' if self.protocol == 'grpc' else ' or a list'}")
        except ValueError as error:
            raise BadArgument(say("template_failed", why=error)) from None
        return params
