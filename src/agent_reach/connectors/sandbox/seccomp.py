"""Allows a worker only listed system calls: no socket, no new process, no signal to another, no change to a file.

This closes what Landlock leaves open (UDP, Unix sockets, chmod), and keeps a worker to one process's memory.
"""

import ctypes
import errno
import os
import signal
import struct

from agent_reach.connectors.sandbox.syscalls import ALLOWED, FILTERED, MACHINES

_LOAD = 0x20
_AND = 0x54
_IF_EQUAL = 0x15
_RETURN = 0x06
_ALLOW = 0x7FFF0000
_ERRNO = 0x00050000
_SET_SECCOMP = 22
_FILTER = 2
_NO_NEW_PRIVS = 38
_DEATH_SIGNAL = 1
_CLONE_THREAD = 0x10000
_AF_UNIX = 1
_SOCK_STREAM = 1
#: Copying a descriptor and its flags. Not F_SETOWN, which has the kernel signal another process.
_FCNTLS = (0, 1, 2, 3, 4, 1030)
#: TCGETS, FIONREAD, FIONBIO, FIONCLEX and FIOCLEX.
_IOCTLS = (0x5401, 0x541B, 0x5421, 0x5450, 0x5451)


def die_with_parent() -> None:
    _prctl(_DEATH_SIGNAL, signal.SIGKILL, 0)


def no_new_privileges() -> bool:
    return _prctl(_NO_NEW_PRIVS, 1, 0)


def restrict(*, may_truncate: bool) -> bool:
    """Installs the filter, and says whether that succeeded.

    Landlock before version 3 lets `open` truncate a file, so there `may_truncate` must be false.
    """
    machine = MACHINES.get(os.uname().machine)
    if machine is None or struct.calcsize("P") != 8:
        return False
    steps = _program(*machine, may_truncate)
    code = ctypes.create_string_buffer(b"".join(steps))
    program = ctypes.create_string_buffer(struct.pack("HP", len(steps), ctypes.addressof(code)))
    return no_new_privileges() and _prctl(_SET_SECCOMP, _FILTER, ctypes.addressof(program))


def _program(architecture: int, column: int, may_truncate: bool) -> list[bytes]:
    allow = _step(_RETURN, _ALLOW)
    deny = _step(_RETURN, _ERRNO | errno.EPERM)
    truncating = 0 if may_truncate else os.O_TRUNC
    filters = {
        "open": [*_require(1, 0, mask=truncating), allow],
        "openat": [*_require(2, 0, mask=truncating), allow],
        "clone": [*_require(0, _CLONE_THREAD, mask=_CLONE_THREAD), allow],
        "clone3": [_step(_RETURN, _ERRNO | errno.ENOSYS)],  # its flags cannot be read here; libc then uses clone
        "kill": [*_require(0, os.getpid()), allow],
        "tgkill": [*_require(0, os.getpid()), allow],
        "prlimit64": [*_require(0, 0), *_require(2, 0), *_require(2, 0, high=True), allow],
        "fcntl": [*_require(1, *_FCNTLS), allow],
        "ioctl": [*_require(1, *_IOCTLS), allow],
        "socketpair": [*_require(0, _AF_UNIX), *_require(1, _SOCK_STREAM, mask=0xF), allow],
    }
    steps = [_step(_LOAD, 4), _step(_IF_EQUAL, architecture, 1), deny, _step(_LOAD, 0)]
    for name, numbers in {**ALLOWED, **FILTERED}.items():
        if (number := numbers[column]) is not None:
            rule = filters[name] if name in FILTERED else [allow]
            steps += [_step(_IF_EQUAL, number, 0, len(rule)), *rule]
    return [*steps, deny]


def _require(argument: int, *values: int, mask: int = 0xFFFFFFFF, high: bool = False) -> list[bytes]:
    """Refuses the call unless one half of the argument, masked, is among the values."""
    tests = [_step(_IF_EQUAL, value, len(values) - index) for index, value in enumerate(values)]
    return [_step(_LOAD, 16 + 8 * argument + 4 * high), _step(_AND, mask), *tests, _step(_RETURN, _ERRNO | errno.EPERM)]


def _step(code: int, value: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", code, skip_if_true, skip_if_false, value)


def _prctl(*arguments: int) -> bool:
    return bool(ctypes.CDLL(None).prctl(*map(ctypes.c_ulong, (*arguments, 0, 0))) == 0)
