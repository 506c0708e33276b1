"""Confines this process to reading some paths, with the kernel's Landlock."""

import ctypes
import os
import struct
from pathlib import Path

from agent_reach.connectors.sandbox.seccomp import no_new_privileges

_CREATE = 444
_ADD_RULE = 445
_RESTRICT = 446
_WRITE_FILE = 1 << 1
_READ_FILE = 1 << 2
_READ_DIR = 1 << 3
#: How many kinds of file access each version can refuse. Later ones have at least 16.
_KINDS = {1: 13, 2: 14, 3: 15, 4: 15}


def version() -> int:
    return max(_syscall(_CREATE, 0, 0, 1), 0)


def restrict(readable: list[str]) -> bool:
    """Limits this process to reading these paths, and says whether that succeeded."""
    if not (abi := version()):
        return False
    tcp = 0b11 if abi >= 4 else 0
    other_processes = 0b11 if abi >= 6 else 0
    handled = struct.pack("QQQ", (1 << _KINDS.get(abi, 16)) - 1, tcp, other_processes)
    rules = _syscall(_CREATE, handled, len(handled), 0)
    if rules < 0:
        return False
    try:
        for path in readable:
            more = _READ_DIR if Path(path).is_dir() else _WRITE_FILE if path == os.devnull else 0
            target = os.open(path, os.O_PATH)
            _syscall(_ADD_RULE, rules, 1, struct.pack("=Qi", _READ_FILE | more, target), 0)
            os.close(target)
        _drop_capabilities()
        return no_new_privileges() and _syscall(_RESTRICT, rules, 0) == 0
    finally:
        os.close(rules)


def _drop_capabilities() -> None:
    ctypes.CDLL(None).capset(struct.pack("Ii", 0x20080522, 0), bytes(24))


def _syscall(*arguments: int | bytes) -> int:
    return int(ctypes.CDLL(None).syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)))
