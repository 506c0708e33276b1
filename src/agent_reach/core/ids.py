"""Identifiers that sort by the time they were made, which keeps the store's indexes append-only."""

import os
import re
import time
from hashlib import sha256
from random import Random

_W3C_TRACE_ID = re.compile("(?!0+$)[0-9a-f]{32}")
_last = 0
_random = Random()  # private, so that a program that seeds `random` cannot make two processes agree
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_random.seed)


def new_trace_id() -> str:
    """32 hexadecimal digits, which is also a valid W3C trace id."""
    global _last
    stamp = time.time_ns() // 1000
    if stamp <= _last:
        stamp = _last + 1
    _last = stamp
    return (stamp << 72 | _random.getrandbits(72)).to_bytes(16).hex()


def new_id(prefix: str) -> str:
    return f"{prefix}_{new_trace_id()[1:26]}"


def first_id_at(prefix: str, moment: float) -> str:
    """A lower bound for the ids that were made at or after this moment."""
    return f"{prefix}_{max(int(moment * 1e6), 0):013x}"


def w3c_trace_id(trace_id: str) -> str:
    """The trace id if it is valid in W3C's format, or else a hash of it: a caller may name its trace anything."""
    return trace_id if _W3C_TRACE_ID.fullmatch(trace_id) else sha256(trace_id.encode()).hexdigest()[:32]


def span_id_of(action_id: str) -> str:
    return action_id[-16:]
