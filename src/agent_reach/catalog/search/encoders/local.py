"""A model that runs in a process of its own, where loading it and running it cannot hold up the event loop."""

import asyncio
import sys
from contextlib import suppress
from importlib.util import find_spec

import numpy as np

from agent_reach.catalog.search.encoders import ModelUnavailable
from agent_reach.core.background import BackgroundTasks
from agent_reach.core.jsontext import decode, encode

_NEEDS = ("onnxruntime", "onnx", "tokenizers", "safetensors", "huggingface_hub")


class LocalEncoder:
    """An encoder that talks to a worker process over pipes. It starts the process when it is needed."""

    def __init__(self, source: str, *, english_only: bool = False) -> None:
        """`source` is a folder's absolute path, or a name on the model hub."""
        self.english_only = english_only
        self._source = source
        self._process: asyncio.subprocess.Process | None = None
        self._identity = ""
        self._lock = asyncio.Lock()
        self._exchanges = BackgroundTasks()

    async def identity(self) -> str:
        await self._ask([])
        return self._identity

    async def embed(self, texts: list[str]) -> np.ndarray:
        return np.frombuffer(await self._ask(texts), np.float32).reshape(len(texts), -1)

    async def close(self) -> None:
        await self._exchanges.cancel()
        await self._stop()

    async def _ask(self, texts: list[str]) -> bytes:
        """One exchange with the worker. It is shielded: if it stopped halfway, the next would read its answer."""
        return await self._exchanges.shielded(self._exchange(texts))

    async def _exchange(self, texts: list[str]) -> bytes:
        async with self._lock:
            try:
                if self._process is None or self._process.returncode is not None:
                    await self._start()
                process = self._process
                assert process and process.stdin and process.stdout
                process.stdin.write(encode(texts) + b"\n")
                answer = decode(await process.stdout.readline())
                if "error" in answer:
                    raise ValueError(answer["error"])
                self._identity = answer["identity"]
                return await process.stdout.readexactly(answer["size"])
            except (OSError, ValueError, EOFError) as error:
                await self._stop()
                raise ModelUnavailable(f"{self._source}: {error}") from None

    async def _start(self) -> None:
        if not all(map(find_spec, _NEEDS)):
            raise ModelUnavailable('install the extra "semantic", or set semantic_router.enabled to false')
        command = [sys.executable, "-P", "-m", f"{__package__}.worker", self._source]
        pipe = asyncio.subprocess.PIPE
        self._process = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe)

    async def _stop(self) -> None:
        process = self._process
        self._process = None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
