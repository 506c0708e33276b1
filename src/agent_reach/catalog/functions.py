"""A program's own functions and classes as tools."""

import inspect
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from pydantic import ValidationError

from agent_reach.catalog.builder import Builder
from agent_reach.catalog.compiled_tool import CompiledTool
from agent_reach.catalog.importers.connector import tool_for
from agent_reach.catalog.signatures import Signature, is_model
from agent_reach.catalog.spellings import overlay
from agent_reach.channels.base import Context, Request
from agent_reach.channels.shared.named_arguments import NamedArguments
from agent_reach.connectors.egress import Egress
from agent_reach.connectors.running import ConnectorCall, ConnectorOutcome, is_tool, run
from agent_reach.connectors.sender import ConnectorSender
from agent_reach.connectors.session import Fetch
from agent_reach.connectors.threads import Threads
from agent_reach.core.errors import ConfigError
from agent_reach.core.messages import Translator
from agent_reach.core.model import within
from agent_reach.core.reply import BadArgument
from agent_reach.core.tool import Tool


def python_tool(tool: Any, keys: dict[str, Any]) -> Callable[[Builder], CompiledTool]:
    """A function that compiles this tool, for each loading of the configuration. Raises ConfigError.

    A class is instantiated only once.
    """
    own_name = getattr(tool.func if isinstance(tool, partial) else tool, "__name__", None)
    place = f"the Python tool {keys.get('name') or getattr(tool, 'name', None) or own_name or type(tool).__name__}"
    with within(place):
        if is_tool(tool if isinstance(tool, type) else type(tool)):
            return partial(tool_for, _instance(tool), place=place, keys=keys)
        if isinstance(tool, type) or not callable(tool):
            raise ConfigError("must be a function, a ReachConnector with handle(), or have name and execute()")
        if "name" not in keys and own_name in (None, "<lambda>"):
            raise ConfigError("name: is required, since this function has none of its own")
        models = {key: value for key, value in keys.items() if is_model(value)}
        model = next((value for key, value in models.items() if key != "output_schema"), None)
        signature = Signature(tool, model)
        own = {"name": own_name, "description": signature.description, "input_schema": signature.schema}
        rules = keys.get("result")
        if not (isinstance(rules, dict) and rules.get("select")):
            own["output_schema"] = signature.output_schema(models.get("output_schema"))
        given = {key: value for key, value in keys.items() if key not in models}
        declaration = overlay({**own, "execution": {"channel": "python"}}, given)
        if (declaration["execution"] or {}).get("channel") != "python":
            raise ConfigError("execution.channel: a function runs its own code; remove this key")
    return partial(_compiled, declaration, signature, not inspect.iscoroutinefunction(tool), place)


def _instance(tool: Any) -> Any:
    try:
        return tool() if isinstance(tool, type) else tool
    except TypeError as error:
        raise ConfigError(f"cannot be made with no arguments ({error}); register an instance") from None


def _compiled(
    declaration: dict[str, Any], signature: Signature, blocks: bool, place: str, builder: Builder
) -> CompiledTool:
    sender = _FunctionSender(str(declaration["name"]), signature, blocks, builder.context)
    compiled = builder.build(declaration, place, sender=sender)
    sender.fit(compiled.tool)
    return compiled


class _FunctionSender(ConnectorSender):
    """The sender of a Python function. It runs as a connector does, so both have the same outcomes."""

    def __init__(self, name: str, signature: Signature, blocks: bool, context: Context) -> None:
        self._function = _Function(signature, blocks, context.say)
        super().__init__(self._function, Egress(context, None, None), [name])
        self._named: NamedArguments | None = None

    def fit(self, tool: Tool) -> None:
        """Makes a write refuse arguments that a declared schema allows and the function would silently drop."""
        self.writes = tool.writes
        if tool.writes and self.sends is not None:
            self._named = NamedArguments(tool, tuple(sorted(self.sends)), self._say)

    def check(self, request: Request) -> None:
        if self._named:
            self._named.check(request.args)
        self._function.bind(request.args)


class _Function:
    """A Python function behind the interface of a connector. One that blocks runs in a thread."""

    sealed = False

    def __init__(self, signature: Signature, blocks: bool, say: Translator) -> None:
        self._signature = signature
        self._blocks = blocks
        self._say = say
        self._threads = Threads(say)
        self.parameters = signature.parameters()

    def bind(self, args: dict[str, Any]) -> Callable[[], Any]:
        try:
            return self._signature.bind(args)
        except ValidationError as error:
            problems = [
                f"{'.'.join(map(str, each['loc']))}: {each['msg'].removeprefix('Value error, ')}".removeprefix(": ")
                for each in error.errors()[:10]
            ]
            raise BadArgument(self._say("and").join(problems)) from None
        except Exception as error:  # a validator that these arguments broke
            raise BadArgument(self._say("connector_raised", error=f"{type(error).__name__}: {error}")) from None

    async def run(self, call: ConnectorCall, fetch: Fetch, start_within: float) -> tuple[ConnectorOutcome, bytes]:
        bound = self.bind(call.args)
        if self._blocks:
            await self._threads.reserve(start_within)

        async def execute() -> Any:
            value = await self._threads.run(bound) if self._blocks else bound()
            return await value if inspect.isawaitable(value) else value

        # The arguments are bound already, as the function's own types.
        return await run(SimpleNamespace(execute=execute), ConnectorCall({}, call.about, call.credentials), fetch)

    async def close(self) -> None:
        """Does nothing, since a thread cannot be stopped."""
