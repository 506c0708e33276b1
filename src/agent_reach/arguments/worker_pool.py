"""Hands slow validations to processes that run `worker.py`. They start on demand, and stop when they are idle."""

import atexit
import logging
import os
import pickle
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from agent_reach.arguments.engine import Pointer
from agent_reach.core.budget import ThreadBudget, TooCostly

log = logging.getLogger("agent_reach")
IDLE_S = 30
#: A worker is not kept after a value of more bytes than this, since it would keep the memory.
_LARGE = 2 << 20


class _Worker:
    """One process, which one thread uses at a time."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", f"{__package__}.worker"]
        paths = {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}  # a host program may have added to them
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env={**os.environ, **paths}
        )
        self.used_at = time.monotonic()

    def ask(self, *request: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        answer = pickle.load(self.process.stdout)
        self.used_at = time.monotonic()
        return answer

    def stop(self) -> None:
        self.process.kill()
        with suppress(OSError, ValueError):
            self.process.communicate()


class ValidationWorkers:
    """The idle workers. There are never more workers than threads that have needed one at once."""

    def __init__(self) -> None:
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()
        self._sweep: threading.Timer | None = None
        atexit.register(self._stop_idle, 0)

    def judge(
        self, schema: bytes, pointers: tuple[Pointer, ...], encoded: bytes, budget: ThreadBudget, *, explains: bool
    ) -> Any:
        """The value's violations if `explains`, or else whether it is valid. Raises TooCostly."""
        seconds = budget.seconds_left
        if seconds <= 0:
            raise TooCostly
        worker = self._take()
        try:
            verdict, spent = worker.ask(schema, pointers, encoded, explains, seconds)
        except (EOFError, OSError, pickle.UnpicklingError):
            worker.stop()
            log.warning("a validation ran out of time or memory; its process ended with %s", worker.process.returncode)
            budget.spend(seconds)
            raise TooCostly from None
        budget.spend(spent)
        if len(encoded) > _LARGE:
            worker.stop()
        else:
            self._put_back(worker)
        return verdict

    def _take(self) -> _Worker:
        with self._lock:
            while self._idle:
                worker = self._idle.pop()
                if worker.process.poll() is None:
                    return worker
                worker.stop()
        return _Worker()

    def _put_back(self, worker: _Worker) -> None:
        with self._lock:
            self._idle.append(worker)
            if self._sweep is None:
                self._plan_sweep()

    def _plan_sweep(self) -> None:
        self._sweep = threading.Timer(IDLE_S, self._stop_idle, [IDLE_S])
        self._sweep.daemon = True
        self._sweep.start()

    def _stop_idle(self, idle_s: float) -> None:
        with self._lock:
            while self._idle and self._idle[0].used_at <= time.monotonic() - idle_s:
                self._idle.pop(0).stop()
            self._sweep = None
            if self._idle:
                self._plan_sweep()


WORKERS = ValidationWorkers()
