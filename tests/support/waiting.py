"""Waits for something to become true, and for services that a test needs."""

import asyncio
import inspect
import os
import socket
import time

import pytest


def until(probe, seconds=30):
    """Gives the probe's first true value."""
    for _ in _tries(seconds):
        if found := probe():
            return found
        time.sleep(0.02)
    raise AssertionError(f"still false after {seconds} s")


async def soon(probe, seconds=30):
    """As `until`, on the event loop. The probe may be async."""
    for _ in _tries(seconds):
        found = probe()
        if found := (await found if inspect.isawaitable(found) else found):
            return found
        await asyncio.sleep(0.02)
    raise AssertionError(f"still false after {seconds} s")


def _tries(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        yield


def missing(what):
    """A developer's machine may lack a service. CI may not."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not available")


def need_service(what, port):
    try:
        socket.create_connection(("127.0.0.1", port), 2).close()
    except OSError:
        missing(f"{what} on port {port}")


def unused_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
