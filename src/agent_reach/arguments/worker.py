"""A process that validates values for the gateway, and that ends when one takes too much time or memory.

Each message on its pipes is a pickle. It also ends when its input is closed.
"""

import faulthandler
import pickle
import signal
import sys
import time
from contextlib import suppress
from functools import lru_cache
from typing import Any

import jsonschema_rs

from agent_reach.arguments.engine import Pointer, compile_schema, referring_to, registry_of, violations
from agent_reach.core.jsontext import decode

MAX_MEMORY = 1 << 30


@lru_cache(maxsize=64)
def _validator(schema: bytes, pointers: tuple[Pointer, ...]) -> jsonschema_rs.Validator:
    document = decode(schema)
    if pointers == ((),):
        return compile_schema(document)
    return compile_schema(referring_to(pointers), registry_of(document))


def _end_after(seconds: float) -> None:
    """Neither way needs the GIL. Zero turns it off."""
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)
    elif seconds:
        faulthandler.dump_traceback_later(seconds, exit=True)
    else:
        faulthandler.cancel_dump_traceback_later()


def _answer(schema: bytes, pointers: tuple[Pointer, ...], encoded: bytes, explains: bool, seconds: float) -> Any:
    began = time.process_time()
    _end_after(seconds)
    validator = _validator(schema, pointers)
    value = decode(encoded)
    verdict = violations(validator.iter_errors(value)) if explains else validator.is_valid(value)
    _end_after(0)
    return verdict, time.process_time() - began


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the gateway finishes its calls first
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if resource.getrlimit(resource.RLIMIT_DATA)[1] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))
    with suppress(EOFError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
