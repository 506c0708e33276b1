"""One run of a command, in a process group of its own."""

import asyncio
import os
import signal
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL

from agent_reach.core.reply import MAX_REPLY

MAX_STDERR = 64 << 10
#: A child that the command leaves running may hold its pipes open for ever.
PIPES_WAIT_S = 0.5


class CommandRun(asyncio.SubprocessProtocol):
    """One run of a command, with its output.

    Keeps the start of stdout and the end of stderr, and goes on reading so that the command is never held up.
    """

    def __init__(self, *, writes: bool) -> None:
        self.stdout = bytearray()
        self.stderr = bytearray()
        #: There was more output than was kept.
        self.cut = False
        self._writes = writes
        self._ended = asyncio.Event()
        self._drained = asyncio.Event()

    async def __call__(self, words: list[str], cwd: Path, env: dict[str, str]) -> int | None:
        """The exit code, or None for a read that was stopped for its size. Raises OSError if it cannot start."""
        process, _ = await asyncio.get_running_loop().subprocess_exec(
            lambda: self, *words, cwd=cwd, env=env, stdin=DEVNULL, start_new_session=True
        )
        code = None
        try:
            await self._ended.wait()
            if (code := process.get_returncode()) is not None:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._drained.wait(), PIPES_WAIT_S)
            return code
        finally:
            if code != 0:  # no child may carry on with what is reported as failed
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.get_pid(), signal.SIGKILL)
            process.close()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == 2:
            self.stderr += data
            del self.stderr[:-MAX_STDERR]
            return
        room = MAX_REPLY - len(self.stdout)
        self.stdout += data[:room]
        if len(data) > room:
            self.cut = True
            if not self._writes:
                self._ended.set()

    def process_exited(self) -> None:
        self._ended.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self._drained.set()
