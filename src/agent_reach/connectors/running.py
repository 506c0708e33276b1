"""Describes a tool object and runs it, in the same way inside a worker as in the gateway's own process."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from typing import Any, Literal

import msgspec

from agent_reach.connectors.base import Credential, Ctx, ReachConnector, Req, Result
from agent_reach.connectors.numbers import receiving, write_decimal
from agent_reach.connectors.session import Fetch, SessionError, current_fetch
from agent_reach.connectors.threads import in_a_thread
from agent_reach.core.frames import frames
from agent_reach.core.reply import BadArgument

MAX_TEXT = 100_000
MAX_NOTES = 8000
Offload = Callable[[Callable[[], Any]], Awaitable[Any]]


class ConnectorCall(msgspec.Struct, tag=True):
    """A call as it is handed to a connector's code, in this process or in a worker."""

    args: dict[str, Any]
    #: The fields of `Ctx`, but for its credentials.
    about: dict[str, Any]
    #: Placeholder headers, by the names under which the connector may ask for them.
    credentials: dict[str, dict[str, str]]


class ConnectorOutcome(msgspec.Struct, tag=True):
    """How a call ended. The output travels beside it, as bytes."""

    status: Literal["ok", "param_error", "error", "raised"]
    summary: str = ""
    form: Literal["json", "binary", "unreadable"] = "json"
    #: The code returned a `Result`, and so stated its own status.
    stated: bool = False
    #: Set when what was raised came from `self.session`.
    code: str | None = None
    transient: bool = False
    #: For the log alone, so it holds no argument's value.
    notes: str = ""
    #: The process must not be used for another call.
    spent: bool = False


def is_tool(kind: type) -> bool:
    if issubclass(kind, ReachConnector):
        return kind.handle is not ReachConnector.handle
    return callable(getattr(kind, "execute", None))


def describe(tool: object, keys: Iterable[str]) -> dict[str, Any]:
    """Those of `keys` that the tool has as attributes. Raises ValueError for one that is not data."""
    found = {}
    for key in keys:
        value = getattr(tool, key, None)
        if hasattr(value, "model_json_schema"):
            value = value.model_json_schema()  # type: ignore[union-attr]
        if value is None or value == "" or callable(value):
            continue
        try:
            found[key] = msgspec.json.decode(_encode(value))
        except (TypeError, ValueError):
            if hasattr(type(tool), key):  # else it is the instance's own business, such as `self.lock`
                raise ValueError(f"{key}: must be text, a number, a list or a mapping") from None
    if "description" not in found and type(tool).__doc__:
        found["description"] = inspect.cleandoc(type(tool).__doc__ or "")
    return found


def parameters(tool: Any) -> frozenset[str] | None:
    """The names of the arguments that its code can be given, or None for any."""
    if isinstance(tool, ReachConnector):
        return None
    try:
        every = inspect.signature(tool.execute, follow_wrapped=False).parameters.values()
    except ValueError:  # it is not written in Python
        return None
    return None if any(each.kind is each.VAR_KEYWORD for each in every) else frozenset(each.name for each in every)


def blocks(tool: Any) -> bool:
    return not inspect.iscoroutinefunction(tool.handle if isinstance(tool, ReachConnector) else tool.execute)


async def run(
    tool: Any, call: ConnectorCall, fetch: Fetch, offload: Offload = in_a_thread
) -> tuple[ConnectorOutcome, bytes]:
    """`offload` runs a tool that `blocks`."""
    token = current_fetch.set(fetch)
    try:
        with receiving(call.args):
            work = _bound(tool, call)
            value = await offload(work) if blocks(tool) else work()
            value = await value if inspect.isawaitable(value) else value
            value = [item async for item in value] if inspect.isasyncgen(value) else value
            return _returned(value)
    except BadArgument as error:
        return ConnectorOutcome("param_error", sendable(error)), b""
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        return raised(error), b""  # the tool's own, from something that it awaited
    except (Exception, SystemExit) as error:
        return raised(error), b""
    finally:
        current_fetch.reset(token)


def raised(error: BaseException) -> ConnectorOutcome:
    notes = sendable(frames(error)[-MAX_NOTES:])
    if isinstance(error, SessionError):
        return ConnectorOutcome("raised", sendable(error), code=str(error.code), transient=error.transient, notes=notes)
    summary = sendable(f"{type(error).__name__}: {error}".removesuffix(": "))
    transient = isinstance(error, TimeoutError | ConnectionError)
    return ConnectorOutcome("raised", summary, transient=transient, notes=notes, spent=isinstance(error, MemoryError))


def sendable(text: object) -> str:
    return str(text)[:MAX_TEXT].encode(errors="replace").decode()


def _bound(tool: Any, call: ConnectorCall) -> Callable[[], Any]:
    if not isinstance(tool, ReachConnector):
        return partial(tool.execute, **call.args)
    credentials = {name: Credential(headers) for name, headers in call.credentials.items()}
    return partial(tool.handle, Ctx(**call.about, credentials=credentials), Req(call.args))


def _returned(value: Any) -> tuple[ConnectorOutcome, bytes]:
    result = value if isinstance(value, Result) else Result(raw=value)
    outcome = ConnectorOutcome(
        result.status, sendable(result.summary or ""), stated=result is value, notes=_stats_line(result.stats)
    )
    if isinstance(result.raw, bytes | bytearray):
        outcome.form = "binary"
        return outcome, bytes(result.raw)
    try:
        return outcome, _encode(result.raw)
    except (TypeError, ValueError, RecursionError, OverflowError) as error:
        outcome.form = "unreadable"
        return outcome, sendable(error).encode()


def _stats_line(stats: Any) -> str:
    """The stats as a line for the log. Only numbers are kept, since text may quote an argument."""
    pairs = stats.items() if isinstance(stats, dict) else ()
    numbers = {name: value for name, value in pairs if isinstance(value, int | float)}
    return sendable(f"stats: {numbers}") if numbers else ""


def _as_data(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if hasattr(value, "tolist"):  # numpy's arrays and numbers
        return value.tolist()
    if hasattr(value, "items"):
        return {str(key): item for key, item in value.items()}
    if hasattr(value, "__fspath__") or isinstance(value, str):
        return str(value)
    raise TypeError(f"JSON cannot hold this {type(value).__name__}")


_encode = msgspec.json.Encoder(enc_hook=_as_data, decimal_format=write_decimal).encode
