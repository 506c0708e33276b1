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
from agent_reach.connectors.sandbox.jail import Jail, launcher_thread
from agent_reach.connectors.sandbox.pool import WorkerPool
from agent_reach.connectors.sandbox.wire import Confined
from agent_reach.connectors.sandbox.worker import SandboxWorker
from agent_reach.connectors.sender import ConnectorRunner, InProcessRunner
from agent_reach.core.errors import ConfigError

MAX_CACHED = 1024
T = TypeVar("T")
log = logging.getLogger("agent_reach.connectors")
_cache: OrderedDict[tuple[Any, ...], Any] = OrderedDict()


@dataclass(frozen=True)
class LoadedConnector:
    """A loaded connector: its attributes, its runner and the hash of its code."""

    attributes: dict[str, Any]
    runner: ConnectorRunner
    digest: str
    #: What the sandbox does not enforce here, if anything.
    gap: str | None = None


def load_trusted(
    folder: ConnectorFolder, wanted: str | None, attributes: tuple[str, ...], context: Context
) -> LoadedConnector:
    digest = folder.digest(".py")  # it may write other files there
    tool = _cached(
        (digest, wanted), lambda: make_trusted(folder.path / folder.main, f"reach_connector_{digest}", wanted)
    )
    try:
        return LoadedConnector(describe(tool, attributes), InProcessRunner(tool, context.say), digest)
    except ValueError as error:
        raise ConfigError(str(error)) from None


def load_sandboxed(
    folder: ConnectorFolder, wanted: str | None, attributes: tuple[str, ...], context: Context
) -> LoadedConnector:
    if sys.platform == "win32":
        raise ConfigError("Windows has no sandbox for connectors; use WSL, or set trusted: true if you trust its code")
    jail = Jail(folder, [context.folder, *context.private], wanted, attributes)
    digest = folder.digest()
    found, confined, parameters = _cached((digest, wanted, jail.bubblewrap), lambda: _describe(jail, folder))
    return LoadedConnector(
        deepcopy(found), WorkerPool(jail, confined, parameters, context.say), digest, _gap(confined, jail)
    )


def _describe(jail: Jail, folder: ConnectorFolder) -> tuple[dict[str, Any], Confined, frozenset[str] | None]:
    async def ask() -> SandboxWorker:
        worker = await SandboxWorker.start(jail)
        worker.kill()
        return worker

    try:
        with ThreadPoolExecutor(1) as thread:  # a loop may be running in this one
            worker = thread.submit(asyncio.run, ask()).result()
    finally:
        launcher_thread.submit(jail.remove).result()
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


def _cached(key: tuple[Any, ...], make: Callable[[], T]) -> T:
    value: T = _cache.pop(key) if key in _cache else make()
    _cache[key] = value
    if len(_cache) > MAX_CACHED:
        _cache.popitem(last=False)
    return value
