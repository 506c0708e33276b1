"""The keys of both protocols."""

from collections.abc import Collection
from typing import Any, Literal, Self

from pydantic import model_validator

from agent_reach.arguments.walk import Path, show_path
from agent_reach.channels.base import Request
from agent_reach.channels.shared.exchange import WebKeys
from agent_reach.core.messages import Translator
from agent_reach.core.model import Name, Text, Tmpl
from agent_reach.core.reply import BadArgument
from agent_reach.core.templates import Template, arguments_read


class RpcKeys(WebKeys):
    """The `execution` keys of a JSON-RPC or gRPC tool, and the rendering of its parameters."""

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

    def arguments_sent(self, placed: Collection[str] = ()) -> frozenset[str] | None:
        """For `Sender.sends`. `placed` are the arguments that the endpoint takes."""
        read = None if self.params is None else arguments_read([self.params])
        return None if read is None else read.union(placed)

    def is_implicit(self, request: Request, path: Path) -> bool:
        """Whether the value at this place in the parameters comes only from a default or from `params` itself."""
        if self.params is None:
            return _is_default(request, path)
        source = self.params.source
        try:
            while path and isinstance(source, dict | list | tuple):
                source = source[path[0]]  # type: ignore[index]
                path = path[1:]
        except (LookupError, TypeError):  # an item that was left out has moved those after it
            return False
        reads = Template(source).reads()
        return all(each[0] == "args" and _is_default(request, (*each[1:], *path)) for each in reads)

    def params_of(self, request: Request, say: Translator, placed: Collection[str] = ()) -> Any:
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


def _is_default(request: Request, path: Path) -> bool:
    if path and path[0] not in request.args:
        return True
    return any(show_path(path[: end + 1]) in request.defaulted for end in range(len(path)))
