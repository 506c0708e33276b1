"""From a connector's folder to its attributes and a way to run it. Unchanged code is not imported again."""

import asyncio
import logging
import sys
from collections import OrderedDict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, TypeVar

from agent_reach.channels.base import Context
from agent_reach.connectors.folder import ConnectorFolder
from agent_reach.connectors.module import make_trusted
from agent_reach.connectors.running import describe
from agent_reach.connectors.sandbox.jail import Jail, starter
from agent_reach.connectors.sandbox.pool import WorkerPool
from agent_reach.connectors.sandbox.wire import Confined
from agent_reach.connectors.sandbox.worker import Worker
from agent_reach.connectors.sender import ConnectorRunner, InProcess
from agent_reach.core.errors import ConfigError

MAX_REMEMBERED = 1024
T = TypeVar("T")
log = logging.getLogger("agent_reach.connectors")
_remembered: OrderedDict[tuple[Any, ...], Any] = OrderedDict()


@dataclass(frozen=True)
class Code:
    """A loaded connector: its attributes, its runner and the hash of its code."""

    attributes: dict[str, Any]
    runner: ConnectorRunner
    digest: str
    #: What the sandbox does not enforce here, if anything.
    gap: str | None = None


def load_trusted(folder: ConnectorFolder, wanted: str | None, attributes: tuple[str, ...], context: Context) -> Code:
    digest = folder.digest(".py")  # it may write other files there
    tool = _once((digest, wanted), lambda: make_trusted(folder.path / folder.main, f"reach_connector_{digest}", wanted))
    try:
        return Code(describe(tool, attributes), InProcess(tool, context.say), digest)
    except ValueError as error:
        raise ConfigError(str(error)) from None


def load_sandboxed(folder: ConnectorFolder, wanted: str | None, attributes: tuple[str, ...], context: Context) -> Code:
    if sys.platform == "win32":
        raise ConfigError("Windows has no sandbox for connectors; use WSL, or set trusted: true if you trust its code")
    jail = Jail(folder, [context.folder, *context.private], wanted, attributes)
    digest = folder.digest()
    found, confined, parameters = _once((digest, wanted, jail.bubblewrap), lambda: _describe(jail, folder))
    return Code(deepcopy(found), WorkerPool(jail, confined, parameters, context.say), digest, _gap(confined, jail))


def _describe(jail: Jail, folder: ConnectorFolder) -> tuple[dict[str, Any], Confined, frozenset[str] | None]:
    async def ask() -> Worker:
        worker = await Worker.start(jail)
        worker.kill()
        return worker

    try:
        with ThreadPoolExecutor(1) as thread:  # a loop may be running in this one
            worker = thread.submit(asyncio.run, ask()).result()
    finally:
        starter.submit(jail.remove).result()
    if gap := _gap(worker.confined, jail):
        log.warning("connector %s: %s", folder.path.name, gap)
    return worker.attributes, worker.confined, worker.parameters


def _gap(confined: Confined, jail: Jail) -> str | None:
    gaps = []
    if not confined.files:
        gaps.append("it can read and write every file that the gateway can, the configuration included")
    if not (confined.syscalls or jail.bubblewrap):
        gaps.append("it can use the network beyond allowed_domains")
    if not confined.syscalls:
        gaps.append("it can start other processes, past its memory limit")
    advice = "" if jail.bubblewrap else ". Install bubblewrap on Linux, and allow it user namespaces"
    return f"the sandbox is not enforced in full on this system: {'; '.join(gaps)}{advice}" if gaps else None


def _once(key: tuple[Any, ...], make: Callable[[], T]) -> T:
    value: T = _remembered.pop(key) if key in _remembered else make()
    _remembered[key] = value
    if len(_remembered) > MAX_REMEMBERED:
        _remembered.popitem(last=False)
    return value
