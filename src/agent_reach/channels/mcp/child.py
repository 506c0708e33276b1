"""Starts and stops a server's process. It inherits only PATH, HOME and the like, and its children end with it."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

import anyio

from agent_reach.channels.mcp.address import McpAddress

#: A server has this long to exit once its stdin has closed, and again after SIGTERM.
EXIT_S = 2
PIPE_ERRORS = (OSError, anyio.BrokenResourceError, anyio.ClosedResourceError)
_INHERITED = ("HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER")


async def start(address: McpAddress, folder: Path, errors: TextIO) -> Any:
    """An anyio process, or on Windows the SDK's, which is in a job object. Raises OSError."""
    cwd = folder / address.cwd
    if sys.platform == "win32":
        from mcp.client.stdio import get_default_environment
        from mcp.os.win32.utilities import create_windows_process, get_windows_executable_command

        program = await asyncio.to_thread(get_windows_executable_command, address.command[0])
        env = {name.upper(): value for name, value in (get_default_environment() | address.env).items()}
        return await create_windows_process(program, list(address.command[1:]), env, errors, cwd)
    # A value that begins with "()" is a function that a shell has exported.
    env = {name: os.environ[name] for name in _INHERITED if not os.environ.get(name, "()").startswith("()")}
    return await anyio.open_process(
        address.command, env=env | address.env, stderr=errors, cwd=cwd, start_new_session=True
    )


async def stop(process: Any) -> None:
    with suppress(*PIPE_ERRORS):
        await process.stdin.aclose()
    await _wait_until(lambda: process.returncode is not None)
    if sys.platform == "win32":
        from mcp.os.win32.utilities import close_process_job, terminate_windows_process_tree

        await terminate_windows_process_tree(process)
        close_process_job(process)
        return
    if _signal_group(process.pid, signal.SIGTERM):  # a server that has exited may have left children
        await _wait_until(lambda: not _signal_group(process.pid, 0))
        _signal_group(process.pid, signal.SIGKILL)
        await _wait_until(lambda: process.returncode is not None)
    if process.returncode is not None:
        with suppress(*PIPE_ERRORS):
            await process.aclose()


def _signal_group(leader: int, number: int) -> bool:
    """Whether the group was still there."""
    try:
        os.killpg(leader, number)
    except (ProcessLookupError, PermissionError):
        return False
    return True


async def _wait_until(is_done: Callable[[], bool]) -> None:
    """It polls, since waiting for a process also waits for its pipes, which a child of its own may hold open."""
    with anyio.move_on_after(EXIT_S):
        while not is_done():  # noqa: ASYNC110
            await anyio.sleep(0.01)
