"""Writes the stored secrets. `stored.py` reads them."""

from pathlib import Path

from agent_reach.credentials.cipher import Cipher
from agent_reach.store.database import Database
from agent_reach.store.secrets import SealedSecret, SecretStore


class Vault:
    """Sets, deletes and lists the stored secrets, encrypting each value before the store sees it."""

    def __init__(self, database: Database, folder: Path) -> None:
        self._store = SecretStore(database)
        self._folder = folder

    async def set(self, name: str, value: str) -> None:
        """Refuses a key that does not open the other secrets, since no one key could then open them all."""

        def seal(other: SealedSecret | None) -> bytes:
            cipher = Cipher(self._folder, create=other is None)
            if other is None:
                return cipher.seal(name, value)
            cipher.open(other.name, other.sealed)
            return cipher.seal(name, value, like=other.sealed)

        await self._store.put(name, seal)

    async def delete(self, name: str) -> bool:
        return await self._store.delete(name)

    async def names(self) -> list[str]:
        return await self._store.names()
