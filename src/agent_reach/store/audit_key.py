"""Seals what the audit chain holds, with a key that is not in the store."""

import hmac
import threading
from collections.abc import Callable
from hashlib import blake2b
from typing import Literal, NamedTuple

#: `forged` names one of this process's keys, and is wrong. `foreign` was made under some other key, or under none.
Verdict = Literal["valid", "forged", "foreign"]
#: What is sealed. A seal for one purpose is of no use for another.
Purpose = Literal[b"link", b"queued", b"vouch"]
#: The kinds of key: one that was given to every node, and one that a node made for itself.
_SHARED = "s"
_LOCAL = "l"
#: What every seal of a shared key holds.
OF_SHARED_KEY = f":{_SHARED}:"


class Secret(NamedTuple):
    """A key that was derived from the secret key."""

    key: bytes
    is_shared: bool


class AuditKey:
    """Makes and checks seals. A seal is `id:kind:hash`, of which the first two tell of its key."""

    def __init__(self, load: Callable[[bool], list[Secret]]) -> None:
        """`load` gives the keys, of which the first seals. It is told whether to make one if there is none."""
        self._load = load
        self._keys: dict[str, Secret] = {}
        #: The values with which `load` has been called.
        self._asked: set[bool] = set()
        self._loading = threading.Lock()

    @property
    def ids(self) -> list[str]:
        return list(self._known())

    @property
    def is_shared(self) -> bool:
        return any(secret.is_shared for secret in self._known().values())

    def seal(self, purpose: Purpose, text: str) -> str:
        """With no key to be had, the seal has neither an id nor a hash."""
        for key_id, (key, is_shared) in self._known(create=True).items():
            return f"{key_id}:{_SHARED if is_shared else _LOCAL}:{_keyed_hash(key, purpose, text)}"
        return f":{_LOCAL}:"

    def check(self, purpose: Purpose, text: str, seal: str | None) -> Verdict:
        parts = (seal or "").split(":")
        secret = self._known().get(parts[0])
        if secret is None or not parts[-1]:
            return "foreign"
        right = _keyed_hash(secret.key, purpose, text)
        return "valid" if hmac.compare_digest(right.encode(), parts[-1].encode()) else "forged"

    def _known(self, *, create: bool = False) -> dict[str, Secret]:
        if not self._keys:
            with self._loading:
                if not (self._keys or create in self._asked):
                    self._keys = _by_id(self._load(create))
                    self._asked.add(create)
        return self._keys


def is_of_local_key(seal: str | None) -> bool:
    """Whether a seal says that its node was given no shared key."""
    return seal is not None and f":{_LOCAL}:" in seal


def without_proof(seal: str) -> str:
    """Only what a seal says of its key."""
    return seal.rpartition(":")[0] + ":"


def _by_id(secrets: list[Secret]) -> dict[str, Secret]:
    keys: dict[str, Secret] = {}
    for secret in secrets:
        keys.setdefault(blake2b(key=secret.key, person=b"id", digest_size=4).hexdigest(), secret)
    return keys


def _keyed_hash(key: bytes, purpose: Purpose, text: str) -> str:
    return blake2b(text.encode(), key=key, person=purpose, digest_size=16).hexdigest()
