"""Several processes on one port. Each is a node like any other, and one that dies is replaced."""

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

#: Serves until SIGTERM, and calls its argument once it is ready.
Work = Callable[[Callable[[], object]], None]
RESTART_PAUSE_S = 1


def supervise(count: int, work: Work, ready: Callable[[], object]) -> None:
    """Until SIGTERM or Ctrl-C. `work` is sent to each process, so it must be picklable."""
    context = multiprocessing.get_context("spawn")
    workers: list[tuple[BaseProcess, Any]] = []

    def start() -> tuple[BaseProcess, Any]:
        near, far = context.Pipe()
        process = context.Process(target=_main, args=(work, far))
        process.start()
        far.close()
        return process, near

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        workers += (start() for _ in range(count))
        for _, line in workers:
            line.recv()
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
        for _, line in workers:
            line.close()
        for process, _ in workers:
            process.join()


def _main(work: Work, line: Any) -> None:
    """A worker stops when its line closes, which it also does when the supervisor is killed."""

    def stop_with_the_line() -> None:
        with suppress(EOFError, OSError):
            line.recv()
        if signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:  # a signal to the whole group has been heard already
            signal.raise_signal(signal.SIGTERM)

    def ready() -> None:
        with suppress(OSError):
            line.send(os.getpid())
        threading.Thread(target=stop_with_the_line, daemon=True).start()

    try:
        work(ready)
    except ReachError as error:
        sys.exit(f"error: {error}")
