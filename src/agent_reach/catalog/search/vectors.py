"""Tools' vectors on disk, by a hash of the model and the text, so that only what has changed is embedded again."""

import asyncio
import hashlib
import logging
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from agent_reach.catalog.search.encoders import Encoder

log = logging.getLogger("agent_reach")
#: Texts in one request to a model. A query waits for at most one such request.
STEP = 16
SAVE_EVERY = 256
KEEP_UNUSED_S = 30 * 86400
_TABLE = "CREATE TABLE IF NOT EXISTS vectors_1 (id BLOB PRIMARY KEY, vector BLOB NOT NULL, used_at REAL NOT NULL)"


class VectorCache:
    """A cache of embeddings in a SQLite file of its own. If it is deleted or unusable, search is only slower."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def embed(self, encoder: Encoder, texts: list[str]) -> dict[str, np.ndarray]:
        model = await encoder.identity()
        known = await asyncio.to_thread(self._exchange, model, texts, {})
        missing = [text for text in texts if text not in known]
        for start in range(0, len(missing), SAVE_EVERY):
            fresh: dict[str, np.ndarray] = {}
            for step in range(start, min(start + SAVE_EVERY, len(missing)), STEP):
                batch = missing[step : step + STEP]
                fresh.update(zip(batch, await encoder.embed(batch), strict=True))
            await asyncio.to_thread(self._exchange, model, [], fresh)
            known |= fresh
        return known

    def _exchange(self, model: str, wanted: list[str], fresh: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Saves the fresh vectors, and gives those of the wanted ones that are on disk."""
        now = time.time()
        found = {}
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            with closing(sqlite3.connect(self._path, timeout=30)) as database, database:
                database.execute(_TABLE)
                database.execute("BEGIN IMMEDIATE")
                rows = [(_key(model, text), vector.tobytes(), now) for text, vector in fresh.items()]
                database.executemany("INSERT OR REPLACE INTO vectors_1 VALUES (?, ?, ?)", rows)
                for text in wanted:
                    key = _key(model, text)
                    for vector, used_at in database.execute(
                        "SELECT vector, used_at FROM vectors_1 WHERE id = ?", [key]
                    ).fetchall():
                        found[text] = np.frombuffer(vector, np.float32)
                        if used_at < now - 86400:
                            database.execute("UPDATE vectors_1 SET used_at = ? WHERE id = ?", [now, key])
                if wanted:
                    database.execute("DELETE FROM vectors_1 WHERE used_at < ?", [now - KEEP_UNUSED_S])
        except (OSError, sqlite3.Error) as error:
            log.info("%s cannot keep the tools' vectors: %s", self._path, error)
        return found


def _key(model: str, text: str) -> bytes:
    return hashlib.blake2b(f"{model}\0{text}".encode(), digest_size=16).digest()
