"""Several processes on one port. Each is a node like any other, and one that dies is replaced."""

import asyncio
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

from agent_reach.core.errors import ReachError

#: Serves until SIGTERM, and calls its argument on its event loop once it is ready.
Work = Callable[[Callable[[], object]], None]
RESTART_PAUSE_S = 1


def supervise(count: int, work: Work, ready: Callable[[], object]) -> None:
    """Until SIGTERM or Ctrl-C. `work` is sent to each process, so it must be picklable."""
    context = multiprocessing.get_context("spawn")
    workers: list[tuple[BaseProcess, Any]] = []

    def start() -> tuple[BaseProcess, Any]:
        parent_end, child_end = context.Pipe()
        process = context.Process(target=_main, args=(work, child_end))
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # inherited, so that Ctrl-C does not break its start-up
        try:
            process.start()
        finally:
            signal.signal(signal.SIGINT, before)
        child_end.close()
        return process, parent_end

    for number in (signal.SIGINT, signal.SIGTERM):  # a shell starts a background job with SIGINT ignored
        signal.signal(number, signal.default_int_handler)
    try:
        workers += (start() for _ in range(count))
        for _, pipe in workers:
            pipe.recv()
        ready()
        while True:
            wait([process.sentinel for process, _ in workers])
            time.sleep(RESTART_PAUSE_S)
            workers[:] = [each if each[0].is_alive() else start() for each in workers]
    except EOFError:
        raise ReachError("a worker could not start") from None
    except KeyboardInterrupt:
        pass
    finally:
        _stop(workers)


def _stop(workers: list[tuple[BaseProcess, Any]]) -> None:
    """Lets their calls in flight finish, unless a second signal comes."""
    try:
        for _, pipe in workers:
            pipe.close()
        for process, _ in workers:
            process.join()
    except KeyboardInterrupt:
        for process, _ in workers:
            process.kill()
        raise


def _main(work: Work, pipe: Any) -> None:
    """A worker stops when its pipe closes, which it also does when the supervisor is killed."""

    def stop_when_pipe_closes(loop: asyncio.AbstractEventLoop) -> None:
        with suppress(EOFError, OSError):
            pipe.recv()
        with suppress(RuntimeError):  # it has stopped already
            loop.call_soon_threadsafe(_stop_serving)

    def ready() -> None:
        with suppress(OSError):
            pipe.send(os.getpid())
        threading.Thread(target=stop_when_pipe_closes, args=[asyncio.get_running_loop()], daemon=True).start()

    try:
        work(ready)
    except ReachError as error:
        sys.exit(f"error: {error}")


def _stop_serving() -> None:
    """A signal to the whole group may be heard before this or after it, and must not count as a second one."""
    handler = signal.getsignal(signal.SIGTERM)
    if callable(handler):
        handler(signal.SIGTERM, None)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
