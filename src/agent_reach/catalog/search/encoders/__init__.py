"""Turns text into vectors: with a model on this machine, or through an embeddings endpoint."""

from typing import Protocol

import numpy as np

from agent_reach.core.errors import ReachError


class ModelUnavailable(ReachError):
    """The embedding model cannot be loaded, or has stopped answering. Its text says why."""


class Encoder(Protocol):
    """The interface of an embedding model, local or remote."""

    #: It is asked only about English.
    english_only: bool

    async def identity(self) -> str:
        """Changes whenever the vectors would. Raises ModelUnavailable."""

    async def embed(self, texts: list[str]) -> np.ndarray:
        """A unit row of float32 for each text. Raises ModelUnavailable."""

    async def close(self) -> None: ...
