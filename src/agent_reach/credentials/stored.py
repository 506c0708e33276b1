"""Reads the values of `${secret:NAME}`. `vault.py` writes them."""

from functools import cached_property
from pathlib import Path

from agent_reach.core.errors import ConfigError, did_you_mean
from agent_reach.credentials.cipher import Cipher


class StoredSecrets:
    """Looks up and decrypts stored secrets by name. The store is read once, at the first look-up."""

    def __init__(self, store: str, folder: Path) -> None:
        self.store = store
        self.folder = folder

    def __call__(self, name: str) -> str:
        if name not in self._sealed:
            hint = did_you_mean(name, self._sealed) or f"; run `agent-reach secret set {name}`"
            raise ConfigError(f"the secret {name} is not set{hint}")
        return Cipher(self.folder).open(name, self._sealed[name])

    @cached_property
    def _sealed(self) -> dict[str, bytes]:
        from agent_reach.store.secrets import read_sealed_secrets  # which imports SQLAlchemy, and that is slow

        return read_sealed_secrets(self.store, self.folder)
